"""What the studies of published schedulers share: training through the store, and one contest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ranlab.core import plotting
from ranlab.core.batching import batch_size
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.core.problem import Plot
from ranlab.core.rollout import Rollouts
from ranlab.core.schema import EVERYONE
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment import stored
from ranlab.experiment.policies import PolicyLike, resolve
from ranlab.experiment.progress import stage
from ranlab.experiment.scenarios import Case, ScenarioLike, load_case
from ranlab.experiment.store import Store
from ranlab.experiment.training import find_method
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above
from ranlab.studies.frame.study import Findings, Options

REVIEW = "as Seguin et al.'s review of deep reinforcement learning for downlink scheduling gives it"
NOTES = [
    "A sample is one training seed, on evaluation episodes of its own. Every baseline meets those "
    "same episodes, so an interval covers the luck of both the training and the evaluation.",
    "A tuned rule has its parameters fitted to the scenario's score on training episodes.",
]
RANDOM = "random"


@dataclass
class Contest:
    """One scenario and its contenders. Enter them all, and then ask for figures."""

    title: str
    case: Case
    options: Options
    seeds: list[int]
    episodes: int
    """Per seed."""
    contenders: dict[str, list[Policy]] = field(default_factory=dict)
    """A policy per seed."""
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def on(
        cls,
        title: str,
        scenario: ScenarioLike,
        options: Options,
        overrides: Mapping[str, Any] | None = None,
        *,
        seeds: int = 3,
        episodes: int = 64,
    ) -> "Contest":
        drawn = np.random.default_rng(options.seed).integers(2**31, size=options.size(seeds, 1))
        case = load_case(scenario, overrides)
        return cls(title, case, options, drawn.tolist(), options.size(episodes, 8))

    def add(self, label: str, policies: Sequence[Policy]) -> None:
        """One for each seed, such as those that another contest trained."""
        assert "_episodes" not in vars(self), "The contest has been run."
        self.contenders[label] = list(policies)

    def rules(
        self, policies: Sequence[str] | Mapping[str, PolicyLike], *, tune: bool = False
    ) -> None:
        """A tuned one is labelled `tuned NAME`. A quick run leaves it as it is."""
        entrants = resolve(self.case.problem, policies)
        fitted = {label: entrant.policy for label, entrant in entrants.items()}
        if tune and not self.options.quick:
            options = self.options
            fitted = stored.tuned(Store(), self.case, entrants, options.seed, options.progress)
        for label, policy in fitted.items():
            self.add(f"tuned {label}" if tune else label, [policy] * len(self.seeds))

    def train(
        self, method: str, label: str | None = None, rounds: int | None = None
    ) -> list[Network]:
        """As `ranlab train --method` does, once for each seed."""
        label, rounds = label or method, self.options.size(rounds, 1)
        with stage(f"{self.title}: training {label}", self.options.progress) as advance:
            runs = []
            for seed in self.seeds:
                runs.append(stored.trained(Store(), self.case, method, rounds, seed, False))
                advance(1 / len(self.seeds))
        self.curves[label] = pd.concat([run.curve for run in runs], keys=self.seeds, names=["seed"])
        self.add(label, networks := [run.policy for run in runs])
        return networks

    def floors(self, method: str, label: str | None = None) -> None:
        """Enter what any learning must beat: the untrained network, and random grants."""
        make = find_method(self.case.problem, method).network
        assert make is not None
        self.add(f"untrained {label or method}", [make(self.case.scenario, s) for s in self.seeds])
        self.rules([RANDOM])

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Each metric's mean over the episodes, by policy, seed and group."""
        return self._episodes.mean()

    @cached_property
    def _episodes(self) -> Any:
        problem, scenario = self.case.problem, self.case.scenario
        simulator = problem.setup(scenario, Split.EVALUATION).simulator
        batch = batch_size(simulator, self.episodes)
        jobs = [
            ((label, seed), policy, episode_keys(seed, Split.EVALUATION, first, batch))
            for label, policies in self.contenders.items()
            for seed, policy in zip(self.seeds, policies, strict=True)
            for first in range(0, self.episodes, batch)
        ]
        with stage(f"{self.title}: evaluating", self.options.progress) as advance:
            results = Rollouts(simulator, [policy for _, policy, _ in jobs], batch).run(
                [job[1:] for job in jobs],
                lambda _, tally: problem.results(scenario, simulator, tally)["episodes"],
                advance,
            )
        tables, names = [table for table, _ in results], ["policy", "seed"]
        episodes = pd.concat(tables, keys=[job[0] for job in jobs], names=names)
        return episodes.drop(columns="episode").groupby([*names, "group"], sort=False)

    def medians(self, label: str, metric: str) -> np.ndarray:
        """Over the episodes, for each seed."""
        medians = self._episodes[metric].median()
        return medians.xs((label, EVERYONE), level=["policy", "group"]).to_numpy()

    def values(self, label: str, metric: str = "score", group: str = EVERYONE) -> np.ndarray:
        """One for each seed."""
        return self.runs[metric].xs((label, group), level=["policy", "group"]).to_numpy()

    def gain(self, label: str, over: str, metric: str, group: str = EVERYONE) -> np.ndarray:
        """As a share of the other's figure."""
        return self.values(label, metric, group) / self.values(over, metric, group) - 1

    def lead(self, label: str, over: str, metric: str = "score") -> np.ndarray:
        """The difference, signed so that more is better."""
        sign = -1 if self.case.problem.metrics[metric].better == "lower" else 1
        return sign * (self.values(label, metric) - self.values(over, metric))

    def best(self, labels: Sequence[str], metric: str = "score") -> str:
        return max(labels, key=lambda label: self.lead(label, labels[0], metric).mean())

    def check(self, label: str, over: str, metric: str = "score") -> Claim:
        """A question of ours, not a claim of the paper's."""
        about = self.case.problem.metrics[metric]
        text = f"{OUR_CHECK}{label} beats {over} ({about.label})"
        return Claim.judge(text, self.lead(label, over, metric), above(0), about.format)

    def titled(self, claims: Sequence[Claim]) -> list[Claim]:
        """For a study that judges the same claims in several contests."""
        return [replace(claim, claim=f"{self.title}: {claim.claim}") for claim in claims]

    def learns(self, label: str, metric: str = "score") -> list[Claim]:
        """Against the `floors`, in the metric that the method's own reward stands for."""
        return [self.check(label, over, metric) for over in (f"untrained {label}", RANDOM)]


