"""What the online and the off-policy learners share.

A round is one compiled program, which plays `n_envs` new episodes to their horizon. A run that
resumes from a stored state ends as an unbroken one would, and changing a rate does not recompile.
"""

import math
from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.environment import Environment
from ranlab.core.errors import InputError
from ranlab.core.seeds import training_keys
from ranlab.learning.networks import Net
from ranlab.learning.schedules import ends


class Settings(eqx.Module):
    """A `Ramp` counts steps of one episode."""

    n_envs: eqx.AbstractVar[int]
    gamma: eqx.AbstractVar[float]

    def __check_init__(self) -> None:
        self.require("n_envs", self.n_envs >= 1, "at least 1")
        self.require("gamma", 0 <= self.gamma < 1, "at least 0 and below 1")

    def require(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"{name} must be {what}, not {getattr(self, name)}.")

    def require_sizes(self, *names: str) -> None:
        for name in names:
            holds = all(0 <= end < math.inf for end in ends(getattr(self, name)))
            self.require(name, holds, "finite and at least 0")


class Episodic(eqx.Module):
    environment: eqx.AbstractVar[Environment]
    settings: eqx.AbstractVar[Settings]
    seed: eqx.AbstractVar[np.uint32]

    @abstractmethod
    def start(self, network: Net | None = None) -> Any:
        """The first state, around this network to act with, or else around a perceptron."""

    @abstractmethod
    def play_round(
        self, state: Any, key: Key[Array, ""], keys: Key[Array, " episodes"], steps_before: Any
    ) -> Any:
        """The state after learning from these episodes."""

    @abstractmethod
    def network(self, state: Any) -> Net:
        """The one that acts, through `networks.greedy`."""

    def carry_out(self, action: Array) -> Array:
        """From the action as the learner knows it to the environment's."""
        return action

    def advance(self, state: Any, number: int) -> tuple[Any, int]:
        """Run one round. Returns the state, and how many steps the round simulated."""
        key, keys = training_keys(int(self.seed), number + 1, self.settings.n_envs)
        horizon = int(self.environment.horizon)
        state = self.play_round(state, key, keys, np.float32(number * horizon))
        return state, self.settings.n_envs * horizon

    def learn(self, rounds: int, network: Net | None = None) -> Net:
        state = self.start(network)
        for number in range(rounds):
            state, _ = jax.block_until_ready(self.advance(state, number))
        return self.network(state)


def as_rows(array: Array) -> Array:
    """Networks take the episodes first, and an environment has them last."""
    return jnp.moveaxis(array, -1, 0)


def observed(environment: Environment, episodes: Any) -> tuple[Array, Array]:
    """The observations and the masks, a row for each episode."""
    return as_rows(environment.observe(episodes)), as_rows(environment.action_mask(episodes))
