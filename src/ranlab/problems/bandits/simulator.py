"""One player against a world of arms."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import in_own_loop, row, with_row
from ranlab.core.noise import Noise
from ranlab.core.policy import Policy
from ranlab.problems.bandits.rules.choosing import nth_highest
from ranlab.problems.bandits.seats import EachArm
from ranlab.problems.bandits.tally import Repeated
from ranlab.problems.bandits.view import Arms, View, as_arms
from ranlab.problems.bandits.worlds.world import Mask, Round, Scalar, Values, World

MOST_SUBSET_ARMS = 10
"""Up to here, each subset's rounds are counted."""
_FEW_ARMS = 32  # Up to here, comparing all pairs beats a search.


class State(NamedTuple):
    round: Round
    noise: Noise
    world: Any
    played: Mask
    reward: Values
    """What the player was told."""


class Outcome(NamedTuple):
    """Rewards count from that of an unused play."""

    round: Round
    played: Mask
    earned: Values
    missed: Values
    """What playing the arm in every round would have added to `earned`."""
    shortfall: Float[Array, " episodes"]
    """In the mean, against this round's best choice."""
    amounts: dict[str, Values]


class Tally(NamedTuple):
    """A regret adds up only the rounds that went wrong, and so is no difference of large sums."""

    earned: Float[Array, "spans arms episodes"]
    missed: Float[Array, "spans arms episodes"]
    shortfall: Float[Array, "spans episodes"]
    played: Values
    subsets: Float[Array, "subsets episodes"] | None
    """By the subset as a binary number."""
    amounts: dict[str, Values]
    faults: Float[Array, " episodes"]


