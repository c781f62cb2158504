"""Site lists: where a network's cells stand, which way they face, and how busy they are."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ranlab.data import rows
from ranlab.data.area import Area, crop, suggestion
from ranlab.data.columns import LOAD_NAMES, MISSING, amounts, cell_ids, labels, numbers, refuse
from ranlab.data.table import Column, Table, read_table

_USUAL_SECTORS, _MAX_REAL_SECTORS = 3, 6
_MOST_CHOICES = 4

_LATITUDE = ("lat", "latitude", "lat_deg", "latitude_deg", "site_latitude")
_LONGITUDE = ("lon", "lng", "long", "longitude", "lon_deg", "longitude_deg", "site_longitude")
_AZIMUTH = ("azimuth_deg", "azimuth", "antenna_azimuth", "azi", "bearing", "direction")
_NETWORK = (
    *("radio", "technology", "operator", "mcc", "net", "mnc"),
    *("band", "earfcn", "nrarfcn", "arfcn"),
)
_ID = (
    *("cell_id", "cell", "eci", "nci", "ecgi", "ncgi", "cgi", "cid", "cell_name"),
    *("site_id", "id", "site", "site_name", "name"),
)


@dataclass(frozen=True)
class Sites:
    ids: tuple[str, ...]  # the user's own, made unique
    xy_m: np.ndarray  # [cells, 2], east and north of the area's south-west corner
    size_m: tuple[float, float]
    azimuth_deg: np.ndarray  # [cells], clockwise from north; NaN is omnidirectional
    load: np.ndarray | None  # [cells], in any unit
    notes: tuple[str, ...]
    area: Area
    guessed: Mapping[str, np.ndarray]  # by "id", "azimuth" and "load": the cells that lack theirs

    def project(self, latitude: float, longitude: float) -> tuple[float, float]:
        """A position in the same metres as `xy_m`."""
        x_m, y_m = self.area.xy_m(latitude, longitude).tolist()
        return x_m, y_m

    def smaller_area(self, most_cells: int) -> str:
        """Advice on an area that holds no more cells than these."""
        latitude, longitude = self.area.degrees(self.xy_m)
        return suggestion(latitude, longitude, np.ones(len(self.ids), dtype=bool), most_cells)


def read_sites(
    path: Path,
    *,
    area: tuple[float, float, float, float] | None = None,
    where: Mapping[str, str | int] | None = None,
    id_column: str | None = None,
    load_column: str | None = None,
) -> Sites:
    """Read one cell from each row inside `area` (south, west, north, east) that fits `where`."""
    named = filter(None, (id_column, load_column, *(where or {})))
    table = read_table(path, ("lat", "lon", *_ID, *_LATITUDE, *_LONGITUDE, *_AZIMUTH, *named))
    keep, where_notes = _matching(table, where or {})
    latitude, longitude = _positions(table, keep)
    placed = keep & ~np.isnan(latitude + longitude)
    distinct = placed & table.first_copies()
    if not distinct.any():
        raise table.error("no row has both a latitude and a longitude. Fill them in.")

    box, inside = crop(table, latitude[distinct], longitude[distinct], area)
    kept = np.flatnonzero(distinct)[inside]
    _refuse_mixture(table, kept, where or {})
    kept, crowd_notes = _without_crowds(table, kept, latitude[kept] + 1j * longitude[kept])
    xy_m = box.xy_m(latitude[kept], longitude[kept])
    ids, is_renamed, id_notes = _ids(table, kept, id_column)
    azimuth_deg, is_spread, azimuth_notes = _azimuths_deg(table, kept, xy_m)
    load, is_filled, load_notes = _loads(table, kept, load_column)
    notes = (
        f"Read {rows.count(table.n_rows)} of {path.name}: {len(kept):,} cells at "
        f"{rows.count(len(np.unique(xy_m, axis=0)), 'position')} in {box.extent()}.",
        *where_notes,
        *rows.note(np.sum(keep & ~placed), "Skipped {} with no position, or at 0, 0."),
        *rows.note(np.sum(placed & ~distinct), "Skipped {}.", "duplicate row"),
        *rows.note(np.sum(~inside), "Skipped {} outside cells.area."),
        *crowd_notes,
        *id_notes,
        *azimuth_notes,
        *load_notes,
    )
    width_m, height_m = box.size_m.tolist()
    guessed = {"id": is_renamed, "azimuth": is_spread, "load": is_filled}
    return Sites(ids, xy_m, (width_m, height_m), azimuth_deg, load, notes, box, guessed)


def _matching(table: Table, where: Mapping[str, str | int]) -> tuple[np.ndarray, list[str]]:
    """A mask of the rows that meet every condition, and a note on the others."""
    keep = np.ones(table.n_rows, dtype=bool)
    for name, wanted in where.items():
        column = table.chosen(name, "cells.where")
        groups = rows.grouped(table, column, keep)
        keep = np.zeros_like(keep)
        for label, own in groups.items():
            # The number 1 also picks a network code written 01.
            text = (label.lstrip("0") or label[:1]) if isinstance(wanted, int) else label
            keep[own] = text.casefold() == str(wanted).casefold()
        if not keep.any():
            raise table.error(
                f"cells.where leaves no row, since none has {column.name} = {wanted}. "
                f"Use one of {rows.listing(groups)}."
            )
    return keep, rows.note(np.sum(~keep), "Skipped {} that cells.where leaves out.")


def _without_crowds(
    table: Table, kept: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """No mast has so many sectors on one carrier, and they would only jam each other."""
    if table.find(*_AZIMUTH):
        return kept, []
    _, site, cells = np.unique(positions, return_inverse=True, return_counts=True)
    stays = np.ones(len(kept), dtype=bool)
    for crowded in np.flatnonzero(cells > _MAX_REAL_SECTORS):
        stays[np.flatnonzero(site == crowded)[_USUAL_SECTORS:]] = False
    sentence = (
        f"Skipped {{}} at positions with more than {_MAX_REAL_SECTORS} cells, which may be "
        f"placeholders or hold several carriers. Each keeps its first {_USUAL_SECTORS}."
    )
    return kept[stays], rows.note(np.sum(~stays), sentence)


def _refuse_mixture(table: Table, kept: np.ndarray, where: Mapping[str, str | int]) -> None:
    """Public lists mix operators and technologies, whose cells never share a carrier."""

    def is_given(text: str) -> bool:
        return text.casefold() not in MISSING

    texts = {c.name: labels(table, c)[kept] for c in table.columns() if c.is_named(*_NETWORK)}
    mixed = {
        name: own
        for name, own in texts.items()
        if len({text.casefold().lstrip("0") or "0" for text in own if is_given(text)}) > 1
    }
    if not mixed:
        return

    def choice(values: tuple[str, ...], n_rows: int) -> str:
        wanted = {**where, **dict(zip(mixed, values, strict=True))}
        keys = ", ".join(f"{json.dumps(k)} = {json.dumps(v)}" for k, v in wanted.items())
        return f"where = {{ {keys} }} keeps {rows.count(n_rows)}"

    networks = Counter(zip(*mixed.values(), strict=True)).most_common(_MOST_CHOICES)
    found = "; ".join(
        f"{n} has {rows.listing(sorted(set(own) - {''}))}" for n, own in mixed.items()
    )
    raise table.error(
        f"the cells belong to several networks or carriers ({found}), and only one is simulated. "
        f"Pick it under [cells]: {'; '.join(choice(*network) for network in networks)}. "
        "If they do share one carrier, rename the column."
    )


def _positions(table: Table, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitude and longitude, with NaN in rows that have none or are not kept."""
    north = table.require("the latitude in degrees", *_LATITUDE)
    east = table.require("the longitude in degrees", *_LONGITUDE)
    latitude, longitude = (
        np.where(keep, numbers(table, column.without("°$"), is_small=True, allow_nan=True), np.nan)
        for column in (north, east)
    )
    is_swapped = (abs(latitude) > 90) & (abs(latitude) <= 180) & (abs(longitude) <= 90)
    problem = f"is not a latitude. Are {north.name} and {east.name} swapped? Exchange them."
    refuse(table, north, is_swapped, problem)
    problem = "is out of range. Give positions in decimal degrees (WGS84)."
    refuse(table, north, abs(latitude) > 90, problem)
    refuse(table, east, abs(longitude) > 180, problem)
    # Databases put a site at 0, 0, in the Atlantic, when they do not know where it is.
    return np.where((latitude == 0) & (longitude == 0), np.nan, latitude), longitude


