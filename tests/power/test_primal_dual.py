"""Compiling is most of the cost, so scenarios here differ in their numbers and not their shape."""

import json

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import exp1
from typer.testing import CliRunner

import ranlab
import ranlab.power
from ranlab.cli.commands import app
from ranlab.core.errors import InputError
from ranlab.core.seeds import Split
from ranlab.experiment.checkpoints import Checkpoint
from ranlab.experiment.scenarios import load_case
from ranlab.problems.power.primal_dual import methods
from ranlab.problems.power.primal_dual.graph import GraphPolicy
from ranlab.problems.power.primal_dual.perceptrons import JointPerceptron
from ranlab.problems.power.primal_dual.regnn import Regnn
from ranlab.problems.power.slot import Slot

pytestmark = pytest.mark.usefixtures("quick_compile")

FOUR = {"channel.links": 4, "constraints.budget": 4, "constraints.min_rate_bps_hz": 0.1}
FOUR |= {"objective.weights": 1, "max_power": 10}


def learner_for(method, name, overrides, rounds):
    scenario = load_case(name, overrides).scenario
    network = methods.untrained(method, scenario, 0)
    learner = methods.learner(scenario, network, rounds, 0)
    return learner, learner.start(network)


def advanced(learner, state, first=0):
    for number in range(first, learner.rounds):
        state, _ = learner.advance(state, number)
    return state


def test_on_parallel_channels_it_finds_water_filling_and_its_price():
    cutoff = brentq(lambda x: np.exp(-x) / x - exp1(x) - 1, 0.01, 5)  # A mean power of 1 a link.
    learner, state = learner_for("primal-dual", "parallel-channels", FOUR, 10)
    state = advanced(learner, state)
    trial = learner.trial(state, Split.EVALUATION, slots=4000)
    assert trial.score == pytest.approx(4 * exp1(cutoff) / np.log(2), rel=0.01)
    assert trial.violations["the power budget"].mean() == pytest.approx(0, abs=0.01)
    assert state[0].multipliers == pytest.approx([4 * cutoff / np.log(2), 0, 0, 0, 0], rel=0.05)
    assert learner.faults(state) == []


def test_a_minimum_rate_lifts_the_links_that_count_for_least():
    unequal = FOUR | {"objective.weights": [0, 2], "constraints.min_rate_bps_hz": 0.8}
    learner, state = learner_for("primal-dual", "parallel-channels", unequal, 10)
    state = advanced(learner, state)
    tally = learner.trial(state, Split.EVALUATION, slots=4000).tally
    least, most = np.argsort(tally.weights[:, 0])[[0, -1]]
    assert tally.rates[least].mean() == pytest.approx(0.8, rel=0.015)
    assert state[0].multipliers[1 + least] > 0 == state[0].multipliers[1 + most]


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    learner, start = learner_for("primal-dual", "parallel-channels", FOUR, 2)
    Checkpoint({}, learner.advance(start, 0)[0]).save(tmp_path)
    resumed = advanced(learner, Checkpoint({}, start).restored(tmp_path).state, first=1)
    jax.tree.map(np.testing.assert_array_equal, resumed, advanced(learner, start))


def test_train_says_what_is_infeasible_and_reports_every_multiplier(tmp_path):
    greedy = FOUR | {"constraints.min_rate_bps_hz": 5}
    options = [f"--set={key}={value}" for key, value in greedy.items()]
    options += ["--rounds=3", "-p", "equal", "--episodes=32", f"--out={tmp_path}", "--json"]
    done = CliRunner().invoke(app, ["train", "parallel-channels", "--method=primal-dual", *options])
    verdict = json.loads(done.stdout)["verdict"]
    assert verdict.startswith("Infeasible: ") and "the minimum rate of link 2 (missed by" in verdict
    assert ranlab.load_run(tmp_path).verdict == verdict
    assert "Infeasible: " in (tmp_path / "report.html").read_text(encoding="utf-8")
    curve = pd.read_csv(tmp_path / "learning_curve.csv")
    assert [curve.filter(like=kind).shape[1] for kind in ("Violation", "Multiplier")] == [5, 5]
    assert curve["Multiplier of the minimum rate: link 0"].is_monotonic_increasing

    with pytest.raises(InputError, match="trained for 4 links, and cannot run on 20"):
        ranlab.compare("parallel-channels", [tmp_path / "policy.safetensors"])


