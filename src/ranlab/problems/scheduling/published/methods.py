"""Each recipe as a method of `ranlab train`."""

import inspect
from functools import partial
from typing import Any

from ranlab.core.learner import Learner, Method
from ranlab.core.network import Network
from ranlab.problems.scheduling.learned.methods import training_simulator
from ranlab.problems.scheduling.published.environment import RecipeEnvironment
from ranlab.problems.scheduling.published.policy import Published
from ranlab.problems.scheduling.published.recipe import Recipe
from ranlab.problems.scheduling.published.recipes import RECIPES
from ranlab.problems.scheduling.schema import SchedulingScenario


class RecipeLearner(Learner):
    curve_points = 10
    curve_episodes = 8

    def __init__(
        self, scenario: SchedulingScenario, network: Network, rounds: int, seed: int
    ) -> None:
        assert isinstance(network, Published)
        # A reward needs every packet's verdict, and the warm-up gives none.
        simulator = training_simulator(scenario, score_warmup=True)
        environment = RecipeEnvironment.of(network.recipe.in_training(), simulator)
        self.rounds, self._blank, self._decisions = rounds, network, environment.decisions
        self._algorithm = network.recipe.algorithm(environment, rounds, seed)

    def start(self, network: Network) -> Any:
        assert isinstance(network, Published)
        return self._algorithm.start(network.weights)

    def advance(self, state: Any, number: int) -> tuple[Any, int]:
        state, steps = self._algorithm.advance(state, number)
        return state, steps // self._decisions

    def network(self, state: Any) -> Network:
        return self._blank.with_weights(self._algorithm.network(state))


def untrained(recipe: Recipe, scenario: SchedulingScenario, seed: int) -> Published:
    simulator = training_simulator(scenario)
    recipe = recipe.made_for(scenario, simulator.cell)
    recipe.check(simulator.cell)
    return Published.on(recipe, simulator, seed)


def method(recipe: Recipe) -> Method:
    return Method(
        (inspect.getdoc(recipe) or "").partition("\n")[0],
        recipe.rounds,
        RecipeLearner,
        partial(untrained, recipe),
        lambda settings: method(recipe.of(settings)),
    )


PUBLISHED = {kind.name: method(kind.of({})) for kind in RECIPES}
