"""Power allocation, as the shared verbs see it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ranlab.core.environment import Environment
from ranlab.core.interface import Interface
from ranlab.core.network import pretrained
from ranlab.core.policy import Policy
from ranlab.core.problem import Plot, Problem, Setup
from ranlab.core.seeds import Split
from ranlab.problems.power import metrics
from ranlab.problems.power.build import build
from ranlab.problems.power.environment import SlotBySlot
from ranlab.problems.power.export import Transmitters
from ranlab.problems.power.learned.methods import METHODS
from ranlab.problems.power.learned.network import GuessRefiner
from ranlab.problems.power.primal_dual import methods as primal_dual
from ranlab.problems.power.rules import RULES
from ranlab.problems.power.schema import (
    DeviceToDevice,
    InterferenceChannel,
    ParallelChannels,
    PowerScenario,
    RecordedGains,
)
from ranlab.problems.power.simulator import Links
from ranlab.problems.power.tally import Tally


class PowerProblem(Problem):
    schema = PowerScenario
    metrics = metrics.METRICS
    fault = "gave NaN as a power"
    networks = (GuessRefiner, *primal_dual.NETWORKS)
    methods = METHODS | primal_dual.METHODS
    export_scenario = "interference-channel"

    def setup(self, scenario: PowerScenario, split: Split | None) -> Setup:
        return build(scenario, split)

    def policies(self) -> Mapping[str, Policy]:
        return RULES | {"learned": pretrained(GuessRefiner)}

    def describe(self, scenario: PowerScenario) -> str:
        match channel := scenario.channel:
            case InterferenceChannel():
                where = f"{channel.links} links of the Gaussian interference channel"
            case ParallelChannels():
                where = f"{channel.links} parallel fading channels"
            case DeviceToDevice():
                where = f"{channel.links} pairs of devices in a square of {channel.side_m:g} m"
            case RecordedGains():
                where = f"The links of {channel.path.name}"
        limits, asked = [f"a peak power of {scenario.max_power:g} a link"], scenario.constraints
        if asked.budget:
            limits.append(f"an average budget of {asked.budget:g} in all")
        if asked.min_rate_bps_hz:
            limits.append(f"a minimum mean rate of {asked.min_rate_bps_hz:g} bit/s/Hz")
        aim = "proportional fairness"
        if scenario.objective.utility == "sum-rate":
            aim = "the sum rate" if scenario.objective.weights == (1, 1) else "a weighted sum rate"
        return (
            f"{where}, with {', '.join(limits)} and noise of {scenario.noise:g}. "
            f"The score is {aim}, over episodes of {scenario.steps:,} slots."
        )

    def tables(
        self, scenario: PowerScenario, simulator: Links, tally: Tally
    ) -> dict[str, pd.DataFrame]:
        return metrics.tables(simulator, tally, scenario.max_power)

    def plots(
        self, scenario: PowerScenario, summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
    ) -> Iterator[Plot]:
        from ranlab.problems.power.plots import plots  # Matplotlib is slow to import.

        return plots(scenario.constraints, summary, tables["links"])

    def interface(self, scenario: PowerScenario, view: Any, policy: Policy) -> Interface:
        return Transmitters(scenario, policy)

    def environment(
        self, scenario: PowerScenario, split: Split | None, **options: Any
    ) -> Environment:
        return SlotBySlot(build(scenario, split).simulator, **options)


POWER = PowerProblem()
