"""A policy's objective, constraints and multipliers, over a fixed batch of episodes."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Array, Float, Key

from ranlab.core.policy import Policy
from ranlab.core.rollout import act, play
from ranlab.core.seeds import Split, episode_keys
from ranlab.core.simulator import TOLERANCE
from ranlab.learning.feasibility import Check, check
from ranlab.learning.primal_dual import Iterate
from ranlab.problems.power.pricing import Prices
from ranlab.problems.power.simulator import Links
from ranlab.problems.power.tally import Tally
from ranlab.problems.power.view import LinkView

EPISODES = 32


@dataclass(frozen=True)
class Trial:
    links: Links
    tally: Tally
    prices: Prices | None
    """At the episodes' end, if the policy finds its own as it runs."""

    @classmethod
    def run(cls, links: Links, policy: Policy, seed: int, split: Split) -> Self:
        keys = episode_keys(seed, split, 0, EPISODES)
        return cls(*jax.device_get((links, *_played(links, policy, keys))))

    @property
    def score(self) -> float:
        return float(self.links.score(self.tally).mean())

    @property
    def sum_rate(self) -> float:
        return float(self.tally.rates.sum(0).mean())

    @property
    def violations(self) -> dict[str, Float[Array, " episodes"]]:
        """By constraint, as a share of its limit. It is negative where there is room to spare."""
        return self.links.excess(self.tally)

    def series(self, iterate: Iterate) -> dict[str, float]:
        multipliers = self._live_multipliers() if self.prices else np.asarray(iterate.multipliers)
        series = {"sum_rate": self.sum_rate}
        for (name, g), multiplier in zip(self.violations.items(), multipliers, strict=True):
            name = name.replace(" of ", ": ")  # All the minimum rates share a panel.
            series[f"Violation of {name}"] = float(g.mean())
            series[f"Multiplier of {name}"] = float(multiplier)
        return series

    def checks(self, iterate: Iterate) -> list[Check]:
        g = np.reshape(list(self.violations.values()), (-1, EPISODES)).T
        pressure = self._live_multipliers() if self.prices else np.asarray(iterate.pressure)
        return check(list(self.violations), g, pressure, int(iterate.step), TOLERANCE)

    def _live_multipliers(self) -> Float[np.ndarray, " constraints"]:
        """Relative to the highest useful price, and to each link's own weight."""
        assert self.prices
        boosts = np.expm1(self.prices.log_boost)
        of_rates = boosts if self.links.same_network else boosts.max(0, keepdims=True)
        rows = [np.exp(self.prices.log_price)] if self.links.has_budget else []
        return np.array(
            [row.mean() for row in [*rows, *(of_rates if self.links.has_min_rate else [])]]
        )


@jax.jit
def _played(links: Links, policy: Policy, keys: Key[Array, " episodes"]) -> tuple[Tally, Any]:
    """`Rollouts` keeps a policy's memory to itself, and the multipliers are in it."""

    def choose(memory: Any, view: LinkView, step: Array) -> tuple[Any, Any]:
        return act(links, policy, memory, view, keys, step)

    state, tally = links.reset(keys), links.empty_tally(len(keys))
    memory = jax.vmap(policy.start, -1, -1)(links.begin_step(state)[1])
    _, memory, tally = play(links, choose, state, memory, tally, 0, links.steps)
    return tally, memory
