"""Scenario files out: every key with its value and what it means."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import tomlkit
from pydantic import BaseModel


def to_toml(scenario: BaseModel, with_folders: bool = True) -> str:
    return "\n".join(_table(scenario, "", set(), with_folders)).strip() + "\n"


def inline(value: Any) -> str:
    """As an array's entry, even a table is written on one line."""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def _table(table: BaseModel, prefix: str, explained: set[Any], with_folders: bool) -> Iterator[str]:
    """A key is explained where it first appears. One that is unset shows as a comment."""
    values = table.model_dump(mode="json")
    children: list[tuple[str, str, BaseModel]] = []
    for name, field in type(table).model_fields.items():
        value, path = getattr(table, name), prefix + name
        if isinstance(value, BaseModel):
            children.append((f"[{path}]", path, value))
        elif isinstance(value, list) and value and isinstance(value[0], BaseModel):
            children.extend((f"[[{path}]]", path, entry) for entry in value)
        else:
            if name == "path" and value and not with_folders:
                values[name] = _names_alone(values[name])
            first = (type(table), name) not in explained
            explained.add((type(table), name))
            line = f"# {name} =" if value is None else f"{name} = {inline(values[name])}"
            if first and field.description:
                yield f"{line:<28}  # {field.description}"
            elif value is not None:
                yield line
    for header, path, child in children:
        yield f"\n{header}"
        yield from _table(child, f"{path}.", explained, with_folders)


def _names_alone(paths: str | list[str]) -> Any:
    if isinstance(paths, list):
        return [_names_alone(path) for path in paths]
    return PureWindowsPath(paths).name  # Either slash.
