"""The network against a plain NumPy statement of the same model."""

import numpy as np
import pytest
from balancing.networks import at, history, simulator
from manual import snippets
from scipy import stats

from ranlab import InputError

ELEMENTS_PER_S = 25 * 132 * 1000


def test_rsrp_and_load_follow_the_link_budget():
    network = simulator({"radio.shadowing": False}).network
    states, outcomes, position_m, _ = history(network)
    state, (x_m, y_m) = at(50, states), position_m[49]
    cells = state.place.layout.antennas
    distance_km = np.hypot(x_m - cells.x_m[:, None], y_m - cells.y_m[:, None]) / 1000
    rsrp_dbm = 46 - 10 * np.log10(300) - 128.1 - 37.6 * np.log10(np.maximum(distance_km, 0.035))
    np.testing.assert_allclose(state.links.rsrp_dbm, rsrp_dbm, atol=0.01)

    power_mw = 10 ** (rsrp_dbm.astype(float) / 10)
    own_mw = power_mw[state.users.cell, np.arange(200)]
    noise_mw = 10 ** ((-174 + 9) / 10) * 15e3
    sinr = own_mw / (noise_mw + 0.48 * (power_mw.sum(0) - own_mw))
    efficiency = np.clip(np.log2(1 + sinr / 10**0.23), 0.1523, 5.5547)
    load = np.bincount(state.users.cell, 80e3 / efficiency / ELEMENTS_PER_S, 6)
    np.testing.assert_allclose(outcomes.load[50], load, rtol=2e-3)


def test_shadowing_has_its_deviation_and_follows_the_place():
    plain, shadowed = (
        np.stack([history(network, episode)[0].links.rsrp_dbm for episode in range(8)])
        for network in (simulator({"radio.shadowing": on}).network for on in (False, True))
    )
    shadow_db = shadowed - plain
    assert shadow_db.std() == pytest.approx(8, abs=0.4) and abs(shadow_db.mean()) < 0.5
    # 25 steps are 25 m, half the correlation distance.
    later = np.corrcoef(shadow_db[:, 1].ravel(), shadow_db[:, 26].ravel())[0, 1]
    assert later == pytest.approx(np.exp(-0.5), abs=0.1)


def test_the_world_does_not_depend_on_the_offsets():
    network = simulator().network
    plain, pushed = history(network), history(network, offset_db=6)
    np.testing.assert_array_equal(plain[0].links.rsrp_dbm, pushed[0].links.rsrp_dbm)
    assert (plain[0].users.cell != pushed[0].users.cell).any()
    assert (plain[2] != history(network, episode=1)[2]).any()


def test_a_seed_fixes_the_place_but_not_the_users():
    network = simulator({"cells.seed": 3}).network
    first, second = history(network), history(network, episode=1)
    np.testing.assert_array_equal(first[0].place.terrain, second[0].place.terrain)
    np.testing.assert_array_equal(*(h[0].place.layout.antennas.x_m for h in (first, second)))
    assert (first[2] != second[2]).all()


def test_users_walk_at_their_speed_and_stay_evenly_spread():
    network = simulator({"users.speed_kmh": 72}).network
    position_m = np.stack([history(network, episode)[2] for episode in range(8)])
    assert position_m.min() >= 0 and position_m.max() <= 1000
    assert np.median(np.linalg.norm(np.diff(position_m, axis=1), axis=2)) == pytest.approx(20, 1e-3)
    assert stats.kstest(position_m[:, -1].ravel() / 1000, "uniform").pvalue > 0.01


def test_a_hotspot_keeps_its_users_and_drifts():
    spot = {"share": 0.5, "radius_m": 40, "speed_kmh": 7.2, "at": [500, 400]}
    crowd_m = history(simulator({"hotspots": [spot]}).network)[2][..., :100]
    centre_m = crowd_m.mean(-1)
    assert np.linalg.norm(centre_m[0] - [500, 400]) < 10
    assert np.linalg.norm(centre_m[-1] - centre_m[0]) == pytest.approx(198, abs=10)
    assert np.linalg.norm(crowd_m - centre_m[..., None], axis=1).max() < 50


def test_mean_load_sets_the_demand():
    outcomes = history(simulator({"users.mean_load": 0.3}).network)[1]
    assert outcomes.load[0].mean() == pytest.approx(0.3, rel=1e-4)


