"""The reference pages name every key, metric, option, policy and field, and the code's limits."""

import re
import tomllib
from dataclasses import fields

import pytest
from manual import absent, keys_of, page, snippets
from typer.main import get_command

import ranlab
from ranlab.cli.commands import app
from ranlab.core import schema, tensor_file
from ranlab.core.registry import problems
from ranlab.data import area, gains, table
from ranlab.experiment import scenarios
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.sweep import file as sweep
from ranlab.experiment.toml_text import to_toml
from ranlab.problems.balancing.view import NetworkView
from ranlab.problems.scheduling.published.methods import PUBLISHED
from ranlab.studies.frame.listing import studies

PROBLEMS = {
    "scheduling": ("scheduling", ranlab.CellView),
    "balancing": ("load-balancing", NetworkView),
    "power": ("power", ranlab.power.LinkView),
    "bandits": ("bandits", ranlab.bandits.View),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_scenario_key_and_metric_is_documented(name):
    problem = problems()[name]
    keys = list(keys_of(problem.schema))
    assert name != "scheduling" or "gop_frames" in keys
    names = [*problems().scenarios(name), *keys, *problem.metrics]
    assert not absent(names, f"scenarios/{PROBLEMS[name][0]}")


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_policy_parameter_method_and_field_is_documented(name):
    problem, (title, view) = problems()[name], PROBLEMS[name]
    policies = problem.policies()
    parameters = [key for policy in policies.values() for key in policy.parameters]
    methods = problem.methods.keys() - PUBLISHED.keys()
    names = [*policies, *parameters, *methods, *(field.name for field in fields(view))]
    assert not absent(names, f"policies/{title}")


@pytest.mark.parametrize(("verb", "title"), [("compare", "comparing"), ("train", "training")])
def test_every_option_is_documented(verb, title):
    options = [p.opts[0] for p in get_command(app).commands[verb].params[1:]]
    assert not absent(options, f"workflow/{title}")


def test_every_study_is_listed():
    assert not absent(studies(), "papers/README")


def test_the_balancing_example_survives_show_with_a_filter():
    (text,) = snippets("scenarios/load-balancing", "toml")
    scenario = load_case(tomllib.loads(text), {"cells.where": {"radio": "LTE", "net": 1}}).scenario
    assert load_case(tomllib.loads(to_toml(scenario))).scenario == scenario


def test_the_stated_limits_are_the_codes():
    rows = re.findall(r"^\| (.+) \| ([\d,]+) \| (\w+)", page("scenarios/data"), re.MULTILINE)
    assert [(what, int(limit.replace(",", "")), unit) for what, limit, unit in rows] == [
        ("Table", table.MAX_BYTES, "bytes"),
        ("Table", table.MAX_LINES, "lines"),
        ("Table", table.MAX_COLUMNS, "columns"),
        ("Table", table.HEADER_WITHIN_LINES, "lines"),
        ("A trace's `path`", schema.MAX_FILES, "files"),
        ("Site list", area.MAX_CELLS, "cells"),
        ("Site list", area.MAX_WIDTH_M, "metres"),
        ("Gain file", gains.MAX_GAINS, "gains"),
        ("Gain file", gains.MAX_LINKS, "links"),
        ("TOML file", scenarios.MAX_SCENARIO_BYTES, "bytes"),
        ("Sweep", sweep.MAX_POINTS, "points"),
        ("Sweep", sweep.MAX_RUNS, "runs"),
        ("Sweep", sweep.MAX_EPISODES_IN_ALL, "episodes"),
        ("Policy, checkpoint or saved bandit", tensor_file.MAX_BYTES, "bytes"),
    ]
