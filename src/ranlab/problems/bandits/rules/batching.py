"""Keeps the episodes on the last axis, along which a CPU's vector units run."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def episodes_last(function: Function) -> Function:
    """For a function of arrays that also works when each of them has a further, last axis.

    Wherever arrays broadcast, `vmap` moves its axis to the front, and the arithmetic then takes
    several times as long. This calls the function once, with the episodes on that further axis.
    """
    batched = custom_vmap(function)

    @batched.def_vmap
    def rule(episodes: int, is_batched: Any, *arguments: Any) -> tuple[Any, Any]:
        def to_last(array: Array, has_episodes: bool) -> Array:
            array = array if has_episodes else jnp.broadcast_to(array, (episodes, *array.shape))
            return jnp.moveaxis(array, 0, -1)

        result = batched(*jax.tree.map(to_last, arguments, tuple(is_batched)))
        first = jax.tree.map(lambda array: jnp.moveaxis(array, -1, 0), result)
        return first, jax.tree.map(lambda _: True, result)

    return cast(Function, wraps(function)(lambda *arguments: batched(*arguments)))
