"""`Bandit`, in a loop such as a user would write."""

from pathlib import Path

import numpy as np
import pytest

import ranlab
from ranlab import InputError
from ranlab.bandits import Bandit, MarkovModel
from ranlab.core.policy import Rule
from ranlab.problems.bandits.rules import RULES


def run(bandit, rounds=100, low=0, high=1):
    """The higher an arm's number, the more it pays."""
    choices = []
    for _ in range(rounds):
        choices.append(arm := bandit.select())
        bandit.update(arm, low + (high - low) * np.divide(arm, 8))
    return choices


def saved(bandit, folder):
    bandit.save(folder / "bandit.safetensors")
    return (folder / "bandit.safetensors").read_bytes()


def test_it_learns_and_its_seed_decides():
    first, again, other = (run(ranlab.bandits.Bandit("thompson", 8, s), 600) for s in (0, 0, 1))
    assert first == again != other
    assert first[300:].count(7) > 200 and type(first[0]) is int


@pytest.mark.parametrize("lost_share", [0, 0.3])
def test_auto_does_not_repeat_a_probe_while_its_reward_is_on_the_way(lost_share):
    rng, means = np.random.default_rng(0), np.array([22, 35, 48, 41, 15, 30])
    bandit, choices, delay = Bandit("auto", 6, reward_range=(0, 100)), [], 50
    for _ in range(3000):
        choices.append(bandit.select())
        if len(choices) > delay and rng.random() >= lost_share:
            arm = choices[-1 - delay]
            bandit.update(arm, np.clip(rng.normal(means[arm], 8), 0, 100))
    assert choices[1500:].count(2) > 0.95 * 1500
    assert set(choices[1500:]) == set(range(6))  # It still looks at each arm now and then.


def test_scaling_rewards_and_range_together_changes_no_choice():
    scaled = Bandit("thompson", 8, reward_range=(-3e9, 5e9))
    assert run(scaled, low=-3e9, high=5e9) == run(Bandit("thompson", 8))


@pytest.mark.parametrize("name", ["thompson", "exp3m:exploration=30"])
def test_a_saved_bandit_goes_on_exactly_even_from_the_middle_of_a_round(name, tmp_path):
    bandit = Bandit(name, 8, 5, plays=3)
    run(bandit)
    first, *others = bandit.select()
    bandit.update(first, 1)
    saved(bandit, tmp_path)
    twin = Bandit.load(tmp_path / "bandit.safetensors")
    for each in bandit, twin:
        each.update(others, [0.25, 0.5])
    assert run(twin) == run(bandit)
    assert saved(twin, tmp_path) == saved(bandit, tmp_path)


@pytest.mark.parametrize(
    ("arm", "reward", "words"),
    [
        (0, float("nan"), "from 0 to 1, not nan"),
        (0, 1.01, "reward_range"),
        (0, -np.inf, "reward_range"),
        pytest.param(0, 10**400, "reward_range", id="beyond-floats"),
        (0, "1", "must be a number"),
        (0, None, "must be a number"),
        (8, 1, "from 0 to 7"),
        (-1, 1, "from 0 to 7"),
        (0.5, 1, "whole number"),
        (None, 1, "whole number"),
        ([0, 1], [1, 2], "reward_range"),
        ([0, 1], 1, "one reward for each"),
        ([1, 1], [1, 1], "twice"),
    ],
)
def test_a_bad_update_is_refused_and_changes_nothing(arm, reward, words, tmp_path):
    run(bandit := Bandit("thompson", 8), 5)
    before = saved(bandit, tmp_path)
    with pytest.raises(InputError, match=words):
        bandit.update(arm, reward)
    assert saved(bandit, tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"policy": "klucb"}, "Did you mean 'kl-ucb'"),
        ({"policy": "ucb:alpha=1"}, "It takes exploration"),
        ({"policy": "exp3:gamma=2"}, "between 0 and 1"),
        ({"policy": "linucb"}, "context"),
        ({"arms": 0}, "arms must"),
        ({"arms": 10**6}, "100,000"),
        ({"plays": 9}, "plays must"),
        ({"seed": -1}, "seed must"),
        ({"reward_range": (1, 1)}, "reward_range must"),
        ({"reward_range": (0, np.inf)}, "reward_range must"),
        ({"idle_reward": 2}, "idle_reward must"),
        ({"model": MarkovModel(np.eye(2), np.eye(2), np.ones(2))}, "of shape"),
        ({"model": np.eye(2)}, "must be a ranlab.bandits.MarkovModel"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        Bandit(**{"arms": 8} | arguments)


def test_it_learns_from_a_log_unless_it_must_know_the_chances():
    bandit = Bandit("thompson", 8)
    for arm in np.repeat(np.arange(8), 30):
        bandit.update(arm, arm == 2)
    assert {bandit.select() for _ in range(20)} == {2}
    mixed = Bandit("exp3m", 8, plays=3)
    mixed.update(arms := mixed.select(), [1, 1, 1])
    with pytest.raises(InputError, match="last select"):
        mixed.update(arms[0], 1)


def test_arms_sleep_and_are_replaced():
    run(bandit := Bandit("thompson", 8), 400)
    assert bandit.select(available=[1, 3]) in (1, 3)
    assert bandit.select(available=np.arange(8) == 4) == 4
    assert bandit.select(available=[]) is None
    bandit.replace(0)
    assert 0 in {bandit.select() for _ in range(100)}


@pytest.mark.parametrize("name", ["gittins", "auto"])
def test_a_known_model_decides_and_is_saved(name, tmp_path):
    # The second arm pays nothing at first, and then the most for ever.
    active, rested = np.array([np.eye(2), [[0, 1], [0, 1]]]), np.array([np.eye(2)] * 2)
    model = MarkovModel(active, rested, np.array([[6, 10], [0, 9]]))
    saved(Bandit(name, 2, model=model, reward_range=(0, 10)), tmp_path)
    bandit = Bandit.load(tmp_path / "bandit.safetensors")
    assert [bandit.select(state=state) for state in ([0, 0], [1, 1])] == [1, 0]
    with pytest.raises(InputError, match="state="):
        bandit.select()


def test_a_file_that_does_not_fit_is_refused(tmp_path):
    own, path = Rule(lambda view: view.round % 8), tmp_path / "bandit.safetensors"
    run(bandit := Bandit(own, 8), 3)
    content = saved(bandit, tmp_path)
    assert Bandit.load(path, own).select() == 3
    with pytest.raises(InputError, match="Pass it as policy="):
        Bandit.load(path)
    with pytest.raises(InputError, match="another policy"):
        Bandit.load(path, RULES["thompson"])
    path.write_bytes(content[:-4])
    with pytest.raises(InputError, match="damaged"):
        Bandit.load(path)


def test_a_stored_bandit_opens_with_what_it_learned():
    bandit = Bandit.load(Path(__file__).with_name("stored_bandit.safetensors"))
    assert bandit.rounds == 600 and run(bandit).count(7) > 80
