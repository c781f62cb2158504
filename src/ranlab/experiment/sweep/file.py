"""A sweep file's keys."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from ranlab.core.errors import InputError, suggest
from ranlab.core.schema import EVERYONE, Table
from ranlab.core.seeds import MAX_SEED
from ranlab.experiment.compare import MAX_EPISODES
from ranlab.experiment.scenarios import describe_error, read_toml
from ranlab.experiment.training import MAX_ROUNDS

MAX_POINTS = 1_000
MAX_RUNS = 10_000
MAX_EPISODES_IN_ALL = 1_000_000

_Text = Annotated[str, Field(min_length=1)]


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda entry: {key: entry} if isinstance(entry, str) else entry)


class PolicyEntry(Table):
    policy: _Text
    label: _Text | None = None


class MethodEntry(Table):
    method: _Text
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | None = None
    label: _Text | None = None


class PlotTable(Table):
    x: str | None = None
    """Unset: the capacity's setting, or else the grid's first."""
    metrics: list[str] | None = None
    """Unset: the problem's headline metrics."""
    group: str = EVERYONE


class CapacityTable(Table):
    """Asks how far a setting can be raised while a metric still meets a target."""

    setting: str
    metric: str
    at_least: float | None = None
    at_most: float | None = None
    group: str = EVERYONE

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give either at_least or at_most")
        return self

    @property
    def target(self) -> float:
        return next(value for value in (self.at_least, self.at_most) if value is not None)


class SweepFile(Table):
    version: Literal[1] = 1
    scenarios: Annotated[list[_Text], Field(min_length=1)]
    policies: list[Annotated[PolicyEntry, _short_for("policy")]] | None = None
    """Unset: those that suit each scenario."""
    methods: list[Annotated[MethodEntry, _short_for("method")]] = Field([])
    files: list[_Text] = Field([])
    """Data that the user's rules read. It travels with them to a cluster."""
    tune: bool = False
    seeds: Annotated[list[Annotated[int, Field(ge=0, le=MAX_SEED)]], Field(min_length=1)] = Field(
        [0]
    )
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)] = 64
    set: dict[str, Any] = Field({})
    grid: dict[str, Any] = Field({})
    plot: PlotTable = PlotTable()
    capacity: CapacityTable | None = None

    @field_validator("scenarios", "policies", "methods", "seeds", mode="before")
    @classmethod
    def _check_list(cls, values: Any) -> Any:
        if values is None:
            return None
        if not isinstance(values, list):
            raise ValueError(f"must be a list in square brackets, not {values!r:.60}")
        _refuse_repeats(values)
        return values

    @field_validator("set", "grid")
    @classmethod
    def _flatten(cls, table: dict[str, Any]) -> dict[str, Any]:
        pairs = list(_dotted(table))
        _refuse_repeats([key for key, _ in pairs])
        return dict(pairs)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.policies == [] and not self.methods:
            raise ValueError("there is nothing to run. Name some policies or methods")
        for key, values in self.grid.items():
            if not isinstance(values, list) or not values:
                raise ValueError(f"grid.{key} must be a list of one or more values")
            if key in self.set:
                raise ValueError(f"{key} is both set and in the grid. Remove one of the two")
            _refuse_repeats(values, f"in grid.{key}, ")
        if (points := len(self.scenarios) * math.prod(map(len, self.grid.values()))) > MAX_POINTS:
            raise ValueError(
                f"the grid has {points:,} points, and the limit is {MAX_POINTS:,}. "
                "Use fewer values, or split it into several files"
            )
        setting = self.capacity.setting if self.capacity else None
        for where, name in (("plot.x", self.plot.x), ("capacity.setting", setting)):
            if name is not None and name not in self.grid:
                mend = suggest(name, self.grid) if self.grid else "Add it to [grid]."
                raise ValueError(f"{where}: '{name}' is not in the grid. {mend}")
        if setting and not self.is_numeric(setting):
            raise ValueError(f"capacity.setting: every value of grid.{setting} must be a number")
        return self

    @property
    def x(self) -> str | None:
        """The setting along which curves are drawn."""
        return self.plot.x or (
            self.capacity.setting if self.capacity else next(iter(self.grid), None)
        )

    def is_numeric(self, key: str) -> bool:
        return all(type(value) in (int, float) for value in self.grid[key])

    def shown(self, key: str, value: Any) -> Any:
        """A grid's value as the tables hold it: a column has either numbers or text."""
        return value if self.is_numeric(key) or isinstance(value, str) else _text(value)


def load_sweep(path: Path, changes: Mapping[str, Any], overrides: Mapping[str, Any]) -> SweepFile:
    """`changes` replace keys of the file. `overrides` join its [set], or narrow its grid."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. A sweep is described in a TOML file.")
    content = read_toml(path)
    if isinstance(version := content.get("version"), int) and version > 1:
        raise InputError(f"{path} has format version {version}. Upgrade ranlab.")
    if "problem" in content:
        raise InputError(
            f"{path} is a scenario. A sweep file names it: scenarios = ['{path.name}']."
        )
    content |= changes
    if overrides and all(isinstance(content.setdefault(key, {}), dict) for key in ("set", "grid")):
        fixed, grid = dict(_dotted(content["set"])), dict(_dotted(content["grid"]))
        content["grid"] = grid | {key: [v] for key, v in overrides.items() if key in grid}
        content["set"] = fixed | {key: v for key, v in overrides.items() if key not in grid}
    try:
        return SweepFile.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_error(error.errors()[0], content)}") from None


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML nests a dotted key that has no quotes. A table that names a model is one value."""
    for key, value in table.items():
        if isinstance(value, dict) and not isinstance(value.get("model"), str):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _refuse_repeats(values: list[Any], where: str = "") -> None:
    seen = set()
    for value in values:
        if (mark := value if type(value) in (int, float) else _text(value)) in seen:
            raise ValueError(f"{where}{_text(value)} is given twice")
        seen.add(mark)


def _text(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
