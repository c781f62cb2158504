"""Traces as channels and as traffic. In each file, a value tells where it came from."""

import numpy as np
import pytest
from scheduling.harness import arrivals, faded, mean_snr_db, run, scenario, user

from ranlab.core.errors import InputError
from ranlab.core.seeds import Split
from ranlab.experiment.provenance import describe_inputs
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.radio.link import snr_db_of_cqi

SLOTS = range(1000)


@pytest.fixture
def trace(tmp_path):
    def write(column, time_s, values):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        rows = np.column_stack(np.broadcast_arrays(time_s, values))
        np.savetxt(path, rows, "%.10g", ",", header=f"time_s,{column}", comments="")
        return {"model": "trace", "path": path}

    return write


@pytest.fixture
def ramp(trace):
    """The SNR in dB is the time in seconds."""
    return lambda time_s: trace("snr_db", time_s, time_s)


@pytest.fixture
def numbered(trace):
    """A packet's size in bytes is its line number."""
    return lambda time_s: trace("size_bytes", time_s, np.arange(len(time_s)) + 1)


def sizes_per_user(burst, index=0):
    return [bits[bits > 0] // 8 for bits in burst.bits[:, index].T]


def test_a_channel_follows_the_file_from_each_users_own_start(ramp):
    found = mean_snr_db(scenario(user(ramp(np.arange(201) / 10))), SLOTS)[:, 0]
    expected = np.minimum(found[0] + np.arange(1000)[:, None] / 1000, 20)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert found[0].min() < 2 and found[0].max() > 17


def test_a_channel_window_never_crosses_a_gap(trace):
    time_s = np.arange(30) / 10
    drive = trace("snr_db", [*time_s, *time_s + 86_400], [5] * 30 + [25] * 30)
    found = mean_snr_db(scenario(user(drive)), SLOTS)[:, 0].round(3)
    assert not np.ptp(found, axis=0).any()
    assert set(found[0]) == {5, 25}


def test_training_and_evaluation_share_no_part_of_a_channel(ramp):
    cell = scenario(user(ramp(np.arange(200) / 10)))
    training, evaluation = (mean_snr_db(cell, SLOTS, s) for s in (Split.TRAINING, Split.EVALUATION))
    assert 13 < training.max() < evaluation.min() < 14.5


def test_a_short_channel_is_played_back_and_forth_and_the_report_says_so(ramp):
    cell = scenario(user(ramp(np.arange(4) / 10)))
    found = mean_snr_db(cell, SLOTS)
    np.testing.assert_allclose([found.min(0), found.max(0) - 0.3], 0, atol=2e-3)
    assert np.abs(np.diff(found, axis=0)).max() < 1.1e-3
    [notes] = SCHEDULING.setup(cell, None).inputs.values()
    assert "back and forth" in notes[-1]


def test_groups_keep_their_own_channel_traces(trace):
    first = trace("snr_db", np.arange(50) / 10, 3)
    second = trace("snr_db", np.arange(7), 17)
    cell = scenario(user(first), user(faded(9)), user(second), user(first))
    np.testing.assert_allclose(mean_snr_db(cell, SLOTS) - np.c_[[3, 9, 17, 3]], 0, atol=1e-3)


def test_traffic_follows_the_file_in_order_and_in_time(numbered):
    time_ms = np.cumsum(np.random.default_rng(0).integers(1, 20, 1000))
    burst = arrivals(scenario(user(traffic=numbered(time_ms / 1000))), 1000)
    for packets, sizes in zip(burst.packets[:, 0].T, sizes_per_user(burst), strict=True):
        assert (np.diff(sizes) == 1).all()
        np.testing.assert_array_equal(np.diff(np.flatnonzero(packets)), np.diff(time_ms[sizes - 1]))
    assert len({sizes[0] for sizes in sizes_per_user(burst)}) > 50


def test_a_traffic_window_never_crosses_a_gap(numbered):
    time_s = np.arange(150) / 100
    burst = arrivals(scenario(user(traffic=numbered([*time_s, *time_s + 86_400]))), 1000)
    halves = {tuple(np.unique(sizes > 150)) for sizes in sizes_per_user(burst)}
    assert halves == {(False,), (True,)}


def test_training_and_evaluation_share_no_packet(numbered):
    cell = scenario(user(traffic=numbered(np.arange(1000) / 100)))
    training, evaluation = (
        np.concatenate(sizes_per_user(arrivals(cell, 1000, split)))
        for split in (Split.TRAINING, Split.EVALUATION)
    )
    assert 650 < training.max() < evaluation.min() < 750


def test_short_traffic_is_looped_at_its_own_rate(numbered):
    burst = arrivals(scenario(user(traffic=numbered(np.arange(10) / 100))), 1000)
    for sizes in sizes_per_user(burst):
        np.testing.assert_array_equal(sizes, (sizes[0] - 1 + np.arange(100)) % 10 + 1)


def test_groups_keep_their_own_traffic_traces_and_scales(trace):
    sparse = trace("size_bytes", np.arange(300) / 100, 100)
    dense = trace("size_bytes", np.arange(8000) / 4000, 7)
    groups = sparse, dense, sparse | {"scale": 2.5}
    burst = arrivals(scenario(*(user(traffic=traffic) for traffic in groups)), 1000)
    assert (burst.packets.sum(0) == np.c_[[100, 4000, 100]]).all()
    assert (burst.bits.sum(0) / 8 == np.c_[[10_000, 28_000, 25_000]]).all()


def together(*traces):
    return {"model": "trace", "path": [trace["path"] for trace in traces]}


def test_each_of_several_channel_files_is_split_and_keeps_its_own_quantity(trace):
    time_s = np.arange(100)
    first = trace("snr_db", time_s, np.where(time_s < 70, 1, 2))
    second = trace("cqi", time_s / 4, np.where(time_s < 70, 9, 12))
    cell = scenario(user(together(first, second)))
    for split, snr_db, cqi in (Split.TRAINING, 1, 9.0), (Split.EVALUATION, 2, 12.0):
        found = np.unique(mean_snr_db(cell, split=split).round(3))
        np.testing.assert_allclose(found, [snr_db, snr_db_of_cqi(np.array(cqi), 1)], atol=1e-2)


def test_each_of_several_traffic_files_is_split(trace):
    index = np.arange(1000)
    files = [trace("size_bytes", index / 100, size + (index >= 700)) for size in (10, 20)]
    cell = scenario(user(traffic=together(*files)))
    found = np.concatenate(sizes_per_user(arrivals(cell, 1000, Split.EVALUATION)))
    assert set(found) == {11, 21}


def test_a_file_with_nothing_to_replay_is_named_and_left_out_but_a_broken_one_refused(trace):
    good, broken = (trace("cqi", np.arange(9), cqi) for cqi in (7, 99))
    blank, other = (trace("cqi", [0], 7) for _ in range(2))
    inputs = describe_inputs(SCHEDULING.setup(scenario(user(together(good, blank))), None).inputs)
    assert [file.path for file in inputs] == [str(good["path"]), str(blank["path"])]
    assert inputs[1].notes[0].startswith("Left out: no two values of cqi")
    with pytest.raises(InputError, match=rf"{blank['path'].name}: no two .* of the 2 files"):
        SCHEDULING.setup(scenario(user(together(blank, other))), None)
    with pytest.raises(InputError, match=broken["path"].name):
        SCHEDULING.setup(scenario(user(together(good, broken))), None)


@pytest.mark.parametrize("layers", [1, 2])
def test_the_cell_reports_a_traces_cqi_and_has_room_for_its_densest_burst(trace, layers):
    drive = trace("cqi", np.arange(10), 9) | {"fading": "none"}
    time_ms = (100 * np.arange(50)[:, None] + np.arange(12)).ravel()
    frames = trace("size_bytes", time_ms / 1000, 4000)
    played = run(scenario(user(drive, frames, delay_budget_ms=60), layers=layers), alone=True)
    assert (played.view.cqi == 9).all()
    assert (played.metric("deadline_miss_rate") == 0).all()
    np.testing.assert_allclose(played.metric("offered_mbps"), 120 * 4000 * 8 / 1e6, rtol=0.1)
