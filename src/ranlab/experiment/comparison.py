"""The result of a comparison: its tables, its intervals, and the verdict that they allow."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ranlab.core.advice import Advice
from ranlab.core.errors import check_known
from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.core.simulator import TOLERANCE
from ranlab.experiment.constraints import CONSTRAINTS, worst_constraints
from ranlab.experiment.provenance import InputFile
from ranlab.experiment.scenarios import Case
from ranlab.experiment.statistics import paired_differences, summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ranlab.experiment.publishing import Chosen

TRAINED = "trained"
POLICY = "policy.safetensors"
CURVE = "learning_curve"


@dataclass(frozen=True)
class PolicyRun:
    parameters: dict[str, float]
    tuned: list[str]
    """The parameters that were fitted."""
    steps: int
    """Scored steps, over all episodes."""
    run_s: float
    compile_s: float
    """All policies compile together, so they share this figure."""
    learned: bool = False
    """A trained network, as opposed to a rule."""
    oracle: bool = False
    """It knows what no base station does, so it is ranked after all that can be deployed."""
    tunable: bool = False
    """It has parameters that tuning would fit."""
    at_edge: list[str] = field(default_factory=list)
    """The fitted parameters that lie at an end of their range."""


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    case: Case
    episodes: int
    seed: int
    policies: dict[str, PolicyRun]
    tables: dict[str, pd.DataFrame]
    """`episodes` has a row per policy, episode and group. The others depend on the problem."""
    inputs: list[InputFile]
    versions: dict[str, str]
    tune: bool = False
    """Whether tuning was asked for."""
    advice: Advice | None = None
    """Settings to take away, where the problem has any."""
    faults: list[str] = field(default_factory=list)
    """What training found wrong with its own policy, such as an infeasible constraint."""

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """A row per policy and group, with the columns `METRIC`, `METRIC_low` and `METRIC_high`."""
        return summarise(self.tables["episodes"], self.case.problem.metrics)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The same over all users, with a row per policy."""
        return self.by_group.xs(EVERYONE, level="group")

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that are defined in this scenario."""
        defined = self.summary.columns[self.summary.notna().any()]
        return {name: m for name, m in self.case.problem.metrics.items() if name in defined}

    @property
    def ranking(self) -> list[str]:
        """Best score first. Those that break a constraint follow all that keep it, then oracles."""
        by_score = self.summary["score"].sort_values(ascending=False, kind="stable").index
        return sorted(by_score, key=lambda label: (label in self.oracles, label in self.breaches))

    @property
    def oracles(self) -> list[str]:
        return [label for label, run in self.policies.items() if run.oracle]

    @cached_property
    def breaches(self) -> dict[str, str]:
        """The policies that break an average constraint, each with its worst in words."""
        return self._misses("is_broken")

    def _misses(self, condition: str) -> dict[str, str]:
        if CONSTRAINTS not in self.tables:
            return {}
        worst = worst_constraints(self.tables[CONSTRAINTS]).query(condition)
        return {row.Index: f"{row.constraint} by {row.excess:.1%}" for row in worst.itertuples()}

    @property
    def outsiders(self) -> dict[str, str]:
        """The policies that cannot win, each with the reason."""
        broken = dict.fromkeys(self.breaches, "breaks a constraint")
        return broken | dict.fromkeys(self.oracles, "oracle")

    @property
    def contenders(self) -> list[str]:
        """The ranking without the outsiders, unless there is nothing else."""
        return [label for label in self.ranking if label not in self.outsiders] or self.ranking[:1]

    def shown_as(self, label: str) -> str:
        return f"{label} ({self.outsiders[label]})" if label in self.outsiders else label

    def differences(self, baseline: str | None = None, group: str = EVERYONE) -> pd.DataFrame:
        """Each policy minus the baseline (by default the best), paired by episode.

        A row per policy and metric, with the columns `mean`, `low` and `high`.
        """
        baseline, episodes = baseline or self.ranking[0], self.tables["episodes"]
        check_known(baseline, self.policies, "this comparison")
        check_known(group, episodes["group"].unique(), "this comparison")
        return paired_differences(
            episodes[episodes["group"] == group].drop(columns="group"), baseline
        )

    def table(self, *metrics: str, policies: "Chosen | None" = None) -> pd.DataFrame:
        """Each mean and its 95% interval, as text. By default the headline metrics, best first."""
        from ranlab.experiment import publishing  # Matplotlib is slow to import.

        rows = publishing.rows_of(self.summary, policies or self._shown)
        return publishing.table(rows, self.metrics, metrics or self._headline)

    def plot(
        self,
        x: str = "score",
        y: str | None = None,
        *,
        policies: "Chosen | None" = None,
        ax: "Axes | None" = None,
        out: str | Path | None = None,
    ) -> "Axes":
        """One metric by policy, or one against another, with 95% intervals.

        Without `ax`, it makes a figure as wide as a journal's column. `out` is a file to write
        it to, such as a PDF, which gets the embedded fonts that publishers ask for.
        """
        from ranlab.experiment import publishing

        rows = publishing.rows_of(self.summary, policies or self._shown)
        return publishing.plot(rows, self.metrics, x, y, ax, out)

    @property
    def _headline(self) -> list[str]:
        return [name for name, metric in self.metrics.items() if metric.headline]

    @property
    def _shown(self) -> dict[str, str]:
        return {self.shown_as(label): label for label in self.ranking}

    @property
    def verdict(self) -> str:
        return " ".join([*self.faults, self._standing])

    @property
    def _standing(self) -> str:
        """A win is claimed only if every paired interval against the leader excludes zero."""
        if len(self.oracles) == len(self.policies):
            return "There is no ranking: only oracles ran, and none of them can be deployed."
        if "score" not in self.metrics:
            return (
                "There is no ranking: no term of the score applies to these users. See [objective]."
            )
        if len(self.outsiders) == len(self.policies):
            return "No policy keeps the constraints, which may be infeasible. Try looser ones."
        best, *others = self.contenders
        if CURVE in self.tables and TRAINED in self.breaches:
            return f"The trained policy breaks a constraint. Of those that keep all, {best} leads."
        if not others:
            return f"The {best} policy has a score of {self.summary.loc[best, 'score']:.4f}."
        if math.isnan(self.summary.loc[best, "score_low"]):
            return f"{best} scores highest, but one episode allows no interval, and so no claim."
        rules = [label for label in self.contenders if not self.policies[label].learned]
        if CURVE in self.tables and rules:
            wins, margin = self._lead(TRAINED, rules[0])
            standing = (
                f"The trained policy beats the best tuned rule, {rules[0]}, by {margin}."
                if wins
                else f"The trained policy is no better than the best tuned rule, {rules[0]}: "
                f"the difference in score is {margin}."
            )
            # Training may well have started from one, which beat the rules already.
            for rival in [k for k in self.contenders if k not in (*rules, TRAINED)][:1]:
                wins, margin = self._lead(TRAINED, rival)
                standing += f" It {'beats' if wins else 'is no better than'} {rival}: {margin}."
            return standing
        if level := [label for label in others if not self._lead(best, label)[0]]:
            return (
                f"No clear winner: {best} scores highest, but cannot be told apart from "
                f"{', '.join(level)}. It leads {level[0]} by {self._lead(best, level[0])[1]}."
            )
        return (
            f"{best} is best. It beats the next, {others[0]}, by {self._lead(best, others[0])[1]}."
        )

    def _lead(self, label: str, rival: str) -> tuple[bool, str]:
        """Whether the paired interval of the score's difference lies above zero, and its text."""
        rows = self.tables["episodes"]
        rows = rows[(rows["group"] == EVERYONE) & rows["policy"].isin([label, rival])]
        gaps = paired_differences(rows[["policy", "episode", "score"]], rival)
        mean, low, high = gaps.loc[(label, "score")]
        spec = "z" + self.metrics["score"].format
        interval = f"95% interval {low:{spec}} to {high:{spec}}, {self.episodes} paired episodes"
        return low > 0, f"{mean:{spec}} ({interval})"

    @property
    def caveats(self) -> list[str]:
        """What a reader must know before relying on the verdict."""
        runs, caveats = self.policies, []
        untuned = [label for label, run in runs.items() if run.tunable and not run.tuned]
        if untuned and len(runs) > 1 and not self.tune:
            caveats.append("No parameters were tuned, and tuning can change the order. Use --tune.")
        if edges := [f"{label}:{name}" for label, run in runs.items() for name in run.at_edge]:
            caveats.append(
                f"Tuning ended at the edge of a range for {', '.join(edges)}. A value beyond it "
                "may be better: give one, as in POLICY:NAME=VALUE."
            )
        if names := ", ".join(self.oracles):
            caveats.append(f"Oracles know what no base station does, and rank last: {names}.")
        if broken := "; ".join(f"{label} misses {how}" for label, how in self.breaches.items()):
            caveats.append(f"These break a constraint, and so rank last: {broken}.")
        for label, how in self._misses(f"~is_broken and excess > {TOLERANCE}").items():
            caveats.append(f"{label} misses {how}, which may be noise. Run more episodes.")
        return caveats

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

        def metrics(row: pd.Series) -> dict[str, Any]:
            names = [name for name in self.case.problem.metrics if name in row]
            return {name: _interval(*row[[name, f"{name}_low", f"{name}_high"]]) for name in names}

        gaps, policies = self.differences(), {}
        for label, run in self.policies.items():
            groups = {name: metrics(row) for name, row in self.by_group.loc[label].iterrows()}
            policies[label] = {
                "metrics": groups.pop(EVERYONE),
                "groups": groups,
                "breach": self.breaches.get(label),
                "minus_best": {name: _interval(*row) for name, row in gaps.loc[label].iterrows()},
            } | asdict(run)
        has_best = "score" in self.metrics and self.ranking[0] not in self.outsiders
        return {
            "scenario": self.case.name,
            "episodes": self.episodes,
            "seed": self.seed,
            "tune": self.tune,
            "best": self.ranking[0] if has_best else None,
            "verdict": self.verdict,
            "faults": self.faults,
            "policies": policies,
            "inputs": [asdict(file) for file in self.inputs],
            "advice": self.advice and asdict(self.advice) | {"file": self.advice.file},
        }

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a run folder, with the report."""
        from ranlab.experiment import run_folder  # It imports this module.

        run_folder.check_writable(Path(folder), overwrite)
        run_folder.write_run(self, Path(folder))

    def __repr__(self) -> str:
        rows = self.summary.loc[self.ranking, self._headline].rename(index=self.shown_as)
        formats = {name: f"{{:{self.metrics[name].format}}}".format for name in rows}
        table = rows.to_string(formatters=formats, na_rep="–", index_names=False)
        advice = [self.advice.verdict, *self.advice.notes] if self.advice else []
        return "\n".join([table, self.verdict, *self.caveats, *advice])


def _interval(mean: float, low: float, high: float) -> dict[str, float | None] | None:
    if math.isnan(mean):
        return None
    ends = {"mean": mean, "low": low, "high": high}
    return {end: None if math.isnan(value) else float(value) for end, value in ends.items()}
