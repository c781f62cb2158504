"""One round of a policy as one compiled call, for a loop that runs in Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Sharding, make_single_device_sharding
from jaxtyping import Array, Float, Int, UInt32

from ranlab.core.one_kernel import compile_for
from ranlab.core.packing import Packed, Packing
from ranlab.core.policy import Policy
from ranlab.problems.bandits.view import Arms, MarkovModel, View, as_arms

Table = Float[np.ndarray, "rows arms"]
"""All that is new in a round. It is one array, since each array costs microseconds to pass."""


class Row(IntEnum):
    PLAYED = 0
    REWARD = 1
    BORN = 2
    STATE = 3
    AVAILABLE = 4
    CONTEXT = 5
    """The first of a row per feature."""


@dataclass(frozen=True)
class Shape:
    arms: int
    plays: int
    features: int
    model: MarkovModel | None

    def table(self) -> Table:
        return np.zeros((Row.CONTEXT + self.features, self.arms), np.float32)


class Player(NamedTuple):
    policy: Policy
    seed: UInt32[Array, "2"]
    horizon: Int[Array, ""]
    idle_reward: Float[Array, ""] | None
    round: Int[Array, ""]
    waiting: Int[Array, " arms"]
    memory: Any = None

    def view(self, shape: Shape, table: Any) -> View:
        played, born = table[Row.PLAYED] > 0, table[Row.BORN] > 0
        return View(
            round=self.round,
            horizon=self.horizon,
            played=played,
            reward=table[Row.REWARD],
            plays=shape.plays,
            available=table[Row.AVAILABLE] > 0,
            waiting=jnp.where(played | born, 0, self.waiting),
            born=born,
            idle_reward=self.idle_reward,
            context=table[Row.CONTEXT :].T if shape.features else None,
            model=shape.model,
            state=table[Row.STATE].astype(jnp.int32) if shape.model else None,
        )


class Loop:
    """Holds a player's state, packed, from one round to the next."""

    def __init__(self, player: Player, shape: Shape) -> None:
        self._packing, start, self._play = _programs(Packing.like(player), shape)
        self._state = start(player, shape.table())

    def play(self, table: Table) -> np.ndarray:
        """The arms of the next round."""
        self._state, chosen = self._play(self._state, table)
        return np.asarray(chosen).nonzero()[0]

    def tensors(self) -> dict[str, np.ndarray]:
        leaves = jax.tree.leaves_with_path(jax.jit(self._packing.unpack)(self._state))
        return {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in leaves}

    def restore(self, tensors: Mapping[str, np.ndarray]) -> bool:
        """False, with nothing changed, if they are another policy's."""
        own = self.tensors()
        tensors = {".waiting": own[".waiting"], **tensors}  # A stored file may lack it.
        if fits := _kinds(own) == _kinds(tensors):
            player = self._packing.structure.unflatten(tensors[name] for name in own)
            self._state = jax.jit(self._packing.pack, out_shardings=_own_cpu())(player)
        return fits


def _kinds(tensors: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}


@lru_cache(64)
def _programs(fresh: Packing, shape: Shape) -> tuple[Packing, Any, Any]:
    """Players that differ only in their numbers share these."""

    def started(player: Player, table: Array) -> Player:
        return player._replace(memory=player.policy.start(player.view(shape, table)))

    def play(state: Packed, table: Array) -> tuple[Packed, Arms]:
        player: Player = packing.unpack(state)
        # Counting in the key itself spares a `fold_in`, which takes longer than most policies.
        words = player.seed + jnp.uint32(np.array([0, 1])) * player.round.astype(jnp.uint32)
        key = jax.random.wrap_key_data(words, impl="threefry2x32")
        view: Any = player.view(shape, table)
        memory, answer = player.policy.act(player.memory, view, key)
        chosen = as_arms(answer, shape.arms, player.policy.origin)
        waiting = jnp.where(chosen, 1, view.waiting + (view.waiting > 0))
        player = player._replace(round=player.round + 1, waiting=waiting, memory=memory)
        return packing.pack(player), chosen

    example = fresh.structure.unflatten(fresh.leaves), shape.table()
    packing = Packing.like(jax.eval_shape(started, *example))
    place = _own_cpu()
    start = jax.jit(lambda *arguments: packing.pack(started(*arguments)), out_shardings=place)
    arguments = start.eval_shape(*example), shape.table()
    return packing, start, compile_for(1, play, arguments, out_shardings=place)


@cache
def _own_cpu() -> Sharding:
    """A CPU device that runs a call on the caller's thread.

    The usual one hands all but the tiniest calls to another thread, which takes three times as
    long as a round. Its switch for that is global, and too late to set once JAX is in use.
    """
    try:
        from jaxlib.xla_client import make_cpu_client

        client: Any = make_cpu_client(asynchronous=False)
        return make_single_device_sharding(client.local_devices()[0])
    except (ImportError, TypeError):  # It is not a public function, and only saves time.
        return make_single_device_sharding(jax.devices("cpu")[0])
