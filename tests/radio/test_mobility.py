import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from ranlab.core.noise import Noise
from ranlab.core.seeds import Split, episode_keys
from ranlab.radio.mobility import TERRAIN_SAMPLES, Chord, back_and_forth, terrain, terrain_at


def walks(distance_m, radius_m):
    noise = Noise.of(episode_keys(0, Split.EVALUATION, 0, 1), 2000)
    return Chord.through(noise, jnp.asarray(distance_m), jnp.asarray(radius_m))


def test_a_walk_turns_round_at_both_ends():
    positions = back_and_forth(jnp.arange(-2, 9), jnp.array(3))
    assert positions.tolist() == [2, 1, 0, 1, 2, 3, 2, 1, 0, 1, 2]


@pytest.mark.parametrize("start_m", [0.0, 40.0, 100.0])
def test_users_start_where_told_keep_their_speed_and_stay_in_the_cell(start_m):
    walk = walks(start_m, 100.0)
    distances_m = np.asarray(walk.distance_m(walk.position_m(jnp.arange(500.0)[:, None, None])))
    np.testing.assert_allclose(distances_m[0], start_m, atol=0.01)
    assert distances_m.max() < 100.01
    assert np.abs(np.diff(distances_m, axis=0)).max() == pytest.approx(1, abs=0.01)


def test_headings_are_uniform():
    walk = walks(50.0, 1000.0)
    cosine = (walk.distance_m(walk.position_m(10.0)) ** 2 - 50**2 - 10**2) / (2 * 50 * 10)
    angle = np.arccos(np.clip(cosine, -1, 1)).ravel()
    assert stats.kstest(angle, stats.uniform(0, np.pi).cdf).pvalue > 0.01


@pytest.mark.parametrize("correlations", [0.25, 1.0, 3.0])
def test_the_terrain_is_gaussian_and_decorrelates_exponentially(correlations):
    here = terrain()
    there = terrain_at(jnp.asarray(here), jnp.arange(TERRAIN_SAMPLES), jnp.array(correlations))
    assert stats.kstest(here, "norm").statistic < 0.01
    assert np.corrcoef(here, there)[0, 1] == pytest.approx(np.exp(-correlations), abs=0.03)
