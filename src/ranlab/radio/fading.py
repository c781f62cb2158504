"""Rayleigh fading, correlated in time and frequency, read from one precomputed field.

The field spans distance and frequency. Each user crosses it on its own track, at its own speed,
so a gain costs one look-up, and can be asked for at any slot without stepping through the rest.
"""

from functools import lru_cache

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import scipy.fft
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, UInt32

from ranlab.core.arrays import look_up, real
from ranlab.core.noise import Noise

ROWS_PER_WAVELENGTH = 64
_ROW_BITS = 16
_FRACTION_BITS = 11
_LAP_SHIFT_BINS = 11  # A user who has crossed the field goes on this far to the side.
_KMH_PER_GHZ_HZ = 1e9 / 3.6 / 299_792_458


class Tracks(eqx.Module):
    """Each user's way across the field. Positions are fixed-point, so they never drift."""

    start: UInt32[Array, "users episodes"]
    stride: UInt32[Array, "users episodes"]
    first_bin: Int[Array, "users episodes"]

    def at(self, slot: ArrayLike) -> tuple[Array, Array]:
        """The row, and the column of the user's lowest frequency bin."""
        position = self.start + jnp.asarray(slot).astype(jnp.uint32) * self.stride
        rows = (position >> _FRACTION_BITS).astype(jnp.int32)
        return rows & (2**_ROW_BITS - 1), self.first_bin + (rows >> _ROW_BITS) * _LAP_SHIFT_BINS


class Fading(eqx.Module):
    """Power gains of mean 1.

    Amplitudes correlate as J₀(2π·f_D·τ) in time (Clarke) and as 1/(1 + j2π·Δf·σ_τ) in frequency
    (an exponential power delay profile).
    """

    field: Float[Array, "rows columns"]
    wavelengths_per_slot_kmh: Float[Array, ""]

    def __init__(
        self,
        *,
        bins: int,
        bin_hz: float,
        delay_spread_ns: float,
        carrier_ghz: float,
        slot_ms: float,
    ) -> None:
        columns = max(64, 1 << (bins + 32).bit_length())
        self.field = _field(columns, bin_hz * delay_spread_ns * 1e-9)
        self.wavelengths_per_slot_kmh = real(_KMH_PER_GHZ_HZ * carrier_ghz * slot_ms * 1e-3)

    def tracks(self, noise: Noise, speed_kmh: Float[Array, "users episodes"]) -> Tracks:
        rows_per_slot = speed_kmh * self.wavelengths_per_slot_kmh * ROWS_PER_WAVELENGTH
        return Tracks(
            start=noise.bits("fading start"),
            stride=jnp.round(rows_per_slot * 2**_FRACTION_BITS).astype(jnp.uint32),
            first_bin=noise.integer("fading bin", self.field.shape[1]),
        )

    def gain(self, row: Int[Array, "..."], column: Int[Array, "..."]) -> Float[Array, "..."]:
        columns = self.field.shape[1]
        index = row * columns + (column & (columns - 1))
        return look_up(self.field, index)


@lru_cache(maxsize=2)
def _field(columns: int, spread_in_bins: float) -> Array:
    """Sum plane waves of random phase. The result is periodic along both axes."""
    rows = 2**_ROW_BITS
    highest = rows // ROWS_PER_WAVELENGTH
    doppler = np.arange(-highest, highest + 1)
    edges = np.clip(np.append(doppler, highest + 1) - 0.5, -highest, highest)
    doppler_power = np.diff(np.arcsin(edges / highest))
    # Delays beyond one over the bin width alias, which leaves the profile exponential.
    # This decay gives the taps the right RMS spread even where that is less than one tap.
    variance = (columns * spread_in_bins) ** 2
    decay = 2 * variance / (2 * variance + 1 + np.sqrt(4 * variance + 1))
    delay_power = decay ** np.arange(columns)

    phases = np.random.default_rng(0).random((doppler.size, columns))
    waves = np.sqrt(np.outer(doppler_power, delay_power)) * np.exp(2j * np.pi * phases)
    waves = scipy.fft.fft(waves / np.linalg.norm(waves), axis=1)
    field = np.empty((rows, columns), np.float32)
    for first in range(0, columns, 16):  # A few columns at a time keep the peak memory low.
        spectrum = np.zeros((16, rows), np.complex64)
        spectrum[:, doppler] = waves[:, first : first + 16].T
        field[:, first : first + 16] = np.abs(scipy.fft.fft(spectrum, overwrite_x=True)).T ** 2
    return jnp.asarray(field)
