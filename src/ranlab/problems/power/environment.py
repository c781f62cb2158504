"""Power allocation for reinforcement learning. One step sets every link's power for a slot."""

from dataclasses import replace
from numbers import Real
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.arrays import real
from ranlab.core.environment import Box, Environment
from ranlab.core.errors import InputError
from ranlab.core.options import refuse_unknown
from ranlab.problems.power.simulator import Links, State
from ranlab.problems.power.tally import PerLink, Tally

_MOST_DB = 100
_PICTURE_SIDE = 240


class Progress(eqx.Module):
    state: State
    """With the SNRs of the coming slot."""
    tally: Tally
    rate_sums: PerLink
    power_sums: PerLink


class SlotBySlot(Environment):
    """The agent plays the warm-up too, as a policy does in `compare`, so their results agree."""

    simulator: Links
    penalty: Float[Array, ""]
    horizon: Int[Array, ""]

    def __init__(self, simulator: Links, penalty: float = 2.0, **options: Any) -> None:
        refuse_unknown(options, ["penalty"])
        if not isinstance(penalty, Real) or not 0 <= penalty <= 1e6:
            raise InputError(f"penalty must be a number from 0 to 1e6, not {penalty!r}.")
        self.simulator, self.penalty, self.horizon = simulator, real(penalty), simulator.steps

    @property
    def observation_space(self) -> Box:
        return Box(-1, 1, (self.simulator.links**2 + 3 * self.simulator.links + 1,))

    @property
    def action_space(self) -> Box:
        return Box(-1, 1, (self.simulator.links,))

    def reset(self, keys: Key[Array, " episodes"]) -> Progress:
        state = self.simulator.begin_step(self.simulator.reset(keys))[0]
        zeros = jnp.zeros_like(state.weights)
        return Progress(state, self.simulator.empty_tally(len(keys)), zeros, zeros)

    def observe(self, state: Progress) -> Float[Array, "observation episodes"]:
        now, means = state.state, self._means(state)
        snr_db = 10 * jnp.log10(now.snr.reshape(-1, now.snr.shape[-1]) + 1e-30)
        spent = means.power.sum(0, keepdims=True) / self.simulator.budget - 1
        parts = [
            jnp.arcsinh(snr_db / 10) / np.arcsinh(_MOST_DB / 10),
            now.weights / self.simulator.weight_span[1],
            now.last_rates / (1 + now.last_rates),
            means.rates / (1 + means.rates),
            spent,
        ]
        return jnp.clip(jnp.concatenate(parts), -1, 1)

    def action_mask(self, state: Progress) -> Bool[Array, "links episodes"]:
        return jnp.ones(state.rate_sums.shape, bool)

    def step(self, state: Progress, action: Array) -> tuple[Progress, Float[Array, " episodes"]]:
        """The rewards so far add up to the slots so far, times their penalised score."""
        moved, outcome = self.simulator.end_step(state.state, (action + 1) / 2)
        after = Progress(
            self.simulator.begin_step(moved)[0],
            self.simulator.record(state.tally, outcome),
            state.rate_sums + outcome.rates,
            state.power_sums + outcome.power,
        )
        simulator = self.simulator
        if simulator.fair or simulator.has_budget or simulator.has_min_rate:
            return after, self._earned(after) - self._earned(state)
        return after, simulator.utility(outcome.rates, outcome.weights)  # The same, unrounded.

    def tally(self, state: Progress) -> Tally:
        return state.tally

    def render(self, state: Progress) -> np.ndarray:
        """The coming slot's SNRs, darker where stronger, over a strip of the last powers."""
        snr_db = 10 * np.log10(np.asarray(state.state.snr[..., 0]) + 1e-30)
        strength = np.clip(1 + (snr_db - snr_db.max()) / 40, 0, 1)
        gains = 255 - strength[..., None] * np.array([227, 219, 207])
        powers = 255 - np.asarray(state.state.last_power)[None, :, :1] * np.array([0, 86, 241])
        zoom = max(1, _PICTURE_SIDE // len(snr_db))
        return np.vstack([gains, powers]).repeat(zoom, 0).repeat(zoom, 1).astype(np.uint8)

    def _means(self, state: Progress) -> Tally:
        slots = jnp.maximum(state.state.step, 1)
        rates, power = state.rate_sums / slots, state.power_sums / slots
        return replace(state.tally, rates=rates, power=power, weights=state.state.weights)

    def _earned(self, state: Progress) -> Float[Array, " episodes"]:
        means = self._means(state)
        excess = sum(jnp.maximum(over, 0) for over in self.simulator.excess(means).values())
        fine = self.penalty * means.weights.sum(0) * excess
        return state.state.step * (self.simulator.score(means) - fine)
