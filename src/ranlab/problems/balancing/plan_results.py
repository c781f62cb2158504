"""A plan of offsets in tables."""

import numpy as np
import pandas as pd

from ranlab.core.advice import Bench, Gains
from ranlab.problems.balancing.metrics import METRICS, period_edges
from ranlab.problems.balancing.network.layout import Layout

OFFSETS, PLAN, PLAN_CELLS = "offsets", "plan", "plan_cells"
FIGURES = ("plan", "plan-busiest", "plan-maps")
COLUMNS = [
    *("cell", "neighbour", "start", "end", "offset_db", "change_db"),
    *("cell_load_before", "cell_load_after", "neighbour_load_before", "neighbour_load_after"),
]

_ENDS = {"mean": "", "low": "_low", "high": "_high"}
_LARGEST = 10


def gains_by(key: str, before: pd.DataFrame, after: pd.DataFrame, bench: Bench) -> pd.DataFrame:
    """A row per value of `key`, and a column per figure and metric. A gain above 0 is good."""
    old, new = (table.set_index(["episode", key])[list(METRICS)] for table in (before, after))
    sign = [1 if metric.better == "higher" else -1 for metric in METRICS.values()]
    gain = ((new - old) * sign + 0).droplevel("episode").reset_index()  # Adding 0 clears −0.
    levels = {"before": old.groupby(key).mean(), "after": new.groupby(key).mean()}
    return pd.concat(levels | bench.intervals(gain, [key]), axis=1)


def plain(gains: pd.DataFrame) -> Gains:
    """From a column per metric to what JSON can hold."""
    return {
        name: {end: None if np.isnan(x) else float(x) for end, x in gains[name].items()}
        for name in METRICS
    }


def periods_table(gains: pd.DataFrame, changed: np.ndarray, busiest: int) -> pd.DataFrame:
    """A row per period. Plain `gain` is the fall in peak load."""
    edges = period_edges(len(gains))
    columns = {f"peak_load_{when}": (when, "peak_load") for when in ("before", "after")}
    for prefix, metric in (("gain", "peak_load"), ("score_gain", "score")):
        columns |= {prefix + suffix: (end, metric) for end, suffix in _ENDS.items()}
    figures = {name: gains[column].to_numpy() for name, column in columns.items()}
    marks = {"changed": changed, "busiest": np.arange(len(gains)) == busiest}
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:]} | figures | marks)


def busy_period(periods: pd.DataFrame) -> str | None:
    """As clock times, if the day has several."""
    busy = periods[periods["busiest"]].iloc[0]
    return f"{busy['start']} to {busy['end']}" if len(periods) > 1 else None


def offsets_table(
    configured_db: np.ndarray,
    plan_db: np.ndarray,
    layout: Layout,
    ids: tuple[str, ...],
    load_before: np.ndarray,
    load_after: np.ndarray,
) -> pd.DataFrame:
    """A row per directed pair and period whose offset changes, in the order of the cells.

    A missing row is read back as 0 dB, so an offset that stays at another value has one too.
    """
    period, pair = np.nonzero(np.asarray(layout.linked) & ((plan_db != 0) | (configured_db != 0)))
    ends = np.asarray(layout.pairs)[:, pair]
    cell, neighbour = np.concatenate([ends, ends[::-1]], axis=1)
    sign, period, pair = np.repeat([1, -1], len(pair)), np.tile(period, 2), np.tile(pair, 2)
    names, edges = np.array(ids, object), np.array(period_edges(len(plan_db)), object)
    columns = [
        *(names[cell], names[neighbour], edges[period], edges[period + 1]),
        *(sign * db[period, pair].astype(int) for db in (plan_db, plan_db - configured_db)),
        *(
            load[period, end].round(5)
            for end in (cell, neighbour)
            for load in (load_before, load_after)
        ),
    ]
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    return table.iloc[np.lexsort([period, neighbour, cell])].reset_index(drop=True)


def largest_changes(offsets: pd.DataFrame) -> pd.DataFrame:
    """Each in the direction in which users move. Among equals, the busiest cell comes first."""
    return offsets[offsets["change_db"] > 0].nlargest(_LARGEST, ["change_db", "cell_load_before"])


def cells_table(cells: pd.DataFrame, before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
    """A row per cell, with its mean load in the busiest period."""
    places = cells[["cell", "x_m", "y_m", "azimuth_deg"]].reset_index(drop=True)
    return places.assign(load_before=before, load_after=after)
