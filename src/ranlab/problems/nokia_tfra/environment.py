"""The task for reinforcement learning: the original's observation, scaled, and its reward."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.environment import Box, Choice, Environment
from ranlab.problems.nokia_tfra.schema import MAX_PACKET_BITS, PRBS
from ranlab.problems.nokia_tfra.simulator import NokiaCell, State
from ranlab.problems.nokia_tfra.view import View, vector_length

_OLDEST_MS = 600  # Twice the longest budget.
_HEIGHT, _BAR_WIDTH = 200, 12
_CLASS_COLOURS = np.array([[113, 117, 129], [131, 45, 182], [63, 144, 218], [255, 169, 14]])
_OVERDUE_COLOUR = (189, 31, 1)


class PrbByPrb(Environment):
    """One step grants one PRB."""

    cell: NokiaCell
    horizon: Int[Array, ""]

    def __init__(self, cell: NokiaCell) -> None:
        self.cell, self.horizon = cell, cell.steps

    @property
    def observation_space(self) -> Box:
        return Box(0, 1, (vector_length(self.cell.users, self.cell.buffer_packets),))

    @property
    def action_space(self) -> Choice:
        return Choice(self.cell.users)

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        return self.cell.reset(keys)

    def observe(self, state: State) -> Float[Array, "observation episodes"]:
        view = self.cell.begin_step(state)[1]
        scaled = replace(
            view,
            cqi=view.cqi / 15,
            packet_bits=view.packet_bits / MAX_PACKET_BITS,
            packet_age_ms=view.packet_age_ms / _OLDEST_MS,
            prb=view.prb / (PRBS - 1),
        )
        return jnp.minimum(jax.vmap(View.to_vector, -1, -1)(scaled), 1)

    def action_mask(self, state: State) -> Bool[Array, "users episodes"]:
        """The users with data, or everyone if nobody has any."""
        waiting = state.buffers.queue_bits > 0
        return waiting | ~waiting.any(0)

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        state, outcome = self.cell.grant(state, action)
        return state, 0 - outcome.cost_bits.sum(0)

    def render(self, state: State) -> np.ndarray:
        """A bar per user: its queue on a log scale, in its class's colour, or red if overdue."""
        view = jax.tree.map(lambda x: np.asarray(x)[..., 0], self.cell.begin_step(state)[1])
        full_bits = self.cell.buffer_packets * MAX_PACKET_BITS
        heights = _HEIGHT * np.log1p(view.queue_bits) / np.log1p(full_bits)
        overdue = (view.oldest_age_ms > view.budget_ms)[:, None]
        colours = np.where(overdue, _OVERDUE_COLOUR, _CLASS_COLOURS[view.traffic_class])
        filled = np.arange(_HEIGHT)[::-1, None] < heights
        picture = np.where(filled[..., None], colours, 255).repeat(_BAR_WIDTH, axis=1)
        picture[:, ::_BAR_WIDTH] = 255
        return picture.astype(np.uint8)
