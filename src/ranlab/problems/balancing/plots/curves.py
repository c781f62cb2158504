"""Peak load over the day, against handovers, and under the recommended offsets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ranlab.core.plotting import MUTED, Look, key, looks, panels, percent
from ranlab.core.problem import Plot
from ranlab.problems.balancing.metrics import METRICS

_HANDOVERS = "handovers_per_user_min"


def day(periods: pd.DataFrame, policies: Mapping[str, Look], names: Mapping[str, str]) -> Plot:
    legend = {names[label]: key(**look.line) for label, look in policies.items()}
    figure, axes = panels(["The busiest cell", "Blocked demand"], legend, height_in=2.6)
    for ax, metric in zip(axes, ("peak_load", "blocked_share"), strict=True):
        means = periods.groupby(["policy", "start"])[metric].mean()
        for label, look in reversed(list(policies.items())):
            _over_the_day(ax, means[label], look)
        ax.set(ylabel=METRICS[metric].label, ylim=(0, max(1.05 * means.max(), 0.001)))
    caption = "Means over episodes, in each period. Above 100% load, a cell blocks some demand."
    return Plot("day", "Load over the day", caption, figure)


def trade_off(
    summary: pd.DataFrame, policies: Mapping[str, Look], names: Mapping[str, str]
) -> Plot:
    """A policy with no handovers to count is a bound, and so a line."""
    is_bound = summary[_HANDOVERS].isna()
    legend = {
        names[label]: key(**(look.line if is_bound[label] else look.point))
        for label, look in policies.items()
    }
    figure, (ax,) = panels([""], legend, height_in=3)
    for label, row in summary[::-1].iterrows():
        look, x, y = policies[label], row[_HANDOVERS], row["peak_load"]
        if is_bound[label]:
            ax.axhline(y, **look.line)
            continue
        across, up = (row[[f"{name}_low", f"{name}_high"]] for name in (_HANDOVERS, "peak_load"))
        ax.plot([*across, np.nan, x, x], [y, y, np.nan, *up], color=look.colour, linewidth=0.9)
        ax.plot(x, y, markersize=6, zorder=3, **look.point)
    ax.set(xlabel="Handovers per user and minute", ylabel="Peak load")
    ax.set_xlim(left=0)
    ax.yaxis.set_major_formatter(percent)
    caption = "Down and to the left is better."
    if summary["peak_load_low"].notna().any():
        caption += " Bars are 95% intervals of each mean."
    if is_bound.any():
        caption += " No assignment of users to cells can go below the line."
    return Plot("trade-off", "Peak load against handovers", caption, figure)


def plan_gain(plan: pd.DataFrame) -> Plot:
    after = looks(["after"])["after"]
    lines = {"before": Look(MUTED, (), "o"), "after": after}
    labels = {"before": "Configured offsets", "after": "Recommended offsets"}
    legend = {labels[when]: key(**look.line) for when, look in lines.items()}
    figure, (loads, gains) = panels(["Peak load", "Its fall, in points"], legend, height_in=2.2)
    for when, look in lines.items():
        _over_the_day(loads, plan[f"peak_load_{when}"], look)
    loads.set_ylim(0, 1.1 * plan[["peak_load_before", "peak_load_after"]].max(axis=None))
    _over_the_day(gains, plan["gain"], after)
    band = {"baseline": plan["gain_low"].to_numpy(), "fill": True, "alpha": 0.2, "linewidth": 0}
    caption = "Peak load is the busiest cell's. The offsets stay fixed within each period."
    if plan["gain_low"].notna().all():
        gains.stairs(plan["gain_high"], _hours(len(plan)), color=after.colour, **band)
        caption += " The band is the 95% interval of the gain, paired by episode."
    gains.axhline(0, color=MUTED, linewidth=0.6)
    gains.use_sticky_edges = False
    gains.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}")
    return Plot("plan", "What the recommended offsets gain", caption, figure)


def _hours(periods: int) -> np.ndarray:
    return np.linspace(0, 24, periods + 1)


def _over_the_day(ax: Axes, shares: pd.Series, look: Look) -> None:
    ax.plot(_hours(len(shares)), [*shares, shares.iloc[-1]], drawstyle="steps-post", **look.line)
    ax.set(xlabel="Hour of the day", xlim=(0, 24), xticks=range(0, 25, 6))
    ax.yaxis.set_major_formatter(percent)
