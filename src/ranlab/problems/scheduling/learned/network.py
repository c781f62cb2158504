"""One small network, shared by all users, that says how each should bid for RBGs."""

from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import real
from ranlab.core.network import Network, Weights
from ranlab.core.policy import Tune
from ranlab.problems.scheduling.learned.features import CELL_FEATURES, USER_FEATURES, Survey, survey
from ranlab.problems.scheduling.view import CellView

HIDDEN = 16
TERMS = 6
DEADLINE_TERMS = 4
"""`bids` reads so many for a deadline, and the rest for best effort."""


def terms(
    weights: Weights,
    users: Float[Array, "user_features users"],
    cell: Float[Array, " cell_features"],
) -> Float[Array, "terms users"]:
    """The network: one hidden layer with a linear path beside it."""
    context = weights["cell"] @ cell + weights["hidden_bias"]
    hidden = jax.nn.soft_sign(2 * (weights["user"] @ users + context[:, None]))
    return weights["out"] @ hidden + weights["direct"] @ users + weights["out_bias"][:, None]


def bids(
    cell: CellView, seen: Survey, terms: Float[Array, "terms users"]
) -> Float[Array, "users rbgs"]:
    """Log-priorities. A deadline bids above or below each RBG's price, and the rest adjust PF.

    With all terms at zero this is a fair rule already: bid more as the deadline nears and as the
    packet gets harder to fit, most where bits are cheapest, and give up where it is not worth
    the cost.
    """
    markup, reserve, thrift, pickiness, boost, opportunism = terms[:, :, None]
    lateness, pressure = seen.users[:2, :, None]
    limit = 1 + 2 * (seen.surplus[:, None] + reserve)
    urgency = jnp.minimum(1 + 2 * (lateness + pressure + markup), limit)
    deadline = seen.log_price + urgency + (1 + thrift) * seen.bargain + 2 * pickiness * seen.quality
    # The score gains by abandoning a dear user, so one who misses most deadlines keeps a PF share.
    deadline = jnp.where(
        cell.loss_rate[:, None] > 0.5, jnp.maximum(deadline, seen.log_pf), deadline
    )
    best_effort = seen.log_pf + 0.15 * boost + 0.5 * opportunism * seen.quality
    return jnp.where(cell.has_deadline[:, None], deadline, best_effort)


class Bidder(Network):
    problem: ClassVar[str] = "scheduling"
    architecture: ClassVar[str] = "bidder-1"

    weights: Weights
    parameters: dict[str, Any]

    @classmethod
    def untrained(cls, seed: int) -> Self:
        normal = np.random.default_rng(seed).standard_normal
        weights = {
            "user": normal((HIDDEN, USER_FEATURES)) / np.sqrt(USER_FEATURES),
            "cell": normal((HIDDEN, CELL_FEATURES)) / np.sqrt(CELL_FEATURES) / 2,
            "hidden_bias": np.zeros(HIDDEN),
            "out": np.zeros((TERMS, HIDDEN)),
            "direct": np.zeros((TERMS, USER_FEATURES)),
            "out_bias": np.zeros(TERMS),
        }
        return cls(jax.tree.map(real, weights), {"best_effort_weight": real(1)})

    @property
    def description(self) -> str:
        return "A small network, pretrained over a wide mix of cells."

    def act(self, memory: None, observation: CellView, key: Key[Array, ""]) -> tuple[None, Array]:
        seen = survey(observation, self.parameters["best_effort_weight"])
        return None, bids(observation, seen, terms(self.weights, seen.users, seen.cell))

    def ranges(self) -> dict[str, Tune]:
        return {"best_effort_weight": Tune(0.05, 20)}
