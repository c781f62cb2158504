"""The loop that DQN and DDPG share: explore, store, and learn from a replay."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Key

from ranlab.core.environment import Environment
from ranlab.core.seeds import training_keys
from ranlab.learning import episodic
from ranlab.learning.episodic import Episodic, as_rows, observed
from ranlab.learning.networks import Net
from ranlab.learning.replay import Replay
from ranlab.learning.schedules import Ramp, at

_LEAST_SURPRISE = 1e-3


class Settings(episodic.Settings):
    """The names of Stable-Baselines3, where it has one."""

    n_envs: int = eqx.field(static=True, default=1)
    buffer_size: int = eqx.field(static=True, default=50_000)
    batch_size: int = eqx.field(static=True, default=64)
    gradient_steps: int = eqx.field(static=True, default=1)
    train_freq: int = 1
    """`gradient_steps` updates follow every so many steps of the `n_envs` episodes."""
    learning_starts: int = 100
    """Updates begin once this many transitions are stored."""
    gamma: float = 0.99
    tau: float = 0.005
    """How far a target network moves toward its network in each update."""
    huber: float = math.inf
    """An error beyond this counts linearly, not squared."""
    max_grad_norm: float | None = None
    priority_exponent: float | None = None
    """A transition is drawn in proportion to this power of its last error. `None` is uniform."""
    importance_exponent: float | Ramp = 1.0
    """How far the bias of that is undone."""

    def __check_init__(self) -> None:
        for name in "batch_size", "gradient_steps", "train_freq":
            self.require(name, getattr(self, name) >= 1, "at least 1")
        self.require_sizes("learning_starts", "importance_exponent")
        least = max(self.n_envs, self.learning_starts)
        self.require(
            "buffer_size", self.buffer_size >= least, "at least n_envs and learning_starts"
        )
        self.require("tau", 0 < self.tau <= 1, "above 0 and at most 1")


class Transition(NamedTuple):
    """There is no `done`: the horizon only cuts an episode short, so every step bootstraps."""

    observation: Float[Array, "rows *observation"]
    mask: Bool[Array, "rows *outputs"]
    action: Array
    reward: Float[Array, "rows *heads"]
    next_observation: Float[Array, "rows *observation"]
    next_mask: Bool[Array, "rows *outputs"]


class Trainee(NamedTuple):
    """A network, the slow copy of it that gives the targets, and Adam's moments."""

    online: Net
    target: Net
    moments: optax.OptState

    @staticmethod
    @jax.jit
    def of(network: Net) -> "Trainee":
        return Trainee(network, network, optax.scale_by_adam().init(network))

    def descend(
        self, loss: Callable[[Net], tuple[Array, Any]], rate: Array | float, settings: Settings
    ) -> tuple["Trainee", Any]:
        """One step down the loss. Also returns what the loss gives beside its value."""
        gradient, beside = jax.grad(loss, has_aux=True)(self.online)
        if settings.max_grad_norm is not None:
            clip = optax.clip_by_global_norm(settings.max_grad_norm)
            gradient, _ = clip.update(gradient, clip.init(gradient))
        direction, moments = optax.scale_by_adam().update(gradient, self.moments)
        online = optax.tree.add_scale(self.online, -rate, direction)
        target = optax.incremental_update(online, self.target, settings.tau)
        return Trainee(online, target, moments), beside

    def fit(
        self, error: Callable[[Net], Array], weights: Array, rate: Array | float, settings: Settings
    ) -> tuple["Trainee", Float[Array, "rows *heads"]]:
        """One step toward an error of zero, in every head. Also returns the errors before it."""

        def loss(network: Net) -> tuple[Array, Array]:
            errors = error(network)
            slope = jax.lax.stop_gradient(jnp.clip(errors, -settings.huber, settings.huber))
            return jnp.sum((slope * errors).T * weights) / len(weights), errors

        return self.descend(loss, rate, settings)


class State(NamedTuple):
    agent: Any
    replay: Replay


