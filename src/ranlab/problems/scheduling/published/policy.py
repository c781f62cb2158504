"""A recipe with its network, as a policy that can be saved and compared."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.errors import InputError
from ranlab.core.network import Network, Weights
from ranlab.core.one_episode import sample_step
from ranlab.learning.networks import Net, Shape, greedy, output_shape
from ranlab.problems.scheduling.published.environment import spaces
from ranlab.problems.scheduling.published.recipe import Recipe
from ranlab.problems.scheduling.published.recipes import RECIPES
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.view import CellView

MAX_WEIGHTS = 20_000_000


class Published(Network):
    """A published scheduler, trained by its paper's method."""

    problem: ClassVar[str] = "scheduling"
    architecture: ClassVar[str] = "recipe-1"

    parameters: dict[str, Any]
    weights: Net  # type: ignore[assignment]
    recipe: Recipe = eqx.field(static=True)
    inputs: Shape = eqx.field(static=True)
    outputs: Shape = eqx.field(static=True)
    """Both are those of the cell that it was made for."""

    @classmethod
    def of(cls, recipe: Recipe, inputs: Shape, outputs: Shape, seed: int) -> Self:
        """An untrained one."""
        if (np.prod(inputs) + np.prod(outputs)) * recipe.width > MAX_WEIGHTS:
            raise InputError(
                f"{recipe.name} would need over {MAX_WEIGHTS:,} weights for this cell. "
                "Use fewer users or RBGs, or a smaller width."
            )
        network = recipe.network(inputs, outputs, np.random.default_rng(seed))
        return cls({}, network, recipe, inputs, outputs)

    @classmethod
    def on(cls, recipe: Recipe, simulator: Scheduling, seed: int) -> Self:
        features, actions = spaces(recipe, sample_step(simulator)[0])
        return cls.of(recipe, features.shape, output_shape(actions), seed)

    def design(self) -> dict[str, Any]:
        recipe = {"recipe": self.recipe.name, "version": self.recipe.version}
        shapes = {"inputs": list(self.inputs), "outputs": list(self.outputs)}
        return recipe | shapes | {"settings": self.recipe.model_dump()}

    def tensors(self) -> Weights:
        leaves = jax.tree.leaves_with_path(self.weights)
        return {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in leaves}

    @classmethod
    def from_tensors(cls, tensors: Weights, design: Mapping[str, Any]) -> Self | None:
        name, version = design["recipe"], design["version"]
        kind = next((k for k in RECIPES if (k.name, k.version) == (name, version)), None)
        if kind is None:
            raise InputError(f"this ranlab has no {name} of version {version}. Upgrade ranlab.")
        shapes = tuple(design["inputs"]), tuple(design["outputs"])
        blank = cls.of(kind.of(design["settings"]), *shapes, seed=0)
        if jax.tree.map(np.shape, tensors) != jax.tree.map(np.shape, blank.tensors()):
            return None
        leaves = [tensors[name] for name in blank.tensors()]
        return blank.with_weights(jax.tree.unflatten(jax.tree.structure(blank.weights), leaves))

    def is_like(self, other: Network) -> bool:
        return (
            isinstance(other, Published)
            and other.recipe == self.recipe
            and jax.tree.map(np.shape, other.tensors()) == jax.tree.map(np.shape, self.tensors())
        )

    def check_fit(self, simulator: Scheduling) -> None:
        self.recipe.check(cell := simulator.cell)
        if not self.on(self.recipe, simulator, 0).is_like(self):
            raise InputError(
                f"this {self.recipe.name} network was made for a cell of another size, and does "
                f"not fit {cell.users} users on {cell.rbgs} RBGs. Train one on this scenario."
            )

    @property
    def origin(self) -> str:
        return self.recipe.name

    def start(self, observation: CellView) -> Any:
        return self.recipe.first_memory(observation)

    def act(self, memory: Any, observation: CellView, key: Key[Array, ""]) -> tuple[Any, Any]:
        recipe, form = self.recipe, self.recipe.form

        def decide(now: Situation, _: None) -> tuple[Situation, Array]:
            action = greedy(form.space(now), self.weights(recipe.features(now)), form.mask(now))
            return recipe.decide(now, action), action

        now = Situation.opening(observation, memory)
        planned, actions = jax.lax.scan(decide, now, length=now.rbgs if form.per_rbg else 1)
        return planned.memory, form.answer(planned, actions[-1])
