"""Zhang, Shen, Mao and Chang, "Delay-Aware Cellular Traffic Scheduling with DRL", 2020."""

from dataclasses import replace
from typing import Annotated

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from pydantic import Field

from ranlab.core.environment import Environment
from ranlab.core.errors import InputError
from ranlab.learning import dqn
from ranlab.learning.networks import Net, Shape
from ranlab.learning.recurrent import RecurrentPrices
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.published import features
from ranlab.problems.scheduling.published.algorithms import DqnRecipe
from ranlab.problems.scheduling.published.forms import AllRbgs, Form
from ranlab.problems.scheduling.published.recipe import Depth, Discount, Rate, Size
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.view import CellView

_UNIT_MS = 10.0


class RecurrentDqn(DqnRecipe):
    """A recurrent DQN that grants all RBGs at once, with the head-of-line delays as its cost.

    The memory is the observations of the slots before, oldest first.
    """

    name = "recurrent-dqn"

    width: Size = 32
    depth: Depth = 1
    gamma: Discount = 0.95
    learning_rate: Rate = 3e-3
    double: bool = True
    window: Annotated[int, Field(ge=1, le=32)] = 3
    """The slots that the LSTM reads, with this one."""
    lstm_width: Size = 8

    def check(self, cell: Cell) -> None:
        if cell.qos.full_buffer.all():
            raise InputError(
                f"{self.name} minimises packets' delays, and full buffers have none. "
                "Add users with packet traffic, or choose another method."
            )

    @property
    def form(self) -> Form:
        return AllRbgs()

    def features(self, now: Situation) -> Float[Array, "window users features"]:
        return jnp.concatenate([now.memory, _observation(now)[None]])

    def first_memory(self, cell: CellView) -> Array:
        shape = _observation(Situation.opening(cell, None)).shape
        return jnp.zeros((self.window - 1, *shape))

    def remember(self, now: Situation, action: Array) -> Array:
        return self.features(now)[1:]

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        """A lost packet costs what it would if it stayed at the head for ever, at its last age."""
        cost_ms = following.cell.hol_delay_ms
        if (verdict := outcome.verdict) is not None:
            age_ms = verdict.delay_slots * planned.cell.slot_ms
            cost_ms += verdict.missed * age_ms / (1 - self.gamma)
        return -cost_ms.sum() / _UNIT_MS

    def network(self, inputs: Shape, outputs: Shape, rng: np.random.Generator) -> Net:
        return RecurrentPrices(inputs[-1], outputs[0], self.lstm_width, self.hidden, rng)

    def settings(self, environment: Environment, steps: float) -> dqn.Settings:
        return replace(super().settings(environment, steps), max_grad_norm=10.0)


def _observation(now: Situation) -> Float[Array, "users features"]:
    cell = now.cell
    return features.per_user(
        now,
        features.efficiencies(now) * cell.free * cell.eligible[:, None],
        features.backlog(now),
        features.softened(cell.hol_delay_ms / _UNIT_MS),
        features.softened(cell.packets_per_s * cell.slot_ms / 1000),
    )
