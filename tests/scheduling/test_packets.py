"""The ledger against a queue of packet objects, and against queueing theory."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import groupby

import equinox as eqx
import numpy as np
import pytest
from scheduling.harness import (
    assert_same,
    faded,
    periodic,
    poisson,
    queued,
    run,
    steady,
    stressed,
)

from ranlab.radio import nr

SLOT_BYTES = nr.transport_block_size(n_prb=52, mcs=28) // 8


@dataclass
class Burst:
    arrival: int
    packets: int
    bits: int
    dependent: bool
    unsent: int
    lost: bool
    pieces: dict = field(default_factory=dict)
    """Bits by the slot in which their block was first sent."""


class PlainQueue:
    """One user's visit, told only what arrived and what became of each block."""

    def __init__(self, group, cell):
        self.budget = cell.slots(group.budget_ms) if group.budget_ms else math.inf
        self.cap_bits = 8 * group.queue_cap_bytes
        self.cap_bursts = group.queue_cap_packets or math.inf
        self.most_attempts = 1 + cell.harq_retransmissions
        self.bursts, self.pending, self.verdicts, self.broken = deque(), deque(), {}, False

    @property
    def bits(self):
        return sum(burst.unsent for burst in self.bursts)

    def head_of_line(self, slot):
        return next(((slot - b.arrival, b.unsent) for b in self.bursts if b.unsent), (0, 0))

    def arrive(self, slot, packets, bits, dependent):
        fits = self.bits + bits <= self.cap_bits
        self.bursts.append(Burst(slot, packets, bits, dependent, bits * fits, not fits))

    def transmit(self, slot, attempt, block_bits, failed):
        block = slot if attempt == 1 else self.pending.popleft()
        for burst in self.bursts if attempt == 1 else ():
            if bits := min(burst.unsent, block_bits):
                burst.pieces[block] = bits
                burst.unsent -= bits
                block_bits -= bits
        if failed and attempt < self.most_attempts:
            self.pending.append(block)
        elif failed:
            for burst in self.bursts:
                burst.lost |= block in burst.pieces

    def judge(self, slot):
        stuck = min(self.pending, default=math.inf)
        while self.bursts:
            burst = self.bursts[0]
            received = sum(bits for block, bits in burst.pieces.items() if block < stuck)
            done = not burst.unsent and received == sum(burst.pieces.values())
            age = slot + 1 - burst.arrival
            if not (done or age >= self.budget or len(self.bursts) > self.cap_bursts):
                return
            self.bursts.popleft()
            on_time = 0 if burst.lost else burst.packets * received // burst.bits
            self.broken = on_time < burst.packets or (burst.dependent and self.broken)
            decodable = 0 if self.broken else burst.packets
            self.verdicts[burst.arrival] = burst.packets, on_time, decodable, on_time * age


def check_visit(played, user, episode, slots):
    def own(*arrays):
        return [array[:, user, episode].tolist() for array in arrays]

    record, view, blocks, verdict = played.slots, played.view, played.blocks, played.outcome.verdict
    arrivals = own(record.new_packets, played.outcome.arrived_bits, record.new_dependent)
    sent = own(blocks.attempts, blocks.block_bits, blocks.failed)
    seen = own(view.hol_delay_ms, view.hol_bits, view.queue_bits)
    judged = own(
        *(verdict.arrival_slot, verdict.packets, verdict.missed),
        *(verdict.decodable, verdict.delay_slots),
    )
    queue, verdicts = PlainQueue(played.scenario.groups[user], played.scenario.cell), {}
    for slot in slots:
        if arrivals[0][slot]:
            queue.arrive(slot, *(column[slot] for column in arrivals))
        assert [column[slot] for column in seen] == [*queue.head_of_line(slot), queue.bits]
        if sent[0][slot]:
            queue.transmit(slot, *(column[slot] for column in sent))
        queue.judge(slot)
        arrival, packets, missed, decodable, delay = (column[slot] for column in judged)
        if packets:
            verdicts[arrival] = packets, packets - missed, decodable, (packets - missed) * delay

    # Without a deadline, a backlog is judged at one burst a slot, so the last few may be left.
    last = max(verdicts, default=-1) if queue.budget == math.inf else slots[-1] + 1 - queue.budget
    assert verdicts == {slot: v for slot, v in queue.verdicts.items() if slot <= last}
    assert len(queue.verdicts) - len(verdicts) <= min(queue.budget, queue.cap_bursts)
    return len(verdicts)


