from functools import cache

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from power import plain
from scipy import integrate, optimize, special, stats

import ranlab
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.scenarios import load_case
from ranlab.problems.power.build import build
from ranlab.problems.power.learned.methods import METHODS
from ranlab.problems.power.learned.network import GuessRefiner
from ranlab.problems.power.sums import product, transposed_product

SIX = {"channel.links": 6}


def greedy(view):
    return view.snr.diagonal() > 0.5


def compare(scenario, policies, overrides=SIX, **options):
    return ranlab.compare(scenario, policies, overrides=overrides, progress=False, **options)


@cache
def budgeted():
    overrides = SIX | {"constraints.budget": 6, "channel.cross_gain": 0.05}
    return compare(
        "power-budget", ["full", "random", "wmmse", "learned", greedy], overrides, episodes=32
    )


def draws(scenario, overrides=None, episodes=64):
    simulator = build(load_case(scenario, overrides).scenario, None).simulator

    @jax.jit
    def two_slots(keys):
        state = simulator.reset(keys)
        return jnp.stack([jnp.moveaxis(simulator.draw(state, step), -1, 0) for step in (0, 1)])

    return np.asarray(two_slots(episode_keys(0, Split.EVALUATION, 0, episodes)))


def test_gains_are_exponential_and_independent():
    first, second = draws("interference-channel", SIX, 700)
    assert stats.kstest(first.ravel(), "expon").pvalue > 0.001
    for other in (second, first.swapaxes(1, 2), *(np.roll(first, 1, axis) for axis in range(3))):
        apart = first != other
        assert abs(np.corrcoef(first[apart], other[apart])[0, 1]) < 0.03


def test_devices_have_the_gains_of_an_independent_layout():
    ours, theirs = (
        draws("device-to-device", SIX, 2000)[0],
        plain.device_gains(2000, 6) * 0.1 / 6.3e-14,
    )
    own, shares = np.eye(6, dtype=bool), [0.1, 0.5, 0.9]
    for paths in (own, ~own):
        gap = np.quantile(ours[:, paths], shares) / np.quantile(theirs[:, paths], shares)
        assert np.abs(10 * np.log10(gap)).max() < 1


def test_a_network_seed_fixes_the_layout():
    still = SIX | {"channel.fading": "none", "channel.shadowing_db": 4}
    moving, fixed = (
        draws("device-to-device", still | more, 2000)[0] for more in ({}, {"network_seed": 3})
    )
    assert (fixed[0] == fixed[1]).all() and (moving[0] != moving[1]).all()


@pytest.mark.parametrize(
    ("overrides", "slots"),
    [
        ({}, 0),
        ({"constraints.budget": 1}, 200),
        ({"constraints.min_rate_bps_hz": 1}, 200),
        ({"objective.utility": "proportional-fair"}, 200),
        ({"constraints.budget": 1, "warmup_steps": 0}, 0),
    ],
)
def test_a_price_to_find_brings_its_warm_up(overrides, slots):
    for name in ("interference-channel", "device-to-device"):
        assert build(load_case(name, overrides).scenario, None).simulator.warmup_steps == slots


def test_rules_and_solvers_spend_the_budget():
    result = budgeted()
    assert result.summary["mean_power"].drop("greedy").to_numpy() == pytest.approx(6, rel=0.03)
    assert (result.summary["constraint_violation"].drop("greedy") < 0.02).all()
    assert result.summary["score"]["learned"] > 0.99 * result.summary["score"]["wmmse"]


def test_a_breach_is_marked_and_ranks_last_despite_the_best_score(tmp_path):
    result = budgeted()
    assert result.summary["score"].idxmax() == result.ranking[-1] == "greedy"
    assert list(result.breaches) == ["greedy"] and result.to_dict()["best"] != "greedy"
    assert result.summary["constraint_violation"]["greedy"] == pytest.approx(
        10 * np.exp(-0.05) - 1, abs=0.1
    )
    result.save(tmp_path)
    assert "<small>breaks a constraint" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ranlab.load_run(tmp_path).breaches == result.breaches


def test_the_adapted_price_reaches_the_ergodic_capacity():
    def mean_power(level):
        return level * np.exp(-1 / level) - special.exp1(1 / level)

    level = optimize.brentq(lambda level: mean_power(level) - 1, 1, 10)
    capacity = integrate.quad(lambda g: np.log2(level * g) * np.exp(-g), 1 / level, np.inf)[0]
    result = compare(
        "parallel-channels",
        ["water-filling"],
        SIX | {"objective.weights": 1, "constraints.budget": 6},
    )
    assert result.summary["sum_rate"].item() == pytest.approx(6 * capacity, rel=0.01)


