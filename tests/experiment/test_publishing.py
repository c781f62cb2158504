from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ranlab

ENDS = ("", "_low", "_high")


@pytest.fixture(scope="module")
def result():
    return ranlab.load_run(Path(__file__).parent / "stored_run")


def test_a_table_has_the_chosen_policies_under_their_new_names(result):
    last, first = result.ranking[-1], result.ranking[0]
    table = result.table("deadline_miss_rate", policies={"Z": last, "A_1": first})
    mean, low, high = (100 * result.summary.loc[last, f"deadline_miss_rate{end}"] for end in ENDS)
    assert table.index.tolist() == ["Z", "A_1"]
    assert table.loc["Z", "Deadline misses"] == f"{mean:.2f}% [{low:.2f}, {high:.2f}]"
    assert result.table().index.tolist() == result.ranking


@pytest.mark.parametrize("own_axes", [False, True])
def test_a_figure_shows_the_means_and_intervals_in_fonts_that_publishers_take(
    result, own_axes, tmp_path
):
    label, ax = result.ranking[-1], Figure().add_subplot() if own_axes else None
    ax = result.plot("score", "bler", policies={"Ours": label}, ax=ax, out=tmp_path / "f.pdf")
    (cross, point), row = ax.lines, result.summary.loc[label]
    np.testing.assert_allclose(point.get_xydata(), [row[["score", "bler"]]])
    np.testing.assert_allclose(cross.get_xdata()[:2], row[["score_low", "score_high"]])
    np.testing.assert_allclose(cross.get_ydata()[3:], row[["bler_low", "bler_high"]])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Ours"]
    pdf = (tmp_path / "f.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_one_metric_gives_a_line_per_policy_with_the_best_on_top(result):
    ax = result.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == result.ranking
    assert ax.yaxis_inverted()


def test_an_unknown_name_gets_a_suggestion(result):
    with pytest.raises(ranlab.InputError, match="Did you mean 'score'"):
        result.plot("scor")
    with pytest.raises(ranlab.InputError, match="'nobody' is not in this comparison"):
        result.table(policies=["nobody"])
