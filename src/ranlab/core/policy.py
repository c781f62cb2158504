"""The one interface of rules, networks and optimisers, and plain functions as policies."""

import inspect
import math
import traceback
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.errors import InputError


@dataclass(frozen=True)
class Tune:
    """The range in which `--tune` looks for a parameter: `Annotated[Scalar, Tune(0.1, 10)]`.

    A range above zero is searched on a log scale, and marks the parameter as positive.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -1e30 < self.low < self.high < 1e30:
            raise InputError(f"{self} needs two finite numbers, the lower one first.")

    def at(self, share: float) -> float:
        if self.low > 0:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share

    def is_at_edge(self, value: float) -> bool:
        """Only on a log scale. A linear range ends where a parameter has to, as at zero."""
        return self.low > 0 and not 0.03 < self.share_of(value) < 0.97

    def share_of(self, value: float) -> float:
        if self.low > 0:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class Policy(eqx.Module):
    """Maps (memory, observation, key) to (memory, action), for one episode."""

    oracle: ClassVar[bool] = False
    """It uses what no base station knows. It marks a limit, and is never named the best."""

    parameters: eqx.AbstractVar[dict[str, Any]]
    """The numbers that a user can set by name, and that tuning can fit."""

    @property
    def description(self) -> str:
        """One line for `ranlab list`."""
        return (inspect.getdoc(self) or "").partition("\n")[0]

    @property
    def origin(self) -> str:
        """How an error message refers to it."""
        return type(self).__name__

    def start(self, observation: Any) -> Any:
        """The memory at the start of an episode. Only the observation's shapes are meaningful."""
        return None

    @abstractmethod
    def act(self, memory: Any, observation: Any, key: Key[Array, ""]) -> tuple[Any, Any]: ...

    def ranges(self) -> dict[str, Tune]:
        """Where tuning looks for each parameter. It leaves alone those that are not named."""
        return {}

    def plain_parameters(self) -> dict[str, float]:
        """For writing down: a float32's 0.1 as 0.1, not as 0.10000000149."""
        return {name: float(str(value)) for name, value in self.parameters.items()}

    def with_parameters(self, values: Mapping[str, float]) -> Self:
        if not values:
            return self
        ranges, names = self.ranges(), self.parameters
        for name, value in values.items():
            if name not in names:
                known = f"It takes {', '.join(names)}." if names else "It takes none."
                raise InputError(f"unknown parameter '{name}'. {known}")
            if not abs(value) < 1e30:
                raise InputError(f"{name} must be a finite number, not {value}.")
            if name in ranges and ranges[name].low > 0 and not value > 1e-30:
                raise InputError(f"{name} must be positive, not {value:g}.")
        merged = self.parameters | {name: np.float32(value) for name, value in values.items()}
        return eqx.tree_at(lambda policy: policy.parameters, self, merged)


class Rule(Policy):
    """A function of the observation.

    Its arguments that have a number as default are its parameters, and an argument named `key`
    receives a fresh random key each step.
    """

    function: Callable[..., Any] = eqx.field(static=True)
    parameters: dict[str, Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.parameters = {p.name: np.float32(p.default) for p in _numeric_arguments(function)}

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @property
    def origin(self) -> str:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return f"{code.co_filename}: {code.co_name}" if code else repr(self.function)

    def act(self, memory: None, observation: Any, key: Key[Array, ""]) -> tuple[None, Any]:
        random = {"key": key} if "key" in inspect.signature(self.function).parameters else {}
        try:
            return None, self.function(observation, **self.parameters, **random)
        except Exception as error:
            raise InputError(explain(error, self.origin)) from error

    def ranges(self) -> dict[str, Tune]:
        return {p.name: _range_of(p, self.function) for p in _numeric_arguments(self.function)}


def explain(error: BaseException, origin: str) -> str:
    """One message for an error in a user's code, with the last line of theirs that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if origin.startswith(frame.filename)]
    place = f"{origin}, line {lines[-1]}" if lines else origin
    if isinstance(error, SyntaxError) and error.filename == origin:
        return f"{origin}, line {error.lineno}: {type(error).__name__}: {error.msg}."
    if isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError):
        return (
            f"{place}: a rule is compiled, so it cannot look at values in Python, not even "
            "its parameters. Use jax.numpy in place of numpy and math, and jnp.where in place of "
            "`if` and boolean indexing."
        )
    return f"{place}: {type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}"


def _numeric_arguments(function: Callable[..., Any]) -> list[inspect.Parameter]:
    arguments = inspect.signature(function).parameters.values()
    return [p for p in arguments if type(p.default) in (float, int)]


def _range_of(argument: inspect.Parameter, function: Callable[..., Any]) -> Tune:
    annotation = argument.annotation
    names = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", None)
    if isinstance(annotation, str) and names:
        # Only this one: the other arguments' types may be imported for a type checker alone.
        annotation = eval(annotation, names)
    for note in getattr(annotation, "__metadata__", ()):
        if isinstance(note, Tune):
            return note
    default = argument.default
    if not abs(default) < 1e27:
        raise InputError(f"{argument.name} must have a finite default, not {default}.")
    if default > 0:
        return Tune(default / 100, default * 100)
    reach = max(1.0, -2.0 * default)
    return Tune(default - reach, default + reach)
