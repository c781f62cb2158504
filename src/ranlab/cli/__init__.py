"""The command line. It parses and prints, and decides nothing."""

import gc
import os
import sys

from ranlab.cli import serving as serving  # It adds its verbs to the app.
from ranlab.cli.commands import app
from ranlab.core.errors import InputError

_INTERRUPTED = 130


def main() -> None:
    gc.set_threshold(100_000)  # Imports and tracing make millions of objects, and little garbage.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="ranlab")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as ending:
        if ending.code != _INTERRUPTED:
            raise
        # All is cleaned up by now. Python cannot wait for a thread that Ctrl-C met as it started,
        # and XLA aborts the process if such a thread wakes during Python's own shutdown.
        sys.stdout.flush()
        os._exit(_INTERRUPTED)
