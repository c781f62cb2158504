"""Runs policies on identical episodes."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from ranlab.core.batching import batch_size
from ranlab.core.errors import InputError
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.core.problem import Setup
from ranlab.core.rollout import Rollouts
from ranlab.core.seeds import Split, check_seed, episode_keys
from ranlab.experiment.bench import ComparisonBench, joined, numbered
from ranlab.experiment.comparison import Comparison, PolicyRun
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.constraints import CONSTRAINTS, excess_table, with_pooled_violation
from ranlab.experiment.policies import Entrant, PolicyLike, rehearse, resolve
from ranlab.experiment.progress import stage, tell_inputs
from ranlab.experiment.provenance import describe_inputs, versions
from ranlab.experiment.run_folder import check_writable
from ranlab.experiment.scenarios import Case, ScenarioLike, load_case

MAX_EPISODES = 10_000
MAX_RESULTS = 150_000_000
MAX_STEP_SIZE = 1_000_000

_ADVISING = "Deriving and testing the recommended settings"


def compare(
    scenario: ScenarioLike,
    policies: Iterable[PolicyLike] | Mapping[str, PolicyLike] | None = None,
    *,
    episodes: int = 64,
    seed: int = 0,
    tune: bool = False,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Comparison:
    """Run each policy on the same evaluation episodes.

    Args:
        scenario: A built-in name, a TOML file, or the same keys as a dict.
        policies: Names (`"exp-rule:gain=4"`), files (`"my_rule.py:priority"`), functions or
            `Policy` objects, or a dict that labels them. By default, a set that suits the scenario.
        tune: First fit each policy's parameters on training episodes, except those given.
        overrides: Scenario keys to change, such as `{"users.xr.count": 8}`.
        out: Write a run folder, with the report, here.
        overwrite: Let `out` replace an earlier run.
        progress: Show progress on stderr.
    """
    case = load_case(scenario, overrides)
    entrants = resolve(case.problem, policies or case.problem.default_policies(case.scenario))
    check_run(episodes, seed)
    if out is not None:
        check_writable(Path(out), overwrite)
    episodes, seed = int(episodes), int(seed)
    fitted = tune or any(entrant.own_network for entrant in entrants.values())
    setup = case.problem.setup(case.scenario, Split.EVALUATION if fitted else None)
    tell_inputs(setup.inputs, progress)
    result = evaluate(case, setup, entrants, episodes=episodes, seed=seed, tune=tune, show=progress)
    if out is not None:
        with stage("Writing the report", progress):
            result.save(out, overwrite=overwrite)
    return result


def check_run(episodes: int, seed: int) -> None:
    """Refuse now what would otherwise fail after the work is done."""
    for name, value in (("episodes", episodes), ("seed", seed)):
        if not isinstance(value, Integral):
            raise InputError(f"{name} must be a whole number, not {value!r}.")
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes must lie between 1 and {MAX_EPISODES:,}, not {episodes}.")
    check_seed(seed)


def check_size(case: Case, setup: Setup, policies: int, episodes: int) -> None:
    if setup.simulator.size > MAX_STEP_SIZE:
        raise InputError(
            f"{case.name} is too large: a step works on {setup.simulator.size:,} numbers, and the "
            f"limit is {MAX_STEP_SIZE:,}. {case.scenario.how_to_shrink}"
        )
    most = MAX_RESULTS // (policies * case.scenario.results_per_episode)
    if episodes > most:
        raise InputError(
            f"{case.name}: the results of {episodes:,} episodes would not fit in memory. "
            f"Ask for at most {most:,} episodes, or for fewer policies or users."
        )


def evaluate(
    case: Case,
    setup: Setup,
    entrants: Mapping[str, Entrant],
    *,
    episodes: int,
    seed: int,
    tune: bool,
    show: bool,
    advise: bool = True,
) -> Comparison:
    check_size(case, setup, len(entrants), episodes)
    use_compile_cache()
    rehearse(setup.simulator, entrants)
    policies = (
        tuned_policies(case, entrants, seed, show)
        if tune
        else {k: e.policy for k, e in entrants.items()}
    )
    with stage("Compiling", show):
        batch = batch_size(setup.simulator, episodes)
        rollouts = Rollouts(setup.simulator, list(policies.values()), batch)
    batches = {
        first: episode_keys(seed, Split.EVALUATION, first, batch)
        for first in range(0, episodes, batch)
    }
    jobs = [(label, first) for label in policies for first in batches]

    def tabulate(job: int, tally: Any) -> dict[str, pd.DataFrame]:
        label, first = jobs[job]
        tables = case.problem.results(case.scenario, setup.simulator, tally, f"The policy {label}")
        if excess := setup.simulator.excess(tally):
            tables[CONSTRAINTS] = excess_table(excess)
        for table in tables.values():
            table.insert(0, "policy", label)
        return numbered(tables, first, episodes)

    with stage(f"Running {episodes} episodes of each policy", show) as advance:
        results = rollouts.run(
            [(policies[label], batches[i]) for label, i in jobs], tabulate, advance
        )
    runs = {
        label: PolicyRun(
            parameters=policy.plain_parameters(),
            tuned=sorted(entrants[label].free) if tune else [],
            steps=episodes * setup.scored_steps,
            run_s=sum(s for job, (_, s) in zip(jobs, results, strict=True) if job[0] == label),
            compile_s=rollouts.compile_s,
            learned=isinstance(policy, Network),
            oracle=policy.oracle,
            tunable=bool(policy.ranges()),
            at_edge=[
                name
                for name in (entrants[label].free if tune else ())
                if policy.ranges()[name].is_at_edge(policy.parameters[name])
            ],
        )
        for label, policy in policies.items()
    }
    tables = with_pooled_violation(joined([tables for tables, _ in results]))
    inputs = describe_inputs(setup.inputs)
    result = Comparison(case, episodes, seed, runs, tables, inputs, versions(), tune)
    if not advise:
        return result
    with ExitStack() as stages:
        bench = ComparisonBench(
            result, policies, batch, cache(lambda: stages.enter_context(stage(_ADVISING, show)))
        )
        advised = case.problem.advise(case.scenario, setup.simulator, bench)
    return replace(result, advice=advised[0], tables=tables | advised[1]) if advised else result


def tuned_policies(
    case: Case, entrants: Mapping[str, Entrant], seed: int, show: bool
) -> dict[str, Policy]:
    from ranlab.experiment.tuning import tune  # scipy.stats is slow to import.

    setup = case.problem.setup(case.scenario, Split.TRAINING)
    check_size(case, setup, 1, 1)
    with stage("Tuning on training episodes", show) as advance:
        return tune(setup.simulator, entrants, seed, advance)