def test_fixed_multipliers_are_refused_where_each_episode_has_its_own_network():
    with pytest.raises(InputError, match=r"network_seed.*state-augmented"):
        ranlab.train("minimum-rates", "regnn", baselines=["equal"])


@pytest.mark.parametrize("kind", methods.NETWORKS)
def test_every_network_survives_its_file(kind, tmp_path):
    network = kind.fresh(3, np.random.default_rng(1)).calibrated(np.full((2, 3, 3), 7.0), 0.25)
    network.save(tmp_path / "p.safetensors")
    loaded = ranlab.load_policy(tmp_path / "p.safetensors")
    jax.tree.map(np.testing.assert_array_equal, loaded, network)
    assert kind.from_tensors({"bias_2": np.zeros(3)}, {}) is None


@pytest.mark.parametrize("kind", [GraphPolicy, Regnn])
def test_renumbering_the_links_only_renumbers_a_graph_policys_answer(kind):
    rng, order = np.random.default_rng(0), np.array([2, 0, 4, 1, 3])
    snr = (10 ** rng.uniform(-2, 12, (5, 5))).astype(np.float32)
    answer = jax.jit(lambda snr: jax.tree.leaves(kind.untrained(0).distribution(Slot.of(snr), 1)))
    expected = np.asarray(answer(snr)[0])[order]
    assert answer(snr[order][:, order])[0] == pytest.approx(expected, abs=1e-4)
    assert np.isfinite(answer(0 * snr)[0]).all()


def test_interfering_links_share_one_perceptron():
    scenario = load_case("power-budget", FOUR).scenario
    assert isinstance(methods.untrained("primal-dual", scenario, 0), JointPerceptron)


def steady(rng, n):
    return np.tile(1e-12 * np.eye(4), (n, 1, 1))


def test_proportional_fairness_splits_a_budget_by_weight_whatever_the_links_yield():
    """With rates linear in power, the sum rate would give it all to the first link."""
    asked = []

    def linear(gains, powers):
        asked[:] = [powers]
        return powers * [5e6, 1e6, 2e6, 1e6]

    ranlab.power.learn(
        linear, steady, noise=1e-13, budget=0.8, weights=[1, 3, 2, 2], fair=True,
        method="primal-dual", steps=800, check_draws=32,
    )  # fmt: skip
    assert asked[0][0] == pytest.approx([0.1, 0.3, 0.2, 0.2], abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rates": lambda gains, powers: powers * np.nan}, "rates must be finite"),
        ({"rates": lambda gains, powers: powers.sum(1)}, r"shape \(256, 4\), not \(256,\)"),
        ({"gains": lambda rng, n: -steady(rng, n)}, "negative"),
        ({"gains": lambda rng, n: np.eye(2)}, "gains must return the shape"),
        ({"gains": np.eye(2)}, "must be functions"),
        ({"budget": -1}, "budget must be a positive number"),
        ({"weights": [1, 2, 3]}, "weights must have the shape"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"tries": 1}, "tries must be"),
        ({"method": "regn"}, "Did you mean 'regnn'"),
    ],
)
def test_bad_input_to_learn_gets_a_clear_error(change, message):
    sound = {"rates": lambda gains, powers: powers, "gains": steady, "method": "primal-dual"}
    with pytest.raises(InputError, match=message):
        ranlab.power.learn(**sound | {"budget": 0.8, "steps": 800} | change)
