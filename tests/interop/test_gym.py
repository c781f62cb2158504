import re
from functools import cache

import gymnasium
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from manual import page

import ranlab
from ranlab.interop.registration import ENVIRONMENTS
from ranlab.problems.scheduling.environment import FORMS

pytestmark = pytest.mark.filterwarnings("error")

NAME, SLOTS, BATCH = "ranlab/Scheduling-v0", 30, 8
CHANNEL = {"model": "snr", "snr_db": [5, 25]}
# Full buffers alone compile quickest, and the wrapper does not care what it wraps.
CELL = {
    "problem": "scheduling",
    "duration_s": 0.02,
    "warmup_s": 0.01,
    "users": [{"name": "u", "count": 3, "channel": CHANNEL, "traffic": {"model": "full-buffer"}}],
}
PF = np.zeros(3, np.float32)


def make(**settings):
    return gymnasium.make(NAME, **{"scenario": CELL, "action": "weights"} | settings)


def make_vec(**settings):
    return gymnasium.make_vec(NAME, BATCH, scenario=CELL, action="weights", **settings)


def episode(env, seed=None):
    """The first observation, and then each step's results, under PF."""
    first, action = env.reset(seed=seed)[0], np.zeros(env.action_space.shape)
    return first, [env.step(action) for _ in range(SLOTS)]


def score(env, seed=None):
    return episode(env, seed)[1][-1][-1]["metrics"]["score"]


@cache
def compared():
    table = ranlab.compare(CELL, ["pf"], episodes=2 * BATCH, seed=5, progress=False).tables
    return table["episodes"].query("group == 'all'")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_passes_gymnasium_s_checks(form):
    check_env(make(action=form).unwrapped)


@pytest.mark.parametrize("name", sorted(ENVIRONMENTS.keys() - {NAME}))
def test_every_other_problem_passes_them_too(name):
    check_env(gymnasium.make(name).unwrapped)


def test_equal_seeds_replay_and_an_unseeded_reset_moves_on():
    used, new = make(), make()
    scores = [score(used, 1), score(used), score(used, 2), score(make()), score(make())]
    assert len(set(scores)) == len(scores)
    assert [score(used, 1), score(used)] == [score(new, 1), score(new)] == scores[:2]


def test_evaluation_meets_the_episodes_of_compare_and_training_never_does():
    expected = compared().score.to_numpy()
    env = make(split="evaluation")
    np.testing.assert_allclose([score(env, 5), score(env)], expected[:2], rtol=1e-6)
    envs = make_vec(split="evaluation")
    np.testing.assert_allclose([*score(envs, 5), *score(envs)], expected, rtol=1e-6)
    assert not np.isclose(score(make_vec(), 5)[:, None], expected, rtol=1e-6).any()


def test_the_horizon_truncates_and_brings_the_metrics():
    env = make(split="evaluation")
    _, rewards, terminated, truncated, infos = zip(*episode(env, 5)[1], strict=True)
    assert not any(terminated) and truncated == (*[False] * (SLOTS - 1), True)
    assert ["metrics" in info for info in infos] == list(truncated)
    metrics = infos[-1]["metrics"]
    assert metrics == pytest.approx(compared().iloc[0][list(metrics)].to_dict(), nan_ok=True)
    assert np.isnan(metrics["deadline_miss_rate"])
    assert sum(rewards) == pytest.approx(metrics["score"], abs=1e-6)
    with pytest.raises(ResetNeeded):
        env.step(PF)


def test_a_batch_returns_its_last_observations_and_resets_on_the_next_step():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec())
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    last, _, terminated, truncated, info = episode(envs, 3)[1][-1]
    assert truncated.all() and not terminated.any() and info["_metrics"].all()
    np.testing.assert_allclose(info["episode"]["r"], info["metrics"]["score"], atol=1e-6)

    first, rewards, _, truncated, info = envs.step(envs.action_space.sample())
    assert not rewards.any() and not truncated.any() and "metrics" not in info
    alone = make()
    np.testing.assert_allclose(last[0], episode(alone, 3)[1][-1][0], atol=1e-5)
    following = [alone.reset()[0] for _ in range(2 * BATCH - 1)][-BATCH:]
    np.testing.assert_allclose(first, following, atol=1e-5)
    assert first in envs.observation_space


def test_observations_are_the_caller_s_to_keep():
    env = make()
    first = env.reset(seed=0)[0]
    kept = first.copy()
    env.step(PF)[0][:] = 0
    np.testing.assert_array_equal(first, kept)


def test_masks_come_in_both_conventions():
    env = make(action="rbg", overrides={"users.u.channel.snr_db": -60})
    mask = env.reset(seed=0)[1]["action_mask"]
    assert env.action_space.sample(mask) == 3
    assert env.get_wrapper_attr("action_masks")().tolist() == [False, False, False, True]


def test_the_picture_shows_the_newest_slot_on_the_right():
    env = make(render_mode="rgb_array")
    env.reset(seed=0)
    assert (env.render() == 255).all()
    env.step(PF)
    painted = np.flatnonzero((env.render() < 255).any((0, 2)))
    assert painted.min() > 0.95 * env.render().shape[1]


def test_a_reward_of_one_s_own_may_use_any_operation():
    env = make(reward=lambda outcome: jnp.sort(outcome.delivered_bits) @ jnp.ones(3))
    _, rewards, *_, infos = zip(*episode(env, 0)[1], strict=True)
    assert sum(rewards[10:]) / 0.02e6 == pytest.approx(infos[-1]["metrics"]["throughput_mbps"])


@pytest.mark.parametrize(
    ("form", "action", "message"),
    [
        ("weights", [0, np.nan, 0], "NaN"),
        ("weights", np.zeros((1, 3)), r"shape \(3,\), not \(1, 3\)"),
        ("weights", [0, [1], 0], "must be numbers"),
        ("rbg", None, "must be numbers"),
        *(("rbg", choice, "from 0 to 3") for choice in (4, -1, 0.5, np.nan, 2**32)),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(form, action, message):
    env, twin = make(action=form).unwrapped, make(action=form)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ranlab.InputError, match=message):
        env.step(action)
    good = env.action_space.sample()
    np.testing.assert_array_equal(env.step(good)[0], twin.step(good)[0])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: make(split="test"), "split cannot be"),
        (lambda: make(scenario="nokia-tfra"), "takes scheduling scenarios"),
        (lambda: make(overrides={"cell.bandwith_mhz": 20}), "bandwidth_mhz"),
        (lambda: make().reset(seed=2**32), "seed must lie"),
        (lambda: gymnasium.make_vec(NAME, 0), "num_envs"),
        (lambda: make_vec().reset(seed=[0] * BATCH), "begin together"),
        (lambda: make_vec().reset(options={"reset_mask": np.arange(BATCH) > 0}), "begin together"),
    ],
)
def test_a_bad_setting_is_explained(attempt, message):
    with pytest.raises(ranlab.InputError, match=message):
        attempt()


def test_the_manual_names_every_environment_and_form():
    manual = page("workflow/gymnasium")
    assert {*ENVIRONMENTS, *FORMS} <= set(re.findall(r'`"?([^`"\n]+)"?`', manual))
