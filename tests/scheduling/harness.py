"""Runs the cell and keeps every slot's record.

Each scenario shape compiles once, so tests share the builders below and vary only their values.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ranlab.core.noise import Noise
from ranlab.core.policy import Rule
from ranlab.core.rollout import act
from ranlab.core.seeds import Split, episode_keys
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.problems.scheduling.rules import RULES
from ranlab.problems.scheduling.schema import SchedulingScenario

EPISODES = 8
STRETCH = 250
FULL_BUFFER = {"model": "full-buffer"}

POLICIES = {name: Rule(function) for name, function in RULES.items()} | {
    "decline": Rule(lambda cell: jnp.full_like(cell.rate_mbps, -jnp.inf)),
    "nan": Rule(lambda cell: cell.rate_mbps * jnp.nan),
    "prefer-ineligible": Rule(lambda cell: jnp.where(cell.eligible, 0, jnp.inf)),
}


def steady(snr_db):
    return {"model": "snr", "snr_db": snr_db, "fading": "none"}


def faded(snr_db, speed_kmh=3):
    return {"model": "snr", "snr_db": snr_db, "speed_kmh": speed_kmh}


def periodic(period_ms, size_bytes):
    return {"model": "periodic", "period_ms": period_ms, "size_bytes": size_bytes}


def poisson(rate_per_s, size_bytes):
    return {"model": "poisson", "rate_per_s": rate_per_s, "size_bytes": size_bytes}


def user(channel=None, traffic=FULL_BUFFER, **keys):
    """By default on a channel so good that the top MCS never fails."""
    return {"channel": channel or steady(40), "traffic": traffic, **keys}


def scenario(*users, duration_s=1, warmup_s=0, objective=None, **cell):
    """Each user is a group of its own, named by its index."""
    return SchedulingScenario.model_validate(
        {
            "problem": "scheduling",
            "duration_s": duration_s,
            "warmup_s": warmup_s,
            "cell": cell,
            "objective": objective or {},
            "users": [{"name": str(index), **keys} for index, keys in enumerate(users)],
        }
    )


def backlogged(*users, **keys):
    """Up to eight full buffers. The rows left over are out of coverage."""
    return scenario(*users, *[user(steady(-60))] * (8 - len(users)), **keys)


def queued(first=None, second=None, download=None, **keys):
    """A periodic user, a Poisson user and a full buffer. Those not given are out of coverage."""
    away = {"channel": steady(-60)}
    return scenario(
        user(**{"traffic": periodic(10, 100), "queue_cap_packets": 63} | (first or away)),
        user(**{"traffic": poisson(100, 100), "queue_cap_packets": 63} | (second or away)),
        user(**download or away),
        **keys,
    )


def stressed(**keys):
    """Overload, TDD, churn, both queue caps and HARQ losses, from the mast to out of coverage."""
    sessions = {"stay_s": 0.2, "gap_s": 0.05}
    frames = {"model": "xr", "rate_mbps": 2, "fps": 120, "gop_frames": 4, "jitter_ms": 1}
    voice = {"model": "voice", "period_ms": 5, "talk_s": 0.1, "silence_s": 0.1}
    mast = {"model": "umi", "distance_m": 0, "tx_power_dbm": 90, "gain_db": 100}
    return scenario(
        user(faded([8, 25], 30), frames, delay_budget_ms=20),
        user(faded([5, 20], 60), poisson(900, [50, 900]), delay_budget_ms=12, sessions=sessions),
        user(faded(8, 30), periodic(3, [200, 3000]), delay_budget_ms=25, queue_cap_bytes=5000),
        user(faded(5, 30), poisson(300, [100, 2000]), queue_cap_packets=5, gbr_mbps=1),
        user(faded([-8, 5], 120), voice, five_qi=82, start_s=0.2, stop_s=0.7),
        user(mast, sessions=sessions),
        user(steady(-60), periodic(2, 50_000_000), delay_budget_ms=8, gbr_mbps=10_000),
        **{"tdd_pattern": "DDDSU", "max_users_per_slot": 3, "harq_retransmissions": 1} | keys,
    )


def simulator_of(scenario, split=None):
    return SCHEDULING.setup(scenario, split).simulator


def keys_of(episodes=EPISODES, seed=0):
    return episode_keys(seed, Split.EVALUATION, 0, episodes)


class Slots(eqx.Module):
    """Every array has a leading axis of slots."""

    outcome: Any
    offset_db: Any
    queue_bits: Any
    in_flight_bits: Any
    """Both at the end of the slot."""
    sent: Any
    new_packets: Any
    new_dependent: Any
    snr: Any
    """The true SNR of every user on every RBG."""


def _observe(cell, before, outcome, after):
    ledger, new_packets, new_dependent = before.users.ledger, None, None
    if ledger is not None:
        new = ledger.arrival_slot == before.slot
        new_packets, new_dependent = (ledger.packets * new).sum(0), (ledger.dependent & new).any(0)
    stayed_slots = before.slot - before.visits.since_slot
    channel = cell.channels.at(before.users.noise, before.users.tracks, stayed_slots)
    return Slots(
        outcome,
        before.users.offset_db,
        after.users.queue_bits,
        after.users.in_flight_bits(cell.most_attempts),
        after.users.sent,
        new_packets,
        new_dependent,
        cell.channels.snr_everywhere(channel, cell.rbgs),
    )


@jax.jit
def _stretch(simulator, policies, chosen, keys, state, noise_rise):
    def step(carry, rise):
        state, tally = carry
        state = eqx.tree_at(lambda s: s.noise_rise, state, jnp.full_like(state.noise_rise, rise))
        slot, view = simulator.begin_step(state)
        moves = [partial(act, simulator, policy, None) for policy in policies]
        _, priority = jax.lax.switch(chosen, moves, view, keys, state.slot)
        state, outcome = simulator.end_step(slot, priority)
        record = _observe(simulator.cell, slot.state, outcome, state)
        return (state, simulator.record(tally, outcome)), record

    return jax.lax.scan(step, (state, simulator.empty_tally(len(keys))), noise_rise)


_reset = jax.jit(lambda simulator, keys: simulator.reset(keys))


@dataclass
class Run:
    scenario: SchedulingScenario
    simulator: Any
    slots: Any
    tally: Any

    @property
    def outcome(self):
        return self.slots.outcome

    @property
    def view(self):
        return self.outcome.view

    @property
    def blocks(self):
        return self.outcome.blocks

    @cached_property
    def tables(self):
        return SCHEDULING.results(self.scenario, self.simulator, self.tally)

    def metric(self, name, group="all"):
        """Per episode, of the cell or of the user with that index."""
        episodes = self.tables["episodes"]
        return episodes[name][episodes.group == str(group)].to_numpy()


def run(
    scenario,
    rule="pf",
    *,
    seed=0,
    noise_rise_db=None,
    start=None,
    keep=None,
    alone=False,
    among=POLICIES,
    **parameters,
):
    """`noise_rise_db` is per slot, `start` edits the first state, and `keep` thins the record.

    `alone` compiles only this rule, which is quicker for a shape that no other rule needs.
    `among` names the few that do.
    """
    simulator, keys = jax.device_put(simulator_of(scenario)), keys_of(seed=seed)
    assert scenario.total_slots % STRETCH == 0
    policies = {name: POLICIES[name] for name in (() if alone else among)}
    policies[rule] = POLICIES[rule].with_parameters(parameters)
    arguments = jax.device_put((simulator, list(policies.values()), list(policies).index(rule)))
    rise_db = scenario.cell.noise_rise_db if noise_rise_db is None else noise_rise_db
    rise = np.broadcast_to(10 ** (rise_db / 10), scenario.total_slots).astype(np.float32)

    state, records, total = _reset(simulator, keys), [], None
    state = start(state) if start else state
    # Weak types would make the first stretch compile apart from the rest.
    state = jax.tree.map(np.asarray, state)
    for stretch in rise.reshape(-1, STRETCH):
        (state, tally), record = jax.tree.map(
            np.asarray, _stretch(*arguments, keys, state, stretch)
        )
        records.append(keep(record) if keep else record)
        tally = jax.tree.map(lambda leaf: leaf.astype(np.float64), tally)
        total = tally if total is None else jax.tree.map(np.add, total, tally)
    slots = jax.tree.map(lambda *parts: np.concatenate(parts), *records)
    return Run(scenario, jax.device_get(simulator), slots, total)


def compilations():
    return _stretch._cache_size()


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


@partial(jax.jit, static_argnames="slots")
def _arrivals(traffic, noise, slots):
    def step(schedule, _):
        return traffic.arrivals(noise, schedule)

    return jax.lax.scan(step, traffic.start(noise), length=slots)[1]


def arrivals(scenario, slots, split=None):
    """The traffic alone. Each field is (slots, users, 64 episodes)."""
    cell = simulator_of(scenario, split).cell
    return jax.device_get(_arrivals(cell.traffic, Noise.of(keys_of(64), cell.users), slots))


@jax.jit
def _mean_snr(channels, noise, slots):
    return jax.vmap(lambda slot: channels.at(noise, channels.tracks(noise), slot).mean_snr)(slots)


def mean_snr_db(scenario, slots=(0,), split=None):
    """The channels alone, without fast fading: (slots, users, 64 episodes)."""
    cell = simulator_of(scenario, split).cell
    noise = Noise.of(keys_of(64), cell.users)
    return 10 * np.log10(np.asarray(_mean_snr(cell.channels, noise, np.int32(slots)), float))
