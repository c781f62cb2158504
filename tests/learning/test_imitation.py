import jax
import jax.numpy as jnp
import numpy as np
import pytest
from learning.probes import Aiming, Line, trained_weights

from ranlab.core.policy import Policy, Rule
from ranlab.learning.imitation import Imitation, choice_loss


class Echo(Policy):
    """Repeats the cue of the step before."""

    parameters: dict

    def start(self, observation):
        return jnp.zeros_like(observation)

    def act(self, memory, observation, key):
        return observation, memory


@pytest.mark.parametrize(
    ("teacher", "weights"),
    [
        (Rule(lambda cue: 0.7 * cue - 0.2), {"now": 0.7, "before": 0, "bias": -0.2}),
        (Echo({}), {"now": 0, "before": 1, "bias": 0}),
    ],
    ids=["rule", "with memory"],
)
def test_the_student_recovers_its_teacher(teacher, weights):
    def loss(observation, answer, lesson):
        return (answer - lesson) ** 2

    learner = Imitation(Aiming(steps=100), Line.untrained(0), teacher, loss, seed=0)
    assert trained_weights(learner) == pytest.approx(weights, abs=0.01)


def test_the_lesson_is_the_best_valid_option_and_ties_share_it():
    logits, valid = jnp.log(jnp.array([5.0, 1, 2, 1])), np.array([False, True, True, True])
    assert choice_loss(logits, jnp.array([9.0, 0, 1, 0]), valid) == pytest.approx(np.log(2))
    assert choice_loss(logits, jnp.array([9.0, 1, 1, 0]), valid) == pytest.approx(np.log(8) / 2)


def test_with_no_valid_option_there_is_nothing_to_learn():
    logits = jnp.arange(6.0).reshape(3, 2)
    loss, gradient = jax.value_and_grad(choice_loss)(logits, -logits, np.zeros((3, 2), bool))
    assert loss == 0
    assert not gradient.any()
