"""Every fenced block and every link of the README and the manual."""

import re
import shlex
import sys
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from manual import DOCS, PAGES, ROOT, blocks, page, prose
from typer.main import get_command
from typer.testing import CliRunner

import ranlab
from ranlab.cli.commands import app
from ranlab.core.registry import problems
from ranlab.core.seeds import Split
from ranlab.experiment.policies import rehearse, resolve
from ranlab.experiment.scenarios import load_case, parse_override
from ranlab.experiment.sweep.file import load_sweep
from ranlab.experiment.sweep.plan import plan
from ranlab.experiment.toml_text import to_toml
from ranlab.experiment.training import find_method
from ranlab.interop.station.settings import load_settings, station_case
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.studies.frame.listing import studies

pytestmark = pytest.mark.usefixtures("quick_compile")

EVERY_BLOCK = [(name, block) for name in PAGES for block in blocks(name)]
CANNOT_RUN = {"papers/nokia": 1, "workflow/serving": 3, "workflow/sweeps": 1}
# Scenario files that a page takes its reader to have.
AT_HAND = {"cell.toml": "mixed-qos", "scenario.toml": "city", "DIR/scenario.toml": "base-station"}


def pages_with(*languages):
    return pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, *languages)])


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the manual shows."""
    monkeypatch.chdir(tmp_path)
    for _, block in EVERY_BLOCK:
        if block.mark == "file":
            write(block.note, block.text)
    write("drives/monday.csv", Path("drive.csv").read_text(encoding="utf-8"))
    np.save("gains.npy", 1e-12 * np.random.default_rng(0).exponential(size=(10, 3, 3)))
    return tmp_path


def test_every_block_is_checked_or_says_why_not():
    assert sum(page(name).count("```") for name in PAGES) == 2 * len(EVERY_BLOCK)
    assert Counter(name for name, block in EVERY_BLOCK if block.mark == "not run") == CANNOT_RUN
    files = [block.note for _, block in EVERY_BLOCK if block.mark == "file"]
    assert len(files) == len(set(files))
    for name, block in EVERY_BLOCK:
        assert block.language in {"python", "toml", "sh", "console", "csv", "text"}, name
        assert block.mark in {"", "file", "needs", "run by", "not run"}, name
        assert block.language != "csv" or block.mark == "file", name  # Some command reads it.
        if block.mark == "run by":
            test = (ROOT / block.note).read_text(encoding="utf-8")
            assert f'snippets("{name}", "{block.language}")' in test


def compared(scenario, policies, episodes, **overrides):
    return ranlab.compare(scenario, policies, episodes=episodes, overrides=overrides)


def own_schedulers_heed_their_parameters(_):
    boosted, fair = "my_rule.py:priority", "my_policy.py:ChannelFair"
    policies = [boosted, f"{boosted}:boost=1", fair, f"{fair}:step=0.9"]
    summary = compared("mixed-qos", policies, 8, duration_s=0.1).summary
    assert summary["score"].nunique() == 4
    assert summary["deadline_miss_rate"][boosted] < summary["deadline_miss_rate"][policies[1]]


def own_balancer_beats_none(scope):
    result = compared("six-cells", [scope["by_bias"], "none"], 16, duration_s=60)
    assert result.verdict.startswith("by_bias is best")


def own_power_rule_beats_full_power(scope):
    result = compared("interference-channel", [scope["strongest"], "full"], 4, steps=50)
    assert result.verdict.startswith("strongest is best")


def own_bandit_beats_random(scope):
    result = compared("ten-arms", [scope["stay_or_switch"], "random"], 8, rounds=500)
    assert result.verdict.startswith("stay_or_switch is best")


def bad_contexts_are_refused(scope):
    for context in None, [1, np.nan], [1, 2, 3]:
        with pytest.raises(ranlab.InputError, match="context must"):
            scope["relays"].select(context=context)


def black_box_beats_equal_power_on_its_budget(scope):
    measure, fresh, powers = scope["measure"], scope["fresh"], scope["powers"]
    assert powers.sum(1).mean() == pytest.approx(8, rel=0.03)
    assert measure(fresh, powers).mean() > 1.2 * measure(fresh, np.full(4, 2)).mean()


def report_is_written(_):
    assert Path("first-run/report.html").is_file()


def loaded_policy_has_its_new_weight(scope):
    assert scope["result"].policies["mine"].parameters == {"best_effort_weight": 0.5}


def every_run_is_done(scope):
    assert set(scope["result"].runs["status"]) == {"done"}


def own_learner_moves_the_weights(scope):
    assert scope["policy"].weights["out"].any()


AFTERWARDS = {
    "extending": own_learner_moves_the_weights,
    "guides/bandits": own_bandit_beats_random,
    "guides/load-balancing": own_balancer_beats_none,
    "guides/power": own_power_rule_beats_full_power,
    "guides/scheduling": own_schedulers_heed_their_parameters,
    "policies/bandits": bad_contexts_are_refused,
    "policies/power": black_box_beats_equal_power_on_its_budget,
    "workflow/comparing": report_is_written,
    "workflow/sweeps": every_run_is_done,
    "workflow/training": loaded_policy_has_its_new_weight,
}


def test_every_check_has_its_page():
    assert all(blocks(name, "python") for name in AFTERWARDS)


@pages_with("python")
def test_python_blocks_run(name, folder, monkeypatch):
    monkeypatch.setattr(SCHEDULING, "methods", dict(SCHEDULING.methods))
    scope = {}
    for block in blocks(name, "python"):
        code = compile(block.text, f"{name}.md", "exec")
        is_missing = block.mark == "needs" and sys.version_info >= (3, 15)
        if block.mark not in ("run by", "not run") and not is_missing:
            exec(code, scope)
    if name in AFTERWARDS:
        AFTERWARDS[name](scope)


@pages_with("toml")
def test_toml_blocks_are_valid(name, folder):
    for block in blocks(name, "toml"):
        write(file := folder / "block.toml", block.text)
        keys = tomllib.loads(block.text)
        if "problem" in keys:
            case = load_case(file)
            assert load_case(tomllib.loads(to_toml(case.scenario))).scenario == case.scenario
            if case.problem is SCHEDULING:
                assert SCHEDULING.setup(case.scenario, None).scored_steps > 0
        elif "scenarios" in keys:
            sweep = load_sweep(file, {}, {})
            assert sweep.grid and plan(sweep, file)
        elif "classes" in keys:
            assert load_settings(file).class_of
        else:
            load_case({"problem": "scheduling", "users": [{"name": "some"} | keys]})


def command_lines(name):
    for block in blocks(name, "sh", "console"):
        for line in block.text.replace("\\\n", " ").splitlines():
            if block.language == "sh" or line.startswith("$ "):
                yield shlex.split(line.removeprefix("$ "), comments=True)


@pages_with("sh", "console")
def test_commands_parse_and_resolve(name, folder):
    """Only those that simulate nothing are run. A training leaves an untrained network."""
    for path, scenario in AT_HAND.items():
        write(path, to_toml(load_case(scenario).scenario))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for words in command_lines(name):
        match words:
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
            case ["pip", "install", what]:
                path, _, extra = what.rstrip("]").partition("[")
                assert (ROOT / path / "pyproject.toml").is_file()
                assert not extra or extra in project["optional-dependencies"]
            case ["ranlab", *arguments, ">", file]:
                write(file, printed(arguments))
            case ["ranlab", "list" | "show", *_] | ["ranlab", "reproduce"]:
                assert printed(words[1:])
            case ["ranlab", verb, *arguments]:
                options = get_command(app).commands[verb].make_context(verb, arguments).params
                RESOLVERS[verb](**options)
            case _:
                pytest.fail(f"No check for the command {shlex.join(words)}")


def printed(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def overrides(settings):
    return dict(map(parse_override, settings or ()))


def compare(scenario, settings, policies, tune, **_):
    case = load_case(scenario, overrides(settings))
    policies, settings = policies or (), settings or ()
    entrants = resolve(case.problem, policies or case.problem.default_policies(case.scenario))
    # The reader's own files are also read, and the reader's own rules traced.
    if re.search(r"\.py:|path|town\.toml", " ".join([scenario, *settings, *policies])):
        simulator = case.problem.setup(case.scenario, Split.EVALUATION if tune else None).simulator
        rehearse(simulator, {label: e for label, e in entrants.items() if ".py:" in label})


def train(scenario, settings, policies, method, start, out, **_):
    case = load_case(scenario, overrides(settings))
    resolve(case.problem, [*(policies or ()), *filter(None, [start])])
    own = find_method(case.problem, case.problem.method_for(case.scenario, method)).network
    if out and not Path(out).is_relative_to("runs"):
        write(Path(out, "scenario.toml"), to_toml(case.scenario))
        network = own(case.scenario, 0) if own else case.problem.networks[0].untrained(0)
        network.save(Path(out, "policy.safetensors"))


def sweep(file, settings, **_):
    file = ROOT / file if Path(file).is_relative_to("examples") else Path(file)
    assert plan(load_sweep(file, {}, overrides(settings)), file)


def export(policy, problem, **_):
    beside = Path(policy).with_name("scenario.toml")
    own = (
        load_case(beside).problem if Path(policy).is_file() else problems()[problem or "scheduling"]
    )
    assert own.export_scenario and resolve(own, [policy])


def reproduce(study, **_):
    assert study in studies()


def serve(policy, settings, version, **_):
    assert load_settings(settings, version) and resolve(SCHEDULING, [policy])


def station(scenario, version, settings, **_):
    station_case(scenario, version, overrides(settings))


RESOLVERS = {f.__name__: f for f in (compare, train, sweep, export, reproduce, serve, station)}


def anchors(name):
    """As GitHub makes them."""
    seen = Counter()
    for title in re.findall(r"^#+ (.+)", prose(name), re.MULTILINE):
        slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def links(name):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(name)):
        path, _, anchor = link.partition("#")
        here = DOCS / f"{name}.md"
        yield link, (here.parent / path if path else here).resolve(), anchor


NAMES = {(DOCS / f"{name}.md").resolve(): name for name in PAGES}


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    assert not [
        link
        for link, target, anchor in links(name)
        if not target.exists() or (anchor and anchor not in anchors(NAMES[target]))
    ]


def test_the_readme_leads_to_every_page_and_example():
    indexes = [name for name in PAGES if name.endswith("README")]
    linked = {target for name in indexes for _, target, _ in links(name)}
    examples = {path.resolve() for path in ROOT.glob("examples/[a-z]*") if path.name != "data"}
    assert not (NAMES.keys() | examples) - linked - {(ROOT / "README.md").resolve()}


def test_the_files_and_tests_that_the_manual_names_exist():
    text = "".join(map(page, PAGES))
    paths = re.findall(r"\b(?:benchmarks|examples|tests)/[\w/.-]*\w", text)
    assert not [path for path in paths if not (ROOT / path).exists()]
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/*/test_*.py"))
    assert not [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests]


def test_the_pages_that_the_code_names_exist():
    sources = [p for part in ("src", "benchmarks", "examples") for p in (ROOT / part).rglob("*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    assert not [p for p in re.findall(r"\bdocs/[\w/-]+\.\w+", text) if not (ROOT / p).exists()]


def test_the_guides_have_the_same_headings():
    guides = [name for name in PAGES if name.startswith("guides/")]
    assert len({tuple(re.findall(r"^## .+", prose(name), re.MULTILINE)) for name in guides}) == 1
