"""A small network that all links share. It refines a few guesses at once, and keeps the best.

Each guess starts with one of the strongest links on. In each round a link sees what its power
earns and what it costs the others under the current powers, and moves its own.
"""

from functools import partial
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ranlab.core.arrays import in_own_loop, real
from ranlab.core.network import Network, Weights
from ranlab.problems.power.pricing import MARGIN, PricedPolicy
from ranlab.problems.power.slot import LN2, PerLink, PerSlot, Slot
from ranlab.problems.power.sums import best_of, product

GUESSES = 3
ROUNDS = 4
"""All but the last refine every guess, and the last only the best."""
HIDDEN = 8
FEATURES = 7
_LAYERS = ("hidden", "out", "direct")
_TINY = 1e-20
_MOST_LOGIT = 30.0


@jax.custom_jvp
def rough_log2(x: Array) -> Array:
    """Within 0.09 of log2(x), read straight from the float's bits. It is exact at powers of two."""
    return jax.lax.bitcast_convert_type(x, jnp.int32).astype(jnp.float32) * 2.0**-23 - 127


rough_log2.defjvps(lambda slope, _, x: slope / (LN2 * x))


def _nats(sinr: Array) -> Array:
    """ln(1 + sinr) to within 4%, from a Padé fraction at low SINR."""
    return jnp.where(
        sinr < 3, sinr * (6 + sinr) / (6 + 4 * sinr), LN2 * rough_log2(1 + sinr) + 0.05
    )


def _power(logit: PerLink) -> PerLink:
    return 1 / (1 + jnp.exp(-logit))


def features(slot: Slot, logit: PerLink) -> list[PerLink]:
    """What a link's power earns and costs. Each lies within a few units of zero."""
    power = _power(logit)
    # Each sum over links feeds one division and nothing else, or XLA would compute it repeatedly.
    clarity = 1 / slot.disturbance(power)
    reach = slot.direct * clarity + 1e-12
    marginal = slot.weights * reach / (1 + reach * power)
    cheapness = 1 / (slot.harm(marginal * power * clarity) + LN2 * slot.price + 1e-12)
    return [
        2 * power - 1,
        logit / 4,
        jnp.clip(rough_log2(reach) / 2, -4, 10),
        jnp.clip(rough_log2(marginal * cheapness + _TINY) / 2, -4, 4),
        jnp.clip(rough_log2(slot.weights * cheapness + _TINY) / 3, -6, 3),
        4 - 8 / (1 + slot.weights * _nats(reach) * cheapness),
        jnp.maximum(rough_log2(clarity) / 2, -6) + 1,
    ]


def _round(slot: Slot, logit: PerLink, weights: Weights) -> tuple[PerLink, None]:
    inputs = jnp.stack([*features(slot, logit), jnp.ones_like(logit)])
    hidden = jax.nn.relu(product(weights["hidden"], inputs))
    move = product(weights["out"], hidden) + product(weights["direct"], inputs)
    return jnp.clip(logit + 2 * move[0], -_MOST_LOGIT, _MOST_LOGIT), None


def _leaders(slot: Slot) -> Float[Array, "guesses links *batch"]:
    """Marks the links that would earn the most alone, one for each guess."""
    worth, leaders = slot.weights * rough_log2(1 + slot.direct), []
    for _ in range(GUESSES):
        leaders.append(jax.nn.one_hot(worth.argmax(0), worth.shape[0], axis=0, dtype=bool))
        worth = jnp.where(leaders[-1], -1, worth)
    return jnp.stack(leaders)


def refine(weights: Weights, slot: Slot) -> tuple[PerLink, Float[Array, "guesses *batch"]]:
    """The powers, and the value that each guess reached."""
    ones = jnp.ones_like(slot.direct)
    levels = (1 + slot.direct, 1 / slot.disturbance(ones), 1 / (1 + slot.harm(ones)))
    crowding = jnp.stack([*(rough_log2(level) / 4 for level in levels), 2 * ones])
    as_leader, as_follower = product(weights["opening"], crowding)
    early = {name: weights[name][:-1] for name in _LAYERS}

    def guess(is_leader: PerLink) -> tuple[PerLink, PerSlot]:
        first = jnp.where(is_leader, as_leader, as_follower)
        logit, _ = jax.lax.scan(partial(_round, slot), first, early)
        return logit, slot.value(_power(logit))

    logits, values = jax.vmap(guess)(_leaders(slot))
    logit, _ = _round(slot, best_of(logits, values), {name: weights[name][-1] for name in _LAYERS})
    return _power(logit), values


class GuessRefiner(PricedPolicy, Network):
    """A small network that all links share, trained on a wide mix of channels, SNRs and sizes."""

    problem: ClassVar[str] = "power"
    architecture: ClassVar[str] = "guess-refiner-1"

    weights: Weights
    parameters: dict[str, Any]

    @classmethod
    def untrained(cls, seed: int) -> Self:
        """Turns on the best link, and little else."""
        normal = np.random.default_rng(seed).standard_normal
        weights = {
            "opening": np.array([[0, 0, 0, 1.5], [0.5, 1, 1, -1]]),
            "hidden": normal((ROUNDS, HIDDEN, FEATURES + 1)) / np.sqrt(FEATURES),
            "out": 0.1 * normal((ROUNDS, 1, HIDDEN)) / np.sqrt(HIDDEN),
            "direct": np.zeros((ROUNDS, 1, FEATURES + 1)),
        }
        return cls(*jax.tree.map(real, (weights, MARGIN)))

    def solve(self, slot: Slot) -> PerLink:
        """A sigmoid never reaches its ends, so what is as good as on or off is made so."""
        power = in_own_loop(lambda: refine(self.weights, slot)[0])
        is_off = ((power < 0.01) & (slot.direct * power < 0.01)) | (slot.direct * slot.weights == 0)
        return jnp.where(is_off, 0, jnp.where(power > 0.98, 1, power))
