"""UCB that follows changing arms by forgetting old rewards (Garivier and Moulines, 2011)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.confidence import hoeffding_bound
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.view import PerArm, View

BLOCKS = 16


class Recent(NamedTuple):
    seen: Float[Array, "blocks arms"]
    total: Float[Array, "blocks arms"]


class _Forgetful(IndexPolicy):
    blocks: ClassVar[int]
    settings: ClassVar = {
        # Beyond a million rounds, 1 − 1/window is too coarse in 32 bits.
        "window": Setting(4000, Tune(BLOCKS, 1e5), least=BLOCKS, most=1e6),
        "exploration": Setting(0.6, Tune(1e-3, 4)),
    }

    def start(self, observation: View) -> Recent:
        return Recent(*jnp.zeros((2, self.blocks, observation.arms)))

    def index(self, memory: Recent, view: View, draws: Draws) -> PerArm:
        count, total = memory.seen.sum(0), memory.total.sum(0)
        remembered = jnp.clip(view.round, 1, self.parameters["window"])
        level = self.parameters["exploration"] * jnp.log(remembered)
        return hoeffding_bound(total / count, count, level)


class DiscountedUcb(_Forgetful):
    """UCB in which every past reward fades by the factor 1 − 1/window a round."""

    blocks: ClassVar = 1

    def learn(self, memory: Recent, view: View) -> Recent:
        kept = 1 - 1 / self.parameters["window"]
        return Recent(kept * memory.seen + view.observed, kept * memory.total + view.reward)


class SlidingUcb(_Forgetful):
    """UCB on the last `window` rounds alone.

    The window slides a sixteenth at a time, so that its length costs neither memory nor time.
    """

    blocks: ClassVar = BLOCKS

    def learn(self, memory: Recent, view: View) -> Recent:
        length = jnp.round(self.parameters["window"] / BLOCKS).astype(jnp.int32)
        block, place = jnp.divmod(view.round, length)
        current = jnp.arange(BLOCKS)[:, None] == block % BLOCKS
        kept = ~(current & (place == 0))
        return Recent(
            kept * memory.seen + current * view.observed,
            kept * memory.total + current * view.reward,
        )
