"""Settings that a comparison recommends for the user's own network, and how it tests them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from ranlab.core.policy import Policy
from ranlab.core.seeds import Split
from ranlab.core.simulator import Simulator

Gains = dict[str, dict[str, float | None]]
"""By metric: `before`, `after`, and the `mean`, `low` and `high` of the paired improvement."""


@dataclass(frozen=True)
class Advice:
    """A stored run may lack any field that has a default."""

    table: str
    """The table that holds the settings. A run folder also has it as CSV."""
    title: str
    verdict: str
    notes: list[str]
    gains: Gains
    """Over whole episodes. Empty if nothing is recommended."""
    source: str
    """The policy from which the settings come."""
    overrides: dict[str, Any]
    """The scenario keys with which the policy `follower` gives the figures `after`."""
    follower: str
    changes: int | None = None
    """How many settings change. With 0, there is no file."""
    leads: bool = False
    """The settings are for a real network, so the report opens with them."""
    assumptions: list[str] = field(default_factory=list)
    busy_period: str | None = None
    """When it is, if the day has several."""
    busy_gains: Gains = field(default_factory=dict)
    largest: list[dict[str, str]] = field(default_factory=list)
    """The largest changes, each as texts by heading."""
    gain_table: str | None = None
    """The table that breaks the gain down. A run folder also has it as CSV."""
    figures: list[str] = field(default_factory=list)
    """The names of the plots that show these settings."""

    @property
    def file(self) -> str | None:
        return None if self.changes == 0 else f"{self.table}.csv"


Advised = tuple[Advice, dict[str, pd.DataFrame]]
"""With the tables that it adds to the comparison."""


class Bench(Protocol):
    """A finished comparison, which can run more episodes."""

    @property
    def policies(self) -> Mapping[str, Policy]:
        """Those that can be deployed, as they ran. The best is first."""

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]: ...

    def play(
        self,
        simulator: Simulator,
        policy: Policy,
        split: Split,
        digest: Callable[[Any], Mapping[str, pd.DataFrame]],
        draw: int = 0,
    ) -> dict[str, pd.DataFrame]:
        """The tables that `digest` makes of each batch's tally, joined by their `episode`.

        The evaluation episodes are the comparison's. Each `draw` has training episodes of its own.
        """

    def intervals(self, samples: pd.DataFrame, by: list[str]) -> dict[str, pd.DataFrame]:
        """`mean`, `low` and `high` of every other column."""
