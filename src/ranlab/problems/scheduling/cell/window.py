"""The sliding window over which the base station judges guaranteed rates and losses."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Int

from ranlab.core.arrays import row, with_row


class Totals(eqx.Module):
    """Since the user arrived. They may wrap: only differences are used."""

    delivered_bytes: Int[Array, "users episodes"]
    packets: Int[Array, "users episodes"]
    missed: Int[Array, "users episodes"]


class SlidingWindow(eqx.Module):
    """Keeps each slot's running totals in a ring, so a window's sum is one subtraction."""

    slots: int = eqx.field(static=True)
    lag_slots: int = eqx.field(static=True)
    """The window ends this long ago, because feedback takes a round trip."""

    def empty(self, shape: tuple[int, ...]) -> Int[Array, "ring 3 users episodes"]:
        return jnp.zeros((self.slots + self.lag_slots + 1, 3, *shape), jnp.int32)

    def advance(
        self, ring: Array, totals: Totals, slot: Array, since_slot: Array
    ) -> tuple[Array, Totals]:
        """Store the totals at the end of `slot`. Returns the sums that the next slot may see."""
        newest_totals = jnp.stack([totals.delivered_bytes, totals.packets, totals.missed])
        ring = with_row(ring, slot % len(ring), newest_totals)

        def through(last_slot: Array) -> Array:
            return jnp.where(last_slot >= since_slot, row(ring, last_slot % len(ring)), 0)

        newest = slot + 1 - self.lag_slots
        return ring, Totals(*(through(newest) - through(newest - self.slots)))

    def span_slots(self, slot: Array, since_slot: Array) -> Array:
        """How much of the window a user has been present for."""
        return jnp.clip(slot + 1 - self.lag_slots - since_slot, 0, self.slots)
