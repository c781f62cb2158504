"""The report's figures."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ranlab.core.plotting import looks
from ranlab.core.problem import Plot
from ranlab.problems.balancing.plan_results import PLAN, PLAN_CELLS
from ranlab.problems.balancing.plots.curves import day, plan_gain, trade_off
from ranlab.problems.balancing.plots.maps import maps, plan_maps


def plots(summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> Iterator[Plot]:
    policies = looks(summary.index)
    names = {
        label: f"{label} (oracle)" if is_oracle else label
        for label, is_oracle in summary["oracle"].items()
    }
    if PLAN in tables and tables[PLAN]["changed"].any():
        yield plan_gain(tables[PLAN])
    if PLAN_CELLS in tables:
        yield from plan_maps(tables[PLAN_CELLS])
    yield from maps(summary, tables["cells"], tables["users"], names)
    if tables["periods"]["start"].nunique() > 1:
        yield day(tables["periods"], policies, names)
    if len(summary) > 1 and summary["handovers_per_user_min"].notna().any():
        yield trade_off(summary, policies, names)
