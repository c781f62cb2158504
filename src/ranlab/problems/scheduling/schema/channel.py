"""A group's `channel` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ranlab.core.schema import Between, FilePaths, Span, Table
from ranlab.radio.propagation import ENVIRONMENTS, Environment


class _Channel(Table):
    model: str
    speed_kmh: Annotated[Span, Between(0, 500)] = (3, 3)
    """Sets the Doppler spread."""
    fading: Literal["rayleigh", "none"] = "rayleigh"
    """Fast fading on top of the mean: "rayleigh" or "none"."""


class SnrChannel(_Channel):
    model: Literal["snr"]
    """Other models: "uma", "umi", "rma", "inh", "trace"."""
    snr_db: Annotated[Span, Between(-60, 80)]
    """The mean SNR. A pair is drawn per user and episode."""


class PathLossChannel(_Channel):
    model: Literal["uma", "umi", "rma", "inh"]
    """A TR 38.901 scenario. Users move in straight lines and turn round at the edge."""
    radius_m: Annotated[float, Field(gt=0)] | None = None
    """Users spread evenly over this disc. Unset: 290 (uma), 115 (umi), 1000 (rma), 15 (inh)."""
    distance_m: Annotated[Span, Between(0, 5000)] | None = None
    """Where users start, if not spread evenly."""
    line_of_sight: bool | None = None
    """Unset: drawn by distance, and changing as the user moves."""
    shadowing: bool = True
    """Log-normal, and correlated along the user's path."""
    tx_power_dbm: Annotated[float, Field(ge=-30, le=90)] | None = None
    """Over the whole carrier. Unset: 49 (uma, rma), 44 (umi), 24 (inh)."""
    gain_db: Annotated[float, Field(ge=-100, le=100)] = 0
    """Antenna gains less any wall or body loss."""
    noise_figure_db: Annotated[float, Field(ge=0, le=30)] = 9
    """Of the user's receiver."""
    bs_height_m: Annotated[float, Field(ge=2, le=150)] | None = None
    """Unset: 25 (uma), 10 (umi), 35 (rma), 3 (inh)."""
    ut_height_m: Annotated[float, Field(ge=1.1, le=22.5)] = 1.5
    """Of the user's antenna."""

    @property
    def environment(self) -> Environment:
        return ENVIRONMENTS[self.model]

    @property
    def edge_m(self) -> float:
        farthest_m = self.distance_m[1] if self.distance_m else 0
        return self.radius_m or max(self.environment.typical_radius_m, farthest_m)

    @model_validator(mode="after")
    def _check_distances(self) -> Self:
        least, most = self.environment.min_distance_m, self.environment.max_distance_m
        if not least <= self.edge_m <= most:
            raise ValueError(
                f"the {self.model} formulas hold from {least:g} to {most:g} m, "
                f"but the cell reaches {self.edge_m:g} m"
            )
        if self.distance_m and self.distance_m[1] > self.edge_m:
            raise ValueError(f"distance_m must lie within radius_m ({self.edge_m:g})")
        return self


class TraceChannel(_Channel):
    model: Literal["trace"]
    """The mean follows a file of CQI or SNR over time."""
    path: FilePaths
    """A file, a pattern such as "logs/*.csv", or a list of them. Relative to this file."""
    user: str | int | None = None
    """One user of a file that holds several. Unset: all of them."""
    snr_unit: Literal["db", "linear"] | None = None
    """Needed only where the file leaves it open."""
    cqi_table: Literal[1, 2, 3] = 1
    """The table that the file's CQIs refer to."""


Channel = Annotated[SnrChannel | PathLossChannel | TraceChannel, Field(discriminator="model")]
