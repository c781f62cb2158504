"""Scenarios and policies as plain data that changes whenever their results could."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ranlab.core.errors import InputError
from ranlab.core.network import Network
from ranlab.core.one_episode import sample_step
from ranlab.core.policy import Policy
from ranlab.core.simulator import Simulator
from ranlab.experiment.policies import Entrant, rehearse
from ranlab.experiment.provenance import sha256_of
from ranlab.experiment.scenarios import Case


def scenario_identity(case: Case) -> dict[str, Any]:
    """Its keys, with each file's content in place of its path."""
    return with_paths(case.scenario.model_dump(), file_identity)


def with_paths(content: Any, change: Callable[[Path], Any]) -> Any:
    """Nested tables and lists, with every path in them changed."""
    if isinstance(content, dict):
        return {key: with_paths(value, change) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [with_paths(value, change) for value in content]
    return change(content) if isinstance(content, Path) else content


def file_identity(path: Path) -> str:
    """The ending counts too, since it can choose the reader."""
    try:
        return sha256_of(path) + "".join(path.suffixes)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def policy_identity(
    case: Case, label: str, entrant: Entrant, simulator: Callable[[], Simulator]
) -> dict[str, Any]:
    """Ranlab's own code is known by its name, since the store has the code's version.

    Any other is known by the program that it compiles to. That covers whatever it imports, reads
    or closes over, and only then is the simulator needed.
    """
    policy = entrant.policy
    leaves, structure = jax.tree.flatten(policy)
    built_in: dict[str, Any] = {
        k: jax.tree.structure(p) for k, p in case.problem.policies().items()
    }
    code = next((name for name, known in built_in.items() if known == structure), None)
    if code is None and isinstance(policy, Network) and type(policy) in case.problem.networks:
        code = _digest(str(structure).encode())
    if code is None:
        rehearse(simulator(), {label: entrant})
        code = _digest(_program(simulator(), policy).encode())
    arrays = [np.asarray(leaf) for leaf in leaves]
    return {
        "code": code,
        "numbers": _digest(b"".join(f"{a.dtype}{a.shape}".encode() + a.tobytes() for a in arrays)),
        "ranges": {name: [span.low, span.high] for name, span in policy.ranges().items()},
        "oracle": policy.oracle,
    }


def _program(simulator: Simulator, policy: Policy) -> str:
    observation, key = sample_step(simulator)
    memory = jax.eval_shape(lambda p, seen: simulator.seat(p).start(seen), policy, observation)
    step = jax.jit(partial(_start_and_act, simulator), keep_unused=True)
    return step.trace(policy, memory, observation, key).lower(lowering_platforms=("cpu",)).as_text()


def _start_and_act(
    simulator: Simulator, policy: Policy, memory: Any, observation: Any, key: jax.Array
) -> Any:
    seated = simulator.seat(policy)
    return seated.start(observation), seated.act(memory, observation, key)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
