"""Learning about an arm from those beside it."""

from typing import ClassVar

import jax.numpy as jnp

from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import PerArm, View

_REACH = 2


class NeighbourThompson(IndexPolicy):
    """Thompson sampling whose prior comes from the two arms on each side, round a ring.

    The neighbours count for at most `trust` observations, so an arm's own outweigh them in time.
    """

    settings: ClassVar = {"trust": Setting(100.0, Tune(1, 10_000), least=1e-3)}

    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        trust, count, total = self.parameters["trust"], memory.count, memory.total.value
        lent = count * trust / (count + trust) / (2 * _REACH)
        for shift in (*range(-_REACH, 0), *range(1, _REACH + 1)):
            count = count + jnp.roll(lent, shift)
            total = total + jnp.roll(lent * memory.mean, shift)
        return draws.beta(1 + total, 1 + jnp.maximum(count - total, 0))
