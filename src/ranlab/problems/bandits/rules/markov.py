"""Index policies for arms whose Markov chains are known."""

from functools import lru_cache
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ranlab.core.errors import InputError
from ranlab.problems.bandits.rules.base import IndexPolicy
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.indices import (
    MAX_STATES,
    Chain,
    NotIndexable,
    PerState,
    checked_arm,
    whittle_indices,
)
from ranlab.problems.bandits.view import MarkovModel, PerArm, View

_AGES = 32  # A hidden arm that has rested this long is taken to have mixed.


class LastSeen(NamedTuple):
    state: Int[Array, " arms"]
    """−1 before the first play."""
    rest: Int[Array, " arms"]
    """Rounds since."""


class Whittle(IndexPolicy):
    """The highest Whittle index. It needs the arms' Markov chains, and checks indexability."""

    rested: ClassVar[bool] = False

    def start(self, observation: View) -> LastSeen:
        return LastSeen(jnp.full(observation.arms, -1, jnp.int32), jnp.zeros(observation.arms, int))

    def learn(self, memory: LastSeen, view: View) -> LastSeen:
        state = jnp.where(view.played, _known(view)[1], memory.state)
        return LastSeen(state, jnp.where(view.played, 0, memory.rest + 1))

    def index(self, memory: LastSeen, view: View, draws: Draws) -> PerArm:
        model, state = _known(view)
        table, arm = jnp.asarray(index_table(model, self.rested)), jnp.arange(view.arms)
        if not model.hidden:
            return table[arm, state, 0]
        index = table[arm, memory.state, jnp.minimum(memory.rest, table.shape[2] - 1)]
        return jnp.where(memory.state < 0, jnp.inf, index)


class Gittins(Whittle):
    """The highest Gittins index. It is optimal for one play, if arms stand still while resting."""

    rested: ClassVar = True


def _known(view: View) -> tuple[MarkovModel, Array]:
    if view.model is None or view.state is None:
        raise InputError("it needs the arms' Markov chains. Without them, use restless or auto.")
    return view.model, view.state


def has_indices(model: MarkovModel | None) -> bool:
    try:
        return model is not None and index_table(model, False).size > 0
    except NotIndexable:
        return False


@lru_cache(16)
def index_table(model: MarkovModel, rested: bool) -> Float[np.ndarray, "arms states ages"]:
    """The index of each arm, by the state last seen and the rounds of rest since."""
    tables, solved = [], dict[bytes, np.ndarray]()
    for number, chains in enumerate(zip(model.active, model.passive, model.reward, strict=True)):
        active, passive, reward = checked_arm(*chains, model.discount)
        arm = active, np.eye(len(reward)) if rested else passive, reward
        if (name := b"".join(part.tobytes() for part in arm)) not in solved:
            try:
                indices = whittle_indices(*_beliefs(*arm) if model.hidden else arm, model.discount)
            except NotIndexable:
                raise NotIndexable(f"arm {number} is not indexable. Use restless.") from None
            solved[name] = indices.reshape(len(reward), -1)
        tables.append(solved[name])
    return np.stack(tables).astype(np.float32)


def _beliefs(active: Chain, passive: Chain, reward: PerState) -> tuple[Chain, Chain, PerState]:
    """A hidden arm as a visible one, whose state is the state last seen and the rest since."""
    states = len(reward)
    ages = 1 if (passive == np.eye(states)).all() else min(_AGES, max(2, MAX_STATES // states))
    if states * ages > MAX_STATES:
        raise InputError(f"a hidden arm may have {MAX_STATES // 2} states, not {states}.")
    recent = [active @ np.linalg.matrix_power(passive, age) for age in range(ages - 1)]
    # Standing still half the time lets a periodic chain settle too.
    settled = active @ np.linalg.matrix_power((passive + np.eye(states)) / 2, 2**20)
    belief = np.stack([*recent, settled], 1).reshape(-1, states)
    older = np.eye(ages)[np.minimum(np.arange(ages) + 1, ages - 1)]
    return np.kron(belief, np.eye(ages)[:1]), np.kron(np.eye(states), older), belief @ reward
