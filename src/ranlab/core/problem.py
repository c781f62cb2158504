"""What a problem offers to the verbs that all problems share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, final

import numpy as np
import pandas as pd

from ranlab.core.advice import Advised, Bench
from ranlab.core.environment import Environment
from ranlab.core.errors import NAN_MEND, InputError
from ranlab.core.interface import Interface
from ranlab.core.learner import Learner, Method
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.core.schema import Scenario
from ranlab.core.seeds import Split
from ranlab.core.simulator import Simulator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Built = TypeVar("Built", bound=Simulator, covariant=True)


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str
    format: str = ".3g"
    """A Python format, such as ".2%"."""
    better: Literal["higher", "lower"] | None = "higher"
    bounds: tuple[float, float] = (0, float("inf"))
    """An interval is cut off at these."""
    headline: bool = False
    """Shown in the terminal, and in the report's first table."""


@dataclass(frozen=True)
class Setup(Generic[Built]):
    simulator: Built
    scored_steps: int
    inputs: dict[Path, list[str]] = field(default_factory=dict)
    """Each file that was read, with what was read, skipped and filled."""


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    figure: "Figure"


class Problem(ABC):
    """A package registers an instance under the entry-point group `ranlab.problems`.

    Built-in scenarios lie in `scenarios/` beside its module. The first comment describes each.
    """

    schema: type[Scenario]
    metrics: Mapping[str, Metric]
    fault: str = "gave NaN"
    """What a policy did in the steps that a tally counts as `faults`."""
    networks: Sequence[type[Network]] = ()
    """Every architecture that a saved policy may have. Training makes the first."""
    methods: Mapping[str, Method] = {}
    """The first is the default."""
    in_place_of_training: str = "Use `ranlab compare`."
    """What `train` tells the user where there are no methods."""
    export_scenario: str | None = None
    """The one that `export` takes unless told otherwise. `None` if nothing can be exported."""

    @abstractmethod
    def setup(self, scenario: Any, split: Split | None) -> Setup:
        """With a split, recorded inputs are cut so that training and evaluation share none."""

    @abstractmethod
    def policies(self) -> Mapping[str, Policy]: ...

    @abstractmethod
    def describe(self, scenario: Any) -> str:
        """One sentence for the top of a report."""

    @abstractmethod
    def tables(self, scenario: Any, simulator: Any, tally: Any) -> dict[str, pd.DataFrame]:
        """A batch's results. Every table has the column `episode`, counted within the batch.

        The table `episodes` has a row per episode and `group`, and a column per metric.
        """

    @final
    def results(
        self, scenario: Any, simulator: Any, tally: Any, who: str = "The policy"
    ) -> dict[str, pd.DataFrame]:
        """The tables of a batch, unless the policy broke down in it."""
        if np.any(tally.faults):
            raise InputError(f"{who} {self.fault}. {NAN_MEND}")
        return self.tables(scenario, simulator, tally)

    def default_policies(self, scenario: Any) -> list[str]:
        return list(self.policies())

    def plots(
        self, scenario: Any, summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
    ) -> Iterator[Plot]:
        """The report's own figures for this problem, drawn within `plotting.style()`.

        The summary has the best policy first, and the column `oracle`. The tables of `tables` also
        have the column `policy`.
        """
        return iter(())

    def method_for(self, scenario: Any, asked: str | None) -> str:
        """The training method to use. Raise an `InputError` if the one asked for cannot work."""
        return asked or next(iter(self.methods))

    def advise(self, scenario: Any, simulator: Any, bench: Bench) -> Advised | None:
        """Settings that the user can take away from a comparison, with their measured gain."""
        return None

    def imitation(self, scenario: Any, student: Network, teacher: Policy, seed: int) -> Learner:
        """Teaches a network to act like any policy, as a start for training."""
        raise NotImplementedError

    def environment(self, scenario: Any, split: Split | None, **options: Any) -> Environment:
        """The problem for reinforcement learning. Options choose, say, the form of the action."""
        raise InputError(f"The problem {scenario.problem} has no environment.")

    def interface(self, scenario: Any, view: Any, policy: Policy) -> Interface:
        """The inputs and outputs of this policy once exported. The view is an example."""
        raise NotImplementedError

    def team(self, scenario: Any, split: Split | None, **options: Any) -> Environment:
        """The same for several agents. It is also a `Team`."""
        raise InputError(f"The problem {scenario.problem} has one agent. Use gymnasium.make.")
