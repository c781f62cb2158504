"""Training without labels: gradient ascent on the value that the rate formula gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Key

from ranlab.core.learner import Learner, Method
from ranlab.core.network import Network, Weights
from ranlab.core.seeds import Split, training_keys
from ranlab.problems.power.build import build
from ranlab.problems.power.learned import mix
from ranlab.problems.power.learned.network import refine
from ranlab.problems.power.schema import PowerScenario
from ranlab.problems.power.slot import Slot

_UPDATES_PER_ROUND = 250
_BATCH = 32

Draw = Callable[[Key[Array, ""]], Slot]


def loss(weights: Weights, slot: Slot) -> Float[Array, ""]:
    """Minus the relative value, so that strong networks count no more than weak ones."""
    power, guesses = refine(weights, slot)
    best_alone = (slot.weights * jnp.log1p(slot.direct)).max(0)
    scale = jnp.maximum((slot.weights * slot.rates(power)).sum(0), best_alone) + 1e-9
    # The losing guesses count a little, or they would never learn to win.
    value = 0.9 * slot.value(power) + 0.1 * guesses.mean(0)
    return -(value / jax.lax.stop_gradient(scale)).mean()


@dataclass
class Ascent(Learner):
    draw: Draw
    blank: Network
    rounds: int
    seed: int

    def __post_init__(self) -> None:
        updates = self.rounds * _UPDATES_PER_ROUND
        rate = optax.warmup_cosine_decay_schedule(0, 1e-2, 100, updates)
        self._optimiser = optax.chain(optax.clip_by_global_norm(0.1), optax.adam(rate, b2=0.99))
        self._round = jax.jit(partial(jax.lax.scan, self._update))

    def start(self, network: Network) -> Any:
        return network.weights, self._optimiser.init(network.weights)

    def advance(self, state: Any, number: int) -> tuple[Any, int]:
        keys = jax.random.split(training_keys(self.seed, number, 0)[0], _UPDATES_PER_ROUND)
        return self._round(state, keys)[0], _UPDATES_PER_ROUND * _BATCH

    def network(self, state: Any) -> Network:
        return self.blank.with_weights(state[0])

    def _update(self, state: Any, key: Key[Array, ""]) -> tuple[Any, None]:
        weights, moments = state
        change, moments = self._optimiser.update(jax.grad(loss)(weights, self.draw(key)), moments)
        return (optax.apply_updates(weights, change), moments), None


def on_scenario(scenario: PowerScenario, network: Network, rounds: int, seed: int) -> Learner:
    draw = partial(mix.scenario_slots, build(scenario, Split.TRAINING).simulator, count=_BATCH)
    return Ascent(draw, network, rounds, seed)


def on_wide_mix(_: PowerScenario, network: Network, rounds: int, seed: int) -> Learner:
    return Ascent(partial(mix.wide_slots, links=32, count=_BATCH), network, rounds, seed)


METHODS = {
    "gradient": Method(
        "Gradient ascent through the rate formula, with no labels.", 40, on_scenario
    ),
    "gradient-wide": Method(
        "The same over a wide random mix of networks, whatever the scenario. It made `learned`.",
        80,
        on_wide_mix,
    ),
}
