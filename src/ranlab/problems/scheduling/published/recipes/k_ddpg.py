"""Gu et al., "Knowledge-assisted deep reinforcement learning in 5G scheduler design", 2021."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from ranlab.core.arrays import real
from ranlab.core.environment import Box, Environment
from ranlab.core.errors import InputError
from ranlab.learning import ddpg
from ranlab.learning.networks import Dense, Net, Shape
from ranlab.learning.off_policy import Transition
from ranlab.learning.schedules import Ramp
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.published import features
from ranlab.problems.scheduling.published.algorithms import DdpgRecipe
from ranlab.problems.scheduling.published.environment import RecipeEnvironment
from ranlab.problems.scheduling.published.forms import Form
from ranlab.problems.scheduling.published.recipe import Depth, Rate, Size, Weight
from ranlab.problems.scheduling.published.shares import apportioned
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.rules import proportional_fair
from ranlab.problems.scheduling.view import CellView
from ranlab.radio import link

MOST_NINES = 5
"""The error target is 10⁻⁵, and a safer block earns no more."""


def _waiting(cell: CellView) -> Bool[Array, " users"]:
    return cell.has_deadline & (cell.queue_bits > 0)


def needed_share(cell: CellView) -> Float[Array, " users"]:
    """n*/N: how much of the slot the head-of-line packet needs."""
    slot_bits = cell.rate_mbps.sum(1) * cell.slot_ms * 1e3
    return jnp.minimum(cell.hol_bits / jnp.maximum(slot_bits, 1), 1)


def potential(cell: CellView) -> Float[Array, " users"]:
    """Φ rises from 0 to 1 while the head-of-line packet waits for its window."""
    if cell.earliest_ms is None:
        return jnp.zeros(cell.active.shape)
    wait_ms = cell.earliest_ms - cell.slot_ms
    return jnp.minimum(cell.hol_delay_ms, jnp.maximum(wait_ms, 0)) / jnp.maximum(wait_ms, 1e-6)


@dataclass(frozen=True)
class SendOrWait(Form):
    """Above 0, a user gets what its packet needs. Users without a deadline share the rest by PF."""

    proportional: bool
    """In overload the chosen users share the slot by their needs, and not equally."""

    def space(self, now: Situation) -> Box:
        return Box(-1.0, 1.0, (now.users,))

    def mask(self, now: Situation) -> Bool[Array, " users"]:
        return now.cell.eligible & now.cell.has_deadline

    def decide(self, now: Situation, action: Array) -> Situation:
        claim = needed_share(now.cell) if self.proportional else 1.0
        return apportioned(now, jnp.where(self.mask(now) & (action > 0), claim, 0))

    def answer(self, planned: Situation, action: Array) -> Array:
        cell = planned.cell
        chosen = jnp.where(action[:, None] > 0, 1.0 + planned.plan, -jnp.inf)
        chooses = (cell.eligible & cell.has_deadline)[:, None]
        return jnp.where(chooses, chosen, features.softened(proportional_fair(cell)))


class Learner(ddpg.DDPG):
    """DDPG on a binary action, whose replay favours the steps at which packets are lost."""

    opens_at: Float[Array, " users"] | float = 0.0
    """The first feature's value once a packet is due."""

    def explore(self, *arguments: object) -> Array:
        """The critic is told what was done, and not how firmly."""
        return jnp.sign(super().explore(*arguments))  # type: ignore[arg-type]

    def surprise(self, batch: Transition, errors: Array) -> Array:
        """A user's loss counts twice if its packet was due, or was sent early."""
        delay = batch.observation[..., 0]
        at_stake = (delay > 0) & ((delay >= self.opens_at) | (batch.action > 0))
        return (optax.huber_loss(errors).reshape(len(errors), -1) * (1 + at_stake)).sum(1)


class KDdpg(DdpgRecipe):
    """K-DDPG: sends or holds each packet, with a critic per user, shaping and importance sampling.

    With all three switched off, it is the paper's plain DDPG.
    """

    name = "k-ddpg"

    width: Size = 256
    depth: Depth = 1
    actor_rate: Rate = 1e-2
    critic_rate: Rate = 5e-3
    tau: Rate = 0.03
    noise: Weight = 0.7
    last_noise: Weight = 0.5
    """Only noise that reaches across 0 tries the other action."""
    multi_head: bool = True
    shaping: bool = True
    importance: bool = True
    proportional: bool = False
    """The paper's way in overload. There a squeezed packet is only less safe, but here it is cut in
    two, and its small rest would then lose to every other packet."""

    def check(self, cell: Cell) -> None:
        scheduled = ~cell.puncturing.members if cell.puncturing else True
        if not (cell.qos.has_deadline & scheduled).any():
            raise InputError(
                "k-ddpg is paid for packets that arrive on time, and no scheduled user has a "
                "deadline. Give a group a delay_budget_ms."
            )

    @property
    def form(self) -> Form:
        return SendOrWait(self.proportional)

    def features(self, now: Situation) -> Array:
        cell = now.cell
        delay = features.lateness(now) + cell.slot_ms / cell.delay_budget_ms
        return features.per_user(now, delay, needed_share(cell)) * _waiting(cell)[:, None]

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        """−log₁₀ of the block's chance of an error, for each packet that arrives in its window."""
        blocks, verdict = outcome.blocks, outcome.verdict
        assert verdict is not None
        error = link.block_error_probability(
            blocks.block_bits, blocks.information_bits, blocks.variance
        )
        # Of two packets in one block, the second is judged in the next slot, which may have none.
        nines = jnp.minimum(-jnp.log10(jnp.where(blocks.attempts > 0, error, 0)), MOST_NINES)
        reward = nines * (verdict.packets - verdict.missed) * planned.cell.has_deadline
        if self.shaping:
            reward += self.gamma * potential(following.cell) - potential(planned.cell)
        return reward if self.multi_head else reward.sum()

    def critic(self, inputs: Shape, actions: Shape, rng: np.random.Generator) -> Net:
        return Dense([inputs, actions], self.hidden, actions if self.multi_head else (), rng)

    def settings(self, environment: Environment, steps: float) -> ddpg.Settings:
        settings = replace(super().settings(environment, steps), huber=1.0)
        if not self.importance:
            return settings
        return replace(settings, priority_exponent=0.7, importance_exponent=Ramp(0.6, 1.0, steps))

    def algorithm(self, environment: Environment, rounds: int, seed: int) -> Learner:
        assert isinstance(environment, RecipeEnvironment)
        cell, plain = environment.simulator.cell, super().algorithm(environment, rounds, seed)
        slots = cell.earliest.delay_slots if cell.earliest else 0
        opens_at = real((slots - 0.5) * cell.slot_ms / cell.qos.delay_budget_ms)[:, 0]
        return Learner(
            environment, plain.settings, plain.seed, critic=plain.critic, opens_at=opens_at
        )
