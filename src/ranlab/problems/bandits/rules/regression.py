"""A ridge regression per arm, learned a reward at a time."""

from functools import reduce

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.core.arrays import once
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.history import Sum
from ranlab.problems.bandits.view import Arms, PerArm

Features = Float[Array, "features arms"]

_FEW_FEATURES = 32


def _dot(a: Array, b: Array) -> Array:
    """Along the first axis. Written out, it is many times quicker than XLA's own sum."""
    if len(b) > _FEW_FEATURES:
        return (a * b).sum(0)
    return reduce(jnp.add, map(jnp.multiply, a, b))


class Forecast(eqx.Module):
    """For features x, where A = I + Σ x·xᵀ over the rewards so far."""

    mean: PerArm
    """θ·x."""
    spread: Features
    """Sᵀx, where S·Sᵀ = A⁻¹."""

    @property
    def width(self) -> PerArm:
        """√(xᵀA⁻¹x)."""
        return jnp.sqrt(_dot(self.spread, self.spread))


class Regression(eqx.Module):
    """Recursive least squares in Potter's form. In 32 bits, A⁻¹ would not stay positive."""

    weights: Sum
    root: Sum
    """S."""

    @staticmethod
    def empty(features: int, arms: int) -> "Regression":
        zeros = jnp.zeros((features, arms))
        return Regression(Sum.of(zeros), Sum.of(jnp.eye(features)[..., None] + zeros))

    @episodes_last
    def forecast(self, x: Features) -> Forecast:
        x = once(x)
        return Forecast(_dot(self.weights.value, x), _dot(self.root.value, x[:, None]))

    @episodes_last
    def add(self, forecast: Forecast, observed: Arms, reward: PerArm) -> "Regression":
        share = 1 / (1 + _dot(forecast.spread, forecast.spread))
        gain = observed * share * _dot(self.root.value.swapaxes(0, 1), forecast.spread[:, None])
        shrink = once(gain / (1 + jnp.sqrt(share)))
        return Regression(
            self.weights.plus(gain * (reward - forecast.mean)),
            self.root.plus(-shrink[:, None] * forecast.spread),
        )