class OnePlayer(Repeated):
    world: World
    idle_reward: Scalar | None
    """Of an unused play, where the player chooses how many to use. Otherwise it earns 0."""
    awake_share: Scalar | None
    arms: int = eqx.field(static=True)
    plays: int = eqx.field(static=True)
    overhear: int = eqx.field(static=True)
    distributed: bool = eqx.field(static=True)

    @property
    def size(self) -> int:
        return self.arms

    @property
    def idle(self) -> Any:
        return 0.0 if self.idle_reward is None else self.idle_reward

    def seat(self, policy: Policy) -> Policy:
        return EachArm(policy) if self.distributed else policy

    def as_action(self, answer: Any, origin: str) -> Arms:
        return as_arms(answer, self.arms, origin)

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        noise, zeros = Noise.of(keys, self.arms), jnp.zeros((self.arms, len(keys)))
        return State(jnp.int32(0), noise, self.world.start(noise), zeros > 0, zeros)

    def begin_step(self, state: State) -> tuple[State, View]:
        def each(value: Any) -> Any:
            return None if value is None else jnp.broadcast_to(value, state.played.shape[1:])

        return state, View(
            round=each(state.round),
            horizon=each(self.steps),
            played=state.played,
            reward=state.reward,
            plays=self.plays,
            overheard=self._within_earshot(state.played) & ~state.played if self.overhear else None,
            available=self._available(state),
            idle_reward=each(self.idle_reward),
            **self.world.signs(state.world, state.noise, state.round),
        )

    def end_step(self, state: State, action: Mask) -> tuple[State, Outcome]:
        available = self._available(state)
        awake = True if available is None else available
        played = _at_most(self.plays, action & awake)
        world, payout = self.world.pay(state.world, state.noise, state.round, played)

        def gain(reward: Values, mask: Any) -> Values:
            return jnp.where(mask, reward - self.idle, 0)

        earned = gain(payout.reward, played)
        fixed = gain(payout.reward if payout.always_on is None else payout.always_on, awake)
        shortfall = _shortfall(gain(payout.mean, awake), played, self.plays)
        told = jnp.where(self._within_earshot(played), payout.reward, 0)
        return (
            State(state.round + 1, state.noise, world, played, told),
            Outcome(state.round, played, earned, fixed - earned, shortfall, payout.amounts or {}),
        )

    def empty_tally(self, episodes: int) -> Tally:
        per_arm = jnp.zeros((self.arms, episodes))
        by_span = jnp.zeros((self.spans, self.arms, episodes))
        keys = jax.random.split(jax.random.key(0), episodes)
        outcome = jax.eval_shape(lambda: self.end_step(self.reset(keys), per_arm > 0)[1])
        counts_subsets = self.plays > 1 and self.arms <= MOST_SUBSET_ARMS
        subsets = jnp.zeros((2**self.arms, episodes)) if counts_subsets else None
        amounts = dict.fromkeys(outcome.amounts, per_arm)
        return Tally(by_span, by_span, by_span[:, 0], per_arm, subsets, amounts, per_arm[0])

    def record(self, tally: Tally, outcome: Outcome) -> Tally:
        span, subsets = outcome.round // self.span_rounds, tally.subsets

        def added(sums: Array, values: Array) -> Array:
            return with_row(sums, span, row(sums, span) + values)

        if subsets is not None:
            code = (outcome.played << jnp.arange(self.arms)[:, None]).sum(0)
            subsets = subsets.at[code, jnp.arange(len(code))].add(1, mode="promise_in_bounds")
        return Tally(
            added(tally.earned, outcome.earned),
            added(tally.missed, outcome.missed),
            added(tally.shortfall, outcome.shortfall),
            tally.played + outcome.played,
            subsets,
            jax.tree.map(jnp.add, tally.amounts, outcome.amounts),
            tally.faults,
        )

    def curves(self, tally: Tally) -> dict[str, np.ndarray]:
        earned, missed = np.cumsum(tally.earned, 0), np.cumsum(tally.missed, 0)
        best = np.sort(np.maximum(earned + missed, 0), 1)[:, -self.plays :].sum(1)
        rounds, idle = self.span_ends[:, None], self.plays * float(self.idle)
        low, high = map(float, self.world.utility_range)
        reward = idle + earned.sum(1) / rounds
        return {
            "reward": reward,
            "utility": self.plays * low + (high - low) * reward,
            "best_fixed_utility": self.plays * low + (high - low) * (idle + best / rounds),
            "regret": best - earned.sum(1),
            "dynamic_regret": np.cumsum(tally.shortfall, 0),
        }

    def totals(self, tally: Tally) -> dict[str, np.ndarray]:
        sums = tally.amounts | {"played": tally.played}
        mean = {name: np.sum(values, 0) / int(self.steps) for name, values in sums.items()}
        totals = {"arms_played": mean["played"]}
        if "energy" in mean:
            totals["energy"] = mean["energy"]
        if "users" in mean:
            share = mean["unserved"] / np.where(mean["users"] > 0, mean["users"], np.nan)
            totals |= {"unserved_users": mean["unserved"], "unserved_share": share}
        return totals

    def shares(self, tally: Tally, episode: int) -> dict[str, Any]:
        """Best in hindsight first. The choices are subsets where those are counted, or arms."""
        worth = np.sum(tally.earned[..., episode] + tally.missed[..., episode], 0)
        if tally.subsets is None:
            names, rounds = np.arange(self.arms).astype(str), tally.played[:, episode]
        else:
            member = (np.arange(2**self.arms)[:, None] >> np.arange(self.arms)) & 1
            count, is_exact = member.sum(1), self.idle_reward is None and self.awake_share is None
            allowed = count == self.plays if is_exact else count <= self.plays
            worth, rounds = member[allowed] @ worth, tally.subsets[allowed, episode]
            names = np.array(["+".join(map(str, m.nonzero()[0])) for m in member[allowed]])
        order = np.argsort(-worth, kind="stable")
        return {"choice": names[order], "share": rounds[order] / int(self.steps)}

    def _available(self, state: State) -> Mask | None:
        if self.awake_share is None:
            return None
        return state.noise.uniform("awake", state.round) < self.awake_share

    def _within_earshot(self, played: Mask) -> Mask:
        """The played arms, and their neighbours round the ring."""
        heard = played
        for distance in range(1, self.overhear + 1):
            heard = heard | jnp.roll(played, distance, 0) | jnp.roll(played, -distance, 0)
        return heard


def _at_most(plays: int, asked: Mask) -> Mask:
    """The first of those asked for. A running count is slow, and a sound policy never needs it."""
    too_many = (asked.sum(0) > plays).any()
    return jax.lax.cond(too_many, lambda: asked & (asked.cumsum(0) <= plays), lambda: asked)


def _shortfall(gain: Values, played: Mask, plays: int) -> Float[Array, " episodes"]:
    """Measured from the last gain that makes the cut, so that the best choice gives exactly 0."""
    if plays == 1:
        cut = gain.max(0)
    elif len(gain) <= _FEW_ARMS:
        at_least = in_own_loop(lambda: sum(other >= gain for other in gain))
        cut = jnp.where(at_least >= plays, gain, 0).max(0)
    else:
        cut = nth_highest(gain, plays)
    cut = jnp.maximum(cut, 0)
    wrong = jnp.maximum(jnp.where(played, cut - gain, gain - cut), 0)
    return in_own_loop(lambda: wrong.sum(0) + cut * (plays - played.sum(0)))
