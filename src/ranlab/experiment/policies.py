"""From what a user types or passes to named policies."""

import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jax

from ranlab.core.errors import InputError, suggest
from ranlab.core.network import Network, load_network
from ranlab.core.one_episode import sample_step
from ranlab.core.policy import Policy, Rule, explain
from ranlab.core.problem import Problem
from ranlab.core.registry import problems
from ranlab.core.simulator import Simulator

PolicyLike = str | Path | Policy | Callable[..., Any]

_OWN_CODE = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>[^:=]*)(?::(?P<settings>.*))?)?")
_TRAINED = re.compile(r"(?P<file>.+?\.safetensors)(?::(?P<settings>.*))?")


@dataclass(frozen=True)
class Entrant:
    policy: Policy
    fixed: frozenset[str] = frozenset()
    """Parameters that the user gave, and tuning leaves alone."""
    own_network: bool = False
    """Trained by the user, and so perhaps on the first part of this scenario's traces."""
    file: Path | None = None
    """That it was loaded from."""

    @property
    def free(self) -> list[str]:
        """Parameters that tuning searches."""
        return [name for name in self.policy.ranges() if name not in self.fixed]


def resolve(
    problem: Problem, policies: Iterable[PolicyLike] | Mapping[str, PolicyLike]
) -> dict[str, Entrant]:
    """Keyed by the text as typed, a function's name, or the keys of a mapping."""
    if isinstance(policies, Mapping):
        return {str(label): _entrant(problem, policy) for label, policy in policies.items()}
    if isinstance(policies, str | Path | Policy) or callable(policies):
        policies = [policies]
    entrants: dict[str, Entrant] = {}
    for policy in policies:
        label = str(policy) if isinstance(policy, str | Path) else _name_of(policy)
        if label in entrants and not isinstance(policy, str):
            raise InputError(f"Two policies are called '{label}'. Pass a dict to name them.")
        entrants[label] = _entrant(problem, policy)
    return entrants


def _name_of(policy: Any) -> str:
    source = policy.function if isinstance(policy, Rule) else getattr(policy, "func", policy)
    return getattr(source, "__name__", type(source).__name__)


def rehearse(simulator: Simulator, entrants: Mapping[str, Entrant]) -> None:
    """Trace one step of each policy, so that its faults are told at once, and in its terms."""
    observation, key = sample_step(simulator)
    for label, entrant in entrants.items():
        policy = entrant.policy
        try:
            if isinstance(policy, Network):
                policy.check_fit(simulator)
            jax.eval_shape(partial(_one_step, simulator), policy, observation, key)
        except Exception as error:
            raise InputError(f"Policy {label}: {_explain(error, policy)}") from error


def _one_step(simulator: Simulator, policy: Policy, observation: Any, key: jax.Array) -> None:
    seated = simulator.seat(policy)
    memory = seated.start(observation)
    answer = seated.act(memory, observation, key)
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise InputError("act must return the pair (memory, action).")
    simulator.as_action(answer[1], policy.origin)
    before, after = (
        jax.tree.map(lambda x: f"{jax.typeof(x).dtype}{list(jax.typeof(x).shape)}", tree)
        for tree in (memory, answer[0])
    )
    if before != after:
        raise InputError(
            f"the memory must keep its type and shape, but start gives {before} and act {after}."
        )


def _explain(error: Exception, source: Any) -> str:
    if isinstance(error, InputError):
        return str(error)
    code = getattr(inspect.unwrap(getattr(source, "act", source)), "__code__", None)
    return explain(error, code.co_filename if code else repr(source))


def _as_policy(source: Any, label: str) -> Policy:
    """From a function, a `Policy` or its class, with the starting parameters checked."""
    try:
        if isinstance(source, type) and issubclass(source, Policy):
            source = source()  # type: ignore[call-arg]
        policy = source if isinstance(source, Policy) else Rule(source)
        if unknown := policy.ranges().keys() - policy.parameters.keys():
            raise InputError(f"ranges names '{min(unknown)}', which is not among its parameters.")
        return policy.with_parameters(policy.parameters)
    except Exception as error:
        raise InputError(f"Policy {label}: {_explain(error, source)}") from error


