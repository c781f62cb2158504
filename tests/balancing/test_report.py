import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ranlab
from ranlab.cli.printing import print_result
from ranlab.core import plotting
from ranlab.experiment.report import write_report
from ranlab.problems.balancing.plots.maps import _short_names, maps


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    private = tmp_path_factory.mktemp("run") / 'a "secret" place'
    private.mkdir()
    (private / "day.csv").write_text("time,load\n00:00,1\n06:00,2\n12:00,4\n18:00,3\n")
    overrides = {
        "duration_s": 60,
        "hotspots": [{"share": 0.4, "speed_kmh": 0}],
        "profile": {"path": str(private / "day.csv"), "periods": 2},
    }
    policies, folder = ["none", "adaptive-step", "bound"], private / "out"
    result = ranlab.compare(
        "six-cells", policies, episodes=8, overrides=overrides, out=folder, progress=False
    )
    return result, folder, (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_has_every_figure_and_the_plan(run):
    result, _, page = run
    assert re.findall('id="figure-(.*?)"', page) == [
        *("plan", "plan-busiest", "plan-maps"),
        *("maps", "busiest", "day", "trade-off"),
    ]
    assert result.advice.verdict in html.unescape(page)
    seed = result.advice.overrides["cells.seed"]
    assert f"-p none --set offsets.path=offsets.csv --set cells.seed={seed}" in page


def test_the_offsets_section_stands_on_its_own(run):
    result, _, page = run
    section = page[page.index('id="advice"') : page.index('id="figure-maps"')]
    busy, offsets = result.tables["plan"].iloc[1], result.tables["offsets"]
    assert "Every figure is simulated" in section and "The busy period, 12:00 to 24:00" in section
    assert all(f">{busy[f'peak_load_{when}']:.1%}<" in section for when in ("before", "after"))
    assert f"the {len(offsets)} changes" in section
    assert f"<td>0 → {offsets.offset_db.max()}</td>" in section
    assert "40% of the users are in 1 made-up hotspot" in page


def test_offsets_for_a_real_network_come_before_the_live_policies(run, tmp_path, monkeypatch):
    result = replace(run[0], advice=replace(run[0].advice, leads=True))
    monkeypatch.setattr(type(result.case.problem), "plots", lambda *_: [])
    write_report(result, tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    parts = result.advice.verdict, "Assumptions", "Live policies", result.verdict
    assert sorted(parts, key=page.index) == list(parts)


def test_no_folder_of_the_user_s_is_named(run):
    page = re.sub('base64,[^"]*', "", run[2])
    assert "day.csv" in page and "secret" not in page and " place/" not in page


def test_an_oracle_is_labelled_and_is_never_the_best(run, capsys):
    result, folder, page = run
    assert result.summary.peak_load.idxmin() == "bound"
    rows = [row for row in page.split("<tr>") if "<span>bound<" in row]
    assert rows and all("<small>oracle</small>" in row for row in rows)
    assert not any('class="best"' in row.partition("</tr>")[0] for row in rows)
    print_result(result, folder, as_json=False)
    assert "bound (oracle)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("policies", "titles", "note"),
    [
        (["good", "none", "bad", "search"], ["Before: none", "After: good"], "fixed offsets."),
        (["good", "bad", "search"], ["Before: bad", "After: good"], "stands for before."),
        (["none", "bad"], ["Before: none", "After: bad"], "below none."),
        (["none", "search"], ["Before: none", "After: search"], "fixed offsets."),
        (["good"], ["good"], "fixed offsets."),
    ],
)
def test_the_maps_say_which_policies_they_show(policies, titles, note):
    scores = pd.Series({"search": 0, "good": -1, "none": -2, "bad": -3})[policies]
    summary = pd.DataFrame({"score": scores, "oracle": scores == 0})
    # Three sectors of one mast, so that the sites have no spacing to go by.
    ids = ["$x^$", "<script>\x01", "long" * 50]
    cells = pd.DataFrame(
        {"cell": ids, "azimuth_deg": [0, 120, np.nan], "busy_period_load": [0, 0.5, 3]}
    ).assign(episode=0, x_m=5.0, y_m=5.0)
    cells = pd.concat([cells.assign(policy=label) for label in policies])
    with plotting.style():
        plot, _ = maps(summary, cells, cells, {label: label for label in policies})
    assert [ax.get_title("left") for ax in plot.figure.axes[:-1]] == titles
    assert plot.caption.endswith(note)


def test_long_ids_keep_the_part_in_which_they_differ():
    ids = pd.Series([f"VIC_MELBOURNE_ROOF_{number}_L1800_MACRO" for number in (17, 284)])
    assert _short_names(ids, 14).tolist() == ["…17…", "…284…"]
