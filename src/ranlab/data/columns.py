"""A table's text as numbers, times and labels. What could be read in two ways is refused."""

import numpy as np

from ranlab.data.table import Column, Table

DAY_S = 86_400

MISSING = ("", "-", "n/a", "na", "#n/a", "null", "none")  # Its repr is also SQL.
_GROUPED = r"[-−+]?[1-9]\d{{0,2}}([{}]\d{{3}})+"
_UNITS_PER_S = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_UNIX_TIME_S = (5e8, 5e9)  # 1985 to 2128: narrow enough that the size gives the unit away
_SPREADSHEET_DAYS = (36_526, 55_153)  # 2000 to 2050
_DATES = (
    *("%Y.%m.%d_", "%Y.%m.%d ", "%Y/%m/%d ", "%Y-%m-%d "),
    *("%d/%m/%Y ", "%m/%d/%Y ", "%d/%m/%y ", "%m/%d/%y ", "%d-%m-%Y ", "%m-%d-%Y ", "%d.%m.%Y "),
    *("%d-%b-%Y ", "%d %b %Y ", "%b %d, %Y ", ""),
)
_CLOCKS = ("%H:%M:%S", "%H.%M.%S", "%H:%M:%S.%n", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_TIME_OF_DAY = (
    r"(?i)(?:^|[\sT_])(\d\d?)[:.]([0-5]\d)(?:[:.]([0-5]\d)(?:[.,]\d+)?)?[\s\pZ]*([AP]M)?"
    r"\s*(?:[A-Z]{1,5})?\s*(?:[+-]\d\d?(?::?\d\d)?)?$"  # a zone, which is passed over
)
_BARE_TIME_NAMES = ("time", "timestamp", "datetime")
TIME_NAMES = (
    *(f"{stem}_{unit}" for stem in ("time", "timestamp", "t") for unit in _UNITS_PER_S),
    *_BARE_TIME_NAMES,
)
_PRB_USE = ("utilisation", "utilization", "util", "usage", "load")
LOAD_NAMES = (
    *("load", "load_pct", "cell_load", "dl_load", "rb_down", "RRU.PrbTotDl"),  # TS 28.552
    *(
        f"{name}{unit}"
        for form in ("dl_prb_{}", "prb_{}_dl", "prb_dl_{}", "prb_{}")
        for name in map(form.format, _PRB_USE)
        for unit in ("", "_pct", "_percent", "_rate")
    ),
    *("dl_prb", "prb_dl"),
)


def numbers(
    table: Table,
    column: Column,
    *,
    is_count: bool = False,
    is_small: bool = False,
    allow_nan: bool = False,
) -> np.ndarray:
    """The column as float64, with NaN where a cell is empty or marked as missing.

    A literal NaN or infinity is an error, or missing with `allow_nan`.
    In a count, such as bytes, any mark may group thousands. In a small number, such as a
    latitude, none can.
    """
    if not is_small:
        _refuse_thousands(table, column, is_count)
    values = _floats(table, _as_number(column))
    unread = np.ma.getmaskarray(values) if allow_nan else ~np.isfinite(values.filled(np.nan))
    if unread.any():
        unread = unread & ~_fetch(table, f"lower({column.sql}) IN {MISSING}")
        refuse(
            table, column, unread, "is not a finite number such as -1234.5. Correct or delete it."
        )
    return np.where(np.isfinite(values.filled(np.nan)), values.data, np.nan)


def amounts(table: Table, column: Column) -> np.ndarray:
    """Numbers of 0 or more, in any one unit. A percent sign is passed over."""
    values = numbers(table, column.without("%$"), allow_nan=True)
    refuse(table, column, values < 0, "is negative. Correct it, or leave it empty.")
    if (is_percent := matches(table, column, ".*%")).any():
        problem = "may be a share or a percentage. Give every value a % sign, or none."
        refuse(table, column, ~is_percent & (values > 0) & (values <= 1), problem)
    return values


def clock_s(table: Table, column: Column) -> np.ndarray:
    """Seconds after midnight on the clock as written, up to 24:00. NaN where there is no clock."""
    parts = f"regexp_extract({column.sql}, '{_TIME_OF_DAY}', ['h', 'm', 's', 'half'])"
    hour, minute, second = (_floats(table, f"try_cast({parts}.{p} AS DOUBLE)") for p in "hms")
    half = _fetch(table, f"upper({parts}.half)")
    hours = hour.filled(np.nan)
    hours = np.where((half != "") & (hours <= 12), hours % 12 + 12 * (half == "PM"), hours)
    time_s = 3600 * hours + 60 * minute.filled(0) + second.filled(0)
    return np.where(time_s <= DAY_S, time_s, np.nan)


def starts_with_number(table: Table, column: Column) -> bool:
    return table.select(_as_number(column)).limit(1).fetchall()[0][0] is not None


def is_unix(time_s: float) -> bool:
    return _UNIX_TIME_S[0] < time_s < _UNIX_TIME_S[1]


def times_s(table: Table, column: Column) -> np.ndarray:
    """The column in seconds, from numbers or from dates and times. Every row must have one."""
    if not starts_with_number(table, column):
        return _calendar_s(table, column)
    values = numbers(table, column)
    refuse(table, column, np.isnan(values), "is not a time. Fill it in, or delete the row.")
    for unit, per_s in _UNITS_PER_S.items():
        is_stated = column.is_named(f"time_{unit}", f"timestamp_{unit}", f"t_{unit}")
        if is_stated or (is_unix(values[0] / per_s) and column.is_named(*_BARE_TIME_NAMES)):
            return values / per_s
    # Read as seconds, a recording of up to ten days would last ten seconds.
    if _SPREADSHEET_DAYS[0] < values[0] < _SPREADSHEET_DAYS[1] and np.ptp(values) < 10:
        problem = (
            "has no clear unit, and may be a spreadsheet's count of days. "
            "Format it as 2025-01-31 14:30:00, or name the column time_s if it holds seconds."
        )
        raise table.cell_error(column, 0, problem)
    if column.is_named("time"):  # seconds in Wireshark, ns-3 and most simulators
        return values
    raise table.cell_error(column, 0, "has no clear unit. Name the column time_s or time_ms.")


def labels(table: Table, column: Column) -> np.ndarray:
    """The text of each row."""
    return _fetch(table, _as_label(column))


def cell_ids(table: Table, column: Column) -> np.ndarray:
    """The text of each row, unless a spreadsheet has rounded it beyond recovery."""
    refuse_rounded_ids(table, column)
    return labels(table, column)


def refuse_rounded_ids(table: Table, column: Column) -> None:
    problem = "is an id that a spreadsheet has rounded. Format the column as text, and export it."
    refuse(table, column, matches(table, column, r"\d([.,]\d+)?E\+\d+"), problem)


def matches(table: Table, column: Column, pattern: str) -> np.ndarray:
    """A mask of the rows whose whole text fits a regular expression, in any case."""
    return _fetch(table, f"regexp_full_match({column.sql}, '{pattern}', 'i')")


def rows_by_label(table: Table, column: Column) -> dict[str, np.ndarray]:
    """The row numbers under each distinct text, in order of first appearance."""
    groups = (
        table.select(f"{_as_label(column)} AS label, rowid AS i")
        .aggregate("label, list(i ORDER BY i) AS members", "label")
        .order("members[1]")
        .fetchnumpy()
    )
    return dict(zip(groups["label"], map(np.asarray, groups["members"]), strict=True))


def refuse(table: Table, column: Column, is_bad: np.ndarray, problem: str) -> None:
    """Raise an error at the first row that is bad, if any is."""
    if is_bad.any():
        raise table.cell_error(column, int(is_bad.argmax()), problem)


def _as_number(column: Column) -> str:
    return f"try_cast(replace(replace({column.sql}, ',', '.'), '−', '-') AS DOUBLE)"


def _as_label(column: Column) -> str:
    return rf"regexp_replace({column.sql}, '^(\d+)\.0$', '\1')"  # pandas writes user 3 as 3.0


def _floats(table: Table, expression: str) -> np.ma.MaskedArray:
    return np.ma.asarray(table.select(f"{expression} AS x").fetchnumpy()["x"], dtype=np.float64)


def _fetch(table: Table, expression: str) -> np.ndarray:
    return np.asarray(table.select(f"{expression} AS x").fetchnumpy()["x"])


def _refuse_thousands(table: Table, column: Column, is_count: bool) -> None:
    """1,234 is a decimal only where some other value, such as 0,5, shows the mark to be one."""
    has = {mark: _fetch(table, f"contains({column.sql}, '{mark}')") for mark in ".,"}
    # Semicolons go with decimal commas, and commas with points. Tabs go with either, but a
    # program that writes three decimals writes them in every row.
    is_decimal = {
        ",": table.separator == ";" and not has["."].any(),
        ".": table.separator not in ";\t" or (table.separator == "\t" and has["."].all()),
    }
    for mark, has_mark in has.items():
        if not has_mark.any() or (is_decimal[mark] and not is_count):
            continue
        if not matches(table, column, _GROUPED.format(mark))[has_mark].all():
            continue
        if is_count or _decimal_marks(table) != {mark}:
            problem = "may hold decimals or thousands. Write numbers as 1234 or 1.23."
            refuse(table, column, has_mark, problem)


def _decimal_marks(table: Table) -> set[str]:
    """Those that some number in any column has where they cannot group thousands."""

    def shows(column: Column, mark: str) -> bool:
        is_number = matches(table, column, rf"[-−+]?\d+[{mark}]\d+")
        return bool((is_number & ~matches(table, column, _GROUPED.format(mark))).any())

    return {mark for mark in ".," if any(shows(column, mark) for column in table.columns())}


def _calendar_s(table: Table, column: Column) -> np.ndarray:
    """Unix time. Day and month may be swapped only where that changes no interval."""
    text = column.sql
    if date := table.find("date"):
        is_clock = rf"regexp_matches({text}, '^\d\d?:')"
        text = f"if({is_clock}, {date.sql} || ' ' || {text}, {text})"

    def fits_first_row(moment: str) -> bool:
        # DuckDB reads 01/02/24 as the year 1 rather than fail.
        return bool(table.select(f"year({moment}) >= 1900").limit(1).fetchall()[0][0])

    spellings = [f"try_cast({text} AS TIMESTAMPTZ)"]
    spellings += [f"try_strptime({text}, {[day + clock for clock in _CLOCKS]})" for day in _DATES]
    readings = [_floats(table, f"epoch({s})") for s in spellings if fits_first_row(s)]
    readings.sort(key=np.ma.count_masked)
    unread = np.ma.getmaskarray(readings[0]) if readings else np.array([True])
    refuse(table, column, unread, "is not a time. Write seconds, or 2025-01-31 14:30:00.")

    best, *rivals = (reading.data for reading in readings if not np.ma.is_masked(reading))
    for rival in rivals:
        differs = np.abs((rival - rival[0]) - (best - best[0])) > 1
        refuse(table, column, differs, "may be day/month or month/day. Write it as 2025-01-31.")
    return best
