"""What a user's own loop hands in, checked and put in the form that a policy sees."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ranlab.core.errors import InputError
from ranlab.problems.bandits.rules.indices import as_numbers
from ranlab.problems.bandits.view import MarkovModel

MAX_FEATURE = 1000
CHAINS = "active", "passive", "reward"
_NUMBERS: Any = float, int, Real, np.bool_  # The usual ones first, since `Real` is slow to test.


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_whole or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def as_list(values: Any) -> list[Any]:
    """One value, or a sequence of them."""
    if isinstance(values, list | tuple | range):
        return list(values)
    found = values.tolist() if hasattr(values, "tolist") else values
    return found if isinstance(found, list) else [found]


def arm_list(arms: Any, count: int) -> list[int]:
    found = [whole_number("An arm", arm, 0, count - 1) for arm in as_list(arms)]
    if len(set(found)) < len(found):
        raise InputError(f"An arm is named twice in {found}.")
    return found


def arm_mask(arms: Any, count: int) -> np.ndarray:
    """From a boolean per arm, or from the numbers of arms."""
    listed = list(arms) if isinstance(arms, set | frozenset) else as_list(arms)
    if len(listed) == count and isinstance(listed[0], bool | np.bool_):
        return np.array(listed, bool)
    mask = np.zeros(count, bool)
    mask[arm_list(listed, count)] = True
    return mask


def reward_bounds(reward_range: Any) -> tuple[float, float]:
    match as_list(reward_range):
        case [Real() as low, Real() as high] if 0 < float(high) - float(low) < np.inf:
            return float(low), float(high)
    raise InputError(f"reward_range must be two finite numbers, low to high, not {reward_range!r}.")


def scaled(name: str, reward: Any, low: float, high: float) -> float:
    if not isinstance(reward, _NUMBERS) or not low <= reward <= high:
        raise InputError(
            f"{name} must be a number from {low:g} to {high:g}, not {reward!r}. "
            "State the range as reward_range=(low, high)."
        )
    return (float(reward) - low) / (high - low)


def context_rows(context: ArrayLike | None, arms: int, features: int) -> np.ndarray:
    """A row per feature."""
    if not features:
        raise InputError("To pass a context, give its length when you create the bandit: features=")
    try:
        array = np.asarray(context).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        array = np.zeros(())
    if array.shape not in ((features,), (arms, features)):
        raise InputError(f"context must be numbers of shape {(features,)} or {(arms, features)}.")
    if not np.abs(array).max() <= MAX_FEATURE:
        raise InputError(f"context must be finite and within ±{MAX_FEATURE}. Scale it to about 1.")
    return array.reshape(-1, features).T


def state_list(states: Any, count: int, model: MarkovModel) -> list[int]:
    if states is None or len(listed := as_list(states)) != count:
        raise InputError(f"With this model, give state=, one for each of {count} arms.")
    return [whole_number("A state", state, 0, model.reward.shape[1] - 1) for state in listed]


def scaled_model(model: MarkovModel, arms: int, low: float, high: float) -> MarkovModel:
    if not isinstance(model, MarkovModel):
        raise InputError(f"model must be a ranlab.bandits.MarkovModel, not {type(model).__name__}.")
    active, passive, reward = (as_numbers(name, getattr(model, name)) for name in CHAINS)
    if reward.shape[:-1] != (arms,) or {active.shape, passive.shape} != {
        (*reward.shape, reward.shape[1])
    }:
        raise InputError(
            f"The model needs active and passive of shape ({arms}, states, states), "
            f"and reward of shape ({arms}, states)."
        )
    for extreme in reward.min(), reward.max():
        scaled("A model's reward", float(extreme), low, high)
    return replace(model, active=active, passive=passive, reward=(reward - low) / (high - low))
