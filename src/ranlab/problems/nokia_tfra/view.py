"""What a policy sees before each PRB, and how its answer picks a user."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.errors import InputError
from ranlab.problems.nokia_tfra.schema import BEST_EFFORT, CLASSES, CQI_EFFICIENCY, of_class

Priority = Float[Array, " users"]


class View(eqx.Module):
    """One step of one episode: the original's observation, and what follows from it alone."""

    cqi: Int[Array, " users"]
    packet_bits: Float[Array, "packets users"]
    """What is left of each packet, and 0 in an empty place."""
    packet_age_ms: Float[Array, "packets users"]
    traffic_class: Int[Array, " users"]
    """0 is best effort, 1 delay-critical, 2 video and 3 voice."""
    prb: Int[Array, ""]
    """The PRB to grant, 0 to 24."""
    efficiency: Float[Array, " users"]
    """The upper edge of the CQI's bin, in bit/s/Hz."""
    queue_bits: Float[Array, " users"]
    oldest_age_ms: Float[Array, " users"]
    budget_ms: Float[Array, " users"]

    @property
    def best_effort(self) -> Bool[Array, " users"]:
        return self.traffic_class == BEST_EFFORT

    @staticmethod
    def from_vector(vector: Float[Array, " values"], users: int) -> "View":
        """From the original's layout: CQIs, sizes, ages and one-hot classes by user, the PRB."""
        first_class = len(vector) - 1 - users * len(CLASSES)
        cqi = vector[:users].astype(int)
        packet_bits, packet_age_ms = vector[users:first_class].reshape(2, users, -1).mT
        traffic_class = vector[first_class:-1].reshape(users, -1).argmax(1)
        return View(
            cqi,
            packet_bits,
            packet_age_ms,
            traffic_class,
            prb=vector[-1].astype(int),
            efficiency=jnp.array(CQI_EFFICIENCY)[cqi],
            queue_bits=packet_bits.sum(0),
            oldest_age_ms=packet_age_ms.max(0),
            budget_ms=of_class("budget_ms", traffic_class),
        )

    def to_vector(self) -> Float[Array, " values"]:
        one_hot = self.traffic_class[:, None] == jnp.arange(len(CLASSES))
        parts = self.cqi, self.packet_bits.T, self.packet_age_ms.T, one_hot, self.prb
        return jnp.concatenate([part.ravel().astype(jnp.float32) for part in parts])


def vector_length(users: int, buffer_packets: int) -> int:
    return users * (1 + 2 * buffer_packets + len(CLASSES)) + 1


def as_priority(answer: Any, users: int, origin: str) -> Priority:
    """A policy answers with a priority per user, or with the number of one user."""
    shape = () if isinstance(answer, int) else getattr(answer, "shape", None)
    if shape == (users,):
        return answer.astype(jnp.float32)
    if shape == () and jnp.issubdtype(jnp.result_type(answer), jnp.integer):
        exists = (answer >= 0) & (answer < users)
        return jnp.where(exists, jnp.arange(users) == answer, jnp.nan).astype(jnp.float32)
    found = type(answer).__name__ if shape is None else f"{answer.dtype} of shape {shape}"
    raise InputError(
        f"{origin} must return a priority per user, here of shape ({users},), or one user's "
        f"number as an integer, but gave {found}."
    )


NO_WINNER = "gave NaN, or a user that does not exist"


def winner(priority: Float[Array, "users *episodes"]) -> Int[Array, "*episodes"]:
    """The first user with the highest priority, or −1 if any priority is NaN.

    On a CPU, two plain reductions are several times faster than `argmax`.
    """
    users = len(priority)
    user = jnp.arange(users).reshape(users, *[1] * (priority.ndim - 1))
    candidates = jnp.where(priority == priority.max(0), user, users)
    return jnp.where(jnp.isnan(priority), -1, candidates).min(0)
