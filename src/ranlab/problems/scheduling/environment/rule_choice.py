"""The action that picks, for each slot, one rule from a pool."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ranlab.core.environment import Choice
from ranlab.core.policy import Rule
from ranlab.core.rollout import act
from ranlab.problems.scheduling.environment.base import CellEnvironment, State
from ranlab.problems.scheduling.pool import pick

DEFAULT_RULES = "round-robin", "max-rate", "pf", "m-lwdf", "exp-pf", "exp-rule", "log-rule", "edf"


class RuleChoice(CellEnvironment):
    rules: tuple[Rule, ...]

    @property
    def action_space(self) -> Choice:
        return Choice(len(self.rules))

    def action_mask(self, state: State) -> Bool[Array, "rules episodes"]:
        return jnp.ones((len(self.rules), len(state.keys)), bool)

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        view, clock = state.slot.view, state.slot.state.slot
        offers = [act(self.simulator, r, None, view, state.keys, clock)[1] for r in self.rules]
        return self.transmit(state, self.by_priority(state, pick(offers, action)))
