"""From the `[cells]` table to the cells' names and places, and the users' homes."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ranlab.core.errors import InputError
from ranlab.data.sites import Sites, read_sites
from ranlab.problems.balancing.schema import (
    BalancingScenario,
    HexagonalCells,
    ListedCells,
    RandomCells,
)


@dataclass(frozen=True)
class Placement:
    ids: tuple[str, ...]
    size_m: tuple[float, float]
    xy_m: np.ndarray | None = None
    """A row per cell, or `None` where each episode draws its own."""
    azimuth_deg: np.ndarray | None = None
    """NaN for an omnidirectional cell."""
    demand: np.ndarray | None = None
    """Each cell's weight as a home for users, or `None` where they roam the whole area."""
    is_measured: bool = False
    """The demand is a load column, which the simulated loads should match."""
    sites: Sites | None = None
    """The list that the cells come from."""

    def project(self, first: float, second: float) -> tuple[float, float]:
        """From the coordinates in which the scenario states a place."""
        return self.sites.project(first, second) if self.sites else (first, second)


def place_cells(scenario: BalancingScenario) -> Placement:
    match cells := scenario.cells:
        case RandomCells():
            return Placement(_numbered(cells.count), (cells.width_m, cells.height_m))
        case HexagonalCells():
            return _hexagonal(cells)
        case ListedCells():
            return _listed(cells)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _hexagonal(cells: HexagonalCells) -> Placement:
    reach = range(-cells.rings, cells.rings + 1)
    axial = np.array([(q, r) for r in reach for q in reach if abs(q + r) <= cells.rings])
    xy_m = cells.spacing_m * axial @ np.array([[1, 0], [0.5, math.sqrt(3) / 2]])
    half_m = xy_m.max(0) + cells.spacing_m / 2
    azimuth_deg = np.tile([30, 150, 270] if cells.sectors == 3 else [np.nan], len(xy_m))
    xy_m = np.repeat(xy_m + half_m, cells.sectors, axis=0)
    # The area is a rectangle and the grid is not, so roaming users would crowd the outer cells.
    demand = np.ones(len(xy_m))
    return Placement(_numbered(len(xy_m)), tuple(2 * half_m), xy_m, azimuth_deg, demand)


def _listed(cells: ListedCells) -> Placement:
    sites = read_sites(
        cells.path,
        area=cells.area and tuple(cells.area),  # type: ignore[arg-type]
        where=cells.where,
        id_column=cells.id_column,
        load_column=cells.load_column,
    )
    demand = np.ones(len(sites.ids)) if sites.load is None else sites.load
    if cells.spread == "sites" and not demand.any():
        raise InputError(f'{cells.path}: every load is zero. Set cells.spread = "area".')
    return Placement(
        ids=sites.ids,
        size_m=sites.size_m,
        xy_m=sites.xy_m,
        azimuth_deg=sites.azimuth_deg,
        demand=demand if cells.spread == "sites" else None,
        is_measured=cells.spread == "sites" and sites.load is not None,
        sites=sites,
    )


def facing(azimuth_deg: np.ndarray) -> np.ndarray:
    """A row per cell: a unit vector east and north, or zero."""
    angle = np.radians(azimuth_deg)
    return np.nan_to_num(np.stack([np.sin(angle), np.cos(angle)], 1))


def grounds(placement: Placement) -> tuple[np.ndarray, np.ndarray]:
    """The centre and radius of a circle over each cell's ground."""
    assert placement.xy_m is not None and placement.azimuth_deg is not None
    sites = np.unique(placement.xy_m, axis=0)
    # Three neighbours, so that two masts across a street do not shrink each other to nothing.
    others = range(2, min(4, len(sites)) + 1)
    spacing_m = np.full(len(placement.xy_m), min(placement.size_m) / 2)
    if others:
        spacing_m = KDTree(sites).query(placement.xy_m, others)[0].mean(1)
    ahead = facing(placement.azimuth_deg)
    radius_m = spacing_m * np.where(ahead.any(1), 1 / 3, 1 / math.sqrt(3))
    return placement.xy_m + ahead * radius_m[:, None], radius_m


def homes(demand: np.ndarray, users: int) -> np.ndarray:
    """Each user's home cell. Their numbers are in step with the cells' demand."""
    return np.searchsorted(np.cumsum(demand) / demand.sum(), (np.arange(users) + 0.5) / users)
