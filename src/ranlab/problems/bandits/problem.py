"""Bandits, as the shared verbs see them."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ranlab.core.environment import Environment
from ranlab.core.policy import Policy
from ranlab.core.problem import Plot, Problem, Setup
from ranlab.core.seeds import Split
from ranlab.problems.bandits import lineups, metrics
from ranlab.problems.bandits.build import build
from ranlab.problems.bandits.environment import environment
from ranlab.problems.bandits.schema.scenario import BanditScenario
from ranlab.problems.bandits.tally import Repeated


class BanditProblem(Problem):
    schema = BanditScenario
    metrics = metrics.METRICS
    in_place_of_training = (
        "Bandits learn as they play. Use `ranlab compare`, with --tune to fit their parameters."
    )

    def setup(self, scenario: BanditScenario, split: Split | None) -> Setup:
        return build(scenario, split)

    def policies(self) -> Mapping[str, Policy]:
        return lineups.ALL_RULES

    def default_policies(self, scenario: BanditScenario) -> list[str]:
        return lineups.default_policies(scenario.world)

    def describe(self, scenario: BanditScenario) -> str:
        return lineups.describe(scenario)

    def tables(
        self, scenario: BanditScenario, simulator: Repeated, tally: Any
    ) -> dict[str, pd.DataFrame]:
        return metrics.tables(simulator, tally)

    def plots(
        self, scenario: BanditScenario, summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
    ) -> Iterator[Plot]:
        from ranlab.problems.bandits.plots import plots  # Matplotlib is slow to import.

        return plots(summary, tables)

    def environment(
        self, scenario: BanditScenario, split: Split | None, **options: Any
    ) -> Environment:
        return environment(build(scenario, split).simulator, **options)


BANDITS = BanditProblem()
