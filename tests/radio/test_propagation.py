import math

import jax
import numpy as np
import pandas as pd
import pytest

from ranlab.radio.propagation import ENVIRONMENTS, noise_dbm


def test_path_loss_matches_the_reference(reference_data):
    for row in pd.read_csv(reference_data / "3gpp/tr38901_pathloss.csv").itertuples():
        loss_db = ENVIRONMENTS[row.scenario.lower()].path_loss_db(
            row.d2d_m, row.condition == "LOS", row.fc_ghz, row.h_bs_m, row.h_ut_m
        )
        assert float(loss_db) == pytest.approx(row.pathloss_db_ns3, abs=2e-4), row
        assert float(loss_db) == pytest.approx(row.pathloss_db_formula, abs=2e-4), row


@pytest.mark.parametrize("carrier_ghz", [0.7, 3.5, 28])
@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_loss_rises_without_a_jump_and_is_least_in_sight(name, carrier_ghz):
    place = ENVIRONMENTS[name]
    distance_m = np.geomspace(place.min_distance_m, place.max_distance_m, 1000)
    los = np.array([[True], [False]])
    loss_db = jax.jit(place.path_loss_db)(distance_m, los, carrier_ghz, place.bs_height_m, 1.5)
    steps_db = np.diff(loss_db)
    assert steps_db.min() > 0
    assert steps_db.max() < 0.15
    assert (loss_db[0] <= loss_db[1]).all()


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_a_user_at_the_antenna_is_in_sight_with_a_finite_loss(name):
    place = ENVIRONMENTS[name]
    assert place.los_probability(0, 1.5) == 1
    assert np.isfinite(place.path_loss_db(0, True, 3.5, place.bs_height_m, place.bs_height_m))


@pytest.mark.parametrize(
    ("name", "distance_m", "ut_height_m", "expected"),
    [
        ("uma", 18, 22, 1),
        ("uma", 100, 1.5, 0.18 + 0.82 * math.exp(-100 / 63)),
        ("uma", 100, 23, (0.18 + 0.82 * math.exp(-100 / 63)) * (1 + 1.25 * math.exp(-2 / 3))),
        ("umi", 36, 1.5, 0.5 + 0.5 / math.e),
        ("rma", 1010, 1.5, 1 / math.e),
        ("inh", 40.4, 1.5, math.exp(-0.5)),
        ("inh", 100, 1.5, 0.54 * math.exp(-51 / 211.7)),
    ],
)
def test_los_probability_follows_its_formula(name, distance_m, ut_height_m, expected):
    probability = jax.jit(ENVIRONMENTS[name].los_probability)(distance_m, ut_height_m)
    assert float(probability) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "expected_db"),
    [("uma", [4, 4, 6]), ("umi", [4, 4, 7.82]), ("rma", [4, 6, 8]), ("inh", [3, 3, 8.03])],
)
def test_shadowing_widens_out_of_sight_and_past_the_rural_breakpoint(name, expected_db):
    distance_m, los = np.array([100, 4000, 100]), np.array([True, True, False])
    std_db = jax.jit(ENVIRONMENTS[name].shadow_std_db)(distance_m, los, 3.5, 35, 1.5)
    np.testing.assert_allclose(std_db, expected_db, rtol=1e-6)


def test_noise_in_ten_megahertz():
    assert noise_dbm(10e6, noise_figure_db=9) == pytest.approx(-95)
