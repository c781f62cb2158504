"""What a base station sees, as numbers between 0 and 1.

Rates and sizes are measured against the cell's peak, so they stay well scaled at any bandwidth.
"""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.problems.scheduling.cell.adaptation import DOWNLINK
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import OpenSlot

USER_FEATURES = 12
CELL_FEATURES = 2


def size(cell: Cell) -> int:
    return USER_FEATURES * cell.users + CELL_FEATURES


def of_slot(cell: Cell, slot: OpenSlot) -> list[Array]:
    """What every form sees. An absent user is all zeros."""
    view, peak_bits = slot.view, peak_slot_bits(cell)
    peak_mbps = peak_bits * cell.mbps_per_bit
    left_slots = (view.delay_budget_ms - view.hol_delay_ms) / view.slot_ms
    users = [
        view.active,
        view.eligible,
        view.full_buffer,
        view.rate_mbps.sum(1) / peak_mbps,
        squash(view.average_mbps * cell.users / peak_mbps),
        squash(view.idle_slots / cell.users),
        squash(view.queue_bits / peak_bits),
        squash(view.hol_bits / peak_bits),
        view.hol_delay_ms / view.delay_budget_ms,
        jnp.where(view.has_deadline, 1 / jnp.sqrt(jnp.maximum(left_slots, 1)), 0),
        jnp.sqrt(view.loss_rate),
        (view.gbr_mbps - view.window_mbps) / jnp.maximum(view.gbr_mbps, 1e-9),
    ]
    scored = jnp.broadcast_to(slot.state.slot >= cell.warmup_slots, view.slot_ms.shape)
    return [*(jnp.where(view.active, feature, 0) for feature in users), view.free.mean(0), scored]


def quality(cell: Cell, slot: OpenSlot) -> Float[Array, "users rbgs episodes"]:
    """The expected spectral efficiency, as a share of the top MCS's."""
    share = slot.offer.efficiency / cell.adaptation.top_efficiency
    return jnp.where(slot.view.active[:, None], share, 0)


def peak_slot_bits(cell: Cell) -> Float[Array, ""]:
    link = cell.adaptation
    return link.top_efficiency * link.symbols_per_prb[DOWNLINK] * link.rbg_prbs.sum()


def squash(ratio: Array) -> Array:
    """A sigmoid in the logarithm: 1/100, 1 and 100 become 0.09, 0.5 and 0.91."""
    return 1 - 1 / (1 + jnp.sqrt(ratio))


def flat(parts: Sequence[Array]) -> Float[Array, "features episodes"]:
    rows = [part.reshape(-1, part.shape[-1]).astype(jnp.float32) for part in parts]
    return jnp.concatenate([jnp.clip(part, 0, 1) for part in rows])
