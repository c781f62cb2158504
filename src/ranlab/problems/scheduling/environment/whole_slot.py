"""Continuous actions that settle a whole slot: priorities, weights on PF, and shares."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ranlab.core.arrays import row
from ranlab.core.environment import Box
from ranlab.problems.scheduling.cell.allocator import Grants, grant
from ranlab.problems.scheduling.cell.apportion import next_owner
from ranlab.problems.scheduling.environment import observation
from ranlab.problems.scheduling.environment.base import CellEnvironment, State
from ranlab.problems.scheduling.rules import proportional_fair

TOP_WEIGHT = 100.0


class Priorities(CellEnvironment):
    """A priority per user and RBG, as a rule gives. Only their order matters."""

    @property
    def action_space(self) -> Box:
        return Box(-1.0, 1.0, (self.simulator.cell.users, self.simulator.cell.rbgs))

    @property
    def observation_space(self) -> Box:
        cell = self.simulator.cell
        return Box(0.0, 1.0, (observation.size(cell) + (cell.users + 1) * cell.rbgs,))

    def observe(self, state: State) -> Float[Array, "features episodes"]:
        cell, slot = self.simulator.cell, state.slot
        per_rbg = observation.quality(cell, slot), slot.view.free
        return observation.flat([*observation.of_slot(cell, slot), *per_rbg])

    def action_mask(self, state: State) -> Bool[Array, "users rbgs episodes"]:
        return state.slot.grants.candidates[:, None] & state.slot.view.free

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        return self.transmit(state, self.by_priority(state, action))


class Weights(CellEnvironment):
    """A weight of 100ᵃ per user on its PF priority, so that all zeros is PF itself."""

    @property
    def action_space(self) -> Box:
        return Box(-1.0, 1.0, (self.simulator.cell.users,))

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        weight = jnp.exp(jnp.log(TOP_WEIGHT) * jnp.clip(action, -1, 1))
        fair = jax.vmap(proportional_fair, -1, -1)(state.slot.view)
        return self.transmit(state, self.by_priority(state, weight[:, None] * fair))


class Shares(CellEnvironment):
    """A share of the slot's PRBs per user, whatever the channel. Only their ratios matter.

    RBGs are apportioned like seats, by Sainte-Laguë's method, so what one user does not need goes
    to the others in proportion. A tie goes to whoever has waited longest.
    """

    @property
    def action_space(self) -> Box:
        return Box(0.0, 1.0, (self.simulator.cell.users,))

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        cell, slot, share = self.simulator.cell, state.slot, jnp.clip(action, 0, 1)

        def apportion(rbg: Array, grants: Grants) -> Grants:
            claims, width = jnp.where(grants.candidates, share, 0), cell.adaptation.rbg_prbs
            user = next_owner(claims, grants.prbs, row(width, rbg), slot.view.idle_slots)
            return grant(cell.adaptation, slot.offer, grants, rbg, user)

        return self.transmit(state, jax.lax.fori_loop(0, cell.rbgs, apportion, slot.grants))
