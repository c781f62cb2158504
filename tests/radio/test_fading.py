"""Power gains of Rayleigh fading correlate as the square of their amplitudes' correlation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from ranlab.core.noise import Noise
from ranlab.core.seeds import Split, episode_keys
from ranlab.radio.fading import Fading


@jax.jit
def _gains(fading, noise, speed_kmh, slots, bins):
    row, column = fading.tracks(noise, jnp.full(noise.low.shape, speed_kmh)).at(
        slots[:, None, None]
    )
    return fading.gain(row[:, None], column[:, None] + bins[:, None, None])


def gains(slots, bins=1, users=20_000, speed_kmh=30.0, **carrier):
    """(slots, bins, users)."""
    usual = {"bin_hz": 720e3, "delay_spread_ns": 300, "carrier_ghz": 3.5, "slot_ms": 1}
    noise = Noise.of(episode_keys(0, Split.EVALUATION, 0, 1), users)
    fading = Fading(bins=bins, **usual | carrier)
    return np.asarray(_gains(fading, noise, speed_kmh, np.int32(slots), np.arange(bins)))[..., 0]


@pytest.mark.parametrize("delay_spread_ns", [0, 300])
def test_power_is_exponential_with_mean_one(delay_spread_ns):
    power = gains([0], delay_spread_ns=delay_spread_ns).ravel()
    assert power.mean() == pytest.approx(1, abs=0.02)
    assert stats.kstest(power, "expon").statistic < 0.015
    assert (power < 0.01).mean() == pytest.approx(0.01, rel=0.25)


@pytest.mark.parametrize(
    ("speed_kmh", "carrier_ghz", "slot_ms", "first_slot"),
    [(3.0, 3.5, 1, -2), (30.0, 3.5, 0.5, 0), (10.0, 28, 0.125, 600_000_000)],
)
def test_correlation_in_time_is_clarkes(speed_kmh, carrier_ghz, slot_ms, first_slot):
    lags = np.arange(120)
    power = gains(first_slot + lags, speed_kmh=speed_kmh, carrier_ghz=carrier_ghz, slot_ms=slot_ms)
    doppler_hz = speed_kmh / 3.6 * carrier_ghz / 0.299792458
    expected = special.j0(2 * np.pi * doppler_hz * lags * slot_ms / 1000) ** 2
    np.testing.assert_allclose(np.corrcoef(power[:, 0])[0], expected, atol=0.03)


@pytest.mark.parametrize(
    ("bins", "bin_hz", "spread_ns"),
    [(13, 720e3, 300), (13, 720e3, 30), (13, 720e3, 10), (13, 720e3, 0), (52, 180e3, 100)],
)
def test_correlation_in_frequency_is_that_of_an_exponential_profile(bins, bin_hz, spread_ns):
    power = gains([0], bins, bin_hz=bin_hz, delay_spread_ns=spread_ns)[0]
    expected = 1 / (1 + (2 * np.pi * np.arange(bins) * bin_hz * spread_ns * 1e-9) ** 2)
    np.testing.assert_allclose(np.corrcoef(power)[0], expected, atol=0.05)


def test_users_fade_independently():
    power = gains(np.arange(5000), users=100, speed_kmh=100.0)[:, 0]
    pairs = np.corrcoef(power.T)[np.triu_indices(100, 1)]
    assert abs(pairs.mean()) < 0.002
    assert (np.abs(pairs) > 0.1).mean() < 0.002
    assert power[:, :8].max(1).mean() == pytest.approx(sum(1 / n for n in range(1, 9)), rel=0.02)


def test_a_user_at_rest_keeps_its_channel():
    first, later = gains([0, 1_000_000], speed_kmh=0.0)
    np.testing.assert_array_equal(first, later)
