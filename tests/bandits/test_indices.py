"""Whittle and Gittins indices against closed forms and brute force."""

import itertools

import numpy as np
import pytest

from ranlab import InputError
from ranlab.bandits import MarkovModel, gittins_indices, is_indexable, whittle_indices
from ranlab.problems.bandits.rules.markov import index_table


def random_arm(seed, states=4):
    rng = np.random.default_rng(seed)
    return *rng.dirichlet(np.full(states, 0.15), (2, states)), rng.random(states)


def best_to_play(active, passive, reward, discount, subsidies):
    """Per subsidy and state, by trying every policy."""
    plans = np.array(list(itertools.product([False, True], repeat=len(reward))))
    inverses = np.linalg.inv(
        np.eye(len(reward)) - discount * np.where(plans[..., None], active, passive)
    )
    pay = np.where(plans, reward, np.reshape(subsidies, (-1, 1, 1)))
    return plans[np.einsum("pij,spj->sp", inverses, pay).argmax(1)]


def test_a_state_plays_exactly_while_the_subsidy_is_below_its_index():
    for seed in range(30):
        if is_indexable(*(arm := random_arm(seed)), 0.9):
            index = whittle_indices(*arm, 0.9)
            subsidies = np.r_[index - 1e-6, index + 1e-6]
            assert (best_to_play(*arm, 0.9, subsidies) == (subsidies[:, None] < index)).all()


def test_the_indexability_check_agrees_with_brute_force():
    subsidies = np.sinh(np.linspace(-5, 5, 4001))
    verdicts = []
    for seed in range(120):
        arm = random_arm(seed)
        returns = np.diff(best_to_play(*arm, 0.99, subsidies).astype(int), axis=0).max() > 0
        verdicts.append(is_indexable(*arm, 0.99))
        assert verdicts[-1] != returns
    assert not all(verdicts)


def test_a_gittins_index_is_the_best_rate_over_all_rules_for_stopping():
    active, _, reward = random_arm(1)
    rates = []
    for goes_on in itertools.product([0, 1], repeat=4):
        visits = np.linalg.inv(np.eye(4) - 0.9 * active * goes_on)
        rates.append(visits @ reward / visits.sum(1))
    assert gittins_indices(active, reward, 0.9) == pytest.approx(np.max(rates, 0))


def test_a_hidden_channel_has_the_indices_of_liu_and_zhao():
    stay, become, discount = 0.8, 0.2, 0.9
    chain = np.array([[[1 - become, become], [1 - stay, stay]]])
    model = MarkovModel(chain, chain, np.array([[0.0, 1.0]]), True, discount)
    after_busy, after_idle = index_table(model, False)[0]
    belief = 0.5 + (stay - 0.5) * (stay - become) ** np.arange(10)
    assert after_idle[:10] == pytest.approx(belief / (1 - discount * (stay - belief)), abs=1e-5)
    assert after_busy[0] == pytest.approx(become)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"discount": 1}, "discount must"),
        ({"active": np.eye(3)}, "shape"),
        ({"passive": [[0.5, 0.6], [0, 1]]}, "add up to 1"),
        ({"reward": [0, np.nan]}, "finite"),
        ({"active": [[1, 0], [1]]}, "rows of equal length"),
        ({"reward": np.zeros(257)}, "256 states"),
    ],
)
def test_a_bad_arm_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        whittle_indices(**{"active": np.eye(2), "passive": np.eye(2), "reward": [0, 1]} | change)
