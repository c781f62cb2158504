from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from learning.probes import Probe
from scipy import stats

from ranlab.core.environment import Box, Choice
from ranlab.core.errors import InputError
from ranlab.core.seeds import training_keys
from ranlab.experiment.checkpoints import Checkpoint
from ranlab.learning.actor_critic import MLP
from ranlab.learning.distributions import Categorical, Gaussian
from ranlab.learning.ppo import PPO, Rollout, Settings, Step, _play, advantages

ROUNDS = 60
# Rounds of 16 steps cut episodes of 5 at every possible place.
SETTINGS = Settings(
    n_envs=16,
    n_steps=16,
    n_epochs=4,
    gamma=0.8,
    learning_rate=optax.cosine_decay_schedule(0.02, ROUNDS * 16),
)
CUES = (-1.0, 1.0)


def learn(probe):
    return PPO(probe, SETTINGS).learn(ROUNDS, MLP(probe, hidden=[16]))


def seeing(cue, last_action=0.0):
    return jnp.array([cue, last_action])


def test_the_critic_looks_past_the_time_limit_and_one_valid_action_is_harmless():
    only_the_first = jnp.array([[True], [False]])
    model = learn(Probe(lambda now, action: 1, valid=lambda now: only_the_first))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(model))
    for cue in CUES:
        assert model.value(seeing(cue)) == pytest.approx(1 / (1 - SETTINGS.gamma), abs=0.02)


def test_values_and_choices_follow_the_observation():
    model = learn(Probe(lambda now, action: now.cue + (action == (now.cue > 0)) - 1))
    for best, cue in enumerate(CUES):
        assert model.value(seeing(cue)) == pytest.approx(cue, abs=0.2)
        assert np.exp(model.policy(seeing(cue), np.ones(2, bool)).log_prob(best)) > 0.95


def test_a_delayed_reward_is_credited_even_from_beyond_the_time_limit():
    """Half the actions are the last of their episode, and only the critic can pay for those."""
    probe = Probe(lambda now, action: now.last_action - 0.3 * action, horizon=2)
    model = learn(probe)
    for last_action in 0.0, 1.0:
        assert model.policy(seeing(1.0, last_action), np.ones(2, bool)).mode() == 1
        value = last_action + (SETTINGS.gamma - 0.3) / (1 - SETTINGS.gamma)
        assert model.value(seeing(1.0, last_action)) == pytest.approx(value, abs=0.1)


def test_a_masked_choice_is_never_taken_however_well_it_pays():
    def valid(now):
        return (jnp.arange(3)[:, None] < 2) | (now.cue > 0)

    def pay(now, action):
        return jnp.where((action == 2) & (now.cue < 0), jnp.nan, action - 1.5)

    model = learn(Probe(pay, Choice(3), valid))
    assert model.policy(seeing(-1.0, 1.0), np.array([True, True, False])).mode() == 1
    assert model.policy(seeing(1.0, 1.0), np.ones(3, bool)).mode() == 2


def test_a_continuous_action_finds_its_best_value_within_its_bounds_and_mask():
    def pay(now, action):
        return jnp.where(abs(action).max(0) > 2, jnp.nan, -((action[0] - now.cue / 2) ** 2))

    mask = np.array([True, False])
    model = learn(Probe(pay, Box(-2, 2, (2,)), lambda now: mask[:, None]))
    for cue in CUES:
        assert model.policy(seeing(cue, 0.5), mask).mode()[0] == pytest.approx(cue / 2, abs=0.1)
    assert model.log_std[0] < -1
    assert model.log_std[1] == 0


def test_no_transition_spans_two_episodes_and_every_episode_is_new():
    class Clock(Probe):
        def observe(self, state):
            name = jax.random.key_data(state.keys)[:, 0] >> 8
            return jnp.stack([jnp.full(len(name), state.clock, float), name.astype(float)])

    class ReadsTheClock(MLP):
        def value(self, observation):
            return observation[0]

    probe = Clock(lambda now, action: 0)
    state = PPO(probe, Settings(n_envs=2, n_steps=12, batch_size=2)).start(ReadsTheClock(probe))
    key, keys = training_keys(0, 1, 6)
    state, rollout = _play(12, probe, state, key, keys.reshape(3, 2))

    clock, name = np.moveaxis(rollout.steps.observation, 1, 0)
    cut = np.asarray(rollout.cut[:, 0])
    assert clock[:, 0].tolist() == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1]
    assert np.flatnonzero(cut).tolist() == [4, 9, 11]
    assert rollout.value_at_cut[cut, 0].tolist() == [5, 5, 2]
    assert len(np.unique(name)) == 6
    assert state.clock == 2


def test_advantages_match_their_definition():
    gamma, decay, cuts = 0.9, 0.7, [2, 3, 8]
    reward, values, at_cut = np.random.default_rng(0).normal(size=(3, 9, 2))
    expected = np.zeros((9, 2))
    for t in range(9):
        last = min(cut for cut in cuts if cut >= t)
        for k in range(t, last + 1):
            following = at_cut[k] if k == last else values[k + 1]
            expected[t] += (gamma * decay) ** (k - t) * (reward[k] + gamma * following - values[k])

    rollout = Rollout(Step(None, None, None, reward), np.isin(range(9), cuts)[:, None], at_cut)
    assert np.allclose(advantages(rollout, values, gamma, decay), expected, atol=1e-5)


def test_a_run_follows_from_its_seed_and_resumes_exactly(tmp_path):
    probe = Probe(lambda now, action: now.cue * action)
    model = MLP(probe, hidden=[4])

    def run(seed, numbers, state=None):
        ppo = PPO(probe, SETTINGS, seed)
        state = state or ppo.start(model)
        for number in numbers:
            state, _ = ppo.advance(state, number)
        return state

    def same(one, other):
        return jax.tree.all(jax.tree.map(np.array_equal, one, other))

    Checkpoint({}, run(1, [0, 1])).save(tmp_path)
    stored = Checkpoint({}, run(1, [])).restored(tmp_path).state
    assert same(run(1, [2, 3], stored), run(1, range(4)))
    assert not same(run(2, range(4)).model, run(1, range(4)).model)


def test_the_distributions_agree_with_scipy():
    uniform = np.random.default_rng(0).random((20_000, 3), np.float32)
    mask, chances = np.array([True, False, True]), [0.25, 0, 0.75]

    choice = Categorical(np.log([1.0, 50.0, 3.0]), mask)
    assert np.bincount(jax.vmap(choice.sample)(uniform)) / 20_000 == pytest.approx(chances, 0.05)
    assert choice.log_prob(2) == pytest.approx(np.log(0.75))
    assert choice.entropy() == pytest.approx(stats.entropy(chances))

    mean, std = np.array([1.0, 0.0, -2.0]), np.array([0.5, 1.0, 3.0])
    box, normal = Gaussian(mean, np.log(std), mask), stats.norm(mean, std)
    assert np.allclose(box.sample(uniform[0]), normal.ppf(uniform[0]), atol=1e-4)
    assert box.log_prob(uniform[0]) == pytest.approx(normal.logpdf(uniform[0])[mask].sum())
    assert box.entropy() == pytest.approx(normal.entropy()[mask].sum())


@pytest.mark.parametrize("setting", [{"batch_size": 100}, {"batch_size": 1}, {"n_steps": 0}])
def test_impossible_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        replace(SETTINGS, **setting)
