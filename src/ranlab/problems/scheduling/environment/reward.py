"""Rewards: the scenario's score, paid out slot by slot, or a user's own function."""

from collections.abc import Callable
from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from ranlab.core.errors import InputError
from ranlab.core.one_episode import each_episode
from ranlab.core.policy import explain
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.tally import Tally

Reward = Callable[[Outcome], Float[Array, ""]]
"""Of one slot of one episode: as in a rule's view, no array has an `episodes` axis."""


class Account(eqx.Module):
    """After t of T scored slots, an agent has earned t/T times the score of those t.

    So the rewards add up to the score, whatever its terms. The factor t/T turns the score's
    averages into sums, in which a late slot weighs as much as an early one.
    """

    tally: Tally
    unbooked: dict[str, Float[Array, "users episodes"]]
    """What rounding has kept out of the tally's sums so far."""
    earned: Float[Array, " episodes"]

    @staticmethod
    def open(simulator: Scheduling, episodes: int) -> "Account":
        tally = simulator.empty_tally(episodes)
        return Account(tally, tally.sums, jnp.zeros(episodes))

    def add(self, simulator: Scheduling, outcome: Outcome) -> "Account":
        # Kahan's summation: in a long episode, one slot's bits vanish beside a float32 total.
        before = self.tally.sums
        tally = simulator.record(replace(self.tally, sums=self.unbooked), outcome)
        sums = {name: before[name] + due for name, due in tally.sums.items()}
        unbooked = {name: due - (sums[name] - before[name]) for name, due in tally.sums.items()}
        tally = replace(tally, sums=sums)

        elapsed = tally.slots / (simulator.steps - simulator.cell.warmup_slots)
        return Account(tally, unbooked, elapsed * jnp.nan_to_num(simulator.score(tally)))


def own_reward(reward: Reward, outcome: Outcome) -> Float[Array, " episodes"]:
    code = getattr(reward, "__code__", None)
    origin = f"{code.co_filename}: {code.co_name}" if code else f"reward={reward!r}"

    def of_one(outcome: Outcome) -> Float[Array, ""]:
        try:
            value = jnp.asarray(reward(outcome), jnp.float32)
        except Exception as error:
            raise InputError(explain(error, origin)) from error
        if value.shape:
            raise InputError(f"{origin} must return one number, but gave shape {value.shape}.")
        return value

    return each_episode(of_one, outcome)
