"""Trains a policy, then compares it with the tuned rules on episodes that it has not seen."""

import hashlib
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from ranlab.core.errors import InputError, suggest
from ranlab.core.learner import Method
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.core.problem import Problem, Setup
from ranlab.core.seeds import Split
from ranlab.experiment.checkpoints import CHECKPOINT, Checkpoint, latest_run
from ranlab.experiment.compare import check_run, check_size, evaluate
from ranlab.experiment.comparison import CURVE, POLICY, TRAINED, Comparison
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.fitting import finish, imitate
from ranlab.experiment.policies import Entrant, PolicyLike, rehearse, resolve, split_settings
from ranlab.experiment.progress import stage, tell_inputs
from ranlab.experiment.provenance import describe_inputs
from ranlab.experiment.run_folder import MANIFEST, check_writable, load_run, write_run
from ranlab.experiment.scenarios import Case, ScenarioLike, load_case
from ranlab.learning.gauge import Gauge

MAX_ROUNDS = 1_000_000


def train(
    scenario: ScenarioLike,
    method: str | None = None,
    *,
    rounds: int | None = None,
    start: PolicyLike | None = None,
    baselines: Iterable[PolicyLike] | Mapping[str, PolicyLike] | None = None,
    episodes: int = 64,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Network:
    """Train a policy for a scenario's objective, and print how it compares with the tuned rules.

    Args:
        scenario: A built-in name, a TOML file, or the same keys as a dict.
        method: See `ranlab list`. Some take settings: `"leasch:gamma=0.5"`. By default, the
            problem's best.
        rounds: How long to train. By default, what suits the method.
        start: A trained policy to go on from, or any other policy to imitate first.
        baselines: What to tune and compare with. By default, a set that suits the scenario.
        episodes: Evaluation episodes for that comparison.
        out: A folder for the checkpoint, the policy and the report.
        resume: Go on from the checkpoint in `out`.
    """
    if resume and out is None:
        raise InputError("To resume, pass the run's folder as `out`.")
    run = Training.plan(
        load_case(scenario, overrides), method, rounds, start, baselines, episodes, seed
    )
    folder = None if out is None else Path(out)
    fitted = run.fit(folder, resume=resume, overwrite=overwrite, show=progress)
    if folder is not None or progress:
        result = run.judge(fitted, folder, show=progress)
        if progress:
            print(result, file=sys.stderr)
    for fault in fitted.faults:
        warnings.warn(fault, stacklevel=2)
    return fitted.policy


class Fitted(NamedTuple):
    policy: Network
    curve: pd.DataFrame
    faults: list[str]


@dataclass(frozen=True)
class Training:
    """A training run whose inputs have been checked, so that no mistake costs its minutes."""

    case: Case
    method: str
    rounds: int
    seed: int
    start: Entrant | None
    network: Network
    """What training begins with: the start itself, or else an untrained one."""
    baselines: dict[str, Entrant]
    episodes: int
    training: Setup
    evaluation: Setup

    @staticmethod
    def plan(
        case: Case,
        method: str | None,
        rounds: int | None,
        start: PolicyLike | None,
        baselines: Iterable[PolicyLike] | Mapping[str, PolicyLike] | None,
        episodes: int,
        seed: int,
    ) -> "Training":
        problem = case.problem
        if not problem.methods:
            name, mend = case.scenario.problem, problem.in_place_of_training
            raise InputError(f"The problem {name} has nothing to train. {mend}")
        method = problem.method_for(case.scenario, method)
        rounds = find_method(problem, method).rounds if rounds is None else rounds
        if not isinstance(rounds, Integral) or not 1 <= rounds <= MAX_ROUNDS:
            raise InputError(
                f"rounds must be a whole number from 1 to {MAX_ROUNDS:,}, not {rounds}."
            )
        check_run(episodes, seed)
        entrants = resolve(problem, baselines or problem.default_policies(case.scenario))
        if TRAINED in entrants:
            raise InputError(f"The label '{TRAINED}' is kept for the new policy. Choose another.")
        teacher = resolve(problem, {} if start is None else {"start": start})
        setups = [problem.setup(case.scenario, s) for s in (Split.TRAINING, Split.EVALUATION)]
        for setup in setups:
            check_size(case, setup, len(entrants) + 1, episodes)
        rehearse(setups[0].simulator, entrants | teacher)
        first = teacher.get("start")
        use_compile_cache()
        network = _first_network(case, method, first.policy if first else None, int(seed))
        return Training(
            case, method, int(rounds), int(seed), first, network, entrants, int(episodes), *setups
        )

    def settings(self) -> dict[str, Any]:
        return {
            "scenario": self.case.scenario.model_dump(mode="json"),
            "trace": [file.sha256 for file in describe_inputs(self.training.inputs)],
            "method": self.method,
            "number of rounds": self.rounds,
            "seed": self.seed,
            "starting policy": self.start and _fingerprint(self.start.policy),
        }

    def folder_to_resume(self) -> Path:
        return latest_run(self.settings())

    def fit(self, folder: Path | None, *, resume: bool, overwrite: bool, show: bool) -> Fitted:
        stored = folder is not None and self._check_folder(folder, resume, overwrite)
        if resume and not stored and show:
            print(f"{folder} holds no checkpoint yet, so training starts afresh.", file=sys.stderr)
        problem, scenario, network = self.case.problem, self.case.scenario, self.network
        start = self.start.policy if self.start else None
        tell_inputs(self.training.inputs, show)
        with stage("Compiling", show):
            method = find_method(problem, self.method)
            learner = method.learner(scenario, network, self.rounds, self.seed)
            gauge = Gauge(self.training.simulator, network, self.seed, learner.curve_episodes)
        if start is not None and start is not network and not stored:
            network = imitate(problem.imitation(scenario, network, start, self.seed), network, show)
        run = Checkpoint(self.settings(), learner.start(network))
        if folder is not None and stored:
            run = run.restored(folder)
        finish(learner, run, gauge, folder, show)
        policy = jax.device_get(learner.network(run.state))
        # An earlier run keeps its own policy until the new report replaces its report.
        if folder is not None and not (folder / MANIFEST).exists():
            policy.save(folder / POLICY)
        return Fitted(policy, pd.DataFrame(run.curve), learner.faults(run.state))

    def judge(self, fitted: Fitted, folder: Path | None, *, show: bool) -> Comparison:
        """The policy runs as it was saved. Only the baselines are tuned."""
        policy, curve, faults = fitted
        entrants = {TRAINED: Entrant(policy, frozenset(policy.parameters))} | self.baselines
        options: dict[str, Any] = {"episodes": self.episodes, "seed": self.seed}
        result = evaluate(self.case, self.evaluation, entrants, tune=True, show=show, **options)
        result = replace(result, tables=result.tables | {CURVE: curve}, faults=faults)
        if folder is not None:
            with stage("Writing the report", show):
                write_run(result, folder, policy)
        return result

    def _check_folder(self, folder: Path, resume: bool, overwrite: bool) -> bool:
        """Whether there is a checkpoint to resume from."""
        if (
            self.start
            and self.start.file
            and self.start.file.resolve() == (folder / POLICY).resolve()
        ):
            raise InputError(
                f"Training would replace {self.start.file}, its start. Choose a new folder."
            )
        if not (folder / CHECKPOINT).exists():
            check_writable(folder, overwrite)
            return False
        if not resume and not overwrite:
            raise InputError(
                f"{folder} already holds a training run. Go on with --resume, choose a new "
                "folder, or use --overwrite."
            )
        if not overwrite and (folder / MANIFEST).exists():
            done = load_run(folder)
            if (done.episodes, list(done.policies)) != (self.episodes, [TRAINED, *self.baselines]):
                raise InputError(
                    f"{folder} holds another comparison. To replace it, use --overwrite."
                )
        return resume


def find_method(problem: Problem, text: str) -> Method:
    """From a name, or a name with settings such as `leasch:gamma=0.5,width=64`."""
    name, _, settings = text.partition(":")
    if name not in problem.methods:
        raise InputError(f"Unknown method '{name}'. {suggest(name, problem.methods)}")
    method = problem.methods[name]
    if not settings:
        return method
    if method.with_settings is None:
        raise InputError(f"The method {name} has no settings, so leave out ':{settings}'.")
    try:
        return method.with_settings(split_settings(settings))
    except InputError as error:
        raise InputError(f"Method {text}: {error}") from None


def _first_network(case: Case, method: str, start: Policy | None, seed: int) -> Network:
    problem, own = case.problem, find_method(case.problem, method).network
    blank = own(case.scenario, seed) if own else problem.networks[0].untrained(seed)
    if isinstance(start, Network) and blank.is_like(start):
        return start
    # A problem's imitation teaches its first network, and not one of a method's own.
    if start is not None and (own or type(problem).imitation is Problem.imitation):
        raise InputError(
            f"The method {method} cannot imitate another policy. Leave out --start, or give it a "
            "policy that this method trained with the same settings."
        )
    return blank


def _fingerprint(policy: Policy) -> str:
    numbers = (np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(policy))
    return hashlib.sha256(b"".join([Path(policy.origin).name.encode(), *numbers])).hexdigest()
