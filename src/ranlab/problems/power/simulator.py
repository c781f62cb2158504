"""Slots of fading, in which a policy sets each link's power."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.arrays import where
from ranlab.core.errors import InputError
from ranlab.core.noise import Noise
from ranlab.core.simulator import Simulator
from ranlab.problems.power.channels import Channel, per_path
from ranlab.problems.power.slot import MAX_SNR, rates
from ranlab.problems.power.tally import PerLink, Tally
from ranlab.problems.power.view import LinkView

RATE_FLOOR = 1e-3
"""In bit/s/Hz. Proportional fairness counts a lower mean rate as this, so that it stays finite."""


class State(eqx.Module):
    noise: Noise
    placed: Any
    weights: PerLink
    snr: Float[Array, "links links episodes"]
    last_rates: PerLink
    last_power: PerLink
    step: Int[Array, ""]


class Outcome(eqx.Module):
    rates: PerLink
    """In bit/s/Hz."""
    power: PerLink
    """As shares of the peak."""
    weights: PerLink
    faulty: Bool[Array, " episodes"]
    scored: Bool[Array, ""]


class Links(Simulator):
    channel: Channel
    fades: Bool[Array, ""]
    network_seed: Int[Array, ""]
    """Negative for a new network in each episode."""
    weight_span: Float[Array, "2"]
    budget: Float[Array, ""]
    """As in `LinkView`."""
    min_rate: Float[Array, ""]
    warmup_steps: Int[Array, ""]
    steps: Int[Array, ""]
    links: int = eqx.field(static=True)
    fair: bool = eqx.field(static=True)
    has_budget: bool = eqx.field(static=True)
    has_min_rate: bool = eqx.field(static=True)
    same_network: bool = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.links**2

    def as_action(self, answer: Any, origin: str) -> Float[Array, " links"]:
        return as_power(answer, self.links, origin)

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        noise = Noise.of(keys, self.links)
        fixed = Noise.of(jax.random.key(self.network_seed, impl="threefry2x32")[None], self.links)
        network = where(self.network_seed < 0, noise, fixed)
        weights = network.uniform("weight", 0, *self.weight_span)
        zeros = jnp.zeros_like(weights)
        snr = jnp.zeros((self.links, *zeros.shape))
        placed = self.channel.place(network, noise)
        return State(noise, placed, weights, snr, zeros, zeros, jnp.int32(0))

    def draw(self, state: State, step: Int[Array, ""]) -> Float[Array, "links links episodes"]:
        """The SNRs of any slot of these episodes."""
        fading = jnp.where(self.fades, per_path(state.noise).exponential("fading", step), 1)
        return jnp.minimum(self.channel.mean_snr(state.placed, step) * fading, MAX_SNR)

    def begin_step(self, state: State) -> tuple[State, LinkView]:
        state = replace(state, snr=self.draw(state, state.step))
        episodes = state.weights.shape[1:]
        return state, LinkView(
            snr=state.snr,
            weights=state.weights,
            last_rates=state.last_rates,
            last_power=state.last_power,
            min_rates=jnp.full_like(state.weights, self.min_rate),
            budget=jnp.full(episodes, self.budget),
            step=jnp.full(episodes, state.step),
            fair=self.fair,
        )

    def end_step(self, state: State, action: PerLink) -> tuple[State, Outcome]:
        power = jnp.clip(jnp.nan_to_num(action), 0, 1)
        got = rates(state.snr, power)
        scored = state.step >= self.warmup_steps
        outcome = Outcome(got, power, state.weights, jnp.isnan(action).any(0), scored)
        return replace(state, last_rates=got, last_power=power, step=state.step + 1), outcome

    def empty_tally(self, episodes: int) -> Tally:
        zeros = jnp.zeros((self.links, episodes))
        return Tally(zeros, zeros, zeros, zeros, jnp.zeros(episodes))

    def record(self, tally: Tally, outcome: Outcome) -> Tally:
        share = outcome.scored / (self.steps - self.warmup_steps)
        return Tally(
            rates=tally.rates + share * outcome.rates,
            power=tally.power + share * outcome.power,
            weights=tally.weights + share * outcome.weights,
            silent=tally.silent + share * (outcome.power < 1e-3 * self.budget / self.links),
            faults=tally.faults + outcome.faulty,
        )

    def utility(self, mean_rates: PerLink, weights: PerLink) -> Float[Array, " episodes"]:
        xp = mean_rates.__array_namespace__()  # A finished tally is in NumPy, and in 64 bits.
        worth = xp.log(xp.maximum(mean_rates, RATE_FLOOR)) if self.fair else mean_rates
        return (weights * worth).sum(0)

    def score(self, tally: Tally) -> Float[Array, " episodes"]:
        return self.utility(tally.rates, tally.weights)

    def excess(self, tally: Tally) -> dict[str, Float[Array, " episodes"]]:
        excess = {}
        if self.has_budget:
            excess["the power budget"] = tally.power.sum(0) / self.budget - 1
        if self.has_min_rate:
            shortfall = 1 - tally.rates / self.min_rate
            if self.same_network:
                excess |= {f"the minimum rate of link {i}": row for i, row in enumerate(shortfall)}
            else:  # One network's slack is no help to a starved link in another.
                excess["the minimum rate of the worst link"] = shortfall.max(0).clip(0)
        return excess


def as_power(answer: Any, links: int, origin: str) -> Float[Array, " links"]:
    shape = getattr(answer, "shape", () if isinstance(answer, int | float) else None)
    if shape not in ((), (links,)):
        found = f"a {type(answer).__name__}" if shape is None else f"shape {shape}"
        raise InputError(
            f"{origin} must return a share of the peak power for each link, an array of shape "
            f"({links},), not {found}."
        )
    return jnp.broadcast_to(jnp.asarray(answer, jnp.float32), (links,))
