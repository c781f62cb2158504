"""The metrics, the five objectives and the score, against the slots that they sum up."""

import jax
import numpy as np
import pytest
from scheduling.harness import (
    POLICIES,
    backlogged,
    faded,
    keys_of,
    periodic,
    queued,
    run,
    scenario,
    simulator_of,
    steady,
    stressed,
    user,
)

from ranlab.core.errors import InputError
from ranlab.core.rollout import Rollouts
from ranlab.problems.scheduling.metrics import METRICS
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.problems.scheduling.tally import BIN_DELAY_SLOTS, delay_bin
from ranlab.radio import nr

PEAK_MBPS = nr.transport_block_size(n_prb=52, mcs=28) / 1000


@pytest.fixture(scope="module")
def played():
    weights = {"throughput_mbps": 0.01, "gbr_miss_share": 0.3, "loss_rate": 0.2}
    weights |= {"delay_met_share": 0.4}
    return run(stressed(warmup_s=0.25, objective=weights), "m-lwdf")


def test_every_metric_is_reported_within_its_bounds(played):
    episodes = played.tables["episodes"]
    assert set(episodes) == {"episode", "group", *METRICS}
    for name, metric in METRICS.items():
        low, high = metric.bounds
        assert episodes[name].dropna().between(low, high + 1e-9).all(), name
        assert np.isnan(played.metric(name)).all() == (name == "punctured_share"), name


