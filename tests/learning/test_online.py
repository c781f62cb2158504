import jax.numpy as jnp
import numpy as np
import pytest
from learning.probes import Probe

from ranlab.core.environment import Box, Choice
from ranlab.core.errors import InputError
from ranlab.learning.online import CACLA, Chooser, Settings
from ranlab.learning.schedules import Ramp
from ranlab.learning.td_errors import FOR_CHOICES, Step

pytestmark = pytest.mark.usefixtures("quick_compile")

STATES = np.array([[cue, last] for cue in (-1, 1) for last in (0, 1)], np.float32)


def learnt(kind, probe, exploration, *learner, value_rate=0.02):
    """The outputs and V in each of `STATES`, after 800 steps."""
    rates = Ramp(0.02, 0, 800), Ramp(value_rate, 0, 800)
    method = kind(probe, Settings(16, (16,), 0.5, *rates, exploration), *learner)
    state = method.start()
    for number in range(800 // int(probe.horizon)):
        state, _ = method.advance(state, number)
    return [np.array([network(seen) for seen in STATES]) for network in state[:2]]


def pay_later(now, action):
    """Action 1 costs 0.2 now and pays 1 a step later. Action 2 is masked."""
    return jnp.where(action == 2, jnp.nan, now.last_action - 0.2 * action)


DELAYED = Probe(pay_later, Choice(3), lambda now: np.array([[True], [True], [False]]), horizon=10)
LAST = STATES[:, 1]
BEST, RANDOM, ALTERNATING = 0.6, 0.3, 0.4
"""V − last: under the best policy, under random play, and with every other step random."""


@pytest.mark.parametrize(
    ("learner", "level"),
    [("q", BEST), ("sarsa", RANDOM), ("qv", RANDOM), ("qvmax", ALTERNATING)],
)
def test_values_are_those_of_the_best_policy_or_of_the_one_played(learner, level):
    q, v = learnt(Chooser, DELAYED, 1.0, learner)
    assert q[:, :2] == pytest.approx(LAST[:, None] + level / 2 + [0, 0.3], abs=0.04)
    if learner in ("qv", "qvmax"):
        assert v == pytest.approx(LAST + level, abs=0.04)


@pytest.mark.parametrize("learner", ["qv2", "qvmax2"])
def test_a_second_variant_ends_with_q_one_step_ahead_of_its_v(learner):
    q, v = learnt(Chooser, DELAYED, 1.0, learner)
    later = v.reshape(2, 2).mean(0)
    assert q[:, :2] == pytest.approx(LAST[:, None] + [0, -0.2] + later / 2, abs=0.04)
    assert (q[:, 1] > q[:, 0]).all()
    if learner == "qvmax2":
        assert v.mean() == pytest.approx(q[:, 1].mean(), abs=0.04)


def test_acla_prefers_what_beats_its_v():
    preferences, v = learnt(Chooser, DELAYED, 1.0, "acla")
    assert preferences[:, :2] == pytest.approx(np.tile([0, 1], (4, 1)), abs=0.04)
    assert v == pytest.approx(LAST + RANDOM, abs=0.04)


CUED = Probe(lambda now, action: 1.0 * (action == (now.cue > 0)), horizon=100)


@pytest.mark.parametrize("learner", FOR_CHOICES)
def test_each_learns_to_follow_a_cue_while_it_mostly_exploits(learner):
    outputs, _ = learnt(Chooser, CUED, 0.2, learner, value_rate=0.002)
    assert outputs.argmax(1).tolist() == [0, 0, 1, 1]


def test_each_error_follows_its_formula():
    step = Step(reward=1, gamma=0.5, v=3, next_v=8, q=2, next_q=20, best_next_q=40)
    assert {name: tuple(errors(step)) for name, errors in FOR_CHOICES.items()} == {
        "q": (19, 0),
        "sarsa": (9, 0),
        "qv": (3, 2),
        "qv2": (3, 3),
        "qvmax": (3, 18),
        "qvmax2": (3, 19),
        "acla": (-1, 2),
    }


def test_cacla_finds_an_action_that_pays_a_step_later_and_leaves_masked_entries_alone():
    def pay(now, action):
        """The first entry is best at 1 + 0.5·cue, of which the 1 is earned a step later."""
        return 4 * now.last_action - (action[0] - 0.5 * now.cue) ** 2 + 1e6 * (action[1] - 1)

    probe = Probe(pay, Box(-1, 3, (2,)), lambda now: np.array([[True], [False]]), horizon=100)
    outputs, _ = learnt(CACLA, probe, 0.15)
    assert 1 + 2 * np.tanh(outputs[1::2, 0]) == pytest.approx([0.5, 1.5], abs=0.1)
    assert abs(outputs[:, 1]).max() < 0.1


def test_the_wrong_kind_of_action_or_an_unknown_learner_is_refused():
    with pytest.raises(InputError, match="one choice"):
        Chooser(Probe(None, Choice(2, (2,))))
    with pytest.raises(InputError, match="row of numbers"):
        CACLA(CUED)
    with pytest.raises(InputError, match="Did you mean 'sarsa'"):
        Chooser(CUED, learner="sars")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_envs", 0),
        ("hidden", (8, 0)),
        ("gamma", 1.0),
        ("learning_rate", float("nan")),
        ("value_rate", -0.1),
        ("exploration", Ramp(1, -1, 10)),
    ],
)
def test_a_setting_that_cannot_work_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        Settings(**{name: value})
