"""Cells, users and loads, before and after balancing."""

from collections.abc import Iterator, Mapping
from itertools import takewhile, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Wedge
from scipy.spatial import KDTree

from ranlab.core.plotting import INK, MUTED, key, label_edges, looks, panels, percent, shorten
from ranlab.core.problem import Plot
from ranlab.problems.balancing.placement import facing
from ranlab.problems.balancing.plots.colours import load_colours

_XY, _LOAD = ["x_m", "y_m"], "busy_period_load"
_FEW_CELLS = 30
"""Up to this many, a line joins each user to its cell."""
_NAMED = 12
_MOVED = "#175fa3"
_MARKS = "A wedge is a sector, a mark's size means nothing, and a black cell is overloaded."


def maps(
    summary: pd.DataFrame, cells: pd.DataFrame, users: pd.DataFrame, names: Mapping[str, str]
) -> Iterator[Plot]:
    cells, users = cells[cells["episode"] == 0], users[users["episode"] == 0]
    mapped = summary[summary.index.isin(cells["policy"])]
    if mapped.empty:
        return
    labels, note = _before_and_after(mapped)
    prefixes = ["Before: ", "After: "] if len(labels) > 1 else [""]
    titles = [prefix + names[label] for prefix, label in zip(prefixes, labels, strict=True)]
    loads = [cells[cells["policy"] == label].reset_index(drop=True) for label in labels]
    crowds = [users[users["policy"] == label].reset_index(drop=True) for label in labels]
    caption = (
        "The first episode: each cell's mean load in the busiest period, and up to 2,000 users at "
        f"its end. {_MARKS} A policy here follows the load, unlike fixed offsets.{note}"
    )
    yield Plot("maps", "Live control: cells, users and load", caption, _maps(titles, loads, crowds))
    caption = f"The mean loads of the same episode and period, {_shown(loads[0])}."
    yield Plot("busiest", "Live control: the busiest cells", caption, _busiest(titles, loads))


def plan_maps(cells: pd.DataFrame) -> Iterator[Plot]:
    """The same for the recommended offsets, whose users differ from episode to episode."""
    titles = ["Configured offsets", "Recommended offsets"]
    loads = [cells.assign(**{_LOAD: cells[f"load_{when}"]}) for when in ("before", "after")]
    caption = (
        f"Mean loads over all episodes in the busiest period, {_shown(cells)}. They lie below the "
        "peak load, which is that of whichever cell is busiest at each moment."
    )
    yield Plot(
        "plan-busiest", "What they do to the busiest cells", caption, _busiest(titles, loads)
    )
    caption = f"The same loads, in every cell. {_MARKS}"
    yield Plot("plan-maps", "Where they move the load", caption, _maps(titles, loads, []))


def _shown(cells: pd.DataFrame) -> str:
    return f"in {min(_NAMED, len(cells))} of {len(cells):,} cells"


def _before_and_after(summary: pd.DataFrame) -> tuple[list[str], str]:
    """An oracle is mapped only for want of a second policy that can be deployed."""
    deployable = summary.index[~summary["oracle"]]
    ranked = list(deployable if len(deployable) > 1 else summary.index)
    if len(ranked) == 1:
        return ranked, ""
    if "none" in ranked:
        after = next(label for label in ranked if label != "none")
        is_worse = summary["score"][after] < summary["score"]["none"]
        return ["none", after], " Even the best other policy scores below none." * bool(is_worse)
    pair = summary.loc[ranked, "score"].sort_values(kind="stable").index
    return [pair[0], pair[-1]], " The policy none did not run, so the worst one stands for before."


def _maps(titles: list[str], loads: list[pd.DataFrame], crowds: list[pd.DataFrame]) -> Figure:
    points_km = pd.concat([table[_XY] for table in (loads[0], *crowds[:1])]).to_numpy() / 1000
    span_km = max(np.ptp(points_km, axis=0).max(), 0.02)
    low, high = points_km.min(0) - 0.05 * span_km, points_km.max(0) + 0.05 * span_km
    dot = {"marker": "o", "linestyle": "none", "markersize": 2.5}
    legend = {"A user": key(color=MUTED, **dot)}
    if not crowds:
        legend = {"A cell": key(color=INK, marker="o", mfc="white", linestyle="none")}
    elif len(titles) > 1:
        legend["A user whom another cell now serves"] = key(color=_MOVED, **dot)
    width, height = high - low
    is_dense = bool(crowds) and len(loads[0]) > _FEW_CELLS
    is_stacked = width > 1.7 * height or (is_dense and width > 0.6 * height)
    height_in = np.clip((5.6 if is_stacked else 2.85) * height / width, 1, 4.6) + 0.75
    figure, axes = panels(titles, legend, height_in, columns=1 if is_stacked else 2)
    for ax, cells, users in zip_longest(axes, loads, crowds):
        centres_km = _draw_cells(ax, cells, span_km)
        if users is not None:
            serving = pd.Index(cells["cell"]).get_indexer(users["cell"])
            moved = (users["cell"] != crowds[0]["cell"]).to_numpy()
            ends_km = None if is_dense else centres_km[serving]
            _draw_users(ax, users[_XY].to_numpy() / 1000, moved, ends_km)
        _name_cells(ax, cells, centres_km, (low + high) / 2, span_km / (1 + 0.6 * is_stacked))
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.grid(False)
    label_edges(axes, "East (km)", "North (km)")
    bar = figure.colorbar(
        load_colours(),
        ax=axes,
        extend="max",
        shrink=0.5 if is_stacked else 0.8,
        aspect=30,
        pad=0.02,
    )
    bar.set_label("Load")
    bar.ax.yaxis.set_major_formatter(percent)
    return figure


