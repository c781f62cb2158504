"""Who got which resources, slot by slot, at the start of one episode."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from ranlab.core.plotting import INK, MUTED, key, label_edges, panels
from ranlab.core.problem import Plot
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.tally import GRID_SLOTS

MAX_POLICIES = 4

# From Paul Tol's colour-blind-safe sets: unlike the policies' colours, and light enough to mark.
_GROUP_COLOURS = (
    "#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff",
    "#aaaa00", "#aa4499", "#bbcc33", "#4477aa", "#228833", "#cc3311",
)  # fmt: skip
_OTHER_GROUPS, _UPLINK, _IDLE = "#999999", "#dddddd", "#ffffff"


def resource_grid(
    scenario: SchedulingScenario, grants: pd.DataFrame, ranking: Sequence[str]
) -> Iterator[Plot]:
    if grants.empty:
        return
    grants = grants[grants["episode"] == grants["episode"].min()]
    cell, names = scenario.cell, [group.name for group in scenario.groups]
    rbgs = len(cell.rbg_prbs)
    slots = min(GRID_SLOTS, scenario.total_slots - scenario.warmup_slots)
    pattern = np.array(list(cell.tdd_pattern or "D"))
    uplink = pattern[(scenario.warmup_slots + np.arange(slots)) % len(pattern)] == "U"
    background = to_rgba_array([_UPLINK if up else _IDLE for up in uplink])
    by_user = len(names) == 1  # A single colour would show nothing.
    shade = grants["user"] % len(_GROUP_COLOURS) if by_user else grants["group"].map(names.index)
    palette = to_rgba_array([*_GROUP_COLOURS, _OTHER_GROUPS])
    grants = grants.assign(shade=shade.astype(int).clip(upper=len(_GROUP_COLOURS)))

    places = np.linspace(0, len(ranking) - 1, min(len(ranking), MAX_POLICIES))
    shown = [ranking[round(place)] for place in places]
    legend = _legend([] if by_user else names, uplink.any())
    figure, axes = panels(shown, legend, height_in=1.8 if rbgs < 70 else 2.8, columns=2)
    for label, ax in zip(shown, axes, strict=True):
        own = grants[grants["policy"] == label]
        image = np.tile(background, (rbgs, 1, 1))
        image[own["rbg"], own["slot"]] = palette[own["shade"]]
        extent = (0, slots * cell.slot_ms, 0, rbgs)
        ax.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
        ax.vlines(np.arange(1, slots) * cell.slot_ms, 0, rbgs, color="white", linewidth=0.4)
        again = own[own["retransmission"]]
        middle_ms = (again["slot"] + 0.5) * cell.slot_ms
        ax.vlines(middle_ms, again["rbg"], again["rbg"] + 1, color=INK, linewidth=1.2)
        ax.grid(False)
        ax.spines[:].set_visible(True)
        ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    label_edges(axes, "Time (ms)", "PRB" if cell.allocation == "prb" else "RBG")

    caption = f"Who was served in the first {slots} scored slots of one episode."
    if by_user:
        repeats = scenario.groups[0].count > len(_GROUP_COLOURS)
        caption += f" Colours tell users apart{', though some share one' if repeats else ''}."
    if len(shown) > 1:
        caption += " Every policy met the same channels and arrivals."
    if len(shown) < len(ranking):
        caption += f" These {len(shown)} span the table from its first row to its last."
    yield Plot("resource-grid", "The resource grid", caption, figure)


def _legend(groups: Sequence[str], has_uplink: bool) -> dict[str, Artist]:
    """The brackets set our own entries apart from users' groups, which may have any name."""
    colours = zip(groups, _GROUP_COLOURS, strict=False)
    legend: dict[str, Artist] = {name: Patch(color=colour) for name, colour in colours}
    if len(groups) > len(_GROUP_COLOURS):
        legend["(other groups)"] = Patch(color=_OTHER_GROUPS)
    legend["(idle)"] = Patch(facecolor=_IDLE, edgecolor=MUTED, linewidth=0.5)
    if has_uplink:
        legend["(uplink)"] = Patch(color=_UPLINK)
    legend["(retransmission)"] = key(color=INK, marker="|", ms=7, mew=1.2, linestyle="none")
    return legend
