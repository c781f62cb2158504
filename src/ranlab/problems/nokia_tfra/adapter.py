"""Our policies as agents of the original environment. Users reach this as `ranlab.nokia`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int
from numpy.typing import ArrayLike

from ranlab.core.errors import NAN_MEND, InputError, suggest
from ranlab.core.network import load_network
from ranlab.core.policy import Policy, Rule
from ranlab.core.seeds import check_seed
from ranlab.problems.nokia_tfra.problem import NOKIA_TFRA
from ranlab.problems.nokia_tfra.view import NO_WINNER, View, as_priority, vector_length, winner

__all__ = ["Agent", "View"]


class Agent:
    """Acts on the observation vector of wireless-suite's TimeFreqResourceAllocation-v0.

    Args:
        policy: A name, a `.safetensors` file, a function of a `View`, or a `Policy`.
        users: The environment's `n_ues`.
        buffer_packets: Its `buffer_max_size`, which is 8 in the benchmark but 32 by default.
        parameters: The policy's own, such as `gain=4`.
    """

    def __init__(
        self,
        policy: str | Path | Policy | Callable[..., Any] = "learned",
        *,
        users: int = 32,
        buffer_packets: int = 8,
        **parameters: float,
    ) -> None:
        self._policy = _find(policy).with_parameters(parameters)
        self._users, self._buffer_packets = users, buffer_packets
        self._shape = (vector_length(users, buffer_packets),)
        self._start = jax.jit(lambda vector: self._policy.start(View.from_vector(vector, users)))
        self._move = jax.jit(self._choose)
        self.seed()

    def seed(self, seed: int = 0) -> None:
        """Start afresh: forget the episode so far, and restart a random policy's draws."""
        check_seed(seed)
        self._seed_and_step = np.array([seed, 0], np.uint32)
        self._fresh = True

    def act(self, state: ArrayLike, reward: float = 0, done: bool = False) -> int:
        """The user who gets this PRB. With `done`, the state is the first of a new episode."""
        vector = np.asarray(state, np.float32)
        if vector.shape != self._shape:
            raise InputError(
                f"The state has shape {vector.shape}, but {self._users} users with buffers of "
                f"{self._buffer_packets} packets give {self._shape}. Pass the environment's n_ues "
                "as users, and its buffer_max_size as buffer_packets."
            )
        if self._fresh or done:
            self._memory, self._fresh = self._start(vector), False
        self._memory, answer = self._move(self._memory, vector, self._seed_and_step)
        user = np.asarray(answer).item()
        self._seed_and_step[1] += 1
        if user < 0:
            raise InputError(f"{self._policy.origin} {NO_WINNER}. {NAN_MEND}")
        return user

    def _choose(
        self, memory: Any, vector: Array, seed_and_step: Array
    ) -> tuple[Any, Int[Array, ""]]:
        key = jax.random.fold_in(jax.random.key(seed_and_step[0]), seed_and_step[1])
        memory, answer = self._policy.act(memory, View.from_vector(vector, self._users), key)
        return memory, winner(as_priority(answer, self._users, self._policy.origin))


def _find(policy: str | Path | Policy | Callable[..., Any]) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if callable(policy):
        return Rule(policy)
    if Path(policy).suffix == ".safetensors":
        return load_network(Path(policy), lambda _: NOKIA_TFRA.networks)
    known = NOKIA_TFRA.policies()
    if str(policy) not in known:
        raise InputError(f"Unknown policy '{policy}'. {suggest(str(policy), known)}")
    return known[str(policy)]
