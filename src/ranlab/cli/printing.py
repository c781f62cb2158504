"""Results as text in a terminal. It imports no JAX, so that listing the studies is quick."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from ranlab.experiment.comparison import Comparison
    from ranlab.experiment.sweep.result import Sweep
    from ranlab.studies.frame.reproduction import Reproduction

_MOST_ROWS = 60


def _console() -> Console:
    """Users' names are printed as they are. In a pipe, nothing is wrapped to a guessed width."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    return console


def print_catalogue(catalogue: dict[str, dict[str, dict[str, str]]]) -> None:
    for problem, sections in catalogue.items():
        for section, entries in sections.items():
            print_list(f"{section.capitalize()} for {problem}", entries)


def print_list(title: str, entries: dict[str, str]) -> None:
    console = _console()
    console.print(title, style="bold")
    table = Table(box=None, show_header=False)
    table.add_column(style="cyan", no_wrap=True)
    for entry in entries.items():
        table.add_row(*entry)
    console.print(table, "")


def print_result(result: "Comparison", folder: Path, as_json: bool) -> None:
    from ranlab.experiment.comparison import CURVE, POLICY

    if as_json:
        _print_json(result.to_dict(), folder)
        return
    metrics = {name: metric for name, metric in result.metrics.items() if metric.headline}
    table = _table("Policy")
    for metric in metrics.values():
        table.add_column("\n".join(metric.label.rsplit(" ", 1)), justify="right", overflow="fold")
    for label in result.ranking:
        row = result.summary.loc[label]
        numbers = [_number(row[name], metric.format) for name, metric in metrics.items()]
        table.add_row(result.shown_as(label), *numbers)
    console = _console()
    console.print(table)
    console.print(f"\n{result.verdict}", style="bold")
    for caveat in result.caveats:
        console.print(caveat)
    for label, run in result.policies.items():
        if run.tuned:
            values = ",".join(f"{name}={run.parameters[name]:.9g}" for name in run.tuned)
            console.print(f"Tuned: {label}{',' if '=' in label else ':'}{values}", soft_wrap=True)
    if advice := result.advice:
        console.print(f"\n{advice.verdict}", style="bold")
        for note in advice.notes:
            console.print(note)
        if advice.file:
            console.print(f"{advice.title}: {folder / advice.file}", soft_wrap=True)
    if CURVE in result.tables:
        console.print(f"Policy: {folder / POLICY}", soft_wrap=True)
    console.print(f"Report, with all intervals: {folder / 'report.html'}", soft_wrap=True)


def print_sweep(result: "Sweep", folder: Path, as_json: bool) -> None:
    from ranlab.experiment.sweep.capacity import capacity_text, capacity_title

    if as_json:
        _print_json(result.to_dict(), folder)
        return
    console, means = _console(), result.means
    names = [key for key in result.point if result.runs[key].nunique() > 1]

    def keyed_table(keys: list[str], *headings: str) -> Table:
        table = _table(keys[0])
        for key in keys[1:]:
            table.add_column(key, overflow="fold")
        for heading in headings:
            table.add_column("\n".join(heading.rsplit(" ", 1)), justify="right", overflow="fold")
        return table

    if 0 < len(means) <= _MOST_ROWS:
        metrics = {name: metric for name, metric in result.plotted.items() if name in means}
        table = keyed_table([*names, "policy"], *(metric.label for metric in metrics.values()))
        for row in means.reset_index().to_dict("records"):
            numbers = [_number(row[name], metric.format) for name, metric in metrics.items()]
            table.add_row(*(str(row[key]) for key in (*names, "policy")), *numbers)
        console.print(table, "")
    if (question := result.file.capacity) and result.capacity is not None:
        judged = result.problem.metrics[question.metric]
        console.print(f"{capacity_title(question, judged)}:")
        keys = [*(key for key in names if key != question.setting), "policy"]
        table = keyed_table(keys, "Capacity", "Range")
        for row in result.capacity.to_dict("records"):
            table.add_row(*(str(row[key]) for key in keys), *capacity_text(row, question, judged))
        console.print(table, "")
    console.print(result.verdict, style="bold")
    for line in (*result.caveats, *result.troubles):
        console.print(line)
    console.print(f"Table: {folder / 'results.parquet'}", soft_wrap=True)
    console.print(f"Report, with all intervals: {folder / 'report.html'}", soft_wrap=True)


def print_reproduction(result: "Reproduction", folder: Path, as_json: bool) -> None:
    if as_json:
        _print_json(result.to_dict(), folder)
        return
    rows = [claim.cells() for claim in result.claims]
    first, *others = rows[0]
    table = _table(first)
    for heading in others:
        table.add_column(heading, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*row.values())
    console = _console()
    console.print(table)
    console.print(f"\n{result.verdict}", style="bold")
    console.print(f"Report: {folder / 'report.html'}", soft_wrap=True)


def _print_json(result: dict[str, Any], folder: Path) -> None:
    print(json.dumps(result | {"run_folder": str(folder)}, allow_nan=False))


def _table(first_heading: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, show_edge=False)
    table.add_column(first_heading, overflow="fold")
    return table


def _number(value: float, spec: str) -> str:
    return "–" if math.isnan(value) else format(value, spec)
