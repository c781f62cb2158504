"""One slot of the cell: `begin_slot`, any number of grants, and `end_slot`."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import once, row, where, with_row
from ranlab.core.noise import Noise
from ranlab.problems.scheduling.cell import harq, queues
from ranlab.problems.scheduling.cell.adaptation import UPLINK
from ranlab.problems.scheduling.cell.allocator import NOBODY, Grants, Offer
from ranlab.problems.scheduling.cell.channels import Snapshot
from ranlab.problems.scheduling.cell.harq import Air, Blocks
from ranlab.problems.scheduling.cell.observe import observe
from ranlab.problems.scheduling.cell.packets import Ledger
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.per_user import of_user
from ranlab.problems.scheduling.cell.presence import Visits
from ranlab.problems.scheduling.cell.state import CellState, OpenSlot, Outcome, Users
from ranlab.problems.scheduling.cell.window import Totals


def reset(cell: Cell, keys: Key[Array, " episodes"]) -> CellState:
    visits = cell.presence.start(Noise.of(keys, cell.users))
    shape, grid = visits.active.shape, (cell.users, cell.rbgs, len(keys))
    return CellState(
        slot=jnp.int32(0),
        downlink_slots=jnp.int32(0),
        visits=visits,
        users=_new_users(cell, visits),
        cqi=jnp.zeros(grid, jnp.int32),
        reported_sinr=jnp.zeros(grid),
        harq_owner=jnp.full((cell.harq_rtt_slots + 1, *grid[1:]), NOBODY, jnp.int32),
        history=cell.window.empty(shape),
        noise_rise=jnp.full(shape, cell.noise_rise),
    )


def begin_slot(cell: Cell, state: CellState) -> OpenSlot:
    """Users come and go, reports and packets arrive, and retransmissions take their RBGs."""
    state, abandoned_bits = _change_users(cell, state)
    state = _report_cqi(cell, state)
    before_arrivals = state.users
    users, arrived_bits, refused_bits = queues.admit(cell, state)

    kind = cell.slot_kinds[state.slot % len(cell.slot_kinds)]
    # Uplink slots use a spare process, which stays empty, so the others wait for the downlink.
    rtt = cell.harq_rtt_slots
    process = jnp.where(kind == UPLINK, rtt, state.downlink_slots % rtt)
    earlier, owner = harq.process_of(users.harq, process), row(state.harq_owner, process)
    first = earlier.attempts == 1
    offset_db = cell.adaptation.adapt(
        users.offset_db, earlier.mcs, first & ~earlier.failed, first & earlier.failed
    )
    if cell.puncturing:  # Their blocks aim at their own loss target, and not at the cell's BLER.
        offset_db = jnp.where(cell.puncturing.members, 0, offset_db)
    retrying = earlier.will_retry(cell.most_attempts)
    state = replace(state, users=replace(users, offset_db=offset_db))

    offer = Offer(
        kind=kind,
        efficiency=once(cell.adaptation.efficiency(state.reported_sinr, offset_db)),
        queue_bits=queues.sendable_bits(cell, users, state.slot),
        free=(owner == NOBODY) | ~of_user(retrying, owner),
    )
    eligible = (offer.queue_bits > 0) & (state.cqi.max(1) > 0) & ~retrying & (kind != UPLINK)
    known = state
    if cell.puncturing:  # Their packets come after the grants are made.
        eligible &= ~cell.puncturing.members
        known = replace(state, users=where(cell.puncturing.members, before_arrivals, state.users))
    grants = Grants.none(cell.rbgs, once(eligible), cell.max_users - retrying.sum(0))
    return OpenSlot(
        state=state,
        view=observe(cell, known, offer, grants),
        offer=offer,
        grants=grants,
        process=process,
        retries=where(retrying, earlier, Blocks.none(retrying.shape)),
        arrived_bits=arrived_bits,
        dropped_bits=abandoned_bits + refused_bits,
    )


def end_slot(
    cell: Cell,
    slot: OpenSlot,
    grants: Grants,
    priority: Float[Array, "users rbgs episodes"] | None = None,
) -> tuple[CellState, Outcome]:
    """Transmit, decode, judge the packets, and update the averages.

    Only users who puncture read the priority. Without one, they take their best RBGs.
    """
    state, users = slot.state, slot.state.users
    mcs, block_bits = cell.adaptation.block(slot.offer.kind, grants.efficiency_prbs, grants.prbs)
    owner = jnp.where(slot.offer.free, grants.owner, row(state.harq_owner, slot.process))
    channel = _channel_at(cell, state, state.slot)
    symbols = cell.adaptation.rbg_prbs * cell.adaptation.symbols_per_prb[slot.offer.kind]
    air = Air(owner, cell.channels.snr_of_owners(channel, owner), symbols)
    sends, faulty, punctured = grants.prbs > 0, grants.faulty, None
    if cell.puncturing:
        taken = cell.puncturing.place(cell.adaptation, slot, air, priority)
        air = taken.cut_into(air, partial(cell.channels.snr_of_owners, channel))
        mcs, block_bits = where(taken.bits > 0, (taken.mcs, taken.bits), (mcs, block_bits))
        sends, faulty, punctured = sends | (taken.bits > 0), faulty | taken.faulty, taken.share

    sent_bits = jnp.minimum(block_bits, slot.offer.queue_bits)
    fresh = replace(
        slot.retries, start=users.sent, payload_bits=sent_bits, block_bits=block_bits, mcs=mcs
    )
    blocks = harq.transmit(
        where(sends, fresh, slot.retries),
        **air._asdict(),
        beta=cell.adaptation.beta,
        luck=users.noise.uniform("decoding", state.slot),
        error_model=cell.error_model,
    )
    delivered_bits = jnp.where(blocks.failed, 0, blocks.payload_bits)
    lost_bits = (
        jnp.where(blocks.will_retry(cell.most_attempts), 0, blocks.payload_bits) - delivered_bits
    )

    owed_bits = users.token_bits + cell.qos.gbr_mbps / cell.mbps_per_bit - sent_bits
    users = replace(
        users,
        sent=users.sent + sent_bits,
        queue_bits=users.queue_bits - sent_bits,
        harq=harq.with_process(users.harq, slot.process, blocks),
        average_mbps=users.average_mbps
        + cell.forgetting * (sent_bits * cell.mbps_per_bit - users.average_mbps),
        token_bits=jnp.where(users.queue_bits > sent_bits, jnp.maximum(owed_bits, 0), 0),
        idle_slots=jnp.where(sends, 0, users.idle_slots) + 1,
    )
    users, verdict, expired_bits = queues.judge_packets(cell, state, users, blocks.start, lost_bits)
    totals = Totals(
        users.totals.delivered_bytes + delivered_bits // 8,
        users.totals.packets + (verdict.packets if verdict else 0),
        users.totals.missed + (verdict.missed if verdict else 0),
    )
    history, window = cell.window.advance(
        state.history, totals, state.slot, state.visits.since_slot
    )

    outcome = Outcome(
        view=slot.view,
        scored_slot=state.slot - cell.warmup_slots,
        scored=state.visits.active & (state.slot >= cell.warmup_slots),
        snr_db=cell.channels.stated_db(channel, state.noise_rise),
        arrived_bits=slot.arrived_bits,
        delivered_bits=delivered_bits,
        dropped_bits=slot.dropped_bits + lost_bits + expired_bits,
        blocks=blocks,
        verdict=verdict and queues.if_counted(cell, state.visits, verdict),
        owner=owner,
        prbs=grants.prbs,
        faulty=faulty,
        punctured=punctured,
    )
    state = replace(
        state,
        slot=state.slot + 1,
        downlink_slots=state.downlink_slots + (slot.offer.kind != UPLINK),
        users=replace(users, totals=totals, window=window),
        harq_owner=with_row(state.harq_owner, slot.process, owner),
        history=history,
    )
    return state, outcome


def _new_users(cell: Cell, visits: Visits) -> Users:
    noise, shape = visits.noise.fork(visits.since_slot), visits.active.shape
    whole, real = jnp.zeros(shape, jnp.int32), jnp.zeros(shape)
    return Users(
        noise=noise,
        tracks=cell.channels.tracks(noise),
        schedule=cell.traffic.start(noise) if cell.traffic else None,
        ledger=Ledger.empty(cell.ledger_size, shape) if cell.traffic else None,
        sent=whole,
        queue_bits=whole,
        harq=Blocks.none((cell.harq_rtt_slots + 1, *shape)),
        offset_db=real,
        average_mbps=real,
        token_bits=real,
        recent_packets=real,
        idle_slots=whole + 1,
        totals=Totals(whole, whole, whole),
        window=Totals(whole, whole, whole),
    )


def _change_users(cell: Cell, state: CellState) -> tuple[CellState, Array | int]:
    """Also returns the bits that leaving users abandon."""
    if not cell.users_change:
        return state, 0
    visits = cell.presence.step(state.visits, state.slot)
    changed = visits.active != state.visits.active
    held_bits = state.users.queue_bits + state.users.in_flight_bits(cell.most_attempts)
    state = replace(
        state,
        visits=visits,
        users=where(changed, _new_users(cell, visits), state.users),
        cqi=jnp.where(changed[:, None], 0, state.cqi),
        reported_sinr=jnp.where(changed[:, None], 0, state.reported_sinr),
    )
    return state, jnp.where(changed, held_bits, 0)


def _channel_at(cell: Cell, state: CellState, slot: Array) -> Snapshot:
    """A user's walk, or its window of a trace, starts when the user arrives."""
    own_slot = slot - state.visits.since_slot if cell.users_change else slot
    return cell.channels.at(state.users.noise, state.users.tracks, own_slot).over(state.noise_rise)


def _report_cqi(cell: Cell, state: CellState) -> CellState:
    def measure() -> tuple[Array, Array]:
        then = _channel_at(cell, state, state.slot - cell.cqi_delay_slots)
        sinr = cell.channels.snr_everywhere(then, cell.rbgs)
        return cell.adaptation.report(jnp.where(state.visits.active[:, None], sinr, 0))

    due = state.slot % cell.cqi_period_slots == 0
    cqi, reported_sinr = jax.lax.cond(due, measure, lambda: (state.cqi, state.reported_sinr))
    return replace(state, cqi=cqi, reported_sinr=reported_sinr)
