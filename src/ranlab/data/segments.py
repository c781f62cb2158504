"""What every trace is once read: unbroken stretches of one user's data."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ranlab.core.errors import InputError

Quantity = Literal["cqi", "snr_db", "size_bytes"]


class NoData(InputError):
    """A sound file with nothing to replay. Among several files, it can be left out."""

    def __init__(self, path: Path, reason: str, mend: str) -> None:
        super().__init__(path, reason, mend)
        self.path, self.reason, self.mend = path, reason, mend

    def __str__(self) -> str:
        return f"{self.path}: {self.reason} {self.mend}"


@dataclass(frozen=True)
class Segment:
    """An unbroken stretch of one user's data."""

    time_s: np.ndarray  # from 0; strictly rising for a channel, non-decreasing for traffic
    values: np.ndarray  # finite: CQI (may be fractional), SNR in dB, or size in bytes
    duration_s: float  # includes the last sample's own step, or the gap after the last packet
    user: str | None = None  # in a file that names its users


@dataclass(frozen=True)
class Trace:
    path: Path
    quantity: Quantity
    segments: tuple[Segment, ...]  # never empty
    notes: tuple[str, ...]  # sentences for the report: what was read, skipped and filled

    def part(self, start: float, stop: float) -> "Trace":
        """The stretch between two shares of each user's covered time, such as (0, 0.7).

        A cut moves forward to the next sample, so that adjoining parts share no sample and
        lose no time: an idle spell stays with the packet before it.
        """
        if not 0 <= start < stop <= 1:
            raise ValueError(f"expected 0 <= start < stop <= 1, got {start} and {stop}")
        by_user = defaultdict(list)
        for segment in self.segments:
            by_user[segment.user].append(segment)
        kept = tuple(piece for own in by_user.values() for piece in _between(own, start, stop))
        if not kept:
            reason = f"no sample lies between {start:.0%} and {stop:.0%} of its time."
            raise NoData(self.path, reason, "Use a longer trace.")
        return replace(self, segments=kept)


def _between(segments: list[Segment], start: float, stop: float) -> Iterator[Segment]:
    ends_s = np.cumsum([segment.duration_s for segment in segments])
    for segment, begin_s, end_s in zip(segments, [0.0, *ends_s[:-1]], ends_s, strict=True):
        edges_s = np.append(segment.time_s, segment.duration_s)
        first, last = (
            len(segment.time_s)
            if cut_s >= end_s
            else np.searchsorted(edges_s[:-1], cut_s - begin_s)
            for cut_s in (start * ends_s[-1], stop * ends_s[-1])
        )
        if (duration_s := float(edges_s[last] - edges_s[first])) > 0:
            time_s = segment.time_s[first:last] - edges_s[first]
            yield Segment(time_s, segment.values[first:last], duration_s, segment.user)
