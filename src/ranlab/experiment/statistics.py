"""Means over episodes, with 95% Student-t intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ranlab.core.problem import Metric


def intervals(samples: pd.DataFrame, by: list[str]) -> dict[str, pd.DataFrame]:
    """`mean`, `low` and `high` of every other column. Missing samples are left out."""
    groups = samples.groupby(by, sort=False)
    mean = groups.mean()
    margin = groups.sem() * stdtrit(np.maximum(groups.count() - 1, 1), 0.975)
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def summarise(episodes: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """A row per policy and group, with the columns `METRIC`, `METRIC_low` and `METRIC_high`."""
    names = [name for name in metrics if name in episodes]
    ends = intervals(episodes[["policy", "group", *names]], ["policy", "group"])
    return pd.DataFrame(
        {
            name + suffix: ends[end][name].clip(*metrics[name].bounds)
            for name in names
            for end, suffix in (("mean", ""), ("low", "_low"), ("high", "_high"))
        }
    )


def paired_differences(episodes: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each policy minus the baseline, episode by episode. A row per policy and metric."""
    values = episodes.set_index(["policy", "episode"])
    differences = values.sub(values.loc[baseline], level="episode").droplevel("episode")
    ends = intervals(differences.reset_index(), ["policy"])
    stacked = {end: table.stack(future_stack=True) for end, table in ends.items()}
    return pd.DataFrame(stacked).rename_axis(["policy", "metric"])
