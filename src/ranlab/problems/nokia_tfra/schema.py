"""The numbers that define the task: those that are fixed, and those that a scenario may change."""

import math
from typing import Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int
from pydantic import Field

from ranlab.core.schema import Scenario

PRBS = 25
"""Steps in a TTI, which lasts 1 ms."""
PRB_SYMBOLS = 200
"""A PRB carries this many times the spectral efficiency, in bits."""
MAX_PACKET_BITS = 41_250

CQI_EFFICIENCY = (
    0.1523, 0.2344, 0.3770, 0.6016, 0.8770, 1.1758, 1.4766, 1.9141,
    2.4063, 2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547, 9.6,
)  # fmt: skip
"""The upper edge of each CQI's bin, in bit/s/Hz: TS 36.213 table 7.2.3-1, and the task's cap."""


class TrafficClass(NamedTuple):
    name: str
    budget_ms: float
    packet_bits: float
    period_ms: float


# In the order of the original's one-hot code. Best effort draws its sizes and gaps at random.
CLASSES = (
    TrafficClass("best-effort", 300, math.nan, math.nan),
    TrafficClass("delay-critical", 30, 200, 20),
    TrafficClass("video", 150, MAX_PACKET_BITS, 33),
    TrafficClass("voice", 100, 584, 20),
)
BEST_EFFORT = 0


def of_class(field: str, traffic_class: Int[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Each user's value of one of `TrafficClass`'s numbers."""
    return jnp.array([getattr(kind, field) for kind in CLASSES], jnp.float32)[traffic_class]


class NokiaScenario(Scenario):
    problem: Literal["nokia-tfra"]
    users: int = Field(32, ge=4, le=1024, multiple_of=len(CLASSES))
    """A quarter of them are in each class."""
    buffer_packets: int = Field(8, ge=1, le=64)
    """Per user. A packet that finds the buffer full is dropped."""
    steps: int = Field(65_536, ge=PRBS, le=100_000_000)
    """An episode's length in PRBs, of which 25 make a TTI of 1 ms."""
    eirp_dbm: float = Field(13.0, ge=-50, le=100)
    """The site's radiated power."""
    carrier_mhz: float = Field(2655.0, ge=100, le=100_000)
    """Sets the free-space loss."""
    best_effort_gap_ms: float = Field(10.0, ge=1, le=10_000)
    """The mean time between a best-effort user's packets."""
