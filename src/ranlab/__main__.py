from ranlab.cli import main

main()
