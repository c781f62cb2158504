"""A published scheduler: features, an action form, a reward, a network and an algorithm."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
from jaxtyping import Array, ArrayLike
from pydantic import Field, ValidationError

from ranlab.core.environment import Environment
from ranlab.core.errors import InputError
from ranlab.core.schema import Table
from ranlab.learning.networks import Dense, Net, Shape
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.published.forms import Form
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.view import CellView

EPISODES = 32
"""In a round, for every recipe, so that equal rounds are equal numbers of slots."""

Rate = Annotated[float, Field(gt=0, le=1)]
Discount = Annotated[float, Field(ge=0, lt=1)]
Size = Annotated[int, Field(ge=1, le=1024)]
Depth = Annotated[int, Field(ge=0, le=8)]
Weight = Annotated[float, Field(ge=0, le=1000)]


class Algorithm(Protocol):
    """As a `Learner`, but of a bare network."""

    def start(self, network: Net) -> Any: ...

    def advance(self, state: Any, number: int) -> tuple[Any, int]: ...

    def network(self, state: Any) -> Net: ...


class Recipe(Table):
    """Its fields are its settings, as in `--method NAME:gamma=0.5`, and are saved with a policy.

    The first line of a recipe's docstring is its line in `ranlab list`. Whatever takes a
    `Situation` is about one episode.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Any change to what given weights do needs a new one, and the old class then stays."""
    rounds: ClassVar[int] = 40
    """The default."""

    width: Size = 64
    depth: Depth = 2
    gamma: Discount = 0.9

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """The values may be text."""
        try:
            return cls.model_validate(dict(settings), strict=False)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first.get("ctx", {}).get("error") or f"{first['msg'].lower()}."
            raise InputError(": ".join([*map(str, first["loc"]), str(reason)])) from None

    @property
    def hidden(self) -> Shape:
        return (self.width,) * self.depth

    def made_for(self, scenario: SchedulingScenario, cell: Cell) -> Self:
        """With the settings that follow from the scenario that it will train on."""
        return self

    def in_training(self) -> Self:
        """As it runs while it learns, where a paper trains under other conditions than it tests."""
        return self

    def check(self, cell: Cell) -> None:
        """Raise an `InputError` that says why it can neither train nor run in this cell."""

    @property
    @abstractmethod
    def form(self) -> Form: ...

    @abstractmethod
    def features(self, now: Situation) -> Array: ...

    def first_memory(self, cell: CellView) -> Any:
        """Only the view's shapes are meaningful."""
        return None

    def remember(self, now: Situation, action: Array) -> Any:
        """The memory after this decision."""
        return now.memory

    def decision_reward(self, now: Situation, action: Array) -> ArrayLike:
        """Paid for each decision, from the situation before it."""
        return 0.0

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> ArrayLike:
        """Added at the slot's last decision. With a leading axis, a critic has a head per part."""
        return 0.0

    def network(self, inputs: Shape, outputs: Shape, rng: np.random.Generator) -> Net:
        """The untrained one that acts, from the features to an output per entry of the mask."""
        return Dense([inputs], self.hidden, outputs, rng)

    @abstractmethod
    def algorithm(self, environment: Environment, rounds: int, seed: int) -> Algorithm: ...

    def decide(self, now: Situation, action: Array) -> Situation:
        planned, memory = self.form.decide(now, action), self.remember(now, action)
        return Situation(planned.cell, memory, planned.rbg, planned.owner, planned.planned_mbps)