def _draw_cells(ax: Axes, cells: pd.DataFrame, span_km: float) -> np.ndarray:
    """Returns the middle of each cell's mark. Marks shrink where the sites stand close."""
    xy_km, azimuth_deg = cells[_XY].to_numpy() / 1000, cells["azimuth_deg"].to_numpy()
    sites, site, sharing = np.unique(xy_km, axis=0, return_inverse=True, return_counts=True)
    room_km = KDTree(sites).query(xy_km, [2])[0][:, 0] / 2
    most_km = span_km / np.where(np.isnan(azimuth_deg), 30, 18 + len(sites) / 3)
    room_km = np.minimum(room_km, 1.5 * np.median(room_km))  # A lone site must not draw the eye.
    radius_km = np.clip(0.9 * room_km, span_km / max(45, 7 * np.sqrt(len(sites))), most_km)
    half_deg = np.minimum(180 / sharing[site], 60)
    marks = [
        Circle(at, r) if np.isnan(aim) else Wedge(at, r, 90 - aim - half, 90 - aim + half)
        for at, r, aim, half in zip(xy_km, radius_km, azimuth_deg, half_deg, strict=True)
    ]
    order = np.argsort(cells[_LOAD].to_numpy())  # Where marks overlap, the busiest is on top.
    ax.add_collection(
        PatchCollection(
            [marks[cell] for cell in order],
            facecolors=load_colours().to_rgba(cells[_LOAD].to_numpy()[order]),
            edgecolors=INK,
            linewidths=min(0.6, 3 / np.sqrt(len(cells))),
            zorder=3,
            rasterized=len(cells) > 500,
        )
    )
    return xy_km + 0.6 * radius_km[:, None] * facing(azimuth_deg)


def _draw_users(ax: Axes, xy_km: np.ndarray, moved: np.ndarray, ends_km: np.ndarray | None) -> None:
    is_crowd, colours = len(xy_km) > 500, np.where(moved, _MOVED, MUTED)
    if ends_km is not None:
        links = list(np.stack([xy_km, ends_km], 1))
        alpha = np.where(moved, 0.6, 0.25) / (1 + is_crowd)
        ax.add_collection(
            LineCollection(links, colors=colours, alpha=alpha, lw=0.4, rasterized=is_crowd)
        )
    sizes = np.where(moved, 7, 3) / (1 + is_crowd)
    x_km, y_km = xy_km.T
    ax.scatter(x_km, y_km, s=sizes, c=colours, linewidths=0, zorder=3.5, rasterized=is_crowd)


def _name_cells(
    ax: Axes, cells: pd.DataFrame, centres_km: np.ndarray, middle_km: np.ndarray, span_km: float
) -> None:
    """The busiest first, and none that would cover another's name."""
    taken: list[tuple[float, float, float]] = []
    names = _short_names(cells["cell"], 14)
    for cell in cells[_LOAD].nlargest(_NAMED if len(cells) <= _NAMED else 3).index:
        text = f"{names[cell]}: {cells[_LOAD][cell]:.0%}"
        # A name points to the middle of the map, so that it stays inside.
        side = 1 if centres_km[cell, 0] < middle_km[0] else -1
        x, y = centres_km[cell] / span_km
        left, right = sorted([x, x + side * (0.04 + 0.025 * len(text))])
        if any(left < end and start < right and abs(y - at) < 0.05 for start, end, at in taken):
            continue
        taken.append((left, right, y))
        ax.annotate(
            text,
            centres_km[cell],
            (9 * side, 5),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            fontsize=7,
            zorder=4,
            bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1},
            arrowprops={"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2},
        )


def _short_names(ids: pd.Series, most: int) -> pd.Series:
    """Long ids first lose the start and the end that they all share."""
    if ids.str.len().max() > most:
        if (start := _shared_length(ids)) > 3:
            ids = "…" + ids.str[start:]
        if (end := _shared_length(ids.str[::-1])) > 3:
            ids = ids.str[:-end] + "…"
    return ids.map(lambda text: shorten(text, most))


def _shared_length(texts: pd.Series) -> int:
    columns = zip(*texts, strict=False)
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, columns)))


def _busiest(titles: list[str], loads: list[pd.DataFrame]) -> Figure:
    """The cells that are busiest on either map, so that a new hotspot shows too."""
    both = pd.concat([cells[_LOAD] for cells in loads], axis=1, keys=titles)
    shown = both.loc[both.max(axis=1).nlargest(_NAMED).index].sort_values(titles[0])
    colours = [MUTED, looks(titles[:1])[titles[0]].colour][-len(titles) :]
    points: dict[str, dict[str, Any]] = {
        title: {"color": colour, "marker": "o", "linestyle": "none"}
        for title, colour in zip(titles, colours, strict=True)
    }
    legend = {title: key(**point) for title, point in points.items()}
    figure, (ax,) = panels([""], legend, height_in=0.6 + 0.17 * len(shown))
    rows = range(len(shown))
    ax.hlines(rows, shown.min(axis=1), shown.max(axis=1), color=MUTED, linewidth=0.8)
    for title, point in points.items():
        ax.plot(shown[title], rows, **point)
    ax.set_yticks(rows, _short_names(loads[0]["cell"], 40)[shown.index])
    ax.set(xlabel="Load", ylabel="Cell", xlim=(0, None), ylim=(-0.6, len(shown) - 0.4))
    ax.xaxis.set_major_formatter(percent)
    return figure
