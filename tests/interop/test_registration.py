import subprocess
import sys

import pytest


def run(code):
    subprocess.run([sys.executable, "-W", "error", "-c", f"import sys; {code}"], check=True)


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, ranlab",
        "import ranlab, gymnasium",
        "import ranlab; from gymnasium.vector import VectorEnv; import gymnasium",
        "import ranlab, importlib.util; importlib.util.find_spec('gymnasium'); import gymnasium",
        "import gymnasium, ranlab, importlib; importlib.reload(ranlab)",
    ],
)
def test_importing_both_registers_the_environments_without_jax(imports):
    run(f"{imports}; gymnasium.spec('ranlab/Scheduling-v0'); assert 'jax' not in sys.modules")


def test_the_command_line_loads_neither_gymnasium_nor_jax():
    run("import ranlab.cli; assert not {'gymnasium', 'jax'} & sys.modules.keys()")
