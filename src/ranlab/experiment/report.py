"""The report: one offline HTML file, and its figures as files of their own."""

import base64
import io
import math
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path, PureWindowsPath

import jinja2
import pandas as pd

from ranlab.core import plotting
from ranlab.core.advice import Advice, Gains
from ranlab.core.problem import Metric, Plot
from ranlab.core.schema import EVERYONE
from ranlab.experiment.comparison import CURVE, POLICY, TRAINED, Comparison
from ranlab.experiment.learning_curve import training_plots
from ranlab.experiment.toml_text import inline, to_toml


@dataclass(frozen=True)
class Cell:
    value: str = "–"
    interval: str = ""
    mark: str = ""
    """A CSS class: "best" in a column, or "better", "worse" or "level" against the best policy."""


Column = dict[str, Cell]
"""By policy."""
Table = dict[Metric, Column]


def write_report(result: Comparison, folder: Path) -> None:
    """Write `report.html`, and each of its figures as `figures/NAME.pdf` and `.png`."""
    problem, scenario = result.case.problem, result.case.scenario
    with plotting.style():
        summary = result.summary.assign(oracle=result.summary.index.isin(result.oracles))
        plots = problem.plots(scenario, summary.loc[result.ranking], result.tables)
        if CURVE in result.tables:
            plots = chain(training_plots(result), plots)
        figures = [(plot, save_figure(plot, folder)) for plot in plots]

    headline = {name: m for name, m in result.metrics.items() if m.headline}
    rest = {name: m for name, m in result.metrics.items() if not m.headline}
    objectives = {name: m for name, m in rest.items() if name.endswith("_met_share")}
    others = {name: m for name, m in rest.items() if name not in objectives}
    means = partial(table_of_means, outsiders=list(result.outsiders))
    groups = {
        name: means(rows.droplevel("group"), headline)
        for name, rows in result.by_group.groupby(level="group", sort=False)
        if name != EVERYONE
    }
    advised = result.advice.figures if result.advice else []
    page = template(__package__, "report.html").render(
        result=result,
        ranking=result.ranking,
        outsiders=result.outsiders,
        ranked="score" in result.metrics,
        description=problem.describe(scenario),
        looks=plotting.looks(result.ranking),
        headline=means(result.summary, headline),
        differences=_differences(result, headline),
        gains=partial(_gains, metrics=headline),
        check=result.advice and shlex.join(_check(result, result.advice)),
        figures=[figure for figure in figures if figure[0].name not in advised],
        advice_figures=[figure for figure in figures if figure[0].name in advised],
        groups=groups if len(groups) > 1 else {},
        objectives=means(result.summary, objectives),
        others=means(result.summary, others),
        command=shlex.join(_command(result)) if _runs_from_shell(result) else None,
        # A report travels, and its reader has no use for the names of the sender's folders.
        scenario_text=to_toml(scenario, with_folders=False),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def template(package: str, name: str) -> jinja2.Template:
    """A page from a package's `templates` folder. It can include ours, such as `report.css`."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(p) for p in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["file_name"] = lambda path: PureWindowsPath(path).name  # Either slash.
    return environment.get_template(name)


def save_figure(plot: Plot, run_folder: Path) -> str:
    """Write the figure's files, and return it as a data URL."""
    folder = run_folder / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    if engine := plot.figure.get_layout_engine():  # Lay out once, and not for every format.
        engine.execute(plot.figure)
        plot.figure.set_layout_engine(None)
    plot.figure.savefig(folder / f"{plot.name}.png")
    plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
    svg = io.BytesIO()
    plot.figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def table_of_means(
    summary: pd.DataFrame, metrics: Mapping[str, Metric], outsiders: list[str]
) -> Table:
    """A column for each metric that is defined here."""
    return {
        metric: _mean_column(summary[[name, f"{name}_low", f"{name}_high"]], metric, outsiders)
        for name, metric in metrics.items()
        if summary[name].notna().any()
    }


def _mean_column(ends: pd.DataFrame, metric: Metric, outsiders: list[str]) -> Column:
    """Values that print alike are marked alike, and where all are the best, none is marked."""
    spec, means = f"z{metric.format}", ends.iloc[:, 0].drop(outsiders, errors="ignore").dropna()
    shown = means.map(lambda mean: format(mean, spec))
    best = format(means.min() if metric.better == "lower" else means.max(), spec)
    leaders = shown.index[shown == best] if metric.better and shown.nunique() > 1 else []
    return {
        label: cell(mean, low, high, spec, "best" if label in leaders else "")
        for label, mean, low, high in ends.itertuples()
    }


def _differences(result: Comparison, metrics: Mapping[str, Metric]) -> Table:
    gaps = result.differences()
    return {
        metric: {
            label: cell(mean, low, high, f"+z{metric.format}", judge(low, high, metric))
            for label, mean, low, high in gaps.xs(name, level="metric").itertuples()
        }
        for name, metric in metrics.items()
    }


def _gains(gains: Gains, metrics: Mapping[str, Metric]) -> Table:
    """The rows are "Before", "After" and "Gain"."""

    def column(name: str, metric: Metric) -> Column:
        figures, spec = pd.Series(gains[name], dtype=float), f"z{metric.format}"
        mean, low, high = figures[["mean", "low", "high"]]
        mark = judge(low, high, replace(metric, better="higher"))
        return {
            when.title(): cell(figures[when], math.nan, math.nan, spec, "")
            for when in ("before", "after")
        } | {"Gain": cell(mean, low, high, f"+{spec}", mark)}

    return {metric: column(name, metric) for name, metric in metrics.items()}


def judge(low: float, high: float, metric: Metric) -> str:
    if math.isnan(low) or metric.better is None:
        return ""
    if low <= 0 <= high:
        return "level"
    return "better" if (low > 0) == (metric.better == "higher") else "worse"


def cell(mean: float, low: float, high: float, spec: str, mark: str) -> Cell:
    def text(value: float) -> str:
        return re.sub("^-", "−", format(value, spec))

    if math.isnan(mean):
        return Cell()
    if math.isnan(low):
        return Cell(text(mean), mark=mark)
    return Cell(text(mean), f"{text(low).strip('+%')} to {text(high).strip('+')}", mark)


def _runs_from_shell(result: Comparison) -> bool:
    """A function or a label that was passed in Python has no name on the command line."""
    known = result.case.problem.policies()
    return all(
        spec.partition(":")[0] in known or ".py:" in spec or ".safetensors" in spec
        for spec in _specs(result)
    )


def _specs(result: Comparison) -> Iterator[str]:
    for label, run in result.policies.items():
        if label == TRAINED and CURVE in result.tables:
            label = ":".join([POLICY, *(f"{k}={v:g}" for k, v in run.parameters.items())])
        yield label


def _same_episodes(result: Comparison) -> Iterator[str]:
    yield from ("ranlab", "compare", "scenario.toml")
    yield from ("--episodes", str(result.episodes), "--seed", str(result.seed))


def _check(result: Comparison, advice: Advice) -> Iterator[str]:
    yield from (*_same_episodes(result), "-p", advice.follower)
    for key, value in advice.overrides.items():
        text = "" if value is None else value if isinstance(value, str) else inline(value)
        yield from ("--set", f"{key}={text}")


def _command(result: Comparison) -> Iterator[str]:
    yield from _same_episodes(result)
    if result.tune:
        yield "--tune"
    for spec in _specs(result):
        yield from ("-p", spec)
