"""The cell as a `Simulator` whose action is a priority per user and RBG."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.arrays import real, whole
from ranlab.core.errors import InputError
from ranlab.core.simulator import Simulator
from ranlab.problems.scheduling import score
from ranlab.problems.scheduling.cell import dynamics
from ranlab.problems.scheduling.cell.allocator import allocate
from ranlab.problems.scheduling.cell.build import build_cell
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.replay import TraceShelf
from ranlab.problems.scheduling.cell.state import CellState, OpenSlot, Outcome
from ranlab.problems.scheduling.objectives import judge
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.tally import Tally
from ranlab.problems.scheduling.view import CellView


def as_priority(answer: Any, users: int, rbgs: int, origin: str) -> Float[Array, "users rbgs"]:
    """A priority per user and RBG, or one per user for all RBGs."""
    shape = getattr(answer, "shape", None)
    if shape not in ((users, rbgs), (users, 1), (users,)):
        found = type(answer).__name__ if shape is None else f"shape {shape}"
        raise InputError(
            f"{origin} must return an array of shape (users, rbgs) or (users,), here "
            f"({users}, {rbgs}) or ({users},), but gave {found}."
        )
    return jnp.broadcast_to(answer.reshape(users, -1), (users, rbgs)).astype(jnp.float32)


class Scheduling(Simulator):
    cell: Cell
    members: Bool[Any, "groups users 1"]
    """Who is in the whole cell, and then in each group."""
    objective: dict[str, Float[Array, ""]]
    steps: Int[Array, ""]

    def __init__(self, scenario: SchedulingScenario, shelf: TraceShelf) -> None:
        self.cell = build_cell(scenario, shelf)
        counts = [group.count for group in scenario.groups]
        groups = np.repeat(np.eye(len(counts), dtype=bool), counts, axis=1)
        self.members = np.vstack([groups.any(0), groups])[..., None]
        self.objective = {k: real(value) for k, value in scenario.objective if value is not None}
        self.steps = whole(scenario.total_slots)

    @property
    def size(self) -> int:
        cell = self.cell
        ranking = cell.puncturing.mini_slots * cell.rbgs**2 if cell.puncturing else 0
        return cell.users * (cell.rbgs + cell.ledger_size + 16) + ranking

    def as_action(self, answer: Any, origin: str) -> Float[Array, "users rbgs"]:
        return as_priority(answer, self.cell.users, self.cell.rbgs, origin)

    def reset(self, keys: Key[Array, " episodes"]) -> CellState:
        return dynamics.reset(self.cell, keys)

    def begin_step(self, state: CellState) -> tuple[OpenSlot, CellView]:
        slot = dynamics.begin_slot(self.cell, state)
        return slot, slot.view

    def end_step(
        self, state: OpenSlot, action: Float[Array, "users rbgs episodes"]
    ) -> tuple[CellState, Outcome]:
        view = state.view
        grants = allocate(self.cell.adaptation, state.offer, state.grants, action, view.idle_slots)
        return dynamics.end_slot(self.cell, state, grants, action)

    def empty_tally(self, episodes: int) -> Tally:
        return Tally.empty(self.cell, len(self.members), episodes)

    def record(self, tally: Tally, outcome: Outcome) -> Tally:
        return tally.add(outcome, judge(outcome, outcome.view, self.objective), self.members)

    def score(self, tally: Tally) -> Float[Array, " episodes"]:
        return score.of(self.objective, self.cell, tally, self.members[0])
