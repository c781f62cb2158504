from types import SimpleNamespace

import jax
import numpy as np
import pytest
from published.situations import cell_of, situation, view

import ranlab
from ranlab.core.policy import Rule
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.training import find_method
from ranlab.problems.scheduling import pool, rules
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.problems.scheduling.published import aggregate
from ranlab.problems.scheduling.published.parallel import ParallelRules
from ranlab.problems.scheduling.published.recipes.rule_selection import RuleSelection

pytestmark = pytest.mark.usefixtures("quick_compile")


def reward(recipe, before=None, after=None, missed=(0, 0, 0), owner=(2, 2)):
    planned, following = (situation(recipe, **fields or {}) for fields in (before, after))

    def pay():
        outcome = SimpleNamespace(
            view=planned.cell,
            scored=True,
            owner=np.array(owner),
            prbs=np.bincount(owner, minlength=3),
            verdict=SimpleNamespace(missed=np.array(missed)),
        )
        return recipe.slot_reward(planned, outcome, following)

    return float(jax.jit(pay)())


def test_an_objective_pays_one_or_costs_the_share_of_its_users_who_break_it():
    recipe = RuleSelection(throughput=1, delay=3)
    assert reward(recipe) == pytest.approx(1)
    assert reward(recipe, after={"hol_delay_ms": [9, 8.5, 0]}) == pytest.approx((1 - 3 * 2 / 3) / 4)
    assert reward(recipe, owner=(0, 2)) == pytest.approx((-1 / 2 + 3) / 4)


def test_dropping_a_late_packet_never_pays():
    recipe, late = RuleSelection(delay=1, loss=1, progress_weight=30), {"hol_delay_ms": [9, 0, 0]}
    assert reward(recipe, late, late) == pytest.approx((-1 / 3 + 1) / 2)
    assert reward(recipe, late, missed=(1, 0, 0)) == pytest.approx((-1 / 3 + 1 - 30 / 3) / 2)


def test_a_step_toward_a_guaranteed_rate_pays_before_the_window_shows_it():
    recipe, short = RuleSelection(gbr=1, progress_weight=30), {"gbr_mbps": [2, 0, 0]}
    raised = short | {"average_mbps": [1.3, 0.5, 1]}
    assert reward(recipe, short, raised) == pytest.approx(-1 + 30 * 0.3 / (1.5 * 2), 1e-4)


def test_the_state_depends_on_neither_the_bandwidth_nor_the_users_order_nor_empty_rows():
    state = jax.jit(aggregate.state)
    own = {"hol_delay_ms": [1, 5, 9], "average_mbps": [0.1, 1, 2], "gbr_mbps": [1, 0, 3]}
    rate = np.array([[0.5], [1], [2]])
    small = state(situation(rate_mbps=rate, **own))
    present = [False, True, True, True]
    other = {name: [7, *values[::-1]] for name, values in own.items()}
    split = {"rate_mbps": np.vstack([1, rate[::-1]]) / 2, "peak_mbps": 1}
    large = state(situation(None, 4, 4, active=present, eligible=present, **split, **other))
    np.testing.assert_allclose(small, large, atol=1e-3)
    lateness = np.array([0.1, 0.5, 0.9])
    expected = lateness.mean(), lateness.std(), lateness.max()
    np.testing.assert_allclose(small[2:27:9], expected, rtol=1e-5)


def made(text, scenario, **objective):
    case = load_case(scenario, {f"objective.{key}": value for key, value in objective.items()})
    recipe = RuleSelection.of(text).made_for(case.scenario, cell := cell_of(scenario))
    recipe.check(cell)
    return recipe


def test_objectives_targets_and_pool_follow_the_scenario_unless_they_are_given():
    assert list(made({}, "full-buffer").form.rules) == ["max-rate", "pf", "equal-throughput"]
    assert made({}, "mixed-qos").weights.tolist() == [0.25, 0.25, 0, 0.25, 0.25]
    asked = {"delay_met_share": 3000, "loss_met_share": 1000, "delay_target": 0.5}
    recipe = made({}, "mixed-qos", **asked)
    assert recipe.weights == pytest.approx([0, 0, 0, 0.75, 0.25]) and recipe.delay_target == 0.5
    recipe = made({"loss": 2, "delay_target": 0.9}, "mixed-qos", **asked)
    assert list(recipe.form.rules) == ["plf", "oplf"] and recipe.delay_target == 0.9
    with pytest.raises(ranlab.InputError, match="needs users with a delay_budget_ms"):
        made({"delay": 1}, "full-buffer")


def test_a_trained_selector_is_refused_only_where_none_of_its_objectives_applies():
    made({}, "mixed-qos").check(cell_of("full-buffer"))
    with pytest.raises(ranlab.InputError, match=r"trained for delay alone.*delay_budget_ms"):
        made({"delay": 1}, "mixed-qos").check(cell_of("full-buffer"))


def test_a_pool_keeps_its_parameters_through_text_and_the_picked_rule_schedules():
    tuned = Rule(rules.exp_rule).with_parameters({"best_effort_weight": 2e6, "gain": 0.5})
    text = pool.pool_text({"pf": Rule(rules.proportional_fair), "exp-rule": tuned})
    assert text == "pf+exp-rule/best_effort_weight=2e+06/gain=0.5"
    recipe = RuleSelection(rules=text)
    now = situation(recipe, has_deadline=[True, True, False])
    found = jax.jit(recipe.form.answer)(now, 1)
    np.testing.assert_allclose(found, jax.jit(rules.exp_rule)(now.cell, 2e6, 0.5), rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules=pf+edff", "Did you mean 'edf'"),
        ("rules=random", "cannot be in a pool"),
        ("rules=edf/best_effort_weight", "name=number"),
        ("rules=edf/gain=2", "unknown parameter 'gain'"),
        ("rules=" + "+".join(["pf"] * 65), "at most 64"),
        ("learner=td", "sarsa"),
    ],
)
def test_a_bad_pool_or_learner_is_refused(text, message):
    with pytest.raises(ranlab.InputError, match=message):
        find_method(SCHEDULING, f"rule-selection:{text}")


def test_the_parallel_baseline_leaves_the_best_channel_only_for_a_packet_that_is_late():
    """Max-rate fills the slot for user 2. EDF fills 14% of it, and clears user 0's packet."""
    policy, act = ParallelRules(pool.rule_pool(["max-rate", "edf"])), jax.jit(ParallelRules.act)
    for delay_ms, winner in (1, 2), (9, 0):
        bits = [500, 1e4, 1e4]
        cell = view(hol_delay_ms=[delay_ms, 0, 0], queue_bits=bits, hol_bits=bits)
        assert act(policy, None, cell, None)[1].argmax(0).tolist() == [winner] * 2
