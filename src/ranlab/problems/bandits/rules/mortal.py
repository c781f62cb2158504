"""A policy for arms that die, and leave too little time to find the very best."""

from typing import ClassVar

import jax.numpy as jnp

from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import PerArm, View


class EarlyStopping(IndexPolicy):
    """For mortal arms: keeps an arm while it can still average `target` over `trial` plays.

    From Chakrabarti et al. (2008). Their supply of new arms is endless. Here it can run out, and
    the best of the dropped arms is played until the next is born.
    """

    settings: ClassVar = {
        "target": Setting(0.75, Tune(0.1, 1), most=1),
        "trial": Setting(15, Tune(1, 300), least=1),
    }

    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        plays = jnp.maximum(memory.count, self.parameters["trial"])
        at_best = (memory.total.value + plays - memory.count) / plays
        kept = at_best >= self.parameters["target"]
        # Kept arms come first, then untried ones, then dropped ones.
        return jnp.where(memory.count == 0, 2, memory.mean + 3 * kept)
