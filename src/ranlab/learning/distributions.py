"""What a stochastic policy answers with, for one observation.

A sample is a function of uniform noise, one number per entry of the mask. A rollout can then draw
all its noise at once, which on a CPU is far cheaper than a little in every step.
"""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, Bool, Float, Int

_NEVER = -1e9  # Finite, so that a chance of zero times its logarithm is zero.
_LOG_SQRT_TAU = math.log(math.tau) / 2


class Categorical(eqx.Module):
    """One of the valid choices."""

    log_probs: Float[Array, " choices"]

    def __init__(self, logits: Float[Array, " choices"], mask: Bool[Array, " choices"]) -> None:
        self.log_probs = jax.nn.log_softmax(jnp.where(mask, logits, _NEVER))

    def mode(self) -> Int[Array, ""]:
        return self.log_probs.argmax()

    def sample(self, uniform: Float[Array, " choices"]) -> Int[Array, ""]:
        """The Gumbel-max trick."""
        return (self.log_probs - jnp.log(-jnp.log(uniform))).argmax()

    def log_prob(self, action: Int[Array, ""]) -> Float[Array, ""]:
        return jnp.where(jnp.arange(len(self.log_probs)) == action, self.log_probs, 0).sum()

    def entropy(self) -> Float[Array, ""]:
        return -(jnp.exp(self.log_probs) * self.log_probs).sum()


class Gaussian(eqx.Module):
    """Independent entries. Those outside the mask have no effect, so they get no credit."""

    mean: Float[Array, "*action"]
    log_std: Float[Array, "*#action"]
    mask: Bool[Array, "*action"]

    def mode(self) -> Float[Array, "*action"]:
        return self.mean

    def sample(self, uniform: Float[Array, "*action"]) -> Float[Array, "*action"]:
        return self.mean + jnp.exp(self.log_std) * ndtri(uniform)

    def log_prob(self, action: Float[Array, "*action"]) -> Float[Array, ""]:
        deviation = (action - self.mean) * jnp.exp(-self.log_std)
        return -jnp.where(self.mask, deviation**2 / 2 + self.log_std + _LOG_SQRT_TAU, 0).sum()

    def entropy(self) -> Float[Array, ""]:
        return jnp.where(self.mask, 0.5 + self.log_std + _LOG_SQRT_TAU, 0).sum()
