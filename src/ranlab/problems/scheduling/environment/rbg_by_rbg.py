"""The action that names the user of one RBG, with a fresh observation before each."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ranlab.core.arrays import row
from ranlab.core.environment import Box, Choice
from ranlab.problems.scheduling.cell.allocator import NOBODY, grant
from ranlab.problems.scheduling.environment import observation
from ranlab.problems.scheduling.environment.base import CellEnvironment, State


class RbgByRbg(CellEnvironment):
    """The last choice, or a user who cannot take the RBG, leaves it idle.

    Every RBG is a step, also one that a retransmission holds, so that a batch stays in step.
    """

    @property
    def steps_per_slot(self) -> int:
        return self.simulator.cell.rbgs

    @property
    def action_space(self) -> Choice:
        return Choice(self.simulator.cell.users + 1)

    @property
    def observation_space(self) -> Box:
        cell = self.simulator.cell
        return Box(0.0, 1.0, (observation.size(cell) + 3 * cell.users + 1,))

    def observe(self, state: State) -> Float[Array, "features episodes"]:
        cell, slot = self.simulator.cell, state.slot
        this_rbg = [
            self._takers(state),
            row(observation.quality(cell, slot), state.rbg, 1),
            slot.grants.prbs / cell.adaptation.rbg_prbs.sum(),
            jnp.full(len(state.keys), state.rbg / cell.rbgs),
        ]
        return observation.flat([*observation.of_slot(cell, slot), *this_rbg])

    def action_mask(self, state: State) -> Bool[Array, "users+1 episodes"]:
        takers = self._takers(state)
        return jnp.concatenate([takers, ~takers.any(0, keepdims=True)])

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        cell, slot = self.simulator.cell, state.slot
        named = jnp.arange(cell.users)[:, None] == action
        user = jnp.where((named & self._takers(state)).any(0), action, NOBODY)
        grants = grant(cell.adaptation, slot.offer, slot.grants, state.rbg, user)

        def carry_on() -> tuple[State, Array]:
            granted = replace(state, slot=replace(slot, grants=grants), rbg=state.rbg + 1)
            return granted, jnp.zeros(len(state.keys))

        # The episodes share their clock, so only one branch runs.
        is_last = state.rbg == cell.rbgs - 1
        return jax.lax.cond(is_last, lambda: self.transmit(state, grants), carry_on)

    def _takers(self, state: State) -> Bool[Array, "users episodes"]:
        return state.slot.grants.candidates & row(state.slot.view.free, state.rbg)
