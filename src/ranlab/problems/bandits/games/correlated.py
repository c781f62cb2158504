"""Policies under which the joint play of a game tends to its correlated equilibria."""

import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import once
from ranlab.core.policy import Tune
from ranlab.problems.bandits.games import parts
from ranlab.problems.bandits.rules.base import BanditPolicy, Setting
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History, Sum
from ranlab.problems.bandits.view import Arms, PerArm, View

Pairs = Float[Array, "arms arms"]

_STEPS = 4


def _balanced(mix: PerArm, flow: Pairs) -> PerArm:
    """Towards the mix at which as much flows into each action as out of it.

    The flows change slowly, so a few steps from the last round's mix keep up with them.
    """
    flow = once(flow * (1 - jnp.eye(len(mix))))
    out = flow.sum(1)
    pace = 0.5 / jnp.maximum(out.max(), 1e-20)
    for _ in range(_STEPS):
        mix = once(mix + pace * ((mix[:, None] * flow).sum(0) - mix * out))
    return mix / mix.sum()


class Swaps(NamedTuple):
    loss: Sum
    """[a, b]: what b would have lost in the rounds that were meant for a."""
    mix: PerArm


class NoInternalRegret(BanditPolicy):
    """No internal regret, from its own rewards alone. Play tends to a correlated equilibrium.

    Blum and Mansour's reduction: an EXP3 learner per action says what to play in its place.
    """

    settings: ClassVar = {"rate": Setting(4.0, Tune(0.1, 100), least=1e-6)}

    def start(self, observation: View) -> Swaps:
        mix = parts.uniform_mix(observation)
        return Swaps(Sum.of(jnp.zeros((len(mix), len(mix)))), mix)

    def act(self, memory: Swaps, observation: View, key: Key[Array, ""]) -> tuple[Swaps, Arms]:
        view = observation
        step = jax.lax.rsqrt(view.arms / math.log(view.arms) * (view.round + 1))
        # Unplayed actions' rewards are unknown. The added step bounds the estimate's variance.
        estimate = view.played * (1 - view.reward) / (memory.mix + step / 2)
        loss = memory.loss.plus(memory.mix[:, None] * estimate)
        behind = loss.above(loss.value.min(1, keepdims=True))
        mix = _balanced(memory.mix, jax.nn.softmax(-self.parameters["rate"] * step * behind, 1))
        return Swaps(loss, mix), parts.drawn(mix, Draws.of(key, view.arms), "action")


class Record(NamedTuple):
    outcomes: History
    mix: PerArm


class Calibrated(BanditPolicy):
    """Best replies to calibrated forecasts of the others. Play tends to a correlated equilibrium.

    There is a forecast for each action: how the others played in the rounds that it was chosen.
    So each is true on its own rounds. Weight flows from an action to the better replies to its
    forecast, until each that is used is a best reply. Payoffs are learned by exploring.
    """

    settings: ClassVar = {"exploration": Setting(0.3, Tune(0.01, 3))}

    def start(self, observation: View) -> Record:
        return Record(parts.no_outcomes(observation), parts.uniform_mix(observation))

    def act(self, memory: Record, observation: View, key: Key[Array, ""]) -> tuple[Record, Arms]:
        outcomes = once(parts.with_outcome(memory.outcomes, observation))
        worth = (outcomes.count[:, None] * parts.hoped_payoffs(outcomes)).sum(2)
        mix = _balanced(memory.mix, jnp.maximum(worth - jnp.diag(worth)[:, None], 0))
        share = self.parameters["exploration"] / jnp.cbrt(observation.round + 1.0)
        draws = Draws.of(key, observation.arms)
        return Record(outcomes, mix), parts.drawn(parts.exploring(mix, share), draws, "action")
