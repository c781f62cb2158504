"""Converts a policy, and hands the model over only if it acts as the policy does."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Array
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from ranlab.core.errors import InputError
from ranlab.core.policy import Policy
from ranlab.core.seeds import Split, episode_keys
from ranlab.core.simulator import Simulator
from ranlab.experiment.scenarios import Case
from ranlab.interop.onnx_export.agreement import Agreement, Answers, Referee, first_view
from ranlab.interop.onnx_export.graph import Unsupported
from ranlab.interop.onnx_export.model import build
from ranlab.interop.onnx_export.tracing import trace

_OBSERVATIONS = 200
_MOST_STEPS = 100
_MOST_TIES = 0.1
_RUNTIME_ERRORS = (
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.NotImplemented,
    runtime.RuntimeException,
)


@dataclass(frozen=True)
class Export:
    problem: str
    scenario: str
    inputs: dict[str, dict[str, Any]]
    """By name: the shape, dtype, unit and meaning. A part of the memory also has `first`."""
    outputs: dict[str, dict[str, Any]]
    fixed: dict[str, int]
    """The axes that the policy's code or weights do not leave free, with their sizes."""
    agreement: Agreement
    sample: Answers = field(repr=False, compare=False)
    """By name, every input of one simulated step, and the outputs that the model gives for it."""


def checked_model(
    case: Case, simulator: Simulator, policy: Policy, label: str
) -> tuple[bytes, Export]:
    if policy.oracle:
        raise InputError("it is an oracle, and uses what no real network knows.")
    steps = min(int(simulator.steps), _MOST_STEPS)
    keys = episode_keys(0, Split.EVALUATION, 0, math.ceil(_OBSERVATIONS / steps))
    view = first_view(simulator, keys[0])
    interface = case.problem.interface(case.scenario, view, policy)
    seated = simulator.seat(policy)
    program = trace(seated, interface, interface.readings(view))

    parameters = policy.plain_parameters()
    about = {"problem": case.scenario.problem, "scenario": case.name, "policy": label}
    mend = "Write it with plainer operations."
    try:
        model = build(program, interface, about | {"parameters": json.dumps(parameters)})
        referee = Referee(content := model.SerializeToString(), seated, interface)
        sample = _check(referee, simulator, keys, steps)
    except Unsupported as error:
        raise InputError(f"it uses {error}, which ranlab cannot convert. {mend}") from error
    except _RUNTIME_ERRORS as error:
        raise InputError(f"ONNX Runtime cannot run it. {mend} {error}") from error
    tables = {entry.key: entry.value for entry in model.metadata_props}
    inputs, outputs = (json.loads(tables[name]) for name in ("inputs", "outputs"))
    return content, Export(
        about["problem"], case.name, inputs, outputs, program.fixed, referee.agreement, sample
    )


def _check(referee: Referee, simulator: Simulator, keys: Array, steps: int) -> Answers:
    """Returns the step with the most varied outputs, since an idle one would test little.

    It is never a tie, which another runtime might break the other way.
    """
    found, sample, most, ties = referee.agreement, {}, -1, 0
    for key in keys:
        for inputs, outputs in referee.play(simulator, key, steps):
            if found.differences or found.ties > _MOST_TIES * steps * len(keys):
                raise InputError(
                    f"the model acted otherwise in step {found.observations} of the check, so it "
                    "was not written. Look in the policy for NaN, or a choice made by rounding."
                )
            # A product, so that an output with few values counts as much as one with many.
            variety = math.prod(np.unique(values).size for values in outputs.values())
            if found.ties == ties and variety >= most:
                sample, most = inputs | outputs, variety
            ties = found.ties
    return sample
