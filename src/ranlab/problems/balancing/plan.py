"""Fixed offsets for each period of the day, and what those very offsets gain."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd

from ranlab.core.advice import Advice, Advised, Bench
from ranlab.core.arrays import real
from ranlab.core.policy import Policy, Rule
from ranlab.core.seeds import Split
from ranlab.problems.balancing import metrics, plan_results, plan_words, rules
from ranlab.problems.balancing.network.dynamics import layout_of, place_of, signalled_db
from ranlab.problems.balancing.plan_results import (
    FIGURES,
    OFFSETS,
    PLAN,
    PLAN_CELLS,
    busy_period,
    gains_by,
    plain,
)
from ranlab.problems.balancing.plan_scope import Scope, changed, scope_of
from ranlab.problems.balancing.schema import BalancingScenario, ListedCells
from ranlab.problems.balancing.simulator import Balancing
from ranlab.problems.balancing.tally import Tally

_LOADS = "loads"


def recommend(scenario: BalancingScenario, simulator: Balancing, bench: Bench) -> Advised | None:
    """The best policy's mean offsets, in those periods of the day in which they help."""
    if all(map(_is_none, bench.policies.values())):
        return None
    source, teacher = next(iter(bench.policies.items()))
    mapped = bench.tables["cells"].query("episode == 0 and policy == @source")
    scope = scope_of(scenario, simulator, int(mapped["place_seed"].iloc[0]))
    draft = Advice(
        table=OFFSETS,
        title="Recommended offsets",
        verdict="",
        notes=scope.notes,
        gains={},
        source=source,
        overrides={},
        follower="none",
        changes=0,
        leads=isinstance(scenario.cells, ListedCells),
    )

    def nothing(reason: str) -> Advised:
        advice = replace(draft, verdict=f"No offsets are recommended: {reason}")
        return advice, {OFFSETS: pd.DataFrame(columns=plan_results.COLUMNS)}

    if scope.obstacle:
        return nothing(scope.obstacle)
    if _is_none(teacher):
        return nothing("no deployable policy in this run beats the configured ones.")
    trials = _Trials(scope, bench)
    plan_db = trials.where_they_help(trials.steady_offsets_db(teacher))
    if np.array_equal(plan_db, trials.configured_db):
        return nothing(plan_words.no_gain(source))

    before, after = (trials.hold(db, Split.EVALUATION) for db in (trials.configured_db, plan_db))
    day = gains_by("group", before["episodes"], after["episodes"], bench).iloc[0].unstack()
    if not day["score"]["low"] > 0:  # One episode gives NaN.
        return nothing(plan_words.no_clear_gain(source, day))

    network = scope.simulator.network
    busiest, is_changed = int(np.argmax(network.day.levels)), plan_db != trials.configured_db
    by_period = gains_by("start", before["periods"], after["periods"], bench)
    periods = plan_results.periods_table(by_period, is_changed.any(1), busiest)
    busy = by_period.iloc[busiest].unstack()
    loads = [np.mean(list(held[_LOADS]["load"]), axis=0) for held in (before, after)]
    layout = network.layout or layout_of(network, jax.jit(place_of)(network, network.seed))
    offsets = plan_results.offsets_table(
        trials.configured_db, plan_db, layout, simulator.ids, *loads
    )
    advice = replace(
        draft,
        verdict=plan_words.verdict(offsets, periods, busy, day),
        notes=[
            plan_words.extent(source, is_changed[:, np.asarray(layout.linked)], periods),
            plan_words.spread(before["periods"], after["periods"], periods),
            *scope.notes,
        ],
        gains=plain(day),
        busy_period=busy_period(periods),
        busy_gains=plain(busy),
        overrides={"offsets.path": f"{OFFSETS}.csv"} | scope.overrides,
        changes=int(np.count_nonzero(offsets["change_db"])),
        assumptions=plan_words.assumptions(scenario),
        largest=plan_words.largest(offsets),
        gain_table=PLAN,
        figures=list(FIGURES),
    )
    cells = plan_results.cells_table(mapped, *(load[busiest] for load in loads))
    return advice, {OFFSETS: offsets, PLAN: periods, PLAN_CELLS: cells}


class _Trials:
    """Runs of one network that differ in their offsets alone."""

    def __init__(self, scope: Scope, bench: Bench) -> None:
        self._simulator, self._may_change, self._bench = scope.simulator, scope.may_change, bench
        # The comparison's own is compiled already.
        self._none = next(filter(_is_none, bench.policies.values()), Rule(rules.none))
        self.configured_db = np.asarray(scope.simulator.network.configured_db)

    def steady_offsets_db(self, teacher: Policy) -> np.ndarray:
        """What a policy signals on training episodes, per period and pair, in 3GPP's steps.

        Each mean change shrinks by twice its standard error, which is what the draws may explain.
        """

        def digest(tally: Tally) -> dict[str, pd.DataFrame]:
            return {OFFSETS: _per_period(tally, "db", tally.sums.offset_db)}

        found = self._bench.play(self._simulator, teacher, Split.TRAINING, digest)[OFFSETS]
        changes_db = np.stack(list(found["db"])) - self.configured_db
        mean_db = changes_db.mean(0)
        error_db = changes_db.std(0) / np.sqrt(max(len(found) - 1, 1))
        steady_db = np.sign(mean_db) * np.maximum(np.abs(mean_db) - 2 * error_db, 0)
        return np.asarray(signalled_db(real(self.configured_db + self._may_change * steady_db)))

    def where_they_help(self, plan_db: np.ndarray) -> np.ndarray:
        """The configured offsets return wherever the plan does not beat them on training episodes.

        A period inherits its users' cells from the one before, so what is left is tried again.
        """
        if np.array_equal(plan_db, self.configured_db):
            return plan_db
        to_beat = self._scores(self.configured_db)
        while (differs := (plan_db != self.configured_db).any(1)).any():
            gain = self._scores(plan_db) - to_beat
            # Among many periods, some would gain by luck. One episode has no error to go by.
            fails = differs & (gain.mean() <= 2 * gain.sem().fillna(0)).to_numpy()
            if not fails.any():
                return plan_db if gain.mean(axis=None) > 0 else self.configured_db
            plan_db = np.where(fails[:, None], self.configured_db, plan_db)
        return plan_db

    def hold(self, offsets_db: np.ndarray, split: Split) -> dict[str, pd.DataFrame]:
        """The results of keeping to these offsets, on other episodes than those they came from."""
        simulator = self._simulator
        if not np.array_equal(offsets_db, self.configured_db):
            simulator = changed(simulator, configured_db=real(offsets_db))

        def digest(tally: Tally) -> dict[str, pd.DataFrame]:
            loads = _per_period(tally, "load", tally.sums.load)
            return metrics.measured(simulator, tally) | {_LOADS: loads}

        return self._bench.play(simulator, self._none, split, digest, draw=1)

    def _scores(self, offsets_db: np.ndarray) -> pd.DataFrame:
        periods = self.hold(offsets_db, Split.TRAINING)["periods"]
        return periods.pivot(index="episode", columns="start", values="score")


def _per_period(tally: Tally, name: str, sums: jax.Array) -> pd.DataFrame:
    """A row per episode, which holds an array of each period's means."""
    means = np.asarray(sums / tally.total("steps")[..., None])
    return pd.DataFrame({"episode": range(len(means)), name: list(means)})


def _is_none(policy: Policy) -> bool:
    return isinstance(policy, Rule) and policy.function is rules.none
