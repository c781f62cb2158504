"""Scheduling, as the shared verbs see it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ranlab.core.environment import Environment
from ranlab.core.errors import InputError
from ranlab.core.interface import Interface
from ranlab.core.learner import Learner
from ranlab.core.network import Network, pretrained
from ranlab.core.policy import Policy, Rule
from ranlab.core.problem import Plot, Problem, Setup
from ranlab.core.seeds import Split
from ranlab.problems.scheduling.build import build
from ranlab.problems.scheduling.environment import environment
from ranlab.problems.scheduling.export import InStation, OutsideStation
from ranlab.problems.scheduling.learned.methods import METHODS, imitation
from ranlab.problems.scheduling.learned.network import Bidder
from ranlab.problems.scheduling.learned.station.methods import STATION_METHODS
from ranlab.problems.scheduling.learned.station.network import StationBidder
from ranlab.problems.scheduling.metrics import METRICS, tables
from ranlab.problems.scheduling.published.adaptive_pf import JainAdaptivePf, NgmnAdaptivePf
from ranlab.problems.scheduling.published.methods import PUBLISHED
from ranlab.problems.scheduling.published.parallel import ParallelRules
from ranlab.problems.scheduling.published.policy import Published
from ranlab.problems.scheduling.puncturing_rules import PUNCTURING_RULES
from ranlab.problems.scheduling.rules import RULES
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.tally import Tally


class SchedulingProblem(Problem):
    schema = SchedulingScenario
    metrics = METRICS
    fault = "gave a NaN priority to a user with data"
    networks = (Bidder, StationBidder, Published)
    methods = METHODS | STATION_METHODS | PUBLISHED
    export_scenario = "mixed-qos"

    def setup(self, scenario: SchedulingScenario, split: Split | None) -> Setup:
        return build(scenario, split)

    def policies(self) -> Mapping[str, Policy]:
        functions = RULES | PUNCTURING_RULES
        rules: dict[str, Policy] = {name: Rule(function) for name, function in functions.items()}
        return rules | {
            "parallel-rules": ParallelRules(),
            "ngmn-adaptive-pf": NgmnAdaptivePf(),
            "jain-adaptive-pf": JainAdaptivePf(),
            "learned": pretrained(Bidder),
            "station-learned": pretrained(StationBidder),
        }

    def default_policies(self, scenario: SchedulingScenario) -> list[str]:
        names, groups = ["round-robin", "max-rate", "pf"], scenario.groups
        if any(group.budget_ms for group in groups):
            names += ["m-lwdf", "exp-pf", "exp-rule", "log-rule", "edf", "deadline-index"]
        if any(group.earliest_delivery_ms for group in groups):
            names += ["cheapest-first"]
        if any(group.punctures for group in groups):
            names += PUNCTURING_RULES
        if any(group.gbr_mbps for group in groups):
            names += ["barrier", "rad", "token"]
        if any(group.five_qi or group.priority_level for group in groups):
            names += ["5qi-priority"]
        learned = "station-learned" if scenario.station else "learned"
        return [*names, learned] if len(names) > 3 else [*names, "equal-throughput", learned]

    def method_for(self, scenario: SchedulingScenario, asked: str | None) -> str:
        if not scenario.station:
            return super().method_for(scenario, asked)
        if asked and asked.partition(":")[0] in METHODS | PUBLISHED:
            raise InputError(
                f"The method {asked} learns from what a station does not report. Use "
                f"{' or '.join(STATION_METHODS)}, or remove the key station."
            )
        return asked or next(iter(STATION_METHODS))

    def describe(self, scenario: SchedulingScenario) -> str:
        cell, groups = scenario.cell, scenario.groups
        duplex = f"TDD {cell.tdd_pattern}" if cell.tdd_pattern else "FDD"
        users = ", ".join(f"{group.count} {group.name}" for group in groups)
        return (
            f"One {cell.bandwidth_mhz:g} MHz cell ({cell.prbs} PRBs at {cell.scs_khz} kHz, "
            f"{duplex}), in episodes of {scenario.duration_s:g} s. Users: {users}."
        )

    def tables(
        self, scenario: SchedulingScenario, simulator: Scheduling, tally: Tally
    ) -> dict[str, pd.DataFrame]:
        return tables(scenario, simulator, tally)

    def plots(
        self,
        scenario: SchedulingScenario,
        summary: pd.DataFrame,
        tables: Mapping[str, pd.DataFrame],
    ) -> Iterator[Plot]:
        from ranlab.problems.scheduling.plots import plots  # Matplotlib is slow to import.

        return plots(scenario, summary, tables)

    def imitation(
        self, scenario: SchedulingScenario, student: Network, teacher: Policy, seed: int
    ) -> Learner:
        return imitation(scenario, student, teacher, seed)

    def interface(self, scenario: SchedulingScenario, view: Any, policy: Policy) -> Interface:
        return OutsideStation() if scenario.station else InStation(view)

    def environment(
        self, scenario: SchedulingScenario, split: Split | None, **options: Any
    ) -> Environment:
        if scenario.station:
            raise InputError("An environment has the cell's whole view. Remove the key station.")
        return environment(build(scenario, split).simulator, **options)


SCHEDULING = SchedulingProblem()
