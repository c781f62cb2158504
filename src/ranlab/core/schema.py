"""What every scenario file is made of."""

import glob
import os
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    PlainSerializer,
    Strict,
    ValidationInfo,
    model_validator,
)
from pydantic_core import core_schema

from ranlab.core.errors import suggest

EVERYONE = "all"
"""The group under which results cover every user."""
MAX_FILES = 1_000


class Table(BaseModel):
    """A TOML table. Unknown keys, NaN and text in place of a number are errors."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        strict=True,
        use_attribute_docstrings=True,
        validate_default=True,  # So that a default of 1 is the same float as a stated 1.
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: Any) -> Any:
        """Before anything else, since a misspelt key would also show as a missing one."""
        for key, value in content.items() if isinstance(content, dict) else ():
            if key not in cls.model_fields:
                model = (
                    f" for the model '{content.get('model')}'"
                    if "model" in cls.model_fields
                    else ""
                )
                hint = suggest(str(key), cls.model_fields)
                raise ValueError(f"unknown key '{key}'{model}. {hint}")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"{key} cannot be true or false")  # Python takes true for 1.
        if isinstance(content, dict):  # An override unsets a key with None.
            return {key: value for key, value in content.items() if value is not None}
        return content


class Scenario(Table):
    version: Literal[1] = 1
    """The version of this file's format."""
    problem: str

    how_to_shrink: ClassVar[str] = "Make the scenario smaller."
    """The mend for a scenario that would not fit in memory."""

    @property
    def results_per_episode(self) -> int:
        """About how many numbers one episode of one policy adds to the tables, at most."""
        return 100


class Between:
    """Annotates `Span`: a number or a pair [low, high], within these bounds."""

    def __init__(self, least: float, most: float) -> None:
        self.least, self.most = least, most

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_plain_validator_function(
            self._parse,
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda span: span[0] if span[0] == span[1] else list(span)
            ),
        )

    def _parse(self, value: Any) -> tuple[float, float]:
        pair = value if isinstance(value, list | tuple) else (value, value)
        if len(pair) != 2 or any(
            isinstance(end, bool) or not isinstance(end, Real) for end in pair
        ):
            raise ValueError(f"must be a number or a pair [low, high], not {value!r}")
        if not all(self.least <= end <= self.most for end in pair):
            raise ValueError(f"must lie between {self.least:g} and {self.most:g}, not {value!r}")
        if pair[0] > pair[1]:
            raise ValueError(f"must give the low end first, as [{pair[1]}, {pair[0]}]")
        low, high = (end if type(end) is int else float(end) for end in pair)
        return low, high


Span = tuple[float, float]
"""Drawn uniformly."""


def _as_typed(path: Path) -> str:
    if any(escape in str(path) for escape in "\b\t\n\f\r"):  # as in "data\new.csv"
        raise ValueError("a backslash starts an escape. Write paths with / or in 'single quotes'")
    return os.path.expanduser(path)  # noqa: PTH111  # Path's own raises on a name like ~a.csv.


def _folder(info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path())


def _beside_scenario(path: Path, info: ValidationInfo) -> Path:
    return (_folder(info) / _as_typed(path)).resolve()


def _matches(pattern: Path, info: ValidationInfo) -> list[Path]:
    """One that matches nothing stays as it is, since only a run needs the files to be there."""
    itself, folder = _beside_scenario(pattern, info), _folder(info)
    if os.path.isdir(itself):  # noqa: PTH112  # Path's own raises on a name that is too long.
        raise ValueError(f"{pattern} is a folder. For its files, write '{pattern / '*.csv'}'")
    if os.path.lexists(itself):  # A name such as drive[1].csv is no pattern.
        return [itself]
    # Unlike Path.glob, this takes absolute patterns, and passes over hidden files.
    names = glob.glob(_as_typed(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
    found = [(folder / name).resolve() for name in sorted(names)]
    return [path for path in found if not path.is_dir()] or [itself]


def _every_match(patterns: tuple[Path, ...], info: ValidationInfo) -> tuple[Path, ...]:
    files = tuple(dict.fromkeys(path for pattern in patterns for path in _matches(pattern, info)))
    if not 1 <= len(files) <= MAX_FILES:
        raise ValueError(f"must name from 1 to {MAX_FILES:,} files, not {len(files):,}")
    return files


FilePath = Annotated[Path, Strict(False), AfterValidator(_beside_scenario)]
FilePaths = Annotated[
    tuple[Annotated[Path, Strict(False)], ...],
    BeforeValidator(lambda value: tuple(value) if isinstance(value, list | tuple) else (value,)),
    AfterValidator(_every_match),
    PlainSerializer(lambda files: files[0] if len(files) == 1 else list(files)),
]
"""A name, a glob pattern or a list of them. Once checked, it holds the files themselves."""
