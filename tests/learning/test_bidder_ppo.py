"""What PPO improves must be the `Bidder` that is saved."""

import jax
import numpy as np
import pytest

from ranlab.core.seeds import training_keys
from ranlab.experiment.scenarios import load_case
from ranlab.problems.scheduling.learned.features import survey
from ranlab.problems.scheduling.learned.methods import training_simulator
from ranlab.problems.scheduling.learned.network import Bidder, bids
from ranlab.problems.scheduling.learned.ppo import Bidding, NoisyBidder

_RNG = np.random.default_rng(0)
BIDDER = jax.tree.map(lambda leaf: _RNG.random(leaf.shape, np.float32) / 4, Bidder.untrained(0))
WEIGHT = BIDDER.parameters["best_effort_weight"]
MODEL = NoisyBidder.around(BIDDER.weights, 0)


@pytest.fixture(scope="module")
def slot():
    """One episode's view, observation and mask."""
    simulator = training_simulator(load_case("mixed-qos", None).scenario)

    @jax.jit
    def first_slot(environment, keys):
        state = environment.reset(keys)
        return state.slot.view, environment.observe(state), environment.action_mask(state)

    batch = first_slot(Bidding(simulator, None, WEIGHT), training_keys(0, 0, 16)[1])
    busiest = np.asarray(batch[0].eligible).sum(0).argmax()
    return jax.tree.map(lambda leaf: np.asarray(leaf)[..., busiest], batch)


@jax.jit
def priority(view, terms):
    return bids(view, survey(view, WEIGHT), terms)


def test_without_noise_the_actor_bids_as_the_bidder_does(slot):
    view, observation, mask = slot
    expected = jax.jit(Bidder.act)(BIDDER, None, view, None)[1]
    assert np.allclose(priority(view, MODEL.policy(observation, mask).mode()), expected, atol=1e-4)


def test_the_mask_leaves_out_only_terms_that_have_no_effect(slot):
    view, _, mask = slot
    assert (view.eligible & view.has_deadline).any() and (view.eligible & view.full_buffer).any()
    whole, masked = (priority(view, np.float32(terms)) for terms in (np.ones_like(mask), mask))
    assert np.array_equal(whole[view.eligible], masked[view.eligible])


def test_the_critic_ignores_the_order_of_the_users(slot):
    value, observation = jax.jit(NoisyBidder.value), slot[1]
    assert np.isclose(value(MODEL, observation[:, ::-1]), value(MODEL, observation), atol=1e-6)
