"""The rollout, on a simulator small enough to follow by hand."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ranlab.core.noise import Noise
from ranlab.core.policy import Policy, Rule
from ranlab.core.rollout import Rollouts
from ranlab.core.seeds import Split, episode_keys
from ranlab.core.simulator import Simulator

STEPS, BATCH = 2500, 4


class Till(Simulator):
    """Shows a random price each step, and adds up the prices and the actions."""

    steps: jax.Array
    size: int = eqx.field(static=True, default=1)

    def as_action(self, answer, origin):
        return jnp.asarray(answer, jnp.float32)

    def reset(self, keys):
        return Noise.of(keys, 1), jnp.int32(0)

    def begin_step(self, state):
        return state, state[0].uniform("price", state[1])[0]

    def end_step(self, state, action):
        return (state[0], state[1] + 1), {"price": self.begin_step(state)[1], "action": action}

    def empty_tally(self, episodes):
        return {"price": jnp.zeros(episodes), "action": jnp.zeros(episodes)}

    def record(self, tally, outcome):
        return jax.tree.map(jnp.add, tally, outcome)

    def score(self, tally):
        return tally["action"]


class Counter(Policy):
    parameters: dict
    description = "Answers with the number of steps so far."

    def start(self, observation):
        return jnp.int32(0)

    def act(self, memory, observation, key):
        return memory + 1, memory

    def ranges(self):
        return {}


CONSTANT = Rule(lambda price, value=1.0: value)
RANDOM = Rule(lambda price, key: jax.random.uniform(key))
COUNTER = Counter({})


@pytest.fixture(scope="module")
def rollouts():
    return Rollouts(Till(np.int32(STEPS)), [CONSTANT, RANDOM, COUNTER], BATCH)


def tallies(rollouts, *policies, first=0, **options):
    keys = episode_keys(0, Split.EVALUATION, first, BATCH)
    results = rollouts.run([(policy, keys) for policy in policies], lambda _, t: t, **options)
    return [tally for tally, _ in results]


def test_each_job_runs_its_own_policy_and_parameters_for_the_whole_episode(rollouts):
    found = tallies(rollouts, CONSTANT, COUNTER, CONSTANT.with_parameters({"value": 2**22}))
    expected = [STEPS, STEPS * (STEPS - 1) / 2, STEPS * 2**22]
    assert [tally["action"].tolist() for tally in found] == [[total] * BATCH for total in expected]


def test_policies_meet_the_same_world(rollouts):
    first, second = tallies(rollouts, CONSTANT, RANDOM)
    np.testing.assert_array_equal(first["price"], second["price"])
    assert len(set(first["price"])) == BATCH


def test_a_policy_gets_a_fresh_key_each_step(rollouts):
    [tally] = tallies(rollouts, RANDOM)
    np.testing.assert_allclose(tally["action"] / STEPS, 0.5, atol=0.03)


def test_an_episode_replays_exactly_wherever_it_lies_in_a_batch(rollouts):
    [early], [late] = tallies(rollouts, RANDOM), tallies(rollouts, RANDOM, first=2)
    for name in early:
        np.testing.assert_array_equal(early[name][2:], late[name][:2])


def test_progress_adds_up_to_one(rollouts):
    shares = []
    tallies(rollouts, CONSTANT, RANDOM, progress=shares.append)
    assert len(shares) > 2 and sum(shares) == pytest.approx(1)
