"""The default policy, for a user who does not know what kind of arms they have."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Key

from ranlab.problems.bandits.rules.adaptive import AdaptiveThompson, Spell
from ranlab.problems.bandits.rules.base import IndexPolicy
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.markov import LastSeen, Whittle, has_indices
from ranlab.problems.bandits.rules.restless import Restless, Rhythm
from ranlab.problems.bandits.rules.turns import TakeTurns, Wear, run_down
from ranlab.problems.bandits.view import Arms, PerArm, View

_MEMORY_ROUNDS = 2000
_MARGIN = 0.98  # The richer model must earn its keep, since it explores more.


class Rivals(NamedTuple):
    steady: Spell
    restless: Rhythm
    wear: Wear
    lead: PerArm
    """By how much the restless model's squared errors have lately been the smaller."""


class Auto(IndexPolicy):
    """The default: finds out whether the arms are steady, restless or run down by play.

    `adaptive-thompson` chooses, unless `restless` has lately forecast the rewards better. Then
    that one does, or `take-turns` if the arms run down. All three learn from every reward.
    If the arms' Markov chains are known, there is nothing to find out, and `whittle` chooses.
    """

    settings: ClassVar = AdaptiveThompson.settings

    def start(self, observation: View) -> Rivals | LastSeen:
        if observation.context is None and has_indices(observation.model):
            return Whittle().start(observation)
        steady, restless, turns = self._parts()
        memories = steady.start(observation), restless.start(observation), turns.start(observation)
        return Rivals(*memories, jnp.zeros(observation.arms))

    def act(self, memory: Any, observation: View, key: Key[Array, ""]) -> tuple[Any, Arms]:
        if isinstance(memory, LastSeen):
            return Whittle().act(memory, observation, key)
        return super().act(memory, observation, key)

    def learn(self, memory: Rivals, view: View) -> Rivals:
        steady_error = (view.reward - memory.steady.history.mean) ** 2
        restless_error = (view.reward - memory.restless.forecast.mean) ** 2
        judged = view.observed & (memory.steady.history.count > 0)
        lead = (1 - 1 / _MEMORY_ROUNDS) * memory.lead
        lead += judged * (_MARGIN * steady_error - restless_error)
        steady, restless, turns = self._parts()
        return Rivals(
            steady.learn(memory.steady, view),
            restless.learn(memory.restless, view),
            turns.learn(memory.wear, view),
            lead,
        )

    @episodes_last
    def index(self, memory: Rivals, view: View, draws: Draws) -> PerArm:
        steady, restless, turns = self._parts()
        moving = restless.index(memory.restless, view, draws)
        if view.context is None and view.idle_reward is None:  # Taking turns would ignore these.
            worn = run_down(memory.wear, memory.restless.variance)
            moving = jnp.where(worn, turns.index(memory.wear, view, draws), moving)
        return jnp.where(
            (memory.lead.sum(0) > 0) & ~steady.is_due(memory.steady, view),
            moving,
            steady.index(memory.steady, view, draws),
        )

    def _parts(self) -> tuple[AdaptiveThompson, Restless, TakeTurns]:
        return AdaptiveThompson(self.parameters), Restless(self.parameters), TakeTurns()
