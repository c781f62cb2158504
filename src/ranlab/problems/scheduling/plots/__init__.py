"""The figures of a scheduling report. One that does not apply to the scenario is left out."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ranlab.core.plotting import looks
from ranlab.core.problem import Plot
from ranlab.problems.scheduling.plots.distributions import delays, throughputs
from ranlab.problems.scheduling.plots.resource_grid import resource_grid
from ranlab.problems.scheduling.plots.trade_off import trade_off
from ranlab.problems.scheduling.schema import SchedulingScenario


def plots(
    scenario: SchedulingScenario, summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]
) -> Iterator[Plot]:
    """The summary's rows come best first."""
    policies = looks(summary.index)
    yield from throughputs(scenario, tables["users"], policies)
    yield from delays(scenario, tables["users"], tables["delays"], policies)
    yield from trade_off(summary, policies)
    yield from resource_grid(scenario, tables["grid"], list(policies))