def load_policy(path: str | Path) -> Network:
    """Open a policy that `ranlab train` or `policy.save` wrote."""
    return load_network(Path(path), lambda name: getattr(problems().get(name), "networks", ()))


def trained_in(spec: PolicyLike) -> Path | None:
    """The trained file that is named, if any."""
    trained = _TRAINED.fullmatch(str(spec)) if isinstance(spec, str | Path) else None
    return Path(trained["file"]) if trained else None


def _entrant(problem: Problem, spec: PolicyLike) -> Entrant:
    entrant = _parse(problem, str(spec) if isinstance(spec, Path) else spec)
    if isinstance(entrant.policy, Network) and not isinstance(
        entrant.policy, tuple(problem.networks)
    ):
        name = spec if isinstance(spec, str | Path) else "This policy"
        raise InputError(
            f"{name} was trained for the problem {entrant.policy.problem}, and cannot run on this "
            "scenario's. Train one on this scenario."
        )
    return entrant


def _parse(problem: Problem, spec: PolicyLike) -> Entrant:
    if isinstance(spec, Policy) or callable(spec):
        return Entrant(_as_policy(spec, _name_of(spec)), own_network=isinstance(spec, Network))
    if not isinstance(spec, str):
        raise InputError(f"A policy is a name, a function or a Policy, not {spec!r}.")
    name, _, settings = spec.partition(":")
    file = None
    if own := _OWN_CODE.fullmatch(spec):
        policy, settings = _own_policy(Path(own["file"]), own["name"]), own["settings"] or ""
    elif trained := _TRAINED.fullmatch(spec):
        file, settings = Path(trained["file"]), trained["settings"] or ""
        policy = load_policy(file)
    elif name in problem.policies():
        policy = problem.policies()[name]
    elif Path(name).is_file():
        policy = load_policy(file := Path(name))
    else:
        elsewhere = problems().with_policy(name)
        found = f"is for {' and '.join(elsewhere)}, and not for this problem"
        fault = f"The policy '{name}' {found}" if elsewhere else f"Unknown policy '{name}'"
        raise InputError(f"{fault}. {suggest(name, problem.policies())}")
    try:
        values = parse_settings(settings)
        return Entrant(policy.with_parameters(values), frozenset(values), file is not None, file)
    except InputError as error:
        raise InputError(f"Policy {spec}: {error}") from None


def split_settings(text: str) -> dict[str, str]:
    values = {}
    for setting in filter(None, re.split("[,:]", text)):
        name, _, value = map(str.strip, setting.partition("="))
        if name in values:
            raise InputError(f"{name} is given twice.")
        values[name] = value
    return values


def parse_settings(text: str) -> dict[str, float]:
    values = {}
    for name, value in split_settings(text).items():
        try:
            values[name] = float(value)
        except ValueError:
            setting = f"{name}={value}" if value else name
            raise InputError(f"write '{setting}' as name=number.") from None
    return values


def _own_policy(path: Path, name: str | None) -> Policy:
    if not name:
        raise InputError(f"Name the function too, as in {path}:priority.")
    spec = importlib.util.spec_from_file_location(f"ranlab_user_{path.stem}", path.resolve())
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: there is no such file. Check the path.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # So that it can import the files beside it.
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(explain(error, str(path.resolve()))) from error
    finally:
        sys.path.remove(str(path.resolve().parent))
    found = getattr(module, name, None)
    if not isinstance(found, Policy) and not callable(found):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == spec.name]
        hint = suggest(name, own) if own else f"Add `def {name}(cell):` to it."
        raise InputError(f"{path} defines no function called '{name}'. {hint}")
    return _as_policy(found, f"{path}:{name}")
