import re

from manual import page

from ranlab.core import schema, tensor_file
from ranlab.data import area, gains, table
from ranlab.experiment import scenarios
from ranlab.experiment.sweep import file as sweep


def test_the_stated_limits_are_the_codes():
    rows = re.findall(r"^\| (.+) \| ([\d,]+) \| (\w+)", page("files"), re.MULTILINE)
    assert [(what, int(limit.replace(",", "")), unit) for what, limit, unit in rows] == [
        ("Table", table.MAX_BYTES, "bytes"),
        ("Table", table.MAX_LINES, "lines"),
        ("Table", table.MAX_COLUMNS, "columns"),
        ("Table", table.HEADER_WITHIN_LINES, "lines"),
        ("A trace's `path`", schema.MAX_FILES, "files"),
        ("Site list", area.MAX_CELLS, "cells"),
        ("Site list", area.MAX_WIDTH_M, "metres"),
        ("Gain file", gains.MAX_GAINS, "gains"),
        ("Gain file", gains.MAX_LINKS, "links"),
        ("TOML file", scenarios.MAX_SCENARIO_BYTES, "bytes"),
        ("Sweep", sweep.MAX_POINTS, "points"),
        ("Sweep", sweep.MAX_RUNS, "runs"),
        ("Sweep", sweep.MAX_EPISODES_IN_ALL, "episodes"),
        ("Policy, checkpoint or saved bandit", tensor_file.MAX_BYTES, "bytes"),
    ]
