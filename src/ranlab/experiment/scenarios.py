"""Scenario files in: find, override, validate, and say plainly what is wrong."""

import re
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ranlab.core.errors import InputError, suggest
from ranlab.core.problem import Problem
from ranlab.core.registry import built_in_scenario, problems
from ranlab.core.schema import Scenario

MAX_SCENARIO_BYTES = 1_000_000
_DATA_FILES = {".csv", ".gz", ".mat", ".npy", ".npz"}

ScenarioLike = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Case:
    """A checked scenario, under the name that results carry."""

    name: str
    scenario: Scenario

    @property
    def problem(self) -> Problem:
        return problems()[self.scenario.problem]


def load_case(source: ScenarioLike, overrides: Mapping[str, Any] | None = None) -> Case:
    """From a built-in name, a TOML file or a dict. Overrides are keyed by dotted paths."""
    if isinstance(source, Mapping):
        name, origin, folder, content = "scenario", "The scenario", Path(), dict(source)
    else:
        path = _find(source)
        name, origin, folder, content = path.stem, str(source), path.parent, read_toml(path)
    scenario = _validate(content, origin, folder)
    if overrides:
        # The file's paths are absolute by now, so those in overrides start from the working folder.
        content = scenario.model_dump(exclude_unset=True, exclude=_repeated_defaults(scenario))
        for key, value in overrides.items():
            _override(content, key, value)
        scenario = _validate(content, f"{origin} with its overrides", Path())
    return Case(name, scenario)


def _repeated_defaults(table: BaseModel) -> dict[str, Any]:
    """`show` writes them all out, yet they must give way where an override changes a default."""
    found: dict[str, Any] = {}
    for name, field in type(table).model_fields.items():
        if isinstance(value := getattr(table, name), BaseModel):
            found[name] = _repeated_defaults(value)
        elif value == field.default:
            found[name] = True
    return found


def parse_override(text: str) -> tuple[str, Any]:
    """`dotted.key=value`. A value that is not TOML is taken as text, and none unsets the key."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {text}: write it as key=value, such as cell.bandwidth_mhz=20.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip() or None


def _find(source: str | Path) -> Path:
    if isinstance(source, str) and (built_in := built_in_scenario(source)):
        return built_in
    if Path(source).suffix.lower() in _DATA_FILES:
        raise InputError(
            f"{source} is data, and not a scenario. Print one with `ranlab show NAME`, and give "
            "this file as the path of its channel, traffic or cells."
        )
    if Path(source).is_file():
        return Path(source)
    if source and Path(source).is_dir():
        raise InputError(
            f"{source} is a folder. Name a file, such as {Path(source, 'scenario.toml')}."
        )
    known = [name for problem in problems() for name in problems().scenarios(problem)]
    hint = "Check the path." if Path(source).suffix else suggest(str(source), known)
    raise InputError(f"{source} is neither a file nor a built-in scenario. {hint}")


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_SCENARIO_BYTES:
        raise InputError(f"{path} is larger than 1 MB, the limit for a TOML file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = path.read_text("utf-8-sig").split("\n")[int(place[1]) - 1] if place else ""
        # As a literal, the line shows what an editor hides, such as a no-break space.
        shown = f" The line is {line[:100]!r}." if line else ""
        hint = " Write paths with / or in 'single quotes'." if "\\" in line else ""
        raise InputError(f"{path} is not valid TOML: {error}.{shown}{hint}") from None


def _validate(content: dict[str, Any], origin: str, folder: Path) -> Scenario:
    if not content:
        raise InputError(f"{origin} is empty. `ranlab show mixed-qos` prints one to start from.")
    if isinstance(version := content.get("version"), int) and version > 1:
        raise InputError(f"{origin} has format version {version}. Upgrade ranlab.")
    name = content.get("problem")
    if not isinstance(name, str) or name not in problems():
        found = "is missing" if name is None else f"cannot be {name!r}"
        raise InputError(f"{origin}: the key 'problem' {found}. {suggest(str(name), problems())}")
    schema = problems()[name].schema
    try:
        return schema.model_validate(content, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{origin}: {describe_error(error.errors()[0], content)}") from None


def describe_error(error: ErrorDetails, content: Any) -> str:
    names = []
    for index, step in enumerate(error["loc"]):
        if isinstance(content, dict) and content.get("model") == step:
            continue  # pydantic names the model that it chose, which is not a key.
        try:
            content = content[step]
        except (KeyError, IndexError, TypeError):
            if error["type"] != "missing" or index < len(error["loc"]) - 1:
                break
        named = isinstance(step, int) and isinstance(content, dict)
        names.append(str((content.get("name") or step) if named else step))
    key, context = ".".join(names), error.get("ctx", {})
    match error["type"]:
        case "missing":
            return f"the key '{key}' is missing."
        case "union_tag_not_found":
            return f"the key '{key}.model' is missing."
        case "union_tag_invalid":
            return f"{key}.model must be one of {context['expected_tags']}, not '{context['tag']}'."
        case "model_type" | "model_attributes_type":
            return f"{key} should be a table of keys, not {error['input']!r:.60}."
        case "list_type":
            return f"{key} should be a list of tables. Head each with [[{key}]]."
        case "too_short" | "too_long":
            return f"{key}: {error['msg'].replace(' after validation', '').lower()}."
        case "path_type":
            return f"{key} should be a file's name in quotes, not {error['input']!r:.60}."
        case "value_error":
            message = str(context["error"])
            return (f"{key}: " if key else "") + message + ("" if message[-1] in ".?" else ".")
    demand = error["msg"].removeprefix("Input ").removeprefix("String ")
    return f"{key} {demand}, not {error['input']!r:.60}."


def _override(content: Any, key: str, value: Any) -> None:
    """A list's entry is chosen by its name or its index, and all by `*`. `None` unsets a key."""
    *parents, last = key.split(".")
    tables = [content]
    for step in parents:
        tables = [child for table in tables for child in _children(table, step, key)]
    for table in tables:
        if not isinstance(table, dict):
            mend = f"Name a key of one entry, as in {key}.KEY." if isinstance(table, list) else ""
            name = ".".join(parents)
            raise InputError(f"Cannot set {key}: '{name}' is not a table with keys. {mend}".strip())
    # A key that is set nowhere may be misspelt, so it is left for the schema to judge.
    unsets = value is None and any(last in table for table in tables)
    for table in tables:
        if unsets:
            table.pop(last, None)
        else:
            table[last] = (
                value.tolist() if isinstance(value, np.generic | np.ndarray) else deepcopy(value)
            )


def _children(content: Any, step: str, key: str) -> list[Any]:
    if isinstance(content, dict):
        return [content.setdefault(step, {})]
    if not isinstance(content, list) or not all(isinstance(entry, dict) for entry in content):
        raise InputError(f"Cannot set {key}: there is no table before '{step}'.")
    if step == "*":
        return content
    by_name = {entry.get("name", str(index)): entry for index, entry in enumerate(content)}
    by_index = {str(index): entry for index, entry in enumerate(content)}
    if step not in by_name | by_index:
        raise InputError(f"Cannot set {key}: there is no '{step}'. {suggest(step, by_name)}")
    return [(by_index | by_name)[step]]
