import jax
import jax.numpy as jnp
import numpy as np
import pytest
from learning.probes import Aiming, Line, trained_weights

from ranlab.core.errors import InputError
from ranlab.learning.evolution import Evolution, EvolutionStrategy

STRATEGY = EvolutionStrategy(rounds=150)
OPTIMUM = np.array([0.8, -0.5, 0.0])


def closeness(points):
    return -((points - OPTIMUM) ** 2).sum(-1)


def maximise(function, rounds=STRATEGY.rounds):
    search = STRATEGY.start(jnp.zeros(3))
    for key in jax.random.split(jax.random.key(0), rounds):
        points = STRATEGY.ask(search, key, 16)
        search = STRATEGY.tell(search, [points], [function(np.asarray(points))])
    return np.asarray(search.mean)


def test_ask_and_tell_find_a_known_optimum():
    assert maximise(closeness) == pytest.approx(OPTIMUM, abs=0.02)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_the_values_changes_nothing(scale):
    scaled = maximise(lambda points: scale * (closeness(points) + 3), rounds=10)
    assert scaled == pytest.approx(maximise(closeness, rounds=10), abs=1e-4)


@pytest.mark.parametrize("failure", [np.nan, -np.inf])
def test_a_few_failed_points_do_not_derail_the_search(failure):
    def sometimes_failing(points):
        values = closeness(points)
        values[0, :2] = failure
        return values

    assert maximise(sometimes_failing) == pytest.approx(OPTIMUM, abs=0.1)


def test_evolution_finds_the_best_policy():
    learner = Evolution([Aiming()], Line.untrained(0), STRATEGY, seed=0, batches=1)
    assert trained_weights(learner) == pytest.approx(
        {"now": -1, "before": 0, "bias": 0.5}, abs=0.03
    )


def test_frozen_weights_stay_as_they_are():
    start = Line.untrained(0)
    frozen = {name: jnp.array(name == "bias") for name in start.weights}
    learner = Evolution([Aiming()], start, EvolutionStrategy(rounds=3), seed=0, frozen=frozen)
    weights = trained_weights(learner)
    assert weights["bias"] == start.weights["bias"] and weights["now"] != start.weights["now"]


def test_evolution_follows_from_its_seed():
    def weights(seed):
        strategy = EvolutionStrategy(rounds=3)
        return trained_weights(Evolution([Aiming()], Line.untrained(0), strategy, seed))

    assert weights(1) == weights(1) != weights(2)


def test_a_simulator_with_no_score_is_refused():
    with pytest.raises(InputError, match="nothing to optimise"):
        trained_weights(Evolution([Aiming(slope=np.nan)], Line.untrained(0), STRATEGY, seed=0))
