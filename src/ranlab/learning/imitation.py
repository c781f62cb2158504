"""Warm-starting a network from any policy, by imitation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Key

from ranlab.core.batching import batch_size
from ranlab.core.learner import Learner
from ranlab.core.network import Network, Weights
from ranlab.core.policy import Policy
from ranlab.core.rollout import act
from ranlab.core.seeds import training_keys
from ranlab.core.simulator import Simulator

Loss = Callable[[Any, Any, Any], Float[Array, ""]]
"""From one observation, the student's action and the teacher's."""

_LONGEST_STRETCH = 512
_LEARNING_RATE = 0.01


def choice_loss(
    logits: Float[Array, "options *choices"],
    teacher: Float[Array, "options *choices"],
    valid: Bool[Array, "options *choices"],
) -> Float[Array, ""]:
    """Cross-entropy against the teacher's best valid options. With none, it is zero."""
    best = valid & (teacher == jnp.where(valid, teacher, -jnp.inf).max(0))
    log_chance = jax.nn.log_softmax(jnp.where(valid, logits, -1e9), axis=0)
    return -(jnp.where(best, log_chance, 0).sum(0) / jnp.maximum(best.sum(0), 1)).mean()


class Imitation(Learner):
    """The teacher drives a batch of episodes, and the student learns from every move."""

    rounds = 8

    def __init__(
        self, simulator: Simulator, student: Network, teacher: Policy, loss: Loss, seed: int
    ) -> None:
        self._seed = seed
        self._simulator, self._student, self._teacher = jax.device_put(
            (simulator, student, teacher)
        )
        self._steps = min(int(simulator.steps), _LONGEST_STRETCH)
        schedule = optax.cosine_decay_schedule(_LEARNING_RATE, self.rounds * self._steps)
        self._optimiser = optax.adam(schedule)
        self._round = jax.jit(partial(_imitate, loss, self._optimiser, self._steps))

    def start(self, network: Network) -> tuple[Weights, optax.OptState]:
        return network.weights, self._optimiser.init(network.weights)

    def advance(self, state: Any, number: int) -> tuple[Any, int]:
        _, keys = training_keys(self._seed, number, batch_size(self._simulator, 16))
        state = self._round(self._simulator, self._student, self._teacher, state, keys)
        return state, len(keys) * self._steps

    def network(self, state: Any) -> Network:
        return self._student.with_weights(state[0])


def _imitate(
    loss: Loss,
    optimiser: optax.GradientTransformation,
    steps: int,
    simulator: Simulator,
    student: Network,
    teacher: Policy,
    learner: Any,
    keys: Key[Array, " episodes"],
) -> Any:
    def step(number: Array, carry: Any) -> Any:
        (weights, moments), state, (own_memory, teacher_memory) = carry
        state, observation = simulator.begin_step(state)
        teacher_memory, lesson = act(simulator, teacher, teacher_memory, observation, keys, number)

        def mean_loss(weights: Weights) -> tuple[Array, Any]:
            policy = student.with_weights(weights)
            memory, answer = act(simulator, policy, own_memory, observation, keys, number)
            return jax.vmap(loss, -1)(observation, answer, lesson).mean(), memory

        gradient, memory = jax.grad(mean_loss, has_aux=True)(weights)
        updates, moments = optimiser.update(gradient, moments)
        learner = optax.apply_updates(weights, updates), moments
        return learner, simulator.end_step(state, lesson)[0], (memory, teacher_memory)

    state = simulator.reset(keys)
    observation = simulator.begin_step(state)[1]
    memories = tuple(jax.vmap(policy.start, -1, -1)(observation) for policy in (student, teacher))
    return jax.lax.fori_loop(0, steps, step, (learner, state, memories))[0]
