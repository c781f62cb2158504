"""The mean SNR of the simulated users against TR 38.901."""

import numpy as np
import pytest
from scheduling.harness import faded, mean_snr_db, run, scenario, user
from scipy import stats

from ranlab.radio import link

USERS = 200


def snr_db(slots=(0,), **channel):
    """(slots, 12,800 users)."""
    return mean_snr_db(scenario(user(channel, count=USERS)), slots).reshape(len(slots), -1)


def uma_los_snr_db(distance_m):
    """Below the breakpoint, for the default 10 MHz cell."""
    loss_db = 28 + 22 * np.log10(np.hypot(distance_m, 23.5)) + 20 * np.log10(3.5)
    return 49 - loss_db - (-174 + 10 * np.log10(52 * 180e3) + 9)


def test_a_stated_range_of_snr_is_drawn_uniformly_and_kept():
    first, later = snr_db((0, 5000), **faded([6, 26]))
    assert stats.kstest(first, stats.uniform(6, 20).cdf).pvalue > 0.01
    np.testing.assert_array_equal(first, later)


def test_snr_follows_the_link_budget():
    found = snr_db(model="uma", distance_m=100, line_of_sight=True, shadowing=False, gain_db=-7)
    np.testing.assert_allclose(found, uma_los_snr_db(100) - 7, atol=0.01)


@pytest.mark.parametrize(
    ("model", "distance_m", "chance"),
    [
        ("uma", 100, 0.18 + 0.82 * np.exp(-100 / 63)),
        ("umi", 50, 0.36 + 0.64 * np.exp(-50 / 36)),
        ("rma", 800, np.exp(-0.79)),
        ("inh", 30, np.exp(-25 / 70.8)),
    ],
)
def test_the_share_of_users_in_line_of_sight_follows_the_formula(model, distance_m, chance):
    found = snr_db(model=model, distance_m=distance_m, shadowing=False)
    share = (found > found.max() - 0.1).mean()
    assert share == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize(
    ("model", "los", "std_db"),
    [("uma", True, 4), ("uma", False, 6), ("umi", False, 7.82), ("inh", True, 3)],
)
def test_shadowing_is_log_normal_about_the_path_loss(model, los, std_db):
    place = {"model": model, "distance_m": 100, "line_of_sight": los}
    shadow_db = (snr_db(**place) - snr_db(**place, shadowing=False))[0]
    assert shadow_db.std() == pytest.approx(std_db, rel=0.03)
    assert stats.kstest(shadow_db, stats.norm(0, std_db).cdf).statistic < 0.02


@pytest.mark.parametrize(("los", "correlation_m"), [(True, 37), (False, 50)])
def test_shadowing_decorrelates_along_the_path(los, correlation_m):
    place = {"model": "uma", "radius_m": 3000, "line_of_sight": los, "speed_kmh": 36}
    slots = (0, 100 * correlation_m)
    shadow_db = snr_db(slots, **place) - snr_db(slots, **place, shadowing=False)
    assert np.corrcoef(shadow_db)[0, 1] == pytest.approx(np.exp(-1), abs=0.03)


def test_moving_users_stay_evenly_spread_over_the_disc():
    place = {"model": "uma", "line_of_sight": True, "shadowing": False, "speed_kmh": 100}
    for found in snr_db((0, 60_000), **place):
        shares = [(found > uma_los_snr_db(290 * x)).mean() for x in (0.25, 0.5, 0.9, 1.001)]
        np.testing.assert_allclose(shares, [0.0625, 0.25, 0.81, 1], atol=0.015)


def test_a_late_joiner_starts_at_its_stated_distance():
    place = {"model": "uma", "distance_m": 20, "line_of_sight": True, "shadowing": False}
    place |= {
        "speed_kmh": 500,
        "fading": "none",
        "gain_db": float(link.snr_db_of_cqi(10, 1) - uma_los_snr_db(20)),
    }
    played = run(scenario(user(place, start_s=0.75)), alone=True)
    assert (played.view.cqi[750] == 10).all()
    assert not played.blocks.failed[750].any()
