"""Al-Tam, Mazayev, Correia and Rodriguez, "Radio Resource Scheduling with Deep Pointer Networks
and Reinforcement Learning", 2020."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from ranlab.learning.networks import Net, Shape
from ranlab.learning.pointer import Pointer
from ranlab.problems.scheduling.published import features, grant_rewards
from ranlab.problems.scheduling.published.algorithms import A2cRecipe
from ranlab.problems.scheduling.published.forms import Form, OneRbg
from ranlab.problems.scheduling.published.recipe import Discount, Rate, Size, Weight
from ranlab.problems.scheduling.published.situation import Situation


class PointerA2c(A2cRecipe):
    """A pointer network, trained by A2C, that grants one RBG at a time to any number of users.

    `width` and `depth` are the critic's, which is not kept.
    """

    name = "pointer-a2c"

    width: Size = 32
    gamma: Discount = 0.5
    learning_rate: Rate = 1e-2
    lstm_width: Size = 8
    fairness_weight: Weight = 0.75
    """Throughput has a weight of 1."""

    @property
    def form(self) -> Form:
        return OneRbg()

    def features(self, now: Situation) -> Array:
        return features.per_user(
            now,
            features.efficiency(now) * now.takers,
            features.softened(grant_rewards.relative_average(now)),
            features.backlog(now),
            jnp.full(now.users, features.fairness(now)),
        )

    def decision_reward(self, now: Situation, action: Array) -> Array:
        throughput, fairness = grant_rewards.throughput_and_fairness(now, action)
        return throughput + self.fairness_weight * fairness

    def network(self, inputs: Shape, outputs: Shape, rng: np.random.Generator) -> Net:
        return Pointer(inputs[-1], self.lstm_width, rng)