def test_demand_that_does_not_fit_is_blocked():
    states, outcomes, *_ = history(simulator({"users.mean_load": 1.5}).network)
    users = np.bincount(states.users.cell[0], minlength=6)
    overflow = (users * (1 - 1 / np.maximum(outcomes.load[0], 1))).sum() / 200
    assert overflow > 0.3 and (outcomes.blocked_kbps / outcomes.demand_kbps)[0] == pytest.approx(
        overflow, abs=1e-3
    )


def test_users_out_of_coverage_count_as_blocked_at_any_load():
    faint = {"radio.tx_power_dbm": -30, "users.demand_kbps": 1}
    outcomes = history(simulator(faint).network)[1]
    assert outcomes.load.max() < 0.2 and outcomes.blocked_kbps.min() / 200 > 0.8


@pytest.fixture(scope="module")
def city():
    """Two steps of each of the day's six periods, with 16 cells measured and with all."""
    short = {"duration_s": 12, "warmup_s": 0, "hotspots": None, "users.mean_load": None}
    networks = [simulator(short | {"radio.measured_cells": n}, "city").network for n in (16, 108)]
    return networks[0], *(history(network, steps=12) for network in networks)


def test_measuring_the_strongest_cells_alone_gives_nearly_the_same_loads(city):
    _, near, whole = city
    assert (near[0].users.cell == whole[0].users.cell).mean() > 0.96
    assert near[1].load.mean() == pytest.approx(whole[1].load.mean(), rel=0.06)


def test_the_loads_follow_the_load_column_and_the_profile(city):
    network, (_, outcomes, *_), _ = city
    assert np.corrcoef(outcomes.load.mean(0), network.measured_load)[0, 1] > 0.7
    np.testing.assert_allclose(outcomes.demand_kbps[::2], 2000 * 80 * network.day.levels, 1e-4)


def test_the_documented_offsets_apply_both_ways(tmp_path):
    (tmp_path / "now.csv").write_text(snippets("scenarios/data", "csv")[2])
    network = simulator({"offsets.path": str(tmp_path / "now.csv")}, "city").network
    first, second = network.layout.way[[0, 1], [1, 2]]
    assert network.configured_db[:, first].tolist() == [-3] * 3 + [6] * 3
    assert (network.configured_db[:, second] == 2).all()
    assert np.count_nonzero(network.configured_db) == 12
    with (tmp_path / "now.csv").open("a") as file:
        file.write("S01C,S01B,,,0\n")
    with pytest.raises(InputError, match="line 5: the offset from S01C to S01B must be minus"):
        simulator({"offsets.path": str(tmp_path / "now.csv")}, "city")


def test_a_hexagonal_grid_has_its_spacing_and_sectors():
    cells = {"model": "hexagonal", "spacing_m": 300, "sectors": 3}
    layout = simulator({"cells": cells, "radio.measured_cells": 21}).network.layout
    sites = np.unique(np.stack([layout.antennas.x_m, layout.antennas.y_m], 1), axis=0)
    np.testing.assert_allclose(
        np.sort(np.hypot(*(sites - sites.mean(0)).T)), [0] + [300] * 6, atol=0.01
    )
    np.testing.assert_allclose(np.reshape(layout.antennas.facing, (2, 7, 3)).sum(-1), 0, atol=1e-6)
    a, b = layout.pairs
    np.testing.assert_array_equal(layout.way[a, b], np.arange(len(a)))
    np.testing.assert_array_equal(layout.way[b, a], len(a) + np.arange(len(a)))
    assert (layout.way < 2 * len(a)).sum() == 2 * len(a) and layout.way.max() == 2 * len(a)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"users.count": 400_000}, "limit of 1,000,000 links"),
        ({"hotspots": [{"share": 0.7}, {"share": 0.7}]}, "more than 1"),
        ({"hotspots": [{"share": 0.1, "at": [-37.8, 144.9]}]}, "outside the area"),
        ({"offsets.max_db": 10}, "drop_margin_db"),
        ({"offsets.max_db": 7}, "offsets.max_db"),
        ({"offsets.period_s": 400}, "duration_s must be at least 400"),
        ({"radio.bandwidth_mhz": 7}, "bandwidth_mhz"),
        ({"cells": {"model": "hexagonal"}, "users.count": 5}, "too few for 7 cells"),
        ({"cells.count": 1}, "cells.count"),
        ({"cells.rings": 2}, "unknown key 'rings' for the model 'random'"),
    ],
)
def test_bad_scenarios_name_the_cause(overrides, words):
    with pytest.raises(InputError, match=words):
        simulator(overrides)