class OffPolicy(Episodic):
    settings: eqx.AbstractVar[Settings]

    @abstractmethod
    def new_agent(self, network: Net | None) -> Any:
        """Its `Trainee`s, around this network to act with, or else around a perceptron."""

    @abstractmethod
    def explore(
        self, agent: Any, episodes: Any, seen: tuple[Array, Array], key: Key[Array, ""], step: Array
    ) -> Array:
        """The actions to store. They, and the observations and masks, start with the episodes."""

    @abstractmethod
    def update(
        self, agent: Any, batch: Transition, weights: Float[Array, " rows"], step: Array
    ) -> tuple[Any, Float[Array, "rows *heads"]]:
        """The improved agent, and the errors of its values."""

    def surprise(self, batch: Transition, errors: Float[Array, "rows *heads"]) -> Array:
        """What a prioritised replay ranks each transition by."""
        return abs(errors).reshape(len(errors), -1).sum(1)

    def start(self, network: Net | None = None) -> State:
        settings, like = self.settings, self.transition_shapes()
        prioritised = settings.priority_exponent is not None
        return State(self.new_agent(network), Replay.empty(like, settings.buffer_size, prioritised))

    def play_round(self, state: State, key: Array, keys: Array, steps_before: Any) -> State:
        """The replay changes in place, so the state passed in is used up."""
        return _round(self, *state, key, keys, steps_before)

    def transition_shapes(self) -> Transition:
        return _first_transitions.eval_shape(self.environment, training_keys(0, 0, 1)[1])


@jax.jit
def _first_transitions(environment: Environment, keys: Key[Array, " episodes"]) -> Transition:
    episodes, space = environment.reset(keys), environment.action_space
    action = jnp.zeros((*space.shape, len(keys)), space.dtype)
    seen, reward = observed(environment, episodes), environment.step(episodes, action)[1]
    return Transition(*seen, as_rows(action), as_rows(reward), *seen)


@partial(jax.jit, donate_argnames="replay")
def _round(
    method: OffPolicy, agent: Any, replay: Replay, key: Array, keys: Array, steps_before: Array
) -> State:
    settings, environment = method.settings, method.environment

    def improve(agent: Any, replay: Replay, key: Array, step: Array) -> tuple[Any, Any]:
        def update(agent: Any, drawn: tuple[Array, Array]) -> tuple[Any, Array]:
            batch = replay.take(drawn[0])
            agent, errors = method.update(agent, batch, drawn[1], step)
            return agent, method.surprise(batch, errors) + _LEAST_SURPRISE

        shape = settings.gradient_steps, settings.batch_size
        drawn = replay.draw(key, shape, at(settings.importance_exponent, step))
        agent, surprises = jax.lax.scan(update, agent, drawn)
        if settings.priority_exponent is None:
            return agent, None
        return agent, replay.ranked(drawn[0], surprises**settings.priority_exponent).priorities

    def rest(agent: Any, replay: Replay, *_: Array) -> tuple[Any, Any]:
        return agent, replay.priorities

    def play(
        number: Array, carry: tuple[Any, tuple[Array, Array], State]
    ) -> tuple[Any, Any, State]:
        (episodes, seen, (agent, replay)), step = carry, steps_before + number
        noise_key, sample_key = jax.random.split(jax.random.fold_in(key, number))
        action = method.explore(agent, episodes, seen, noise_key, step)
        episodes, reward = environment.step(episodes, jnp.moveaxis(method.carry_out(action), 0, -1))
        seen_next = observed(environment, episodes)
        replay = replay.add(Transition(*seen, action, as_rows(reward), *seen_next))
        due = (replay.size >= settings.learning_starts) & (number % settings.train_freq == 0)
        agent, priorities = jax.lax.cond(due, improve, rest, agent, replay, sample_key, step)
        return episodes, seen_next, State(agent, replay._replace(priorities=priorities))

    episodes = environment.reset(keys)
    first = episodes, observed(environment, episodes), State(agent, replay)
    return jax.lax.fori_loop(0, environment.horizon, play, first)[2]
