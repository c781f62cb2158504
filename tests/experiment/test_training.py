import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import ranlab
from ranlab.core import seeds
from ranlab.core.tensor_file import read_tensors, write_tensors
from ranlab.learning.evolution import Evolution

SHORT = {"duration_s": 0.1}
ROUNDS = 8


def train(**options):
    defaults = {"rounds": ROUNDS, "baselines": ["pf"], "episodes": 32, "overrides": SHORT}
    return ranlab.train("mixed-qos", progress=False, **defaults | options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training") / "run"
    train(out=folder)
    return folder


def policy_bytes(folder):
    return (folder / "policy.safetensors").read_bytes()


def test_training_improves_the_score_and_writes_its_curve(run):
    curve = pd.read_csv(run / "learning_curve.csv")
    assert list(curve["round"]) == list(range(ROUNDS + 1))
    assert curve["score"].iloc[-1] > curve["score"].iloc[0] + 0.002
    assert (run / "figures" / "learning-curve.pdf").is_file()


def test_the_saved_policy_acts_as_the_trained_one_did(run):
    stored = ranlab.load_run(run)
    again = ranlab.compare(
        "mixed-qos", [run / "policy.safetensors", "pf"], episodes=32, overrides=SHORT
    )
    np.testing.assert_array_equal(again.summary, stored.summary)
    assert stored.verdict.startswith("The trained policy beats the best tuned rule, pf, by 0.0")


def test_a_result_that_is_no_better_than_a_rule_says_so(run):
    stored = ranlab.load_run(run)
    swapped = stored.tables["episodes"].replace({"policy": {"pf": "trained", "trained": "pf"}})
    verdict = replace(stored, tables=stored.tables | {"episodes": swapped}).verdict
    assert "is no better than the best tuned rule, pf: the difference in score is -0.0" in verdict


def test_after_an_interruption_resuming_gives_the_unbroken_run(run, tmp_path, monkeypatch):
    advance, rounds = Evolution.advance, []

    def interrupted_once(self, state, number):
        rounds.append(number)
        if rounds == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return advance(self, state, number)

    monkeypatch.setattr(Evolution, "advance", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path)
    (tmp_path / "train.log").touch()
    with pytest.raises(ranlab.InputError, match="Go on with --resume"):
        train(out=tmp_path)
    with pytest.raises(ranlab.InputError, match="started with another seed"):
        train(out=tmp_path, resume=True, seed=1)
    train(out=tmp_path, resume=True)
    assert rounds == [0, 1, 2, 3, *range(3, ROUNDS)]
    assert policy_bytes(tmp_path) == policy_bytes(run)
    curves = [pd.read_csv(folder / "learning_curve.csv") for folder in (tmp_path, run)]
    pd.testing.assert_frame_equal(*(curve.drop(columns="seconds") for curve in curves))


def test_after_a_kill_the_command_finds_its_run_and_resumes(run, tmp_path):
    options = f"--rounds {ROUNDS} -p pf --episodes 32 --set duration_s=0.1 --json"
    command = [sys.executable, "-m", "ranlab", "train", "mixed-qos", *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None and not list(tmp_path.glob("runs/*/checkpoint.safetensors")):
            time.sleep(0.02)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    done = subprocess.run([*command, "--resume"], cwd=tmp_path, capture_output=True, check=True)
    printed = json.loads(done.stdout)
    assert list(printed["policies"]) == ["trained", "pf"]
    assert [tmp_path / printed["run_folder"]] == list(tmp_path.glob("runs/*"))
    assert policy_bytes(tmp_path / printed["run_folder"]) == policy_bytes(run)


def test_fitting_never_draws_an_evaluation_episode_and_heeds_the_seed(run, monkeypatch):
    splits, sequence = set(), np.random.SeedSequence

    def spy(words):
        splits.add(words[1])
        return sequence(words)

    monkeypatch.setattr(seeds.np.random, "SeedSequence", spy)
    policy = train(seed=1)
    assert splits == {seeds.Split.TRAINING}
    assert not np.allclose(
        policy.weights["out"], ranlab.load_policy(run / "policy.safetensors").weights["out"]
    )


def test_training_goes_on_from_a_trained_policy():
    learned = ranlab.load_policy(Path(ranlab.rules.__file__).parent / "learned/weights.safetensors")
    moved = train(start="learned", rounds=1).weights["user"] - learned.weights["user"]
    assert 0 < np.abs(moved).max() < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ez"}, "Unknown method 'ez'"),
        ({"rounds": 0}, "rounds must be a whole number"),
        ({"resume": True}, "pass the run's folder"),
        ({"start": "pff"}, "Did you mean 'pf'"),
        ({"baselines": [lambda cell: cell.queue]}, "no attribute .queue."),
        ({"baselines": {"trained": "pf"}}, "kept for the new policy"),
        (
            {"overrides": SHORT | {"objective": {"deadline_miss_rate": 0, "log_best_effort": 0}}},
            "nothing to optimise",
        ),
    ],
)
def test_bad_input_is_refused_before_any_training(options, message, monkeypatch):
    monkeypatch.setattr(Evolution, "advance", None)
    with pytest.raises(ranlab.InputError, match=message):
        train(**options)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "policy.safetensors").write_text("mine")
    for options in {}, {"overwrite": True}, {"resume": True}:
        with pytest.raises(ranlab.InputError, match="holds other files"):
            train(out=tmp_path, **options)
    assert policy_bytes(tmp_path) == b"mine"


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:-40],
        lambda whole: whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:],
        lambda whole: whole.replace(b"1.0}", b"9.0}"),
        lambda whole: safetensors.numpy.save({"weight": np.ones(3)}),
    ],
    ids=["empty", "cut off", "a flipped bit", "a changed parameter", "someone else's"],
)
def test_a_damaged_policy_is_refused(run, tmp_path, damage):
    (tmp_path / "p.safetensors").write_bytes(damage(policy_bytes(run)))
    with pytest.raises(ranlab.InputError, match=r"p\.safetensors is damaged"):
        ranlab.load_policy(tmp_path / "p.safetensors")


