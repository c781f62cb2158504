import re
from dataclasses import fields

import numpy as np
import pytest
from manual import page
from nokia_tfra import reference

import ranlab
from ranlab.problems.nokia_tfra.learned.network import IndexCorrector
from ranlab.problems.nokia_tfra.problem import NOKIA_TFRA
from ranlab.problems.nokia_tfra.schema import NokiaScenario

# From the README of nokia/wireless-suite, each over 16 episodes.
PUBLISHED = {
    "random": -69_590,
    "round-robin": -69_638,
    "round-robin-if-traffic": -3_284,
    "nokia-pf": -9_595,
    "nokia-pf-channel-aware": -1_729,
}
SHORT = NokiaScenario(problem="nokia-tfra", users=8, buffer_packets=2, steps=500)


@pytest.fixture(scope="module")
def result():
    return ranlab.compare("nokia-tfra", episodes=32, progress=False)


@pytest.mark.parametrize("name", PUBLISHED)
def test_baselines_match_the_published_scores(result, name):
    scores = result.tables["episodes"].query("policy == @name and group == 'all'")["score"]
    error_of_difference = scores.std() * np.sqrt(1 / 16 + 1 / len(scores))
    assert abs(scores.mean() - PUBLISHED[name]) < 2.5 * error_of_difference


def test_learned_beats_the_index_rule_and_drops_no_more(result):
    gaps = result.differences("deadline-index").loc["learned"]
    assert gaps.loc["score", "low"] > 0
    assert gaps.loc["overflow_rate", "low"] <= 0


def test_the_classes_add_up_to_the_score(result):
    scores = result.by_group["score"].unstack()
    np.testing.assert_allclose(scores.drop(columns="all").sum(axis=1), scores["all"])


def test_the_report_has_both_figures(result, tmp_path):
    result.save(tmp_path / "run")
    figures = (tmp_path / "run" / "figures").glob("*.png")
    assert {path.stem for path in figures} == {"episodes", "classes"}


def test_a_rule_that_gives_nan_is_refused():
    with pytest.raises(ranlab.InputError, match="gave NaN"):
        ranlab.compare(SHORT.model_dump(), lambda view: view.queue_bits / 0, episodes=1)


def test_imitation_moves_the_network_towards_its_teacher():
    student, teacher = IndexCorrector.untrained(0), NOKIA_TFRA.policies()["nokia-pf-channel-aware"]
    learner = NOKIA_TFRA.imitation(SHORT, student, teacher, seed=0)
    taught = learner.network(learner.advance(learner.start(student), 0)[0])
    # The index serves the small packet of best effort first, and the teacher the video frame.
    waiting = [reference.User(0, [2000], [2], 15), reference.User(2, [41_250], [5], 15)]
    state = reference.vector(waiting, 0)
    agents = (ranlab.nokia.Agent(p, users=2, buffer_packets=1) for p in (student, teacher, taught))
    assert [agent.act(state) for agent in agents] == [0, 1, 1]


def test_the_manual_names_every_key_policy_metric_and_field():
    policies = NOKIA_TFRA.policies()
    names = {
        *(NokiaScenario.model_fields.keys() - {"version", "problem"}),
        *policies,
        *(name for policy in policies.values() for name in policy.parameters),
        *NOKIA_TFRA.metrics,
        *(field.name for field in fields(ranlab.nokia.View)),
    }
    assert not names - set(re.findall(r"`([\w-]+)`", page("papers/nokia")))
