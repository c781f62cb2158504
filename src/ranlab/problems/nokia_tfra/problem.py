"""Nokia's task, as the shared verbs see it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ranlab.core.environment import Environment
from ranlab.core.learner import Learner
from ranlab.core.network import Network, pretrained
from ranlab.core.options import refuse_unknown
from ranlab.core.policy import Policy
from ranlab.core.problem import Plot, Problem, Setup
from ranlab.core.seeds import Split
from ranlab.problems.nokia_tfra.build import build
from ranlab.problems.nokia_tfra.environment import PrbByPrb
from ranlab.problems.nokia_tfra.learned.methods import METHODS, imitation
from ranlab.problems.nokia_tfra.learned.network import IndexCorrector
from ranlab.problems.nokia_tfra.metrics import METRICS, tables
from ranlab.problems.nokia_tfra.rules import RULES
from ranlab.problems.nokia_tfra.schema import PRBS, NokiaScenario
from ranlab.problems.nokia_tfra.simulator import NokiaCell
from ranlab.problems.nokia_tfra.tally import Tally
from ranlab.problems.nokia_tfra.view import NO_WINNER


class NokiaProblem(Problem):
    schema = NokiaScenario
    metrics = METRICS
    fault = NO_WINNER
    networks = (IndexCorrector,)
    methods = METHODS

    def setup(self, scenario: NokiaScenario, split: Split | None) -> Setup:
        return build(scenario)

    def policies(self) -> Mapping[str, Policy]:
        return RULES | {"learned": pretrained(IndexCorrector)}

    def describe(self, scenario: NokiaScenario) -> str:
        return (
            f"Nokia's TimeFreqResourceAllocation-v0: {scenario.users} users of four classes share "
            f"{PRBS} PRBs, in episodes of {scenario.steps:,} grants."
        )

    def tables(
        self, scenario: NokiaScenario, simulator: NokiaCell, tally: Tally
    ) -> dict[str, pd.DataFrame]:
        return tables(tally, scenario.steps)

    def plots(
        self, scenario: NokiaScenario, summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
    ) -> Iterator[Plot]:
        from ranlab.problems.nokia_tfra.plots import plots  # Matplotlib is slow to import.

        return plots(summary, tables["episodes"])

    def imitation(
        self, scenario: NokiaScenario, student: Network, teacher: Policy, seed: int
    ) -> Learner:
        return imitation(scenario, student, teacher, seed)

    def environment(
        self, scenario: NokiaScenario, split: Split | None, **options: Any
    ) -> Environment:
        refuse_unknown(options)
        return PrbByPrb(NokiaCell(scenario))


NOKIA_TFRA = NokiaProblem()