def findings(
    setup: str,
    claims: Sequence[Claim],
    notes: Sequence[str],
    contests: Sequence[Contest],
    metrics: Sequence[str],
) -> Findings:
    """With a table of these metrics for every contender, and the learning curves."""
    titles, known = [c.title for c in contests], contests[0].case.problem.metrics
    runs = pd.concat([c.runs for c in contests], keys=titles, names=["contest"])
    means = runs.xs(EVERYONE, level="group").groupby(["contest", "policy"], sort=False).mean()
    shown = {
        known[m].label: means[m].map(f"{{:{known[m].format}}}".format, na_action="ignore")
        for m in metrics
    }
    tables = {
        "means": pd.DataFrame(shown).rename_axis(["Contest", "Policy"]),
        "runs": runs.reset_index(),
    }
    return Findings(setup, claims, [*notes, *NOTES], tables, lambda: _curves(contests))


def _curves(contests: Sequence[Contest]) -> Iterator[Plot]:
    for number, contest in enumerate(contest for contest in contests if contest.curves):
        looks = plotting.looks(contest.curves)
        legend = {label: plotting.key(**look.line) for label, look in looks.items()}
        figure, (axes,) = plotting.panels([contest.title], legend, height_in=2.8)
        for label, curve in contest.curves.items():
            scores = curve.groupby("steps")["score"].agg(["mean", "min", "max"])
            axes.plot(scores.index, scores["mean"], **looks[label].line)
            band: dict[str, Any] = {"color": looks[label].colour, "alpha": 0.15, "linewidth": 0}
            axes.fill_between(scores.index, scores["min"], scores["max"], **band)
        axes.set(xlabel="Slots of training", ylabel="Score")
        caption = "The scenario's score on fixed training episodes: the mean and range over seeds."
        yield Plot(f"learning-{number + 1}", f"{contest.title}: learning", caption, figure)
