"""Upper confidence bounds on a mean reward. An arm that was never observed has an infinite one."""

import jax.numpy as jnp
from jaxtyping import Array

from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.view import PerArm, View

_EDGE = 1e-6  # Means keep this far from 0 and 1, where the logarithms have poles.


def log_rounds(view: View) -> Array:
    return jnp.log(jnp.maximum(view.round, 1))


def hoeffding_bound(mean: PerArm, count: Array, level: Array) -> PerArm:
    """mean + √(level / count)."""
    return jnp.where(count > 0, mean + jnp.sqrt(level / count), jnp.inf)


@episodes_last
def kl(p: Array, q: Array) -> Array:
    """The Kullback-Leibler divergence between coins, in a form that is precise for q near p."""
    p, q = jnp.clip(p, _EDGE, 1 - _EDGE), jnp.clip(q, _EDGE, 1 - _EDGE)
    return -p * jnp.log1p((q - p) / p) - (1 - p) * jnp.log1p((p - q) / (1 - p))


@episodes_last
def kl_bound(mean: PerArm, count: Array, level: Array) -> PerArm:
    """The largest q with count·kl(mean, q) ≤ level.

    In z = ln((1 − mean)/(1 − q)), the divergence is convex and nearly straight, so three of
    Newton's steps do the work of 20 bisections.
    """
    p, allowed = jnp.clip(mean, _EDGE, 1 - _EDGE), jnp.maximum(level / count, 1e-12)
    z = jnp.sqrt(2 * allowed * p / (1 - p)) + allowed / (1 - p)
    for _ in range(3):
        rise = (p - 1) * jnp.expm1(-z)
        z -= ((1 - p) * z - p * jnp.log1p(rise / p) - allowed) * (p + rise) / rise
    return jnp.where(count > 0, p + (p - 1) * jnp.expm1(-z), jnp.inf)
