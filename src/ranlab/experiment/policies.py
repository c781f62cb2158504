"""From what a user types or passes to named policies."""

import importlib.util
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ranlab.core.errors import InputError, suggest
from ranlab.core.policy import Policy, Rule, explain
from ranlab.core.problem import Problem

PolicyLike = str | Policy | Callable[..., Any]

_OWN_CODE = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>[^:=]*)(?::(?P<settings>.*))?)?")


@dataclass(frozen=True)
class Entrant:
    policy: Policy
    fixed: frozenset[str] = frozenset()
    """Parameters that the user gave, and tuning leaves alone."""


def resolve(
    problem: Problem, policies: Iterable[PolicyLike] | Mapping[str, PolicyLike]
) -> dict[str, Entrant]:
    """Keyed by the text as typed, a function's name, or the keys of a mapping."""
    if isinstance(policies, Mapping):
        return {str(label): _entrant(problem, policy) for label, policy in policies.items()}
    entrants: dict[str, Entrant] = {}
    for policy in policies:
        name = getattr(policy, "__name__", getattr(policy, "origin", type(policy).__name__))
        label = policy if isinstance(policy, str) else name
        if label in entrants and not isinstance(policy, str):
            raise InputError(f"Two policies are called '{label}'. Pass a dict to name them.")
        entrants[label] = _entrant(problem, policy)
    return entrants


def _entrant(problem: Problem, spec: PolicyLike) -> Entrant:
    if isinstance(spec, Policy):
        return Entrant(spec)
    if callable(spec):
        return Entrant(Rule(spec))
    if not isinstance(spec, str):
        raise InputError(f"A policy is a name, a function or a Policy, not {spec!r}.")
    if own := _OWN_CODE.fullmatch(spec):
        policy, settings = _own_policy(Path(own["file"]), own["name"]), own["settings"] or ""
    else:
        name, _, settings = spec.partition(":")
        if name not in problem.policies():
            raise InputError(f"Unknown policy '{name}'. {suggest(name, problem.policies())}")
        policy = problem.policies()[name]
    try:
        values = _settings(settings)
        return Entrant(policy.with_parameters(values), frozenset(values))
    except InputError as error:
        raise InputError(f"Policy {spec}: {error}") from None


def _settings(text: str) -> dict[str, float]:
    values = {}
    for setting in filter(None, re.split("[,:]", text)):
        name, _, value = setting.partition("=")
        try:
            values[name.strip()] = float(value)
        except ValueError:
            raise InputError(f"write '{setting}' as name=number.") from None
    return values


def _own_policy(path: Path, name: str | None) -> Policy:
    if not name:
        raise InputError(f"Name the function too, as in {path}:priority.")
    spec = importlib.util.spec_from_file_location(f"ranlab_user_{path.stem}", path.resolve())
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: there is no such file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # So that it can import the files beside it.
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(explain(error, str(path.resolve()))) from error
    finally:
        sys.path.remove(str(path.resolve().parent))
    found = getattr(module, name, None)
    if isinstance(found, Policy):
        return found
    if not callable(found):
        raise InputError(f"{path} defines no function called '{name}'.")
    return Rule(found)
