"""What all bandit policies share: their parameters, and the round of an index policy."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.errors import InputError
from ranlab.core.policy import Policy, Tune
from ranlab.problems.bandits.rules.choosing import best_arms
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.view import Arms, PerArm, View


@dataclass(frozen=True)
class Setting:
    """A parameter's default, where tuning looks for it, and the values that are accepted."""

    default: float
    tune: Tune | None = None
    least: float = 0
    most: float = 1e9


class BanditPolicy(Policy):
    settings: ClassVar[dict[str, Setting]] = {}
    parameters: dict[str, Any] = eqx.field(default_factory=dict)

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        defaults = {name: np.float32(it.default) for name, it in self.settings.items()}
        self.parameters = parameters or defaults

    def ranges(self) -> dict[str, Tune]:
        return {name: it.tune for name, it in self.settings.items() if it.tune}

    def with_parameters(self, values: Mapping[str, float]) -> Self:
        changed = super().with_parameters(values)
        for name, value in values.items():
            least, most = self.settings[name].least, self.settings[name].most
            if not np.float32(least) <= np.float32(value) <= np.float32(most):
                raise InputError(f"{name} must lie between {least:g} and {most:g}, not {value:g}.")
        return changed


class IndexPolicy(BanditPolicy):
    """Gives each arm an index, on the scale of the rewards, and plays the highest.

    Every array in its memory ends with the axis of the arms.
    """

    def start(self, observation: View) -> Any:
        return History.empty(observation.arms)

    def learn(self, memory: Any, view: View) -> Any:
        """Take in the last round's feedback."""
        return memory.add(view.observed, view.reward)

    @abstractmethod
    def index(self, memory: Any, view: View, draws: Draws) -> PerArm: ...

    def act(self, memory: Any, observation: View, key: Key[Array, ""]) -> tuple[Any, Arms]:
        memory = self.forget(self.learn(memory, observation), observation.born, observation)
        draws = Draws.of(key, observation.arms)
        return memory, best_arms(self.index(memory, observation, draws), observation, draws)

    def forget(self, memory: Any, arms: Arms | None, view: View) -> Any:
        """Start these arms afresh."""
        if arms is None:
            return memory
        return jax.tree.map(lambda new, old: jnp.where(arms, new, old), self.start(view), memory)
