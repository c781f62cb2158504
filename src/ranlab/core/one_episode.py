"""From a batch, whose episodes are the last axis, to what is written for one episode."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Key

from ranlab.core.seeds import Split, episode_keys
from ranlab.core.simulator import Simulator


def each_episode(function: Callable[..., Any], *arguments: Any, gives: Any = -1) -> Any:
    """Call it on every episode. A plain number, such as a clock, is shared by them all."""
    axes = jax.tree.map(lambda leaf: -1 if jnp.ndim(leaf) else None, arguments)
    return jax.vmap(function, axes, gives)(*arguments)


def sample_step(simulator: Simulator) -> tuple[Any, Key[Array, ""]]:
    """What a policy is traced on: the shapes of one episode's observation, and a key."""
    keys = episode_keys(0, Split.TRAINING, 0, 1)
    batch = _first_observations.eval_shape(simulator, keys)
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[:-1], x.dtype), batch), keys[0]


@jax.jit  # So that simulators of one shape are traced once.
def _first_observations(simulator: Simulator, keys: Key[Array, " episodes"]) -> Any:
    return simulator.begin_step(simulator.reset(keys))[1]
