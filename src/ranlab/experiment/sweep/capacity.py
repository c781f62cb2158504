"""How far a setting can be raised while a metric still meets its target."""

import math
from typing import Any

import pandas as pd

from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.experiment.sweep.file import CapacityTable


def capacities(
    question: CapacityTable, point: list[str], runs: pd.DataFrame, summary: pd.DataFrame
) -> pd.DataFrame:
    """The largest value of the grid up to which every value meets the target, or NaN if none.

    `capacity` judges by the mean, `low` by the worse end of its interval and `high` by the better.
    `is_open` says that the next value has no result, so that the capacity may be higher, and
    `is_high_open` says the same of `high`. `at_smallest` is the mean at the smallest value.
    """
    by = [*(name for name in point if name != question.setting), "policy"]
    chosen = summary[(summary["metric"] == question.metric) & (summary["group"] == question.group)]
    tried = runs.assign(done=runs["status"] == "done")
    tried = tried.groupby([*point, "policy"], sort=False, as_index=False)["done"].any()
    worse, better = ("low", "high") if question.at_most is None else ("high", "low")
    answers: list[dict[str, Any]] = []
    for names, rows in tried.merge(chosen, how="left").groupby(by, sort=False):
        # A finished run without the metric, such as one with no users, says nothing either way.
        rows = rows[rows["mean"].notna() | ~rows["done"]].sort_values(question.setting)
        answer, is_open = dict(zip(by, names, strict=True)), {}
        for name, end in (("capacity", "mean"), ("low", worse), ("high", better)):
            meets = _meets(question, rows[end]) & rows["breach"].isna()
            count = int(meets.cummin().sum())
            answer[name] = rows[question.setting].iloc[count - 1] if count else math.nan
            is_open[name] = count == len(rows) or not rows["done"].iloc[count]
        answer |= {"is_open": is_open["capacity"], "is_high_open": is_open["high"]}
        answers.append(answer | {"at_smallest": next(iter(rows["mean"]), math.nan)})
    return pd.DataFrame(answers)


def capacity_text(row: Any, question: CapacityTable, metric: Metric) -> tuple[str, str]:
    """A row's capacity, and the range that its intervals allow."""

    def text(value: float) -> str:
        return "none" if math.isnan(value) else f"{value:g}"

    if math.isnan(row["capacity"]) and row["is_open"]:
        return "–", ""
    low, high = text(row["low"]), text(row["high"])
    value = text(row["capacity"]) + " or more" * row["is_open"]
    span = "" if low == high else f"{low} to {high}" + " or more" * row["is_high_open"]
    if not math.isnan(row["capacity"]):
        return value, span
    mean = row["at_smallest"]
    why = "it breaks a constraint" if _meets(question, mean) else format(mean, metric.format)
    return value, "; ".join(filter(None, (span, f"fails already at the smallest value ({why})")))


def _meets(question: CapacityTable, values: Any) -> Any:
    return values >= question.target if question.at_most is None else values <= question.target


def capacity_title(question: CapacityTable, metric: Metric) -> str:
    side = "at least" if question.at_most is None else "at most"
    target = f"{100 * question.target:g}%" if "%" in metric.format else f"{question.target:g}"
    whose = "" if question.group == EVERYONE else f" of {question.group}"
    return f"The largest {question.setting} that keeps {question.metric}{whose} {side} {target}"
