"""Traffic traces: the sizes of packets or frames over time."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from ranlab.data import rows
from ranlab.data.columns import TIME_NAMES, numbers, refuse, times_s
from ranlab.data.segments import NoData, Segment, Trace
from ranlab.data.table import Column, Table, read_table

MAX_IDLE_S = 600.0  # a longer silence is a break in the recording, not the user's behaviour
SIZE_RANGE_BYTES = (1.0, 1e9)

_SIZE = ("size_bytes", "length_bytes", "bytes", "burstSizeBytes", "length", "frame.len", "size")
_GAP_TO_NEXT = "timeToNextFrameSeconds"
_SOURCE = ("source", "src", "ip.src")
_DESTINATION = ("destination", "dst", "ip.dst")


def read_traffic_trace(path: Path, *, source: str | None = None) -> Trace:
    """Read packet or frame sizes. In a capture of both directions, `source` picks the sender."""
    table = read_table(path, ("time_s", *_SIZE, *TIME_NAMES, _GAP_TO_NEXT))
    size = table.require("the size in bytes", *_SIZE)
    size_bytes = numbers(table, size, is_count=True)
    if gap := table.find(_GAP_TO_NEXT):
        layout, time = "a VR frame trace", gap
        time_s, after_s = _frame_times(table, gap)
    else:
        layout = "a packet capture" if table.find(*_SOURCE) else "a plain traffic trace"
        time = table.require("the time", *TIME_NAMES)
        time_s, after_s = times_s(table, time), np.full(table.n_rows, np.nan)

    keep, uplink_notes = rows.without_uplink(table)
    sent, source_notes = _sent_by(table, keep, source, size_bytes)
    rows.check_range(table, size, np.where(sent, size_bytes, np.nan), *SIZE_RANGE_BYTES)
    users, user_notes = rows.by_user(table, sent & ~np.isnan(size_bytes))
    rows.check_seconds(table, time, time_s, users.values())

    segments: list[Segment] = []
    gaps_s: list[float] = []
    for name, own in users.items():
        rows.check_order(table, time, time_s, own)
        runs = [own[run] for run in rows.stretches(time_s[own], MAX_IDLE_S)]
        gaps_s += [time_s[b[0]] - time_s[a[-1]] for a, b in pairwise(runs)]
        for run in runs:
            since_s = time_s[run] - time_s[run[0]]
            duration_s = _duration_s(since_s, after_s[run[-1]])
            segments.append(Segment(since_s, size_bytes[run], duration_s, name))
    if not segments:
        raise NoData(
            path,
            f"no two packets have a size and different times within {MAX_IDLE_S:g} s.",
            f"Use a longer trace, and check the columns {time.name} and {size.name}.",
        )

    n_skipped = sent.sum() - sum(len(segment.time_s) for segment in segments)
    rate_mbps = 8e-6 * sum(s.values.sum() for s in segments) / sum(s.duration_s for s in segments)
    notes = (
        rows.read_note(table, layout, f"{time.name} and {size.name}", segments),
        f"The mean rate is {rate_mbps:.4g} Mbit/s.",
        *uplink_notes,
        *source_notes,
        *user_notes,
        *rows.note(n_skipped, "Skipped {} with no size, or alone between gaps."),
        *rows.gap_notes(gaps_s),
    )
    return Trace(path, "size_bytes", tuple(segments), notes)


def _duration_s(time_s: np.ndarray, stated_gap_s: float) -> float:
    """Unless the file states the last gap, take the mean: a periodic source keeps its rate."""
    mean_gap_s = time_s[-1] / np.count_nonzero(np.diff(time_s))
    return float(time_s[-1] + (stated_gap_s if stated_gap_s <= MAX_IDLE_S else mean_gap_s))


def _frame_times(table: Table, gap: Column) -> tuple[np.ndarray, np.ndarray]:
    """When each frame is sent, and the gap after it."""
    gap_s = numbers(table, gap)
    refuse(table, gap, ~(gap_s >= 0), "is not a gap of 0 s or more. Correct it, or delete the row.")
    return np.append(0.0, np.cumsum(gap_s[:-1])), gap_s


def _sent_by(
    table: Table, keep: np.ndarray, source: str | None, size_bytes: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """A mask of the rows of one direction, and a note on the others."""
    column = table.find(*_SOURCE)
    if column is None:
        if source is not None:
            raise table.error(
                f'no column names senders. Remove source = "{source}" from the traffic.'
            )
        return keep, []

    senders = rows.grouped(table, column, keep)
    if source in senders:
        sent = np.isin(np.arange(table.n_rows), senders[source])
        return sent, rows.note(
            np.sum(keep & ~sent), f"Skipped {{}} not sent by {source}.", "packet"
        )
    if source is None:
        destination = table.find(*_DESTINATION)
        # Many servers sending to one phone are still one direction.
        if len(senders) == 1 or (destination and len(rows.grouped(table, destination, keep)) == 1):
            return keep, []

    totals = sorted(
        ((np.nansum(size_bytes[own]), name) for name, own in senders.items()), reverse=True
    )
    candidates = rows.listing(
        f"{name} ({rows.count(len(senders[name]), 'packet')}, {total:,.0f} bytes)"
        for total, name in totals
    )
    problem = "the capture mixes directions" if source is None else f"{source} sends no packet"
    raise table.error(
        f"{problem}. Set the traffic's source to the downlink's sender, such as "
        f'source = "{totals[0][1]}". Column {column.name} has {candidates}.'
    )
