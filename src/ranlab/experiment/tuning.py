"""Fits policies' parameters on training episodes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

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


def tune(
    simulator: Simulator, entrants: Mapping[str, Entrant], seed: int, progress: Progress
) -> dict[str, Policy]:
    """Search each policy's ranges coarsely, then ever closer to the best point.

    Every candidate meets the same episodes. The starting values are among the candidates, so
    tuning never does worse than them on those episodes. Keeping the constraints comes before the
    score, and half their tolerance is held back for the noise of other episodes.
    """
    best = {label: entrant.policy for label, entrant in entrants.items()}
    free = {label: names for label in entrants if (names := entrants[label].free)}
    if not free:
        return best
    batch = batch_size(simulator, TUNING_EPISODES)
    rollouts = Rollouts(simulator, list(best.values()), batch)
    batches = [
        episode_keys(seed, Split.TRAINING, first, batch)
        for first in range(0, TUNING_EPISODES, batch)
    ]
    best_score = dict.fromkeys(best, (-np.inf, -np.inf))
    # A stream each, so that a policy's fit does not depend on which others run beside it.
    rngs = {label: np.random.default_rng(seed) for label in free}

    def score_of(starters: list[str], job: int, tally: Any) -> Any:
        """A candidate that gives NaN is out. A policy that starts with NaN is broken."""
        faulty, candidate = np.any(tally.faults), job // len(batches)
        if faulty and candidate < len(starters):
            raise InputError(
                f"The policy {starters[candidate]} gave NaN on a training episode. {NAN_MEND}"
            )
        score = np.where(faulty, -np.inf, simulator.score(tally))
        # The row of zeros stands for no constraint at all.
        excess: list[Any] = [np.zeros(len(score)), *simulator.excess(tally).values()]
        return np.stack([score, *np.where(faulty, np.inf, excess)], -1)

    for number, (per_parameter, side) in enumerate(_ROUNDS):
        starters = list(best) if number == 0 else []
        candidates = [(label, best[label]) for label in starters]
        for label, names in free.items():
            count, rng = per_parameter * len(names), rngs[label]
            candidates += [(label, p) for p in _around(best[label], names, count, side, rng)]
        weight = per_parameter / sum(count for count, _ in _ROUNDS)
        results = rollouts.run(
            [(policy, keys) for _, policy in candidates for keys in batches],
            partial(score_of, starters),
            lambda share, weight=weight: progress(share * weight),  # type: ignore[misc]
        )
        figures = np.reshape([f for f, _ in results], (len(candidates), len(batches) * batch, -1))
        scores, worst = figures[..., 0], figures[..., 1:].mean(1).max(1)
        if np.isnan(scores).all():
            raise InputError(NOTHING_TO_SCORE)
        merits = zip(-np.maximum(worst, TOLERANCE / 2), np.nanmean(scores, 1), strict=True)
        for (label, policy), score in zip(candidates, merits, strict=True):
            if score > best_score[label]:
                best[label], best_score[label] = policy, score
    return best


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
