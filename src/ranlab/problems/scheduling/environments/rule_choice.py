"""The action that picks, for each slot, one rule from a pool."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ranlab.core.environment import Choice
from ranlab.core.errors import InputError, suggest
from ranlab.core.policy import Rule
from ranlab.core.rollout import act
from ranlab.problems.scheduling.environments.base import CellEnvironment, State
from ranlab.problems.scheduling.rules import RULES

RuleLike = str | Rule | Callable[..., Array]

DEFAULT_RULES = "round-robin", "max-rate", "pf", "m-lwdf", "exp-pf", "exp-rule", "log-rule", "edf"


class RuleChoice(CellEnvironment):
    rules: tuple[Rule, ...]

    @property
    def action_space(self) -> Choice:
        return Choice(len(self.rules))

    def action_mask(self, state: State) -> Bool[Array, "rules episodes"]:
        return jnp.ones((len(self.rules), len(state.keys)), bool)

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        # Episodes choose differently, so every rule is worked out. That is cheap beside a slot.
        view, clock = state.slot.view, state.slot.state.slot
        offers = [act(self.simulator, r, None, view, state.keys, clock)[1] for r in self.rules]
        chosen = jnp.broadcast_to(jnp.clip(action, 0, len(offers) - 1), offers[0].shape)
        return self.transmit(state, self.by_priority(state, jax.lax.select_n(chosen, *offers)))


def rule_pool(rules: Sequence[RuleLike]) -> tuple[Rule, ...]:
    if not isinstance(rules, list | tuple) or not rules:
        raise InputError(f'rules must be a list, such as ["pf", "edf"], not {rules!r}.')
    return tuple(map(_as_rule, rules))


def _as_rule(rule: RuleLike) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if callable(rule):
        return Rule(rule)
    if not isinstance(rule, str) or rule not in RULES:
        raise InputError(f"rules: {rule!r} is no rule. {suggest(str(rule), RULES)}")
    return Rule(RULES[rule])
