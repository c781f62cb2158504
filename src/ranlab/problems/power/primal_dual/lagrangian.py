"""From the rates that came back to the loss and the constraints that `PrimalDual` is told."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ranlab.problems.power.simulator import RATE_FLOOR, Links
from ranlab.problems.power.slot import Slot
from ranlab.problems.power.tally import Tally

Tried = Float[Array, "draws tries links"]

_FAIRNESS_STEPS = 50


@jax.jit
def values(
    links: Links, usual: Float[Array, " links"], slots: Slot, power: Tried, rates: Tried
) -> tuple[Float[Array, " links"], Float[Array, "draws tries"], Float[Array, "draws tries g"]]:
    """The links' running mean rates, which start as zeros, the loss, and g as shares of limits."""
    excess = list(_excess(links, power, rates).values())
    g = jnp.stack(excess, -1) if excess else power[..., :0]
    if links.fair:
        # The log of a mean rate is not a mean of samples, but it has the slope of rate / mean rate.
        usual = jnp.where(usual.any(), usual, rates.mean((0, 1)))
        usual += (rates[:, 0].mean(0) - usual) / _FAIRNESS_STEPS
        rates /= jnp.maximum(usual, RATE_FLOOR)
    return usual, cost(slots, power, rates), g


def cost(slots: Slot, power: Tried, rates: Tried) -> Float[Array, "draws tries"]:
    """Minus the slots' worth at these rates. Here their batch axis comes first."""
    return (slots.price[:, None, None] * power - slots.weights[:, None] * rates).sum(-1)


def constraint_names(links: Links) -> list[str]:
    none = np.zeros((1, 1, links.links), np.float32)
    return list(_excess(jax.device_get(links), none, none))


def _excess(links: Links, power: Any, rates: Any) -> dict[str, Array]:
    """The simulator's own constraints, with each try as an episode of one slot."""
    power, rates = power.transpose(2, 0, 1), rates.transpose(2, 0, 1)
    unused = power
    return links.excess(Tally(rates, power, weights=unused, silent=unused, faults=unused[0]))
