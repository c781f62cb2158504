"""Bandits through what all problems share: compare, the report, Gymnasium and the docs."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from manual import snippets

import ranlab
from ranlab.core.errors import InputError
from ranlab.core.registry import problems
from ranlab.experiment.policies import rehearse, resolve
from ranlab.experiment.scenarios import load_case
from ranlab.problems.bandits.problem import BANDITS

SCENARIOS = list(problems().scenarios("bandits"))
SHORT = {"rounds": 30}


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_has_a_specialist_that_fits_it(name):
    scenario = load_case(name).scenario
    first = list(resolve(BANDITS, BANDITS.default_policies(scenario)).items())[1:2]
    rehearse(BANDITS.setup(scenario, None).simulator, dict(first))
    assert f"{scenario.rounds:,} rounds" in BANDITS.describe(scenario)


@pytest.mark.parametrize(
    ("scenario", "policy", "message"),
    [
        ("ten-arms", "calibrated", "needs a game"),
        ("small-cells", "regret-testing", "exactly one"),
        ("power-game", "linucb", "needs a context"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(scenario, policy, message):
    with pytest.raises(InputError, match=f"Policy {policy}: .*{message}"):
        ranlab.compare(scenario, [policy], progress=False)


def test_train_says_that_bandits_learn_as_they_play():
    with pytest.raises(InputError, match="learn as they play"):
        ranlab.train("small-cells")


def test_a_game_s_report_has_every_figure(tmp_path):
    ranlab.compare("power-game", ["ucb"], episodes=2, overrides=SHORT, out=tmp_path, progress=False)
    figures = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert figures == {"regret", "equilibrium", "choices"}


def test_an_agent_meets_the_episodes_and_the_score_of_compare():
    def first_four(view):
        return np.arange(8) < 4

    priced = SHORT | {"objective.energy": 0.01}
    result = ranlab.compare("small-cells", [first_four], episodes=1, overrides=priced)
    env = gymnasium.make("ranlab/Bandit-v0", overrides=priced, split="evaluation")
    env.reset(seed=0)
    steps = [env.step(np.linspace(1, -1, 8, dtype=np.float32)) for _ in range(30)]
    row, metrics = result.summary.iloc[0], steps[-1][-1]["metrics"]
    assert row.score == pytest.approx(row.reward - 0.01 * row.energy)
    assert np.mean([step[1] for step in steps]) == pytest.approx(row.score, rel=1e-5)
    assert metrics["regret"] == pytest.approx(row.regret, abs=1e-4)


def test_a_game_passes_gymnasium_s_checks():
    check_env(gymnasium.make("ranlab/Bandit-v0", scenario="jamming-game").unwrapped)


def test_the_example_scenario_loads(tmp_path):
    (text,) = snippets("scenarios/bandits", "toml")
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    assert load_case(tmp_path / "mine.toml").scenario.world.sun.path.parent == tmp_path.resolve()
