"""What an episode adds up to."""

import equinox as eqx
from jaxtyping import Array, Float

from ranlab.core.arrays import real
from ranlab.problems.nokia_tfra.schema import BEST_EFFORT, CLASSES

PerClass = Float[Array, "classes episodes"]


class Tally(eqx.Module):
    """Sums over the ends of TTIs. One step's outcome has the same form."""

    queued_bits: PerClass
    overdue_bits: PerClass
    arrived_packets: PerClass
    dropped_packets: PerClass
    faults: Float[Array, " episodes"]
    """Steps in which the policy chose no user."""

    @property
    def cost_bits(self) -> PerClass:
        """Every overdue bit costs, and so does every queued bit of best effort."""
        return self.overdue_bits + _IS_BEST_EFFORT * self.queued_bits


_IS_BEST_EFFORT = real([[number == BEST_EFFORT] for number in range(len(CLASSES))])
