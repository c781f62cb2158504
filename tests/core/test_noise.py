import numpy as np
import pytest
from scipy import stats

from ranlab.core.noise import Noise
from ranlab.core.seeds import Split, episode_keys

KEYS = episode_keys(0, Split.EVALUATION, 0, 100)
NOISE = Noise.of(KEYS, 500)
COUNTERS = np.arange(50_000)[:, None]
ONE_STREAM = Noise.of(KEYS[:1], 1)


def assert_independent(first, second):
    cells = np.histogram2d(np.ravel(first), np.ravel(second), 16, [(0, 1)] * 2)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 0.001


@pytest.mark.parametrize("kind", ["uniform", "normal", "exponential"])
def test_draws_have_their_distribution_across_streams_and_along_one(kind):
    law = {"uniform": "uniform", "normal": "norm", "exponential": "expon"}[kind]
    for draws in getattr(NOISE, kind)("x"), getattr(ONE_STREAM, kind)("x", COUNTERS):
        assert stats.kstest(np.ravel(draws), law).pvalue > 0.001


def test_integers_cover_their_range_evenly():
    counts = np.bincount(np.ravel(NOISE.integer("x", 13)))
    assert len(counts) == 13 and stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("bits", [0, 2**32 - 1])
def test_a_uniform_draw_is_never_0_or_1(monkeypatch, bits):
    monkeypatch.setattr(Noise, "bits", lambda self, *_: self.low * 0 + np.uint32(bits))
    assert 0 < ONE_STREAM.uniform("x").item() < 1


@pytest.mark.parametrize("names", [("size", "gap"), ("a", "b"), ("fork low", "fork high")])
def test_names_are_independent(names):
    assert_independent(*(NOISE.uniform(name) for name in names))


@pytest.mark.parametrize("lag", [1, 2, 256, 65_536, -1_000_000])
def test_counters_are_independent(lag):
    assert_independent(ONE_STREAM.uniform("x", COUNTERS), ONE_STREAM.uniform("x", COUNTERS + lag))


def test_users_episodes_and_forks_are_independent():
    draws = NOISE.uniform("x")
    assert_independent(draws[::2], draws[1::2])
    assert_independent(draws[:, ::2], draws[:, 1::2])
    assert_independent(draws[1:], NOISE.uniform("x", 1)[:-1])
    assert_independent(draws, NOISE.fork(0).uniform("x"))
    assert_independent(NOISE.fork(0).uniform("x"), NOISE.fork(1).uniform("x"))


def test_a_stream_does_not_depend_on_the_batch_or_on_later_users():
    few = Noise.of(episode_keys(0, Split.EVALUATION, 40, 3), 2)
    np.testing.assert_array_equal(few.bits("x", 9), NOISE.bits("x", 9)[:2, 40:43])


def test_seeds_and_splits_share_no_episode():
    streams = [Noise.of(episode_keys(s, split, 0, 100), 1) for s in (0, 1) for split in Split]
    assert len(np.unique([noise.bits("x") for noise in streams])) == 400
