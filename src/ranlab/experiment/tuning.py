"""Fits policies' parameters on training episodes."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import qmc

from ranlab.core.batching import batch_size
from ranlab.core.errors import NAN_MEND, InputError
from ranlab.core.policy import Policy
from ranlab.core.rollout import Progress, Rollouts
from ranlab.core.seeds import Split, episode_keys
from ranlab.core.simulator import NOTHING_TO_SCORE, TOLERANCE, Simulator
from ranlab.experiment.policies import Entrant

TUNING_EPISODES = 32

# Each round: candidates per parameter, and the side of the box around the best so far in which
# they lie, as a share of the whole range.
_ROUNDS = ((8, 1.0), (4, 0.4), (4, 0.2), (4, 0.1))
_BRIEF_SHARE = 0.25
"""Brief episodes that are longer than this part of a whole one would save too little."""

Merit = tuple[float, float]
"""Keeping the constraints comes before the score. Higher is better in both."""


class Candidate(NamedTuple):
    label: str
    policy: Policy
    is_start: bool = False


def tune(
    simulator: Simulator,
    entrants: Mapping[str, Entrant],
    seed: int,
    progress: Progress,
    brief: Simulator | None = None,
) -> dict[str, Policy]:
    """Search each policy's ranges coarsely, then ever closer to the best point.

    Every candidate meets the same episodes. The starting values are among the candidates, so
    tuning never does worse than them on those episodes. With a `brief` simulator, only the
    candidates that do best in it play whole episodes.
    """
    best = {label: entrant.policy for label, entrant in entrants.items()}
    free = {label: names for label in entrants if (names := entrants[label].free)}
    if not free:
        return best
    final = _Trial(simulator, best, seed)
    heat = None
    if brief is not None and brief.steps <= _BRIEF_SHARE * simulator.steps:
        heat = _Trial(brief, best, seed)
    best_merit = dict.fromkeys(best, (-np.inf, -np.inf))
    # A stream each, so that a policy's fit does not depend on which others run beside it.
    rngs = {label: np.random.default_rng(seed) for label in free}

    for number, (per_parameter, side) in enumerate(_ROUNDS):
        weight = per_parameter / sum(count for count, _ in _ROUNDS) / (2 if heat else 1)
        advance = partial(_scaled, progress, weight)
        candidates = [
            Candidate(label, policy)
            for label, names in free.items()
            for policy in _around(best[label], names, per_parameter * len(names), side, rngs[label])
        ]
        if heat:
            candidates = _finalists(candidates, heat.merits(candidates, advance), free)
        if number == 0:
            candidates[:0] = [Candidate(label, best[label], is_start=True) for label in best]
        merits = final.merits(candidates, advance)
        if np.isnan([score for _, score in merits]).all():
            raise InputError(NOTHING_TO_SCORE)
        for (label, policy, _), merit in zip(candidates, merits, strict=True):
            if merit > best_merit[label]:
                best[label], best_merit[label] = policy, merit
    return best


class _Trial:
    """Plays candidates on the tuning episodes."""

    def __init__(self, simulator: Simulator, policies: Mapping[str, Policy], seed: int) -> None:
        batch = batch_size(simulator, TUNING_EPISODES)
        self._simulator = simulator
        self._rollouts = Rollouts(simulator, list(policies.values()), batch)
        self._batches = [
            episode_keys(seed, Split.TRAINING, first, batch)
            for first in range(0, TUNING_EPISODES, batch)
        ]

    def merits(self, candidates: Sequence[Candidate], progress: Progress) -> list[Merit]:
        """Half the constraints' tolerance is held back for the noise of other episodes."""
        results = self._rollouts.run(
            [(each.policy, keys) for each in candidates for keys in self._batches],
            lambda job, tally: self._figures(candidates[job // len(self._batches)], tally),
            progress,
        )
        rows = np.concatenate([figures for figures, _ in results])
        figures = rows.reshape(len(candidates), -1, rows.shape[1])
        scores, worst = figures[..., 0], figures[..., 1:].mean(1).max(1)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All may be NaN.
            means = np.nanmean(scores, 1)
        return list(zip(-np.maximum(worst, TOLERANCE / 2), means, strict=True))

    def _figures(self, candidate: Candidate, tally: Any) -> np.ndarray:
        """A candidate that gives NaN is out. A policy that starts with NaN is broken."""
        if (faulty := np.any(tally.faults)) and candidate.is_start:
            raise InputError(
                f"The policy {candidate.label} gave NaN on a training episode. {NAN_MEND}"
            )
        score = np.where(faulty, -np.inf, self._simulator.score(tally))
        # The row of zeros stands for no constraint at all.
        excess: list[Any] = [np.zeros(len(score)), *self._simulator.excess(tally).values()]
        return np.stack([score, *np.where(faulty, np.inf, excess)], -1)


def _finalists(
    candidates: Sequence[Candidate], merits: Sequence[Merit], free: Mapping[str, list[str]]
) -> list[Candidate]:
    """A policy's best, and one more for each parameter. Ties and the unscored all go on."""
    rated = list(zip(candidates, merits, strict=True))

    def betters(label: str, merit: Merit) -> int:
        return sum(rival.label == label and other > merit for rival, other in rated)

    return [each for each, merit in rated if betters(each.label, merit) <= len(free[each.label])]


def _scaled(progress: Progress, weight: float, share: float) -> None:
    progress(weight * share)


def _around(
    policy: Policy, names: list[str], count: int, side: float, rng: np.random.Generator
) -> list[Policy]:
    ranges = policy.ranges()
    centre = np.array([ranges[name].share_of(float(policy.parameters[name])) for name in names])
    corner = np.clip(centre - side / 2, 0, 1 - side)
    points = corner + side * qmc.LatinHypercube(len(names), seed=rng).random(count)
    return [
        # Three digits, so that the values that are printed give the very same policy.
        policy.with_parameters(
            {n: float(f"{ranges[n].at(x):.3g}") for n, x in zip(names, point, strict=True)}
        )
        for point in points
    ]
