"""The ground that a site list covers: from degrees to metres, and cropping."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ranlab.data import rows
from ranlab.data.table import Table

MAX_CELLS = 3_000
MAX_WIDTH_M = 100_000.0

_WGS84_RADIUS_M = 6_378_137.0
_WGS84_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3
_MARGIN_RANGE_M = (25.0, 5_000.0)
_LONE_SITE_MARGIN_M = 250.0


@dataclass(frozen=True)
class Area:
    """A box in degrees, laid flat at WGS84's scale for its middle latitude.

    North stays up everywhere, so azimuths need no correction. The price is an error in east-west
    distances at the edge: below 60 degrees of latitude, at most 0.014% for each km of height.
    """

    south: float
    west: float
    north: float
    east: float  # less than `west` across the antimeridian

    @classmethod
    def bounding(cls, latitude: np.ndarray, longitude: np.ndarray) -> "Area":
        east_of_first = _wrapped(longitude - longitude[0])
        west, east = longitude[east_of_first.argmin()], longitude[east_of_first.argmax()]
        return cls(latitude.min(), west, latitude.max(), east)

    @property
    def m_per_deg(self) -> np.ndarray:
        """East and north, from the ellipsoid's two radii of curvature."""
        middle = np.radians((self.south + self.north) / 2)
        w = 1 - _WGS84_ECCENTRICITY_SQUARED * np.sin(middle) ** 2
        radii = np.array([np.cos(middle), (1 - _WGS84_ECCENTRICITY_SQUARED) / w]) / np.sqrt(w)
        return np.radians(_WGS84_RADIUS_M * radii)

    @property
    def width_deg(self) -> float:
        return self.east - self.west + 360 * (self.east < self.west)

    @property
    def size_m(self) -> np.ndarray:
        return self.m_per_deg * [self.width_deg, self.north - self.south]

    def xy_m(self, latitude: np.ndarray | float, longitude: np.ndarray | float) -> np.ndarray:
        east_deg = _wrapped(np.asarray(longitude) - self.west)
        return self.m_per_deg * np.stack([east_deg, np.subtract(latitude, self.south)], axis=-1)

    def degrees(self, xy_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The latitudes and longitudes that `xy_m` gives these positions for."""
        east_deg, north_deg = (xy_m / self.m_per_deg).T
        return self.south + north_deg, _wrapped(self.west + east_deg)

    def holds(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        is_between = (longitude - self.west) % 360 <= self.width_deg
        return is_between & (latitude >= self.south) & (latitude <= self.north)

    def grown(self, margin_m: float) -> "Area":
        east_deg, north_deg = margin_m / self.m_per_deg
        west, east = _wrapped(np.array([self.west - east_deg, self.east + east_deg]))
        return Area(self.south - north_deg, west, self.north + north_deg, east)

    def extent(self) -> str:
        return "{:,.1f} km by {:,.1f} km".format(*self.size_m / 1000)


def crop(
    table: Table,
    latitude: np.ndarray,
    longitude: np.ndarray,
    area: tuple[float, float, float, float] | None,
) -> tuple[Area, np.ndarray]:
    """The area to simulate, and a mask of the cells inside it."""
    box = Area(*area) if area else Area.bounding(latitude, longitude)
    inside = box.holds(latitude, longitude)
    subject = "cells.area" if area else "the list"
    is_ordered = -90 <= box.south < box.north <= 90 and 0 < box.width_deg < 180
    if area and not (is_ordered and max(abs(box.west), abs(box.east)) <= 180):
        problem = "cells.area is not [south, west, north, east] in degrees"
    elif not inside.any() and box.holds(longitude, latitude).any():
        raise table.error(
            "cells.area holds no cell, but would with latitude and longitude swapped. "
            "Check the two columns, and that the area is [south, west, north, east]."
        )
    elif inside.sum() < 2:
        problem = f"{subject} holds {rows.count(inside.sum(), 'cell')}, and at least 2 are needed"
    elif box.size_m.max() > MAX_WIDTH_M:
        problem = f"{subject} spans {box.extent()}, past the limit of {MAX_WIDTH_M / 1000:g} km"
    elif inside.sum() > MAX_CELLS:
        problem = f"{subject} holds {inside.sum():,} cells, past the limit of {MAX_CELLS:,}"
    else:
        return box if area else box.grown(_margin_m(box.xy_m(latitude, longitude))), inside
    raise table.error(f"{problem}. {suggestion(latitude, longitude, inside)}")


def _margin_m(xy_m: np.ndarray) -> float:
    """Half the usual distance to the nearest site, so that the outer cells have ground to serve."""
    positions_m = np.unique(xy_m, axis=0)
    if len(positions_m) == 1:
        return _LONE_SITE_MARGIN_M
    spacing_m = np.median(KDTree(positions_m).query(positions_m, k=2)[0][:, 1])
    return float(np.clip(spacing_m / 2, *_MARGIN_RANGE_M))


def suggestion(
    latitude: np.ndarray, longitude: np.ndarray, preferred: np.ndarray, most: int = MAX_CELLS
) -> str:
    """An area that would load, round the densest part of the preferred cells, or of them all."""
    points = np.stack([latitude, longitude], axis=1)
    points = points[preferred] if preferred.sum() > 1 else points
    tile = np.unique(np.floor(points * 10) @ [3601, 1], return_inverse=True)[1]  # 0.1° squares
    centre = np.median(points[tile == np.bincount(tile).argmax()], axis=0)
    for reach_m in (2_000, 1_000, 500, 200, 5_000, 20_000, 49_000):
        box = Area(*centre, *centre).grown(reach_m)
        edges = [round(float(edge), 4) for edge in (box.south, box.west, box.north, box.east)]
        n_cells = Area(*edges).holds(latitude, longitude).sum()
        if 2 <= n_cells <= most:
            return f"Under [cells], area = {edges} would hold {n_cells:,} cells."
    return f"List 2 to {most:,} cells of one town, or pick them with cells.where."


def _wrapped(longitude: np.ndarray) -> np.ndarray:
    return longitude - 360 * np.round(longitude / 360)
