"""What channel and traffic traces share: choosing rows, splitting time, and saying so."""

from collections.abc import Iterable, Sequence

import numpy as np

from ranlab.data.columns import (
    MISSING,
    refuse,
    refuse_rounded_ids,
    rows_by_label,
    starts_with_number,
)
from ranlab.data.segments import Segment
from ranlab.data.table import Column, Table

_MAX_LISTED = 10
_UPLINK, _DOWNLINK = {"ul", "up", "uplink"}, {"dl", "down", "downlink"}
_USER = ("user", "user_id", "ue", "ue_id", "imsi", "rnti")  # an RNTI changes on reconnection


def without_uplink(table: Table) -> tuple[np.ndarray, list[str]]:
    """A mask of the rows that no `direction` column marks as uplink, and a note on the rest."""
    keep = np.ones(table.n_rows, dtype=bool)
    if direction := table.find("direction"):
        groups = rows_by_label(table, direction)
        for label, rows in groups.items():
            keep[rows] = label.casefold() not in _UPLINK
        # More than two values are something else, such as a drive test's compass heading.
        ways = {label.casefold() for label in groups} - set(MISSING)
        if len(ways) == 2 and not ways & _UPLINK and not ways <= _DOWNLINK:
            raise table.error(
                f"column {direction.name} has {listing(groups)}, which do not say what is uplink. "
                "Write UL and DL, or rename the column."
            )
    if not keep.any():
        raise table.error("every row's direction is uplink. Use a downlink trace.")
    return keep, note(np.sum(~keep), "Skipped {} marked as uplink.")


def by_user(
    table: Table, keep: np.ndarray, user: str | None = None
) -> tuple[dict[str | None, np.ndarray], list[str]]:
    """The rows of each user to read, and a note on the choice."""
    column = table.find(*_USER)
    if column is None:
        if user is not None:
            raise table.error(f'no column names users. Remove user = "{user}" from the channel.')
        return {None: np.flatnonzero(keep)}, []
    refuse_rounded_ids(table, column)  # Rounding gives several users one IMSI.
    users = grouped(table, column, keep)
    if user is None:
        several = f"The file holds {len(users):,} users, told apart by {column.name}."
        return dict(users.items()), [several] if len(users) > 1 else []
    if user not in users:
        raise table.error(
            f'user = "{user}" is not in column {column.name}. '
            f"Set the channel's user to one of {listing(users)}."
        )
    others = note(keep.sum() - len(users[user]), f"Skipped {{}} of users other than {user}.")
    return {user: users[user]}, others


def grouped(table: Table, column: Column, keep: np.ndarray) -> dict[str, np.ndarray]:
    """The kept rows under each of the column's labels."""
    groups = rows_by_label(table, column).items()
    return {label: rows[keep[rows]] for label, rows in groups if keep[rows].any()}


def check_order(table: Table, column: Column, time_s: np.ndarray, rows: np.ndarray) -> None:
    backwards = rows[1:][np.diff(time_s[rows]) < 0]
    if backwards.size:
        problem = "makes time run backwards. Sort the rows by time, or split the file here."
        raise table.cell_error(column, int(backwards[0]), problem)


def check_seconds(
    table: Table, column: Column, time_s: np.ndarray, users: Iterable[np.ndarray]
) -> None:
    """A spreadsheet saves a time as it shows it, which by default is to the minute."""
    if (time_s % 60).any() or starts_with_number(table, column):
        return
    for rows in users:
        repeats = rows[1:][np.diff(time_s[rows]) == 0]
        if 2 * len(repeats) > len(rows):
            problem = "repeats, and seems to have lost its seconds. Save times as 14:30:05."
            raise table.cell_error(column, int(repeats[0]), problem)


def check_range(table: Table, column: Column, values: np.ndarray, low: float, high: float) -> None:
    problem = f"is outside the range {low:,.10g} to {high:,.10g}. Correct it, or delete the row."
    refuse(table, column, (values < low) | (values > high), problem)


def stretches(time_s: np.ndarray, max_gap_s: float) -> list[slice]:
    """The runs with no gap above the limit. A lone instant has no duration, and is left out."""
    edges = np.flatnonzero(np.diff(time_s, prepend=-np.inf, append=np.inf) > max_gap_s)
    runs = map(slice, edges[:-1], edges[1:])
    return [run for run in runs if time_s[run][-1] > time_s[run][0]]


def read_note(table: Table, layout: str, columns: str, segments: Sequence[Segment]) -> str:
    covered_s = sum(segment.duration_s for segment in segments)
    return (
        f"Read {count(table.n_rows)} of {table.path.name} as {layout}, using {columns}: "
        f"{duration(covered_s)} in {count(len(segments), 'segment')}."
    )


def gap_notes(gaps_s: Sequence[float]) -> list[str]:
    longest = duration(max(gaps_s, default=0))
    return note(len(gaps_s), f"Split at {{}} in the data; the longest is {longest}.", "gap")


def note(n: int | np.integer, sentence: str, noun: str = "row") -> list[str]:
    """The sentence with the count in place of {}, or nothing if there is nothing to tell."""
    return [sentence.replace("{}", count(int(n), noun), 1)] if n else []


def count(n: int, noun: str = "row") -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def duration(time_s: float) -> str:
    if time_s >= 2 * 86_400:
        return f"{time_s / 86_400:,.0f} days"
    return f"{time_s:,.0f} s" if time_s >= 100 else f"{time_s:.3g} s"


def clock(time_s: float) -> str:
    return "{:02}:{:02}".format(*divmod(int(time_s // 60), 60))


def listing(items: Iterable[str]) -> str:
    texts = list(items)
    rest = len(texts) - _MAX_LISTED
    return ", ".join(texts[:_MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
