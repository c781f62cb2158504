"""Policies that assume nothing about the rewards, and so play at random with set chances.

Notation: K arms, k plays, T rounds in all and t so far. p is an arm's chance of being played.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Key

from ranlab.core.arrays import once, where
from ranlab.core.policy import Tune
from ranlab.problems.bandits.rules.base import BanditPolicy, Setting
from ranlab.problems.bandits.rules.choosing import dependent_rounding, highest, share_out
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import Sum
from ranlab.problems.bandits.view import Arms, PerArm, View


class Estimates(NamedTuple):
    gain: Sum
    """Each arm's total reward, played or not, estimated without bias up to a common constant."""
    importance: PerArm
    """What the coming reward is multiplied by: 1/p, or 0 where it is not to count."""
    chance: PerArm
    """p, or 0 likewise."""
    awake: Arms


class MixedPolicy(BanditPolicy):
    """Learns only from the arms that it chose itself, since it knows their chances."""

    origin_reward: ClassVar[float]
    """What an arm that is not played is taken to have paid."""

    @abstractmethod
    def chances(self, gain: Sum, awake: Arms, view: View) -> tuple[PerArm, Arms]:
        """p, and the arms whose coming reward is left out."""

    def start(self, observation: View) -> Estimates:
        zeros = jnp.zeros(_with_idle_arms(observation).arms)
        return Estimates(Sum.of(zeros), zeros, zeros, zeros == 0)

    def act(
        self, memory: Estimates, observation: View, key: Key[Array, ""]
    ) -> tuple[Estimates, Arms]:
        view, real = _with_idle_arms(observation), observation.arms
        estimate = view.played * memory.importance * (view.reward - self.origin_reward)
        if view.available is not None:  # Sleep must neither help nor harm, so it earns the average.
            average = (memory.chance * estimate).sum() / jnp.maximum(memory.chance.sum(), 1e-12)
            estimate = jnp.where(memory.awake, estimate, average)
        gain = memory.gain.plus(estimate)
        if view.born is not None:  # A newcomer starts level with the leader.
            gain = where(view.born, Sum.of(gain.value.max()), gain)
        awake = jnp.ones(view.arms, bool) if view.available is None else view.available
        chance, left_out = once(self.chances(gain, awake, view))
        chosen = awake & dependent_rounding(chance, Draws.of(key, view.arms))
        importance = jnp.where(jnp.arange(view.arms) < real, 1 / jnp.maximum(chance, 1e-12), 1)
        counted = ~left_out
        return Estimates(gain, counted * importance, counted * chance, awake), chosen[:real]


def _with_idle_arms(view: View) -> View:
    """If plays may go unused, each has a further arm for that, whose reward is always known."""
    if view.idle_reward is None:
        return view

    def longer(per_arm: Array | None, value: Array | bool) -> Any:
        return None if per_arm is None else jnp.append(per_arm, jnp.full(view.plays, value))

    added: dict[str, Any] = {
        "played": True,
        "reward": view.idle_reward,
        "available": True,
        "born": False,
    }
    return replace(view, **{name: longer(getattr(view, name), x) for name, x in added.items()})


class Exp3M(MixedPolicy):
    """EXP3.M: exponential weights, capped and mixed with a share γ of uniform play.

    From Uchiya et al. (2010). With one play, it is the EXP3 of Auer et al. (2002).
    """

    origin_reward: ClassVar = 0.0
    settings: ClassVar = {
        "exploration": Setting(1.0, Tune(0.1, 300)),
        "gamma": Setting(0.0, most=1),
    }

    def chances(self, gain: Sum, awake: Arms, view: View) -> tuple[PerArm, Arms]:
        arms, plays, given = view.arms, view.plays, self.parameters["gamma"]
        best = jnp.sqrt(arms * math.log(arms / plays) / ((math.e - 1) * plays) / view.horizon)
        gamma = jnp.where(given > 0, given, jnp.minimum(self.parameters["exploration"] * best, 1))
        behind = gain.above(jnp.where(awake, gain.value, -jnp.inf).max())
        weight = jnp.where(awake, jnp.exp(jnp.maximum(plays * gamma / arms * behind, -60)), 0)
        used = jnp.minimum(plays, awake.sum())
        uniform = gamma * used / jnp.maximum(awake.sum(), 1)
        # Capping the weights at the paper's α is the same as capping p at 1.
        earned, capped = share_out(weight, (1 - gamma) * used, 1 - uniform, plays)
        return jnp.where(awake, earned + uniform, 0), capped


class Exp3(Exp3M):
    """EXP3: exponential weights, mixed with a share γ of uniform play. The same as exp3m."""


class TsallisInf(MixedPolicy):
    """Tsallis-INF: p = min(1, exploration·t / (estimated loss − x)²), with x such that Σp = k.

    From Zimmert and Seldin (2021), whose guarantees are for one play.
    """

    origin_reward: ClassVar = 1.0
    settings: ClassVar = {"exploration": Setting(1.0, Tune(1e-3, 4), least=1e-6)}

    def chances(self, gain: Sum, awake: Arms, view: View) -> tuple[PerArm, Arms]:
        used = jnp.minimum(view.plays, awake.sum())
        leaders = highest(jnp.where(awake, gain.value, -jnp.inf), view.plays, jnp.arange(view.arms))
        last_leader = jnp.where(leaders & awake, gain.value, jnp.inf).min()
        unit = jnp.sqrt(self.parameters["exploration"] * (view.round + 1))
        loss = once(jnp.where(awake, -gain.above(last_leader) / unit, jnp.inf))
        shift = jnp.float32(1)  # It is −x in these units, and at least 1.
        for _ in range(5):  # Newton's steps on (Σp)^−½, which is nearly straight.
            root = jnp.where(loss + shift < 0.999, 0, 1 / (loss + shift))
            wanted, found = used - (loss + shift < 0.999).sum(), (root**2).sum()
            step = found * (jnp.sqrt(found / jnp.maximum(wanted, 1)) - 1)
            shift = jnp.maximum(shift + step / jnp.maximum((root**3).sum(), 1e-30), 1)
        chance, _ = share_out(jnp.maximum(loss + shift, 1) ** -2, used, 1.0, view.plays)
        return chance, ~awake
