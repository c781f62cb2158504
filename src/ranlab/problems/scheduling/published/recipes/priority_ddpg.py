"""Gracla, Beck, Bockelmann and Dekorsy, "Learning resource scheduling with high priority users
using deep deterministic policy gradients", 2022."""

from dataclasses import replace
from typing import Annotated

import jax.numpy as jnp
from jaxtyping import Array
from pydantic import Field

from ranlab.core.environment import Environment
from ranlab.core.errors import InputError
from ranlab.learning import ddpg
from ranlab.learning.schedules import Ramp
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.published import features, priced
from ranlab.problems.scheduling.published.forms import Form
from ranlab.problems.scheduling.published.recipe import Discount, Recipe, Size, Weight
from ranlab.problems.scheduling.published.shares import ByShares, apportioned
from ranlab.problems.scheduling.published.situation import Situation

_LEAST_SHARE = 1e-3


class PostProcessed(ByShares):
    """No share without a request, none beyond it, and the rest to those who still have one."""

    def decide(self, now: Situation, action: Array) -> Situation:
        return apportioned(now, action + _LEAST_SHARE)


def inverse_slots_left(now: Situation) -> features.PerUser:
    """1 in the last slot before a timeout, and 0 without a request or a deadline."""
    cell = now.cell
    left = jnp.floor((cell.delay_budget_ms - cell.hol_delay_ms) / cell.slot_ms + 1e-3)
    return jnp.where(cell.has_deadline & (cell.queue_bits > 0), 1 / jnp.maximum(left, 1), 0)


class PriorityTask(Recipe):
    """The paper's state and reward, which its DQN baseline shares."""

    priority_level: Annotated[int, Field(ge=1, le=127)] = 20
    """Users at this level or a lower one are the priority users."""
    capacity_weight: Weight = 1.0
    """For a slot that is full at the top MCS."""
    packet_rate_weight: Weight = 0.25
    priority_weight: Weight = 1.0
    """A timeout costs 1, and a priority user's costs this much more."""

    def check(self, cell: Cell) -> None:
        if not cell.qos.has_deadline.any():
            raise InputError(
                f"{self.name} is paid for serving requests before they time out, and no user has "
                "a deadline. Give some a delay_budget_ms, or choose another method."
            )

    def has_priority(self, now: Situation) -> Array:
        return now.cell.priority_level <= self.priority_level

    def features(self, now: Situation) -> Array:
        channel = features.wideband_efficiency(now) * now.cell.eligible
        request = features.backlog(now)
        return features.per_user(
            now, channel, request, inverse_slots_left(now), self.has_priority(now)
        )

    def user_rewards(self, planned: Situation, outcome: Outcome) -> Array:
        assert outcome.verdict is not None
        sent_bits = priced.sent_bits(outcome)
        capacity = sent_bits / features.slot_bits(planned)
        packet_rate = sent_bits / jnp.maximum(planned.cell.queue_bits, 1)
        cost = 1 + self.priority_weight * self.has_priority(planned)
        timeouts = cost * outcome.verdict.missed
        return self.capacity_weight * capacity + self.packet_rate_weight * packet_rate - timeouts


class PriorityDdpg(PriorityTask, priced.PricedDdpg):
    """DDPG that gives each user a share of the slot, and guards the priority users' deadlines."""

    name = "priority-ddpg"

    width: Size = 32
    gamma: Discount = 0.0
    train_freq: Size = 2
    saturation_cost: Weight = 1e-4

    @property
    def form(self) -> Form:
        return PostProcessed()

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        return self.user_rewards(planned, outcome)

    @staticmethod
    def gains(seen: Array, place: Array) -> tuple[Array, Array]:
        """The data sent and the part of the request met, after a smooth post-processing.

        The fourth power stands for finishing a request, which alone prevents a timeout.
        """
        channel, request = seen[:, 0], seen[:, 1] / jnp.maximum(1 - seen[:, 1], 1e-6)
        need = jnp.where(channel > 0, request / jnp.maximum(channel, 1e-6), 0)
        share, given = (1 + place) / 2 + _LEAST_SHARE, jnp.zeros_like(need)
        for _ in range(3):
            claim = jnp.where(given < need, share, 0)
            more = (1 - given.sum()) * claim / jnp.maximum(claim.sum(), _LEAST_SHARE)
            given = jnp.minimum(given + more, need)
        met = given / jnp.maximum(need, 1e-6)
        return 4 * seen - 1, jnp.stack([given * channel, met, met**4], 1)

    def settings(self, environment: Environment, steps: float) -> ddpg.Settings:
        settings = super().settings(environment, steps)
        return replace(settings, priority_exponent=0.6, importance_exponent=Ramp(0.4, 1.0, steps))
