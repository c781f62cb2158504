"""Traces laid out for the compiled cell: their samples end to end, and windows to draw from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ranlab.core.arrays import real, whole
from ranlab.core.errors import InputError
from ranlab.core.noise import Noise
from ranlab.data.traces import NoData, Segment, Trace, read_channel_trace, read_traffic_trace
from ranlab.problems.scheduling.schema.channel import TraceChannel
from ranlab.problems.scheduling.schema.traffic import TraceTraffic

WINDOWS_PER_TRACE = 4096


class Window(eqx.Module):
    """Where one user's replay runs."""

    first: Int[Array, "..."]
    """The segment's first sample."""
    length: Int[Array, "..."]
    """The segment's number of samples."""
    start: Int[Array, "..."]
    """The sample at which to begin, within the segment."""
    offset: Float[Array, "..."]
    """What a whole sample cannot say: a share of a step, or the slots until the first packet."""


class Recordings(eqx.Module):
    samples: Array
    windows: Window

    def draw(self, noise: Noise, name: str, recording: Int[Array, "users 1"]) -> Window:
        index = recording * WINDOWS_PER_TRACE + noise.integer(name, WINDOWS_PER_TRACE)
        return jax.tree.map(lambda column: column[index], self.windows)


@dataclass
class Recorder:
    """Collects the traces of a scenario."""

    samples: list[np.ndarray] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)
    _firsts: dict[bytes, int] = field(default_factory=dict)

    def add(
        self,
        segments: Sequence[np.ndarray],
        segment: np.ndarray,
        start: np.ndarray,
        offset: np.ndarray,
    ) -> int:
        """Add one trace's samples and its windows. Returns the recording's number."""
        lengths = np.array([len(samples) for samples in segments])
        digest = hashlib.sha256(b"".join(samples.tobytes() for samples in segments)).digest()
        if digest not in self._firsts:  # Groups that replay one file share its samples.
            self._firsts[digest] = sum(map(len, self.samples))
            self.samples.extend(segments)
        firsts = self._firsts[digest] + np.cumsum(lengths) - lengths
        window = Window(whole(firsts[segment]), whole(lengths[segment]), whole(start), real(offset))
        self.windows.append(window)
        return len(self.windows) - 1

    def finish(self) -> Recordings | None:
        if not self.windows:
            return None
        windows = jax.tree.map(lambda *columns: np.concatenate(columns), *self.windows)
        return Recordings(jnp.asarray(np.concatenate(self.samples)), windows)


@dataclass
class TraceShelf:
    """Reads each trace once, hands out the part that a run may use, and notes what it did."""

    episode_s: float
    share: tuple[float, float]
    notes: dict[Path, list[str]] = field(default_factory=dict)
    _read: dict[tuple[Any, ...], Trace | NoData] = field(default_factory=dict)

    def channel(self, table: TraceChannel) -> list[Trace]:
        user = None if table.user is None else str(table.user)
        choice = {"user": user, "snr_unit": table.snr_unit}
        return self._usable(read_channel_trace, table.path, "played back and forth", **choice)

    def traffic(self, table: TraceTraffic) -> list[Trace]:
        return self._usable(read_traffic_trace, table.path, "looped", source=table.source)

    def _usable(
        self, read: Callable[..., Trace], paths: Sequence[Path], repeated: str, **choice: Any
    ) -> list[Trace]:
        """A pattern cannot pass over a file with nothing to replay, so that alone is no error."""
        found = [self._take(read, path, repeated, **choice) for path in paths]
        if traces := [each for each in found if isinstance(each, Trace)]:
            return traces
        others = f" Nor does any other of the {len(paths):,} files hold anything usable."
        raise InputError(f"{found[0]}{others if len(paths) > 1 else ''}")

    def _take(
        self, read: Callable[..., Trace], path: Path, repeated: str, **choice: Any
    ) -> Trace | NoData:
        key = (read, path, *choice.values())
        if key not in self._read:
            notes = self.notes.setdefault(path, [])
            try:
                trace = read(path, **choice)
                notes += trace.notes
                if self.share != (0, 1):
                    trace = trace.part(*self.share)
                    notes.append(
                        "Drew windows from {:.0%} to {:.0%} of its time.".format(*self.share)
                    )
                self._read[key], on_length = self._long_enough(trace, repeated)
                notes += on_length
            except NoData as error:
                self._read[key] = error.with_traceback(None)  # Its frames hold the whole table.
                notes.append(f"Left out: {error.reason}")
        return self._read[key]

    def _long_enough(self, trace: Trace, repeated: str) -> tuple[Trace, list[str]]:
        """Keep the segments that hold a whole episode, unless they are the lesser part."""
        long = tuple(s for s in trace.segments if s.duration_s >= self.episode_s)
        total_s = sum(segment.duration_s for segment in trace.segments)
        short_s = total_s - sum(segment.duration_s for segment in long)
        if len(long) == len(trace.segments):
            return trace, []
        short = f"{short_s:.3g} s lie in stretches shorter than an episode ({self.episode_s:g} s)"
        if 2 * short_s > total_s:
            return trace, [f"{short}. Each is {repeated} to fill one."]
        return replace(trace, segments=long), [f"{short}, and are left out."]


def spread_windows(segments: Sequence[Segment], episode_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced windows, each within one segment: its index, and the start in seconds."""
    durations_s = np.array([segment.duration_s for segment in segments])
    ends_s = np.cumsum(durations_s)
    marks_s = (np.arange(WINDOWS_PER_TRACE) + 0.5) / WINDOWS_PER_TRACE * ends_s[-1]
    index = np.searchsorted(ends_s, marks_s)
    share = 1 - (ends_s[index] - marks_s) / durations_s[index]
    room_s = np.where(durations_s >= episode_s, durations_s - episode_s, durations_s)
    return index, share * room_s[index]
