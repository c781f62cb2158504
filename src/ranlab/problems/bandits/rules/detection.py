"""kl-UCB that starts an arm afresh when a test finds that its mean has changed."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.core.arrays import once
from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import IndexPolicy, Setting
from ranlab.problems.bandits.rules.confidence import kl, kl_bound, log_rounds
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import Arms, PerArm, View

# An arm that is never played cannot be seen to improve, so this share of rounds plays any arms.
_PROBING = {"probing": Setting(0.01, Tune(1e-4, 0.2), most=1)}


class Watched(NamedTuple):
    history: History
    """Since the arm's last restart."""
    sums: Float[Array, "rows arms"]
    """The test's own."""


class _Restarting(IndexPolicy):
    rows: ClassVar[int]

    @abstractmethod
    def test(self, history: History, sums: Array, view: View) -> tuple[Array, Arms]:
        """The new sums, and the arms that have changed. The history has the last reward."""

    def start(self, observation: View) -> Watched:
        return Watched(History.empty(observation.arms), jnp.zeros((self.rows, observation.arms)))

    def learn(self, memory: Watched, view: View) -> Watched:
        history = memory.history.add(view.observed, view.reward)
        sums, changed = once(self.test(history, memory.sums, view))
        return self.forget(Watched(history, sums), changed, view)

    def index(self, memory: Watched, view: View, draws: Draws) -> PerArm:
        bound = kl_bound(memory.history.mean, memory.history.count, log_rounds(view))
        return jnp.where(draws.coin("probe", self.parameters["probing"]), jnp.inf, bound)


class PageHinkley(_Restarting):
    """kl-UCB that restarts an arm once its rewards, less `drift` each, stray by `threshold`."""

    rows: ClassVar = 2
    settings: ClassVar = _PROBING | {
        "drift": Setting(0.05, Tune(1e-3, 0.3), most=1),
        "threshold": Setting(25.0, Tune(0.3, 200)),
    }

    def test(self, history: History, sums: Array, view: View) -> tuple[Array, Arms]:
        up_and_down = jnp.array([[1], [-1]]) * (view.reward - history.mean)
        sums = jnp.maximum(sums + view.observed * (up_and_down - self.parameters["drift"]), 0)
        return sums, sums.max(0) > self.parameters["threshold"]


class Glr(_Restarting):
    """GLR-klUCB: restarts an arm once two means explain its rewards far better than one.

    Besson et al. (2022) try every split of an arm's n rewards. Trying the last multiple of each
    power of two, one of them a round, needs no list of rewards.
    """

    rows: ClassVar = 13
    settings: ClassVar = _PROBING | {"threshold": Setting(1.0, Tune(0.01, 3))}

    def test(self, history: History, sums: Array, view: View) -> tuple[Array, Arms]:
        n, row, turn = history.count, jnp.arange(self.rows)[:, None], view.round % self.rows

        def since_split(row: Array) -> Array:
            return jnp.minimum(((n - 1) & ((8 << row) - 1)) + 1, n)

        sums = jnp.where(view.observed, (since_split(row) > 1) * sums + view.reward, sums)
        late, late_total = since_split(turn), jnp.where(row == turn, sums, 0).sum(0)
        early_mean = history.total.above(late_total) / jnp.maximum(n - late, 1)
        late_mean = late_total / jnp.maximum(late, 1)
        evidence = (n - late) * kl(early_mean, history.mean) + late * kl(late_mean, history.mean)
        # ln(3·n^1.5 / δ), with δ = 1/√horizon.
        needed = 1.5 * jnp.log(jnp.maximum(n, 1)) + jnp.log(3 * jnp.sqrt(view.horizon))
        return sums, evidence > self.parameters["threshold"] * needed
