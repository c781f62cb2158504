"""Policies for arms whose rewards are drawn afresh each round from a fixed distribution.

Notation: t is the number of rounds so far, and n how often an arm was observed.
"""

from typing import ClassVar

import jax.numpy as jnp

from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.confidence import hoeffding_bound, kl_bound, log_rounds
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import PerArm, View


class Random(IndexPolicy):
    """Any of the available arms."""

    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        return jnp.full(view.arms, jnp.inf)


class EpsilonGreedy(IndexPolicy):
    """The best means so far, or with chance epsilon + exploration·arms/t any arms."""

    settings: ClassVar = {
        "exploration": Setting(5.0, Tune(0.1, 1000)),
        "epsilon": Setting(0.0, most=1),
    }

    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        fading = self.parameters["exploration"] * view.arms / (view.round + 1)
        explore = draws.coin("explore", self.parameters["epsilon"] + fading)
        return jnp.where(explore | (memory.count == 0), jnp.inf, memory.mean)


class Ucb(IndexPolicy):
    """UCB1: the highest mean + √(exploration·ln t / n)."""

    settings: ClassVar = {"exploration": Setting(2.0, Tune(1e-3, 4))}

    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        level = self.parameters["exploration"] * log_rounds(view)
        return hoeffding_bound(memory.mean, memory.count, level)


class BestAvailable(Ucb):
    """For sleeping arms (AUER): of those awake, the highest mean + √(exploration·ln t / n)."""

    settings: ClassVar = {"exploration": Setting(8.0, Tune(1e-3, 8))}


class KlUcb(IndexPolicy):
    """kl-UCB: the highest q with n·kl(mean, q) ≤ exploration·ln t."""

    settings: ClassVar = {"exploration": Setting(1.0, Tune(1e-2, 3))}

    @episodes_last
    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        level = self.parameters["exploration"] * log_rounds(view)
        return kl_bound(memory.mean, memory.count, level)


class Thompson(IndexPolicy):
    """Thompson sampling: the highest draw from Beta(1 + Σ reward, 1 + Σ (1 − reward))."""

    settings: ClassVar = {"exploration": Setting(1.0, Tune(1e-2, 3), least=1e-6)}

    @episodes_last
    def index(self, memory: History, view: View, draws: Draws) -> PerArm:
        won = memory.total.value
        lost = jnp.maximum(-memory.total.above(memory.count), 0)
        weight = 1 / self.parameters["exploration"]
        return draws.beta(1 + weight * won, 1 + weight * lost)
