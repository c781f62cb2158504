"""Classical controllers of α in r/T̄^α. Each follows its paper's idea, in formulas of our own."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import real
from ranlab.core.policy import Policy, Tune
from ranlab.problems.scheduling.objectives import compared_rates, ngmn_slacks
from ranlab.problems.scheduling.rules import Priority, generalised_pf
from ranlab.problems.scheduling.view import CellView
from ranlab.radio.fairness import jain_index

_MOST_ALPHA = 4.0
_CHANNEL_WINDOW_MS = 100.0
_POWER_STEP = 0.5

Scalar = Float[Array, ""]


class NgmnAdaptivePf(Policy):
    """PF whose α rises while the rates are near NGMN's limit, and else falls (after Proebster).

    The memory is the integral part of α. A `proportional_gain` is ours, and damps its swings.
    """

    parameters: dict[str, Any] = eqx.field(
        default_factory=lambda: {
            "slack": real(0.025),
            "gain_per_s": real(100),
            "proportional_gain": real(0),
        }
    )

    def ranges(self) -> dict[str, Tune]:
        return {
            "slack": Tune(0.005, 0.5),
            "gain_per_s": Tune(1, 100_000),
            "proportional_gain": Tune(0, 100),
        }

    def start(self, cell: CellView) -> Scalar:
        return jnp.float32(1)

    def act(self, alpha: Scalar, cell: CellView, key: Key[Array, ""]) -> tuple[Scalar, Priority]:
        lacking = self.parameters["slack"] - ngmn_slacks(cell).min()
        alpha += self.parameters["gain_per_s"] * cell.slot_ms / 1000 * lacking
        alpha = jnp.clip(alpha, 0, _MOST_ALPHA)
        damped = alpha + self.parameters["proportional_gain"] * lacking
        return alpha, generalised_pf(cell, jnp.clip(damped, 0, _MOST_ALPHA))


class JainAdaptivePf(Policy):
    """PF with the α for which the channel reports predict a given Jain index (after Schwarz).

    With Gumbel fading of scale s in ln r, a user's rate goes with its mean r to the power of
    (1 + s)/(α + s). The memory is each user's mean r, and the power that gives the index.
    """

    parameters: dict[str, Any] = eqx.field(
        default_factory=lambda: {"jain_index": real(0.7), "fading_scale": real(0.2)}
    )

    def ranges(self) -> dict[str, Tune]:
        return {"jain_index": Tune(0.2, 1), "fading_scale": Tune(0.01, 2)}

    def start(self, cell: CellView) -> tuple[Array, Scalar]:
        return jnp.zeros(cell.active.shape), jnp.float32(1)

    def act(self, memory: Any, cell: CellView, key: Key[Array, ""]) -> tuple[Any, Priority]:
        (usual_mbps, power), scale = memory, self.parameters["fading_scale"]
        rate_mbps = cell.rate_mbps.mean(1)
        # An uplink slot says nothing about a channel, and a newcomer starts from its first report.
        step = jnp.where(usual_mbps > 0, cell.slot_ms / _CHANNEL_WINDOW_MS * rate_mbps.any(), 1)
        usual_mbps = jnp.where(cell.active, usual_mbps + step * (rate_mbps - usual_mbps), 0)

        compared = compared_rates(cell)[0]
        counted_mbps = jnp.where(compared, usual_mbps, 0)
        rates = (counted_mbps / jnp.maximum(counted_mbps.max(), 1e-9)) ** power
        index = jnp.nan_to_num(jain_index(rates, compared))
        power *= jnp.exp(_POWER_STEP * (index - self.parameters["jain_index"]))
        power = jnp.clip(power, (1 + scale) / (_MOST_ALPHA + scale), (1 + scale) / scale)
        return (usual_mbps, power), generalised_pf(cell, (1 + scale) / power - scale)
