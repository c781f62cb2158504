"""The installed problems and their built-in scenarios."""

from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from ranlab.core.problem import Problem


@cache
def problems() -> dict[str, Problem]:
    return {entry.name: entry.load() for entry in entry_points(group="ranlab.problems")}


def built_in_scenarios() -> dict[str, Path]:
    folders = (problem.scenario_folder for problem in problems().values())
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}
