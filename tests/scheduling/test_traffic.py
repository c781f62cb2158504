"""Each traffic model's rate and statistics, and users who come and go."""

import jax
import numpy as np
import pytest
from scheduling.harness import arrivals, keys_of, periodic, poisson, scenario, simulator_of, user
from scipy import stats

from ranlab.core.errors import InputError
from ranlab.core.noise import Noise


def offered(traffic, slots=4000, **cell):
    """Each field is (slots, 64 users)."""
    burst = arrivals(scenario(user(traffic=traffic), **cell), slots)
    return jax.tree.map(lambda field: field[:, 0], burst)


def gaps(packets):
    return np.concatenate([np.diff(np.flatnonzero(own)) for own in packets.T])


@pytest.mark.parametrize(("period_ms", "scs_khz"), [(10, 15), (16.67, 15), (0.3, 15), (7.3, 30)])
def test_periodic_packets_keep_their_period_without_drift(period_ms, scs_khz):
    packets = offered(periodic(period_ms, 100), scs_khz=scs_khz).packets
    due = np.arange(1, 4001)[:, None] * 15 / scs_khz / period_ms
    assert np.abs(packets.cumsum(0) - due).max() < 1.01


def test_periodic_phases_and_sizes_are_uniform():
    burst = offered(periodic(40, [1000, 3000]))
    sizes = burst.bits[burst.packets > 0] / 8
    assert stats.kstest(sizes, stats.uniform(1000, 2000).cdf).pvalue > 0.01
    assert stats.kstest(burst.packets.argmax(0) + 0.5, stats.uniform(0, 40).cdf).pvalue > 0.01


@pytest.mark.parametrize("per_slot", [0.05, 3])
def test_poisson_counts_are_poisson_and_independent(per_slot):
    burst = offered(poisson(1000 * per_slot, 500))
    counts = burst.packets
    shares = np.bincount(counts.ravel()) / counts.size
    assert counts.mean() == pytest.approx(per_slot, rel=0.03)
    np.testing.assert_allclose(shares, stats.poisson(per_slot).pmf(range(len(shares))), atol=0.003)
    assert abs(np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1]) < 0.01
    np.testing.assert_array_equal(burst.bits, 4000 * counts)


def test_voice_talks_for_its_share_of_the_time_from_the_start():
    voice = {"model": "voice", "period_ms": 5, "talk_s": 0.1, "silence_s": 0.3}
    packets = offered(voice, 20_000).packets
    between = gaps(packets)
    silences = between[between > 5] - 5
    assert packets.mean() * 5 == pytest.approx(0.25, rel=0.05)
    crowd = arrivals(scenario(user(traffic=voice, count=100)), 50).packets
    assert crowd.mean() * 5 == pytest.approx(0.25, abs=0.02)
    assert silences.mean() == pytest.approx(300, rel=0.06)
    assert 5 * len(between) / len(silences) == pytest.approx(100, rel=0.06)


def test_xr_frames_have_their_rate_sizes_and_jitter():
    burst = offered({"model": "xr", "rate_mbps": 30, "i_frame_ratio": 3, "fps": 50})
    frames = burst.packets > 0
    i_bits, p_bits = burst.bits[frames & ~burst.dependent], burst.bits[burst.dependent]
    assert burst.bits.mean() / 1000 == pytest.approx(30, rel=0.005)
    assert len(p_bits) / len(i_bits) == pytest.approx(7, rel=0.01)
    assert i_bits.mean() / p_bits.mean() == pytest.approx(3, rel=0.01)
    assert p_bits.std() / p_bits.mean() == pytest.approx(0.105, rel=0.03)
    # A gap holds two frames' jitter, and both frames' rounding to a slot.
    variance = 2 * stats.truncnorm(-2, 2, scale=2).var() + 2 / 12
    assert gaps(frames).var() == pytest.approx(variance, rel=0.05)
    assert np.abs(frames.cumsum(0) - np.arange(4000)[:, None] / 20).max() < 1.5


def test_xr_sizes_stay_within_half_of_their_mean():
    bits = offered({"model": "xr", "rate_mbps": 6, "gop_frames": 1, "size_std": 0.5}).bits
    assert 50_000 <= bits[bits > 0].min() < 51_000 and 149_000 < bits.max() <= 150_000


def test_an_i_frame_that_shares_a_slot_with_a_p_frame_still_starts_a_new_chain():
    burst = offered({"model": "xr", "fps": 1000, "jitter_ms": 0.25, "gop_frames": 2})
    assert (burst.packets == 2).sum() > 1000
    assert not burst.dependent[burst.packets == 2].any()


def test_groups_with_different_models_keep_their_own_traffic():
    groups = periodic(10, 100), {"model": "full-buffer"}, poisson(500, 7), periodic(4, 30)
    burst = arrivals(scenario(*(user(traffic=traffic) for traffic in groups)), 4000)
    np.testing.assert_allclose(burst.bits.mean((0, 2)) / 8, [10, 0, 3.5, 7.5], rtol=0.02)


def test_the_longest_episode_at_the_highest_rate_can_be_set_up():
    cell = scenario(user(traffic=poisson(20_000, 100)), duration_s=86_400)
    assert simulator_of(cell).cell.qos.cap_bursts.item() == 256


def test_a_budget_that_no_queue_could_hold_is_refused():
    with pytest.raises(InputError, match="queue_cap_packets"):
        simulator_of(scenario(user(traffic=periodic(1, 100), delay_budget_ms=10_000)))


def test_sessions_have_their_mean_stay_and_gap():
    presence = simulator_of(scenario(user(sessions={"stay_s": 0.06, "gap_s": 0.02}))).cell.presence
    visits = presence.start(Noise.of(keys_of(512), 1))
    _, active = jax.lax.scan(
        lambda visits, slot: (visits := presence.step(visits, slot), visits.active[0]),
        visits,
        np.arange(2000),
    )
    active = np.asarray(active)
    leaves = (active[:-1] & ~active[1:]).sum()
    assert active[0].mean() == pytest.approx(0.75, abs=0.05)
    assert active.sum() / leaves == pytest.approx(60, rel=0.03)
    assert (~active).sum() / leaves == pytest.approx(20, rel=0.03)
