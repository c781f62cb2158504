"""What every recipe must do."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from manual import page, snippets
from published.situations import situation, view

import ranlab
from ranlab.core.one_episode import each_episode
from ranlab.core.seeds import training_keys
from ranlab.core.tensor_file import read_tensors, write_tensors
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.training import find_method
from ranlab.learning.networks import greedy, output_shape
from ranlab.problems.scheduling.learned.methods import training_simulator
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.problems.scheduling.published.environment import RecipeEnvironment, spaces
from ranlab.problems.scheduling.published.methods import method
from ranlab.problems.scheduling.published.policy import Published
from ranlab.problems.scheduling.published.recipes import RECIPES
from ranlab.problems.scheduling.published.recipes.leasch import Leasch

pytestmark = pytest.mark.usefixtures("quick_compile")
every_recipe = pytest.mark.parametrize("kind", RECIPES, ids=lambda kind: kind.name)

NOBODY = {"active": False, "eligible": False, "queue_bits": 0, "hol_bits": 0, "hol_delay_ms": 0}
AWKWARD = [
    {},
    NOBODY | {"rate_mbps": 0, "average_mbps": 1e-6, "window_mbps": 0, "packets_per_s": 0},
    {"rate_mbps": 0, "eligible": False, "free": False, "room": 0},
    {"full_buffer": True, "has_deadline": False, "delay_budget_ms": 1e6, "queue_bits": 2**24},
    {"active": [True, False, False], "eligible": [True, False, False], "idle_slots": 2**30},
]
SMALL = {"users.download.count": 3, "cell.bandwidth_mhz": 5, "duration_s": 0.02, "warmup_s": 0}


def made_for(recipe, cell, seed=0):
    features, actions = spaces(recipe, cell)
    return Published.of(recipe, features.shape, output_shape(actions), seed)


@every_recipe
def test_it_stays_finite_in_an_empty_cell_an_uplink_slot_and_overload(kind):
    recipe = kind.of({})
    policy = made_for(recipe, view())

    @jax.jit
    def think(now):
        seen, mask = recipe.features(now), recipe.form.mask(now)
        action = greedy(recipe.form.space(now), policy.weights(seen), mask)
        slope = jax.grad(lambda network: network(seen).sum())(policy.weights)
        memory, answer = policy.act(now.memory, now.cell, jax.random.key(0))
        return (seen, recipe.decision_reward(now, action), slope, memory), answer

    for fields in AWKWARD:
        finite, answer = jax.device_get(think(situation(recipe, **fields)))
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(finite)), fields
        assert not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(answer)), fields


@every_recipe
def test_its_file_holds_its_settings_and_weights(kind, tmp_path):
    policy = made_for(kind.of({"width": "5"}), view(), seed=3)
    policy.save(tmp_path / "p.safetensors")
    loaded = ranlab.load_policy(tmp_path / "p.safetensors")
    assert loaded.recipe == policy.recipe and loaded.recipe.width == 5
    assert jax.tree.all(jax.tree.map(np.array_equal, loaded.weights, policy.weights))


def test_a_file_from_a_later_release_is_refused_with_the_mend(tmp_path):
    path = tmp_path / "p.safetensors"
    made_for(Leasch(), view()).save(path)
    tensors, about = read_tensors(path, "policy", 1)
    write_tensors(path, "policy", 1, tensors, about | {"design": about["design"] | {"version": 9}})
    with pytest.raises(ranlab.InputError, match="leasch of version 9"):
        ranlab.load_policy(path)


def test_training_and_the_saved_policy_make_the_same_grants():
    simulator = training_simulator(load_case("full-buffer", SMALL).scenario)
    policy = Published.on(Leasch(), simulator, seed=1)
    policy = policy.with_weights(jax.tree_util.Partial(lambda seen: seen.sum(-1)))
    policy, environment = jax.device_put((policy, RecipeEnvironment.of(policy.recipe, simulator)))

    def choose(seen, mask):
        return greedy(environment.action_space, policy.weights(seen), mask)

    def decide(state, _):
        action = each_episode(choose, environment.observe(state), environment.action_mask(state))
        return environment.step(state, action)[0], (action, state.now.cell)

    first = jax.jit(RecipeEnvironment.reset)(environment, training_keys(0, 0, 1)[1])
    actions, views = jax.lax.scan(decide, first, length=int(environment.horizon))[1]
    views = jax.tree.map(lambda leaf: leaf[:: environment.decisions, ..., 0], views)
    memory = policy.start(jax.tree.map(lambda leaf: leaf[0], views))
    _, answers = jax.lax.scan(lambda m, cell: policy.act(m, cell, None), memory, views)
    granted, actions = answers.any(1), actions.reshape(len(answers), -1)
    assert granted.mean() > 0.5 and len(np.unique(actions)) > 1
    assert jnp.array_equal(answers.argmax(1)[granted], actions[granted])


@every_recipe
@pytest.mark.parametrize("other", [{"users": 5}, {"rbgs": 4}], ids=str)
def test_a_network_that_is_not_refused_on_another_cell_runs_there(kind, other):
    policy, cell = made_for(kind.of({}), view()), view(**other)
    if made_for(policy.recipe, cell).is_like(policy):
        answer = jax.eval_shape(lambda: policy.act(policy.start(cell), cell, None)[1])
        assert answer.shape == cell.rate_mbps.shape


def test_a_network_of_fixed_size_is_refused_on_another_cell():
    policy = made_for(Leasch(), view(users=3))
    with pytest.raises(ranlab.InputError, match="does not fit 20 users on 13 RBGs"):
        ranlab.compare("full-buffer", [policy], progress=False)


@pytest.mark.parametrize(
    "name", ["buffer-ddpg", "priority-ddpg", "k-ddpg", "puncturing-ddpg", "recurrent-dqn"]
)
def test_a_network_is_refused_where_it_could_not_train_and_for_the_same_reason(name):
    method = find_method(SCHEDULING, name)
    with pytest.raises(ranlab.InputError) as refusal:
        method.network(load_case("full-buffer").scenario, 0)
    home = "urllc-puncturing" if name == "puncturing-ddpg" else "mixed-qos"
    policy = method.network(load_case(home).scenario, 0)
    with pytest.raises(ranlab.InputError, match=re.escape(str(refusal.value))):
        ranlab.compare("full-buffer", [policy], progress=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("leasch:gama=0.5", "unknown key 'gama'.*gamma"),
        ("leasch:gamma=1", "gamma: input should be less than 1"),
        ("leasch:gamma=nan", "gamma: input should be a finite"),
        ("leasch:width=1.5", "width: input should be a valid integer"),
        ("leasch:gamma=0.1,gamma=0.2", "given twice"),
        ("es:gamma=0.5", "es has no settings"),
    ],
)
def test_bad_settings_are_refused_by_name(text, message):
    with pytest.raises(ranlab.InputError, match=message):
        find_method(SCHEDULING, text)


@every_recipe
def test_every_setting_is_documented(kind):
    text = page("papers/schedulers")
    assert f"`{kind.name}`" in text
    assert not [name for name in kind.model_fields if not re.search(f"`{name}[`=]", text)]


def test_the_manuals_recipe_trains_and_beats_its_untrained_self_and_random(monkeypatch):
    exec(next(s for s in snippets("extending", "python") if "DqnRecipe" in s), scope := {})
    greedy = method(scope["Greedy"](train_freq=4))
    monkeypatch.setattr(SCHEDULING, "methods", {"greedy": greedy})
    options = {"overrides": SMALL, "progress": False}
    trained = ranlab.train("full-buffer", rounds=12, baselines=["random"], **options)
    untrained = greedy.network(load_case("full-buffer", SMALL).scenario, 0)
    policies = {"trained": trained, "untrained": untrained, "random": "random", "best": "max-rate"}
    mbps = ranlab.compare("full-buffer", policies, episodes=32, **options).summary.throughput_mbps
    assert mbps["trained"] > max(1.2 * mbps["untrained"], 1.2 * mbps["random"], 0.95 * mbps["best"])
