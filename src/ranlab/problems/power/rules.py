"""The policies that need no training. Each keeps to the average budget, where there is one."""

import inspect
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Key

from ranlab.core.arrays import real
from ranlab.core.policy import Policy, Rule
from ranlab.problems.power import solvers
from ranlab.problems.power.pricing import MARGIN, PricedPolicy
from ranlab.problems.power.slot import PerLink, Slot
from ranlab.problems.power.view import LinkView


def full(view: LinkView, key: Key[Array, ""]) -> PerLink:
    """Peak power. Under a budget, links take random turns at it."""
    return (jax.random.uniform(key, (view.links,)) < view.equal_share).astype(jnp.float32)


def equal(view: LinkView) -> PerLink:
    """The budget split evenly, or peak power if there is none."""
    return view.equal_share


def random(view: LinkView, key: Key[Array, ""]) -> PerLink:
    """Uniform powers, in the widest range whose mean spends the budget."""
    mean = jnp.where(view.budget < view.links, view.equal_share, 0.5)
    return mean + jnp.minimum(mean, 1 - mean) * jax.random.uniform(key, mean.shape, minval=-1)


class Solver(PricedPolicy):
    """A function of a `Slot`. Its arguments with defaults are parameters."""

    function: Callable[..., PerLink] = eqx.field(static=True)
    parameters: dict[str, Any]

    def __init__(self, function: Callable[..., PerLink]) -> None:
        self.function = function
        self.parameters = Rule(function).parameters | jax.tree.map(real, MARGIN)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    def solve(self, slot: Slot) -> PerLink:
        return self.function(slot, **{k: v for k, v in self.parameters.items() if k not in MARGIN})


RULES: dict[str, Policy] = {
    "full": Rule(full),
    "equal": Rule(equal),
    "random": Rule(random),
    "water-filling": Solver(solvers.water_filling),
    "wmmse": Solver(solvers.wmmse),
    "fplinq": Solver(solvers.fplinq),
    "on-off-search": Solver(solvers.on_off_search),
}
