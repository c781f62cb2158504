"""Policies with trained weights."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array

from ranlab.core.errors import InputError
from ranlab.core.policy import Policy
from ranlab.core.tensor_file import read_tensors, write_tensors

Weights = dict[str, Array]

POLICY_FORMAT = 1


class Network(Policy):
    """Features, scaling and masking are code, and `architecture` names their exact version.

    Any change to what given weights do needs a new name, and the old class stays, so that a
    saved policy always acts as it did.
    """

    problem: ClassVar[str]
    architecture: ClassVar[str]

    weights: eqx.AbstractVar[Weights]

    @classmethod
    def untrained(cls, seed: int) -> Self:
        """A network whose shape follows from a scenario is made by its `Method` instead."""
        raise NotImplementedError

    @classmethod
    def from_tensors(cls, tensors: Weights, design: Mapping[str, Any]) -> Self | None:
        """The inverse of `tensors` and `design`, or `None` if they do not fit."""
        return cls.untrained(0).filled(tensors)

    def filled(self, tensors: Weights) -> Self | None:
        """With these weights, or `None` if their shapes are not those of its own."""
        fits = jax.tree.map(np.shape, tensors) == jax.tree.map(np.shape, self.weights)
        return self.with_weights(tensors) if fits else None

    def tensors(self) -> Weights:
        """What its file holds. A network whose shape follows from a scenario adds to them."""
        return self.weights

    def design(self) -> dict[str, Any]:
        """What else its file must say for it to be built again, as JSON values."""
        return {}

    def is_like(self, other: "Network") -> bool:
        """Whether what trains this one can go on from the other."""
        return isinstance(other, type(self))

    def check_fit(self, simulator: Any) -> None:
        """Raise an `InputError` if it was made for another kind of scenario than this one."""

    def with_weights(self, weights: Any) -> Self:
        return eqx.tree_at(lambda network: network.weights, self, weights)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `ranlab.load_policy` opens."""
        parameters = self.plain_parameters()
        about = {"problem": self.problem, "architecture": self.architecture}
        details = {"parameters": parameters} | ({"design": d} if (d := self.design()) else {})
        write_tensors(Path(path), "policy", POLICY_FORMAT, self.tensors(), about | details)


def load_network(path: Path, kinds_of: Callable[[str], Iterable[type[Network]]]) -> Network:
    """`kinds_of` gives the architectures of the problem that the file names."""
    tensors, about = read_tensors(path, "policy", POLICY_FORMAT)
    known = {(kind.problem, kind.architecture): kind for kind in kinds_of(about["problem"])}
    if (about["problem"], about["architecture"]) not in known:
        raise InputError(
            f"{path} holds the network {about['architecture']} for the problem "
            f"{about['problem']}, which this ranlab does not have. Upgrade ranlab to open it."
        )
    try:
        kind = known[about["problem"], about["architecture"]]
        network = kind.from_tensors(tensors, about.get("design", {}))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if network is None:
        raise InputError(f"{path}: its weights do not fit the network {about['architecture']}.")
    if not all(np.isfinite(array).all() for array in tensors.values()):
        raise InputError(f"{path} holds weights that are not finite. Train it again.")
    return network.with_parameters(about["parameters"])


@cache
def pretrained(kind: type[Network]) -> Network:
    """The one that ships, as `weights.safetensors` beside the module of its class."""
    path = Path(inspect.getfile(kind)).with_name("weights.safetensors")
    return load_network(path, lambda _: [kind])