def test_minimum_rates_are_kept_if_they_can_be():
    usual, hard = (
        compare(
            "minimum-rates", ["wmmse", "equal"], {"constraints.min_rate_bps_hz": rate}, episodes=16
        )
        for rate in (0.75, 8)
    )
    assert list(usual.breaches) == ["equal"] and usual.summary["worst_rate"]["wmmse"] > 0.75
    assert "infeasible" in hard.verdict and hard.to_dict()["best"] is None


def test_fairness_reaches_its_optimum_by_taking_turns():
    overrides = {
        "channel.links": 2,
        "channel.cross_gain": 1e6,
        "objective.utility": "proportional-fair",
    }
    result = compare("interference-channel", ["on-off-search"], overrides, episodes=32)
    # The better of two links transmits, and each is the better one in half of the slots.
    rate = integrate.quad(lambda g: np.log2(1 + g) * np.exp(-g) * (1 - np.exp(-g)), 0, np.inf)[0]
    assert result.summary["score"].item() == pytest.approx(2 * np.log(rate), abs=0.04)


def test_tuning_stops_at_the_budget():
    def constant(view, share=0.5):
        return share

    result = compare(
        "parallel-channels",
        [constant],
        {"channel.links": 2, "constraints.budget": 2},
        episodes=32,
        tune=True,
    )
    assert 0.08 < result.policies["constant"].parameters["share"] <= 0.1005


def test_a_file_s_matrices_are_played_and_split(tmp_path):
    gains = np.array([[1e-12, 3e-13], [0, 2e-12]]) * np.arange(1, 11)[:, None, None]
    np.save(tmp_path / "gains.npy", gains)
    channel = {"model": "file", "path": str(tmp_path / "gains.npy")}
    scenario = {"problem": "power", "noise": 1e-13, "steps": 30, "channel": channel}
    for tune, used in (False, gains), (True, gains[7:]):
        links = compare(scenario, ["full"], {}, episodes=4, tune=tune).tables["links"]
        expected = plain.rates(used, np.ones(2), 1e-13).mean(0)
        assert links.groupby("link")["rate_bps_hz"].mean().to_numpy() == pytest.approx(
            expected, rel=1e-5
        )


@pytest.mark.parametrize(
    ("rule", "message"), [(lambda view: view.snr, r"shape \(6,\)"), (lambda view: jnp.nan, "NaN")]
)
def test_a_broken_rule_is_told_plainly(rule, message):
    with pytest.raises(ranlab.InputError, match=message):
        compare("interference-channel", [rule], episodes=1)


def test_the_environment_s_return_is_the_penalised_score():
    short = SIX | {"steps": 20, "warmup_steps": 0}
    env = gymnasium.make(
        "ranlab/Power-v0", scenario="power-budget", overrides=short, render_mode="rgb_array"
    )
    env.reset(seed=0)
    steps = [env.step(np.zeros(6, np.float32)) for _ in range(20)]
    metrics = steps[-1][-1]["metrics"]
    assert all(step[0] in env.observation_space for step in steps) and steps[-1][3]
    assert metrics["mean_power"] == pytest.approx(30)
    assert metrics["constraint_violation"] == pytest.approx(0.5)
    assert sum(step[1] for step in steps) / 20 == pytest.approx(metrics["score"] - 6, abs=1e-4)
    assert env.render().shape[-1] == 3


def test_long_sums_and_their_gradients_are_a_matrix_product_s():
    matrix, vector = np.random.default_rng(0).random((2, 35, 35, 2), np.float32)

    def ours(m, v):
        return (transposed_product(m, product(m, v)) * product(m[..., 0], v)).sum()

    def theirs(m, v):
        return jnp.einsum("ijb,ikb,kb,jl,lb->", m, m, v, m[..., 0], v)

    pair = (jax.jit(jax.value_and_grad(f, (0, 1)))(matrix, vector[0]) for f in (ours, theirs))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4), *pair)


def test_a_short_training_on_three_links_carries_over_to_ten(tmp_path):
    scenario = load_case("interference-channel", {"channel.links": 3}).scenario
    blank = GuessRefiner.untrained(0)
    learner = METHODS["gradient"].learner(scenario, blank, 1, 0)
    learner.network(learner.advance(learner.start(blank), 0)[0]).save(tmp_path / "p.safetensors")
    gains = plain.rayleigh(150, 10)
    reached = plain.rates(gains, ranlab.power.allocate(gains, tmp_path / "p.safetensors")).sum()
    assert reached > 0.95 * sum(map(plain.best_on_off, gains))
