"""The task as a `Simulator`. A step grants one PRB, and every 25th also closes a TTI."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Key

from ranlab.core.arrays import real, whole
from ranlab.core.simulator import Simulator
from ranlab.problems.nokia_tfra.buffers import Buffers, PerUser
from ranlab.problems.nokia_tfra.schema import (
    CLASSES,
    CQI_EFFICIENCY,
    PRB_SYMBOLS,
    PRBS,
    NokiaScenario,
    of_class,
)
from ranlab.problems.nokia_tfra.tally import Tally
from ranlab.problems.nokia_tfra.view import Priority, View, as_priority, winner
from ranlab.problems.nokia_tfra.world import Crowd, cqi_of, sinr_at_one_metre


class Tti(eqx.Module):
    """What stays the same for all PRBs of a TTI."""

    number: Int[Array, ""]
    prb_bits: PerUser
    """From the true channel, which a policy knows only by its CQI."""
    cqi: Int[Array, "users episodes"]
    efficiency: PerUser
    next_arrival: Int[Array, "users episodes"]
    arrived: PerUser
    dropped: PerUser


class State(eqx.Module):
    crowd: Crowd
    budget_ms: PerUser
    tti: Tti
    buffers: Buffers
    prb: Int[Array, ""]


class NokiaCell(Simulator):
    users: int = eqx.field(static=True)
    buffer_packets: int = eqx.field(static=True)
    sinr_at_one_metre: Float[Array, ""]
    best_effort_gap_ms: Float[Array, ""]
    steps: Int[Array, ""]

    def __init__(self, scenario: NokiaScenario) -> None:
        self.users, self.buffer_packets = scenario.users, scenario.buffer_packets
        self.sinr_at_one_metre = real(sinr_at_one_metre(scenario))
        self.best_effort_gap_ms = real(scenario.best_effort_gap_ms)
        self.steps = whole(scenario.steps)

    @property
    def size(self) -> int:
        return self.users * (self.buffer_packets + 4)

    def as_action(self, answer: Any, origin: str) -> Priority:
        return as_priority(answer, self.users, origin)

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        crowd = Crowd.draw(keys, self.users)
        buffers = Buffers.empty(self.buffer_packets, self.users, len(keys))
        tti, buffers = self._open_tti(crowd, buffers, crowd.first_arrival(), jnp.int32(0))
        return State(crowd, of_class("budget_ms", crowd.traffic_class), tti, buffers, jnp.int32(0))

    def begin_step(self, state: State) -> tuple[State, View]:
        buffers = state.buffers
        return state, View(
            cqi=state.tti.cqi,
            packet_bits=buffers.packet_bits,
            packet_age_ms=buffers.packet_age_ms,
            traffic_class=state.crowd.traffic_class,
            prb=jnp.full(buffers.queue_bits.shape[1], state.prb),
            efficiency=state.tti.efficiency,
            queue_bits=buffers.queue_bits,
            oldest_age_ms=buffers.oldest_age_ms,
            budget_ms=state.budget_ms,
        )

    def end_step(self, state: State, action: PerUser) -> tuple[State, Tally]:
        return self.grant(state, winner(action))

    def grant(self, state: State, user: Int[Array, " episodes"]) -> tuple[State, Tally]:
        """Give the PRB to one user. It is wasted on one who has nothing to send."""
        granted = jnp.arange(self.users)[:, None] == user
        buffers = state.buffers.send(jnp.where(granted, state.tti.prb_bits, 0))

        def turn(_: Array, carry: tuple[Tti, Buffers, Tally]) -> tuple[Tti, Buffers, Tally]:
            tti, buffers, _tally = carry
            following = self._open_tti(state.crowd, buffers, tti.next_arrival, tti.number + 1)
            return *following, _close_tti(state, tti, buffers)

        # A loop of no turns or one. Unlike `cond`, it does not copy the buffers at every PRB.
        turns, prb = jnp.divmod(state.prb + 1, PRBS)
        tti, buffers, outcome = jax.lax.fori_loop(
            0, turns, turn, (state.tti, buffers, self.empty_tally(len(user)))
        )
        outcome = replace(outcome, faults=(user < 0).astype(jnp.float32))
        return replace(state, tti=tti, buffers=buffers, prb=prb), outcome

    def empty_tally(self, episodes: int) -> Tally:
        zeros = jnp.zeros((len(CLASSES), episodes))
        return Tally(zeros, zeros, zeros, zeros, jnp.zeros(episodes))

    def record(self, tally: Tally, outcome: Tally) -> Tally:
        return jax.tree.map(jnp.add, tally, outcome)

    def score(self, tally: Tally) -> Float[Array, " episodes"]:
        """The mean reward per step."""
        return -tally.cost_bits.sum(0) / self.steps

    def _open_tti(
        self, crowd: Crowd, buffers: Buffers, next_arrival: Array, number: Int[Array, ""]
    ) -> tuple[Tti, Buffers]:
        arrived = next_arrival == number
        bits, gap_ms = crowd.packet(self.best_effort_gap_ms, number)
        buffers, dropped = buffers.admit(jnp.where(arrived, bits, 0))
        efficiency = crowd.efficiency(self.sinr_at_one_metre, number)
        cqi = cqi_of(efficiency)
        tti = Tti(
            number,
            prb_bits=jnp.floor(PRB_SYMBOLS * efficiency),
            cqi=cqi,
            efficiency=jnp.array(CQI_EFFICIENCY)[cqi],
            next_arrival=jnp.where(arrived, number + gap_ms, next_arrival),
            arrived=arrived.astype(jnp.float32),
            dropped=dropped.astype(jnp.float32),
        )
        return tti, buffers


def _close_tti(state: State, tti: Tti, buffers: Buffers) -> Tally:
    members = state.crowd.traffic_class == jnp.arange(len(CLASSES))[:, None, None]
    overdue_bits = jnp.where(buffers.waited_ms > state.budget_ms, buffers.packet_bits, 0).sum(0)
    queued, overdue, arrived, dropped = (
        jnp.where(members, per_user, 0).sum(1)
        for per_user in (buffers.queue_bits, overdue_bits, tti.arrived, tti.dropped)
    )
    return Tally(queued, overdue, arrived, dropped, faults=jnp.zeros_like(queued[0]))
