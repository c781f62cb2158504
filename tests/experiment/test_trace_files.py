"""Several trace files under one `path`, from the scenario's text to a sweep's workers."""

import re
import tomllib

import pytest

from ranlab.core.errors import InputError
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.sweep.file import load_sweep
from ranlab.experiment.sweep.parcel import pack, unpack
from ranlab.experiment.sweep.plan import plan
from ranlab.experiment.toml_text import to_toml

TRACE = "time_s,cqi\n0,7\n1,8\n2,9\n"


@pytest.fixture
def logs(tmp_path):
    """In a folder whose own name would be a pattern."""
    (logs := tmp_path / "[2024]" / "logs").mkdir(parents=True)
    (logs / "old.csv").mkdir()
    for name in "b.csv", "a.csv", "._a.csv", "a[1].txt", "a1.txt", "old.csv/c.csv":
        (logs / name).write_text(TRACE)
    return logs


def cell(logs, path):
    (file := logs.with_name("cell.toml")).write_text(
        'problem = "scheduling"\n[[users]]\nname = "u"\ntraffic = { model = "full-buffer" }\n'
        f'channel = {{ model = "trace", path = {path!r} }}'
    )
    return file


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("logs/*.csv", ["a.csv", "b.csv"]),
        ("logs/**/*.csv", ["a.csv", "b.csv", "old.csv/c.csv"]),
        (["logs/b.csv", "logs/?.csv"], ["b.csv", "a.csv"]),
        ("logs/a[1].txt", ["a[1].txt"]),
    ],
)
def test_the_resolved_scenario_names_the_exact_files(logs, path, names):
    scenario = load_case(cell(logs, path), {"duration_s": 1}).scenario
    assert scenario.users[0].channel.path == tuple(logs / name for name in names)
    (logs / "later.csv").write_text(TRACE)
    assert load_case(tomllib.loads(to_toml(scenario))).scenario == scenario


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("logs", "logs is a folder. For its files, write 'logs"),
        ("logs/*.cvs", "*.cvs: cannot be read (No such file"),
        ([], "path: must name from 1 to 1,000 files, not 0"),
        (["logs/a.csv", 3], "should be a file's name in quotes, not 3"),
    ],
)
def test_a_path_that_gives_no_file_is_refused(logs, path, message):
    with pytest.raises(InputError, match=re.escape(message)):
        case = load_case(cell(logs, path))
        case.problem.setup(case.scenario, None)


def test_a_sweep_ships_every_file_and_keys_its_runs_on_them(logs, tmp_path):
    sweep = cell(logs, "logs/*.csv").with_name("sweep.toml")
    sweep.write_text('scenarios = ["cell.toml"]\npolicies = ["pf"]')

    def job():
        return plan(load_sweep(sweep, {}, {}), sweep)[0].job

    first = job()
    files = {path.as_posix(): path.read_bytes() for path in first.files}
    moved = unpack(pack(first), files, tmp_path / "worker").case.scenario.users[0].channel.path
    assert [path.read_text() for path in moved] == [TRACE, TRACE]
    assert all(path.is_relative_to(tmp_path / "worker") for path in moved)

    (logs / "b.csv").write_text(TRACE + "3,9\n")
    changed = job()
    (logs / "c.csv").write_text(TRACE)
    assert len({repr(each.runs[0].settings) for each in (first, changed, job(), job())}) == 3


def test_a_star_sets_and_unsets_a_key_in_every_group(logs, monkeypatch):
    monkeypatch.chdir(logs)
    overrides = {"users.*.channel": {"model": "trace", "path": "*.csv"}}
    overrides |= {"users.xr.channel.speed_kmh": 50, "users.*.delay_budget_ms": None}
    users = load_case("mixed-qos", overrides).scenario.users
    assert {user.channel.path for user in users} == {(logs / "a.csv", logs / "b.csv")}
    assert [user.name for user in users if user.channel.speed_kmh == (50, 50)] == ["xr"]
    assert not any(user.delay_budget_ms for user in users)
