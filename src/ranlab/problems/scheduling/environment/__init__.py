"""The cell for reinforcement learning: one environment per form of the action."""

from collections.abc import Sequence

from ranlab.core.errors import InputError, suggest
from ranlab.core.options import refuse_unknown
from ranlab.problems.scheduling.environment.base import CellEnvironment
from ranlab.problems.scheduling.environment.rbg_by_rbg import RbgByRbg
from ranlab.problems.scheduling.environment.reward import Reward
from ranlab.problems.scheduling.environment.rule_choice import DEFAULT_RULES, RuleChoice
from ranlab.problems.scheduling.environment.whole_slot import Priorities, Shares, Weights
from ranlab.problems.scheduling.pool import RuleLike, rule_pool
from ranlab.problems.scheduling.simulator import Scheduling

FORMS: dict[str, type[CellEnvironment]] = {
    "priority": Priorities,
    "weights": Weights,
    "rule": RuleChoice,
    "shares": Shares,
    "rbg": RbgByRbg,
}


def environment(
    simulator: Scheduling,
    *,
    action: str = "rule",
    rules: Sequence[RuleLike] | None = None,
    reward: Reward | None = None,
    **unknown: object,
) -> CellEnvironment:
    refuse_unknown(unknown, ["action", "rules", "reward"])
    if reward is not None and not callable(reward):
        raise InputError(f"reward must be a function of a slot's outcome, not {reward!r}.")
    if action not in FORMS:
        raise InputError(f"action cannot be {action!r}. {suggest(str(action), FORMS)}")
    if action == "rule":
        return RuleChoice(simulator, reward, rule_pool(DEFAULT_RULES if rules is None else rules))
    if rules is not None:
        raise InputError(f'rules is the pool of action="rule", and action="{action}" has none.')
    return FORMS[action](simulator, reward)
