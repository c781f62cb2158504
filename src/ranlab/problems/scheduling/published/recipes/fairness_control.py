"""Comsa et al., "Machine Learning in Radio Resource Scheduling", 2019, sections 2 and 4.2."""

from dataclasses import dataclass
from typing import Annotated, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool
from pydantic import Field

from ranlab.core.environment import Box, Environment
from ranlab.learning.online import CACLA
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.objectives import ngmn_slacks
from ranlab.problems.scheduling.published import aggregate
from ranlab.problems.scheduling.published.algorithms import OnlineRecipe
from ranlab.problems.scheduling.published.forms import Form
from ranlab.problems.scheduling.published.recipe import Discount, Rate, Weight
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.rules import generalised_pf
from ranlab.problems.scheduling.schema import SchedulingScenario


@dataclass(frozen=True)
class Exponents(Form):
    """α, or α and β, of r^β/T̄^α. The middle of the box is PF."""

    count: int

    def space(self, now: Situation) -> Box:
        return Box(0.0, 2.0, (self.count,))

    def mask(self, now: Situation) -> Bool[Array, " exponents"]:
        return jnp.ones(self.count, bool)

    def answer(self, planned: Situation, action: Array) -> Array:
        return generalised_pf(planned.cell, *action)


class FairnessControl(OnlineRecipe):
    """CACLA sets the exponents of generalised PF, to keep the rates just NGMN fair."""

    name = "fairness-control"
    rounds = 20

    exponents: Annotated[int, Field(ge=1, le=2)] = 1
    fairness_margin: Rate = 0.05
    """The scenario's, if it has one and this is not given."""
    progress_weight: Weight = 10
    gamma: Discount = 0.5
    learning_rate: Rate = 1e-3
    value_rate: Rate = 3e-3
    exploration: Rate = 0.5
    last_exploration: Rate = 0.2

    def made_for(self, scenario: SchedulingScenario, cell: Cell) -> Self:
        margin = scenario.objective.model_dump(include={"fairness_margin"}, exclude_none=True)
        return self.of(margin | self.model_dump(exclude_unset=True))

    @property
    def form(self) -> Form:
        return Exponents(self.exponents)

    def offsets(self, now: Situation) -> Array:
        """Per NGMN point, in half margins from the middle of the band. The least one decides."""
        return 2 * ngmn_slacks(now.cell) / self.fairness_margin - 1

    def features(self, now: Situation) -> Array:
        offsets = self.offsets(now)
        near = jnp.tanh(jnp.append(offsets / 4, offsets.min()))
        return jnp.concatenate([near, aggregate.population(now)])

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        """1 inside the band, and a share of each move toward its middle."""
        before, after = (abs(self.offsets(now).min()) for now in (planned, following))
        return (after <= 1) + self.progress_weight * jnp.clip(before - after, -1, 1)

    def algorithm(self, environment: Environment, rounds: int, seed: int) -> CACLA:
        return CACLA(environment, self.settings(environment, rounds), np.uint32(seed))
