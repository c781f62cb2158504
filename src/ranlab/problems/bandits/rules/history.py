"""Counts and sums of rewards that stay right in 32 bits."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


class Sum(eqx.Module):
    """Kahan's sum. After 10 million rewards, a plain one would round each further one to 0 or 1."""

    value: Float[Array, "*shape"]
    lost: Float[Array, "*shape"]
    """What rounding has kept out of `value`."""

    @staticmethod
    def of(value: Array) -> "Sum":
        return Sum(value, jnp.zeros_like(value))

    def plus(self, term: Array) -> "Sum":
        term = term + self.lost
        value = self.value + term
        return Sum(value, term - (value - self.value))

    def above(self, level: Array) -> Array:
        """The sum less a level near it, to full precision."""
        return self.value - level + self.lost


class History(eqx.Module):
    """How often each arm was observed, and what it paid in all."""

    count: Int[Array, "*arms"]
    total: Sum

    @staticmethod
    def empty(*shape: int) -> "History":
        return History(jnp.zeros(shape, jnp.int32), Sum.of(jnp.zeros(shape)))

    def add(self, observed: Bool[Array, "*arms"], reward: Array) -> "History":
        return History(self.count + observed, self.total.plus(jnp.where(observed, reward, 0)))

    @property
    def mean(self) -> Float[Array, "*arms"]:
        """0 before the first observation."""
        return self.total.value / jnp.maximum(self.count, 1)
