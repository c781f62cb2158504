"""`ranlab.export`: from what the user names to a checked ONNX file."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ranlab.core.errors import InputError, suggest
from ranlab.core.extras import require
from ranlab.core.network import Network
from ranlab.core.registry import problems
from ranlab.core.writing import check_can_write, write_atomically
from ranlab.experiment.comparison import POLICY
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.policies import PolicyLike, load_policy, rehearse, resolve, trained_in
from ranlab.experiment.scenarios import Case, ScenarioLike, load_case

if TYPE_CHECKING:
    from ranlab.interop.onnx_export.checked import Export

USUAL_PROBLEM = "scheduling"


def export(
    policy: PolicyLike,
    out: str | Path,
    *,
    problem: str | None = None,
    scenario: ScenarioLike | None = None,
    overrides: Mapping[str, Any] | None = None,
    sample: str | Path | None = None,
    overwrite: bool = False,
) -> "Export":
    """Write a policy as one ONNX model, after checking that the model acts as the policy does.

    Args:
        policy: As in `compare`. Its parameters are baked in.
        out: The file to write, ending in `.onnx`.
        problem: Whose policy a name means, where several problems have it. By default, scheduling.
        scenario: The kind of network to export for, and to check on. By default, the one that a
            trained policy has beside it, or else the problem's usual one.
        overrides: Changes to the scenario, by dotted keys.
        sample: Also write the result's `sample` to this file, ending in `.npz`.
        overwrite: Let either file replace an existing one.
    """
    require("export", "Exporting", "onnx", "onnxruntime")
    from ranlab.interop.onnx_export.checked import checked_model

    places = {".onnx": Path(out)} | ({} if sample is None else {".npz": Path(sample)})
    _check_places(places, overwrite)
    use_compile_cache()
    case = _case(policy, problem, scenario, overrides)
    [(label, entrant)] = (entrants := resolve(case.problem, [policy])).items()
    simulator = case.problem.setup(case.scenario, None).simulator
    rehearse(simulator, entrants)
    try:
        content, result = checked_model(case, simulator, entrant.policy, Path(label).name)
    except InputError as error:
        raise InputError(f"Cannot export {label}: {error}") from error
    _check_places(places, overwrite)
    write_atomically(Path(out), content)
    if sample is not None:
        np.savez(arrays := io.BytesIO(), **result.sample)  # type: ignore[arg-type]
        write_atomically(Path(sample), arrays.getvalue())
    return result


def _check_places(by_ending: Mapping[str, Path], overwrite: bool) -> None:
    for ending, out in by_ending.items():
        if out.is_dir() or out.suffix != ending:
            raise InputError(f"Cannot write to {out}. Name a file that ends in {ending}.")
        if out.exists() and not overwrite:
            raise InputError(f"{out} exists. Choose another name, or add --overwrite.")
        check_can_write(out.parent)


def _case(
    policy: PolicyLike,
    problem: str | None,
    scenario: ScenarioLike | None,
    overrides: Mapping[str, Any] | None,
) -> Case:
    if problem is not None and problem not in problems():
        raise InputError(f"Unknown problem '{problem}'. {suggest(problem, problems())}")
    file = trained_in(policy)
    beside = file.with_name("scenario.toml") if file and file.name == POLICY else None
    if scenario is None and beside and beside.is_file():
        scenario = beside
    if scenario is None:
        scenario = _usual_scenario(problem or _problem_of(load_policy(file) if file else policy))
    case = load_case(scenario, overrides)
    if problem not in (None, case.scenario.problem):
        raise InputError(
            f"{scenario} is a scenario for {case.scenario.problem}, not for {problem}. "
            "Leave out --problem."
        )
    _usual_scenario(case.scenario.problem)
    return Case("its run's scenario", case.scenario) if scenario is beside else case


def _problem_of(policy: PolicyLike) -> str:
    if isinstance(policy, Network):
        return policy.problem
    name = policy.partition(":")[0] if isinstance(policy, str) else ""
    if name in problems()[USUAL_PROBLEM].policies() or not (owners := problems().with_policy(name)):
        return USUAL_PROBLEM
    return next((label for label in owners if problems()[label].export_scenario), owners[0])


def _usual_scenario(problem: str) -> str:
    if (scenario := problems()[problem].export_scenario) is None:
        able = ", ".join(name for name, other in problems().items() if other.export_scenario)
        raise InputError(f"The policies of {problem} cannot be exported. Those of {able} can.")
    return scenario
