"""The one reader of users' tables: a file in, named columns of text out.

DuckDB splits the rows, but its sniffer is not asked for the dialect: one ragged row makes it
read the whole file as a single column, without a word, and it cannot tell a title from a
header. The caller knows which columns it wants, so the header is the line that names them.
"""

import csv
import gzip
import io
import re
import tempfile
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np

from ranlab.core.errors import InputError
from ranlab.data.segments import NoData

MAX_BYTES = 250_000_000  # after decompression
MAX_LINES = 5_000_000
MAX_COLUMNS = 2_000
HEADER_WITHIN_LINES = 100

_SEPARATORS = ",;\t| "
# ns-3 and NumPy write the header as a comment, and VR frame traces after "CSV Format:".
_HEADER_PREFIX = re.compile(r"^[#%]\s*(csv format:)?", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #N/A or #DIV/0!
_EMPTY_ROW = re.compile(rf'(?:[{_SEPARATORS}\n]|"")*+')
_UNDECODED = "\N{REPLACEMENT CHARACTER}"
_NOT_UTF8 = "is not UTF-8 text. Save it as CSV in UTF-8."
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass(frozen=True)
class Column:
    name: str  # as the file spells it
    sql: str  # its trimmed text, as an expression over the table `cells`

    def is_named(self, *aliases: str) -> bool:
        return _key(self.name) in map(_key, aliases)

    def without(self, pattern: str) -> "Column":
        """The same column with every match of a regular expression, in any case, taken out."""
        quoted = pattern.replace("'", "''")
        return Column(self.name, f"trim(regexp_replace({self.sql}, '{quoted}', '', 'gi'))")


@dataclass(frozen=True)
class Table:
    """Rows of text. `ranlab.data.columns` turns a column into numbers, times or labels."""

    path: Path
    names: tuple[str, ...]
    separator: str
    n_rows: int
    _line_numbers: Sequence[int]
    _database: duckdb.DuckDBPyConnection

    def columns(self) -> list[Column]:
        return [Column(name, f"trim(coalesce(c{i}, ''))") for i, name in enumerate(self.names)]

    def find(self, *aliases: str) -> Column | None:
        """The column with the earliest of these names, whatever its case and punctuation."""
        for alias in aliases:
            found = [column for column in self.columns() if column.is_named(alias)]
            if len(found) > 1:
                raise self.error(f"{len(found)} columns are named {alias}. Keep one of them.")
            if found:
                return self._intact(found[0])
        return None

    def _intact(self, column: Column) -> Column:
        """Another encoding does no harm in an unused column. Here it would make µs read as s."""
        if _UNDECODED in column.name:
            raise self.error(f"the header {_NOT_UTF8}")
        is_lost = self.select(f"contains({column.sql}, '{_UNDECODED}') AS x").fetchnumpy()["x"]
        if is_lost.any():
            raise self.cell_error(column, int(is_lost.argmax()), _NOT_UTF8)
        return column

    def require(self, what: str, *aliases: str) -> Column:
        if column := self.find(*aliases):
            return column
        raise self.missing(what, aliases[0])

    def chosen(self, name: str, key: str) -> Column:
        """The column that a key of the scenario names."""
        if column := self.find(name):
            return column
        raise self.error(f"{key} names {name}, which is not a column. Use one of {self._present()}")

    def select(self, expressions: str) -> duckdb.DuckDBPyRelation:
        return self._database.sql(f"SELECT {expressions} FROM cells")

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}: {problem}")

    def missing(self, what: str, name: str) -> InputError:
        return self.error(f"no column holds {what}. Name it {name}. Found: {self._present()}")

    def _present(self) -> str:
        names = ", ".join(filter(None, self.names))
        return f"{names:.400}." + (f" The header {_NOT_UTF8}" if _UNDECODED in names else "")

    def cell_error(self, column: Column, row: int, problem: str) -> InputError:
        """An error that points at one cell; `problem` continues the sentence `'text' ...`."""
        text = self.select(column.sql).limit(1, offset=row).fetchall()[0][0]
        place = f"line {self.line_of(row)}, column {column.name}"
        return InputError(f"{self.path}, {place}: {text[:60]!r} {problem}")

    def line_of(self, row: int) -> int:
        return int(self.lines_of(np.array([row]))[0])

    def lines_of(self, rows: np.ndarray) -> np.ndarray:
        # A quoted cell may span lines, which moves every later row down.
        breaks = self.select("len(string_split(concat(*COLUMNS(*)), chr(10))) - 1 AS n")
        above = np.append(0, np.cumsum(breaks.fetchnumpy()["n"]))
        return np.asarray(self._line_numbers)[rows + above[rows]]

    def first_copies(self) -> np.ndarray:
        """A mask of the rows that repeat no earlier one. An unnamed column is only an index."""
        named = ", ".join(column.sql for column in self.columns() if column.name)
        digests = self.select(f"hash([{named}]) AS x").fetchnumpy()["x"]
        return np.isin(np.arange(self.n_rows), np.unique(digests, return_index=True)[1])


