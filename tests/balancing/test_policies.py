"""Rules, oracles and the learned policy, against brute force and each other."""

import itertools
from dataclasses import replace

import jax
import numpy as np
import pytest
from balancing.networks import at, history, key, simulator
from scipy.optimize import linprog

import ranlab
from ranlab.core.network import pretrained
from ranlab.problems.balancing import rules
from ranlab.problems.balancing.learned.network import GraphBalancer
from ranlab.problems.balancing.oracles import FractionalBound, Search

OPEN = {"handover.admission_load": 100}


def view(overrides=OPEN, episode=0, step=20):
    return at(step, history(simulator(overrides).network, episode)[3])


def move(policy, net):
    return jax.jit(type(policy).act)(policy, policy.start(net), net, key())


def loads_under(net, reports, offset_db):
    """One round of A3, by brute force."""
    cells, users = len(net.load), np.arange(len(reports.cell))
    offsets = np.zeros((cells, cells))
    offsets[net.a, net.b], offsets[net.b, net.a] = offset_db, -np.asarray(offset_db)
    offer = reports.links.rsrp_dbm + offsets[reports.cell].T
    offer[reports.cell, users] += net.hysteresis_db
    cell = offer.argmax(0)
    return cell, lambda need: np.bincount(cell, need[cell, users], cells)


def needs(reports):
    return np.asarray(jax.jit(type(reports.links).load)(reports.links, reports.links.rsrp_dbm))


def test_the_forecast_is_what_each_step_does_to_users_who_stand_still():
    net = view(OPEN | {"cells.count": 2})
    forecast, need = jax.jit(lambda net: net.forecast)(net), needs(net.reports)
    for index, step_db in enumerate(net.steps_db):
        cell, load = loads_under(net, net.reports, step_db)
        assert forecast.handovers[0, index] == (cell != net.reports.cell).sum()
        np.testing.assert_allclose(net.load + forecast.load_change[:, 0, index], load(need), 1e-4)
    assert forecast.handovers[0, 0] > 0 and forecast.handovers[0, -1] > 0


def test_search_is_near_the_best_of_all_offsets():
    network, ratios = simulator(OPEN | {"cells.count": 3}).network, []
    search = Search().with_parameters({"handover_cost": 0.002})
    for episode in range(6):
        net = at(20, history(network, episode)[3])
        need = needs(net.coming)
        every = itertools.product(net.steps_db, repeat=3)
        best = min(loads_under(net, net.coming, offsets)[1](need).max() for offsets in every)
        ratios.append(loads_under(net, net.coming, move(search, net)[1])[1](need).max() / best)
    assert min(ratios) >= 1 and np.mean(ratios) < 1.025  # It is a local search.


@pytest.mark.parametrize("episode", range(3))
def test_the_bound_is_just_below_the_linear_programs_optimum(episode):
    net = view(episode=episode)
    need = needs(net.coming)
    loads = np.hstack([(np.eye(6)[:, :, None] * need).reshape(6, -1), -np.ones((6, 1))])
    served = np.hstack([np.tile(np.eye(200), 6), np.zeros((200, 1))])
    exact = linprog(np.eye(1201)[-1], loads, np.zeros(6), served, np.ones(200)).fun
    assert 0.99 * exact < move(FractionalBound(), net)[1].peak_load <= exact * (1 + 1e-5)


def test_the_step_rules_push_towards_the_lighter_cell():
    net = replace(view(), load=np.array([0.9, 0.5, 0.5, 0.1, 0.2, 0.5]), offset_db=np.ones(15))
    offsets = dict(zip(zip(net.a, net.b, strict=True), range(15), strict=True))
    pairs = [offsets[pair] for pair in ((0, 1), (3, 5), (1, 2), (3, 4))]
    idle = {"min_gap": 0.05, "min_load": 0.3, "leak": 0.1}
    fixed = rules.fixed_step(net, step_db=2, **idle)[np.array(pairs)]
    adaptive = rules.adaptive_step(net, gain_db=10, **idle)[np.array(pairs)]
    np.testing.assert_allclose(
        [fixed, adaptive], [[2.9, -1.1, 0.9, 0.9], [4.9, -3.1, 0.9, 0.9]], 1e-5
    )


def test_the_learned_policy_sees_no_future_and_no_cell_numbers():
    net = view()
    offset_db = move(pretrained(GraphBalancer), net)[1]
    assert offset_db.any()
    blind = replace(net, coming=jax.tree.map(np.zeros_like, net.coming))
    np.testing.assert_array_equal(move(pretrained(GraphBalancer), blind)[1], offset_db)
    way = np.where(net.reports.way < 30, (net.reports.way + 15) % 30, 30)
    turned = replace(net, a=net.b, b=net.a, reports=replace(net.reports, way=way))
    np.testing.assert_array_equal(move(pretrained(GraphBalancer), turned)[1], -offset_db)


@pytest.fixture(scope="module")
def result():
    short = {"duration_s": 100, "offsets.recommend": False}
    return ranlab.compare("six-cells", episodes=16, overrides=short, progress=False)


def test_the_policies_rank_as_they_should(result):
    peak = result.summary["peak_load"]
    assert peak["bound"] < peak["search"] < peak["learned"] < 0.8 * peak["none"]
    assert max(peak[["fixed-step", "adaptive-step", "q-learning"]]) < 0.95 * peak["none"]
    assert result.ranking[0] == "learned" and result.ranking[-2:] == ["search", "bound"]
    assert "search" not in result.verdict


def test_the_score_is_its_stated_sum(result):
    rows = result.tables["episodes"].query("policy != 'bound'")
    expected = -rows.peak_load - rows.blocked_share - 0.02 * rows.handovers_per_user_min
    np.testing.assert_allclose(rows.score, expected, atol=1e-6)


def test_the_metrics_are_the_means_of_the_scored_steps(result):
    outcomes = history(simulator().network, steps=130)[1]
    load, signalling = outcomes.load[30:], at(slice(30, None), outcomes.signalling)
    expected = {
        "peak_load": load.max(1).mean(),
        "load_std": load.std(1).mean(),
        "handovers_per_user_min": signalling.handovers.sum() / 200 / (100 / 60),
        "handover_failure_rate": signalling.failures.sum() / signalling.attempts.sum(),
    }
    row = result.tables["episodes"].query("policy == 'none' and episode == 0").iloc[0]
    assert dict(row[list(expected)]) == pytest.approx(expected, rel=1e-4)


def test_a_wrong_answer_is_explained():
    with pytest.raises(ranlab.InputError, match=r"bias\[net.b\]"):
        ranlab.compare("six-cells", [lambda net: net.load], episodes=1, progress=False)
