import json
import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from balancing.networks import simulator

import ranlab
from ranlab.cli.printing import print_result
from ranlab.core.errors import InputError
from ranlab.data.offsets import OFFSET_STEPS_DB, read_offsets
from ranlab.data.sites import read_sites
from ranlab.experiment.report import _check
from ranlab.experiment.scenarios import parse_override
from ranlab.problems.balancing.network.layout import Layout
from ranlab.problems.balancing.plan_results import offsets_table

SHORT = {"duration_s": 60, "warmup_s": 10, "hotspots": [{"share": 0.4, "speed_kmh": 0}]}
IDS = ["=1+1", "#7", "007", "<script>", 'a,"b"', "-5"]


def run(policies=("none", "adaptive-step"), scenario="six-cells", **overrides):
    overrides = SHORT | {key.replace("__", "."): value for key, value in overrides.items()}
    return ranlab.compare(scenario, policies, episodes=8, overrides=overrides, progress=False)


planned = cache(run)


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Without the report, which is slow and has tests of its own."""
    monkeypatch.setattr("ranlab.experiment.report.write_report", lambda result, folder: None)

    def write(result):
        result.save(tmp_path / "run")
        return tmp_path / "run"

    return write


def test_the_file_reads_back_and_gives_the_stated_figures(save):
    result = planned()
    advice, folder = result.advice, save(result)
    seed = advice.overrides["cells.seed"]
    assert seed == result.tables["cells"].place_seed[0] and str(seed) in advice.notes[-1]
    for when, path in (("before", None), ("after", folder / "offsets.csv")):
        again = run(cells__seed=seed, offsets__path=path, offsets__recommend=False)
        assert again.advice is None and "offsets" not in again.tables
        for name, figures in advice.gains.items():
            assert again.summary.loc["none", name] == pytest.approx(figures[when], rel=1e-12)
    assert advice.gains["peak_load"]["low"] > 0 and advice.source == "adaptive-step"


def test_the_terminal_the_json_and_a_reopened_run_state_the_gain(save, capsys):
    result, folder = planned(), save(planned())
    print_result(result, folder, as_json=False)
    text, gain = capsys.readouterr().out, result.advice.gains["peak_load"]
    assert f"{100 * gain['mean']:.1f} points (95% interval {100 * gain['low']:.1f}" in text
    assert str(folder / "offsets.csv") in text
    print_result(result, folder, as_json=True)
    advice = json.loads(capsys.readouterr().out)["advice"]
    assert (advice["file"], advice["gains"]["peak_load"]) == ("offsets.csv", gain)
    reopened = ranlab.load_run(folder)
    assert reopened.advice == result.advice
    pd.testing.assert_frame_equal(reopened.tables["offsets"], result.tables["offsets"])


def test_a_run_stored_without_the_later_fields_still_opens(save):
    folder = save(planned())
    manifest = json.loads((folder / "run.json").read_text())
    first = "table", "title", "verdict", "notes", "gains", "source", "overrides", "follower"
    manifest["advice"] = {name: manifest["advice"][name] for name in first}
    (folder / "run.json").write_text(json.dumps(manifest))
    assert ranlab.load_run(folder).advice.file == "offsets.csv"


def test_offsets_that_do_not_help_get_no_file(save, capsys):
    result = run(objective={"peak_load": 1e-3, "blocked_share": 0, "handovers_per_user_min": 1})
    folder = save(result)
    print_result(result, folder, as_json=False)
    text = capsys.readouterr().out
    assert "No offsets are recommended" in text and "offsets.csv" not in text
    assert result.tables["offsets"].empty and not (folder / "offsets.csv").exists()
    assert ranlab.load_run(folder).to_dict()["advice"]["file"] is None


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Makes scenarios of six listed cells. The first is busy, and the night has no load."""

    def scenario(**columns):
        folder, number = tmp_path_factory.mktemp("town"), np.arange(6)
        places = {"lat": 48 + 0.004 * (number // 3), "lon": 11 + 0.005 * (number % 3)}
        sites = pd.DataFrame({"cell_id": IDS, "load": [9, 1, 1, 1, 1, 1]} | places | columns)
        sites.dropna(axis=1, how="all").to_csv(folder / "sites.csv", index=False, quoting=1)
        (folder / "day.csv").write_text("time,load\n00:00,0\n06:00,0\n12:00,1\n18:00,1\n")
        return {
            "problem": "balancing",
            "cells": {"model": "sites", "path": str(folder / "sites.csv")},
            "users": {"mean_load": 0.4},
            "profile": {"path": str(folder / "day.csv"), "periods": 2},
        }

    return scenario


@pytest.fixture(scope="module")
def listed(town):
    hotspots = [{"share": 0.3}, {"share": 0.05, "at": [48.001, 11.001]}]
    return run(scenario=town(), cells__seed=1, hotspots=hotspots)


def test_a_seed_and_made_up_hotspots_do_not_shape_the_offsets_of_listed_sites(town, listed):
    plain = run(scenario=town(), hotspots=[{"share": 0.05, "at": [48.001, 11.001]}])
    assert plain.advice.changes > 0 and plain.advice.gains == listed.advice.gains
    pd.testing.assert_frame_equal(plain.tables["offsets"], listed.tables["offsets"])
    notes = " ".join(listed.advice.notes)
    assert "ignore cells.seed" in notes and "without the 1 made-up hotspot" in notes


def test_odd_ids_and_the_periods_of_a_day_survive_the_report_s_check(listed, save, monkeypatch):
    monkeypatch.chdir(save(listed))
    table = pd.read_csv("offsets.csv", dtype={"cell": str})
    assert len(table) == listed.advice.changes and table.offset_db.all()
    assert table.offset_db.isin(OFFSET_STEPS_DB).all() and set(table.start) == {"12:00"}
    assert "'=1+1" in set(table.cell) and set(read_offsets(Path("offsets.csv")).cell) == set(IDS)
    busy = table[table.cell == "'=1+1"]
    assert (busy.offset_db > 0).all() and (busy.cell_load_after < busy.cell_load_before).all()

    words = list(_check(listed, listed.advice))
    overrides = dict(parse_override(text) for flag, text in pairwise(words) if flag == "--set")
    again = ranlab.compare(
        "scenario.toml",
        ["none", "adaptive-step"],
        episodes=8,
        overrides=overrides | {"offsets.recommend": False},
        progress=False,
    )
    peaks = again.tables["periods"].query("policy == 'none'").groupby("start").peak_load.mean()
    np.testing.assert_allclose(peaks, pd.read_csv("plan.csv").peak_load_after)
    before, after = listed.advice.busy_gains["peak_load"]["before"], peaks["12:00"]
    assert f"12:00 to 24:00, from {before:.1%} to {after:.1%}" in listed.advice.verdict


def test_a_list_with_no_load_gets_no_offsets_whatever_the_seed(town):
    advice = run(scenario=town(load=None), cells__seed=1).advice
    assert advice.file is None and "Add a load column" in advice.verdict
    assert "seed" not in " ".join([advice.verdict, *advice.notes])


def test_cells_that_the_list_leaves_in_doubt_keep_their_offsets(town):
    scenario = town(cell_id=[*"abcdee"], load=[9, 1, None, 1, 1, 1])
    result = run(scenario=scenario, hotspots=None)
    assert set(result.tables["offsets"].cell) == {"a", "b", "d"}
    notes = " ".join(result.advice.notes)
    assert "2 cells with a repeated or empty id" in notes and "1 cell with no load" in notes


def test_a_list_too_long_for_its_users_is_given_an_area_that_fits(tmp_path):
    grid = (f"{48 + i / 200},{11 + j / 200}\n" for i in range(12) for j in range(12))
    (tmp_path / "sites.csv").write_text("lat,lon\n" + "".join(grid))
    cells = {"model": "sites", "path": str(tmp_path / "sites.csv")}
    with pytest.raises(InputError, match="too few for 144 cells") as error:
        simulator({"cells": cells, "users.count": 140})
    area = json.loads(re.search(r"area = (\[.*?\])", str(error.value))[1])
    assert 2 <= len(read_sites(tmp_path / "sites.csv", area=area).ids) <= 140 / 20


def test_the_rows_are_the_changes_and_the_other_offsets_that_a_replay_needs():
    # Pair by pair: set, cleared, kept at 3 dB, kept at 0 dB, and one that only pads the table.
    pairs = np.array([[0, 0, 1, 2, 0], [1, 2, 2, 3, 0]])
    layout = Layout(None, pairs, np.array([1, 1, 1, 1, 0], bool), None, None)
    configured_db, plan_db = np.array([[0, 1, 3, 0, 0]]), np.array([[-8, 0, 3, 0, 2]])
    load = np.array([[0.1, 0.2, 0.3, 0.4]])
    table = offsets_table(configured_db, plan_db, layout, tuple("abcd"), load, 2 * load)
    assert table[["cell", "neighbour", "offset_db", "change_db"]].to_numpy().tolist() == [
        *(["a", "b", -8, -8], ["a", "c", 0, -1], ["b", "a", 8, 8]),
        *(["b", "c", 3, 0], ["c", "a", 0, 1], ["c", "b", -3, 0]),
    ]
    assert table.iloc[0, -4:].tolist() == [0.1, 0.2, 0.2, 0.4]
