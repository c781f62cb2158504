"""Whittle and Gittins indices of one Markov arm, exactly, in 64 bits."""

from numbers import Real

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from ranlab.core.errors import InputError

MAX_STATES = 256
_TOLERANCE = 1e-8

Chain = Float[np.ndarray, "states states"]
PerState = Float[np.ndarray, " states"]


class NotIndexable(InputError):
    """A state in which resting is best at one subsidy is worth playing again at a higher one."""


def whittle_indices(
    active: ArrayLike, passive: ArrayLike, reward: ArrayLike, discount: float = 0.99
) -> PerState:
    """Per state, the subsidy for resting at which playing and resting are equally good.

    Args:
        active: The chance of going from the row's state to the column's when the arm is played.
        passive: The same when it rests.
        reward: Of playing in each state. Resting pays nothing but the subsidy.
        discount: What a reward one round later is worth.

    Raises:
        NotIndexable: If the arm has no such indices.
    """
    active, passive, reward = checked_arm(active, passive, reward, discount)
    states, scale = len(reward), np.abs(reward).max() or 1.0
    index, playing = np.zeros(states), np.ones(states, bool)
    # Raise the subsidy from −∞, where every state plays, and let the states drop out one by one.
    while playing.any():
        moves = np.where(playing[:, None], active, passive)
        pay = np.stack([reward * playing, ~playing], 1)
        # The added column shifts all values alike, and keeps them small for a discount near 1.
        value = np.linalg.solve(np.eye(states) - discount * moves + np.eye(states)[0], pay)
        later = discount * (active - passive) @ value
        # Under this policy, playing once more is better than resting by gain − work·subsidy.
        gain, work = reward + later[:, 0], 1 - later[:, 1]
        can_drop = playing & (work > _TOLERANCE)
        break_even = np.divide(gain, work, out=np.full(states, np.inf), where=can_drop)
        subsidy = break_even[state := break_even.argmin()]
        slack = _TOLERANCE * scale * (1 + np.abs(work))
        if not can_drop.any() or (gain - work * subsidy > slack)[~playing].any():
            raise NotIndexable("The arm is not indexable, so it has no Whittle indices.")
        index[state], playing[state] = subsidy, False
    return index


def gittins_indices(active: ArrayLike, reward: ArrayLike, discount: float = 0.99) -> PerState:
    """Per state, the best discounted reward per discounted round over all times to stop.

    They are the Whittle indices of an arm that stands still while it rests, and always exist.
    """
    return whittle_indices(active, np.eye(len(_rewards(reward))), reward, discount)


def is_indexable(
    active: ArrayLike, passive: ArrayLike, reward: ArrayLike, discount: float = 0.99
) -> bool:
    """Whether a higher subsidy only ever adds to the states in which resting is best."""
    try:
        whittle_indices(active, passive, reward, discount)
    except NotIndexable:
        return False
    return True


def checked_arm(
    active: ArrayLike, passive: ArrayLike, reward: ArrayLike, discount: float
) -> tuple[Chain, Chain, PerState]:
    if not isinstance(discount, Real) or not 0 < discount < 1:
        raise InputError(f"discount must lie above 0 and below 1, not {discount!r}.")
    reward = _rewards(reward)
    return _chain("active", active, len(reward)), _chain("passive", passive, len(reward)), reward


def as_numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, in rows of equal length.") from None


def _rewards(values: ArrayLike) -> PerState:
    reward = as_numbers("reward", values)
    if reward.ndim != 1 or not 0 < len(reward) <= MAX_STATES or not np.isfinite(reward).all():
        raise InputError(f"reward must be one finite number for each of 1 to {MAX_STATES} states.")
    return reward


def _chain(name: str, matrix: ArrayLike, states: int) -> Chain:
    chain = as_numbers(name, matrix)
    if chain.shape != (states, states):
        raise InputError(f"{name} must have the shape {(states, states)}, not {chain.shape}.")
    if not (chain >= 0).all() or not np.allclose(chain.sum(1), 1, atol=1e-5):
        raise InputError(f"Each row of {name} must hold chances that add up to 1.")
    return chain / chain.sum(1, keepdims=True)
