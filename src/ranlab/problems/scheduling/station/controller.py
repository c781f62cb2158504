"""Any scheduling policy, behind a station's interface. The simulator and the server run this."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.interpreters.partial_eval import dce_jaxpr
from jaxtyping import Array, Bool, Float, Key

from ranlab.core.arrays import where
from ranlab.core.errors import InputError
from ranlab.core.policy import Policy
from ranlab.problems.scheduling.cell.parameters import Qos
from ranlab.problems.scheduling.rules import proportional_fair
from ranlab.problems.scheduling.simulator import as_priority
from ranlab.problems.scheduling.station.estimator import UNKNOWN, Estimate
from ranlab.problems.scheduling.station.report import Carrier, Report
from ranlab.problems.scheduling.station.shares import to_shares
from ranlab.problems.scheduling.view import CellView

HOW_TO_TRAIN = (
    "train on the station's view of your own scenario: "
    "`ranlab train YOUR.toml --set station=edgeric-25.10 --start station-learned`."
)


class Memory(NamedTuple):
    estimate: Estimate
    own: Any
    """The policy's."""


class Decision(NamedTuple):
    shares: Float[Array, " users"]
    fell_back: Bool[Array, ""]
    """The priorities were not finite, so PF decided."""
    gave_nan: Bool[Array, ""]


class Controller(Policy):
    policy: Policy
    carrier: Carrier
    qos: Qos
    """With one axis, that of users."""
    parameters: dict[str, Any] = eqx.field(default_factory=dict, kw_only=True)

    def start(self, observation: Report) -> Memory:
        estimate = Estimate.blank(len(observation.present))
        view = estimate.view(observation, self.carrier, self.qos)
        if missing := [name for name in fields_read(self.policy, view) if name in UNKNOWN]:
            raise InputError(
                f"it reads {' and '.join(missing)}, but the base station does not report "
                f"{' or '.join(UNKNOWN[name] for name in missing)}. Use station-learned or a "
                f"rule such as exp-rule, or {HOW_TO_TRAIN}"
            )
        return Memory(estimate, self.policy.start(view))

    def act(
        self, memory: Memory, observation: Report, key: Key[Array, ""]
    ) -> tuple[Memory, Decision]:
        estimate = memory.estimate.after(observation, self.carrier, self.qos)
        view = estimate.view(observation, self.carrier, self.qos)
        own, answer = self.policy.act(memory.own, view, key)
        users, rbgs = view.rate_mbps.shape
        priority = as_priority(answer, users, rbgs, self.policy.origin)[:, 0]

        # −inf declines, as in any cell, but shares cannot say that nobody is to be served.
        priority = jnp.where(view.eligible, priority, -jnp.inf)
        gave_nan = jnp.isnan(priority).any()
        fell_back = gave_nan | (view.eligible.any() & jnp.isinf(priority.max()))
        priority = jnp.where(fell_back, proportional_fair(view)[:, 0], priority)
        own = where(gave_nan, self.policy.start(view), own)  # Or a NaN in it would stay for good.

        shares, served = to_shares(view, priority, self.carrier)
        memory = Memory(estimate.answered(observation, self.carrier, shares, served), own)
        return memory, Decision(shares, fell_back, gave_nan)


def fields_read(policy: Policy, view: CellView) -> list[str]:
    """The fields on which its action or its memory depends, found in its traced program."""
    names = [field.name for field in fields(view) if getattr(view, field.name) is not None]

    def step(values: list[Array], memory: Any) -> Any:
        seen = replace(view, **dict(zip(names, values, strict=True)))
        return policy.act(memory, seen, jax.random.key(0))

    program = jax.make_jaxpr(step)([getattr(view, name) for name in names], policy.start(view))
    _, used = dce_jaxpr(program.jaxpr, [True] * len(program.out_avals))
    return [name for name, is_used in zip(names, used, strict=False) if is_used]
