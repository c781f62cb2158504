"""What each one-player policy achieves on arms of the kind that it was made for."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import rel_entr

from ranlab import InputError
from ranlab.core.rollout import Rollouts
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.scenarios import load_case
from ranlab.problems.bandits.rules import RULES
from ranlab.problems.bandits.view import View

ROUNDS, RUNS = 6000, 8
MEANS = np.array([0.2, 0.35, 0.5, 0.65, 0.8])
GAPS = MEANS.max() - MEANS[:-1]


@partial(jax.jit, static_argnames="plays")
def _episode(policy, rewards, signs, seed, plays):
    rounds, arms = rewards.shape

    def view(number, played, reward, signs):
        return View(number, rounds, played, played * reward, plays, **signs)

    def step(carry, inputs):
        (memory, *feedback), (number, reward, signs) = carry, inputs
        key = jax.random.wrap_key_data(jnp.stack([seed, number]).astype(jnp.uint32))
        memory, played = policy.act(memory, view(number, *feedback, signs), key)
        return (memory, played, reward), played

    blank = jnp.zeros(arms, bool), jnp.zeros(arms)
    memory = policy.start(view(0, *blank, {name: sign[0] for name, sign in signs.items()}))
    return jax.lax.scan(step, (memory, *blank), (jnp.arange(rounds), rewards, signs))[1]


def play(policy, rewards, plays=1, parameters=None, **signs):
    """Which arms were played, by run and round, given what each would pay."""
    policy = RULES[policy].with_parameters(parameters or {})
    runs = enumerate(np.asarray(rewards, np.float32))
    return np.array([_episode(policy, run, signs, 1000 * seed, plays) for seed, run in runs])


def coins(means, runs=RUNS):
    return np.random.default_rng(0).random((runs, ROUNDS, np.shape(means)[-1])) < means


def regret(played, means):
    """Against the best choice of each round."""
    means, plays = np.broadcast_to(means, played.shape[1:]), played.sum(-1).max()
    return np.sort(means)[:, -plays:].sum() - (played * means).sum((1, 2)).mean()


def switching(before):
    return np.where(np.arange(ROUNDS)[:, None] < ROUNDS // 2, before, before[::-1])


LOG = np.log(ROUNDS)
KL = rel_entr(MEANS[:-1], 0.8) + rel_entr(1 - MEANS[:-1], 0.2)
BOUNDS = {
    "ucb": (8 * LOG / GAPS + (1 + np.pi**2 / 3) * GAPS).sum(),  # Auer et al., 2002
    "best-available": (32 * LOG / GAPS).sum(),  # Kleinberg et al., 2010
    "kl-ucb": (GAPS * LOG / KL).sum(),  # The leading term alone: Garivier and Cappé, 2011
    "thompson": (GAPS * LOG / KL).sum(),  # The same: Kaufmann et al., 2012
    "exp3": 2.63 * np.sqrt(ROUNDS * 5 * np.log(5)),
    "tsallis-inf": 4 * np.sqrt(5 * ROUNDS) + 1,
}


@pytest.mark.parametrize("name", BOUNDS)
def test_regret_stays_under_its_bound(name):
    played = play(name, coins(MEANS))
    assert (played.sum(-1) == 1).all()
    assert 0 < regret(played, MEANS) < BOUNDS[name]


def test_epsilon_greedy_explores_as_often_as_it_is_told():
    chance = np.minimum(1, 0.02 + 20 * 5 / np.arange(1, ROUNDS + 1))
    played = play("epsilon-greedy", coins(MEANS), 1, {"epsilon": 0.02, "exploration": 20})
    assert regret(played, MEANS) == pytest.approx(chance.sum() * GAPS.sum() / 5, rel=0.1)


def test_the_adversarial_bounds_hold_when_the_early_leader_falls_behind():
    rewards = np.where(np.arange(ROUNDS)[:, None] < ROUNDS // 3, MEANS, MEANS[::-1])
    exp3m = 2.63 * np.sqrt(2 * ROUNDS * 5 * np.log(5 / 2))
    for name, plays, bound in ("exp3m", 2, exp3m), ("tsallis-inf", 1, BOUNDS["tsallis-inf"]):
        played = play(name, [rewards] * RUNS, plays)
        assert (played.sum(-1) == plays).all()
        assert np.sort(rewards.sum(0))[-plays:].sum() - (played * rewards).sum() / RUNS < bound


@pytest.mark.parametrize("name", ["discounted-ucb", "sliding-ucb", "page-hinkley", "glr", "auto"])
def test_a_change_is_followed(name):
    means, short = switching(MEANS), {"window": 800} if "ucb" in name else {}
    played = play(name, coins(means), 1, short)
    assert played[:, 3600:4400, 0].mean() > 0.7
    assert regret(played, means) < 0.2 * ROUNDS * GAPS.sum() / 5


def test_auto_notices_an_arm_that_improves_while_it_is_not_played():
    means = np.where(np.arange(ROUNDS)[:, None] < 2000, MEANS, [0.95, *MEANS[1:]]) / 10
    rewards = means + np.random.default_rng(0).uniform(0, 0.02, (RUNS, ROUNDS, 5))
    assert play("auto", rewards)[:, 4500:, 0].mean() > 0.85


def test_short_lived_arms_are_explored_sparingly():
    rng = np.random.default_rng(2)
    born = rng.random((ROUNDS, 30)) < 1 / 300
    means = np.take_along_axis(rng.random(born.shape), born.cumsum(0), 0)
    played = play("adaptive-thompson", coins(means, 2), born=born)
    poor_arms = (born & (means < 0.5)).sum()
    assert (played & (means < 0.5)).sum((1, 2)).max() < 2 * poor_arms
    assert regret(played, means) < 0.25 * ROUNDS * (means.max(1).mean() - means.mean())


def test_auto_loses_nothing_to_a_range_that_is_too_wide():
    narrow = 0.4 + coins(MEANS) / 50
    assert regret(play("auto", narrow), MEANS) < 1.5 * regret(play("auto", coins(MEANS)), MEANS)
    assert regret(play("auto", narrow), MEANS) < regret(play("thompson", narrow), MEANS) / 10


@pytest.mark.parametrize("name", ["restless", "auto"])
def test_unknown_restless_channels_pay_nearly_as_much_as_known_ones(name):
    idle = np.cumsum(coins(np.full(5, 0.1)), 1) % 2
    # With known chains, the best is to stay until a channel is busy, then take the next.
    earned, arm = 0, 0
    for state in idle.reshape(-1, 5).tolist():
        earned, arm = earned + state[arm], (arm + (not state[arm])) % 5
    assert (play(name, idle) * idle).sum() > 0.95 * earned


def test_linucb_finds_the_best_arm_for_each_context():
    context = np.random.default_rng(0).uniform(-1, 1, (ROUNDS, 5, 2)).astype(np.float32)
    means = 0.5 + 0.2 * context[..., 0] - 0.25 * context[..., 1] * np.linspace(-1, 1, 5)
    assert regret(play("linucb", coins(means), context=context), means) < 0.02 * ROUNDS


def test_early_stopping_drops_a_new_arm_as_soon_as_it_cannot_reach_its_target():
    born = np.zeros((40, 2), bool)
    born[20, 0] = True
    rewards = np.array([[0.9, 0.6]] * 20 + [[0.0, 0.6]] * 20)
    played = play("early-stopping", [rewards], 1, {"target": 0.75, "trial": 10}, born=born)[0]
    assert played[10:20, 0].all()
    assert played[20:, 0].sum() == 3


@pytest.mark.parametrize("name", ["kl-ucb", "exp3m", "tsallis-inf"])
def test_only_available_arms_are_played_and_only_while_they_beat_idling(name):
    awake = np.random.default_rng(1).random((ROUNDS, 5)) < 0.6
    signs = {"available": awake, "idle_reward": np.full(ROUNDS, 0.55, np.float32)}
    played = play(name, coins(MEANS, 2), 3, **signs)
    assert not (played & ~awake).any()
    assert played.sum(-1).max() == 3
    share = played[:, 4000:].mean((0, 1)) / 0.6
    assert (share[:2] < 0.1).all() and (share[3:] > 0.8).all()


@pytest.mark.parametrize("name", ["thompson", "exp3m"])
def test_100_of_10_000_arms_are_played(name):
    rewards = np.broadcast_to(np.linspace(0, 1, 10_000), (1, 30, 10_000))
    assert (play(name, rewards, 100).sum(-1) == 100).all()


def test_with_batteries_auto_earns_more_than_random_play_which_is_exp3m_at_its_best():
    case = load_case("small-cells-solar", {"rounds": 12_000})
    simulator = case.problem.setup(case.scenario, None).simulator
    keys, earned = episode_keys(0, Split.EVALUATION, 0, 8), []
    for policy in RULES["auto"], RULES["random"]:
        rollouts = Rollouts(simulator, [policy], 8)
        earned.append(rollouts.run([(policy, keys)], lambda _, x: simulator.score(x))[0][0].mean())
    assert earned[0] > earned[1]


@pytest.mark.parametrize("name", sorted(RULES.keys() - {"whittle", "gittins"}))
def test_every_policy_takes_every_kind_of_feedback(name):
    mask, zeros, number = jnp.zeros(6, bool), jnp.zeros(6), jnp.int32(0)
    view = View(number, number, mask, zeros, 2, mask, mask, mask, zeros[0], zeros[:, None])
    policy = RULES[name]
    before = jax.eval_shape(policy.start, view)
    after, arms = jax.eval_shape(policy.act, before, view, jax.random.key(0))
    kinds = partial(jax.tree.map, lambda leaf: (leaf.shape, leaf.dtype))
    assert kinds((after, arms)) == kinds((before, mask))
    for parameter, reach in policy.ranges().items():
        policy.with_parameters({parameter: reach.low}).with_parameters({parameter: reach.high})


@pytest.mark.parametrize(("name", "words"), [("whittle", "Markov chains"), ("linucb", "context")])
def test_a_policy_says_what_it_lacks(name, words):
    view = View(0, 10, np.zeros(2, bool), np.zeros(2))
    with pytest.raises(InputError, match=words):
        RULES[name].act(RULES[name].start(view), replace(view, round=1), jax.random.key(0))
