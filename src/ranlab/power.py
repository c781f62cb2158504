"""Power allocation for your own gains: NumPy arrays in, and NumPy arrays out."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from ranlab.core.errors import NAN_MEND, InputError
from ranlab.core.policy import Policy
from ranlab.core.seeds import check_seed
from ranlab.core.simulator import TOLERANCE
from ranlab.data.gains import as_gains, check_gains
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.policies import PolicyLike, resolve
from ranlab.problems.power.blocks import block_shape, decide, in_lanes
from ranlab.problems.power.build import check_audible, check_snr
from ranlab.problems.power.pricing import PricedPolicy
from ranlab.problems.power.primal_dual.testbed import learn
from ranlab.problems.power.problem import POWER
from ranlab.problems.power.slot import LN2, MAX_SNR, Slot
from ranlab.problems.power.view import LinkView

__all__ = ["LinkView", "allocate", "learn", "rates"]

_BISECTIONS = 18


def allocate(
    gains: ArrayLike,
    policy: PolicyLike = "learned",
    noise: ArrayLike | None = None,
    max_power: ArrayLike = 1.0,
    *,
    weights: ArrayLike = 1.0,
    price: ArrayLike = 0.0,
    budget: float | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Each transmitter's power, `powers[..., j]`, for the most weighted sum rate.

    Args:
        gains: `gains[..., i, j]` is the linear power gain from transmitter j to receiver i.
        policy: As in `compare`: a name, a trained file, a function of a `LinkView` or a `Policy`.
        noise: At each receiver. This and the next three are numbers, or broadcast to (..., links).
            Left out, it is 1, and gains that are then far too weak for any rate are refused.
        max_power: Of each transmitter, in the unit of `noise`.
        weights: Of each link's rate.
        price: What a unit of power must earn, in weighted bit/s/Hz.
        budget: The most that all links together may spend, on average over the matrices. A
            solver keeps it. Any other policy that overspends gets a warning.
        seed: For a random policy.
    """
    gains = as_gains(gains)
    shape, links = gains.shape[:-1], gains.shape[-1]
    peak = _per_link("max_power", max_power, shape)
    noise = _noise(noise, gains, peak)
    weights = _per_link("weights", weights, shape, can_be_zero=True)
    price = _per_link("price", price, shape, can_be_zero=True)
    check_seed(seed)
    chosen = _built_in(policy) if _is_built_in(policy) else _resolved(policy)
    is_solver = isinstance(chosen, PricedPolicy)
    if price.any() and not is_solver:
        raise InputError("This policy takes no price. Give it a budget, or choose another.")
    if gains.size == 0:
        return np.zeros(shape)
    shares, scale = float(links), weights.max() or 1.0
    if budget is not None:
        budget = float(_per_link("budget", budget, ()).item())
        shares = min(shares, budget / peak.mean())
    run = partial(_run, chosen, gains, noise, peak, weights / scale, shares, seed)
    if budget is not None and is_solver:
        return _within(budget, run, price / scale, links / (LN2 * budget))
    powers = run(price / scale)
    if budget is not None and (spent := powers.sum(-1).mean()) > (1 + TOLERANCE) * budget:
        warnings.warn(
            f"The powers break the budget: they add up to {spent:.4g} on average, against "
            f"{budget:.4g}. Only a solver, such as learned or wmmse, is held to it.",
            stacklevel=2,
        )
    return powers


def rates(gains: ArrayLike, powers: ArrayLike, noise: ArrayLike | None = None) -> np.ndarray:
    """Each link's log2(1 + SINR) in bit/s/Hz, `rates[..., i]`. The arguments are `allocate`'s."""
    check_gains(gains := as_gains(gains))
    shape, links = gains.shape[:-1], gains.shape[-1]
    powers = _per_link("powers", powers, shape, can_be_zero=True)
    noise = _noise(noise, gains, powers)
    received = gains.reshape(-1, links, links) * powers[:, None] / noise[..., None]
    check_snr(received.max(initial=0))
    found = Slot.of(jnp.asarray(np.moveaxis(received, 0, -1))).rates(jnp.ones((links, 1)))
    return np.array(found, float).T.reshape(shape)


