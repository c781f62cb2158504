"""From groups in a scenario to arrays with one row per user."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from ranlab.core.arrays import Tree, look_up, where

Model = TypeVar("Model")


def per_user(per_group: Sequence[Any], counts: Sequence[int]) -> Any:
    """Turn each group's plain numbers into 32-bit columns of shape (users, 1)."""

    def column(*values: Any) -> np.ndarray:
        array = np.repeat(np.asarray(values), counts)[:, None]
        return array.astype({"b": np.bool_, "i": np.int32, "f": np.float32}[array.dtype.kind])

    return jax.tree.map(column, *per_group)


def of_user(values: Array, user: Int[Array, "... episodes"]) -> Array:
    """In each episode, the given user's entry of a (users, episodes) array."""
    episodes = user.shape[-1]
    return look_up(values, jnp.maximum(user, 0) * episodes + jnp.arange(episodes))


class ByModel(eqx.Module, Generic[Model]):
    """One model per user, out of the few kinds that a scenario uses.

    Each kind runs for all users and a mask picks, so the compiled program grows with the kinds
    and not with the groups.
    """

    kinds: tuple[Model, ...]
    kind_of_user: Int[Array, "users 1"]

    @staticmethod
    def of(models: Sequence[Model | None], counts: Sequence[int]) -> "ByModel[Model]":
        """From one model per group. A group with `None` gets answers that mean nothing."""
        shapes: list[object] = [jax.tree.structure(model) for model in models]
        examples = {shape: m for shape, m in zip(shapes, models, strict=True) if m is not None}
        kinds = tuple(
            per_user([m if s == shape else example for s, m in zip(shapes, models)], counts)  # noqa: B905
            for shape, example in examples.items()
        )
        order = {shape: index for index, shape in enumerate(examples)}
        return ByModel(kinds, per_user([order.get(shape, 0) for shape in shapes], counts))

    def ask(self, question: Callable[[Model], Tree]) -> Tree:
        """Each user's answer from its own model."""
        answer = question(self.kinds[0])
        for index, kind in enumerate(self.kinds[1:], start=1):
            answer = where(self.kind_of_user == index, question(kind), answer)
        return answer
