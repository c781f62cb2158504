"""What every form of the action shares: the state, the end of a slot, and what follows from it."""

from abc import abstractmethod
from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.arrays import whole, with_row
from ranlab.core.environment import Box, Environment
from ranlab.problems.scheduling.cell.allocator import Grants, allocate
from ranlab.problems.scheduling.cell.dynamics import begin_slot, end_slot
from ranlab.problems.scheduling.cell.state import OpenSlot
from ranlab.problems.scheduling.environment import observation, picture
from ranlab.problems.scheduling.environment.reward import Account, Reward, own_reward
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.tally import Tally


class State(eqx.Module):
    slot: OpenSlot
    """Begun, and waiting for its grants."""
    rbg: Int[Array, ""]
    """The next to be granted. It stays 0 where one action settles the whole slot."""
    account: Account
    recent: Int[Array, "ring rbgs episodes"]
    """The last slots' marks, for the picture."""
    keys: Key[Array, " episodes"]


class CellEnvironment(Environment):
    """The agent plays the warm-up too, as a policy does in `compare`, so their results agree."""

    simulator: Scheduling
    reward: Reward | None = eqx.field(static=True)
    """`None` pays out the scenario's score."""
    horizon: Int[Array, ""] = eqx.field(init=False)

    def __post_init__(self) -> None:
        self.horizon = whole(self.simulator.steps * self.steps_per_slot)

    @abstractmethod
    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]: ...

    @property
    def steps_per_slot(self) -> int:
        return 1

    @property
    def observation_space(self) -> Box:
        return Box(0.0, 1.0, (observation.size(self.simulator.cell),))

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        cell = self.simulator.cell
        return State(
            slot=begin_slot(cell, self.simulator.reset(keys)),
            rbg=jnp.int32(0),
            account=Account.open(self.simulator, len(keys)),
            recent=jnp.zeros((picture.SLOTS, cell.rbgs, len(keys)), jnp.int32),
            keys=keys,
        )

    def observe(self, state: State) -> Float[Array, "features episodes"]:
        return observation.flat(observation.of_slot(self.simulator.cell, state.slot))

    def action_mask(self, state: State) -> Bool[Array, "*action episodes"]:
        return state.slot.grants.candidates

    def tally(self, state: State) -> Tally:
        """The episode so far, as `compare` records it."""
        return state.account.tally

    def render(self, state: State) -> np.ndarray:
        oldest = int(state.slot.state.slot)
        return picture.draw(np.roll(np.asarray(state.recent)[..., 0], -oldest, axis=0))

    def by_priority(self, state: State, priority: Float[Array, "users rbgs episodes"]) -> Grants:
        slot, adaptation = state.slot, self.simulator.cell.adaptation
        return allocate(adaptation, slot.offer, slot.grants, priority, slot.view.idle_slots)

    def transmit(self, state: State, grants: Grants) -> tuple[State, Float[Array, " episodes"]]:
        """End the slot with these grants, and begin the next."""
        cell = self.simulator.cell
        after, outcome = end_slot(cell, state.slot, grants)
        account = state.account.add(self.simulator, outcome)
        place = state.slot.state.slot % picture.SLOTS
        recent = with_row(state.recent, place, picture.marks(outcome))
        if self.reward is None:
            reward = account.earned - state.account.earned
        else:
            reward = own_reward(self.reward, outcome)
        slot = begin_slot(cell, after)
        return replace(state, slot=slot, rbg=jnp.int32(0), account=account, recent=recent), reward
