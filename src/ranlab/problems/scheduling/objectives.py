"""The five objectives of Comsa et al., judged per user in every slot."""

import jax.numpy as jnp
from jaxtyping import Array, Bool

from ranlab.problems.scheduling.cell.state import Outcome

OBJECTIVES = ("throughput", "fairness", "gbr", "delay", "loss")
NGMN_POINTS = (0.1, 0.2, 0.5)

Flags = Bool[Array, "users episodes"]


def judge(
    outcome: Outcome, efficiency_target: Array, delay_target: Array
) -> list[tuple[Flags, Flags]]:
    """Per objective: to whom it applies in this slot, and who meets it."""
    view = outcome.view
    judged = [
        (outcome.prbs > 0, _efficient(outcome, efficiency_target)),
        _ngmn_fair(outcome),
        (view.gbr_mbps > 0, (view.window_mbps >= view.gbr_mbps) | (view.queue_bits == 0)),
        (view.has_deadline, _timely(outcome, delay_target)),
        (~view.full_buffer, view.loss_rate <= view.loss_target),
    ]
    return [(applies & outcome.scored, met) for applies, met in judged]


def _efficient(outcome: Outcome, target: Array) -> Flags:
    """Whether a user's new RBGs carry near what the best eligible user would get from them."""
    view = outcome.view
    best = jnp.where(view.eligible[:, None], view.rate_mbps, 0).max(0)
    mine = (outcome.owner == jnp.arange(len(view.active))[:, None, None]) & view.free
    return jnp.where(mine, view.rate_mbps - target * best, 0).sum(1) >= 0


def _timely(outcome: Outcome, target: Array) -> Flags:
    """A miss breaks it too: with a short budget, a packet is dropped before it ever looks late."""
    view, verdict = outcome.view, outcome.verdict
    young = view.hol_delay_ms < target * view.delay_budget_ms
    return young if verdict is None else young & (verdict.missed == 0)


def _ngmn_fair(outcome: Outcome) -> tuple[Flags, Flags]:
    """NGMN: at most a share x of the users get less than x times the mean rate.

    Only full buffers are compared, where there are any: the others' rates are set by their
    traffic. A user is treated unfairly if it lies below a point at which the rule is broken.
    """
    view = outcome.view
    full = view.full_buffer & view.active
    compared = jnp.where(full.any(0), full, view.active)
    count = compared.sum(0)
    mean_mbps = jnp.where(compared, view.average_mbps, 0).sum(0) / jnp.maximum(count, 1)
    unfair = jnp.zeros_like(compared)
    for point in NGMN_POINTS:
        below = compared & (view.average_mbps < point * mean_mbps)
        unfair |= below & (below.sum(0) > point * count)
    return compared, ~unfair
