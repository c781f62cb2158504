"""What an episode adds up to."""

import equinox as eqx
from jaxtyping import Array, Float

PerLink = Float[Array, "links episodes"]


class Tally(eqx.Module):
    """Each slot adds its share of the episode's means."""

    rates: PerLink
    power: PerLink
    weights: PerLink
    silent: PerLink
    faults: Float[Array, " episodes"]
