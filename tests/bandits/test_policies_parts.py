"""The parts that the bandit policies share, against closed forms and brute force."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special, stats

from ranlab.problems.bandits.rules import RULES
from ranlab.problems.bandits.rules.choosing import dependent_rounding, highest, nth_highest
from ranlab.problems.bandits.rules.confidence import kl_bound
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History, Sum
from ranlab.problems.bandits.rules.regression import Regression
from ranlab.problems.bandits.view import View


def sample(draw, arms, count=40_000):
    words = np.random.default_rng(0).integers(2**32, size=(count, 2), dtype=np.uint32)
    one = lambda word: draw(Draws.of(jax.random.wrap_key_data(word), arms))  # noqa: E731
    return np.asarray(jax.jit(jax.vmap(one))(words))


def chances(name, gains, plays, rounds=1000, **parameters):
    policy, arms = RULES[name].with_parameters(parameters), len(gains)
    view = View(rounds - 1, rounds, np.zeros(arms, bool), np.zeros(arms), plays)
    return jax.jit(type(policy).chances)(policy, Sum(gains, 0 * gains), ~view.played, view)


def test_dependent_rounding_keeps_its_marginals_and_its_size():
    chance = np.array([1, 0.9, 0.05, 0, 0.55, 0.3, 0.2])
    chosen = sample(lambda draws: dependent_rounding(jnp.asarray(chance), draws), 7)
    assert (chosen.sum(1) == 3).all()
    assert (np.abs(chosen.mean(0) - chance) <= 4 * np.sqrt(chance * (1 - chance) / 40_000)).all()
    assert np.triu(np.cov(chosen.T), 1).max() < 0.004


@pytest.mark.parametrize(("arms", "count"), [(6, 1), (6, 3), (60, 25)])
def test_the_highest_are_chosen_and_ties_fall_evenly(arms, count):
    score = np.r_[np.arange(count - 1) + 1.0, 0, 0, 0, np.full(arms - count - 2, -np.inf)]
    chosen = sample(lambda draws: highest(jnp.asarray(score), count, draws.lots()), arms, 3000)
    assert (chosen.sum(1) == count).all()
    assert chosen.mean(0) == pytest.approx((score > 0) + (score == 0) / 3, abs=0.03)


@pytest.mark.parametrize("n", [1, 5, 6, 23, 40])
def test_the_nth_highest_is_the_one_that_a_sort_gives(n):
    rng = np.random.default_rng(n)
    odd = [-np.inf, np.inf, 0.0, -0.0, 1e-30, -1e30, 0.5, 0.5]
    floats = np.where(
        rng.random((40, 50)) < 0.3, rng.choice(odd, (40, 50)), rng.normal(size=(40, 50))
    )
    for values in floats.astype("f4"), rng.integers(-(2**31), 2**31, (40, 50), np.int32):
        np.testing.assert_array_equal(nth_highest(jnp.asarray(values), n), np.sort(values, 0)[-n])


def test_beta_draws_follow_their_distribution():
    a, b = np.array([[1, 1, 2.5, 300, 9e6], [1, 40, 1.5, 700, 1e6]])
    drawn = sample(lambda draws: draws.beta(jnp.asarray(a), jnp.asarray(b)), 5)
    for column, *shape in zip(drawn.T, a, b, strict=True):
        assert stats.kstest(column, stats.beta(*shape).cdf).statistic < 0.01


def test_the_kl_bound_solves_its_equation_at_any_count():
    means, counts = np.meshgrid([0, 0.001, 0.1, 0.5, 0.93, 0.999, 1], [1, 7, 500, 10**7])
    found = np.asarray(jax.jit(kl_bound)(means.ravel(), counts.ravel(), 12.0))
    for p, n, bound in zip(means.flat, counts.flat, found, strict=True):
        low, high = p, 1.0
        for _ in range(50):
            q = (low + high) / 2
            within = n * (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)) <= 12
            low, high = (q, high) if within else (low, q)
        assert bound - p == pytest.approx(low - p, rel=2e-3, abs=5e-6)


@pytest.mark.parametrize("plays", [1, 3, 6])
def test_exp3m_gives_the_chances_of_its_paper(plays):
    gains, gamma, arms = np.array([900.0, 400, 300, 120, 100, 50, 20, 10, 0, 0]), 0.1, 10
    weight, theta = np.exp(plays * gamma / arms * gains), (1 / plays - gamma / arms) / (1 - gamma)
    alpha = np.inf
    if weight.max() >= theta * weight.sum():
        alpha = optimize.brentq(lambda a: a / np.minimum(weight, a).sum() - theta, 1, weight.max())
    capped = np.minimum(weight, alpha)
    chance, left_out = chances("exp3m", gains, plays, gamma=gamma)
    expected = plays * ((1 - gamma) * capped / capped.sum() + gamma / arms)
    assert np.asarray(chance) == pytest.approx(expected, rel=1e-4)
    assert (np.asarray(left_out) == (weight >= alpha)).all()


@pytest.mark.parametrize("plays", [1, 4])
def test_tsallis_inf_gives_the_chances_of_its_paper(plays):
    loss = np.array([0.0, 150, 160, 175, 190, 200, 400, 3000])

    def at(x):
        return 1000 / np.maximum(loss - x, 1000**0.5) ** 2

    expected = at(optimize.brentq(lambda x: at(x).sum() - plays, -1e4, 1e4))
    assert np.asarray(chances("tsallis-inf", -loss, plays)[0]) == pytest.approx(expected, rel=1e-3)


def test_a_mean_is_still_right_after_ten_million_rewards():
    def add(number, history):
        return history.add(True, jnp.where(number < 9_000_000, 0.9, 0.3))

    history = jax.lax.fori_loop(0, 10_000_000, add, History.empty())
    assert (history.count, history.mean) == (10_000_000, pytest.approx(0.84, abs=1e-6))


def test_the_regression_is_ridge_regression_even_with_a_repeated_feature():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50_000, 2, 1))[:, [0, 1, 1]] + 1
    y = 0.3 * x[:, 0] - 0.2 * x[:, 1] + 0.1 * rng.normal(size=(len(x), 1))

    def learn(fit, pair):
        return fit.add(fit.forecast(pair[0]), jnp.ones(1, bool), pair[1]), None

    fit = jax.jit(lambda *xy: jax.lax.scan(learn, Regression.empty(3, 1), xy)[0])(x, y)
    forecast, rows = jax.jit(Regression.forecast)(fit, x[0]), x[..., 0]
    spread = np.linalg.solve(np.eye(3) + rows.T @ rows, rows[0])
    assert forecast.mean[0] == pytest.approx(spread @ rows.T @ y[:, 0], abs=1e-5)
    assert forecast.width[0] == pytest.approx(np.sqrt(spread @ rows[0]), rel=1e-3)
