"""The cell as a recipe's algorithm sees it: one step for each of the recipe's decisions."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.arrays import whole
from ranlab.core.environment import Box, Choice, Environment
from ranlab.core.one_episode import each_episode, sample_step
from ranlab.problems.scheduling.cell.state import OpenSlot
from ranlab.problems.scheduling.published.recipe import Recipe
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.view import CellView


class State(NamedTuple):
    slot: OpenSlot
    now: Situation


_SITUATIONS: Any = Situation(-1, -1, None, -1, -1)  # type: ignore[arg-type]


def spaces(recipe: Recipe, cell: CellView) -> tuple[Box, Box | Choice]:
    """Of the features and of the action."""
    now = jax.eval_shape(lambda cell: Situation.opening(cell, recipe.first_memory(cell)), cell)
    return Box(-np.inf, np.inf, jax.eval_shape(recipe.features, now).shape), recipe.form.space(now)


class RecipeEnvironment(Environment):
    horizon: Int[Array, ""]
    simulator: Scheduling
    recipe: Recipe = eqx.field(static=True)
    decisions: int = eqx.field(static=True)
    """In a slot."""
    spaces: tuple[Box, Box | Choice] = eqx.field(static=True)

    @staticmethod
    def of(recipe: Recipe, simulator: Scheduling) -> "RecipeEnvironment":
        decisions = simulator.cell.rbgs if recipe.form.per_rbg else 1
        horizon = whole(simulator.steps * decisions)
        cell, _ = sample_step(simulator)
        return RecipeEnvironment(horizon, simulator, recipe, decisions, spaces(recipe, cell))

    @property
    def observation_space(self) -> Box:
        return self.spaces[0]

    @property
    def action_space(self) -> Box | Choice:
        return self.spaces[1]

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        slot, view = self.simulator.begin_step(self.simulator.reset(keys))
        return _opened(slot, each_episode(self.recipe.first_memory, view))

    def observe(self, state: State) -> Float[Array, "*features episodes"]:
        return each_episode(self.recipe.features, state.now)

    def action_mask(self, state: State) -> Bool[Array, "*outputs episodes"]:
        return each_episode(self.recipe.form.mask, state.now)

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, "*heads episodes"]]:
        recipe, simulator = self.recipe, self.simulator
        paid = each_episode(recipe.decision_reward, state.now, action)
        planned = each_episode(recipe.decide, state.now, action, gives=_SITUATIONS)

        def answer(planned: Situation, action: Array) -> Any:
            return simulator.as_action(recipe.form.answer(planned, action), recipe.name)

        def transmit() -> tuple[State, Array]:
            after, outcome = simulator.end_step(state.slot, each_episode(answer, planned, action))
            following = _opened(simulator.begin_step(after)[0], planned.memory)
            earned = each_episode(recipe.slot_reward, planned, outcome, following.now)
            return following, jnp.asarray(paid + earned, jnp.float32)

        def carry_on() -> tuple[State, Array]:
            return State(state.slot, planned), jnp.asarray(paid, jnp.float32)

        if self.decisions == 1:
            return transmit()
        # The episodes share their clock, so only one branch runs.
        return jax.lax.cond(planned.rbg == self.decisions, transmit, carry_on)


def _opened(slot: OpenSlot, memory: Any) -> State:
    return State(slot, each_episode(Situation.opening, slot.view, memory, gives=_SITUATIONS))
