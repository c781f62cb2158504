"""A learner for arms that change while they rest, in ways that are not known."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int

from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.regression import Features, Forecast, Regression
from ranlab.problems.bandits.view import PerArm, View

_FEATURE_SIZE = 4  # Larger features make the ridge pull less.
_NOISE_PLAYS = 100  # The noise is the forecasts' error over about this many rewards.


class Trace(NamedTuple):
    """What an arm's own past says about its hidden state."""

    rest: Int[Array, " arms"]
    """Rounds since it was played."""
    last: PerArm
    """What it paid then."""
    lately: PerArm
    """What it paid over its last few plays."""


class Rhythm(NamedTuple):
    trace: Trace
    regression: Regression
    forecast: Forecast
    variance: PerArm


class Restless(IndexPolicy):
    """For unknown restless arms: learns how a reward follows the last ones and the rest since.

    It is Thompson sampling on a linear model per arm, and looks one round ahead.
    """

    settings: ClassVar = {"exploration": Setting(1.0, Tune(0.1, 30))}

    def start(self, observation: View) -> Rhythm:
        half = jnp.full(observation.arms, 0.5, jnp.float32)
        trace = Trace(jnp.zeros(observation.arms, jnp.int32), half, half)
        x = _features(trace, observation.context)
        regression = Regression.empty(*x.shape)
        return Rhythm(trace, regression, regression.forecast(x), half**2)

    def learn(self, memory: Rhythm, view: View) -> Rhythm:
        old, seen = memory.trace, view.observed
        trace = Trace(
            rest=jnp.where(view.played, 0, old.rest + 1),
            last=jnp.where(seen, view.reward, old.last),
            lately=old.lately + seen * (view.reward - old.lately) / 8,
        )
        regression = memory.regression.add(memory.forecast, seen, view.reward)
        surprise = (view.reward - memory.forecast.mean) ** 2 - memory.variance
        variance = memory.variance + seen * surprise / _NOISE_PLAYS
        return Rhythm(
            trace, regression, regression.forecast(_features(trace, view.context)), variance
        )

    @episodes_last
    def index(self, memory: Rhythm, view: View, draws: Draws) -> PerArm:
        doubt = memory.forecast.width * jnp.sqrt(self.parameters["exploration"] * memory.variance)
        return memory.forecast.mean + doubt * draws.normal("restless")


@episodes_last
def _features(trace: Trace, context: Array | None) -> Features:
    """Curves that fade with rest, at several speeds, alone and times the past rewards."""
    brief, medium, long = (1 / (1 + trace.rest / rounds) for rounds in (0.5, 5, 50))
    last, lately = trace.last - 0.5, trace.lately - 0.5
    own = [jnp.ones_like(last), brief, medium, long, last * brief, last * medium, lately * long]
    given = [] if context is None else list(context.swapaxes(0, 1))
    return _FEATURE_SIZE * jnp.stack(own + given)
