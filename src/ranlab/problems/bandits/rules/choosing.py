"""From an index or a chance per arm to the set of arms that is played."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from ranlab.core.arrays import once
from ranlab.problems.bandits.rules.batching import episodes_last
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.view import Arms, PerArm, View

_FEW_ARMS = 32  # Up to here, comparing all pairs is quicker than a search.
_SPARSE = 8  # From this many arms a play, `top_k` is the quicker.
_FEW_PLAYS = 4  # Up to here, taking every step is quicker than asking whether one is left.


def best_arms(index: PerArm, view: View, draws: Draws) -> Arms:
    """The available arms with the highest index, save those that promise less than idling.

    Ties fall at random, or several players with the same policy would collide for ever.
    """
    eligible = jnp.ones(view.arms, bool) if view.available is None else view.available
    if view.idle_reward is not None:
        eligible &= index >= view.idle_reward
    return eligible & highest(jnp.where(eligible, index, -jnp.inf), view.plays, draws.lots())


def highest(score: PerArm, count: int, lots: Int[Array, " arms"]) -> Arms:
    """The `count` highest scores. Among equal ones, the higher lot wins."""
    score, lots = once((score, lots))
    if count == 1:
        lots = jnp.where(score == score.max(), lots, -1)
        return lots == lots.max()
    if len(score) <= _FEW_ARMS:
        rival, lot = score[:, None], lots[:, None]
        return ((rival > score) | (rival == score) & (lot > lots)).sum(0) < count
    return _highest_of_many(score, lots, count)


def nth_highest(values: Array, n: int) -> Array:
    """Of 32-bit numbers, along the first axis.

    XLA's `top_k` is quick only for a few of many floats. Otherwise a search bit by bit beats it.
    """
    is_float, sign = jnp.issubdtype(values.dtype, jnp.floating), jnp.uint32(1 << 31)
    if is_float and _SPARSE * n <= len(values):
        return jax.lax.top_k(jnp.moveaxis(values, 0, -1), n)[0].min(-1)
    bits = jax.lax.bitcast_convert_type(values, jnp.uint32)
    rank = jnp.where(is_float & (bits >= sign), ~bits, bits ^ sign)

    def settle(bit: Array, found: Array) -> Array:
        tried = found | (sign >> bit.astype(jnp.uint32))
        return jnp.where((rank >= tried).sum(0) >= n, tried, found)

    found = jax.lax.fori_loop(0, 32, settle, jnp.zeros_like(rank[0]))
    bits = jnp.where(is_float & (found < sign), ~found, found ^ sign)
    return jax.lax.bitcast_convert_type(bits, values.dtype)


def _highest_of_many(score: PerArm, lots: Int[Array, " arms"], count: int) -> Arms:
    @episodes_last
    def choose(score: PerArm, lots: Int[Array, " arms"]) -> Arms:
        cut = nth_highest(score, count)

        def by_lot() -> Arms:
            claim = jnp.select([score > cut, score == cut], [2**31 - 1, lots], -1)
            return claim >= nth_highest(claim, count)

        has_ties = ((score >= cut).sum(0) > count).any()
        return jax.lax.cond(has_ties, by_lot, lambda: score >= cut)

    return choose(score, lots)


def share_out(weight: PerArm, total: Array, cap: Array | float, plays: int) -> tuple[PerArm, Arms]:
    """Shares min(cap, c·weight) that add up to `total`, and the fewer than `plays` at the cap."""
    weight = once(weight)

    def shares(capped: Arms) -> PerArm:
        left = jnp.maximum(total - cap * capped.sum(), 0)
        rate = left / jnp.maximum(jnp.where(capped, 0, weight).sum(), 1e-35)
        return jnp.where(capped, cap, jnp.minimum(rate * weight, cap))

    def widen(capped: Arms) -> Arms:
        return shares(capped) >= cap

    capped = jnp.zeros(len(weight), bool)
    if plays <= _FEW_PLAYS:
        for _ in range(plays - 1):
            capped = widen(capped)
    else:
        capped, _ = jax.lax.while_loop(
            lambda pair: (pair[0] != pair[1]).any(),
            lambda pair: (widen(pair[0]), pair[0]),
            (capped, ~capped),
        )
    return shares(capped), capped


def dependent_rounding(chance: PerArm, draws: Draws) -> Arms:
    """A set that holds each arm with its chance, and whose size is their whole-numbered sum.

    DepRound (Gandhi et al., 2006) takes any two undecided arms, settles one at 0 or 1, and leaves
    the rest of their chances with the other. Here all pairs do so at once, as in a tournament.
    """
    arms = len(chance)
    if arms == 1:
        return chance > 0.5
    pairs = (arms + 1) // 2
    first, second = jnp.pad(chance, (0, arms % 2)).reshape(2, pairs)
    both, toss = first + second, draws.uniform(f"pairs of {arms}")[:pairs]
    settled_at = both > 1
    first_goes_on = jnp.where(settled_at, toss * (2 - both) < 1 - first, toss * both < first)
    later = dependent_rounding(both - settled_at, draws)
    halves = [jnp.where(goes_on, later, settled_at) for goes_on in (first_goes_on, ~first_goes_on)]
    return jnp.concatenate(halves)[:arms]
