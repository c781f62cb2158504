"""From a tally to tables of metrics."""

import math

import numpy as np
import pandas as pd

from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.problems.power.simulator import Links
from ranlab.problems.power.tally import Tally
from ranlab.radio.fairness import jain_index

METRICS = {
    "score": Metric(
        "Score",
        "The utility: the weighted sum of the links' mean rates, or of their logarithms.",
        ".3f",
        bounds=(-math.inf, math.inf),
        headline=True,
    ),
    "sum_rate": Metric(
        "Sum rate (bit/s/Hz)", "Of all links, without their weights.", ".3f", headline=True
    ),
    "worst_rate": Metric(
        "Worst link (bit/s/Hz)", "The lowest mean rate in an episode.", ".3f", headline=True
    ),
    "mean_power": Metric(
        "Mean power",
        "Of all links together, in the unit of max_power.",
        "#.4g",
        None,
        headline=True,
    ),
    "constraint_violation": Metric(
        "Constraint violation",
        "By how much the worst average constraint is missed, as a share of its limit.",
        ".1%",
        "lower",
        headline=True,
    ),
    "jain_index": Metric(
        "Jain's index", "Of the links' mean rates. 1 if all are equal.", ".3f", bounds=(0, 1)
    ),
    "active_links": Metric(
        "Active links",
        "In a slot, those with more than a thousandth of an equal share of power.",
        ".1f",
        None,
    ),
}


def tables(simulator: Links, tally: Tally, max_power: float) -> dict[str, pd.DataFrame]:
    rates, power = np.asarray(tally.rates), max_power * np.asarray(tally.power)
    links, count = rates.shape
    episodes = {
        "episode": np.arange(count),
        "group": EVERYONE,
        "score": simulator.score(tally),
        "sum_rate": rates.sum(0),
        "worst_rate": rates.min(0),
        "mean_power": power.sum(0),
        "constraint_violation": np.max(list(simulator.excess(tally).values()), 0, initial=0),
        "jain_index": jain_index(rates, np.ones_like(rates, bool)),
        "active_links": np.maximum(links - tally.silent.sum(0), 0),
    }
    per_link = {
        "episode": np.tile(np.arange(count), links),
        "link": np.repeat(np.arange(links), count),
        "weight": np.ravel(tally.weights),
        "rate_bps_hz": rates.ravel(),
        "mean_power": power.ravel(),
    }
    return {"episodes": pd.DataFrame(episodes), "links": pd.DataFrame(per_link)}
