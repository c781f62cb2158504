"""The paper's method. Training shares its compiled shapes with the quick clustered study."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import ranlab
from ranlab import InputError
from ranlab.core.tensor_file import read_tensors, write_tensors
from ranlab.experiment.checkpoints import Checkpoint
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.problems.balancing.problem import BALANCING
from ranlab.problems.balancing.published.actor import ClusterActor
from ranlab.problems.balancing.published.clusters import Clusters, padded_alike
from ranlab.problems.balancing.published.environment import inverse_peak
from ranlab.problems.balancing.published.grouping import calinski_harabasz, group
from ranlab.problems.balancing.published.methods import METHODS
from ranlab.studies import _balancing as shared

ENDS = np.array(list(itertools.combinations(range(6), 2))).T
LABELS = np.array([0, 1, 0, 0, 1, 0])
CLUSTERS = Clusters.of(LABELS, ENDS, np.zeros((6, 2)))
ONE_CLUSTER = ClusterActor.over(Clusters.of(0 * LABELS, ENDS, np.zeros((6, 2))), 0)
NET = SimpleNamespace(
    load=np.float32([0.5, 0.1, 0.7, 0.3, 0.2, 0.5]),
    edge_share=np.float32([0.1, 0.2, 0.3, 0.4, 0.5, 0.6]),
    offset_db=np.zeros(15, np.float32),
    steps_db=np.arange(-6, 7, dtype=np.float32),
)


@pytest.fixture(autouse=True)
def cached():
    use_compile_cache()


def lively(actor):
    noise = np.random.default_rng(0).standard_normal
    layers = {k: w + noise(w.shape, np.float32) for k, w in actor.weights.items() if "bias" in k}
    return actor.with_weights(actor.weights | layers)


def offsets_db(actor):
    return np.asarray(jax.jit(lambda actor: actor.act(None, jax_net(), None)[1])(actor))


def jax_net():
    return SimpleNamespace(**jax.device_put(vars(NET)))


def simulator(**cells):
    scenario = shared.six_cells({f"cells.{key}": value for key, value in cells.items()})
    return BALANCING.setup(scenario, None).simulator


def test_obvious_groups_are_found_and_counted():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [8, 5, 5])
    xy_m = np.array([[0, 0], [5000, 0], [0, 5000]])[truth] + rng.uniform(0, 300, (18, 2))
    load = np.where(np.isin(np.arange(18), [0, 8, 13]), 0.9, 0.3)
    labels = group(xy_m, load)
    assert np.array_equal(labels[:, None] == labels, truth[:, None] == truth)


def test_the_busiest_cells_decide_between_equal_groupings():
    grid_m = np.array([(x, y) for x in (0, 100) for y in (0, 100) for _ in range(2)])
    across = group(grid_m, np.array([9, 8, 0, 0, 7, 0, 0, 0]))
    up = group(grid_m, np.array([9, 8, 7, 0, 0, 0, 0, 0]))
    assert (across.tolist(), up.tolist()) == ([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 0, 0, 1, 1])


def test_the_index_by_hand_and_networks_too_small_to_split():
    line_m = np.array([[0, 0], [2, 0], [10, 0], [12, 0.0]])
    assert calinski_harabasz(line_m, np.array([0, 0, 1, 1])) == pytest.approx(100 / (4 / 2))
    assert not group(line_m, np.ones(4)).any() and not group(np.ones((9, 2)), np.ones(9)).any()


def test_an_agent_sees_and_is_paid_for_its_own_cells():
    state = np.asarray(CLUSTERS.state(jax_net()))
    assert np.allclose(state[:, :4], [[0, 2, -2, 0], [-0.5, 0.5, 0, 0]], atol=1e-5)
    assert np.allclose(state[:, 4:], [[0.1, 0.3, 0.4, 0.6], [0.2, 0.5, 0, 0]])
    loads, blocked = np.stack([NET.load, NET.load, 0 * NET.load]), np.float32([0, 0.3, 0])
    assert np.allclose(inverse_peak(CLUSTERS, loads, blocked), [[1 / 0.7, 1, 20], [5, 2, 20]])


def test_offsets_between_clusters_are_zero_with_or_without_padding():
    whole = Clusters.of(0 * LABELS, ENDS, np.zeros((6, 2)))
    for clusters in CLUSTERS, padded_alike([CLUSTERS, whole])[0]:
        asked_db = offsets_db(lively(ClusterActor.over(clusters, 0)))
        assert np.array_equal(asked_db != 0, LABELS[ENDS[0]] == LABELS[ENDS[1]])
        assert abs(asked_db).max() <= 6 and clusters.count == 2


def test_a_saved_actor_acts_the_same_and_a_misshapen_file_is_refused(tmp_path):
    actor, path = lively(ClusterActor.over(CLUSTERS, 0)), tmp_path / "actor.safetensors"
    actor.save(path)
    assert np.array_equal(offsets_db(ranlab.load_policy(path)), offsets_db(actor))
    tensors, about = read_tensors(path, "policy", 1)
    for broken in actor.weights, tensors | {"pairs": tensors["pairs"][:, :2]}:
        write_tensors(path, "policy", 1, broken, about)
        with pytest.raises(InputError, match="do not fit"):
            ranlab.load_policy(path)


def test_an_actor_is_refused_where_it_does_not_belong():
    with pytest.raises(InputError, match="trained for 6 cells, and this network has 7"):
        overrides = {"cells": {"model": "hexagonal"}}
        ranlab.compare("six-cells", [ONE_CLUSTER], overrides=overrides)
    ONE_CLUSTER.check_fit(simulator())
    clustered = shared.untrained("ddpg-clustered", shared.six_cells({"cells.seed": 1}))
    clustered.check_fit(simulator(seed=1))
    for other in simulator(seed=2), simulator():
        with pytest.raises(InputError, match="another layout"):
            clustered.check_fit(other)


def test_training_that_cannot_work_says_how_to_mend_it():
    with pytest.raises(InputError, match="Leave out --start"):
        ranlab.train("six-cells", "ddpg", start="fixed-step", baselines=["none"])
    with pytest.raises(InputError, match=r"cells\.seed"):
        METHODS["ddpg-clustered"].network(shared.six_cells({}), 0)


def test_it_beats_no_balancing_and_its_untrained_self():
    scenario = shared.six_cells({"cells.seed": 6})
    first = shared.untrained("ddpg-guided", scenario)
    idle = replace(first, weights=jax.tree.map(np.zeros_like, first.weights))
    last = shared.trained("ddpg-guided", scenario, first, rounds=10)
    *others, ours = shared.measured(scenario, {"0": idle, "1": first, "2": last}).peak_load
    assert ours < 0.9 * min(others)


def test_a_run_resumes_exactly(tmp_path):
    scenario = shared.six_cells({"cells.seed": 6})
    actor = shared.untrained("ddpg-guided", scenario)
    learner = METHODS["ddpg-guided"].learner(scenario, actor, 2, 0)
    state, _ = learner.advance(learner.start(actor), 0)
    Checkpoint({}, state).save(tmp_path)
    stored = Checkpoint({}, learner.start(actor)).restored(tmp_path).state
    ends = [learner.advance(start, 1)[0] for start in (state, stored)]
    assert jax.tree.all(jax.tree.map(np.array_equal, *ends))