def test_other_kinds_of_file_are_named_for_what_they_are(run, tmp_path):
    with pytest.raises(ranlab.InputError, match="holds a checkpoint, not a policy"):
        ranlab.load_policy(run / "checkpoint.safetensors")
    with pytest.raises(ranlab.InputError, match="trained for the problem scheduling"):
        ranlab.compare("nokia-tfra", [run / "policy.safetensors"])
    write_tensors(
        tmp_path / "p", "policy", 2, *read_tensors(run / "policy.safetensors", "policy", 1)
    )
    with pytest.raises(ranlab.InputError, match=r"version 2\. Upgrade"):
        ranlab.load_policy(tmp_path / "p")


def test_a_failed_save_keeps_the_earlier_file(run, tmp_path, monkeypatch):
    policy = ranlab.load_policy(run / "policy.safetensors")
    policy.save(tmp_path / "policy.safetensors")

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        policy.with_parameters({"best_effort_weight": 2}).save(tmp_path / "policy.safetensors")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [policy_bytes(run)]


def test_a_failed_overwrite_keeps_the_earlier_policy_beside_its_report(run, tmp_path, monkeypatch):
    folder = shutil.copytree(run, tmp_path / "run")
    with pytest.raises(ranlab.InputError, match="would replace"):
        train(out=folder, overwrite=True, start=folder / "policy.safetensors")
    with pytest.raises(ranlab.InputError, match="holds another comparison"):
        train(out=folder, resume=True, episodes=16)
    monkeypatch.setattr("ranlab.experiment.training.evaluate", None)
    with pytest.raises(TypeError):
        train(out=folder, overwrite=True, seed=1, rounds=1)
    assert policy_bytes(folder) == policy_bytes(run)


def test_a_trained_policy_is_never_judged_on_the_part_of_a_trace_that_trains(run, tmp_path):
    rows = (f"{second},{30 if second < 70 else -40}" for second in range(100))
    (tmp_path / "drive.csv").write_text("\n".join(["time_s,snr_db", *rows]))
    channel = {"model": "trace", "path": tmp_path / "drive.csv"}
    user = {"name": "u", "channel": channel, "traffic": {"model": "full-buffer"}}
    scenario = {"problem": "scheduling", "users": [user]} | SHORT
    result = ranlab.compare(scenario, run / "policy.safetensors", episodes=32)
    assert result.summary["throughput_mbps"].item() == 0
