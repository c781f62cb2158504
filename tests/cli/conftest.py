import re
import shlex
import sys
from types import SimpleNamespace

import pytest

from ranlab.cli import main

PROGRESS = re.compile(r"(\.\.\.|: \d+%)$")


@pytest.fixture
def ranlab(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder. The report has tests of its own, and is slow."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ranlab.experiment.report.write_report", lambda result, folder: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["ranlab", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run


@pytest.fixture
def refusal(ranlab):
    """The one message with which a command line is refused."""

    def run(line):
        result = ranlab(line)
        assert (result.code, result.out) == (2, "")
        [message] = [line for line in result.err.splitlines() if not PROGRESS.search(line)]
        return message

    return run
