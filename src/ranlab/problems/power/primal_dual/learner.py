"""Primal-dual learning on a scenario's own draws, as one compiled loop."""

from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.arrays import real, whole
from ranlab.core.learner import Learner
from ranlab.core.network import Network
from ranlab.core.noise import Noise
from ranlab.core.seeds import Split, training_keys
from ranlab.learning.feasibility import complaints
from ranlab.learning.primal_dual import Iterate, PrimalDual
from ranlab.problems.power.build import build
from ranlab.problems.power.pricing import PricedPolicy, Prices
from ranlab.problems.power.primal_dual import lagrangian
from ranlab.problems.power.primal_dual.explorer import Explorer
from ranlab.problems.power.primal_dual.trial import Trial
from ranlab.problems.power.schema import PowerScenario
from ranlab.problems.power.simulator import Links
from ranlab.problems.power.slot import Slot, rates
from ranlab.problems.power.view import LinkView

State = tuple[Iterate, Array]
"""With the links' running mean rates, for proportional fairness."""


@dataclass(frozen=True)
class Recipe:
    steps_per_round: int
    draws: int
    learning_rate: float
    spread: tuple[float, float] = (0.27, 0.1)

    def primal_dual(self, network: Explorer, links: Links, steps: Any) -> PrimalDual:
        """A policy that is fed the multipliers leaves them to its run, and trains without any."""
        names = [] if isinstance(network, PricedPolicy) else lagrangian.constraint_names(links)
        policy = eqx.Partial(Explorer.explore, network)
        return PrimalDual(
            policy, names, steps, learning_rate=self.learning_rate, spread=self.spread
        )


class PowerLearner(Learner):
    def __init__(
        self, scenario: PowerScenario, network: Explorer, rounds: int, seed: int, recipe: Recipe
    ) -> None:
        self.rounds, self._seed, self._network, self._recipe = rounds, seed, network, recipe
        self._links, self._unseen = jax.device_put(
            [build(scenario, split).simulator for split in (Split.TRAINING, Split.EVALUATION)]
        )
        steps = whole(rounds * recipe.steps_per_round)
        self._learner = recipe.primal_dual(network, self._links, steps)

    def start(self, network: Network) -> State:
        return self._learner.start(network.weights), real(np.zeros(self._links.links))

    def advance(self, state: State, number: int) -> tuple[State, int]:
        key, _ = training_keys(self._seed, number, 0)
        steps, draws = self._recipe.steps_per_round, self._recipe.draws
        live = isinstance(self._network, PricedPolicy)
        state = _round(self._learner, self._links, state, key, whole(steps), draws, live)
        return state, steps * draws * self._learner.tries

    def network(self, state: State) -> Explorer:
        return self._network.with_weights(state[0].weights)

    def series(self, state: State) -> dict[str, float]:
        return self.trial(state, Split.TRAINING, slots=100).series(state[0])

    def faults(self, state: State) -> list[str]:
        return complaints(self.trial(state, Split.EVALUATION, slots=1000).checks(state[0]), ".1%")

    def trial(self, state: State, split: Split, slots: int) -> Trial:
        """A policy with no memory needs no warm-up, and episodes of any length will do."""
        links = self._links if split == Split.TRAINING else self._unseen
        if not isinstance(self._network, PricedPolicy):
            links = replace(links, warmup_steps=whole(0), steps=whole(slots))
        return Trial.run(links, self.network(state), self._seed, split)


@jax.jit
def first_views(links: Links, keys: Key[Array, " draws"]) -> LinkView:
    """Independent draws: the first slot of as many episodes."""
    return links.begin_step(links.reset(keys))[1]


@eqx.filter_jit
def _round(
    learner: PrimalDual,
    links: Links,
    state: State,
    key: Array,
    steps: Array,
    draws: int,
    live: bool,
) -> State:
    def step(_: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        (iterate, usual), key = carry
        keys = jax.random.split(key, 2 + draws)
        views = first_views(links, keys[2:])
        if live:
            slots = jax.vmap(Prices.slot, -1)(_any_prices(links, keys[2:]), views)
        else:
            slots = jax.vmap(Slot.of, -1)(views.snr, views.weights)

        actions = learner.ask(iterate, slots, keys[1])
        power = actions**2
        # The rate formula stands in for a measurement. No gradient passes through it.
        got = jax.vmap(rates, (None, 1), 1)(views.snr, power.T).T

        if live:  # The slots' weights and prices already hold the constraints and the fairness.
            loss, g = lagrangian.cost(slots, power, got), power[..., :0]
        else:
            usual, loss, g = lagrangian.values(links, usual, slots, power, got)
        return (learner.tell(iterate, slots, actions, loss, g), usual), keys[0]

    return jax.lax.fori_loop(0, steps, step, (state, key))[0]


def _any_prices(links: Links, keys: Key[Array, " draws"]) -> Prices:
    """Whatever the multipliers may come to at run time. Most are small, and many are zero."""
    noise = Noise.of(keys, links.links)
    reach = 4 * noise.uniform("boost's reach")[0] ** 2
    return Prices(
        log_price=noise.uniform("price", low=-5, high=0)[0],
        log_boost=links.has_min_rate * reach * jnp.maximum(noise.uniform("boost", low=-1), 0),
        mean_rates=jnp.exp(noise.uniform("mean rate", low=-1, high=1)),
    )