@pytest.mark.parametrize(
    ("rule", "retransmissions"), [("pf", 1), ("edf", 3), ("random", 0), ("max-weight", 8)]
)
def test_delays_misses_and_decodable_frames_match_a_plain_queue(rule, retransmissions):
    played = run(stressed(harq_retransmissions=retransmissions), rule)
    checked = 0
    for user, episode in np.ndindex(5, 4):
        active = played.view.active[:, user, episode]
        for present, slots in groupby(range(len(active)), active.__getitem__):
            checked += check_visit(played, user, episode, list(slots)) if present else 0
    assert checked > 4000


@pytest.mark.parametrize(("service_slots", "load"), [(1, 0.5), (2, 0.3), (4, 0.7)])
def test_mean_delay_is_that_of_a_slotted_m_d_1_queue(service_slots, load):
    # Arrivals are served from the start of their slot, which leaves Pollaczek-Khinchine's wait.
    expected = service_slots * (1 + load / (2 * (1 - load)))
    traffic = poisson(1000 * load / service_slots, service_slots * SLOT_BYTES)
    played = run(
        queued(second={"traffic": traffic}, duration_s=20),
        keep=lambda s: (s.outcome.verdict.packets, s.outcome.verdict.delay_slots),
    )
    # Packets that arrive in one slot all take the delay of the last of them.
    packets, delays = played.slots[0][:, 1], played.slots[1][:, 1]
    ahead = service_slots * packets * (packets - 1) / 2
    measured = (packets * delays - ahead).sum() / packets.sum()
    assert measured == pytest.approx(expected, rel=0.03)
    reported = played.metric("delay_mean_ms", 1).mean()
    assert reported == pytest.approx(expected + load / 2, rel=0.03)


@pytest.mark.parametrize(("extra_bytes", "miss_rate"), [(0, 0), (1, 1)])
def test_a_packet_is_on_time_up_to_the_last_bit_of_its_budget(extra_bytes, miss_rate):
    traffic = periodic(10, 3 * SLOT_BYTES + extra_bytes)
    played = run(queued({"traffic": traffic, "delay_budget_ms": 3}))
    assert (played.metric("deadline_miss_rate") == miss_rate).all()
    assert (played.metric("satisfied_user_share") == 1 - miss_rate).all()
    assert (played.metric("delay_p99_ms", 0) == 3).all()


def test_packets_of_the_warm_up_and_those_due_after_the_end_are_not_counted():
    first = {"traffic": periodic(1, 100), "delay_budget_ms": 20}
    played = run(queued(first, warmup_s=0.25, duration_s=0.25))
    assert (played.tally.sums["packets"][0] == 250 - 19).all()


@pytest.mark.parametrize("position", [2**31 - 50_000, -50_000])
def test_stream_positions_wrap_with_packets_in_them(position):
    first = {"channel": faded(8, 60), "traffic": periodic(2, 1500), "delay_budget_ms": 20}
    second = {"channel": steady(12), "traffic": poisson(400, [100, 3000])}
    scenario = queued(first, second, duration_s=0.25, harq_retransmissions=1)

    def near_the_wrap(state):
        start = state.users.sent + position
        return eqx.tree_at(
            lambda s: (s.users.sent, s.users.totals.delivered_bytes), state, (start, start)
        )

    plain, wrapped = run(scenario), run(scenario, start=near_the_wrap)
    assert (np.sign(wrapped.slots.sent[-1, :2]) == -np.sign(position)).all()
    assert_same(plain.tally, wrapped.tally)
    assert_same(plain.view.hol_bits, wrapped.view.hol_bits)
    # The first window starts from a total of zero.
    assert_same(plain.view.window_mbps[105:], wrapped.view.window_mbps[105:])
