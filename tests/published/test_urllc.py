"""What is particular to K-DDPG and to the DDPG for puncturing, against values worked by hand."""

from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from published.situations import cell_of, view
from scipy.stats import norm

import ranlab
from ranlab.problems.scheduling.published.recipes.k_ddpg import KDdpg, Learner, potential
from ranlab.problems.scheduling.published.recipes.puncturing_ddpg import PuncturingDdpg
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.puncturing_rules import puncture_richest, puncture_weakest

pytestmark = pytest.mark.usefixtures("quick_compile")


def windowed(**fields):
    cell = view(**{"delay_budget_ms": 6} | fields)
    return Situation.opening(replace(cell, earliest_ms=jnp.full(cell.active.shape, 5.0)), None)


def punctured(rbgs=6, **fields):
    """Two eMBB users, and then one who punctures."""
    cell = view(3, rbgs, **{"eligible": [True, True, False], "queue_bits": [1e6, 1e6, 0]} | fields)
    return Situation.opening(replace(cell, punctures=jnp.array([False, False, True])), None)


def answer(recipe, now, action):
    act = jax.jit(lambda now, action: recipe.form.answer(recipe.decide(now, action), action))
    return np.asarray(act(now, jnp.array(action)))


def test_the_potential_is_the_papers():
    cell = windowed(users=6, hol_delay_ms=range(6)).cell
    assert potential(cell).tolist() == [0, 0.25, 0.5, 0.75, 1, 1]
    assert cell.early.tolist() == [True] * 4 + [False] * 2


def test_k_ddpg_pays_the_nines_of_a_timely_packet_and_nothing_for_a_missed_one():
    # Errors of 10⁻², 10⁻⁹, and 10⁻⁹ for a packet that is early.
    blocks = SimpleNamespace(
        block_bits=np.full(3, 84),
        information_bits=100 + 10 * norm.isf([1e-2, 1e-9, 1e-9]),
        variance=np.full(3, 100.0),
        attempts=np.ones(3),
    )
    verdict = SimpleNamespace(packets=np.ones(3), missed=np.array([0, 0, 1]))
    outcome = SimpleNamespace(blocks=blocks, verdict=verdict)
    slot = windowed(hol_delay_ms=[4, 5, 2]), outcome, windowed(hol_delay_ms=[0, 2, 0])
    np.testing.assert_allclose(KDdpg(shaping=False).slot_reward(*slot), [2, 5, 0], 1e-4)
    np.testing.assert_allclose(KDdpg().slot_reward(*slot), [1, 4.45, -0.5], 1e-4)
    assert KDdpg(multi_head=False).slot_reward(*slot) == pytest.approx(4.95, 1e-4)


def test_a_users_loss_counts_twice_if_it_was_due_or_sent_early():
    delay = np.array([0, 0.3, 0.3, 0.9])
    batch = SimpleNamespace(observation=delay[None, :, None], action=np.array([[1, -1, 1, -1]]))
    surprise = Learner.surprise(SimpleNamespace(opens_at=0.75), batch, jnp.array([[1.0, 2, 3, 4]]))
    assert surprise.tolist() == [0.5 + 1.5 + 2 * 2.5 + 2 * 3.5]


@pytest.mark.parametrize(("proportional", "rbgs"), [(False, [3, 3]), (True, [2, 4])])
def test_the_chosen_share_an_overloaded_slot_and_the_others_wait(proportional, rbgs):
    bits = [6000, 12_000, 100, 1e6]
    deadline = [True, True, True, False]
    now = windowed(users=4, rbgs=6, rate_mbps=2, hol_bits=bits, has_deadline=deadline)
    priority = answer(KDdpg(proportional=proportional), now, [0.1, 0.9, -0.1, 0.0])
    assert np.bincount(priority.argmax(0)).tolist() == rbgs
    assert np.isneginf(priority[2]).all() and (priority[3] > 0).all() and (priority[3] < 1).all()


def test_urllc_may_take_its_share_of_rbgs_and_takes_them_by_the_loss_weights():
    priority = answer(PuncturingDdpg(), punctured(), [[0.5, 0.8], [0.5, 0.4], [0.5, 0.5]])
    assert priority[:2].sum(1).tolist() == [3, 3]
    assert priority[:2, np.isfinite(priority[2])].sum(1).tolist() == [2, 1]


@pytest.mark.parametrize(("reward", "value"), [("swts", 0), ("ucts", 0.625 * 0.5)])
def test_the_rewards_multiply_the_two_classes_satisfaction(reward, value):
    now, recipe = punctured(gbr_mbps=[2, 0, 0]), PuncturingDdpg(reward=reward)

    def earned(urllc_bits):
        delivered, arrived = jnp.array([5000, 250, urllc_bits]), jnp.array([0, 0, 800])
        outcome = SimpleNamespace(delivered_bits=delivered, arrived_bits=arrived)
        return recipe.slot_reward(now, outcome, now)

    assert earned(400) == pytest.approx(value)
    assert earned(800) == pytest.approx(0.5 if reward == "swts" else 0.625)


def test_the_classical_patterns_pick_their_victims():
    rates = [[1.0, 0.1], [0.1, 2.0], [1.0, 1.0]]
    cell = punctured(2, rate_mbps=rates, average_mbps=[3, 4, 1], gbr_mbps=[0, 2, 0]).cell
    assert puncture_weakest(cell)[2].tolist() == [-1, -2]
    assert puncture_richest(cell)[2].tolist() == [3, 2]


@pytest.mark.parametrize(
    ("recipe", "scenario", "message"),
    [(KDdpg(), "full-buffer", "delay_budget_ms"), (PuncturingDdpg(), "mixed-qos", "punctures")],
)
def test_each_says_what_a_scenario_lacks(recipe, scenario, message):
    with pytest.raises(ranlab.InputError, match=message):
        recipe.check(cell_of(scenario))
