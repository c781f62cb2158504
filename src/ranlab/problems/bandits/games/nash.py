"""Policies under which the players of a game settle near a Nash equilibrium."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import once, where
from ranlab.core.policy import Tune
from ranlab.problems.bandits.games import parts
from ranlab.problems.bandits.rules.base import BanditPolicy, Setting
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import Arms, PerArm, View

# A mixed equilibrium takes hundreds of tests to find, so chance must fail far fewer than that.
_STANDARD_ERRORS = 3.3
_FADING = 0.9


class Trial(NamedTuple):
    mix: PerArm
    """All zeros before the first round."""
    plays: PerArm
    total: PerArm
    squares: PerArm


class RegretTesting(BanditPolicy):
    """Keeps a mixed strategy until a test shows regret. Play dwells near a Nash equilibrium.

    After Foster and Young. It needs only its own rewards, but searches blindly, and so slowly.
    """

    settings: ClassVar = {
        "period_rounds": Setting(400, Tune(50, 5000), least=1, most=1e6),
        "tolerance": Setting(0.02, Tune(0.002, 0.2), most=1),
        "exploration": Setting(0.1, Tune(0.01, 0.5), most=1),
        "grid": Setting(4, least=1, most=1000),
    }

    def start(self, observation: View) -> Trial:
        return Trial(*4 * [0 * parts.uniform_mix(observation)])

    def act(self, memory: Trial, observation: View, key: Key[Array, ""]) -> tuple[Trial, Arms]:
        view, draws = observation, Draws.of(key, observation.arms)
        reward = view.played * view.reward
        trial = Trial(
            memory.mix,
            memory.plays + view.played,
            memory.total + reward,
            memory.squares + reward**2,
        )
        fails = self._shows_regret(trial) | (view.round == 0)
        fresh = self.start(view)._replace(mix=jnp.where(fails, self._any_mix(draws), trial.mix))
        is_due = view.round % self.parameters["period_rounds"].astype(int) == 0
        trial = once(where(is_due, fresh, trial))
        # A floor, and not a blend, which would move a fully mixed equilibrium off its point.
        mix = jnp.maximum(trial.mix, self.parameters["exploration"] / view.arms)
        return trial, parts.drawn(mix, draws, "action")

    def _shows_regret(self, trial: Trial) -> Array:
        count = jnp.maximum(trial.plays, 1)
        mean = trial.total / count
        # Some spread is assumed, since a few samples may happen to agree.
        variance = (trial.squares - count * mean**2 + 0.05) / count**2
        own, own_variance = (trial.mix * mean).sum(), (trial.mix**2 * variance).sum()
        doubt = jnp.sqrt(jnp.maximum(own_variance + (1 - 2 * trial.mix) * variance, 0))
        return (mean - own - _STANDARD_ERRORS * doubt > self.parameters["tolerance"]).any()

    def _any_mix(self, draws: Draws) -> PerArm:
        """Pure half the time, and otherwise anywhere on the grid of chances."""
        weight, grid = -jnp.log(draws.uniform("mix")), jnp.floor(self.parameters["grid"])
        share = weight / weight.sum()
        edges = jnp.round(grid * (jnp.tri(len(share)) * share).sum(1)) / grid
        return jnp.where(
            draws.coin("pure", jnp.float32(0.5)), weight == weight.max(), jnp.diff(edges, prepend=0)
        )


class Habit(NamedTuple):
    outcomes: History
    action: Arms
    """What it plays when it does not explore."""
    others: Float[Array, " profiles"]
    """Their joint actions of late. A reply to the last alone would chase each of their trials."""


class BetterReply(BanditPolicy):
    """Q-learning with better replies. It finds a pure Nash equilibrium of a potential game.

    Q holds the mean reward of each joint action. Now and then a player moves to an action that Q
    rates higher against what the others did of late. Inertia keeps all from moving at once.
    """

    settings: ClassVar = {
        "exploration": Setting(1.0, Tune(0.03, 10)),
        "inertia": Setting(0.7, Tune(0.1, 0.95), most=1),
    }

    def start(self, observation: View) -> Habit:
        outcomes = parts.no_outcomes(observation)
        return Habit(outcomes, jnp.zeros(observation.arms, bool), outcomes.mean[0])

    def act(self, memory: Habit, observation: View, key: Key[Array, ""]) -> tuple[Habit, Arms]:
        view, draws = observation, Draws.of(key, observation.arms)
        outcomes = once(parts.with_outcome(memory.outcomes, view))
        others = _FADING * memory.others + parts.others_action(view)
        worth = once((parts.hoped_payoffs(outcomes) * others).sum(1))
        better = (worth > (worth * memory.action).sum()) | (view.round == 0)
        moves = better.any() & ~draws.coin("stay", self.parameters["inertia"]) | (view.round == 0)
        action = jnp.where(moves, parts.drawn(1.0 * better, draws, "reply"), memory.action)
        share = self.parameters["exploration"] * jax.lax.rsqrt(view.round + 1.0)
        mix = parts.exploring(1.0 * action, share)
        return Habit(outcomes, action, others), parts.drawn(mix, draws, "action")
