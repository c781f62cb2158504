"""One round's random numbers, one per arm. They are far cheaper than those of `jax.random`."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, Key

from ranlab.core.arrays import once
from ranlab.core.noise import Noise
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.view import PerArm


class Draws(eqx.Module):
    """Equal names give equal numbers."""

    noise: Noise
    arm: Int[Array, " arms"]

    @staticmethod
    def of(key: Key[Array, ""], arms: int) -> "Draws":
        return Draws(Noise(*once(jax.random.key_data(key))[:2]), jnp.arange(arms))

    def uniform(self, name: str) -> PerArm:
        return self.noise.uniform(name, self.arm)

    def coin(self, name: str, chance: Array) -> Array:
        """One toss for all arms."""
        return self.noise.uniform(name) < chance

    @episodes_last
    def lots(self) -> Int[Array, " arms"]:
        """Whole numbers from 0 up, in random order, no two alike."""
        width = len(self.arm).bit_length()
        random = self.noise.bits("lots", self.arm) >> (width + 1) << width
        return random.astype(jnp.int32) + self.arm

    def normal(self, name: str) -> PerArm:
        return math.sqrt(2) * jax.lax.erf_inv(2 * self.uniform(name) - 1)

    def beta(self, a: PerArm, b: PerArm) -> PerArm:
        """For a and b of 1 or more."""
        spare = self.normal("spare")
        return 1 / (1 + self._gamma("b", b, spare) / self._gamma("a", a, spare))

    def _gamma(self, name: str, shape: PerArm, spare: PerArm) -> PerArm:
        """Marsaglia and Tsang's method, with a spare normal number in place of a loop.

        The spare is needed in under 5% of the draws, and would itself fail as seldom. So the
        distribution is off by under 0.25%, and by far less once the shape has grown.
        """
        d = shape - 1 / 3
        y = self.normal(name) * (c := jax.lax.rsqrt(9 * d))
        # Their test, with the terms that cancel taken out. It is NaN, and so fails, for y < −1.
        limit = d * (3 * (jnp.log1p(y) - y) + y * y * (1.5 - y))
        accepted = jnp.log(self.uniform(f"test {name}")) < limit
        return d * jnp.maximum(1 + jnp.where(accepted, y, c * spare), 1e-3) ** 3
