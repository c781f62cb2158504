"""Every form runs on one shape of scenario, from overload at the mast to out of coverage."""

from functools import cache, partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scheduling.harness import EPISODES, faded, keys_of, periodic, scenario, simulator_of, user

from ranlab.core.errors import InputError
from ranlab.core.policy import Rule
from ranlab.core.rollout import Rollouts
from ranlab.problems.scheduling import rules
from ranlab.problems.scheduling.environment import FORMS
from ranlab.problems.scheduling.problem import SCHEDULING


def strained(size_bytes=(200, 3000), **keys):
    sessions = {"stay_s": 0.2, "gap_s": 0.05}
    return scenario(
        user(faded([15, 25], 30), periodic(4, size_bytes), delay_budget_ms=20),
        user(faded([15, 25], 30), periodic(4, size_bytes), delay_budget_ms=20),
        user(faded(8, 30), periodic(3, 3000), delay_budget_ms=12, sessions=sessions),
        user(faded(5, 30), periodic(3, [100, 2000]), queue_cap_packets=5, gbr_mbps=1),
        user(faded([-8, 5], 120), periodic(5, 40), five_qi=82, start_s=0.2, stop_s=0.7),
        user(faded(60), sessions=sessions),
        user(faded(-60), periodic(2, 50_000_000), delay_budget_ms=8, gbr_mbps=10_000),
        **{"duration_s": 0.3, "warmup_s": 0.05, "tdd_pattern": "DDDSU", "max_users_per_slot": 3}
        | keys,
    )


SCENARIO = strained()
POOL = ["edf", "random", partial(rules.exp_rule, gain=3.0)]


def turn(view):
    """Each user's place in round robin's queue, with the allocator's order among equals."""
    return view.idle_slots * len(view.active) + jnp.arange(len(view.active))[:, None]


def longest_wait(env, state):
    takers = env.action_mask(state)
    return jnp.where(takers, jnp.pad(turn(state.slot.view), ((0, 1), (0, 0))), -1).argmax(0)


def shares_by_turn(env, state):
    order = turn(state.slot.view)
    return 100.0 ** -(order[:, None] < order).sum(1)


AGENTS = {
    "priority": lambda env, state: jax.vmap(rules.m_lwdf, -1, -1)(state.slot.view),
    "weights": lambda env, state: jnp.zeros(state.slot.view.active.shape),
    "rule": lambda env, state: jnp.arange(EPISODES) % len(POOL),
    "shares": shares_by_turn,
    "rbg": longest_wait,
}
MATCHES = {"priority": "m-lwdf", "weights": "pf", "shares": "round-robin", "rbg": "round-robin"}


def make(form, scenario=SCENARIO, **options):
    pool = {"rules": POOL} if form == "rule" else {}
    return SCHEDULING.environment(scenario, None, action=form, **pool | options)


@partial(jax.jit, static_argnames=("form", "steps"))
def _play(env, form, steps, fixed, use_fixed, head_start):
    def step(state, _):
        action = jnp.where(use_fixed, fixed, AGENTS[form](env, state))
        state, reward = env.step(state, action)
        return state, (env.observe(state), env.action_mask(state), reward)

    state = env.reset(keys_of())
    bits = lambda state: state.account.tally.sums["delivered_bits"]  # noqa: E731
    return jax.lax.scan(step, eqx.tree_at(bits, state, bits(state) + head_start), length=steps)


def play(form, scenario=SCENARIO, fixed=None, head_start=0.0):
    """The last state, and each step's observation, mask and reward. `fixed` replaces the agent."""
    env = make(form, scenario)
    shape = (*getattr(env.action_space, "shape", ()), EPISODES)
    action = np.full(shape, 0 if fixed is None else fixed, np.float32 if shape[1:] else np.int32)
    state, record = _play(env, form, int(env.horizon), action, fixed is not None, head_start)
    return state, *map(np.asarray, record)


@cache
def compiled():
    """What `compare` tallies, by rule."""
    names = [*MATCHES.values(), *POOL]
    policies = {name: Rule(rules.RULES.get(name, name)) for name in names}
    rollouts = Rollouts(simulator_of(SCENARIO), list(policies.values()), EPISODES)
    tallies = rollouts.run([(p, keys_of()) for p in policies.values()], lambda _, tally: tally)
    return {name: tally for name, (tally, _) in zip(policies, tallies, strict=True)}


