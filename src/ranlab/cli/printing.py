"""Results as text in a terminal."""

import json
import math
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from ranlab.experiment.comparison import CURVE, POLICY, Comparison


def _console() -> Console:
    """Users' names are printed as they are. In a pipe, nothing is wrapped to a guessed width."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    return console


def print_catalogue(catalogue: dict[str, dict[str, dict[str, str]]]) -> None:
    console = _console()
    for problem, sections in catalogue.items():
        for section, entries in sections.items():
            console.print(f"{section.capitalize()} for {problem}", style="bold")
            table = Table(box=None, show_header=False)
            table.add_column(style="cyan", no_wrap=True)
            for entry in entries.items():
                table.add_row(*entry)
            console.print(table, "")


def print_result(result: Comparison, folder: Path, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict() | {"run_folder": str(folder)}, allow_nan=False))
        return
    metrics = {name: metric for name, metric in result.metrics.items() if metric.headline}
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, show_edge=False)
    table.add_column("Policy", overflow="fold")
    for metric in metrics.values():
        table.add_column("\n".join(metric.label.rsplit(" ", 1)), justify="right", overflow="fold")
    for label in result.ranking:
        row = result.summary.loc[label]
        table.add_row(label, *(_number(row[name], m.format) for name, m in metrics.items()))
    console = _console()
    console.print(table)
    console.print(f"\n{result.verdict}", style="bold")
    for caveat in result.caveats:
        console.print(caveat)
    for label, run in result.policies.items():
        if run.tuned:
            values = ",".join(f"{name}={run.parameters[name]:.9g}" for name in run.tuned)
            console.print(f"Tuned: {label}{',' if '=' in label else ':'}{values}", soft_wrap=True)
    if CURVE in result.tables:
        console.print(f"Policy: {folder / POLICY}", soft_wrap=True)
    console.print(f"Report, with all intervals: {folder / 'report.html'}", soft_wrap=True)


def _number(value: float, spec: str) -> str:
    return "–" if math.isnan(value) else format(value, spec)
