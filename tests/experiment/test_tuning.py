from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ranlab import InputError, Tune
from ranlab.core.policy import Rule
from ranlab.core.seeds import Split, episode_keys
from ranlab.core.simulator import Simulator
from ranlab.experiment.policies import Entrant
from ranlab.experiment.tuning import TUNING_EPISODES, tune


class Tally(NamedTuple):
    reward: jax.Array
    faults: jax.Array


class Echo(Simulator):
    """One step, in which a policy sees its episode's key and answers with its own score."""

    steps: jax.Array
    size = 1

    def as_action(self, answer, origin):
        return answer

    def reset(self, keys):
        return jax.random.key_data(keys)[:, 0]

    def begin_step(self, state):
        return state, state

    def end_step(self, state, action):
        return state, action

    def empty_tally(self, episodes):
        return Tally(jnp.zeros(episodes), jnp.zeros(episodes, bool))

    def record(self, tally, outcome):
        return Tally(jnp.nan_to_num(outcome), jnp.isnan(outcome))

    def score(self, tally):
        return tally.reward


def hill(_, x: Annotated[float, Tune(0.01, 100)] = 1.0, y: Annotated[float, Tune(-2, 2)] = 0.0):
    return -(jnp.log(x / 7) ** 2) - (y + 0.5) ** 2


def fitted(*rules, seed=0):
    """The parameters of the last."""
    entrants = [rule if isinstance(rule, Entrant) else Entrant(Rule(rule)) for rule in rules]
    best = tune(Echo(np.int32(1)), dict(enumerate(entrants)), seed, lambda share: None)
    return best[len(rules) - 1].parameters


@pytest.mark.parametrize("seed", range(3))
def test_finds_a_known_optimum(seed):
    best = fitted(hill, seed=seed)
    assert best["x"] == pytest.approx(7, rel=0.3)
    assert best["y"] == pytest.approx(-0.5, abs=0.2)


def test_given_parameters_stay_fixed():
    best = fitted(Entrant(Rule(hill).with_parameters({"y": 1.5}), frozenset({"y"})))
    assert best["y"] == 1.5 and best["x"] == pytest.approx(7, rel=0.2)


def test_starting_values_are_kept_if_nothing_beats_them():
    assert fitted(lambda _, x=0.1234: -jnp.abs(x - 0.1234))["x"] == np.float32(0.1234)


def test_a_fit_does_not_depend_on_the_other_policies():
    assert fitted(lambda _, z=1.0: -z, hill) == fitted(hill)


def test_only_training_episodes_are_played():
    training, evaluation = (
        jax.random.key_data(episode_keys(5, split, 0, TUNING_EPISODES))[:, 0]
        for split in (Split.TRAINING, Split.EVALUATION)
    )
    assert not np.isin(training, evaluation).any()

    def nan_outside_training(word, x=1.0):
        return jnp.where((word == training).any(), x, jnp.nan)

    assert fitted(nan_outside_training, seed=5)["x"] > 50


def test_a_candidate_that_gives_nan_is_dropped():
    assert 2 < fitted(lambda _, x=1.0: -1 - jnp.sqrt(3 - x))["x"] <= 3


def test_a_policy_that_starts_with_nan_is_refused_even_if_it_has_nothing_to_tune():
    with pytest.raises(InputError, match="policy 0 gave NaN"):
        fitted(lambda word: word * jnp.nan, hill)
