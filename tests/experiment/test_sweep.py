import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiment.projects import Project
from manual import absent, keys_of
from scipy import stats
from typer.main import get_command

import ranlab
from ranlab.cli import main
from ranlab.cli.commands import app
from ranlab.core.learner import Learner, Method
from ranlab.experiment import stored
from ranlab.experiment.sweep import driver, work
from ranlab.experiment.sweep.file import SweepFile, load_sweep
from ranlab.experiment.sweep.plan import plan
from ranlab.experiment.sweep.result import Sweep
from ranlab.problems.power.problem import POWER

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def command(project, monkeypatch, capsys):
    def run(*options):
        folders = ["--store", project.folder / "store", "--out", project.folder / "out"]
        line = ["ranlab", "sweep", project.file, *folders, *options]
        monkeypatch.setattr(sys, "argv", list(map(str, line)))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    return run


def rates(result):
    return result.select("sum_rate", "all")["mean"].tolist()


def rate(snr):
    return pytest.approx(2 * np.log2(1 + snr), rel=1e-5)


def fresh(result):
    return result.runs.loc[~result.runs["reused"], "policy"].tolist()


def test_a_rerun_does_only_what_is_missing(project, monkeypatch):
    lineups, evaluate = [], work.evaluate

    def spy(case, setup, entrants, **options):
        lineups.append((case.scenario.noise, options["seed"], *entrants))
        return evaluate(case, setup, entrants, **options)

    monkeypatch.setattr(work, "evaluate", spy)
    first = project.sweep('policies = ["full"]\ngrid.noise = [1]')
    wider = 'policies = ["full", "rules.py:steady"]\ngrid.noise = [1, 3]'
    assert rates(project.sweep(wider)) == [rate(3), rate(1.5), rate(1), rate(0.5)]
    assert lineups == [(1, 0, "full"), (1, 0, "rules.py:steady"), (3, 0, "full", "rules.py:steady")]
    again = project.sweep('policies = [{policy = "full", label = "max"}]\ngrid.noise = [1]')
    assert len(lineups) == 3
    pd.testing.assert_frame_equal(again.results, first.results.assign(policy="max"))
    project.sweep('policies = ["full"]\ngrid.noise = [1]', seeds=[0, 1])
    assert lineups[3:] == [(1, 1, "full")]


def test_a_changed_trace_or_imported_module_is_run_again(project):
    text = 'policies = ["full", "rules.py:steady"]'
    project.sweep(text)
    project.write("levels.py", "LEVEL = 0.2")
    result = project.sweep(text)
    assert (fresh(result), rates(result)) == (["rules.py:steady"], [rate(3), rate(0.6)])
    project.set_gain(7)
    assert rates(project.sweep(text)) == [rate(7), rate(1.4)]


def test_a_job_lists_every_file_and_a_changed_policy_file_changes_its_key(project):
    def job():
        file = project.describe('policies = ["rules.py:steady", "p.safetensors"]')
        return plan(load_sweep(file, {}, {}), file)[0].job

    POWER.networks[0].untrained(0).save(project.folder / "p.safetensors")
    before = job()
    POWER.networks[0].untrained(1).save(project.folder / "p.safetensors")
    assert [a == b for a, b in zip(before.runs, job().runs, strict=True)] == [True, False]
    names = {"gains.npy", "rules.py", "levels.py", "p.safetensors"}
    assert set(before.files) == {project.folder / name for name in names}


@pytest.mark.parametrize(
    "edit", [lambda p: p.set_gain(5), lambda p: p.write("levels.py", "LEVEL=1")]
)
def test_a_file_that_changes_midway_is_not_stored_under_its_old_content(project, monkeypatch, edit):
    monkeypatch.setattr(driver, "work", lambda *job: edit(project) or work.work(*job))
    [message] = project.sweep('policies = ["rules.py:steady"]').failures["message"]
    assert "changed during" in message
    assert not list(project.folder.rglob("episodes.parquet"))


def test_an_interrupted_sweep_keeps_its_finished_runs(project, monkeypatch):
    def until_the_second(job, *rest):
        if job.case.scenario.noise == 3:
            raise KeyboardInterrupt
        return work.work(job, *rest)

    monkeypatch.setattr(driver, "work", until_the_second)
    with pytest.raises(KeyboardInterrupt):
        project.sweep('policies = ["full"]\ngrid.noise = [1, 3]')
    assert fresh(project.sweep('policies = ["full"]\ngrid.noise = [1]')) == []


