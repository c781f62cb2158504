"""Thompson sampling that measures each arm's noise, and watches for its mean to change."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ranlab.core.arrays import once
from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History, Sum
from ranlab.problems.bandits.view import PerArm, View

_HINT_NATS = 1.5
_SHORT_LIFE_PLAYS = 200  # An arm's even share of the plays in its life.


class Spell(NamedTuple):
    """An arm's rewards since its mean last changed."""

    history: History
    scatter: Sum
    """The sum of their squared deviations."""
    lowest: PerArm
    highest: PerArm
    evidence: Float[Array, "2 arms"]
    """For a rise and for a fall of the mean, in nats."""
    unseen: Int[Array, " arms"]
    """Rounds since the last of them."""
    age: Int[Array, " arms"]
    """Rounds since the arm was born. A change does not reset it."""


class AdaptiveThompson(IndexPolicy):
    """Thompson sampling with each arm's measured noise, which restarts an arm that changes.

    Rewards that fill a small part of their range cost it no more than those that fill it all.
    Arms that are often replaced are explored less.
    """

    settings: ClassVar = {
        "exploration": Setting(1.0, Tune(0.1, 30)),
        "probing": Setting(1.0, Tune(0.03, 30)),
    }

    def start(self, observation: View) -> Spell:
        zeros, history = jnp.zeros(observation.arms), History.empty(observation.arms)
        evidence, none = jnp.stack([zeros] * 2), history.count
        return Spell(history, Sum.of(zeros), zeros + 1, zeros, evidence, none, none)

    def learn(self, memory: Spell, view: View) -> Spell:
        seen, reward = view.observed, view.reward
        history = memory.history.add(seen, reward)
        lowest = jnp.where(seen, jnp.minimum(memory.lowest, reward), memory.lowest)
        highest = jnp.where(seen, jnp.maximum(memory.highest, reward), memory.highest)
        surprise = jnp.where(seen & (history.count > 1), reward - memory.history.mean, 0)
        scatter = memory.scatter.plus(surprise * (reward - history.mean))  # Welford's update.
        unseen, age = ~seen * (memory.unseen + 1), memory.age + 1
        spell = Spell(history, scatter, lowest, highest, memory.evidence, unseen, age)
        evidence = once(_bet_on_change(spell, surprise))
        # Evidence of e nats comes by chance about once in exp(e) rewards.
        changed = evidence.max(0) > jnp.log(20.0 * view.arms * (view.round + 1))
        return self.forget(spell._replace(evidence=evidence), changed, view)._replace(age=age)

    @episodes_last
    def index(self, memory: Spell, view: View, draws: Draws) -> PerArm:
        count, mean = memory.history.count, memory.history.mean
        lowest, highest = memory.lowest.min(0), memory.highest.max(0)
        # A few rewards can agree by luck, so one made-up deviation spans what all arms have paid.
        span = jnp.maximum(highest - lowest, 0)
        scatter = self.parameters["exploration"] * (memory.scatter.value + span**2 / 4)
        untried = count < 2
        if view.born is not None:
            # What is learned of a short-lived arm is soon worthless, so it is explored less. It
            # starts in the middle of the field, and the more rivals it has, the longer it waits.
            share = view.plays / view.arms
            is_short = share * memory.age.mean(0) < _SHORT_LIFE_PLAYS
            hurried = is_short & (memory.age <= view.round)
            is_called = (count == 0) & (draws.uniform("first try") < 2 * share**2)
            untried = jnp.where(hurried, is_called, untried)
            mean = jnp.where(count > 0, mean, (lowest + highest) / 2)
            count += 3 * hurried
        draw = mean + jnp.sqrt(scatter) / count * draws.normal("mean")
        # A hint of a rise is followed up at once, as the next probe may be far off.
        is_hinted = (memory.evidence[0] > _HINT_NATS) & ~self._is_awaited(view)
        unsure = untried | is_hinted | self.is_due(memory, view)
        return jnp.where(unsure, jnp.inf, draw)

    def is_due(self, memory: Spell, view: View) -> Array:
        """An arm that is never played cannot be seen to improve. Looking costs about √t plays."""
        return self._is_long(memory.unseen, view) & ~self._is_awaited(view)

    def _is_awaited(self, view: View) -> Array:
        """One look is enough while its reward is on the way. After long, it counts as lost."""
        if view.waiting is None:
            return jnp.asarray(False)
        return (view.waiting > 0) & ~self._is_long(view.waiting, view)

    def _is_long(self, rounds: Int[Array, " arms"], view: View) -> Array:
        patience = 2 * view.arms / view.plays * jnp.sqrt(view.round + 1.0)
        return rounds * self.parameters["probing"] > patience


@episodes_last
def _bet_on_change(spell: Spell, surprise: PerArm) -> Float[Array, "2 arms"]:
    """CUSUM on the log-wealth of two bets, that rewards fall above and below the mean.

    While the mean holds the bets are fair, whatever the distribution. The stake suits a change of
    0.4 standard deviations, unless the worst reward so far would then cost most of the wealth.
    """
    mean, count = spell.history.mean, jnp.maximum(spell.history.count, 1)
    deviation = jnp.sqrt(jnp.maximum(spell.scatter.value, 0) / count)
    worst = jnp.stack([mean - spell.lowest, spell.highest - mean])
    stake = 1 / jnp.maximum(jnp.maximum(deviation / 0.4, worst / 0.8), 1e-6)
    won = jnp.maximum(stake * jnp.stack([surprise, -surprise]), -0.9)
    return jnp.maximum(spell.evidence + jnp.log1p(won), 0)
