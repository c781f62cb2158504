"""From a tally to a table of metrics, for all users and for each class."""

import math

import numpy as np
import pandas as pd

from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.problems.nokia_tfra.schema import CLASSES, PRBS
from ranlab.problems.nokia_tfra.tally import Tally

METRICS = {
    "score": Metric(
        "Score", "The mean reward per step.", ".1f", bounds=(-math.inf, 0), headline=True
    ),
    "queued_kbit": Metric(
        "Queued (kbit)", "In the buffers at the end of a TTI.", ".1f", None, headline=True
    ),
    "overdue_kbit": Metric(
        "Overdue (kbit)",
        "The part of that which is past its budget.",
        ".2f",
        "lower",
        headline=True,
    ),
    "overflow_rate": Metric(
        "Overflow",
        "Packets dropped at a full buffer. The score does not charge for them.",
        ".2%",
        "lower",
        bounds=(0, 1),
        headline=True,
    ),
}


def tables(tally: Tally, steps: int) -> dict[str, pd.DataFrame]:
    """A row per episode and group. The classes' scores add up to the whole."""
    cost, queued, overdue, arrived, dropped = (
        pd.Series(np.vstack([per_class.sum(0), per_class]).ravel())
        for per_class in (
            tally.cost_bits,
            tally.queued_bits,
            tally.overdue_bits,
            tally.arrived_packets,
            tally.dropped_packets,
        )
    )
    groups = [EVERYONE, *(kind.name for kind in CLASSES)]
    episodes, ttis = len(tally.faults), steps // PRBS
    table = pd.DataFrame(
        {
            "episode": np.tile(np.arange(episodes), len(groups)),
            "group": np.repeat(groups, episodes),
            "score": 0 - cost / steps,
            "queued_kbit": queued / ttis / 1000,
            "overdue_kbit": overdue / ttis / 1000,
            "overflow_rate": dropped / arrived,
        }
    )
    return {"episodes": table}
