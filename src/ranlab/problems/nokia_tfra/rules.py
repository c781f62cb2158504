"""The benchmark's five published agents, and an index rule that beats them.

Notation: Q is a user's queued bits, d the age of its oldest packet, D its budget, and e the
spectral efficiency at the upper edge of its CQI's bin.
"""

from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Key

from ranlab.core.policy import Policy, Rule, Tune
from ranlab.problems.nokia_tfra.schema import PRB_SYMBOLS
from ranlab.problems.nokia_tfra.view import Priority, View, winner

Scalar = Float[Array, ""] | float
User = Int[Array, ""]


def random(view: View, key: Key[Array, ""]) -> User:
    """Any user, with data or not."""
    return jax.random.randint(key, (), 0, len(view.cqi))


class RoundRobin(Policy):
    """Users take turns, with data or not."""

    parameters: dict[str, Any] = eqx.field(default_factory=dict)

    def start(self, observation: View) -> User:
        return jnp.int32(0)

    def act(self, memory: User, observation: View, key: Key[Array, ""]) -> tuple[User, User]:
        return (memory + 1) % len(observation.cqi), memory


class RoundRobinIfTraffic(Policy):
    """Users take turns, and one without data passes its turn to the next that has some."""

    parameters: dict[str, Any] = eqx.field(default_factory=dict)

    def start(self, observation: View) -> User:
        return jnp.int32(0)

    def act(self, memory: User, observation: View, key: Key[Array, ""]) -> tuple[User, Priority]:
        users = len(observation.cqi)
        places_away = (jnp.arange(users) - memory) % users
        return (memory + 1) % users, users * (observation.queue_bits > 0) - places_away


class NokiaPf(Policy):
    """Nokia's proportional fair, blind to the channel: Q·(1 + d)/D over 1 + PRBs so far."""

    parameters: dict[str, Any] = eqx.field(default_factory=dict)

    def start(self, observation: View) -> Int[Array, " users"]:
        return jnp.zeros_like(observation.cqi)

    def act(self, memory: Array, observation: View, key: Key[Array, ""]) -> tuple[Array, Priority]:
        priority = _urgent_bits(observation) / (1 + memory)
        return memory + (jnp.arange(len(memory)) == winner(priority)), priority


def nokia_pf_channel_aware(view: View) -> Priority:
    """The best of the published agents: e·Q·(1 + d)/D."""
    return view.efficiency * _urgent_bits(view)


def deadline_index(
    view: View,
    floor: Annotated[Scalar, Tune(1e-3, 1)] = 0.02,
    gain: Annotated[Scalar, Tune(0.2, 50)] = 2.0,
    exponent: Annotated[Scalar, Tune(1, 50)] = 6.0,
) -> Priority:
    """The bits that the PRB would carry, times floor + gain·(d/D)^exponent, or 1 for best effort.

    Best effort costs for as long as it waits, and the rest waits free until its deadline.
    """
    lateness = view.oldest_age_ms / view.budget_ms
    # Unlike a power, exp and log run on a CPU's vector units.
    guaranteed = floor + gain * jnp.exp(exponent * jnp.log(jnp.minimum(lateness, 1)))
    best_effort = jnp.where(lateness > 0.9, 2, 1)  # Once overdue, it is charged twice.
    useful_bits = jnp.minimum(view.queue_bits, PRB_SYMBOLS * view.efficiency)
    return useful_bits * jnp.where(view.best_effort, best_effort, guaranteed)


def _urgent_bits(view: View) -> Float[Array, " users"]:
    return view.queue_bits * (1 + view.oldest_age_ms) / view.budget_ms


RULES: dict[str, Policy] = {
    "random": Rule(random),
    "round-robin": RoundRobin(),
    "round-robin-if-traffic": RoundRobinIfTraffic(),
    "nokia-pf": NokiaPf(),
    "nokia-pf-channel-aware": Rule(nokia_pf_channel_aware),
    "deadline-index": Rule(deadline_index),
}
