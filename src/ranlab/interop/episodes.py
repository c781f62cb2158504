"""A scenario's episodes, one batch after another, under Gymnasium's rules for seeds and endings."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from gymnasium.error import ResetNeeded

from ranlab.core.environment import Tallied
from ranlab.core.errors import InputError, suggest
from ranlab.core.schema import EVERYONE
from ranlab.core.seeds import MAX_SEED, Split, check_seed, episode_keys
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.scenarios import ScenarioLike, load_case
from ranlab.interop.stepper import Sight, Stepper

# By name: the stream of keys, and the part of each recorded trace.
_SPLITS = {
    "training": (Split.TRAINING, Split.TRAINING),
    "evaluation": (Split.EVALUATION, Split.EVALUATION),
    "evaluation-whole-trace": (Split.EVALUATION, None),
}


class Episodes:
    def __init__(
        self,
        count: int,
        *,
        problem: str | None,
        scenario: ScenarioLike,
        overrides: Mapping[str, Any] | None = None,
        split: str = "training",
        as_team: bool = False,
        **options: Any,
    ) -> None:
        """With a `problem`, the scenarios of all others are refused."""
        if split not in _SPLITS:
            raise InputError(f"split cannot be {split!r}. {suggest(str(split), _SPLITS)}")
        self._case = case = load_case(scenario, overrides)
        if problem not in (None, case.scenario.problem):
            raise InputError(
                f"{case.name} is a {case.scenario.problem} scenario, and this environment "
                f"takes {problem} scenarios."
            )
        use_compile_cache()
        self._stream, traces = _SPLITS[split]
        build = case.problem.team if as_team else case.problem.environment
        self.environment = build(case.scenario, traces, **options)
        self._stepper = Stepper(self.environment, count)
        self._count, self._horizon = count, int(self.environment.horizon)
        self._seed, self._next_episode = int(np.random.default_rng().integers(MAX_SEED)), 0
        self._steps_left = 0
        self._sight: Sight | None = None

    @property
    def are_over(self) -> bool:
        return self._sight is not None and self._steps_left == 0

    @property
    def sight(self) -> Sight:
        if self._sight is None:
            raise ResetNeeded("No episode has begun. Call reset() first.")
        return self._sight

    def begin(self, seed: int | None) -> Sight:
        """The seed's first episodes or, with none, those that follow the last."""
        if seed is not None:
            check_seed(seed)
            self._seed, self._next_episode = seed, 0
        keys = episode_keys(self._seed, self._stream, self._next_episode, self._count)
        self._next_episode += self._count
        self._sight, self._steps_left = self._stepper.reset(keys), self._horizon
        return self._sight

    def check_under_way(self) -> None:
        if self._steps_left == 0:
            raise ResetNeeded("No episode is under way. Call reset() first.")

    def step(self, actions: np.ndarray) -> Sight:
        self.check_under_way()
        self._sight = self._stepper.step(actions)
        self._steps_left -= 1
        return self._sight

    def metrics(self) -> dict[str, np.ndarray]:
        """Per episode, what `compare` reports for all users. An undefined figure is NaN."""
        environment, problem = self.environment, self._case.problem
        if not isinstance(environment, Tallied):
            return {}
        tally = environment.tally(self._stepper.state())
        tally = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), tally)
        who = "A rule of the environment"
        table = problem.results(self._case.scenario, environment.simulator, tally, who)["episodes"]
        table = table[table.group == EVERYONE]
        return {name: table[name].to_numpy(float, copy=True) for name in problem.metrics}

    def picture(self) -> np.ndarray:
        if self._sight is None:
            raise ResetNeeded("There is nothing to draw yet. Call reset() first.")
        return self.environment.render(self._stepper.state())