def _ids(
    table: Table, kept: np.ndarray, name: str | None
) -> tuple[tuple[str, ...], np.ndarray, list[str]]:
    lines = table.lines_of(kept)
    column = table.find(*_ID) if name is None else table.chosen(name, "cells.id_column")
    if column is None:
        note = "Cells are named by their line numbers. To use a column, set cells.id_column."
        return tuple(map(str, lines)), np.zeros(len(kept), dtype=bool), [note]
    own = cell_ids(table, column)[kept].tolist()
    ids = own
    while unclear := {text for text, n in Counter(ids).items() if n > 1 or not text}:
        ids = [
            f"{text} (line {line})".strip() if text in unclear else text
            for text, line in zip(ids, lines, strict=True)
        ]
    renamed = [new for new, old in zip(ids, own, strict=True) if new != old]
    notes = [f"Cells are named by column {column.name}."]
    if renamed:
        notes.append(
            f"Added the line number to {rows.count(len(renamed), 'repeated or empty id')}, as in "
            f'"{renamed[0]}". To use another column, set cells.id_column.'
        )
    return tuple(ids), np.array(ids) != np.array(own), notes


def _azimuths_deg(
    table: Table, kept: np.ndarray, xy_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    azimuth_deg = np.full(len(kept), np.nan)
    if column := table.find(*_AZIMUTH):
        stated = numbers(table, column.without("°$|^omni.*"), is_small=True, allow_nan=True)
        is_kept = np.isin(np.arange(table.n_rows), kept)
        rows.check_range(table, column, np.where(is_kept, stated, np.nan), -180, 360)
        azimuth_deg = stated[kept] % 360

    at_position = defaultdict(list)
    for cell, position in enumerate(xy_m.tolist()):
        at_position[tuple(position)].append(cell)
    is_spread = np.zeros(len(kept), dtype=bool)
    for cells in (cells for cells in at_position.values() if len(cells) > 1):
        if column and not np.isnan(azimuth_deg[cells]).all():
            _refuse_other_carriers(table, column, kept[cells], azimuth_deg[cells])
        else:
            azimuth_deg[cells] = np.linspace(0, 360, len(cells), endpoint=False)
            is_spread[cells] = True

    n_omni = np.isnan(azimuth_deg).sum()
    notes = [
        *rows.note(n_omni, "Took {} with no azimuth as omnidirectional.", "cell"),
        *rows.note(
            is_spread.sum(),
            "Made evenly spread sectors of {} that share a position and have no azimuth.",
            "cell",
        ),
    ]
    return azimuth_deg, is_spread, notes


def _refuse_other_carriers(
    table: Table, column: Column, site_rows: np.ndarray, azimuth_deg: np.ndarray
) -> None:
    """Two cells of one carrier with the same antenna would only jam each other."""
    first_rows: dict[float | None, int] = {}
    for row, azimuth in zip(site_rows.tolist(), azimuth_deg, strict=True):
        first = first_rows.setdefault(None if np.isnan(azimuth) else azimuth, row)
        if first != row:
            raise table.cell_error(
                column,
                row,
                f"repeats the azimuth of line {table.line_of(first)} at the same position, so the "
                "list seems to hold several carriers. One is simulated: under [cells], pick it "
                f"with {_where_example(table, first, row)}.",
            )


def _where_example(table: Table, row: int, other_row: int) -> str:
    """The column with the fewest values that tells two rows apart is likely to be the carrier."""
    choices = []
    for column in table.columns():
        texts = labels(table, column)
        if texts[row] != texts[other_row] and not column.is_named("", *_ID, *LOAD_NAMES):
            choices.append((len(set(texts)), f'where = {{ "{column.name}" = "{texts[row]}" }}'))
    return min(choices)[1] if choices else "where, on a column that names the carrier"


def _loads(
    table: Table, kept: np.ndarray, name: str | None
) -> tuple[np.ndarray | None, np.ndarray, list[str]]:
    column = table.find(*LOAD_NAMES) if name is None else table.chosen(name, "cells.load_column")
    if column is None:
        return None, np.ones(len(kept), dtype=bool), []
    load = amounts(table, column)[kept]
    is_missing = np.isnan(load)
    if not load[~is_missing].any():
        raise table.error(
            f"column {column.name} gives no cell a load above 0. "
            "Fill it in, delete it, or set another cells.load_column."
        )
    median = np.nanmedian(load)
    notes = [
        f"Each cell's load comes from column {column.name}.",
        *rows.note(
            is_missing.sum(), f"Gave the median, {median:.4g}, to {{}} with no load.", "cell"
        ),
    ]
    return np.where(is_missing, median, load), is_missing, notes
