"""A sweep's report: one offline HTML file, and its figures as files of their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from ranlab.core import plotting
from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.experiment.report import Cell, Table, cell, judge, save_figure, table_of_means, template
from ranlab.experiment.sweep.capacity import capacity_text, capacity_title
from ranlab.experiment.sweep.plan import describe_point
from ranlab.experiment.sweep.plots import plots
from ranlab.experiment.sweep.result import ENDS, Sweep

_MOST_POINTS_SHOWN = 100

_GAP = Metric("Score minus best", "Over all users, paired by seed and episode.", better=None)
_TRAINING = Metric("Training (s)", "The mean over seeds.", better=None)


@dataclass(frozen=True)
class Standing:
    """The table of one point."""

    title: str
    labels: list[str]
    notes: dict[str, str]
    columns: Table


def write_report(result: Sweep, folder: Path) -> None:
    looks = plotting.looks(result.runs["policy"].unique())
    with plotting.style():
        figures = [(plot, save_figure(plot, folder)) for plot in plots(result, looks)]
    question = result.file.capacity
    page = template(__package__, "sweep.html").render(
        result=result,
        looks=looks,
        outsiders={},
        points=len(result.runs.drop_duplicates(result.point)),
        figures=figures,
        question=question and capacity_title(question, result.problem.metrics[question.metric]),
        capacity=_capacity(result),
        standings=list(islice(_standings(result), _MOST_POINTS_SHOWN)),
        explained=[*result.plotted.values(), _GAP],
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _capacity(result: Sweep) -> Table:
    """A column for each combination of the other settings."""
    if (question := result.file.capacity) is None or result.capacity is None:
        return {}
    metric = result.problem.metrics[question.metric]
    by, columns = [key for key in result.point if key in result.capacity], {}
    for values, rows in result.capacity.groupby(by, sort=False):
        heading = Metric(describe_point(dict(zip(by, values, strict=True))), "", better=None)
        cells = {
            row["policy"]: Cell(*capacity_text(row, question, metric)) for _, row in rows.iterrows()
        }
        columns[heading] = dict.fromkeys(result.runs["policy"], Cell()) | cells
    return columns


def _standings(result: Sweep) -> Iterator[Standing]:
    gaps = result.differences()
    gaps = gaps[(gaps["metric"] == "score") & (gaps["group"] == EVERYONE)]
    for values, rows in result.summary.groupby(result.point, sort=False):
        about = rows.drop_duplicates("policy").set_index("policy")
        notes = dict.fromkeys(about.index[about["breach"].notna()], "breaks a constraint")
        notes |= dict.fromkeys(about.index[about["oracle"]], "oracle")
        scores = _wide(rows, EVERYONE, ["score"])["score"]
        ranking = scores.sort_values(ascending=False, kind="stable").index
        labels = sorted(ranking, key=lambda label: label in notes)
        wide = _wide(rows, result.file.plot.group, list(result.plotted))
        columns = table_of_means(wide, result.plotted, list(notes))
        own = gaps[
            (gaps[result.point] == list(values)).all(axis=1) & (gaps["policy"] != gaps["minus"])
        ]
        if len(own):
            score = result.metrics["score"]
            columns[_GAP] = dict.fromkeys(labels, Cell()) | {
                label: cell(mean, low, high, f"+z{score.format}", judge(low, high, score))
                for label, mean, low, high in own[["policy", *ENDS]].itertuples(index=False)
            }
        if about["train_s"].notna().any():
            seconds = about["train_s"].items()
            columns[_TRAINING] = {
                k: Cell() if pd.isna(s) else Cell(f"{s:,.0f}") for k, s in seconds
            }
        title = describe_point(dict(zip(result.point, values, strict=True)))
        yield Standing(title, labels, notes, columns)


def _wide(rows: pd.DataFrame, group: str, metrics: list[str]) -> pd.DataFrame:
    """A row per policy, with the columns `METRIC`, `METRIC_low` and `METRIC_high`."""
    own = rows[rows["group"] == group].set_index("policy")
    columns = {
        name + suffix: own.loc[own["metric"] == name, end]
        for name in metrics
        for end, suffix in zip(ENDS, ("", "_low", "_high"), strict=True)
    }
    return pd.DataFrame(columns, index=rows["policy"].unique())
