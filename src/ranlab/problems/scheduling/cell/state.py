"""What the cell carries from slot to slot, and what one slot leaves behind."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.noise import Noise
from ranlab.problems.scheduling.cell.allocator import Grants, Offer
from ranlab.problems.scheduling.cell.harq import Blocks
from ranlab.problems.scheduling.cell.packets import Ledger, Verdict
from ranlab.problems.scheduling.cell.presence import Visits
from ranlab.problems.scheduling.cell.traffic import Schedule
from ranlab.problems.scheduling.cell.window import Totals
from ranlab.problems.scheduling.view import CellView
from ranlab.radio.fading import Tracks


class Users(eqx.Module):
    """All that starts afresh when a new user takes over a row."""

    noise: Noise
    tracks: Tracks
    schedule: Schedule | None
    ledger: Ledger | None
    """Both are `None` in a cell of full buffers alone."""
    sent: Int[Array, "users episodes"]
    """The position in the stream of the next bit to send."""
    queue_bits: Int[Array, "users episodes"]
    harq: Blocks
    offset_db: Float[Array, "users episodes"]
    average_mbps: Float[Array, "users episodes"]
    token_bits: Float[Array, "users episodes"]
    recent_packets: Float[Array, "users episodes"]
    """Arrivals, each fading with a time constant of a second."""
    idle_slots: Int[Array, "users episodes"]
    totals: Totals
    window: Totals

    def in_flight_bits(self, most_attempts: Array) -> Int[Array, "users episodes"]:
        return jnp.where(self.harq.will_retry(most_attempts), self.harq.payload_bits, 0).sum(0)


class CellState(eqx.Module):
    slot: Int[Array, ""]
    downlink_slots: Int[Array, ""]
    visits: Visits
    users: Users
    cqi: Int[Array, "users rbgs episodes"]
    reported_sinr: Float[Array, "users rbgs episodes"]
    harq_owner: Int[Array, "processes rbgs episodes"]
    history: Int[Array, "ring 3 users episodes"]
    noise_rise: Float[Array, "users episodes"]
    """(Interference + noise) / noise. A network of cells can set it before each slot."""


class OpenSlot(eqx.Module):
    """The state between `begin_step` and `end_step`."""

    state: CellState
    view: CellView
    offer: Offer
    grants: Grants
    process: Int[Array, ""]
    retries: Blocks
    arrived_bits: Int[Array, "users episodes"]
    dropped_bits: Int[Array, "users episodes"] | int


class Outcome(eqx.Module):
    view: CellView
    scored_slot: Int[Array, ""]
    """Negative during the warm-up."""
    scored: Bool[Array, "users episodes"]
    """Present, and past the warm-up."""
    snr_db: Float[Array, "users episodes"]
    """The slow mean, as a scenario states it: before fading, interference and layers."""
    arrived_bits: Int[Array, "users episodes"]
    delivered_bits: Int[Array, "users episodes"]
    dropped_bits: Int[Array, "users episodes"]
    blocks: Blocks
    verdict: Verdict | None
    """Only on packets that count: after the warm-up, with a deadline inside the user's stay."""
    owner: Int[Array, "rbgs episodes"]
    """Retransmissions included."""
    prbs: Int[Array, "users episodes"]
    """Of new grants."""
    faulty: Bool[Array, " episodes"]
    """The policy gave an eligible user a NaN."""
    punctured: Float[Array, "rbgs episodes"] | None = None
    """The share of each RBG's mini-slots that was taken. `None` in a cell without puncturing."""
