"""Sharma et al., "Deep reinforcement learning for delay-sensitive LTE downlink
scheduling", 2020."""

from dataclasses import replace
from typing import Annotated

import jax.numpy as jnp
from jaxtyping import Array
from pydantic import Field

from ranlab.core.environment import Environment
from ranlab.core.errors import InputError
from ranlab.learning import ddpg
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.published import priced
from ranlab.problems.scheduling.published.grid import GridDdpg
from ranlab.problems.scheduling.published.situation import Situation


class BufferDdpg(GridDdpg):
    """DDPG that grants all RBGs at once, with the growth of the buffers as its cost.

    A full buffer never changes, so its user gets what the others leave.
    """

    name = "buffer-ddpg"
    leading = 1

    drop_cost: Annotated[float, Field(ge=1, le=1000)] = 1.0
    """A dropped bit counts as still queued, and costs this much more."""

    def check(self, cell: Cell) -> None:
        if cell.qos.full_buffer.all():
            raise InputError(
                f"{self.name} is paid for shrinking buffers, and full buffers never shrink. "
                "Give some users packet traffic, or choose another method."
            )

    def features(self, now: Situation) -> Array:
        return self.with_rates(now)

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        growth = following.cell.queue_bits - planned.cell.queue_bits
        cost = growth + (1 + self.drop_cost) * outcome.dropped_bits
        return -jnp.where(planned.cell.full_buffer, 0, cost) / priced.rbg_bits(planned)

    def settings(self, environment: Environment, steps: float) -> ddpg.Settings:
        # One large file can be a thousand RBGs' worth.
        return replace(super().settings(environment, steps), huber=10.0)
