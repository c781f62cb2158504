"""Li and Zhang, "Deep reinforcement learning-based joint scheduling of eMBB and URLLC", 2020."""

from typing import Annotated, Literal

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float
from pydantic import Field

from ranlab.core.environment import Box
from ranlab.core.errors import InputError
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.published import features
from ranlab.problems.scheduling.published.algorithms import DdpgRecipe
from ranlab.problems.scheduling.published.forms import Form
from ranlab.problems.scheduling.published.recipe import Discount, Rate, Weight
from ranlab.problems.scheduling.published.shares import apportioned
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.view import CellView


def _urllc(cell: CellView) -> Bool[Array, " users"]:
    return jnp.zeros_like(cell.active) if cell.punctures is None else cell.punctures


class SharesAndLosses(Form):
    """For an eMBB user, its share of the slot and its share of what puncturing takes.

    For a URLLC user, the first number is the share of the RBGs that it may puncture.
    """

    def space(self, now: Situation) -> Box:
        return Box(0.0, 1.0, (now.users, 2))

    def mask(self, now: Situation) -> Bool[Array, "users 2"]:
        cell = now.cell
        return jnp.column_stack([cell.eligible | (_urllc(cell) & cell.active), cell.eligible])

    def decide(self, now: Situation, action: Array) -> Situation:
        return apportioned(now, action[:, 0])

    def answer(self, planned: Situation, action: Array) -> Array:
        """A user's n-th RBG is punctured at its weight/(n − ½), which apportions the losses."""
        plan, (share, loss) = planned.plan, action.T[:, :, None]
        order = jnp.where(plan, loss / (plan.cumsum(1) - 0.5), 0).sum(0)
        allowed = (order > order[:, None]).sum(1) < share * planned.rbgs - 0.5
        return jnp.where(_urllc(planned.cell)[:, None], jnp.where(allowed, order, -jnp.inf), plan)


class PuncturingDdpg(DdpgRecipe):
    """DDPG that shares the slot among eMBB users, and says whom URLLC punctures."""

    name = "puncturing-ddpg"

    reward: Literal["swts", "ucts"] = "swts"
    """System-wide: a user counts if it gets all that it needs. User-centric: by the part."""
    required_mbps: Annotated[float, Field(gt=0, le=10_000)] = 1.0
    """Of an eMBB user without a `gbr_mbps`."""
    gamma: Discount = 0.0
    actor_rate: Rate = 1e-3
    critic_rate: Rate = 3e-3
    noise: Weight = 0.7
    last_noise: Weight = 0.3

    def check(self, cell: Cell) -> None:
        if cell.puncturing is None or cell.puncturing.members.all():
            raise InputError(
                "puncturing-ddpg trades users who puncture against users who are punctured, and "
                "needs both. Set punctures = true for one group with packets, and not for another."
            )

    @property
    def form(self) -> Form:
        return SharesAndLosses()

    def required_bits(self, cell: CellView) -> Float[Array, " users"]:
        """Of an eMBB user, in this slot."""
        mbps = jnp.where(cell.gbr_mbps > 0, cell.gbr_mbps, self.required_mbps)
        return jnp.minimum(mbps * cell.slot_ms * 1e3, cell.queue_bits)

    def features(self, now: Situation) -> Array:
        """The channel, the share of the slot that the requirement takes, and the arrivals."""
        cell, efficiency = now.cell, features.wideband_efficiency(now)
        bits = jnp.where(_urllc(cell), cell.queue_bits, self.required_bits(cell))
        need = jnp.minimum(bits / jnp.maximum(efficiency * features.slot_bits(now), 1), 1)
        arrivals = features.softened(cell.packets_per_s * cell.slot_ms / 1000)
        return features.per_user(now, efficiency, need, arrivals)

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        """The eMBB users' mean satisfaction, times the URLLC users'."""
        cell, urllc = planned.cell, _urllc(planned.cell)
        wanted = jnp.where(urllc, cell.queue_bits + outcome.arrived_bits, self.required_bits(cell))
        met = outcome.delivered_bits >= wanted
        part = 0 if self.reward == "swts" else outcome.delivered_bits / jnp.maximum(wanted, 1)
        lacking = jnp.where(met | ~cell.active, 0, 1.0 - part)

        def satisfaction(members: Array) -> Array:
            return 1 - (lacking * members).sum() / jnp.maximum((members & cell.active).sum(), 1)

        return satisfaction(~urllc) * satisfaction(urllc)
