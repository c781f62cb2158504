"""Load balancing, as the shared verbs see it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ranlab.core.advice import Advised, Bench
from ranlab.core.environment import Environment
from ranlab.core.interface import Interface
from ranlab.core.network import pretrained
from ranlab.core.policy import Policy, Rule
from ranlab.core.problem import Plot, Problem, Setup
from ranlab.core.seeds import Split
from ranlab.data.rows import count
from ranlab.problems.balancing import metrics, rules
from ranlab.problems.balancing.build import build
from ranlab.problems.balancing.environment import environment, team
from ranlab.problems.balancing.export import Controller
from ranlab.problems.balancing.learned.methods import METHODS
from ranlab.problems.balancing.learned.network import GraphBalancer
from ranlab.problems.balancing.oracles import FractionalBound, Search
from ranlab.problems.balancing.plan import recommend
from ranlab.problems.balancing.published import methods as published
from ranlab.problems.balancing.published.actor import ClusterActor
from ranlab.problems.balancing.q_learning import QLearning
from ranlab.problems.balancing.schema import (
    BalancingScenario,
    HexagonalCells,
    ListedCells,
    RandomCells,
)
from ranlab.problems.balancing.simulator import Balancing
from ranlab.problems.balancing.tally import Tally


class BalancingProblem(Problem):
    schema = BalancingScenario
    metrics = metrics.METRICS
    fault = "gave NaN as an offset"
    networks = (GraphBalancer, ClusterActor)
    methods = METHODS | published.METHODS
    export_scenario = "six-cells"

    def setup(self, scenario: BalancingScenario, split: Split | None) -> Setup:
        return build(scenario)

    def policies(self) -> Mapping[str, Policy]:
        return {
            "none": Rule(rules.none),
            "fixed-step": Rule(rules.fixed_step),
            "adaptive-step": Rule(rules.adaptive_step),
            "q-learning": QLearning(),
            "learned": pretrained(GraphBalancer),
            "search": Search(),
            "snapshot-search": Search(foresees=False),
            "bound": FractionalBound(),
        }

    def default_policies(self, scenario: BalancingScenario) -> list[str]:
        return [name for name in self.policies() if name != "snapshot-search"]

    def describe(self, scenario: BalancingScenario) -> str:
        match cells := scenario.cells:
            case RandomCells():
                where = (
                    f"{cells.count} cells at random in {cells.width_m:g} by {cells.height_m:g} m"
                )
            case HexagonalCells():
                where = f"A hexagonal grid of sites {cells.spacing_m:g} m apart"
            case ListedCells():
                where = f"The cells of {cells.path.name}"
        users, radio = scenario.users, scenario.radio
        demand = f"who each ask for {users.demand_kbps:g} kbit/s"
        if users.mean_load:
            demand = f"who load the cells to a mean of {users.mean_load:.0%}"
        day = f" at the peak of a day of {scenario.periods} periods" if scenario.profile else ""
        crowds = "".join(
            f" {sum(shares):.0%} of the users are in {count(len(shares), kind)}."
            for kind, is_placed in (("made-up hotspot", False), ("placed hotspot", True))
            if (shares := [s.share for s in scenario.hotspots or () if bool(s.at) == is_placed])
        )
        return (
            f"{where}, on {radio.bandwidth_mhz:g} MHz with {radio.environment} path loss, and "
            f"{users.count:,} users {demand}{day}.{crowds} "
            f"An episode lasts {scenario.duration_s:g} s."
        )

    def tables(
        self, scenario: BalancingScenario, simulator: Balancing, tally: Tally
    ) -> dict[str, pd.DataFrame]:
        return metrics.tables(simulator, tally)

    def plots(
        self, scenario: BalancingScenario, summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
    ) -> Iterator[Plot]:
        from ranlab.problems.balancing.plots import plots  # Matplotlib is slow to import.

        return plots(summary, tables)

    def advise(
        self, scenario: BalancingScenario, simulator: Balancing, bench: Bench
    ) -> Advised | None:
        return recommend(scenario, simulator, bench) if scenario.offsets.recommend else None

    def interface(self, scenario: BalancingScenario, view: Any, policy: Policy) -> Interface:
        return Controller(view, policy)

    def environment(
        self, scenario: BalancingScenario, split: Split | None, **options: Any
    ) -> Environment:
        return environment(build(scenario).simulator, **options)

    def team(self, scenario: BalancingScenario, split: Split | None, **options: Any) -> Environment:
        return team(build(scenario).simulator, **options)


BALANCING = BalancingProblem()
