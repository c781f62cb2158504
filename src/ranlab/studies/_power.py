"""What the two studies of power allocation share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ranlab.core import plotting
from ranlab.core.arrays import whole
from ranlab.core.policy import Policy
from ranlab.core.problem import Plot
from ranlab.core.seeds import Split
from ranlab.experiment.learning_curve import series_figure
from ranlab.experiment.progress import stage
from ranlab.problems.power.build import build
from ranlab.problems.power.primal_dual import methods
from ranlab.problems.power.primal_dual.explorer import Explorer
from ranlab.problems.power.primal_dual.trial import Trial
from ranlab.problems.power.problem import POWER
from ranlab.problems.power.schema import PowerScenario
from ranlab.studies.frame.study import Options

NOTES = [
    "Intervals are over training seeds. All seeds and baselines meet the same evaluation draws, "
    "which training never sees, and the baselines get the same constraints.",
    "A learner tries 8 actions on each draw and compares them, its step sizes and its spread "
    "decay, and it is run by its most likely action.",
]


@dataclass(frozen=True)
class Experiment:
    """One scenario, with a row of results for each baseline and each trained policy."""

    title: str
    scenario: PowerScenario
    options: Options
    slots: int
    """In each evaluation episode."""
    rows: list[dict[str, Any]]
    curves: dict[str, pd.DataFrame]
    """Of each method's first seed."""

    @classmethod
    def of(
        cls, title: str, scenario: Any, baselines: Sequence[str], options: Options, slots: int
    ) -> "Experiment":
        experiment = cls(title, scenario, options, slots, [], {})
        for name in baselines:
            experiment.add(name, [POWER.policies()[name]])
        return experiment

    def trial(self, policy: Policy) -> Trial:
        links = build(self.scenario, Split.EVALUATION).simulator
        links = replace(links, steps=whole(links.warmup_steps + self.slots))
        return Trial.run(links, policy, self.options.seed, Split.EVALUATION)

    def add(self, label: str, policies: Sequence[Policy]) -> None:
        for trial in map(self.trial, policies):
            worst = max((g.mean() for g in trial.violations.values()), default=np.nan)
            figures = {"score": trial.score, "sum_rate": trial.sum_rate, "violation": float(worst)}
            self.rows.append({"experiment": self.title, "policy": label} | figures)

    def train(self, method: str, seeds: int) -> list[Explorer]:
        """As `ranlab train` does."""
        rounds, policies = self.options.size(full=methods.ROUNDS, quick=1), []
        seeds = self.options.size(full=seeds, quick=min(seeds, 2))
        with stage(f"{self.title}: training {method}", self.options.progress) as advance:
            for seed in np.random.default_rng(self.options.seed).integers(2**31, size=seeds):
                policies.append(self._trained(method, rounds, int(seed)))
                advance(1 / seeds)
        self.add(method, policies)
        return policies

    def _trained(self, method: str, rounds: int, seed: int) -> Explorer:
        network = methods.untrained(method, self.scenario, seed)
        learner = methods.learner(self.scenario, network, rounds, seed)
        state, steps, curve = learner.start(network), 0, []
        for number in range(rounds + 1):
            if method not in self.curves:
                trial = learner.trial(state, Split.TRAINING, slots=100)
                curve.append({"steps": steps, "score": trial.score} | trial.series(state[0]))
            if number < rounds:
                state, more = learner.advance(state, number)
                steps += more
        self.curves.setdefault(method, pd.DataFrame(curve))
        return learner.network(state)

    def values(self, policy: str, figure: str = "score") -> np.ndarray:
        """One for each training seed, or a single one for a baseline."""
        return np.array([row[figure] for row in self.rows if row["policy"] == policy])

    def gain(self, policy: str, over: str) -> np.ndarray:
        return self.values(policy) / self.values(over) - 1

    def plots(self) -> Iterator[Plot]:
        means = pd.DataFrame(self.rows).groupby("policy", sort=False)[["score", "sum_rate"]].mean()
        for method, curve in self.curves.items():
            levels = means.drop(list(self.curves))
            looks = plotting.looks([method, *levels.index])
            if self.scenario.objective.weights == (1, 1):  # The two panels would be the same.
                curve = curve.drop(columns="score")
            yield Plot(
                f"{self.title}-{method}".lower().replace(" ", "-"),
                f"{self.title}: {method}",
                "The first seed during training, on fixed training draws. Level lines are the "
                "baselines on the evaluation draws. A violation is a share of the limit.",
                series_figure(curve, levels, POWER.metrics, looks, method),
            )


def tables(experiments: Sequence[Experiment]) -> Mapping[str, pd.DataFrame]:
    runs = pd.DataFrame([row for experiment in experiments for row in experiment.rows])
    means = runs.groupby(["experiment", "policy"], sort=False).mean()
    shown = pd.DataFrame(
        {"Score": means.score, "Worst violation": means.violation.map("{:+z.2%}".format)}
    )
    return {"means": shown.rename_axis(["Experiment", "Policy"]), "runs": runs}
