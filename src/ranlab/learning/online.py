"""Online temporal-difference learning: an update after every step, and no replay.

    network = Chooser(environment, Settings(n_envs=32), "sarsa").learn(rounds=20)
    action = networks.greedy(environment.action_space, network(observation), mask)

All the episodes of a round share the networks. The horizon only cuts an episode short, so every
step bootstraps.
"""

import math
from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Key

from ranlab.core.environment import Box, Choice, Environment
from ranlab.core.errors import InputError, suggest
from ranlab.learning import episodic, td_errors
from ranlab.learning.episodic import Episodic, observed
from ranlab.learning.networks import Dense, Net, into_box, mostly_greedy, output_shape, squash
from ranlab.learning.schedules import Ramp, at
from ranlab.learning.td_errors import FOR_CHOICES, Numbers, Step


class Settings(episodic.Settings):
    n_envs: int = eqx.field(static=True, default=1)
    hidden: tuple[int, ...] = eqx.field(static=True, default=(32,))
    """Of V, and of the network that acts unless one is given."""
    gamma: float = 0.9
    learning_rate: float | Ramp = 1e-3
    value_rate: float | Ramp = 1e-3
    exploration: float | Ramp = 0.1
    """The chance of a random choice, or the deviation of the noise in a box from −1 to 1."""

    def __check_init__(self) -> None:
        self.require("hidden", all(width >= 1 for width in self.hidden), "widths of at least 1")
        self.require_sizes("learning_rate", "value_rate", "exploration")


class State(NamedTuple):
    actor: Net
    """It gives the values of the choices, their preferences, or a place in the box."""
    value: Net
    moments: optax.OptState


class Moment(NamedTuple):
    """All of it starts with the episodes."""

    observation: Float[Array, "episodes *observation"]
    mask: Bool[Array, "episodes outputs"]
    outputs: Float[Array, "episodes outputs"]
    value: Numbers


class Online(Episodic):
    settings: eqx.AbstractVar[Settings]

    @abstractmethod
    def explore(self, now: Moment, key: Key[Array, ""], amount: Any) -> Array: ...

    @abstractmethod
    def errors(
        self, now: Moment, action: Array, reward: Numbers, then: Moment, next_action: Array
    ) -> tuple[Float[Array, "episodes outputs"], Numbers]:
        """In which direction each output and V should move."""

    def start(self, network: Net | None = None) -> State:
        inputs, hidden = [self.environment.observation_space.shape], self.settings.hidden
        rng = np.random.default_rng([int(self.seed), 1])
        value = Dense(inputs, hidden, (), rng)
        actor = network or Dense(inputs, hidden, output_shape(self.environment.action_space), rng)
        return State(actor, value, jax.jit(optax.scale_by_adam().init)((actor, value)))

    def play_round(self, state: State, key: Array, keys: Array, steps_before: Any) -> State:
        return _round(self, state, key, keys, steps_before)

    def network(self, state: State) -> Net:
        return state.actor


def _number_of(name: str) -> np.int32:
    if name not in FOR_CHOICES:
        raise InputError(f"There is no learner '{name}'. {suggest(name, FOR_CHOICES)}")
    return np.int32(list(FOR_CHOICES).index(name))


