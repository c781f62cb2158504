"""The metrics, and the tables that a batch of episodes adds to a comparison."""

import math

import numpy as np
import pandas as pd

from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.data.offsets import DAY_MIN
from ranlab.problems.balancing.simulator import Balancing
from ranlab.problems.balancing.tally import TOTALS, Tally


def _cost(
    label: str, meaning: str, format: str, most: float = math.inf, headline: bool = True
) -> Metric:
    return Metric(label, meaning, format, "lower", (0, most), headline)


METRICS = {
    "score": Metric(
        "Score",
        "By default −peak load − blocked share − 0.02 · handovers per user and minute.",
        ".4f",
        bounds=(-math.inf, 0),
        headline=True,
    ),
    "peak_load": _cost("Peak load", "The busiest cell's load, averaged over time.", ".1%"),
    "load_std": _cost("Load deviation", "The standard deviation of the cells' loads.", ".1%"),
    "blocked_share": _cost("Blocked demand", "The share of demand that is not served.", ".2%", 1),
    "handovers_per_user_min": _cost(
        "Handovers /user/min", "Changes of cell, per user and minute.", ".3f"
    ),
    "handover_failure_rate": _cost(
        "Failed handovers", "Refused admissions and broken links, over all attempts.", ".1%", 1
    ),
    "ping_pongs_per_user_min": _cost(
        "Ping-pongs /user/min", "Quick returns to the previous cell.", ".3f", headline=False
    ),
    "mean_load": _cost(
        "Mean load", "Over all cells. It rises as users move to weaker ones.", ".1%", headline=False
    ),
    "demand_kbps": Metric("Demand (kbit/s)", "What a user asks for, on average.", ".1f", None),
    "overloaded_share": _cost(
        "Overloaded cells", "Those asked for more PRBs than they have.", ".2%", 1, headline=False
    ),
}


def tables(simulator: Balancing, tally: Tally) -> dict[str, pd.DataFrame]:
    places = {"cells": _cells(simulator, tally), "users": _users(simulator, tally)}
    if np.any(tally.total("bound")):  # A bound assigns nobody.
        places = {name: table.iloc[:0].copy() for name, table in places.items()}
    return measured(simulator, tally) | places


def measured(simulator: Balancing, tally: Tally) -> dict[str, pd.DataFrame]:
    """The metrics of whole `episodes`, and of their `periods`."""
    totals = np.asarray(tally.sums.totals)
    episodes, periods = totals.shape[:2]
    whole = {"episode": np.arange(episodes), "group": EVERYONE}
    each = {
        "episode": np.repeat(np.arange(episodes), periods),
        "start": np.tile(period_edges(periods)[:-1], episodes),
    }
    return {
        "episodes": _measured(simulator, whole, totals.sum(1)),
        "periods": _measured(simulator, each, totals.reshape(episodes * periods, -1)),
    }


def period_edges(periods: int) -> list[str]:
    """From 00:00 to 24:00."""
    minutes = range(0, DAY_MIN + 1, DAY_MIN // periods)
    return [f"{minute // 60:02}:{minute % 60:02}" for minute in minutes]


def _measured(simulator: Balancing, keys: dict, totals: np.ndarray) -> pd.DataFrame:
    metrics = simulator.metrics(totals)
    bound, steps, attempts = (totals[:, TOTALS.index(n)] for n in ("bound", "steps", "attempts"))
    metrics["handover_failure_rate"] = np.where(attempts, metrics["handover_failure_rate"], np.nan)
    if bound.any():
        metrics = dict.fromkeys(metrics, np.nan) | {"peak_load": bound / steps}
    return pd.DataFrame(keys | {name: metrics[name] for name in METRICS})


def _cells(simulator: Balancing, tally: Tally) -> pd.DataFrame:
    """A row per episode and cell."""
    load, steps = np.asarray(tally.sums.load), np.asarray(tally.total("steps"))
    episodes, busiest = len(load), np.argmax(simulator.network.day.levels)
    return pd.DataFrame(
        {
            "episode": np.repeat(np.arange(episodes), simulator.cells),
            "place_seed": np.repeat(tally.picture.seed, simulator.cells).astype(int),
            "cell": np.tile(simulator.ids, episodes),
            "x_m": tally.picture.cells_m[:, 0].ravel(),
            "y_m": tally.picture.cells_m[:, 1].ravel(),
            "azimuth_deg": np.tile(_azimuth_deg(simulator), episodes),
            "load": (load.sum(1) / steps.sum(1, keepdims=True)).ravel(),
            "busy_period_load": (load[:, busiest] / steps[:, busiest, None]).ravel(),
        }
    )


def _azimuth_deg(simulator: Balancing) -> np.ndarray:
    """Clockwise from north, or NaN for an omnidirectional cell."""
    layout = simulator.network.layout
    if layout is None or layout.antennas.facing is None:
        return np.full(simulator.cells, np.nan)
    east, north = np.asarray(layout.antennas.facing, float)
    return np.where(np.hypot(east, north) > 0, np.degrees(np.arctan2(east, north)) % 360, np.nan)


def _users(simulator: Balancing, tally: Tally) -> pd.DataFrame:
    """Up to 2,000 users of the batch's first episode, at the end of the busiest period."""
    x_m, y_m = tally.picture.users_m[0]
    cell = np.take(simulator.ids, np.asarray(tally.picture.serving[0], int))
    return pd.DataFrame({"episode": 0, "x_m": x_m, "y_m": y_m, "cell": cell})
