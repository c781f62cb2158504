"""CQI, link adaptation and HARQ, and the peak rate of each kind of carrier."""

import jax.numpy as jnp
import numpy as np
import pytest
from scheduling.harness import (
    assert_same,
    backlogged,
    faded,
    run,
    scenario,
    steady,
    stressed,
    user,
)
from scipy.special import logsumexp

from ranlab.problems.scheduling.cell import harq
from ranlab.problems.scheduling.cell.adaptation import Adaptation
from ranlab.problems.scheduling.schema.cell import CellTable
from ranlab.radio import link, nr


def cqi_of(snr, table=1):
    return np.searchsorted(link.cqi_thresholds(table).astype(np.float32), snr, side="right")


def outage_db(depth_db, first, stop, slots):
    return np.where((np.arange(slots) >= first) & (np.arange(slots) < stop), depth_db, 0)


@pytest.mark.parametrize(("period", "delay"), [(1, 0), (5, 2), (8, 11)])
def test_cqi_is_the_channel_of_delay_slots_before_the_last_report(period, delay):
    keys = {"cqi_period_slots": period, "cqi_delay_slots": delay, "duration_s": 0.25}
    played = run(backlogged(user(faded(10, 60)), **keys))
    slots = np.arange(20, 250)
    measured = played.slots.snr[slots // period * period - delay]
    assert_same(played.view.cqi[slots], cqi_of(measured))


def test_wideband_cqi_is_one_report_of_the_mean_capacity_over_the_prbs():
    cell = CellTable(cqi_report="wideband", bandwidth_mhz=5)
    snr = 10 * np.random.default_rng(0).exponential(size=(20, len(cell.rbg_prbs), 8))
    per_prb = np.repeat(snr, cell.rbg_prbs, axis=1)
    flat_snr = link.GAP * np.expm1(np.log1p(per_prb / link.GAP).mean(1, keepdims=True))
    cqi, _ = Adaptation(cell).report(jnp.asarray(snr))
    assert_same(cqi, np.broadcast_to(cqi_of(flat_snr), snr.shape))


def test_noise_rise_costs_as_much_as_a_lower_snr():
    noisy = run(backlogged(user(faded(16)), noise_rise_db=6))
    weak = run(backlogged(user(faded(10))))
    np.testing.assert_allclose(*(r.metric("throughput_mbps") for r in (noisy, weak)), rtol=0.01)


@pytest.mark.parametrize("target", [0.1, 0.01])
@pytest.mark.parametrize("channel", [steady([5, 15]), faded([5, 15], 3), faded([8, 15], 60)])
def test_bler_settles_at_its_target(target, channel):
    cell = backlogged(*[user(channel)] * 2, bler_target=target, warmup_s=2, duration_s=4)
    bler = run(cell, keep=lambda slots: None).metric("bler").mean()
    assert bler == pytest.approx(target, rel=0.1)


def test_mcs_falls_to_the_floor_when_reports_miss_an_outage_and_then_recovers():
    # The reports, at slots 0, 1000 and 2000, never see the outage: only the outer loop does.
    cell = backlogged(user(steady(12)), cqi_period_slots=1000, duration_s=2)
    played = run(cell, noise_rise_db=outage_db(60, 300, 900, 2000))
    blocks = played.blocks
    mcs = np.where(blocks.attempts == 1, blocks.mcs, np.nan)[:, 0]
    assert np.nanmax(mcs[800:900]) == 0
    assert not played.outcome.delivered_bits[300:900].any()
    assert np.nanmean(mcs[1400:]) == pytest.approx(np.nanmean(mcs[100:300]), abs=0.5)


def test_a_user_who_reports_an_outage_is_left_alone_and_then_resumes():
    played = run(backlogged(user(steady(12))), noise_rise_db=outage_db(60, 300, 700, 1000))
    bits = played.outcome.delivered_bits[:, 0]
    assert not played.outcome.prbs[305:700].any()
    assert bits[750:].mean() == pytest.approx(bits[50:300].mean(), rel=0.03)


def test_the_outer_loop_does_not_wind_up_at_the_top_mcs():
    assert run(backlogged(user())).slots.offset_db.max() < 0.5


def test_the_outer_loop_hears_of_a_block_one_round_trip_later():
    played = run(backlogged(user(steady(10)), duration_s=0.25))
    first, failed = played.blocks.attempts[:-4] == 1, played.blocks.failed[:-4]
    steps_db = np.diff(played.slots.offset_db, axis=0)[3:]
    np.testing.assert_allclose(steps_db, first * np.where(failed, -0.5, 0.5 / 9), atol=1e-5)


def check_retransmissions(played, downlink):
    rtt, most = played.scenario.cell.harq_rtt_slots, played.scenario.cell.harq_retransmissions + 1
    blocks, owner = played.blocks, played.outcome.owner
    then, now = downlink[:-rtt], downlink[rtt:]
    active = played.view.active
    stayed = np.array([active[a : b + 1].all(0) for a, b in zip(then, now, strict=True)])
    again = blocks.failed[then] & (blocks.attempts[then] < most) & stayed
    assert again.sum() > 100
    assert blocks.attempts.max() == most
    assert_same(blocks.attempts[now] > 1, again)
    assert_same(blocks.attempts[now][again], blocks.attempts[then][again] + 1)
    for field in blocks.start, blocks.payload_bits, blocks.mcs:
        assert_same(field[now][again], field[then][again])
    rbgs = owner[:, None] == np.arange(active.shape[1])[:, None, None]
    assert not ((rbgs[now] != rbgs[then]).any(2) & again).any()


@pytest.mark.parametrize("retransmissions", [1, 3])
def test_a_failed_block_returns_after_a_round_trip_of_downlink_slots(retransmissions):
    played = run(stressed(harq_retransmissions=retransmissions))
    check_retransmissions(played, np.flatnonzero(np.arange(1000) % 5 != 4))


def test_single_prbs_with_wideband_cqi_and_a_longer_round_trip():
    keys = {"allocation": "prb", "cqi_report": "wideband", "bandwidth_mhz": 5, "harq_rtt_slots": 7}
    users = [user(faded(12, 60))] * 2
    played = run(scenario(*users, harq_retransmissions=1, **keys), "random", alone=True)
    check_retransmissions(played, np.arange(1000))
    assert played.outcome.owner.shape[1] == 25
    assert set(np.unique(played.outcome.prbs)) >= set(range(8, 18))
    assert (np.ptp(played.view.cqi, axis=2) == 0).all()


def test_without_retransmissions_a_failed_block_is_lost():
    played = run(backlogged(user(steady(10)), harq_retransmissions=0))
    assert played.blocks.attempts.max() == 1
    assert_same(played.outcome.dropped_bits, played.blocks.payload_bits * played.blocks.failed)


@pytest.mark.parametrize("attempts", [2, 3, 4])
def test_combining_decodes_a_block_that_no_single_attempt_could(attempts):
    # After one clean report, each attempt carries 1/(attempts − ½) of the block.
    cell = backlogged(user(steady(20)), cqi_period_slots=1000, olla_step_db=0)
    efficiency = nr.transport_block_size(n_prb=52, mcs=28) / (52 * 132) / (attempts - 0.5)
    snr_db = 10 * np.log10(link.GAP * (2**efficiency - 1))
    blocks = run(cell, noise_rise_db=outage_db(20 - snr_db, 1, 1000, 1000)).blocks
    sent = blocks.attempts[1:] > 0
    assert (blocks.mcs[1:][sent] == 28).all()
    assert_same(blocks.failed[1:][sent], blocks.attempts[1:][sent] < attempts)


def test_a_block_is_judged_by_the_eesm_of_its_own_rbgs():
    played = run(backlogged(*[user(faded(10, 30))] * 3, duration_s=0.25))
    blocks, beta = played.blocks, link.eesm_beta(1)
    for slot, index, episode in np.argwhere(blocks.attempts == 1)[::10]:
        snr = played.slots.snr[slot, index, :, episode]
        snr = snr[played.outcome.owner[slot, :, episode] == index].astype(float)
        b = beta[blocks.mcs[slot, index, episode]]
        effective = -b * (logsumexp(-snr / b) - np.log(len(snr)))
        expected = len(snr) * 4 * 132 * np.log2(1 + effective / link.GAP)
        assert blocks.information_bits[slot, index, episode] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("sinr", "fails"), [(0.0, True), (1e-9, True), (1e20, False)])
