"""An `Environment` stepped from Python: NumPy in and out, with episodes as the first axis."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Key

from ranlab.core.environment import Choice, Environment
from ranlab.core.errors import InputError
from ranlab.core.one_kernel import compile_for
from ranlab.core.packing import Packed, Packing
from ranlab.core.seeds import Split, episode_keys


class Sight(NamedTuple):
    observation: Float[np.ndarray, "episodes *observation"]
    mask: Bool[np.ndarray, "episodes *action"]
    reward: Float[np.ndarray, " episodes"]


class Stepper:
    """Holds one batch's state on the device, where each step overwrites it."""

    def __init__(self, environment: Environment, episodes: int) -> None:
        self._programs = _programs(Packing.like(environment), episodes)
        self._parameters = self._programs.pack_parameters(environment)
        self._actions = environment.action_space
        observation, mask = environment.observation_space.shape, _mask_shape(environment)
        self._shapes = (episodes, *observation), (episodes, *mask)
        self._cut = int(np.prod(observation))

    def reset(self, keys: Key[Array, " episodes"]) -> Sight:
        self._state, table = self._programs.reset(self._parameters, keys)
        return self._read(table)

    def step(self, actions: np.ndarray) -> Sight:
        """The actions have the right shape, but may hold anything."""
        self._state, table = self._programs.step(self._parameters, self._state, self._vet(actions))
        return self._read(table)

    def state(self) -> Any:
        return self._programs.unpack_state(self._state)

    def _vet(self, actions: np.ndarray) -> np.ndarray:
        if isinstance(self._actions, Choice):
            last = self._actions.count - 1
            for action in actions.tolist():  # Quicker than NumPy for one, and quick enough for all.
                if not 0 <= action <= last or action % 1:
                    raise InputError(f"An action is a whole number from 0 to {last}, not {action}.")
            return actions.astype(np.int32)
        if np.isnan(actions.min()):
            raise InputError("The action holds a NaN. Has the agent's training diverged?")
        return actions.astype(np.float32)

    def _read(self, table: Array) -> Sight:
        rows = np.asarray(table)
        return Sight(
            rows[: self._cut].T.copy().reshape(self._shapes[0]),
            (rows[self._cut : -1].T > 0).reshape(self._shapes[1]),
            rows[-1].astype(np.float64),
        )


class _Programs(NamedTuple):
    pack_parameters: Callable[[Environment], Packed]
    unpack_state: Callable[[Packed], Any]
    reset: Callable[[Packed, Array], tuple[Packed, Array]]
    step: Callable[[Packed, Packed, np.ndarray], tuple[Packed, Array]]


@lru_cache(maxsize=16)
def _programs(parameters: Packing, episodes: int) -> _Programs:
    """Environments that differ only in their numbers share these."""
    example = parameters.structure.unflatten(parameters.leaves)
    keys = episode_keys(0, Split.TRAINING, 0, episodes)
    states = Packing.like(jax.eval_shape(lambda it: it.reset(keys), example))

    def answer(environment: Environment, state: Any, reward: Array) -> tuple[Packed, Array]:
        """All that Python needs is one table, with a column per episode."""
        parts = environment.observe(state), environment.action_mask(state), reward
        rows = [part.reshape(-1, episodes).astype(jnp.float32) for part in parts]
        return states.pack(state), jnp.concatenate(rows)

    def reset(packed: Packed, keys: Array) -> tuple[Packed, Array]:
        environment = parameters.unpack(packed)
        return answer(environment, environment.reset(keys), jnp.zeros(episodes))

    def step(packed: Packed, state: Packed, actions: Array) -> tuple[Packed, Array]:
        environment, actions = parameters.unpack(packed), jnp.moveaxis(actions, 0, -1)
        return answer(environment, *environment.step(states.unpack(state), actions))

    space = example.action_space
    shape, dtype = ((), np.int32) if isinstance(space, Choice) else (space.shape, np.float32)
    arguments = (
        jax.eval_shape(parameters.pack, example),
        jax.eval_shape(states.pack, states.structure.unflatten(states.leaves)),
        jax.ShapeDtypeStruct((episodes, *shape), dtype),
    )
    with ThreadPoolExecutor(1) as pool:
        compiling = pool.submit(jax.jit(reset).lower(arguments[0], keys).compile)
        # Donated buffers are matched to results in order, so dropping an unused one shifts them.
        compiled = compile_for(episodes, step, arguments, donate_argnums=1, keep_unused=True)
    return _Programs(
        pack_parameters=jax.jit(parameters.pack),
        unpack_state=jax.jit(states.unpack),
        reset=compiling.result(),
        step=compiled,
    )


def _mask_shape(environment: Environment) -> tuple[int, ...]:
    space = environment.action_space
    return (space.count,) if isinstance(space, Choice) else space.shape
