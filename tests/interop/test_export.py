import json
import subprocess
import sys
from dataclasses import fields

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from manual import absent, snippets
from typer.main import get_command
from typer.testing import CliRunner

import ranlab
from ranlab.cli.commands import app
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.scenarios import load_case
from ranlab.interop.onnx_export.agreement import Referee, first_view, open_model
from ranlab.interop.onnx_export.convert import RULES
from ranlab.problems.balancing import export as balancing
from ranlab.problems.power import export as power
from ranlab.problems.power.learned.network import GuessRefiner
from ranlab.problems.scheduling import export as scheduling
from ranlab.problems.scheduling.problem import SCHEDULING

pytestmark = pytest.mark.usefixtures("quick_compile")

KEY = episode_keys(5, Split.EVALUATION, 0, 1)[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, quick_compile):
    """The three shipped policies, exported as the manual does it."""
    folder = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in snippets("workflow/export", "sh")[1].splitlines():
            result = CliRunner().invoke(app, line.split()[1:], catch_exceptions=False)
            assert "It acts as the policy does on 200 steps" in result.stdout
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.onnx"


def run(file, **given):
    session = open_model(file.read_bytes())
    return session.run(None, {port.name: given[port.name] for port in session.get_inputs()})


def played(file, scenario, overrides, steps):
    case = load_case(scenario, overrides)
    simulator = case.problem.setup(case.scenario, None).simulator
    policy = case.problem.policies()["learned"]
    interface = case.problem.interface(case.scenario, first_view(simulator, KEY), policy)
    referee = Referee(file.read_bytes(), policy, interface)
    return list(referee.play(simulator, KEY, steps)), referee.agreement


@pytest.fixture(scope="module")
def slots(folder):
    """What a scheduler reads in 100 slots of mixed-qos."""
    return [feed for feed, _ in played(folder / "scheduler.onnx", "mixed-qos", {}, 100)[0]]


def resampled(feed, users, rbgs):
    picks = {"users": users, "rbgs": rbgs}
    axes = {name: scheduling.INPUTS[name].axes.split() for name in feed}
    return {k: x[np.ix_(*map(picks.get, axes[k]))] if x.ndim else x for k, x in feed.items()}


def decided(policy, feed):
    blank = {field.name: None for field in fields(ranlab.CellView)}
    return policy.act(None, ranlab.CellView(**blank | feed), None)[1]


@pytest.mark.parametrize(("users", "rbgs"), [(1, 1), (200, 17)])
def test_the_scheduler_chooses_as_the_original_at_other_sizes(folder, slots, users, rbgs):
    rng, original = np.random.default_rng(0), jax.jit(decided)
    session, served = open_model((folder / "scheduler.onnx").read_bytes()), 0
    for slot in slots:
        feed = resampled(slot, rng.integers(20, size=users), rng.integers(13, size=rbgs))
        priority, best_user = session.run(None, feed)
        may = feed["eligible"][:, None] & feed["free"]
        expected = np.where(may, original(SCHEDULING.policies()["learned"], feed), -np.inf)
        np.testing.assert_allclose(priority, expected, atol=1e-4, rtol=1e-5)
        np.testing.assert_array_equal(best_user >= 0, may.any(0))
        np.testing.assert_allclose(expected[best_user, range(rbgs)], expected.max(0), atol=1e-4)
        served += may.any()
    assert served > 20


@pytest.mark.parametrize("rows", [0, 3])
def test_an_empty_cell_is_idle(folder, slots, rows):
    feed = resampled(slots[0], np.arange(rows), np.arange(13))
    nobody = {name: np.zeros_like(values) for name, values in feed.items() if values.ndim}
    priority, best_user = run(folder / "scheduler.onnx", **feed | nobody | {"free": feed["free"]})
    assert priority.shape == (rows, 13) and (priority == -np.inf).all() and (best_user == -1).all()


def test_a_new_user_without_a_deadline_may_give_zeros(folder, slots):
    feed = slots[50] | {"average_mbps": np.zeros(20, "f4")}
    feed["delay_budget_ms"] = feed["delay_budget_ms"] * feed["has_deadline"]
    priority, _ = run(folder / "scheduler.onnx", **feed)
    assert np.isfinite(priority[np.ix_(feed["eligible"], feed["free"])]).all()


