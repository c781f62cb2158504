"""What one player sees before each round, and the set of arms that it answers with."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.errors import InputError

Arms = Bool[Array, " arms"]
"""A set of arms."""
PerArm = Float[Array, " arms"]


@dataclass(frozen=True, eq=False)
class MarkovModel:
    """Each arm's Markov chain, in NumPy. Indices are computed from it once, in 64 bits."""

    active: Float[np.ndarray, "arms states states"]
    """The chance of going from the row's state to the column's in a round in which it is played."""
    passive: Float[np.ndarray, "arms states states"]
    """The same when it is not played. A rested arm has the identity."""
    reward: Float[np.ndarray, "arms states"]
    """The mean reward of playing it in each state, scaled to [0, 1]."""
    hidden: bool = False
    """Only playing an arm reveals its state."""
    discount: float = 0.99

    def _contents(self) -> tuple[Any, ...]:
        tables = self.active, self.passive, self.reward
        return *((t.shape, t.tobytes()) for t in tables), self.hidden, self.discount

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MarkovModel) and self._contents() == other._contents()

    def __hash__(self) -> int:
        return hash(self._contents())


class View(eqx.Module):
    """One round of one episode, with the last round's feedback. What does not apply is None."""

    round: Int[Array, ""]
    """How many rounds are over. At 0, nothing has been played or observed."""
    horizon: Int[Array, ""]
    """How many rounds there will be."""
    played: Arms
    """In the last round."""
    reward: PerArm
    """Of the last round, scaled to [0, 1] from a stated range. It is 0 where not observed."""
    plays: int = eqx.field(static=True, default=1)
    """The most arms that may be played in a round."""
    overheard: Arms | None = None
    """Arms that were not played, but whose reward, or an estimate of it, is in `reward`."""
    available: Arms | None = None
    """The arms that may be played in this round. None is all."""
    born: Arms | None = None
    """Places in which a new arm replaces the old one in this round. `reward` is the old one's."""
    idle_reward: Float[Array, ""] | None = None
    """What an unused play earns, on the scale of `reward`. With None, every play is used."""
    context: Float[Array, "arms features"] | None = None
    """What is known about each arm in this round, each feature of about unit size."""
    model: MarkovModel | None = eqx.field(static=True, default=None)
    state: Int[Array, " arms"] | None = None
    """With a model, each arm's state now. If hidden, the state that each played arm paid from."""
    waiting: Int[Array, " arms"] | None = None
    """Where rewards may come late: rounds since an arm was chosen, or 0 once it has paid."""

    @property
    def arms(self) -> int:
        return len(self.played)

    @property
    def observed(self) -> Arms:
        """The arms whose `reward` is known."""
        return self.played if self.overheard is None else self.played | self.overheard


def as_arms(answer: Any, arms: int, origin: str) -> Arms:
    """A policy answers with a mask of the arms to play, or with the number of one arm.

    The set may be smaller than `plays`. The simulator itself enforces `plays` and `available`.
    """
    shape = () if isinstance(answer, int) else getattr(answer, "shape", None)
    if shape == (arms,) and answer.dtype == bool:
        return answer
    if shape == () and jnp.issubdtype(jnp.result_type(answer), jnp.integer):
        return jnp.arange(arms) == answer
    found = type(answer).__name__ if shape is None else f"{answer.dtype} of shape {shape}"
    raise InputError(
        f"{origin} must return a boolean per arm, here of shape ({arms},), or one arm's number as "
        f"an integer, but gave {found}."
    )
