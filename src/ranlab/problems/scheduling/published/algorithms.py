"""Recipes for the algorithms that several papers use, with the settings of each."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ranlab.core.environment import Environment
from ranlab.learning import ddpg, dqn, online
from ranlab.learning.a2c import A2C
from ranlab.learning.networks import Dense, Net, Shape
from ranlab.learning.schedules import Ramp
from ranlab.problems.scheduling.published.recipe import EPISODES, Depth, Rate, Recipe, Size, Weight

_MOST_STORED_NUMBERS = 8_000_000
"""The replay is part of every checkpoint, so a large cell keeps fewer steps."""
_LAST_RATE = 0.1
"""A learning rate falls to this share of its first value, so that the last network is steady."""


def _falling(rate: float, steps: float) -> Ramp:
    return Ramp(rate, _LAST_RATE * rate, steps)


class Replayed(Recipe):
    batch_size: Size = 64
    train_freq: Size = 1
    """Decisions, in all of a round's episodes at once, from one update to the next."""
    gradient_steps: Size = 1
    tau: Rate = 0.01

    def replay_settings(self, environment: Environment) -> dict[str, Any]:
        numbers = 2 * np.prod(environment.observation_space.shape)
        return {
            "n_envs": EPISODES,
            "buffer_size": int(np.clip(_MOST_STORED_NUMBERS // numbers, 1000, 100_000)),
            "learning_starts": 1000,
            **self.model_dump(include={"batch_size", "train_freq", "gradient_steps"}),
            **self.model_dump(include={"gamma", "tau"}),
        }


class DqnRecipe(Replayed):
    learning_rate: Rate = 1e-3
    exploration: Rate = 0.02
    """The chance of a random choice falls from 1 to this, in the first third of the training."""
    double: bool = False

    def settings(self, environment: Environment, steps: float) -> dqn.Settings:
        return dqn.Settings(
            **self.replay_settings(environment),
            learning_rate=_falling(self.learning_rate, steps),
            exploration=Ramp(1.0, self.exploration, steps / 3),
            double=self.double,
        )

    def algorithm(self, environment: Environment, rounds: int, seed: int) -> dqn.DQN:
        steps = float(rounds * int(environment.horizon))
        return dqn.DQN(environment, self.settings(environment, steps), np.uint32(seed))


class DdpgRecipe(Replayed):
    actor_rate: Rate = 3e-4
    critic_rate: Rate = 1e-3
    noise: Weight = 0.5
    last_noise: Weight = 0.1
    """The noise on the actor falls from the first to this, in the first half of the training."""
    saturation_cost: Weight = 1e-3

    def settings(self, environment: Environment, steps: float) -> ddpg.Settings:
        return ddpg.Settings(
            **self.replay_settings(environment),
            actor_learning_rate=_falling(self.actor_rate, steps),
            critic_learning_rate=_falling(self.critic_rate, steps),
            action_noise=Ramp(self.noise, self.last_noise, steps / 2),
            saturation_cost=self.saturation_cost,
        )

    def critic(self, inputs: Shape, actions: Shape, rng: np.random.Generator) -> Net:
        return Dense([inputs, actions], self.hidden, (), rng)

    def algorithm(self, environment: Environment, rounds: int, seed: int) -> ddpg.DDPG:
        shapes = environment.observation_space.shape, environment.action_space.shape
        settings = self.settings(environment, float(rounds * int(environment.horizon)))
        critic = self.critic(*shapes, np.random.default_rng([seed, 1]))
        return ddpg.DDPG(environment, settings, np.uint32(seed), critic=critic)


class A2cRecipe(Recipe):
    learning_rate: Rate = 1e-3
    n_steps: Size = 16
    """Decisions, in all of a round's episodes at once, from one update to the next."""
    entropy: Weight = 0.01
    gae_lambda: Annotated[float, Field(ge=0, le=1)] = 1.0

    def critic(self, inputs: Shape, rng: np.random.Generator) -> Net:
        return Dense([inputs], self.hidden, (), rng)

    def algorithm(self, environment: Environment, rounds: int, seed: int) -> A2C:
        critic = self.critic(environment.observation_space.shape, np.random.default_rng([seed, 1]))
        updates = rounds * max(int(environment.horizon) // self.n_steps, 1)
        return A2C(
            environment,
            critic,
            seed,
            EPISODES,
            self.n_steps,
            learning_rate=_falling(self.learning_rate, updates),
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
            ent_coef=self.entropy,
        )


class OnlineRecipe(Recipe):
    width: Size = 32
    depth: Depth = 1
    learning_rate: Rate = 3e-3
    value_rate: Rate = 1e-2
    exploration: Rate = 1.0
    last_exploration: Rate = 0.1
    """It falls from the first to this, in the first half of the training."""

    def settings(self, environment: Environment, rounds: int) -> online.Settings:
        steps = float(rounds * int(environment.horizon))
        return online.Settings(
            n_envs=EPISODES,
            hidden=self.hidden,
            gamma=self.gamma,
            learning_rate=_falling(self.learning_rate, steps),
            value_rate=_falling(self.value_rate, steps),
            exploration=Ramp(self.exploration, self.last_exploration, steps / 2),
        )