def test_the_balancer_acts_as_the_original_on_another_layout_with_empty_cells(folder):
    layout = {"cells.count": 12, "offsets.neighbours": 3, "radio.measured_cells": 5}
    users = {"users.count": 15, "users.demand_kbps": 1000}
    steps, agreement = played(folder / "balancer.onnx", "six-cells", layout | users, 100)
    assert agreement.differences == 0 and agreement.ties <= 2
    assert any((feed["cell_users"] == 0).any() for feed, _ in steps)
    assert len({found["signalled_db"].tobytes() for _, found in steps}) > 5


@pytest.mark.parametrize("links", [1, 200])
def test_the_power_model_gives_what_allocate_gives(folder, links):
    rng = np.random.default_rng(links)
    gains = 1e-12 * rng.exponential(size=(4, links, links)).astype("f4")
    gains[0] = 0
    noise, peak = (rng.uniform(1, 3, (2, links)) * [[1e-13], [0.1]]).astype("f4")
    found = [run(folder / "power.onnx", gains=g, noise=noise, max_power=peak)[0] for g in gains]
    expected = ranlab.power.allocate(gains, noise=noise, max_power=peak)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert expected[1:].any(1).all() and not expected[0].any()


def test_the_manual_runs_the_models_with_onnx_runtime_and_numpy_alone(folder):
    barred = "import sys; sys.modules.update(dict.fromkeys(['jax', 'onnx', 'ranlab', 'scipy']))"
    code = "\n".join([barred, *snippets("workflow/export", "python")[:-1]])
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    said = [line.partition("# ")[2] for line in code.splitlines() if line.startswith("print(")]
    assert (done.stdout.splitlines(), done.stderr) == (said, "")


@pytest.mark.parametrize("name", ["scheduler", "balancer", "power"])
def test_a_model_describes_every_input_and_output(folder, name):
    session = open_model((folder / f"{name}.onnx").read_bytes())
    about = session.get_modelmeta().custom_metadata_map
    assert (about["format_version"], about["policy"]) == ("1", "learned")
    for side, ports in (("inputs", session.get_inputs()), ("outputs", session.get_outputs())):
        told = json.loads(about[side])
        assert {k: port["shape"] for k, port in told.items()} == {p.name: p.shape for p in ports}
        assert all(port["unit"] and port["meaning"] for port in told.values())
        assert all(isinstance(axis, str) for port in ports for axis in port.shape)


def test_a_rule_takes_only_what_it_reads_and_has_its_parameters_baked_in(out, monkeypatch):
    monkeypatch.chdir(out.parent)
    exec(snippets("workflow/export", "python")[-1], scope := {})
    assert list(scope["result"].inputs) == ["rate_mbps", "free", "eligible", "average_mbps"]
    flags = {"free": np.array([True]), "eligible": np.array([True, True])}
    rates = {"rate_mbps": np.float32([[4], [1]]), "average_mbps": np.float32([3, 1])}
    priority, best_user = run(out.with_name("fair.onnx"), **flags, **rates)
    assert np.exp(priority[:, 0]) == pytest.approx([4 / 3**2, 1]) and best_user == [1]


def test_a_trained_file_is_exported_for_the_scenario_beside_it(out):
    GuessRefiner.untrained(3).save(file := out.with_name("policy.safetensors"))
    shown = CliRunner().invoke(app, ["show", "power-budget", "--set", "channel.links=3"]).stdout
    out.with_name("scenario.toml").write_text(shown.replace("budget = 20", "budget = 5"), "utf-8")
    done = CliRunner().invoke(app, ["export", f"{file}:margin=0.5", "--out", str(out), "--json"])
    result = json.loads(done.stdout)
    assert "budget" in result["inputs"] and result["inputs"]["memory_log_price"]["first"] == 0
    assert "next_memory_log_price" in result["outputs"]
    about = open_model(out.read_bytes()).get_modelmeta().custom_metadata_map
    assert about["policy"] == "policy.safetensors:margin=0.5"
    assert json.loads(about["parameters"]) == {"margin": 0.5}

    # Half of all the peaks' shares is spent, but nine tenths of their watts.
    links = {"gains": np.eye(2), "noise": [1, 1], "max_power": [9, 1], "last_power": [9, 0]}
    for budget, direction in (8, 1), (9, 0), (9.5, -1):
        given = links | {"budget": budget, "step": 5}
        feed = {
            name: np.full([2] * len(port["shape"]), given.get(name, 0), port["dtype"])
            for name, port in result["inputs"].items()
        }
        found = dict(zip(result["outputs"], run(out, **feed), strict=True))
        assert np.sign(found["next_memory_log_price"].round(5)) == direction


