"""A bandit policy in your own loop: `arm = bandit.select()`, then `bandit.update(arm, reward)`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ranlab.core.arrays import real, whole
from ranlab.core.errors import InputError, suggest
from ranlab.core.policy import Policy
from ranlab.core.seeds import MAX_SEED
from ranlab.core.tensor_file import read_tensors, write_tensors
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.policies import parse_settings
from ranlab.problems.bandits import checks
from ranlab.problems.bandits.loop import Loop, Player, Row, Shape
from ranlab.problems.bandits.rules import RULES
from ranlab.problems.bandits.rules.adversarial import MixedPolicy
from ranlab.problems.bandits.rules.indices import gittins_indices, is_indexable, whittle_indices
from ranlab.problems.bandits.view import MarkovModel, View

__all__ = ["Bandit", "MarkovModel", "View", "gittins_indices", "is_indexable", "whittle_indices"]

MAX_ROUNDS = 2_000_000_000
_MAX_ARMS, _MAX_FEATURES, _MAX_NUMBERS = 100_000, 100, 40_000_000
_KIND, _VERSION = "bandit", 1


class Bandit:
    """Chooses arms and learns from their rewards. A call that is refused changes nothing.

    Args:
        policy: A name, perhaps with parameters as in "ucb:exploration=0.5", or a `Policy`.
        arms: How many there are. They are numbered from 0.
        seed: Equal seeds and rewards give equal choices.
        plays: How many arms are played in each round.
        reward_range: The lowest and the highest reward that one arm can pay in one round.
        horizon: About how many rounds there will be. Only exp3, exp3m and glr use it.
        idle_reward: What an unused play earns. If given, a policy may leave plays unused.
        features: The length of the context that `select` is given.
        model: The arms' Markov chains, with rewards in the units of `reward_range`.
    """

    def __init__(
        self,
        policy: str | Policy = "auto",
        arms: int = 2,
        seed: int = 0,
        *,
        plays: int = 1,
        reward_range: tuple[float, float] = (0, 1),
        horizon: int = 100_000,
        idle_reward: float | None = None,
        features: int = 0,
        model: MarkovModel | None = None,
    ) -> None:
        arms = checks.whole_number("arms", arms, 1, _MAX_ARMS)
        plays = checks.whole_number("plays", plays, 1, arms)
        features = checks.whole_number("features", features, 0, _MAX_FEATURES)
        if arms * features**2 > _MAX_NUMBERS:
            raise InputError(f"arms × features² may be {_MAX_NUMBERS:,} at most. Use fewer.")
        horizon = checks.whole_number("horizon", horizon, 1, MAX_ROUNDS)
        seed = checks.whole_number("seed", seed, 0, MAX_SEED)
        self._range = checks.reward_bounds(reward_range)
        idle = None
        if idle_reward is not None:
            idle = real(checks.scaled("idle_reward", idle_reward, *self._range))
        self._model = model
        scaled_model = None if model is None else checks.scaled_model(model, arms, *self._range)
        self._shape = Shape(arms, plays, features, scaled_model)
        self._arguments = {
            "policy": policy if isinstance(policy, str) else None,
            "arms": arms,
            "plays": plays,
            "reward_range": self._range,
            "horizon": horizon,
            "idle_reward": None if idle_reward is None else float(idle_reward),
            "features": features,
        }
        use_compile_cache()
        try:
            chosen = policy if isinstance(policy, Policy) else _named(policy)
            words: Any = np.random.SeedSequence(seed).generate_state(2)
            player = Player(chosen, words, whole(horizon), idle, whole(0), whole(np.zeros(arms)))
            self._loop = Loop(player, self._shape)
        except InputError as error:
            raise InputError(f"Policy {getattr(policy, 'origin', policy)}: {error}") from None
        # These need a reward's chance or context, which only its own `select` has.
        self._needs_own_choice = isinstance(chosen, MixedPolicy) or features > 0
        self._table = self._shape.table()
        self._awaited: set[int] = set()
        self._rounds = 0

    def __repr__(self) -> str:
        policy, shape = self._arguments["policy"] or "your own policy", self._shape
        return f"<Bandit: {policy}, {shape.plays} of {shape.arms} arms, {self._rounds:,} rounds>"

    @property
    def rounds(self) -> int:
        """How many rounds have begun."""
        return self._rounds

    def select(
        self,
        available: ArrayLike | None = None,
        context: ArrayLike | None = None,
        state: ArrayLike | None = None,
    ) -> Any:
        """Begin a round. Returns the arm, or None for no arm. With several plays, a list of arms.

        Args:
            available: The arms that may be played, as numbers or as a boolean per arm.
            context: Of shape (features,), or (arms, features). Best scaled to about ±1.
            state: Each arm's, if there is a model and it is not hidden.
        """
        shape, table = self._shape, self._table.copy()
        table[Row.AVAILABLE] = 1 if available is None else checks.arm_mask(available, shape.arms)
        if shape.features or context is not None:
            table[Row.CONTEXT :] = checks.context_rows(context, shape.arms, shape.features)
        if shape.model and not shape.model.hidden:
            table[Row.STATE] = checks.state_list(state, shape.arms, shape.model)
        elif state is not None:
            raise InputError("select takes a state only with a model that is not hidden.")
        chosen = self._play(table)
        self._awaited = set(chosen)
        return chosen if shape.plays > 1 else chosen[0] if chosen else None

    def update(self, arm: ArrayLike, reward: ArrayLike, state: ArrayLike | None = None) -> None:
        """Report what one arm paid, or a list of arms. With a hidden model, also from which state.

        Most policies also take rewards that come late, or from a log with no `select` at all.
        """
        arms, rewards = checks.arm_list(arm, self._shape.arms), checks.as_list(reward)
        if len(rewards) != len(arms):
            raise InputError(f"Give one reward for each of {len(arms)} arms, not {len(rewards)}.")
        rewards = [checks.scaled("A reward", each, *self._range) for each in rewards]
        if (model := self._shape.model) and model.hidden:
            states = checks.state_list(state, len(arms), model)
        elif state is None:
            states = [0] * len(arms)
        else:
            raise InputError("update takes a state only with a hidden model.")
        if self._needs_own_choice and not self._awaited.issuperset(arms):
            raise InputError(
                "This policy takes one reward for each arm of the last select, and awaits those "
                f"of {sorted(self._awaited)}, not {arms}. For late rewards, take auto, thompson "
                "or kl-ucb, with no context."
            )
        if any(self._table[Row.PLAYED, each] or self._table[Row.BORN, each] for each in arms):
            self._play(self._table)  # A round holds one reward per arm, so this begins another.
        for each, value, found_in in zip(arms, rewards, states, strict=True):
            self._table[: Row.AVAILABLE, each] = 1, value, 0, found_in
        self._awaited.difference_update(arms)

    def replace(self, arm: ArrayLike) -> None:
        """A new arm takes this number, or these. What was learned of the old one is dropped."""
        arms = checks.arm_list(arm, self._shape.arms)
        self._table[Row.BORN, arms] = 1
        self._awaited.difference_update(arms)

    def save(self, path: str | Path) -> None:
        """Write all that it takes to go on exactly as if nothing had happened."""
        tensors = self._loop.tensors() | {"table": self._table}
        about = {"arguments": self._arguments, "rounds": self._rounds, "awaited": [*self._awaited]}
        if model := self._model:
            tensors |= {name: np.asarray(getattr(model, name), float) for name in checks.CHAINS}
            about["model"] = {"hidden": bool(model.hidden), "discount": float(model.discount)}
        write_tensors(Path(path), _KIND, _VERSION, tensors, about)

    @classmethod
    def load(cls, path: str | Path, policy: Policy | None = None) -> "Bandit":
        """Open what `save` wrote. A file holds no code, so pass your own `Policy` again."""
        tensors, about = read_tensors(Path(path), _KIND, _VERSION)
        arguments = about["arguments"] | ({} if policy is None else {"policy": policy})
        if arguments["policy"] is None:
            raise InputError(f"{path} was saved with a Policy of your own. Pass it as policy=.")
        if "model" in about:
            chains = {name: tensors.pop(name) for name in checks.CHAINS}
            arguments["model"] = MarkovModel(**chains, **about["model"])
        bandit = cls(**arguments)
        bandit._table = np.array(tensors.pop("table"))
        bandit._rounds, bandit._awaited = about["rounds"], set(about["awaited"])
        if not bandit._loop.restore(tensors):
            raise InputError(f"{path} holds the state of another policy, or another version of it.")
        return bandit

    def _play(self, table: np.ndarray) -> list[int]:
        if self._rounds >= MAX_ROUNDS:
            raise InputError(f"A bandit plays {MAX_ROUNDS:,} rounds at most. Start a new one.")
        chosen = self._loop.play(table).tolist()
        self._table, self._rounds = self._shape.table(), self._rounds + 1
        return chosen


def _named(spec: Any) -> Policy:
    name, _, settings = str(spec).partition(":")
    if name not in RULES:
        raise InputError(f"there is none of this name. {suggest(name, RULES)}")
    return RULES[name].with_parameters(parse_settings(settings))