def test_headline_metrics_follow_their_definitions(played):
    outcome, verdict, view = played.outcome, played.outcome.verdict, played.view
    present = view.active[250:]
    mbps = outcome.delivered_bits[250:].sum(0) / present.sum(0) / 1000
    deadline = view.has_deadline[0, :, 0]
    with np.errstate(invalid="ignore"):
        miss = (verdict.missed.sum(0) / verdict.packets.sum(0))[deadline]
    first = outcome.blocks.attempts[250:] == 1
    expected = {
        "throughput_mbps": outcome.delivered_bits[250:].sum((0, 1)) / 1e6,
        "best_effort_mbps": mbps[5],
        "deadline_miss_rate": np.nanmean(miss, 0),
        "satisfied_user_share": (miss <= 0.01).sum(0) / np.isfinite(miss).sum(0),
        "jain_index": mbps.sum(0) ** 2 / (7 * (mbps**2).sum(0)),
        "bler": (first & outcome.blocks.failed[250:]).sum((0, 1)) / first.sum((0, 1)),
        "decodable_frame_share": verdict.decodable[:, 0].sum(0) / verdict.packets[:, 0].sum(0),
        "throughput_p5_mbps": np.quantile(mbps, 0.05, axis=0),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(played.metric(name), values, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("index", [0, 1, 2])
def test_the_delay_percentile_counts_a_miss_at_its_budget(played, index):
    verdict = jax.tree.map(lambda field: field[:, index, 0], played.outcome.verdict)
    delays = np.repeat(verdict.delay_slots, verdict.packets - verdict.missed)
    assert played.metric("delay_mean_ms", index)[0] == pytest.approx(delays.mean())
    waits = [*delays, *[played.scenario.groups[index].budget_ms] * verdict.missed.sum()]
    assert played.metric("delay_p99_ms", index)[0] == np.quantile(
        waits, 0.99, method="inverted_cdf"
    )


def test_delay_bins_are_exact_to_64_slots_and_within_a_32nd_beyond():
    delays = np.arange(1, 1_000_000)
    binned = BIN_DELAY_SLOTS[delay_bin(delays)]
    np.testing.assert_array_equal(binned[:64], delays[:64])
    np.testing.assert_allclose(binned, delays, rtol=1 / 32)


def test_the_score_is_the_weighted_sum_of_its_terms_in_training_and_in_results(played):
    gbr_met = np.mean([played.metric("gbr_met_share", index) for index in (3, 6)], 0)
    expected = (
        -played.metric("deadline_miss_rate")
        + 0.05 * np.log(np.maximum(played.metric("best_effort_mbps"), 0.02))
        + 0.01 * played.metric("throughput_mbps")
        - 0.3 * (1 - gbr_met)
        - 0.2 * played.metric("loss_rate")
        + 0.4 * played.metric("delay_met_share")
    )
    np.testing.assert_allclose(played.metric("score"), expected, atol=1e-6)
    compiled = jax.jit(lambda simulator, tally: simulator.score(tally))
    np.testing.assert_allclose(compiled(played.simulator, played.tally), expected, atol=1e-6)


def test_the_window_holds_what_feedback_has_told_of_the_last_100_ms(played):
    outcome, lag = played.outcome, 5
    for slot in 50, 104, 105, 600, 1249:
        known = slice(max(slot - lag - 99, 0), slot - lag + 1)
        mbps = outcome.delivered_bits[known, 0].mean(0) / 1000
        np.testing.assert_allclose(played.view.window_mbps[slot, 0], mbps, rtol=1e-5)
    verdict, known = outcome.verdict, slice(496, 596)
    loss = verdict.missed[known, 2].sum(0) / verdict.packets[known, 2].sum(0)
    np.testing.assert_allclose(played.view.loss_rate[600, 2], loss, rtol=1e-5)


def test_a_users_mean_snr_is_the_stated_one_over_its_own_time():
    users = user(steady(-7), stop_s=0.25), user(faded(22), start_s=0.75), user(start_s=5)
    played = run(scenario(*users, noise_rise_db=3), alone=True)
    found = played.tables["users"].groupby("user")["mean_snr_db"].mean()
    np.testing.assert_allclose(found, [-7, 22, np.nan], rtol=1e-5)


def test_a_late_joiner_is_rated_over_its_own_time():
    late, never = user(start_s=0.75), user(start_s=5)
    played = run(scenario(user(stop_s=0.25), late, never), alone=True)
    users = played.tables["users"].groupby("user").mean(numeric_only=True)
    np.testing.assert_allclose(users.active_s, [0.25, 0.25, 0])
    np.testing.assert_allclose(users.throughput_mbps, [PEAK_MBPS, PEAK_MBPS, np.nan], rtol=1e-5)
    np.testing.assert_allclose(played.metric("throughput_mbps"), PEAK_MBPS / 2, rtol=1e-5)
    np.testing.assert_allclose(played.metric("best_effort_mbps"), PEAK_MBPS, rtol=1e-5)
    np.testing.assert_allclose(played.metric("jain_index"), 1)


@pytest.mark.filterwarnings("error")
def test_an_empty_cell_idles_and_its_figures_are_missing():
    played = run(scenario(*[user(start_s=5)] * 3, duration_s=0.25), alone=True)
    assert (played.outcome.owner == -1).all()
    for name in METRICS:
        zero = name in ("throughput_mbps", "resource_share")
        np.testing.assert_array_equal(played.metric(name), 0 if zero else np.nan, err_msg=name)


def test_figures_of_packets_are_missing_where_there_are_none():
    played = run(backlogged(user(), duration_s=0.25))
    for name in "deadline_miss_rate", "satisfied_user_share", "delay_p99_ms", "offered_mbps":
        assert np.isnan(played.metric(name)).all()
    assert np.isnan(played.metric("bler", 1)).all()


def test_dropping_traffic_is_charged():
    download = {"channel": steady(40)}
    served = run(queued({"delay_budget_ms": 10}, download=download))
    refused = run(queued({"delay_budget_ms": 10, "queue_cap_bytes": 1}, download=download))
    assert (refused.metric("best_effort_mbps") > served.metric("best_effort_mbps")).all()
    assert (refused.metric("deadline_miss_rate") == 1).all()
    assert (refused.metric("delay_p99_ms", 0) == 10).all()
    assert (refused.metric("score") < served.metric("score") - 0.9).all()


def test_serving_nobody_earns_the_lowest_score():
    played = run(queued({"delay_budget_ms": 10}, download={"channel": steady(40)}), "decline")
    np.testing.assert_allclose(played.metric("score"), -1 + 0.05 * np.log(0.02), rtol=1e-6)


def test_a_nan_priority_is_refused():
    with pytest.raises(InputError, match="NaN priority"):
        run(backlogged(user(), duration_s=0.25), "nan").metric("score")


def test_totals_and_packets_are_right_far_past_32_bits():
    wide = {"bandwidth_mhz": 100, "scs_khz": 30, "layers": 4, "mcs_table": 2}
    bits = nr.transport_block_size(n_prb=273, mcs=27, mcs_table=2, layers=4)
    stream = user(traffic=periodic(2, 2 * bits // 8), delay_budget_ms=1)
    cell = scenario(stream, user(), duration_s=10, warmup_s=0.1, **wide)
    simulator, policy = simulator_of(cell), POLICIES["5qi-priority"]
    [(tables, _)] = Rollouts(simulator, [policy], 1).run(
        [(policy, keys_of(1))], lambda _, tally: SCHEDULING.results(cell, simulator, tally)
    )
    users = tables["users"]
    assert (users.throughput_mbps * 1e6 * 10 > 2 * 2**32).all()
    np.testing.assert_allclose(users.throughput_mbps, bits / 1000, rtol=1e-5)
    assert users.packets[0] == pytest.approx(5000, abs=1)
    assert (users.deadline_miss_rate[0], users.delay_mean_ms[0]) == (0, 1)


def test_the_throughput_objective_is_met_by_the_best_channel():
    cell = backlogged(user(steady(40)), user(steady(5)), olla_step_db=0)
    assert (run(cell, "max-rate").metric("throughput_met_share") == 1).all()
    in_turn = run(cell, "round-robin")
    assert (in_turn.metric("throughput_met_share", 0) == 1).all()
    assert (in_turn.metric("throughput_met_share", 1) == 0).all()
    np.testing.assert_allclose(in_turn.metric("throughput_met_share"), 0.5, atol=0.01)


@pytest.mark.parametrize(("rule", "fair"), [("equal-throughput", 1), ("max-rate", 0)])
def test_the_fairness_objective_is_the_ngmn_criterion(rule, fair):
    users = [user(steady(snr_db)) for snr_db in range(4, 20, 2)]
    played = run(backlogged(*users, warmup_s=0.25), rule)
    assert (played.metric("fairness_met_share") == fair).all()
    assert (played.metric("ngmn_fair") == fair).all()


def test_the_fairness_share_matches_a_count_over_the_slots():
    played = run(
        backlogged(*[user(faded([0, 25]))] * 8, pf_window_ms=20), "generalised-pf", alpha=0.3
    )
    rates = played.view.average_mbps / played.view.average_mbps.mean(1, keepdims=True)
    fair = np.all([(rates < x).mean(1) <= x for x in (0.1, 0.2, 0.5)], 0).mean(0)
    assert 0.05 < fair.mean() < 0.95
    np.testing.assert_allclose(played.metric("fairness_met_share"), fair, atol=0.002)


def test_a_group_meets_the_guaranteed_rate_only_if_all_its_users_do():
    users = user(gbr_mbps=0.45 * PEAK_MBPS), user(gbr_mbps=0.55 * PEAK_MBPS)
    played = run(backlogged(*users, warmup_s=0.25), "round-robin")
    shares = [played.metric("gbr_met_share", group).mean() for group in (0, 1, 2, "all")]
    np.testing.assert_array_equal(shares, [1, 0, np.nan, 0])


def test_the_delay_and_loss_objectives_count_the_slots_in_which_they_hold():
    cell = queued({"traffic": periodic(250, 100), "delay_budget_ms": 10}, warmup_s=0.25)
    served, starved = run(cell), run(cell, "decline")
    assert (served.metric("delay_met_share", 0) == 1).all()
    assert (served.metric("loss_met_share", 0) == 1).all()
    # Each packet is 8 ms old or more for two slots, and its loss stays in the window for 100.
    np.testing.assert_allclose(starved.metric("delay_met_share", 0), 1 - 2 / 250)
    np.testing.assert_allclose(starved.metric("loss_met_share", 0), 1 - 100 / 250)


@pytest.mark.parametrize(("budget_ms", "target"), [(1, 0.8), (4, 0.8), (10, 1.0)])
def test_a_packet_dropped_before_it_looks_late_breaks_the_delay_objective(budget_ms, target):
    first = {"traffic": periodic(10, 100), "delay_budget_ms": budget_ms}
    cell = queued(first, objective={"delay_target": target})
    assert (run(cell).metric("delay_met_share") == 1).all()
    np.testing.assert_allclose(run(cell, "decline").metric("delay_met_share"), 0.9, atol=0.002)
