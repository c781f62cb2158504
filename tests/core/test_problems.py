"""What every registered problem must be."""

from importlib.util import find_spec

import jax
import pytest

from ranlab.core.registry import problems
from ranlab.core.rollout import act, play
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.policies import rehearse, resolve
from ranlab.experiment.scenarios import load_case

PARTS = [
    "schema", "build", "view", "simulator", "tally", "metrics", "rules", "environment", "plots",
]  # fmt: skip
EPISODES = 3


@pytest.fixture(params=problems())
def name(request):
    return request.param


@pytest.fixture
def problem(name):
    return problems()[name]


@pytest.fixture
def scenario(name, problem):
    return load_case(problem.export_scenario or min(problems().scenarios(name))).scenario


def test_its_folder_has_the_same_parts_as_the_others(problem):
    package, _, module = type(problem).__module__.rpartition(".")
    parts = PARTS + ["export"] * bool(problem.export_scenario)
    parts += ["learned.network", "learned.methods"] * bool(problem.methods)
    assert module == "problem"
    assert [part for part in parts if not find_spec(f"{package}.{part}")] == []


def test_it_has_a_score_and_ships_a_network_if_it_trains(problem):
    assert problem.metrics["score"].better == "higher"
    assert bool(problem.methods) == bool(problem.networks) == ("learned" in problem.policies())
    assert all(policy.description for policy in problem.policies().values())


def test_every_built_in_scenario_is_described_and_has_default_policies(name, problem):
    for path in problems().scenarios(name).values():
        case = load_case(path)
        assert case.problem is problem and problem.describe(case.scenario)
        assert set() < set(problem.default_policies(case.scenario)) <= set(problem.policies())


def test_its_default_policies_fit_its_simulator(problem, scenario):
    simulator = problem.setup(scenario, Split.TRAINING).simulator
    rehearse(simulator, resolve(problem, problem.default_policies(scenario)))


def test_a_batch_runs_in_one_loop_with_the_episodes_last(problem, scenario):
    """It is only traced, which fails if a step changes a shape or reads a number in Python."""
    simulator = problem.setup(scenario, Split.TRAINING).simulator
    policy = problem.policies()[problem.default_policies(scenario)[0]]
    keys = episode_keys(0, Split.TRAINING, 0, EPISODES)

    def episodes(simulator, policy):
        def choose(memory, seen, step):
            return act(simulator, policy, memory, seen, keys, step)

        state, tally = simulator.reset(keys), simulator.empty_tally(EPISODES)
        seen = simulator.begin_step(state)[1]
        memory = jax.vmap(simulator.seat(policy).start, -1, -1)(seen)
        return seen, play(simulator, choose, state, memory, tally, 0, simulator.steps)[2]

    seen, tally = jax.eval_shape(episodes, simulator, policy)
    assert {leaf.shape[-1] for leaf in jax.tree.leaves(seen)} == {EPISODES}
    assert tally.faults.shape == (EPISODES,)


def test_a_key_left_at_its_default_is_the_same_as_one_that_states_it(scenario):
    stated = load_case(scenario.model_dump(exclude_none=True)).scenario
    assert repr(stated) == repr(scenario)
