"""LinUCB, for rewards that follow what is known about each arm before the round."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp

from ranlab.core.errors import InputError
from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.regression import Features, Forecast, Regression
from ranlab.problems.bandits.view import PerArm, View


class Fit(NamedTuple):
    regression: Regression
    forecast: Forecast
    """Of the reward that comes next."""


class LinUcb(IndexPolicy):
    """LinUCB: the highest θ·x + exploration·√(xᵀA⁻¹x), with a linear model per arm.

    From Li et al. (2010). x is the arm's context and a constant 1.
    """

    settings: ClassVar = {"exploration": Setting(1.0, Tune(0.01, 5))}

    def start(self, observation: View) -> Fit:
        x = _features(observation)
        return Fit(regression := Regression.empty(*x.shape), regression.forecast(x))

    def learn(self, memory: Fit, view: View) -> Fit:
        regression = memory.regression.add(memory.forecast, view.observed, view.reward)
        return Fit(regression, regression.forecast(_features(view)))

    def index(self, memory: Fit, view: View, draws: Draws) -> PerArm:
        return memory.forecast.mean + self.parameters["exploration"] * memory.forecast.width


def _features(view: View) -> Features:
    if view.context is None:
        raise InputError("it needs a context for each arm. Without one, use ucb or auto.")
    return jnp.concatenate([view.context.T, jnp.ones((1, view.arms))])
