"""Throughput over users and delay over packets, with a panel per group."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranlab.core.plotting import INK, Look, key, label_edges, panels, percent
from ranlab.core.problem import Plot
from ranlab.problems.scheduling.schema import SchedulingScenario

MAX_PANELS = 12
_LEVELS = np.linspace(0, 1, 201)
"""A curve has this many points, however many episodes lie behind it."""


def throughputs(
    scenario: SchedulingScenario, users: pd.DataFrame, policies: Mapping[str, Look]
) -> Iterator[Plot]:
    samples = users[["group", "policy", "throughput_mbps"]].dropna()
    curves = {
        pair: np.quantile(mbps, _LEVELS, method="inverted_cdf")
        for pair, mbps in samples.groupby(["group", "policy"])["throughput_mbps"]
    }
    present = {name for name, _ in curves}
    names = [group.name for group in scenario.groups if group.name in present]
    if not names:
        return
    figure, axes = _panel_per_group(names, policies)
    for name, ax in zip(names, axes, strict=False):
        for label, look in reversed(list(policies.items())):
            ax.step(curves[name, label], _LEVELS, where="post", **look.line)
        # One rule that feeds a few users lavishly must not squeeze the others into a corner.
        tops = [curves[name, label][-1] for label in policies]
        right = min(max(tops), 2 * float(np.median(tops))) or max(tops) or 1.0
        ax.set(xlim=(-0.02 * right, 1.04 * right), ylim=(0, 1.02), yticks=np.linspace(0, 1, 5))
        ax.locator_params("x", nbins=5)
        ax.yaxis.set_major_formatter(percent)
    label_edges(axes, "Throughput (Mbit/s)", "Users at or below")
    yield Plot(
        "throughput",
        "Throughput per user",
        "The cumulative distribution of each user's mean throughput in an episode. Further right "
        "is better, and steeper is fairer. A curve that climbs at zero has starved users, and "
        "one that leaves by the right edge has some far beyond it." + _left_out(names),
        figure,
    )


def delays(
    scenario: SchedulingScenario,
    users: pd.DataFrame,
    delivered: pd.DataFrame,
    policies: Mapping[str, Look],
) -> Iterator[Plot]:
    totals = users["packets"].astype(float).groupby([users["group"], users["policy"]]).sum()
    groups = [group for group in scenario.groups if totals[group.name].any()]
    if not groups:
        return
    bins = [delivered[column] for column in ("group", "policy", "delay_ms")]
    counts = delivered["packets"].astype(float).groupby(bins).sum()
    histograms = {pair: part.droplevel([0, 1]) for pair, part in counts.groupby(level=[0, 1])}
    names, slot_ms = [group.name for group in groups], scenario.cell.slot_ms

    figure, axes = _panel_per_group(names, policies)
    for group, ax in zip(groups, axes, strict=False):
        found = {p: histograms.get((group.name, p), pd.Series(dtype=float)) for p in policies}
        slowest_ms = max([slot_ms, *(ms for packets in found.values() for ms in packets.index)])
        end_ms = group.budget_ms or slowest_ms
        least = 1.0
        for label, look in reversed(list(policies.items())):
            if total := totals[group.name, label]:
                waiting = 1 - np.r_[0, found[label].cumsum(), found[label].sum()] / total
                ax.step(np.r_[0, found[label].index, end_ms], waiting, where="post", **look.line)
                least = min(least, waiting[waiting > 0].min())
        if group.budget_ms:
            _mark_budget(ax, group.budget_ms)
        _delay_axes(ax, slot_ms, end_ms, least)
    label_edges(axes, "Delay (ms)", "Not yet delivered")
    caption = (
        "The share of packets not wholly delivered within a given delay. Lower is better. A packet "
        "that is dropped or lost never arrives, so a curve ends at the share that was missed."
    )
    if not all(group.budget_ms for group in groups):
        caption += " Where there is no budget, packets still queued at the end are not counted."
    yield Plot("delay", "Packet delay", caption + _left_out(names), figure)


def _mark_budget(ax: Axes, budget_ms: float) -> None:
    ax.axvline(budget_ms, color=INK, linewidth=0.8, linestyle=(0, (4, 2)))
    ax.annotate(
        f"budget {budget_ms:g} ms",
        (budget_ms, 0.5),
        xycoords=("data", "axes fraction"),
        xytext=(3, 0),
        textcoords="offset points",
        rotation=90,
        va="center",
        fontsize=7,
    )


def _delay_axes(ax: Axes, slot_ms: float, end_ms: float, least_share: float) -> None:
    """Shares span up to five decades. Delays of over 100 slots need a log scale too."""
    decades = min(max(math.ceil(-math.log10(least_share)), 1), 5)
    ax.set_yscale("log", subs=[])
    ax.set(ylim=(10.0**-decades, 1.2), yticks=np.logspace(-decades, 0, decades + 1))
    ax.yaxis.set_major_formatter(percent)
    if end_ms > 100 * slot_ms:
        ax.set_xscale("log", subs=[])
        ax.set_xlim(0.8 * slot_ms, end_ms * (end_ms / slot_ms) ** 0.1)
    else:
        ax.set_xlim(0, 1.1 * end_ms)
        ax.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_formatter("{x:g}")


def _panel_per_group(
    names: Sequence[str], policies: Mapping[str, Look]
) -> tuple[Figure, list[Axes]]:
    legend = {label: key(**look.line) for label, look in policies.items()}
    height_in = 2.5 if len(names) <= 3 else 1.9
    return panels(names[:MAX_PANELS], legend, height_in, columns=2 if len(names) == 4 else 3)


def _left_out(names: Sequence[str]) -> str:
    if len(names) <= MAX_PANELS:
        return ""
    return f" Only the first {MAX_PANELS} of {len(names)} groups are drawn."
