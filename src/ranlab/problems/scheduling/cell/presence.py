"""Users who arrive and leave. Each row of the cell's arrays holds one user after another."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.noise import Noise

NEVER = 2**30


class Visits(eqx.Module):
    noise: Noise
    staying: Bool[Array, "users episodes"]
    until_slot: Int[Array, "users episodes"]
    """When the present stay or gap ends."""
    active: Bool[Array, "users episodes"]
    since_slot: Int[Array, "users episodes"]
    """When `active` last changed."""


class Presence(eqx.Module):
    start_slot: Int[Array, "users 1"] | int
    stop_slot: Int[Array, "users 1"] | int
    stay_slots: Float[Array, "users 1"] | float
    gap_slots: Float[Array, "users 1"] | float
    """Zero for a user who stays for good."""

    def start(self, noise: Noise) -> Visits:
        staying = noise.uniform("present") * (self.stay_slots + self.gap_slots) <= self.stay_slots
        slot = jnp.zeros(staying.shape, jnp.int32)
        until_slot = self._spell_end(noise, staying, slot)
        return Visits(noise, staying, until_slot, staying & self._in_hours(slot), slot)

    def step(self, visits: Visits, slot: Array) -> Visits:
        turns = slot >= visits.until_slot
        staying = visits.staying ^ turns
        until_slot = jnp.where(
            turns, self._spell_end(visits.noise, staying, slot), visits.until_slot
        )
        active = staying & self._in_hours(slot)
        since_slot = jnp.where(active == visits.active, visits.since_slot, slot)
        return Visits(visits.noise, staying, until_slot, active, since_slot)

    def leave_slot(self, visits: Visits) -> Int[Array, "users episodes"]:
        return jnp.minimum(visits.until_slot, self.stop_slot)

    def _in_hours(self, slot: Array) -> Array:
        return (slot >= self.start_slot) & (slot < self.stop_slot)

    def _spell_end(self, noise: Noise, staying: Array, slot: Array) -> Array:
        slots = jnp.where(staying, self.stay_slots, self.gap_slots) * noise.exponential(
            "spell", slot
        )
        end = slot + jnp.clip(jnp.round(slots), 1, NEVER).astype(jnp.int32)
        return jnp.where(self.gap_slots > 0, end, NEVER)