def test_a_failing_policy_stops_no_other_and_is_tried_again(project, command):
    label = "=<b>full"
    text = f'policies = ["rules.py:nan", {{policy = "full", label = "{label}"}}, "rules.py:crash"]'
    project.describe(f'{text}\nplot.metrics = ["sum_rate"]')
    code, out = command("--json")
    runs = json.loads(out)["runs"]
    assert (code, [run["status"] for run in runs]) == (1, ["failed", "done", "failed"])
    assert "NaN" in runs[0]["message"] and "rules.py: crash, line 15" in runs[2]["message"]
    table = pd.read_parquet(project.folder / "out" / "results.parquet").set_index("metric")
    assert table.loc["sum_rate", ["policy", "mean"]].tolist() == [label, rate(3)]
    assert f",'{label}," in (project.folder / "out" / "results.csv").read_text()
    page = (project.folder / "out" / "report.html").read_text(encoding="utf-8")
    assert "no_such_field" in page and "&lt;b&gt;full" in page and label not in page
    assert fresh(project.sweep(text)) == ["rules.py:nan", "rules.py:crash"]


def test_tuning_finds_the_best_parameter_and_is_stored(project, monkeypatch):
    text = 'policies = ["rules.py:loud", "rules.py:loud:share=0.5"]\ntune = true'
    result = project.sweep(text)
    assert result.runs["kind"].tolist() == ["tuned", "fixed"]
    assert rates(result) == [rate(3), rate(1.5)]
    monkeypatch.delattr(stored, "tuned_policies")
    assert rates(project.sweep(text, episodes=7)) == rates(result)


class Idle(Learner):
    def __init__(self, scenario, network, rounds, seed):
        self.rounds, self.blank = rounds, network

    def start(self, network):
        return network.weights

    def advance(self, state, number):
        return state, 100

    def network(self, state):
        return self.blank.with_weights(state)


def test_methods_are_trained_once_or_refused_or_fail(project, monkeypatch, command):
    def unfit(scenario, seed):
        raise ranlab.InputError("It needs a budget.")

    methods = {
        "idle": Method("", 1, Idle),
        "unfit": Method("", 1, Idle, unfit),
        "buggy": Method("", 1, lambda *_: 1 / 0),
    }
    monkeypatch.setattr(POWER, "methods", methods)
    monkeypatch.setattr("ranlab.experiment.sweep.report.plots", lambda *_: [])
    text = 'policies = []\nseeds = [4]\nmethods = [{method = "idle", rounds = 3}, "unfit"%s]'
    runs = project.sweep(text % ', "buggy"').runs
    assert runs["status"].tolist() == ["done", "refused", "failed"]
    assert runs["message"][1:].tolist() == [
        "It needs a budget.",
        "ZeroDivisionError: division by zero",
    ]
    assert runs["train_steps"][0] == 300

    methods["idle"] = methods["buggy"]
    project.describe(text % "")
    code, out = command("--episodes", 7)
    assert code == 0 and "Refused: unfit on links, seed 4. It needs a budget." in out
    file = pd.read_parquet(project.folder / "out" / "runs.parquet")["policy_file"][0]
    saved = ranlab.load_policy(project.folder / "out" / file).weights
    np.testing.assert_equal(
        saved, {k: np.asarray(w) for k, w in POWER.networks[0].untrained(4).weights.items()}
    )


