"""What each policy gives up for what it gains."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import SymmetricalLogLocator

from ranlab.core.plotting import MUTED, Look, key, panels, percent, point_with_intervals
from ranlab.core.problem import Plot
from ranlab.problems.scheduling.metrics import METRICS

_WEIGHT = re.compile(r"[:,]\s*best_effort_weight\s*=\s*([^:,]+)")
_SWEEP_LINE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9}
_CHOICES = (
    ("deadline_miss_rate", "best_effort_mbps", "Deadline misses against best-effort throughput"),
    ("deadline_miss_rate", "throughput_mbps", "Deadline misses against cell throughput"),
    ("jain_index", "throughput_mbps", "Fairness against cell throughput"),
)


def trade_off(summary: pd.DataFrame, policies: Mapping[str, Look]) -> Iterator[Plot]:
    """Draws the first of the choices that has something to show."""
    for x, y, title in _CHOICES:
        points = summary.dropna(subset=[x, y])
        if len(points) > 1 and points[y].any():
            yield _plot(points, x, y, title, policies)
            return


def _plot(points: pd.DataFrame, x: str, y: str, title: str, policies: Mapping[str, Look]) -> Plot:
    legend = {label: key(**policies[label].point) for label in points.index}
    sweeps = list(zip(_sweeps(points.index), cycle(["-", "--", ":", "-."])))
    for labels, dashes in sweeps:
        rule = _WEIGHT.sub("", labels[0])
        legend[f"{rule}, by weight"] = key(linestyle=dashes, **_SWEEP_LINE)
    figure, (ax,) = panels([""], legend, height_in=3.3)
    for label, row in points[::-1].iterrows():
        across, up = (row[[name, f"{name}_low", f"{name}_high"]] for name in (x, y))
        point_with_intervals(ax, across, up, policies[label], markersize=6)
    for labels, dashes in sweeps:
        _join(ax, points.loc[labels, [x, y]].sort_values(y), dashes)
    ax.set(xlabel=METRICS[x].label, ylabel=METRICS[y].label)
    if x == "deadline_miss_rate":
        _miss_axis(ax, points[x], points[[x, f"{x}_high"]].max(axis=None))

    caption = f"Up and to the {'left' if METRICS[x].better == 'lower' else 'right'} is better."
    if points[f"{x}_low"].notna().any():
        caption += " Bars are 95% intervals of each mean."
    if sweeps:
        caption += " A line joins one rule at several values of best_effort_weight."
    return Plot("trade-off", title, caption, figure)


def _sweeps(labels: Iterable[str]) -> list[list[str]]:
    """The sets of labels that differ only in their best-effort weight."""
    families = defaultdict(list)
    for label in labels:
        families[frozenset(re.split("[:,]", _WEIGHT.sub("", label)))].append(label)
    return [family for family in families.values() if len(family) > 1]


def _join(ax: Axes, points: pd.DataFrame, dashes: str) -> None:
    """A label need not state its weight, which may be tuned. But both axes grow with it."""
    path = points.loc[points.rank().sum(axis=1).sort_values(kind="stable").index]
    ax.plot(*path.to_numpy().T, linestyle=dashes, zorder=1.8, **_SWEEP_LINE)
    for label, x, y in path.itertuples():
        if weight := _WEIGHT.search(label):
            ax.annotate(
                weight[1], (x, y), (-4, 4), textcoords="offset points", ha="right", fontsize=7
            )


def _miss_axis(ax: Axes, rates: pd.Series, highest: float) -> None:
    """Rates that span decades get a log scale, which turns linear near zero so as to show it."""
    least = rates[rates > 0].min()
    if rates.max() > 10 * least:
        decade = 10.0 ** math.floor(math.log10(least))
        ax.set_xscale("symlog", linthresh=decade, linscale=0.4)
        ax.set_xlim(-0.2 * decade if rates.min() == 0 else least / 2, 1.3 * highest)
        steps = (1,) if highest > 1e4 * decade else (1, 2, 5)
        ax.xaxis.set_major_locator(SymmetricalLogLocator(None, steps, linthresh=decade, base=10))
        ax.set_xlabel(f"{ax.get_xlabel()} (log scale)")
    else:
        right = highest or 0.01
        ax.set_xlim(-0.02 * right, 1.05 * right)
    ax.xaxis.set_major_formatter(percent)