class Counting(ranlab.Policy):
    """Its first memory needs the number of users, and half of that memory is never read."""

    parameters: dict

    def start(self, cell):
        return {"turn": jnp.arange(cell.active.size, dtype=float), "unread": jnp.zeros(())}

    def act(self, memory, cell, key):
        return {"turn": jnp.roll(memory["turn"], 1), "unread": cell.slot_ms}, memory["turn"]


def test_an_axis_that_the_policy_needs_as_a_number_is_fixed(out):
    result = ranlab.export(Counting({}), out)
    assert result.fixed == {"users": 20}
    assert list(result.inputs) == ["free", "eligible", "memory_turn"]
    assert result.inputs["memory_turn"]["first"] == list(range(20))


class Copying(Counting):
    """Every user of mixed-qos is active, so the check alone would pass a first memory of ones."""

    def start(self, cell):
        return {"turn": 1.0 * cell.active, "unread": jnp.zeros(())}


def test_a_model_that_acts_otherwise_is_not_written(out, monkeypatch):
    out.write_text("the old one")
    monkeypatch.setitem(RULES, "div", RULES["mul"])
    with pytest.raises(ranlab.InputError, match="the model acted otherwise"):
        ranlab.export("pf", out, overwrite=True)
    assert out.read_text() == "the old one" and list(out.parent.iterdir()) == [out]


def test_the_sample_is_a_busy_step_that_the_model_repeats(out):
    file = out.with_suffix(".npz")
    line = ["export", "pf", "--out", str(out), "--sample", str(file), "--json"]
    told = json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)
    with np.load(told["sample"]) as sample:
        assert list(sample) == [*told["inputs"], *told["outputs"]]
        for name, found in zip(told["outputs"], run(out, **sample), strict=True):
            np.testing.assert_array_equal(found, sample[name], strict=True)
        assert len(set(sample["best_user"]) - {-1}) > 1
    with pytest.raises(ranlab.InputError, match=r"model\.npz exists"):
        ranlab.export("pf", out.with_name("other.onnx"), sample=file)


def test_a_file_is_replaced_only_when_asked(out):
    out.write_text("the old one")
    with pytest.raises(ranlab.InputError, match="add --overwrite"):
        ranlab.export("max-rate", out)
    assert out.read_text() == "the old one"
    ranlab.export("max-rate", out, overwrite=True)
    assert len(open_model(out.read_bytes()).get_inputs()) == 3


def gamma_rule(cell):
    return jax.lax.lgamma(cell.rate_mbps)


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("random", {}, "draws random numbers"),
        ("bound", {}, "is an oracle"),
        (Copying({}), {}, "first memory depends on what it observes"),
        (gamma_rule, {}, "uses the JAX operation 'lgamma'"),
        ("kl-ucb", {}, "policies of bandits cannot be exported"),
        ("learned", {"scenario": "nokia-tfra"}, "policies of nokia-tfra cannot be exported"),
        ("learned", {"problem": "powr"}, "Did you mean 'power'"),
        ("learned", {"problem": "power", "scenario": "city"}, "for balancing, not for power"),
        ("lerned", {}, "Did you mean 'learned'"),
        ("gone.safetensors", {}, "no such file"),
        ("pf", {"out": "model.txt"}, "ends in .onnx"),
    ],
)
def test_refusals(out, policy, options, message):
    with pytest.raises(ranlab.InputError, match=message):
        ranlab.export(policy, **{"out": out} | options)
    assert not out.exists()


def test_without_the_extra_the_message_says_how_to_install_it(out, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ranlab.InputError, match=r"pip install .*\[export\]"):
        ranlab.export("learned", out)


def test_every_field_of_the_view_can_be_an_input_and_every_name_is_documented():
    assert list(scheduling.INPUTS) == [field.name for field in fields(ranlab.CellView)]
    options = [p.opts[0] for p in get_command(app).commands["export"].params[1:]]
    ports = [*scheduling.OUTPUTS, *scheduling.REPORTED, *scheduling.SHARES]
    ports += [name for problem in (balancing, power) for name in problem.INPUTS | problem.OUTPUTS]
    assert not absent(options + ports, "workflow/export")