def test_a_run_is_the_same_as_compares(tmp_path):
    (tmp_path / "s.toml").write_text(
        'scenarios = ["ten-arms"]\npolicies = ["random"]\nseeds = [5]\nset.rounds = 20'
    )
    result = ranlab.sweep(tmp_path / "s.toml", store=tmp_path, progress=False)
    options = {"seed": 5, "overrides": {"rounds": 20}, "progress": False}
    expected = ranlab.compare("ten-arms", ["random"], **options).summary.loc["random"]
    ours = result.results.set_index("metric").loc["score", ["mean", "low", "high"]]
    assert ours.tolist() == pytest.approx(expected[["score", "score_low", "score_high"]].tolist())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("polices = []", "unknown key 'polices'. Did you mean 'policies'?"),
        ("version = 2", "Upgrade ranlab"),
        ("seeds = 3", "seeds: must be a list"),
        ("seeds = [1, 1]", "1 is given twice"),
        ("policies = []", "nothing to run"),
        ('policies = ["wmse"]', "Did you mean 'wmmse'?"),
        ('policies = ["gone.py:f"]', "no such file"),
        ('policies = ["full", {policy = "equal", label = "full"}]', "Give each a label"),
        ('methods = ["gradiant"]', "Did you mean 'gradient'?"),
        ('methods = [{method = "gradient", rounds = 0}]', "methods.0.rounds"),
        ("grid.noise = 1", "grid.noise must be a list"),
        ("grid.noise = [1, 1.0]", "given twice"),
        ("grid.noise = [1, -1]", "at noise = -1: "),
        ("grid.nose = [1]", "Did you mean 'noise'?"),
        ("grid.noise = [1]\nset.noise = 2", "both set and in the grid"),
        ('grid.channel.path = ["gains.npy", "gone.npy"]', "gone.npy: there is no such file"),
        ('plot.x = "noise"', "not in the grid"),
        ('plot.metrics = ["sumrate"]', "Did you mean 'sum_rate'?"),
        ('plot.group = "xr"', "plot.group: there is no 'xr'"),
        ('capacity = {setting = "noise", metric = "score"}', "either at_least or at_most"),
        ("\n".join(f"grid.k{i} = [1, 2]" for i in range(40)), "the limit is 1,000"),
        (f"seeds = {list(range(5000))}", "the limit is 10,000"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_before_any_work(project, text, message):
    with pytest.raises(ranlab.InputError, match=f"study.toml.*{re.escape(message)}"):
        project.sweep(text)
    assert not (project.folder / "store").exists()


def made_up(scores, kinds, **keys):
    """A sweep along `noise`, from arrays of shape (values, seeds, episodes) by policy."""
    episodes = pd.DataFrame(
        {"scenario": "s", "noise": i + 1, "policy": label, "seed": seed}
        | {"episode": episode, "group": "all", "score": score}
        for label, array in scores.items()
        for (i, seed, episode), score in np.ndenumerate(array)
        if not np.isnan(score)
    )
    names = [(i + 1, k, seed) for k, a in scores.items() for i, seed in np.ndindex(a.shape[:2])]
    runs = pd.DataFrame(names, columns=["noise", "policy", "seed"]).assign(
        scenario="s",
        kind=lambda runs: runs["policy"].map(kinds),
        status=["failed" if np.isnan(scores[k][i - 1, s, 0]) else "done" for i, k, s in names],
        **{"reused": False, "oracle": False, "breach": None, "message": "", "policy_file": None},
        **dict.fromkeys(["train_s", "train_steps", "run_s", "run_steps"], np.nan),
    )
    grid = {"noise": runs["noise"].unique().tolist()}
    file = SweepFile.model_validate({"scenarios": ["s"], "grid": grid, **keys})
    return Sweep("s", "", file, POWER, runs, episodes, pd.DataFrame(), [], {})


def t_interval(samples):
    low, high = stats.ttest_1samp(samples, 0).confidence_interval()
    return pytest.approx([np.mean(samples), low, high])


def test_intervals_are_over_seeds_where_a_seed_has_luck_of_its_own():
    rng = np.random.default_rng(0)
    rule = rng.normal(size=(1, 3, 20))
    net = rule + rng.normal(size=(1, 3, 1)) + 0.1 * rng.normal(size=rule.shape)
    result = made_up({"rule": rule, "net": net}, {"rule": "fixed", "net": "trained"})
    ends = ["mean", "low", "high"]
    summary = result.summary.set_index("policy")
    assert summary.loc["rule", ends].tolist() == t_interval(rule.ravel())
    assert summary.loc["net", ends].tolist() == t_interval(net[0].mean(1))
    assert result.results.query("policy == 'net'")[ends].iloc[2].tolist() == t_interval(net[0, 2])
    gaps = result.differences("net").set_index("policy")
    assert gaps.loc["rule", ends].tolist() == t_interval((rule - net)[0].mean(1))
    assert not result.caveats
    assert "luck of training" in made_up({"net": net[:, :1]}, {"net": "trained"}).caveats[0]


@pytest.mark.parametrize(("sign", "side"), [(1, "at_least"), (-1, "at_most")])
def test_capacity_ends_at_the_first_value_that_misses(sign, side, tmp_path):
    means = {
        "plain": [9, 5.1, 4.9, 1],
        "dips": [9, 1, 9, 9],
        "never": [1, 1, 1, 1],
        "always": [9, 9, 9, 9],
        "crashed": [9, np.nan, 9, 1],
        "nearly": [9, 9, 9, 4.9],
    }
    noise = np.tile([-1, 1], 8)
    scores = {k: sign * (np.reshape(row, (-1, 1, 1)) + noise) for k, row in means.items()}
    question = {"setting": "noise", "metric": "score", side: sign * 5}
    result = made_up(scores, dict.fromkeys(means, "fixed"), capacity=question)
    found = result.capacity.set_index("policy")[["capacity", "low", "high", "is_open"]].fillna(0)
    assert found.T.to_dict("list") == {
        "plain": [2, 1, 3, False],
        "dips": [1, 1, 1, False],
        "never": [0, 0, 0, False],
        "always": [4, 4, 4, True],
        "crashed": [1, 1, 1, True],
        "nearly": [3, 3, 4, False],
    }
    assert result.capacity.query("is_high_open")["policy"].tolist() == [
        "always",
        "crashed",
        "nearly",
    ]
    if sign > 0:
        replace(result, text="</pre>").save(tmp_path)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert ">4 or more<" in page and ">1 to 3<" in page and page.count("</pre>") == 1
        assert ">3 to 4 or more<" in page and ">fails already at the smallest value (1.0" in page


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parents[2].glob("examples/*.toml")), ids=lambda p: p.stem
)
def test_the_examples_are_valid(file):
    assert plan(load_sweep(file, {}, {}), file)


def test_every_key_and_option_is_documented():
    options = [p.opts[0] for p in get_command(app).commands["sweep"].params[1:]]
    assert not absent([*keys_of(SweepFile), *options], "workflow/sweeps")
