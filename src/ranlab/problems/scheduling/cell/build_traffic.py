"""From each group's `traffic` table to its source, and to the room that its queue needs."""

import math
from pathlib import Path

import numpy as np
from scipy.special import pdtrik

from ranlab.core.errors import InputError
from ranlab.data.traces import Segment
from ranlab.problems.scheduling.cell.per_user import ByModel, per_user
from ranlab.problems.scheduling.cell.replay import Recorder, TraceShelf, spread_windows
from ranlab.problems.scheduling.cell.traffic import (
    Frames,
    Periodic,
    Poisson,
    ReplayedPackets,
    Source,
    Traffic,
    Voice,
)
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.schema import traffic as tables
from ranlab.problems.scheduling.schema.users import MAX_QUEUE_PACKETS, UserGroup

_CAP_WITHOUT_DEADLINE = 256


def build_traffic(
    scenario: SchedulingScenario, shelf: TraceShelf
) -> tuple[Traffic | None, list[int]]:
    """Also returns, per group, the most bursts that a user's queue may hold."""
    recorder, groups, cell = Recorder(), scenario.groups, scenario.cell
    sources, caps = [], []
    for group in groups:
        # A packet stays until its deadline at the longest, or else until the episode ends.
        stay_slots = cell.slots(group.budget_ms) if group.budget_ms else scenario.total_slots
        source, most = _source(group.traffic, cell.slot_ms, stay_slots, shelf, recorder)
        sources.append(source)
        caps.append(_cap(group, min(math.ceil(most), stay_slots)))
    if not any(sources):
        return None, caps
    counts = [group.count for group in groups]
    has_packets = per_user([source is not None for source in sources], counts)
    return Traffic(ByModel.of(sources, counts), has_packets, recorder.finish()), caps


def _cap(group: UserGroup, needed: int) -> int:
    usual = needed if group.budget_ms else _CAP_WITHOUT_DEADLINE
    cap = min(needed, group.queue_cap_packets or usual)
    if cap > MAX_QUEUE_PACKETS:
        raise InputError(
            f"users.{group.name}: {needed:,} packets can arrive within one delay budget, and a "
            f"queue holds at most {MAX_QUEUE_PACKETS:,}. Shorten delay_budget_ms, or set "
            "queue_cap_packets."
        )
    return cap


def _source(
    table: tables.Traffic, slot_ms: float, stay_slots: int, shelf: TraceShelf, recorder: Recorder
) -> tuple[Source | None, float]:
    """The source, and the most slots with arrivals among any `stay_slots` in a row."""
    slots_per_s, span = 1000 / slot_ms, stay_slots + 0.01

    def periodic(period_slots: float, size_bytes: tuple[float, float]) -> Periodic:
        return Periodic(period_slots, float(size_bytes[0]), float(size_bytes[1]))

    match table:
        case tables.FullBuffer():
            return None, 0
        case tables.PeriodicTraffic():
            period = table.period_ms / slot_ms
            return periodic(period, table.size_bytes), span / period
        case tables.PoissonTraffic():
            period = slots_per_s / table.rate_per_s
            return Poisson(periodic(period, table.size_bytes)), pdtrik(1 - 1e-9, span / period) + 1
        case tables.VoiceTraffic():
            period = table.period_ms / slot_ms
            spells = table.talk_s * slots_per_s, table.silence_s * slots_per_s
            return Voice(periodic(period, table.size_bytes), *spells), span / period
        case tables.XrTraffic():
            period, jitter = slots_per_s / table.fps, table.jitter_ms / slot_ms
            sizes = table.p_frame_bytes, float(table.i_frame_ratio), float(table.size_std)
            return Frames(period, jitter, *sizes, table.gop_frames), (span + 4 * jitter) / period
        case tables.TraceTraffic():
            return _replay(table, slots_per_s, stay_slots, shelf, recorder)


def _replay(
    table: tables.TraceTraffic,
    slots_per_s: float,
    stay_slots: int,
    shelf: TraceShelf,
    recorder: Recorder,
) -> tuple[Source, int]:
    segments = [(trace.path, s) for trace in shelf.traffic(table) for s in trace.segments]
    index, start_s = spread_windows([segment for _, segment in segments], shelf.episode_s)
    start, wait = np.zeros((2, len(index)))
    samples, most = [], 0
    for number, (path, segment) in enumerate(segments):
        busy, packets, bits = _busy_slots(path, segment, table.scale, slots_per_s)
        # After its end a segment starts again, so each search runs over two laps.
        lap = max(round(segment.duration_s * slots_per_s), busy[-1] + 1)
        laps = np.concatenate([busy, busy + lap])
        samples.append(np.stack([packets, bits, np.diff(laps)[: len(busy)]], 1).astype(np.int32))
        whole_laps, rest = divmod(stay_slots, lap)
        within = np.searchsorted(laps, busy + rest) - np.arange(len(busy))
        most = max(most, whole_laps * len(busy) + within.max())

        mine = index == number
        begin = np.floor(start_s[mine] * slots_per_s)
        start[mine] = first = np.searchsorted(laps, begin)
        wait[mine] = laps[first] - begin
    return ReplayedPackets(recorder.add(samples, index, start, wait)), most


def _busy_slots(
    path: Path, segment: Segment, scale: float, slots_per_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slots in which anything arrives, with their packets and bits."""
    slots = np.floor(segment.time_s * slots_per_s + 1e-6).astype(np.int64)
    busy, first, packets = np.unique(slots, return_index=True, return_counts=True)
    size_bytes = np.add.reduceat(np.maximum(np.round(segment.values * scale), 1), first)
    if size_bytes.max() > tables.MAX_PACKET_BYTES:
        raise InputError(
            f"{path}: {size_bytes.max():,.0f} bytes arrive in one slot, and the limit is "
            f"{tables.MAX_PACKET_BYTES:,}. Check that sizes are in bytes and times in seconds."
        )
    return busy, packets, 8 * size_bytes
