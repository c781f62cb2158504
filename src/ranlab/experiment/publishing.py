"""A comparison as a paper shows it: chosen policies under chosen names, with their intervals."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranlab.core import plotting
from ranlab.core.errors import check_known
from ranlab.core.problem import Metric

Chosen = Sequence[str] | Mapping[str, str]
"""Policies, in order, or the same keyed by the names to show."""

_COLUMN_IN = 3.5
_HERE = "this comparison"


def rows_of(summary: pd.DataFrame, policies: Chosen) -> pd.DataFrame:
    policies = [policies] if isinstance(policies, str) else policies
    named = policies if isinstance(policies, Mapping) else {name: name for name in policies}
    for label in named.values():
        check_known(label, summary.index.tolist(), _HERE)
    return summary.loc[list(named.values())].set_axis(list(named))


def table(rows: pd.DataFrame, metrics: Mapping[str, Metric], names: Sequence[str]) -> pd.DataFrame:
    def texts(name: str) -> list[str]:
        spec = f"z{metrics[name].format}"
        return [_text(mean, low, high, spec) for mean, low, high in _ends(rows, name).to_numpy()]

    for name in names:
        check_known(name, metrics, _HERE)
    return pd.DataFrame({metrics[name].label: texts(name) for name in names}, rows.index)


def plot(
    rows: pd.DataFrame,
    metrics: Mapping[str, Metric],
    x: str,
    y: str | None,
    ax: Axes | None,
    out: str | Path | None,
) -> Axes:
    for name in (x, y or x):
        check_known(name, metrics, _HERE)
    with plotting.style() if ax is None else rc_context({"pdf.fonttype": 42}):
        if ax is None:
            height_in = 2.7 if y else 0.6 + 0.22 * len(rows)
            ax = Figure(figsize=(_COLUMN_IN, height_in), layout="constrained").add_subplot()
        _draw(ax, rows, metrics, x, y)
        if out is not None:
            cast(Figure, ax.get_figure(root=True)).savefig(out)
    return ax


def _draw(
    ax: Axes, rows: pd.DataFrame, metrics: Mapping[str, Metric], x: str, y: str | None
) -> None:
    """With one metric, each policy has a line of its own. With two, it is a point among others."""
    places = pd.DataFrame({end: range(len(rows)) for end in ("mean", "low", "high")}, rows.index)
    across, up = _ends(rows, x), _ends(rows, y) if y else places
    points = [
        plotting.point_with_intervals(ax, across.loc[label], up.loc[label], look)
        for label, look in plotting.looks(rows.index).items()
    ]
    for axis, name in (ax.xaxis, x), (ax.yaxis, y):
        if name:
            axis.set_label_text(metrics[name].label)
            if metrics[name].format.endswith("%"):
                axis.set_major_formatter(plotting.percent)
    if y:
        ax.legend(points, rows.index, frameon=True)  # Or its markers would pass for data.
    else:
        ax.set_yticks(range(len(rows)), rows.index)
        ax.set_ylim(len(rows) - 0.5, -0.5)


def _ends(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    return rows[[name, f"{name}_low", f"{name}_high"]]


def _text(mean: float, low: float, high: float, spec: str) -> str:
    if pd.isna(mean):
        return "–"
    interval = "" if pd.isna(low) else f" [{low:{spec}}, {high:{spec}}]".replace("%", "")
    return f"{mean:{spec}}{interval}"
