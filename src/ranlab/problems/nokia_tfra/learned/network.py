"""One small network, shared by all users, that corrects the index rule."""

from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import real
from ranlab.core.network import Network, Weights
from ranlab.problems.nokia_tfra.rules import deadline_index
from ranlab.problems.nokia_tfra.schema import PRB_SYMBOLS, PRBS
from ranlab.problems.nokia_tfra.view import Priority, View

PerUser = Float[Array, " users"]

FEATURES = 8
HIDDEN = 6
_TYPICAL_EFFICIENCY = 6.0
_MEMORY_MS = 32


def features(view: View, usual_efficiency: PerUser) -> list[Array]:
    """Each lies within a few units of zero, whatever the load."""
    needed_prbs = view.queue_bits / (PRB_SYMBOLS * view.efficiency)
    return [
        jnp.where(view.best_effort, 1.0, -1.0),
        2 * jnp.minimum(view.oldest_age_ms / view.budget_ms, 1.5),
        (view.efficiency - _TYPICAL_EFFICIENCY) / 3,
        (usual_efficiency - _TYPICAL_EFFICIENCY) / 2,
        # The top CQI spans 5.6 to 9.6 bit/s/Hz, and only a user's past tells where in it they are.
        jnp.where(view.cqi == 15, usual_efficiency - 8, 0) / 2,
        jnp.minimum(needed_prbs, 1) - 1,
        4 * needed_prbs / (needed_prbs + PRBS) - 2,
        2 * view.prb / PRBS - 1,
    ]


def correction(weights: Weights, inputs: list[Array]) -> PerUser:
    """One hidden layer, with a linear path beside it.

    Written as sums, it compiles to one loop even where each episode has weights of its own.
    """

    def weighted(row: Array, values: list[Array]) -> Array:
        return sum((weight * value for weight, value in zip(row, values, strict=True)), real(0))

    units = zip(weights["hidden"], weights["hidden_bias"], strict=True)
    hidden = [jax.nn.soft_sign(weighted(row, inputs) + bias) for row, bias in units]
    return weighted(weights["out"], hidden) + weighted(weights["direct"], inputs)


class IndexCorrector(Network):
    """A small network that corrects deadline-index, trained on the benchmark's settings."""

    problem: ClassVar[str] = "nokia-tfra"
    architecture: ClassVar[str] = "index-corrector-1"

    weights: Weights
    parameters: dict[str, Any]

    @classmethod
    def untrained(cls, seed: int) -> Self:
        """Acts as `deadline-index` does."""
        normal = np.random.default_rng(seed).standard_normal
        weights = {
            "hidden": normal((HIDDEN, FEATURES)) / np.sqrt(FEATURES),
            "hidden_bias": np.zeros(HIDDEN),
            "out": np.zeros(HIDDEN),
            "direct": np.zeros(FEATURES),
        }
        return cls(jax.tree.map(real, weights), {})

    def start(self, observation: View) -> PerUser:
        """The memory is each user's usual efficiency."""
        return jnp.full_like(observation.efficiency, _TYPICAL_EFFICIENCY)

    def act(
        self, memory: PerUser, observation: View, key: Key[Array, ""]
    ) -> tuple[PerUser, Priority]:
        memory += (observation.prb == 0) * (observation.efficiency - memory) / _MEMORY_MS
        # Spelt out, so that a saved policy does not change with the rule's defaults.
        index = deadline_index(observation, floor=0.02, gain=2.0, exponent=6.0)
        return memory, jnp.log(index) + correction(self.weights, features(observation, memory))