def read_table(path: Path, wanted: Iterable[str]) -> Table:
    """Read delimited text, gzipped or not, whose header has some of the `wanted` column names.

    Lines above the header, `#` comments and empty rows are passed over.
    """
    lines = _read_lines(path)
    head = list(islice(lines, HEADER_WITHIN_LINES))
    header_index, separator, names = _find_header(path, [text for _, text in head], list(wanted))
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{path}: it is past the limit of {MAX_COLUMNS:,} columns. Put each value in a row."
        )
    body = (line for part in (head[header_index + 1 :], lines) for line in part)

    # DuckDB sees only this copy, so it never takes a user's path for a pattern or a URL.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "rows.csv")
        line_numbers = _copy_rows(path, body, separator, names, copy)
        database = duckdb.connect(config={**_OFFLINE, "temp_directory": folder})
        database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        database.execute(
            """CREATE TABLE cells AS FROM read_csv(
                ?, columns = ?, delim = ?, quote = '"', escape = '"', header = false,
                auto_detect = false, store_rejects = true, rejects_limit = 1)""",
            [str(copy), {f"c{i}": "VARCHAR" for i in range(len(names))}, separator],
        )

    n_rows = database.sql("SELECT count(*) FROM cells").fetchall()[0][0]
    table = Table(path, names, separator, n_rows, line_numbers, database)
    if rejected := database.sql("SELECT line - 1, error_type FROM reject_errors").fetchall():
        row, fault = rejected[0]
        line = table.line_of(row)
        raise _ragged_row(path, line, fault, is_last=line == line_numbers[-1])
    return table


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, with their numbers."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is cut off or damaged. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    if len(data) > MAX_BYTES or max(map(data.count, (b"\n", b"\r"))) > MAX_LINES:
        raise InputError(
            f"{path}: its text is past the limit of {MAX_BYTES / 1e6:g} MB or {MAX_LINES:,} lines. "
            "Keep fewer rows or columns."
        )
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")
    return ((n, line) for n, line in enumerate(text, 1) if not _EMPTY_ROW.fullmatch(line))


def _find_header(
    path: Path, lines: list[str], wanted: list[str]
) -> tuple[int, str, tuple[str, ...]]:
    """The line and the separator that yield the most wanted names, and that line's names."""
    if not lines:
        raise NoData(path, "the file is empty.", "Export it again.")
    if "\0" in lines[0]:
        raise InputError(f"{path}: this {_NOT_UTF8}")
    keys = set(map(_key, wanted))
    candidates = []
    for index, line in enumerate(lines):
        text = _HEADER_PREFIX.sub("", line[: csv.field_size_limit()]).strip(" \n")
        for separator in _SEPARATORS:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            del cells[MAX_COLUMNS + 1 :]  # enough to see that there are too many
            names = tuple(_HEADER_PREFIX.sub("", cell).strip() for cell in cells)
            hits = len(keys.intersection(map(_key, names)))
            # A title or a comment may mention the names too, so a proper header outranks it.
            rank = (min(hits, 2), separator != " ", hits, not line.startswith("#"), len(names))
            candidates.append((rank, (index, separator, names)))
    (hits, *_), header = max(candidates, key=lambda candidate: candidate[0])
    if hits:
        return header
    raise InputError(
        f"{path}: no header names a known column; the file begins {lines[0].strip()[:60]!r}. "
        f"Add a header with names such as {', '.join(wanted[:3])}."
    )


def _copy_rows(
    path: Path, lines: Iterable[tuple[int, str]], separator: str, names: Sequence[str], copy: Path
) -> Sequence[int]:
    """Write the data rows to `copy`, and return the line that each came from."""
    line_numbers = array("i")
    previous = last = ""
    # An id may start with #, but a time may not, and joined logs repeat their header.
    may_hide_rows = separator != " " and not re.search("time|date", _key(names[0]))
    header = _key("".join(names))
    with copy.open("w", encoding="utf-8") as file:
        for number, line in lines:
            if not _COMMENT.match(line):
                file.write(" ".join(line.split()) + "\n" if separator == " " else line)
                line_numbers.append(number)
                previous, last = last, line
            elif (
                may_hide_rows
                and line[1:2].strip()
                and line.count(separator) >= len(names) - 1
                and _key(line) != header
            ):
                raise InputError(
                    f"{path}, line {number}: {line.strip()[:60]!r} may be a comment or a row. "
                    "Put a space after a comment's #, or a row's first field in quotes."
                )
    if not line_numbers:
        raise NoData(path, "there is a header but no rows.", "Export the data again.")
    if last.endswith(separator) and not previous.endswith(separator + "\n"):
        raise _ragged_row(path, line_numbers[-1], "MISSING COLUMNS", is_last=True)
    return line_numbers


def _ragged_row(path: Path, line: int, fault: str, is_last: bool) -> InputError:
    if fault == "TOO MANY COLUMNS":
        problem = "the row has more fields than the header. Quote text that holds the separator."
    elif is_last:
        problem = "the last row is cut off. Delete it, or copy the file again."
    elif fault == "MISSING COLUMNS":
        problem = "the row has fewer fields than the header. Complete or delete it."
    else:
        problem = "the row cannot be split into fields. Check its quotes."
    return InputError(f"{path}, line {line}: {problem}")
