"""Channels and arrivals. They follow from the episode's key and the TTI, whatever a policy does."""

import math

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Key

from ranlab.core.noise import Noise
from ranlab.problems.nokia_tfra.schema import (
    BEST_EFFORT,
    CLASSES,
    CQI_EFFICIENCY,
    MAX_PACKET_BITS,
    NokiaScenario,
    of_class,
)
from ranlab.radio.mobility import back_and_forth

PerUser = Float[Array, "users episodes"]

_SIDE_M = 1000.0
_SPEED_MPS, _SPEED_STD_MPS = 1.36, 0.19
_LIGHT_MPS = 299_792_458
_SHADOWING_DB = 6
_INTERFERENCE_DBM = -105  # The original's thermal noise is 62 dB below this, so it is left out.
_SINR_GAP = 8
_MEAN_BEST_EFFORT_BITS = 20_000
_FIRST_ARRIVALS_MS = 8


def sinr_at_one_metre(scenario: NokiaScenario) -> float:
    """Linear, in free space, before shadowing."""
    wavelength_m = _LIGHT_MPS / (scenario.carrier_mhz * 1e6)
    over_interference = 10 ** ((scenario.eirp_dbm - _INTERFERENCE_DBM) / 10)
    return over_interference * (wavelength_m / (4 * math.pi)) ** 2


def cqi_of(efficiency: PerUser) -> Int[Array, "users episodes"]:
    return sum((efficiency > edge for edge in CQI_EFFICIENCY[:-1]), jnp.int32(0))


class Crowd(eqx.Module):
    """The users of each episode: who they are, and where they walk."""

    noise: Noise
    traffic_class: Int[Array, "users episodes"]
    start_m: Float[Array, "2 users episodes"]
    velocity_mps: Float[Array, "2 users episodes"]

    @staticmethod
    def draw(keys: Key[Array, " episodes"], users: int) -> "Crowd":
        noise = Noise.of(keys, users)
        heading = noise.uniform("heading", high=2 * math.pi)
        speed_mps = _SPEED_MPS + _SPEED_STD_MPS * noise.normal("speed")
        return Crowd(
            noise,
            traffic_class=jnp.argsort(noise.bits("class"), axis=0) % len(CLASSES),
            start_m=jnp.stack([noise.uniform(axis, high=_SIDE_M) for axis in "xy"]),
            velocity_mps=speed_mps * jnp.stack([jnp.cos(heading), jnp.sin(heading)]),
        )

    def efficiency(self, sinr_at_one_metre: Array, tti: Int[Array, ""]) -> PerUser:
        """The true spectral efficiency, in bit/s/Hz."""
        walked_m = self.start_m + self.velocity_mps * (tti / 1000)
        x_m, y_m = back_and_forth(walked_m, jnp.float32(_SIDE_M)) - _SIDE_M / 2
        shadowing = jnp.exp(math.log(10) / 10 * _SHADOWING_DB * self.noise.normal("shadow", tti))
        sinr = sinr_at_one_metre * shadowing / (x_m**2 + y_m**2)
        return jnp.minimum(jnp.log2(1 + sinr / _SINR_GAP), CQI_EFFICIENCY[-1])

    def first_arrival(self) -> Int[Array, "users episodes"]:
        return self.noise.integer("first arrival", _FIRST_ARRIVALS_MS)

    def packet(
        self, best_effort_gap_ms: Array, tti: Int[Array, ""]
    ) -> tuple[PerUser, Int[Array, "users episodes"]]:
        """Should a packet arrive in this TTI: its bits, and the TTIs until the next."""
        best_effort = self.traffic_class == BEST_EFFORT
        bits = jnp.minimum(self._geometric("size", tti, _MEAN_BEST_EFFORT_BITS), MAX_PACKET_BITS)
        gap_ms = self._geometric("gap", tti, best_effort_gap_ms)
        return (
            jnp.where(best_effort, bits, of_class("packet_bits", self.traffic_class)),
            jnp.where(best_effort, gap_ms, of_class("period_ms", self.traffic_class)).astype(int),
        )

    def _geometric(self, name: str, tti: Array, mean: Array | float) -> PerUser:
        """On 1, 2, 3 and so on."""
        return 1 + jnp.floor(self.noise.exponential(name, tti) / -jnp.log1p(-1 / mean))
