"""Features that several recipes use. Each is a ratio near 0 to 1, whatever the size of the cell."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.core.arrays import row
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.radio.fairness import jain_index

PerUser = Float[Array, " users"]


def per_user(now: Situation, *features: Array) -> Float[Array, "users features"]:
    """Side by side, with zeros for a user who is absent. A feature may have a column per RBG."""
    columns = jnp.column_stack([jnp.asarray(feature, float) for feature in features])
    return jnp.where(now.cell.active[:, None], columns, 0)


def softened(ratio: Array) -> Array:
    """From 0 to infinity into 0 to 1, with 1 at the middle."""
    return ratio / (1 + ratio)


def capacity_mbps(now: Situation) -> Float[Array, ""]:
    return now.cell.peak_mbps.sum()


def slot_bits(now: Situation) -> Float[Array, ""]:
    """The most that a slot can carry."""
    return capacity_mbps(now) * now.cell.slot_ms * 1e3


def efficiency(now: Situation) -> PerUser:
    """On the next RBG, as a share of the top MCS's."""
    return now.rate_mbps / row(now.cell.peak_mbps, now.rbg)


def efficiencies(now: Situation) -> Float[Array, "users rbgs"]:
    return now.cell.rate_mbps / now.cell.peak_mbps


def wideband_efficiency(now: Situation) -> PerUser:
    return now.cell.rate_mbps.sum(1) / capacity_mbps(now)


def average_share(now: Situation) -> PerUser:
    """The average rate, over an equal share of the capacity."""
    return now.cell.average_mbps * now.cell.active.sum() / capacity_mbps(now)


def backlog(now: Situation) -> PerUser:
    """What the plan leaves of the queue, in full slots. A full buffer is close to 1."""
    return softened(now.queue_bits / slot_bits(now))


def lateness(now: Situation) -> PerUser:
    """The head-of-line delay, as a share of the budget."""
    return now.cell.hol_delay_ms / now.cell.delay_budget_ms


def fairness(now: Situation) -> Float[Array, ""]:
    """Jain's index of the average rates of the users who are present, or 0 in an empty cell."""
    return jnp.nan_to_num(jain_index(now.cell.average_mbps, now.cell.active))
