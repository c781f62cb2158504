"""The `Bidder` as PPO's actor. It explores by adding noise to each user's terms."""

from dataclasses import replace
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from ranlab.core.arrays import real
from ranlab.core.batching import batch_size
from ranlab.core.environment import Box
from ranlab.core.learner import Learner
from ranlab.core.network import Network, Weights
from ranlab.learning import ppo
from ranlab.learning.actor_critic import ActorCritic, Perceptron
from ranlab.learning.distributions import Gaussian
from ranlab.problems.scheduling.environment.base import CellEnvironment, State
from ranlab.problems.scheduling.learned.features import (
    CELL_FEATURES,
    FEATURE_LIMIT,
    USER_FEATURES,
    survey,
)
from ranlab.problems.scheduling.learned.network import DEADLINE_TERMS, TERMS, bids, terms
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.view import CellView

_ROWS = USER_FEATURES + CELL_FEATURES + 4

_CRITIC_WIDTH = 16
_FIRST_SPREAD = 0.3

Observation = Float[Array, "rows users"]


class Bidding(CellEnvironment):
    """The action is each user's terms. The observation has a column per user.

    Its rows are the `Bidder`'s features of the user and of the cell, then four for the critic.
    """

    best_effort_weight: Float[Array, ""]

    @property
    def observation_space(self) -> Box:
        return Box(-FEATURE_LIMIT, FEATURE_LIMIT, (_ROWS, self.simulator.cell.users))

    @property
    def action_space(self) -> Box:
        return Box(-np.inf, np.inf, (TERMS, self.simulator.cell.users))

    def observe(self, state: State) -> Float[Array, "rows users episodes"]:
        scored = state.slot.state.slot >= self.simulator.cell.warmup_slots

        def of_one(view: CellView) -> Observation:
            seen = survey(view, self.best_effort_weight)
            for_critic = view.active, view.eligible, view.has_deadline, scored
            return jnp.stack(jnp.broadcast_arrays(*seen.users, *seen.cell, *for_critic))

        return jax.vmap(of_one, -1, -1)(state.slot.view)

    def action_mask(self, state: State) -> Bool[Array, "terms users episodes"]:
        for_deadline = jnp.arange(TERMS)[:, None, None] < DEADLINE_TERMS
        return state.slot.grants.candidates & (for_deadline == state.slot.view.has_deadline)

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        def of_one(view: CellView, terms: Array) -> Float[Array, "users rbgs"]:
            return bids(view, survey(view, self.best_effort_weight), terms)

        priority = jax.vmap(of_one, -1, -1)(state.slot.view, action)
        state, reward = self.transmit(state, self.by_priority(state, priority))
        # The rewards add up to the score. Averaging to it keeps values in a critic's easy reach.
        return state, reward * self.horizon


class NoisyBidder(ActorCritic):
    """The critic averages an embedding over the users, so their order does not matter to it."""

    weights: Weights
    log_std: Float[Array, "terms 1"]
    embed: Perceptron
    judge: Perceptron

    @classmethod
    def around(cls, weights: Weights, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        return cls(
            weights,
            real(np.full((TERMS, 1), np.log(_FIRST_SPREAD))),
            Perceptron([_ROWS, _CRITIC_WIDTH], 1.0, rng),
            Perceptron([_CRITIC_WIDTH, 2 * _CRITIC_WIDTH, 1], 0.1, rng),
        )

    def policy(self, observation: Observation, mask: Bool[Array, "terms users"]) -> Gaussian:
        users, rest = jnp.split(observation, [USER_FEATURES])
        return Gaussian(terms(self.weights, users, rest[:CELL_FEATURES, 0]), self.log_std, mask)

    def value(self, observation: Observation) -> Float[Array, ""]:
        return self.judge(jax.nn.relu(jax.vmap(self.embed, 1)(observation)).mean(0))[0]


class BidderPPO(Learner):
    """The trained policy is the actor without its noise."""

    def __init__(self, simulator: Scheduling, network: Network, rounds: int, seed: int) -> None:
        self.rounds, self._network, self._seed = rounds, network, seed
        settings = ppo.Settings(
            n_envs=batch_size(simulator, 32),
            n_steps=512,
            batch_size=512,
            n_epochs=1,  # A second pass would cost about as much as fresh slots.
            gamma=0.98,
            gae_lambda=0.7,
        )
        schedule = optax.cosine_decay_schedule(2e-3, rounds * settings.updates_per_round, 0.05)
        environment = Bidding(simulator, None, network.parameters["best_effort_weight"])
        self._ppo = ppo.PPO(environment, replace(settings, learning_rate=schedule), seed)

    def start(self, network: Network) -> ppo.State:
        return self._ppo.start(NoisyBidder.around(network.weights, self._seed))

    def advance(self, state: ppo.State, number: int) -> tuple[ppo.State, int]:
        return self._ppo.advance(state, number)

    def network(self, state: ppo.State) -> Network:
        assert isinstance(state.model, NoisyBidder)
        return self._network.with_weights(state.model.weights)
