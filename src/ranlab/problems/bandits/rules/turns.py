"""A rule for arms that are used up by play and recover by rest, as batteries are."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import Arms, PerArm, View

_LONG_REST = 8
_DUTY_ROUNDS = 64
_NEXT_TO_NOTHING = 0.02  # Of the way from the lowest reward to the highest.
_OFTEN = 0.1  # Of the plays.
_USELESS = 0.1  # Of the best arm's mean.


class Wear(NamedTuple):
    rest: Int[Array, " arms"]
    """Rounds since it was played."""
    duty: PerArm
    """The share of recent rounds in which it was played."""
    drained: Arms
    """Its last play paid next to nothing."""
    lowest: PerArm
    highest: PerArm
    plays: History
    rested: History
    """Two rows: its plays after a long rest, and those after any rest when it was not drained."""
    unrested: History
    """The same with no rest."""
    drains: Int[Array, " arms"]


class TakeTurns(IndexPolicy):
    """For arms that run down when played: shares the plays evenly, and rests a drained arm.

    What such arms can pay in the long run is set by how much they rest. To play those that would
    pay most now drains them, while the others stand full and gather nothing.
    """

    settings: ClassVar = {
        "evenness": Setting(1.0, Tune(0.1, 30)),
        "mercy": Setting(1.0, Tune(0.01, 10)),
        "rest": Setting(10.0, Tune(1, 1000)),
    }

    def start(self, observation: View) -> Wear:
        none, zeros = History.empty(observation.arms), jnp.zeros(observation.arms)
        rows = History.empty(2, observation.arms)
        return Wear(none.count, zeros, zeros > 0, zeros + 1, zeros, none, rows, rows, none.count)

    def learn(self, memory: Wear, view: View) -> Wear:
        played, reward = view.played, view.reward
        lowest = jnp.where(played, jnp.minimum(memory.lowest, reward), memory.lowest)
        highest = jnp.maximum(memory.highest, reward)
        drained = played & (reward <= lowest + _NEXT_TO_NOTHING * (highest - lowest))
        rested = jnp.stack([memory.rest >= _LONG_REST, (memory.rest > 0) & ~memory.drained])
        unrested = jnp.stack([memory.rest == 0, (memory.rest == 0) & ~memory.drained])
        return Wear(
            rest=jnp.where(played, 0, memory.rest + 1),
            duty=memory.duty + (played - memory.duty) / _DUTY_ROUNDS,
            drained=drained | memory.drained & ~played,
            lowest=lowest,
            highest=highest,
            plays=memory.plays.add(played, reward),
            rested=memory.rested.add(played & rested, reward),
            unrested=memory.unrested.add(played & unrested, reward),
            drains=memory.drains + drained,
        )

    @episodes_last
    def index(self, memory: Wear, view: View, draws: Draws) -> PerArm:
        # This does not end a turn. It makes the rest after a drained one longer.
        recharging = memory.drained * memory.rest / (memory.rest + 0.5)
        tiredness = (
            2 / (1 + memory.rest / self.parameters["rest"])
            + self.parameters["evenness"] * memory.duty
            + self.parameters["mercy"] * recharging
        )
        worth = memory.plays.mean - memory.lowest.min(0)
        useless = (memory.plays.count > 100) & (worth < _USELESS * worth.max(0))
        return jnp.where(useless, memory.plays.mean, 1 + 1 / (1 + tiredness))


def run_down(wear: Wear, variance: Array) -> Bool[Array, ""]:
    """Whether arms are often found drained, and pay more after a rest than after none.

    If play did not affect them, it would be the reverse: a policy stays with an arm while it is
    good, and what was known of a good arm goes stale while it rests.
    """
    rested, unrested = wear.rested.count.astype(float), wear.unrested.count.astype(float)
    weight = rested * unrested / jnp.maximum(rested + unrested, 1)
    recovery = (weight * (wear.rested.mean - wear.unrested.mean)).sum(1)
    standard_errors = recovery / jnp.sqrt((weight * variance).sum(1) + 1e-20)
    often_drained = (wear.drains - _OFTEN * wear.plays.count).sum(0) > 0
    return often_drained & (standard_errors.sum(0) > 1)