def _noise(noise: ArrayLike | None, gains: np.ndarray, powers: np.ndarray) -> np.ndarray:
    if noise is None and gains.size:
        check_audible(gains.max() * powers.max())
    return _per_link("noise", 1.0 if noise is None else noise, gains.shape[:-1])


def _is_built_in(policy: PolicyLike) -> bool:
    return isinstance(policy, str) and policy.partition(":")[0] in POWER.policies()


def _resolved(policy: PolicyLike) -> Policy:
    use_compile_cache()
    return resolve(POWER, {"": policy})[""].policy


@lru_cache(64)
def _built_in(name: Any) -> Policy:
    """Unlike a file, it cannot change between calls."""
    return jax.device_put(_resolved(name))


def _per_link(
    name: str, values: ArrayLike, shape: tuple[int, ...], can_be_zero: bool = False
) -> np.ndarray:
    """Of shape (matrices, links), or (1, 1) for one number."""
    if isinstance(values, float) and 0 < values < np.inf:  # The usual case, in a tenth of the time.
        return np.array([[values]])
    try:
        array = np.asarray(values).astype(float, casting="same_kind")
        spread = np.broadcast_to(array, shape) if array.ndim else array
    except (TypeError, ValueError):
        fits = f", or an array that broadcasts to {shape}" if shape else ""
        raise InputError(f"{name} must be a real number{fits}.") from None
    if not (is_valid := np.isfinite(array) & (array >= 0 if can_be_zero else array > 0)).all():
        sign = "zero or more" if can_be_zero else "above zero"
        raise InputError(f"{name} must be finite and {sign}, not {array[~is_valid].flat[0]}.")
    return spread.reshape(-1, shape[-1] if array.ndim else 1)


def _run(
    policy: Policy,
    gains: np.ndarray,
    noise: np.ndarray,
    peak: np.ndarray,
    weights: np.ndarray,
    budget: float,
    seed: int,
    price: np.ndarray,
) -> np.ndarray:
    links = gains.shape[-1]
    matrices, price = gains.reshape(-1, links, links), np.minimum(price * peak, 1e30)
    block = block_shape(len(matrices), links)
    found: list[np.ndarray] = []
    for first in range(0, len(matrices), size := block[0] * block[1]):
        part = matrices[first : first + size]
        noises, peaks, *terms = (
            each if len(each) == 1 else each[first : first + size]
            for each in (noise, peak, weights, price)
        )
        snr, per_link = np.empty((size, links, links), "f4"), np.zeros((2, size, links), "f4")
        # Scaled in 64 bits, so that tiny gains over a tiny noise lose nothing.
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(part, peaks[:, None] / noises[..., None], out=snr[: len(part)])
        snr[len(part) :] = 0
        if not 0 <= snr.min() <= (most := snr.max()) <= MAX_SNR:
            check_gains(gains)
            check_snr(most)
        per_link[0, : len(part)], per_link[1, : len(part)] = terms
        arrays = (in_lanes(each, block) for each in (snr, *per_link))
        counters = np.array([seed, len(found)], np.uint32)
        found.append(np.asarray(decide(policy, *arrays, np.float32(budget), counters)))
    shares = np.concatenate(found).swapaxes(1, 2).reshape(-1, links)[: len(matrices)]
    if np.isnan(shares).any():
        raise InputError(f"{policy.origin} gave NaN as a power. {NAN_MEND}")
    return (shares * peak).reshape(gains.shape[:-1])


def _within(
    budget: float, run: Callable[[np.ndarray], np.ndarray], price: np.ndarray, ceiling: float
) -> np.ndarray:
    """The powers at the lowest further price that keeps the budget."""
    if (powers := run(price)).sum(-1).mean() <= budget:
        return powers
    low, high = np.log(ceiling) + np.array([-25, 5])
    best = np.zeros_like(powers)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if (powers := run(price + np.exp(middle))).sum(-1).mean() <= budget:
            best, high = powers, middle
        else:
            low = middle
    return best
