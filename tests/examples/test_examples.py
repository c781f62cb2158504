"""The examples run as they are, and show what they say they show."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import nbformat
import pandas as pd
import pytest

import ranlab

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name):
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_xr_sweep_finds_a_capacity_inside_its_grid():
    result = ranlab.sweep(EXAMPLES / "xr-capacity.toml", store="store", progress=False)
    counts = result.runs["users.xr.count"]
    assert result.capacity["capacity"].between(counts.min(), counts.max(), "left").all()


def test_the_notebook_makes_a_table_and_a_vector_figure():
    notebook = nbformat.read(EXAMPLES / "own_rule.ipynb", as_version=4)
    nbformat.validate(notebook)
    scope = {}
    with matplotlib.rc_context({"backend": "agg"}):
        for cell in notebook.cells:
            if cell.cell_type == "code":
                exec(cell.source, scope)
    assert scope["result"].differences("PF").loc[("Laxity (ours)", "score"), "low"] > 0
    assert "Laxity (ours)" in Path("own_rule.tex").read_text(encoding="utf-8")
    assert Path("own_rule.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="ONNX Runtime has no wheel for it")
def test_a_policy_trained_on_drive_tests_schedules_a_slot_as_an_onnx_file():
    scope = run("drive_test.py")
    assert scope["best_user"].tolist() == scope["slot"]["best_user"].tolist()
    assert len(set(scope["best_user"]) - {-1}) > 1


def test_a_site_list_gets_offsets_that_lower_the_peak_load():
    advice = run("site_offsets.py")["result"].advice
    assert advice.gains["peak_load"]["low"] > 0
    assert pd.read_csv("site-offsets/offsets.csv")["offset_db"].any()


def test_learned_powers_beat_full_power_on_own_gains():
    result = run("own_gains.py")["result"]
    assert result.differences("full").loc[("learned", "sum_rate"), "low"] > 0


def test_a_bandit_follows_the_best_channel_through_a_restart_and_a_change(capsys):
    run("own_bandit_loop.py")
    assert re.findall(r"mostly channel (\d+)", capsys.readouterr().out) == ["44", "44", "48"]
