import errno
import shutil
from pathlib import Path

import pytest

import ranlab
from ranlab.experiment import store as store_module
from ranlab.experiment.identity import policy_identity, scenario_identity
from ranlab.experiment.policies import resolve
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.store import Store, code_version


def writing(text):
    return lambda folder: (folder / "result.txt").write_text(text)


def read(folder):
    return (folder / "result.txt").read_text()


def test_a_result_is_made_once_for_its_settings(tmp_path):
    assert read(Store(tmp_path).obtain({"a": 1, "b": 2}, writing("first"))) == "first"
    assert read(Store(tmp_path).obtain({"b": 2, "a": 1}, writing("second"))) == "first"
    assert read(Store(tmp_path).obtain({"a": 1, "b": 3}, writing("third"))) == "third"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_an_unfinished_result_is_never_found(tmp_path, error):
    store = Store(tmp_path)

    def make(folder):
        writing("half")(folder)
        assert store.find({}) is None  # This is what a kill would leave.
        raise error

    with pytest.raises(type(error)):
        store.obtain({}, make)
    assert not list(tmp_path.rglob("result.txt"))
    assert read(store.obtain({}, writing("whole"))) == "whole"


def test_the_loser_of_a_race_gets_the_winners_result(tmp_path):
    def slow(folder):
        Store(tmp_path).obtain({}, writing("winner"))
        writing("loser")(folder)

    assert read(Store(tmp_path).obtain({}, slow)) == "winner"


@pytest.mark.parametrize("name", ["result.txt", "entry.json"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
def test_a_damaged_result_is_made_again(tmp_path, name, damage):
    damage(Store(tmp_path).obtain({}, writing("first")) / name)
    assert read(Store(tmp_path).obtain({}, writing("second"))) == "second"


@pytest.mark.parametrize("name", ["radio/nr.py", "problems/scheduling/learned/weights.safetensors"])
def test_other_code_or_shipped_data_finds_no_old_result(tmp_path, monkeypatch, name):
    code_version()
    copy = tmp_path / "ranlab"
    shutil.copytree(ranlab.__path__[0], copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(ranlab.__spec__, "submodule_search_locations", [str(copy)])
    monkeypatch.setattr(store_module, "code_version", code_version.__wrapped__)
    Store(tmp_path / "store").obtain({}, writing("old"))
    assert Store(tmp_path / "store").find({})
    (copy / name).write_bytes((copy / name).read_bytes() + b"\n")
    assert Store(tmp_path / "store").find({}) is None


def test_a_trace_is_known_by_its_content_and_not_by_its_place(tmp_path):
    def identity(name, text):
        (tmp_path / name).write_text(text)
        channel = {"model": "trace", "path": tmp_path / name}
        return scenario_identity(load_case("mixed-qos", {"users.xr.channel": channel}))

    assert identity("a.csv", "1") == identity("b.csv", "1") != identity("a.csv", "2")


def test_a_function_is_known_by_what_it_closes_over():
    case = load_case("interference-channel", {"channel.links": 2})
    simulator = case.problem.setup(case.scenario, None).simulator

    def identity(level):
        entrant = resolve(case.problem, {"f": lambda view: level * view.weights})["f"]
        return policy_identity(case, "f", entrant, lambda: simulator)

    assert identity(0.5) == identity(0.5) != identity(0.25)
