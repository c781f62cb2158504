"""The report says what the comparison found, in one safe file, whatever the scenario."""

import base64
import re
import warnings
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import ranlab
from ranlab.core import plotting
from ranlab.experiment.report import write_report

NAMES = ["<script>", "$x_$", "_a", "视频"]
SWEEP = ["exp-rule:best_effort_weight=0.1", "exp-rule", "exp-rule:best_effort_weight=10"]
SNR = {"model": "snr", "snr_db": [0, 20]}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """An overloaded TDD cell with awkward names, a recorded channel and a starved user."""
    trace = tmp_path_factory.mktemp("private") / "drive.csv"
    trace.write_text("time_s,snr_db\n" + "".join(f"{t},{5 + t % 9}\n" for t in range(30)))
    trace.with_name("walk.csv").write_text(trace.read_text())
    frames = {"model": "periodic", "period_ms": 10, "size_bytes": 3000}
    urgent = {"count": 2, "delay_budget_ms": 10, "traffic": frames}
    users = [
        urgent | {"channel": {"model": "trace", "path": str(trace)}},
        urgent | {"channel": {"model": "snr", "snr_db": -50}},
        {"channel": {"model": "trace", "path": str(trace.with_name("*.csv"))}, "traffic": frames},
        {"channel": SNR, "traffic": {"model": "full-buffer"}},
    ]
    scenario = {
        "problem": "scheduling",
        "duration_s": 0.3,
        "cell": {"tdd_pattern": "DDDSU"},
        "users": [group | {"name": name} for group, name in zip(users, NAMES, strict=True)],
    }
    return ranlab.compare(scenario, ["max-rate", *SWEEP], episodes=4, progress=False)


@pytest.fixture(scope="module")
def unscored():
    """One episode of traffic to which no term of the score applies."""
    files = {"model": "poisson", "rate_per_s": 50, "size_bytes": 3000}
    users = [{"name": "ftp", "count": 3, "channel": SNR, "traffic": files}]
    scenario = {"problem": "scheduling", "duration_s": 0.2, "users": users}
    return ranlab.compare(scenario, {"mine": "pf", "edf": "edf"}, episodes=1, progress=False)


@pytest.fixture(scope="module")
def folder(mixed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with warnings.catch_warnings(), matplotlib.rc_context({"text.usetex": True}):
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        write_report(mixed, folder)
        assert matplotlib.rcParams["text.usetex"], "The user's settings must be put back."
    return folder


@pytest.fixture(scope="module")
def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def figures(mixed):
    return draw(mixed)


def draw(result):
    summary = result.summary.loc[result.ranking]
    with plotting.style():
        plots = result.case.problem.plots(result.case.scenario, summary, result.tables)
        return {plot.name: plot.figure for plot in plots}


def section(page, name):
    return re.search(f'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]


def first_column(table):
    """Each row's class, value and interval."""
    return re.findall(r'</th>\s*<td class="(\w*)"><span>(.*?)</span>(?:<small>(.*?)<)?', table)


def number(text):
    return float(text.replace("−", "-"))


def test_the_verdict_comes_first(mixed, page):
    assert unescape(page).index(mixed.verdict) < page.index("<table")
    assert mixed.caveats[0] in page


def test_the_table_is_ranked_and_has_the_intervals(mixed, page):
    marks, means, intervals = zip(*first_column(section(page, "results")), strict=True)
    shown = [
        [number(m), *map(number, i.split(" to "))] for m, i in zip(means, intervals, strict=True)
    ]
    expected = mixed.summary.loc[mixed.ranking, ["score", "score_low", "score_high"]]
    np.testing.assert_allclose(shown, expected, atol=1e-4)
    assert (marks[0], marks[-1]) == ("best", "")


def test_a_difference_is_judged_by_its_interval(mixed, page):
    gaps = mixed.differences().xs("score", level="metric").loc[mixed.ranking[1:]]
    marks, means, _ = zip(*first_column(section(page, "differences")), strict=True)
    assert list(marks) == ["worse" if high < 0 else "level" for high in gaps["high"]]
    np.testing.assert_allclose([number(mean) for mean in means], gaps["mean"], atol=1e-4)


def test_the_page_needs_no_other_file_and_runs_nothing(page):
    assert "<script" not in page
    assert all(url.startswith(("data:", "#")) for url in re.findall('(?:src|href)="(.*?)"', page))


def test_every_figure_is_saved_for_a_paper(folder):
    for name in ("throughput", "delay", "trade-off", "resource-grid"):
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (folder / f"figures/{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf


@pytest.mark.parametrize("figure", ["throughput", "resource-grid"])
def test_users_names_stay_text_in_titles_and_legends(page, figure):
    svg = base64.b64decode(re.search('base64,(.*?)"', section(page, f"figure-{figure}"))[1])
    assert set(NAMES) <= set(ElementTree.fromstring(svg).itertext())


def test_inputs_are_reported_without_their_folders(mixed, page):
    assert 'path = ["drive.csv", "walk.csv"]' in unescape(page)
    assert page.index("drive.csv") < page.index("<table")
    assert all(note in unescape(section(page, "inputs")) for note in mixed.inputs[0].notes)
    assert 'path = "drive.csv"' in unescape(page)
    assert "private" not in page


def test_the_command_repeats_the_run(page):
    command = "ranlab compare scenario.toml --episodes 4 --seed 0 -p max-rate -p "
    assert command + " -p ".join(SWEEP) in page


def test_a_delay_curve_ends_at_the_share_that_was_missed(mixed, figures):
    users = mixed.tables["users"]
    colours = plotting.looks(mixed.ranking)
    for name, ax in zip(NAMES[:2], figures["delay"].axes, strict=False):
        ends = {line.get_color(): line.get_xydata()[-1] for line in ax.lines}
        for label, own in users[users["group"] == name].groupby("policy"):
            missed = np.average(own["deadline_miss_rate"], weights=own["packets"])
            np.testing.assert_allclose(ends[colours[label].colour], [10, missed], atol=1e-6)


def test_a_line_joins_one_rule_in_the_order_of_its_weights(mixed, figures):
    (line,) = (x for x in figures["trade-off"].axes[0].lines if x.get_color() == plotting.MUTED)
    expected = mixed.summary.loc[SWEEP, ["deadline_miss_rate", "best_effort_mbps"]]
    np.testing.assert_allclose(line.get_xydata(), expected)


def test_the_grid_greys_exactly_the_uplink_slots(figures):
    image = figures["resource-grid"].axes[0].images[0].get_array()
    grey = np.isclose(image[..., :3], 0xDD / 255).all(axis=(0, 2))
    assert list(np.flatnonzero(grey)) == list(range(4, 50, 5))


def test_no_two_of_forty_policies_look_alike():
    looks = plotting.looks(map(str, range(40))).values()
    assert len({(look.colour, look.dashes) for look in looks}) == 40


def test_what_does_not_apply_is_left_out(unscored, tmp_path):
    write_report(unscored, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    results = section(page, "results")
    assert "Score" not in results
    assert "Deadline misses" not in results
    assert not any(interval for _, _, interval in first_column(results))
    assert not re.search(r">[+−]?nan", page)
    assert "Fairness against cell throughput" in page
    assert 'id="groups"' not in page
    assert "-p mine" not in page


def test_one_policy_has_no_trade_off(unscored):
    alone = {name: table[table["policy"] == "mine"] for name, table in unscored.tables.items()}
    assert set(draw(replace(unscored, tables=alone))) == {"throughput", "delay", "resource-grid"}