def assert_same(tally, expected, episodes=slice(None)):
    for ours, theirs in zip(jax.tree.leaves(tally), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(ours[..., episodes], theirs[..., episodes], rtol=1e-5)


@pytest.mark.parametrize("form", MATCHES)
def test_a_form_reproduces_the_matching_rule(form):
    assert_same(play(form)[0].account.tally, compiled()[MATCHES[form]])


def test_each_episode_of_a_batch_gets_the_rule_that_it_chose():
    tally = play("rule")[0].account.tally
    for index, rule in enumerate(POOL):
        assert_same(tally, compiled()[rule], slice(index, None, len(POOL)))


@pytest.mark.parametrize("form", FORMS)
def test_observations_stay_in_their_space(form):
    observations, space = play(form)[1], make(form).observation_space
    assert observations.shape[1:] == (*space.shape, EPISODES) and observations.dtype == np.float32
    assert space.low <= observations.min() and observations.max() <= space.high


@pytest.mark.parametrize("form", FORMS)
def test_rewards_add_up_to_the_score_and_begin_after_the_warm_up(form):
    env, (state, *_, rewards) = make(form), play(form)
    np.testing.assert_allclose(rewards.sum(0), env.simulator.score(env.tally(state)), atol=1e-5)
    by_slot = rewards.reshape(SCENARIO.total_slots, -1, EPISODES)
    assert not by_slot[: SCENARIO.warmup_slots].any() and not by_slot[:, :-1].any()
    assert (by_slot[SCENARIO.warmup_slots :, -1] != 0).mean() > 0.9


def test_the_reward_follows_the_objective():
    weights = {"deadline_miss_rate": 0, "log_best_effort": 0, "throughput_mbps": 2}
    state, *_, rewards = play("weights", strained(objective=weights))
    mbps = state.account.tally.sums["delivered_bits"].sum(0) / 0.3e6
    np.testing.assert_allclose(rewards.sum(0), 2 * mbps, rtol=1e-4)


def test_serving_nobody_is_charged_and_leaves_the_world_as_it_was():
    (served, *_, rewards), (starved, *_, charges) = play("shares"), play("shares", fixed=0)
    assert not starved.account.tally.sums["prbs"].any()
    assert charges.sum(0).mean() < rewards.sum(0).mean() - 0.2
    np.testing.assert_array_equal(starved.slot.view.cqi, served.slot.view.cqi)
    offered = [state.account.tally.sums["arrived_bits"][:5] for state in (served, starved)]
    np.testing.assert_array_equal(*offered)


def test_shares_divide_the_slot_in_proportion():
    shares = np.array([0.75, 0.25, 0, 0, 0, 0, 0])[:, None]
    prbs = play("shares", strained(size_bytes=100_000), shares)[0].account.tally.sums["prbs"].sum(1)
    assert prbs[0] / prbs.sum() == pytest.approx(0.75, abs=0.05) and not prbs[2:].any()


@pytest.mark.parametrize("choice", [6, 7, 8, -1], ids=["no coverage", "idle", "above", "below"])
def test_an_invalid_choice_leaves_the_rbg_idle(choice):
    state, _, masks, _ = play("rbg", fixed=choice)
    assert not state.account.tally.sums["prbs"].any()
    assert masks.any(1).all() and not masks[:, 6].any()


@pytest.mark.parametrize("form", FORMS)
def test_an_empty_cell_gives_idle_slots_and_finite_numbers(form):
    late = [group.model_copy(update={"start_s": 5, "stop_s": 6}) for group in SCENARIO.users]
    state, observations, _, rewards = play(form, SCENARIO.model_copy(update={"users": late}))
    assert not state.recent.any() and not rewards.any() and np.isfinite(observations).all()


def test_bits_are_still_counted_after_an_hour_at_a_gigabit():
    account, fresh = play("weights", head_start=2.0**42)[0].account, play("weights")[0].account
    parts = account.tally.sums["delivered_bits"], account.unbooked["delivered_bits"]
    total = np.sum(parts, 0, np.float64)
    np.testing.assert_allclose(total - 2.0**42, fresh.tally.sums["delivered_bits"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"action": "wieghts"}, "Did you mean 'weights'"),
        ({"rules": ["pf", "edg"]}, "Did you mean 'edf'"),
        ({"rules": "pf"}, "must be a list"),
        ({"action": "shares", "rules": ["pf"]}, "has none"),
        ({"rewrd": None}, "Did you mean 'reward'"),
        ({"reward": "score"}, "must be a function"),
        ({"reward": lambda outcome: outcome.prbs}, r"one number, but gave shape \(7,\)"),
        ({"reward": lambda outcome: float(outcome.prbs.sum())}, "Use jax.numpy"),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        env = SCHEDULING.environment(SCENARIO, None, **{"action": "rule"} | options)
        jax.eval_shape(lambda env: env.step(env.reset(keys_of(1)), jnp.zeros(1, int)), env)