class Chooser(Online):
    """Q-learning, SARSA, the QV family or ACLA, by its name in `td_errors.FOR_CHOICES`."""

    environment: Environment = eqx.field(converter=jax.device_put)
    settings: Settings = eqx.field(default_factory=Settings)
    learner: Any = eqx.field(converter=_number_of, default="q")
    """A name. It is held as a number, so that all of them share one compiled program."""
    seed: np.uint32 = eqx.field(converter=np.uint32, default=0)

    def __check_init__(self) -> None:
        space = self.environment.action_space
        if not isinstance(space, Choice) or space.shape:
            raise InputError(f"These learners need an action that is one choice, not {space}.")

    def explore(self, now: Moment, key: Key[Array, ""], amount: Any) -> Array:
        return mostly_greedy(now.outputs, now.mask, key, amount)

    def errors(
        self, now: Moment, action: Array, reward: Numbers, then: Moment, next_action: Array
    ) -> tuple[Array, Numbers]:
        choices = jnp.arange(now.outputs.shape[1])
        taken = action[:, None] == choices
        step = Step(
            reward,
            self.settings.gamma,
            v=now.value,
            next_v=then.value,
            q=now.outputs.sum(1, where=taken),
            next_q=then.outputs.sum(1, where=next_action[:, None] == choices),
            best_next_q=then.outputs.max(1, where=then.mask, initial=-math.inf),
        )
        error, value_error = jax.lax.switch(self.learner, list(FOR_CHOICES.values()), step)
        return jnp.where(taken, error[:, None], 0), value_error


class CACLA(Online):
    """The continuous actor-critic learning automaton. It explores with Gaussian noise."""

    environment: Environment = eqx.field(converter=jax.device_put)
    settings: Settings = eqx.field(default_factory=Settings)
    seed: np.uint32 = eqx.field(converter=np.uint32, default=0)

    def __check_init__(self) -> None:
        space = self.environment.action_space
        if not isinstance(space, Box) or len(space.shape) != 1:
            raise InputError(f"CACLA needs an action that is a row of numbers, not {space}.")

    def explore(self, now: Moment, key: Key[Array, ""], amount: Any) -> Array:
        noise = amount * now.mask * jax.random.normal(key, now.outputs.shape)
        return jnp.clip(squash(now.outputs, now.mask) + noise, -1, 1)

    def carry_out(self, action: Array) -> Array:
        space = self.environment.action_space
        assert isinstance(space, Box)
        return into_box(space, action)

    def errors(
        self, now: Moment, action: Array, reward: Numbers, then: Moment, next_action: Array
    ) -> tuple[Array, Numbers]:
        """The error skips the slope of the squashing, so that a saturated actor still learns."""
        surprise = reward + self.settings.gamma * then.value - now.value
        return td_errors.cacla(surprise, squash(now.outputs, now.mask), action), surprise


@jax.jit
def _round(method: Online, state: State, key: Array, keys: Array, steps_before: Array) -> State:
    settings, environment = method.settings, method.environment

    def estimates(networks: tuple[Net, Net], observation: Array) -> tuple[Array, Numbers]:
        return jax.vmap(networks[0])(observation), jax.vmap(networks[1])(observation)

    def choose(state: State, episodes: Any, number: Any) -> tuple[Moment, Array]:
        observation, mask = observed(environment, episodes)
        now = Moment(observation, mask, *estimates(state[:2], observation))
        amount = at(settings.exploration, steps_before + number)
        return now, method.explore(now, jax.random.fold_in(key, number), amount)

    def play(number: Array, carry: tuple[State, Any, Moment, Array]) -> Any:
        state, episodes, now, action = carry
        episodes, reward = environment.step(episodes, method.carry_out(action).T)
        then, next_action = choose(state, episodes, number + 1)
        # The networks have had one update since they chose this action.
        (outputs, value), back = jax.vjp(lambda both: estimates(both, now.observation), state[:2])
        now = now._replace(outputs=outputs, value=value)
        (ascent,) = back(method.errors(now, action, reward, then, next_action))
        directions, moments = optax.scale_by_adam().update(ascent, state.moments)
        rates = (
            at(r, steps_before + number) for r in (settings.learning_rate, settings.value_rate)
        )
        actor, critic = map(optax.tree.add_scale, state[:2], rates, directions)
        return State(actor, critic, moments), episodes, then, next_action

    episodes = environment.reset(keys)
    first = state, episodes, *choose(state, episodes, 0)
    return jax.lax.fori_loop(0, environment.horizon, play, first)[0]
