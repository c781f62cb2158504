"""What the network sees. Every feature is a ratio, so none depends on the size of the cell.

The central quantity is an RBG's price: the highest PF priority among the users without a
deadline, which is what giving the RBG to a deadline would cost them.
"""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.problems.scheduling.view import CellView

USER_FEATURES = 16
CELL_FEATURES = 6
FEATURE_LIMIT = 4.0
_LOG_EXCHANGE_RATE = -3.0  # The default score trades 0.05 of misses for an e-fold best-effort rate.


class Survey(eqx.Module):
    users: Float[Array, "user_features users"]
    cell: Float[Array, " cell_features"]
    log_pf: Float[Array, "users rbgs"]
    log_price: Float[Array, " rbgs"]
    bargain: Float[Array, "users rbgs"]
    """ln(rate / price), less the user's best: 0 on the RBG where its bits are cheapest."""
    quality: Float[Array, "users rbgs"]
    """ln(rate), less the user's best."""
    surplus: Float[Array, " users"]
    """ln of what the head-of-line packet is worth to the score, over what finishing it costs."""


def _log(value: Array) -> Array:
    return jnp.log(jnp.maximum(value, 1e-9))


def survey(cell: CellView, best_effort_weight: Array) -> Survey:
    """The constants centre each feature and give it a spread near 1."""
    deadline, rbgs = cell.has_deadline, cell.rate_mbps.shape[1]
    urgent, elastic = (cell.queue_bits > 0) & deadline, (cell.queue_bits > 0) & ~deadline
    contested, rivals = elastic.any(), jnp.maximum(elastic.sum(), 1)
    # The score averages over each kind of user, so weighting best effort is like having more
    # deadlines per best-effort user, which the network has seen.
    crowding = jnp.maximum((cell.active & deadline).sum(), 1) / rivals
    log_crowding = jnp.log(best_effort_weight * crowding)

    log_rate, log_average = _log(cell.rate_mbps), jnp.log(cell.average_mbps)
    log_pf = log_rate - log_average[:, None]
    highest = jnp.where(elastic[:, None], log_pf, -50.0).max(0)
    # With no such user, the price is that of one who would get a tenth of the cell.
    log_price = jnp.where(contested, highest, jnp.log(10 / rbgs))
    log_value = log_rate - log_price
    best_value, best_rate = log_value.max(1), log_rate.max(1)

    band_mbps = jnp.maximum(cell.rate_mbps.sum(1), 1e-6)
    slots_left = (cell.delay_budget_ms - cell.hol_delay_ms) / cell.slot_ms
    slots_needed = cell.hol_bits / (band_mbps * cell.slot_ms * 1e3)
    pressure = slots_needed / slots_left
    usage = jnp.minimum(cell.average_mbps / band_mbps, 1)
    # A packet is 1/packets_per_s of its user's deadlines, and costs its unsent bits at the price.
    log_cost = _log(cell.hol_bits * cell.packets_per_s * 1e-6) - best_value + log_crowding
    surplus = -_LOG_EXCHANGE_RATE - log_cost

    with_deadline = [
        2 * cell.hol_delay_ms / cell.delay_budget_ms - 1,
        2 * jnp.minimum(pressure, 2),
        _log(pressure) / 2 + 1.5,
        jnp.log(slots_left) / 1.5 - 1.5,
        jnp.clip(5 - slots_left, 0, 1),  # Too late for a retransmission,
        jnp.clip((9 - slots_left) / 4, 0, 1),  # or for a second one.
        jnp.minimum(_log(slots_needed * rbgs), 4) / 2 - 0.5,
        _log(cell.queue_bits / jnp.maximum(cell.hol_bits, 1)),
        jnp.log(cell.delay_budget_ms / cell.slot_ms) / 1.5 - 2,
        1.5 - surplus / 2,
        2 * jnp.clip(pressure - 0.6, 0, 1),
    ]
    users = [jnp.where(deadline, feature, 0) for feature in with_deadline] + [
        jnp.where(
            deadline, (log_average - best_value + log_crowding) / 2, 2 * (best_value - log_average)
        ),
        _log(usage * jnp.where(deadline, 10, rivals)) / 1.5 + 0.5,
        cell.cqi.mean(1) / 4 - 2.5,
        4 * (best_rate - jnp.log(band_mbps / rbgs)) - 1,
        2 * jnp.maximum(cell.gbr_mbps - cell.window_mbps, 0) / jnp.maximum(cell.gbr_mbps, 1e-9),
    ]
    whole_cell = [
        2 * jnp.where(urgent, jnp.minimum(pressure, 1), 0).sum() - 1,
        3 * jnp.where(deadline & cell.active, usage, 0).sum() - 1.5,
        jnp.where(contested, log_price.mean() + jnp.log(rbgs / rivals) - 0.5, 0),
        jnp.log(1.0 + urgent.sum()) - 1.3,
        log_crowding / 1.5 - 0.8,
        jnp.where(contested, 0.0, 1.0),
    ]
    return Survey(
        users=jnp.clip(jnp.stack(users), -FEATURE_LIMIT, FEATURE_LIMIT),
        cell=jnp.clip(jnp.stack(whole_cell), -FEATURE_LIMIT, FEATURE_LIMIT),
        log_pf=log_pf,
        log_price=log_price,
        bargain=log_value - best_value[:, None],
        quality=log_rate - best_rate[:, None],
        surplus=surplus,
    )
