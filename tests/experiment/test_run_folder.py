import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import ranlab
from ranlab.experiment.run_folder import write_run

STORED = Path(__file__).parent / "stored_run"
"""A folder of format 1. It must keep opening, so it is never written again."""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("ranlab.experiment.report.write_report", lambda result, folder: None)
    return shutil.copytree(STORED, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_stored_run_of_format_1_opens():
    result = ranlab.load_run(STORED)
    assert (result.episodes, result.seed, result.tune) == (4, 7, False)
    assert result.case.scenario.users[0].channel.snr_db == (5, 20)
    assert result.policies["m-lwdf"].parameters == {"best_effort_weight": 1}
    assert result.summary.loc["pf", "score"] == pytest.approx(-0.2435, abs=1e-4)


def test_a_saved_run_opens_as_it_was(run, tmp_path):
    result = replace(ranlab.load_run(run), tune=True)
    result.save(tmp_path / "new" / "copy")
    assert ranlab.load_run(tmp_path / "new" / "copy").to_dict() == result.to_dict()


def test_overwriting_removes_the_earlier_run_and_keeps_the_users_own_files(run):
    (run / "notes.txt").write_text("mine")
    result = ranlab.load_run(run)
    with pytest.raises(ranlab.InputError, match="--overwrite"):
        result.save(run)
    replace(result, tables=result.tables | {"extra": result.summary}).save(run, overwrite=True)
    replace(result, seed=8).save(run, overwrite=True)
    assert ranlab.load_run(run).seed == 8
    assert (run / "notes.txt").read_text() == "mine" and not (run / "extra.parquet").exists()


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_loses_no_earlier_run(run, monkeypatch, failure):
    def fail(result, folder):
        raise failure

    before = contents(run)
    monkeypatch.setattr("ranlab.experiment.report.write_report", fail)
    with pytest.raises(failure):
        replace(ranlab.load_run(run), seed=8).save(run, overwrite=True)
    assert contents(run) == before


def test_a_failed_move_puts_the_earlier_run_back(run, monkeypatch):
    before, move = contents(run), Path.replace

    def locked(source, target):
        if target == run / "summary.csv":
            raise PermissionError
        return move(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError):
        replace(ranlab.load_run(run), seed=8).save(run, overwrite=True)
    assert contents(run) == before


def test_a_policy_and_its_report_are_replaced_together_and_never_mixed(run, monkeypatch):
    result, policy, move, seen = (
        ranlab.load_run(run),
        run / "policy.safetensors",
        Path.replace,
        set(),
    )
    policy.write_text("old")

    def watched(source, target):
        """What a kill after this rename would leave."""
        move(source, target)
        if (run / "run.json").exists():
            seen.add((ranlab.load_run(run).seed, policy.read_text()))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        write_run(replace(result, seed=8), run, SimpleNamespace(save=lambda p: p.write_text("new")))
    assert seen == {(8, "new")}
    result.save(run, overwrite=True)
    assert policy.read_text() == "new"


@pytest.mark.parametrize("file", ["run.json", "episodes.parquet", "scenario.toml"])
def test_a_damaged_run_is_refused(run, file):
    (run / file).write_bytes((run / file).read_bytes()[:40])
    with pytest.raises(ranlab.InputError, match="not a whole run folder"):
        ranlab.load_run(run)


def test_a_later_format_is_refused(run):
    (run / "run.json").write_text(json.dumps({"ranlab_run": 2}))
    with pytest.raises(ranlab.InputError, match="Upgrade ranlab"):
        ranlab.load_run(run)
