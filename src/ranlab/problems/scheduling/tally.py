"""Running sums over an episode, from which every metric follows."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from ranlab.core.arrays import once
from ranlab.problems.scheduling.cell.harq import sum_by_owner
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.objectives import OBJECTIVES, Flags

SUMS = (
    "slots", "arrived_bits", "delivered_bits", "prbs", "blocks", "failed_blocks",
    "packets", "missed", "decodable", "delay_slots", "snr_db",
)  # fmt: skip
PUNCTURING_SUMS = ("held_rbgs", "punctured_rbgs")
GRID_SLOTS = 50

# A delay's bin is its float32 exponent and top five mantissa bits: exact up to 64 slots, and
# within 3% beyond.
_DROPPED_BITS = 18
_FIRST_BIN = int(np.float32(1).view(np.int32)) >> _DROPPED_BITS
_BINS = 20 * 32
BIN_DELAY_SLOTS = ((np.arange(_BINS, dtype=np.int32) + _FIRST_BIN) << _DROPPED_BITS).view(
    np.float32
)


class Tally(eqx.Module):
    sums: dict[str, Float[Any, "users episodes"]]
    delays: Float[Any, "users bins episodes"] | None
    """Packets delivered, by delay."""
    user_slots: Float[Any, "2*objectives users episodes"]
    """Slots in which each objective applied, then those in which it was broken."""
    group_slots: Float[Any, "2*objectives groups episodes"]
    """The same for any user of a group. The first group is the whole cell."""
    grid: Float[Any, "slots rbgs episodes"]
    """The first scored slots: user + 1 for a new grant, its negative for a retransmission."""
    slots: Float[Any, " episodes"]
    faults: Float[Any, " episodes"]

    @staticmethod
    def empty(cell: Cell, groups: int, episodes: int) -> "Tally":
        users, rbgs, flags = cell.users, cell.rbgs, 2 * len(OBJECTIVES)
        names = SUMS + (PUNCTURING_SUMS if cell.puncturing else ())
        return Tally(
            sums={name: jnp.zeros((users, episodes)) for name in names},
            delays=jnp.zeros((users, _BINS, episodes)) if cell.traffic else None,
            user_slots=jnp.zeros((flags, users, episodes)),
            group_slots=jnp.zeros((flags, groups, episodes)),
            grid=jnp.zeros((GRID_SLOTS, rbgs, episodes)),
            slots=jnp.zeros(episodes),
            faults=jnp.zeros(episodes),
        )

    def add(
        self,
        outcome: Outcome,
        judged: list[tuple[Flags, Flags]],
        members: Bool[Array, "groups users 1"],
    ) -> "Tally":
        first = outcome.blocks.attempts == 1
        terms: dict[str, Any] = {
            "slots": 1,
            "snr_db": outcome.snr_db,
            "arrived_bits": outcome.arrived_bits,
            "delivered_bits": outcome.delivered_bits,
            "prbs": outcome.prbs,
            "blocks": first,
            "failed_blocks": first & outcome.blocks.failed,
        }
        if outcome.punctured is not None:
            shares = jnp.ones_like(outcome.punctured), outcome.punctured
            for name, share in zip(PUNCTURING_SUMS, shares, strict=True):
                terms[name] = sum_by_owner(share, outcome.owner, len(first))
        terms = {name: jnp.where(outcome.scored, term, 0) for name, term in terms.items()}
        delays = self.delays
        if delays is not None and (verdict := outcome.verdict) is not None:
            on_time = (verdict.packets - verdict.missed).astype(jnp.float32)
            terms |= {"packets": verdict.packets, "missed": verdict.missed}
            terms |= {"decodable": verdict.decodable, "delay_slots": on_time * verdict.delay_slots}
            delays = _count_delays(delays, verdict.delay_slots, on_time)

        # One bit per flag, so that a group's ten flags take one pass over its users.
        flags = [applies for applies, _ in judged] + [applies & ~met for applies, met in judged]
        packed = once(sum(flag.astype(jnp.int32) << bit for bit, flag in enumerate(flags)))
        by_group = jnp.bitwise_or.reduce(jnp.where(members, packed, 0), axis=1)
        bit = jnp.arange(len(flags))[:, None, None]
        mark = (outcome.owner + 1) * jnp.where(outcome.view.free, 1.0, -1.0)
        return Tally(
            sums={name: total + terms.get(name, 0) for name, total in self.sums.items()},
            delays=delays,
            user_slots=self.user_slots + ((packed >> bit) & 1),
            group_slots=self.group_slots + ((by_group >> bit) & 1),
            grid=self.grid.at[outcome.scored_slot].set(
                mark, mode="drop", wrap_negative_indices=False
            ),
            slots=self.slots + (outcome.scored_slot >= 0),
            faults=self.faults + outcome.faulty,
        )


def delay_bin(delay_slots: Any) -> Any:
    bits = delay_slots.astype(np.float32).view(np.int32)
    return ((bits >> _DROPPED_BITS) - _FIRST_BIN).clip(0, _BINS - 1)


def _count_delays(delays: Array, delay_slots: Array, packets: Array) -> Array:
    index = delay_bin(delay_slots)
    user, episode = jnp.indices(index.shape, sparse=True)
    flat = (user * _BINS + index) * index.shape[1] + episode
    counted = (
        delays.reshape(-1).at[flat].add(packets, unique_indices=True, mode="promise_in_bounds")
    )
    return counted.reshape(delays.shape)
