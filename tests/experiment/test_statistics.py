import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ranlab.core.problem import Metric
from ranlab.experiment.comparison import Comparison, PolicyRun
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.statistics import paired_differences, summarise

LUCK = np.random.default_rng(0).normal(size=12)
WOBBLE = np.resize([0.01, -0.01], 12)


def episodes(**scores):
    return pd.concat(
        pd.DataFrame({"policy": label, "episode": range(len(x)), "group": "all", "score": x})
        for label, x in scores.items()
    )


def comparison(**scores):
    runs = dict.fromkeys(scores, PolicyRun({}, [], 1, 1.0, 1.0))
    return Comparison(load_case("mixed-qos"), 12, 0, runs, {"episodes": episodes(**scores)}, [], {})


def test_intervals_are_students_and_leave_out_undefined_episodes():
    ours = comparison(a=[*LUCK, np.nan]).summary.loc["a"]
    expected = LUCK.mean(), *stats.ttest_1samp(LUCK, 0).confidence_interval()
    assert list(ours) == pytest.approx(expected)


def test_an_interval_stays_within_the_metrics_bounds():
    ours = summarise(episodes(a=[0, 0, 0.9]), {"score": Metric("", "", bounds=(0, 1))})
    assert list(ours.iloc[0]) == pytest.approx([0.3, 0, 1])


def test_differences_are_paired_by_episode_and_not_by_row():
    other = LUCK + 0.1 + WOBBLE
    shuffled = episodes(a=LUCK, b=other).drop(columns="group").sample(frac=1, random_state=0)
    ours = paired_differences(shuffled, "a").loc["b", "score"]
    assert list(ours) == pytest.approx([0.1, *stats.ttest_rel(other, LUCK).confidence_interval()])


def test_a_small_steady_lead_wins_though_the_intervals_overlap():
    assert comparison(a=LUCK, b=LUCK + 0.1 + WOBBLE).verdict.startswith("b is best")


def test_a_winner_must_beat_every_rival_and_not_only_the_next():
    verdict = comparison(a=LUCK, b=LUCK - 0.1, c=LUCK - 0.2 + 300 * WOBBLE).verdict
    assert "a scores highest, but cannot be told apart from c." in verdict


def test_one_episode_gives_no_interval_and_no_claim():
    printed = comparison(a=[1.0], b=[2.0]).to_dict()
    assert printed["policies"]["a"]["metrics"]["score"] == {"mean": 1, "low": None, "high": None}
    assert "no claim" in printed["verdict"]


def test_an_undefined_score_gives_no_ranking():
    printed = comparison(a=[np.nan] * 2, b=[np.nan] * 2).to_dict()
    assert printed["best"] is None and printed["policies"]["a"]["metrics"]["score"] is None
