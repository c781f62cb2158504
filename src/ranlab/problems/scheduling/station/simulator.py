"""The cell as a base station under outside control: reports go out, and shares come in."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Key

from ranlab.core.policy import Policy
from ranlab.problems.scheduling.cell import dynamics
from ranlab.problems.scheduling.cell.replay import TraceShelf
from ranlab.problems.scheduling.cell.state import CellState, OpenSlot, Outcome
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.station.controller import Controller, Decision
from ranlab.problems.scheduling.station.report import Carrier, Report
from ranlab.problems.scheduling.station.shares import to_grants


class State(NamedTuple):
    cell: CellState
    report: Report
    """On the slot that has just ended."""


class Station(Scheduling):
    carrier: Carrier
    tells_new_bytes: Bool[Any, ""]
    """The 25.10 version does. The older one gives a block's size, whatever is in it."""

    def __init__(self, scenario: SchedulingScenario, shelf: TraceShelf) -> None:
        super().__init__(scenario, shelf)
        self.carrier = Carrier.of(self.cell)
        self.tells_new_bytes = np.asarray(scenario.station == "edgeric-25.10")

    @property
    def size(self) -> int:
        return super().size + self.cell.users**2 // 2

    def seat(self, policy: Policy) -> Controller:
        """A controller is told each user's deadline, and takes the others for downloads."""
        qos = replace(self.cell.qos, full_buffer=~self.cell.qos.has_deadline)
        return Controller(policy, self.carrier, jax.tree.map(jnp.ravel, qos))

    def as_action(self, answer: Decision, origin: str) -> Decision:  # type: ignore[override]
        return answer

    def reset(self, keys: Key[Array, " episodes"]) -> State:  # type: ignore[override]
        none = jnp.zeros((self.cell.users, len(keys)))
        report = Report(none > 0, none.astype(jnp.int32), none, none, jnp.ones(len(keys)))
        return State(super().reset(keys), report)

    def begin_step(self, state: State) -> tuple[OpenSlot, Report]:  # type: ignore[override]
        """The policy sees the last slot's report, and so not this slot's arrivals."""
        return dynamics.begin_slot(self.cell, state.cell), state.report

    def end_step(self, state: OpenSlot, action: Decision) -> tuple[State, Outcome]:  # type: ignore[override]
        grants = replace(to_grants(self.cell, state, action.shares), faulty=action.gave_nan)
        after, outcome = dynamics.end_slot(self.cell, state, grants)
        blocks, present = outcome.blocks, state.state.visits.active
        new_bytes = _bytes(jnp.where(grants.prbs > 0, blocks.payload_bits, 0))
        report = Report(
            present=present,
            cqi=state.state.cqi[:, 0],
            backlog_bytes=jnp.where(
                self.tells_new_bytes,
                _bytes(after.users.queue_bits) + new_bytes,
                _bytes(state.state.users.queue_bits),
            ),
            granted_bytes=jnp.where(self.tells_new_bytes, new_bytes, _bytes(blocks.block_bits)),
            elapsed_slots=jnp.ones(present.shape[1:]),
        )
        return State(after, report), outcome


def _bytes(bits: Array) -> Array:
    return ((bits + 7) // 8).astype(jnp.float32)
