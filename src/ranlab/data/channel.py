"""Channel traces: downlink CQI or SNR over time, from drive tests, base stations or simulators."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from ranlab.data import rows
from ranlab.data.columns import TIME_NAMES, numbers, times_s
from ranlab.data.segments import NoData, Quantity, Segment, Trace
from ranlab.data.table import Column, Table, read_table

SnrUnit = Literal["db", "linear"]

# A hole is bridged up to this many usual steps, kept within these bounds.
MAX_HOLE_STEPS = 10
HOLE_BOUNDS_S = (1.0, 3600.0)
RANGES = {"cqi": (0.0, 15.0), "snr_db": (-60.0, 100.0)}

# Names match whole, so `ul_sinr` and ns-3's uplink `sinrLinear` are never taken.
_CQI = ("dl_cqi", "cqi", "wb_cqi", "wideband_cqi")
_SNR_DB = ("dl_snr_db", "dl_sinr_db", "snr_db", "sinr_db")
_SNR_BARE = ("dl_snr", "dl_sinr", "snr", "sinr")


@dataclass(frozen=True)
class _Layout:
    name: str
    telltales: tuple[str, ...] = ()  # columns that together identify it
    snr_unit: SnrUnit | None = None
    no_report_cqi: float = -np.inf  # a CQI up to this stands for "no report"

    @property
    def is_log(self) -> bool:
        """A tool logs impossible values when it has none; in a plain file they are mistakes."""
        return bool(self.telltales)


_LAYOUTS = (
    _Layout("a G-NetTrack drive test", ("timestamp", "networkmode", "rsrp"), snr_unit="db"),
    # Lone rows of exactly 0.1 sit among CQIs of 8 or 9. A true outage reads 0.3 to 1.
    _Layout("srsRAN metrics", ("imsi", "dl_cqi", "dl_n_samples"), no_report_cqi=0.1),
    _Layout("ns-3 LTE statistics", ("time", "cellid", "imsi", "rnti", "rsrp"), snr_unit="linear"),
    _Layout("a plain channel trace"),
)


def read_channel_trace(
    path: Path, *, user: str | None = None, snr_unit: SnrUnit | None = None
) -> Trace:
    """Read CQI, or SNR where there is no CQI, for one `user` or for all in the file.

    `snr_unit` is needed only where neither the layout, the column's name nor a negative
    value shows whether SNR is in dB.
    """
    table = read_table(path, ("time_s", "cqi", "snr_db", *TIME_NAMES, *_CQI, *_SNR_DB, *_SNR_BARE))
    layout = next(each for each in _LAYOUTS if all(map(table.find, each.telltales)))
    time = table.require("the time", *TIME_NAMES)
    keep, uplink_notes = rows.without_uplink(table)
    users, user_notes = rows.by_user(table, keep, user)
    chosen = np.concatenate(list(users.values()))
    quantity, described, values = _measurements(table, layout, snr_unit, chosen)
    time_s = times_s(table, time)
    rows.check_seconds(table, time, time_s, users.values())

    segments: list[Segment] = []
    gaps_s: list[float] = []
    n_merged = n_filled = 0
    for name, own in users.items():
        rows.check_order(table, time, time_s, own)
        instants_s, means = _merge_repeats(time_s[own], values[own])
        n_merged += len(own) - len(instants_s)
        spans, step_s = _spans(instants_s, means)
        gaps_s += [instants_s[b.start] - instants_s[a.stop - 1] for a, b in pairwise(spans)]
        for span in spans:
            n_filled += np.isnan(means[span]).sum()
            since_s = instants_s[span] - instants_s[span.start]
            segments.append(Segment(since_s, _hold(means[span]), float(since_s[-1] + step_s), name))
    if not segments:
        raise NoData(
            path,
            f"no two values of {described} are close in time but apart.",
            f"Use a longer trace, and check that {time.name} has kept all its digits.",
        )

    n_skipped = len(chosen) - n_merged - sum(len(segment.time_s) for segment in segments)
    notes = (
        rows.read_note(table, layout.name, f"{time.name} and {described}", segments),
        *uplink_notes,
        *user_notes,
        *rows.note(n_merged, "Merged {} that repeated a time stamp, taking the mean."),
        *rows.note(n_filled, "Filled {} with the value before.", "missing value"),
        *rows.note(n_skipped, "Skipped {} with no value, or alone between gaps."),
        *rows.gap_notes(gaps_s),
    )
    return Trace(path, quantity, tuple(segments), notes)


def _measurements(
    table: Table, layout: _Layout, snr_unit: SnrUnit | None, chosen: np.ndarray
) -> tuple[Quantity, str, np.ndarray]:
    """The first of CQI and SNR that has data, its description, and NaN in rows without any."""
    cqi, snr = table.find(*_CQI), table.find(*_SNR_DB, *_SNR_BARE)
    columns = [column for column in (cqi, snr) if column]
    if not columns:
        raise table.missing("downlink CQI or SNR", "cqi or snr_db")
    for column in columns:
        values = np.full(table.n_rows, np.nan)
        is_small = column.is_named(*_CQI, *_SNR_DB)
        values[chosen] = numbers(table, column, is_small=is_small, allow_nan=layout.is_log)[chosen]
        quantity: Quantity = "cqi" if column is cqi else "snr_db"
        described = column.name
        low, high = RANGES[quantity]
        is_linear = column is snr and _is_linear(table, column, layout, snr_unit, values)
        if is_linear:
            described += " (linear, converted to dB)"
            low, high = 10 ** (low / 10), 10 ** (high / 10)
        if column is cqi:
            described += f" (in preference to {snr.name})" if snr else ""
            values[values <= layout.no_report_cqi] = np.nan
        if layout.is_log:
            values[(values < low) | (values > high)] = np.nan
        rows.check_range(table, column, values, low, high)
        if not np.isnan(values).all():
            return quantity, described, 10 * np.log10(values) if is_linear else values

    cause = ""
    if mode := table.find("networkmode"):
        modes = rows.listing(rows.grouped(table, mode, np.ones(table.n_rows, dtype=bool)))
        cause = f" Its network modes are {modes}, and only LTE and 5G rows carry them."
    names = " or ".join(column.name for column in columns)
    reason = f"no channel data: no row has a value of {names}.{cause}"
    raise NoData(table.path, reason, "Use another trace.")


def _is_linear(
    table: Table, column: Column, layout: _Layout, asked: SnrUnit | None, values: np.ndarray
) -> bool:
    is_named_db = column.is_named(*_SNR_DB)
    if is_named_db and asked == "linear":
        raise table.error(f'column {column.name} is in dB. Remove snr_unit = "linear".')
    if is_named_db or (values < 0).any():
        return asked == "linear"
    if np.isnan(values).all():
        return False
    if unit := asked or layout.snr_unit:
        return unit == "linear"
    raise table.error(
        f"column {column.name} may be in dB or linear. "
        'Add snr_unit = "db" or snr_unit = "linear" to the channel.'
    )


def _merge_repeats(time_s: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct time, and the mean of the values known at it (NaN if none is)."""
    instants_s, starts = np.unique(time_s, return_index=True)
    n_known = np.add.reduceat(~np.isnan(values), starts)
    totals = np.add.reduceat(np.nan_to_num(values), starts)
    return instants_s, totals / np.where(n_known, n_known, np.nan)


def _spans(time_s: np.ndarray, values: np.ndarray) -> tuple[list[slice], float]:
    """The stretches from one known value to another with no long hole, and the usual step."""
    steps_s = np.diff(time_s)
    steps_s = steps_s[steps_s <= HOLE_BOUNDS_S[1]]
    if not steps_s.size:
        return [], 0.0
    # The lower median is a step that occurs, never a blend of a step and a gap.
    step_s = float(np.quantile(steps_s, 0.5, method="lower"))
    known = np.flatnonzero(~np.isnan(values))
    runs = rows.stretches(time_s[known], np.clip(MAX_HOLE_STEPS * step_s, *HOLE_BOUNDS_S))
    return [slice(known[run][0], known[run][-1] + 1) for run in runs], step_s


def _hold(values: np.ndarray) -> np.ndarray:
    """Fill each NaN with the last known value, as a base station does with a lost report."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
