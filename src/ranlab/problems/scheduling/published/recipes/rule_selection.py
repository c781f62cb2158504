"""Comsa et al., "Machine Learning in Radio Resource Scheduling", 2019."""

from dataclasses import dataclass
from typing import Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool
from pydantic import field_validator

from ranlab.core.environment import Choice, Environment
from ranlab.core.errors import InputError
from ranlab.core.policy import Rule
from ranlab.learning.networks import Dense, Dueling, Net, Shape
from ranlab.learning.online import Chooser
from ranlab.problems.scheduling import pool
from ranlab.problems.scheduling.cell.parameters import Cell
from ranlab.problems.scheduling.cell.state import Outcome
from ranlab.problems.scheduling.objectives import OBJECTIVES, judge
from ranlab.problems.scheduling.published import aggregate
from ranlab.problems.scheduling.published.algorithms import OnlineRecipe
from ranlab.problems.scheduling.published.forms import Form
from ranlab.problems.scheduling.published.recipe import Discount, Rate, Weight
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.view import CellView

_GAP_SCALE = 0.1
_TARGETS = {"efficiency_target", "delay_target", "fairness_margin"}
_NEEDS = {"gbr": "a gbr_mbps", "delay": "a delay_budget_ms", "loss": "packet traffic"}


@dataclass(frozen=True)
class OneRule(Form):
    """The rule that schedules this slot."""

    rules: dict[str, Rule]

    def space(self, now: Situation) -> Choice:
        return Choice(len(self.rules))

    def mask(self, now: Situation) -> Bool[Array, " rules"]:
        return jnp.ones(len(self.rules), bool)

    def answer(self, planned: Situation, action: Array) -> Array:
        return pool.pick(pool.offers(list(self.rules.values()), planned.cell), action)


class RuleSelection(OnlineRecipe):
    """Picks a rule for each slot, by temporal-difference learning over five objectives.

    The memory is the last pick.
    """

    name = "rule-selection"
    rounds = 60

    learner: Literal["q", "sarsa", "qv", "qv2", "qvmax", "qvmax2", "acla"] = "q"
    gamma: Discount = 0.97
    progress_weight: Weight = 200
    """For how many slots a change in a shortfall is taken to last."""
    rules: str | None = None
    """As in `pf+edf+exp-rule/gain=4`. Unset: those for the objectives that have a weight."""
    throughput: Weight = 0
    fairness: Weight = 0
    gbr: Weight = 0
    delay: Weight = 0
    loss: Weight = 0
    """With none above 0: the scenario's weights for them, or else 1 for each that applies."""
    efficiency_target: Rate = 0.8
    delay_target: Rate = 0.8
    fairness_margin: Rate | None = None
    """These three are the scenario's, unless they are given."""

    @field_validator("rules")
    @classmethod
    def _check_rules(cls, text: str | None) -> str | None:
        if text is not None:
            pool.read_pool(text)
        return text

    def made_for(self, scenario: SchedulingScenario, cell: Cell) -> Self:
        own = self.model_dump(include=set(OBJECTIVES))
        for name in OBJECTIVES:
            if own[name] and not _applies(name, cell):
                raise InputError(
                    f"The {name} objective of {self.name} needs users with {_NEEDS[name]}. "
                    f"Add some, or leave out {name}."
                )
        asked = {name: getattr(scenario.objective, f"{name}_met_share") for name in OBJECTIVES}
        if not any(own.values()):
            usable = [name for name in OBJECTIVES if _applies(name, cell)]
            most = max(asked[name] for name in usable)
            own = {name: asked[name] / most if most else 1 for name in usable}
        targets = scenario.objective.model_dump(include=_TARGETS)
        return self.of(targets | self.model_dump(exclude_unset=True) | own)

    def check(self, cell: Cell) -> None:
        """Its state fits any cell, so a trained one may run wherever an objective is left."""
        pursued = [name for name in OBJECTIVES if getattr(self, name)]
        if pursued and not any(_applies(name, cell) for name in pursued):
            needs = " or ".join(_NEEDS[name] for name in pursued)
            raise InputError(
                f"this {self.name} network was trained for {' and '.join(pursued)} alone, which "
                f"needs users with {needs}. Add some, or train one on this scenario."
            )

    @property
    def weights(self) -> np.ndarray:
        """Of the objectives, adding up to 1."""
        given = np.array([getattr(self, name) for name in OBJECTIVES], np.float32)
        return given / given.sum() if given.any() else np.full_like(given, 1 / len(given))

    @property
    def form(self) -> OneRule:
        pursued = [name for name, weight in zip(OBJECTIVES, self.weights, strict=True) if weight]
        return OneRule(pool.read_pool(self.rules or "+".join(pool.names_for(pursued))))

    def features(self, now: Situation) -> Array:
        return jnp.append(aggregate.state(now), jax.nn.one_hot(now.memory, len(self.form.rules)))

    def first_memory(self, cell: CellView) -> Array:
        return jnp.int32(-1)

    def remember(self, now: Situation, action: Array) -> Array:
        return action

    def slot_reward(self, planned: Situation, outcome: Outcome, following: Situation) -> Array:
        """An objective pays 1 if all its users meet it, and else costs the share who do not."""
        judged = judge(outcome, following.cell, self.model_dump(include=_TARGETS))
        applies, met = map(jnp.stack, zip(*judged, strict=True))
        users = jnp.maximum(applies.sum(1), 1)
        unmet = (applies & ~met).sum(1) / users
        progress = _progress(planned, outcome, following) / users
        return self.weights @ (jnp.where(unmet > 0, -unmet, 1) + self.progress_weight * progress)

    def network(self, inputs: Shape, outputs: Shape, rng: np.random.Generator) -> Net:
        return Dueling(Dense([inputs], self.hidden, (outputs[0] + 1,), rng), _GAP_SCALE)

    def algorithm(self, environment: Environment, rounds: int, seed: int) -> Chooser:
        settings = self.settings(environment, rounds)
        return Chooser(environment, settings, learner=self.learner, seed=np.uint32(seed))


def _applies(objective: str, cell: Cell) -> bool:
    qos = cell.qos
    users = {"gbr": qos.gbr_mbps > 0, "delay": qos.has_deadline, "loss": ~qos.full_buffer}
    return objective not in users or bool(users[objective].any())


def _progress(planned: Situation, outcome: Outcome, following: Situation) -> Array:
    """By objective, the fall in the users' shortfalls, for those that are judged over a window.

    The window hides what one slot did, and would else lose to the throughput's instant pay. A loss
    counts at once, since the view shows it only after the feedback.
    """
    before, after = aggregate.shortfalls(planned), aggregate.shortfalls(following)
    stays = planned.cell.active & following.cell.active
    fall = {
        name: (before[name][1] - after[name][1]).sum(where=stays) for name in ("fairness", "gbr")
    }
    if outcome.verdict is not None:
        fall["loss"] = -(outcome.verdict.missed > 0).sum()
    return jnp.array([fall.get(name, 0) for name in OBJECTIVES], float)