def test_decoding_is_sound_at_extreme_sinrs(sinr, fails):
    none = harq.Blocks.none((1, 1))
    blocks = harq.transmit(
        harq.Blocks(**vars(none) | {"block_bits": none.block_bits + 24}),
        owner=jnp.zeros((3, 1), int),
        sinr=jnp.full((3, 1), sinr),
        symbols=jnp.full((3, 1), 132.0),
        beta=jnp.array([1.6]),
        luck=jnp.full((1, 1), 0.5),
        error_model=link.block_error_probability,
    )
    assert blocks.failed.item() == fails
    assert np.isfinite(blocks.information_bits).all()


@pytest.mark.parametrize("layers", [1, 2, 4])
def test_layers_multiply_the_peak_rate_and_share_the_power(layers):
    played = run(backlogged(user(steady(40)), layers=layers, duration_s=0.25))
    bits = nr.transport_block_size(n_prb=52, mcs=28, layers=layers)
    np.testing.assert_allclose(played.metric("throughput_mbps"), bits / 1000, rtol=1e-5)
    np.testing.assert_allclose(played.slots.snr[:, 0], 1e4 / layers, rtol=1e-5)


def test_tdd_gives_the_downlink_its_share_of_the_symbols():
    played = run(scenario(user(), tdd_pattern="DDDSU", duration_s=0.25), alone=True)
    full, special = nr.transport_block_size(n_prb=52, mcs=28, n_symbols=[12, 8])
    assert_same(played.outcome.delivered_bits[:5, 0, 0], np.array([full] * 3 + [special, 0]))
    mbps = (3 * full + special) / 5000
    np.testing.assert_allclose(played.metric("throughput_mbps"), mbps, rtol=1e-5)
    np.testing.assert_allclose(played.metric("resource_share"), 1)


@pytest.mark.parametrize(
    ("scs_khz", "bandwidth_mhz", "prbs", "mcs_table", "top_mcs"),
    [(60, 20, 24, 3, 28), (120, 100, 66, 2, 27)],
)
def test_each_numerology_reaches_its_peak_rate(scs_khz, bandwidth_mhz, prbs, mcs_table, top_mcs):
    keys = {"scs_khz": scs_khz, "bandwidth_mhz": bandwidth_mhz, "mcs_table": mcs_table}
    played = run(scenario(user(), duration_s=0.125, **keys), alone=True)
    bits = nr.transport_block_size(n_prb=prbs, mcs=top_mcs, mcs_table=mcs_table)
    mbps = bits * scs_khz / 15 / 1000
    np.testing.assert_allclose(played.metric("throughput_mbps"), mbps, rtol=1e-5)
    np.testing.assert_allclose(played.view.window_mbps[-1], mbps, rtol=1e-5)
