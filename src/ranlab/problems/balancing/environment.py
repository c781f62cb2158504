"""Load balancing for reinforcement learning. One step sets the offsets once."""

from abc import abstractmethod

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.environment import Box, Environment
from ranlab.core.errors import InputError, suggest
from ranlab.core.options import refuse_unknown
from ranlab.problems.balancing.rules import Offsets
from ranlab.problems.balancing.simulator import Balancing, Batch, Move, Period
from ranlab.problems.balancing.tally import Tally
from ranlab.problems.balancing.view import NetworkView

_MOST_LOAD = 2.0
_MOST_USERS = 4.0  # times the cells' mean
_FEATURES = 10


class State(eqx.Module):
    batch: Batch
    tally: Tally


class NetworkEnvironment(Environment):
    """The agent plays the warm-up too, as a policy does in `compare`, so their results agree.

    A subclass says, for one episode, what the agent sees and what its action means.
    """

    simulator: Balancing
    horizon: Int[Array, ""] = eqx.field(init=False)

    def __post_init__(self) -> None:
        self.horizon = self.simulator.steps

    @abstractmethod
    def see(self, net: NetworkView) -> Array: ...

    @abstractmethod
    def matters(self, net: NetworkView) -> Bool[Array, "*action"]: ...

    @abstractmethod
    def offsets_db(self, net: NetworkView, action: Array) -> Offsets: ...

    def reward(self, outcome: Period) -> Float[Array, " episodes"]:
        """This step's score."""
        return self.simulator.metrics(outcome.sums.totals)["score"]

    def view(self, state: State) -> NetworkView:
        return self.simulator.begin_step(state.batch)[1]

    def reset(self, keys: Key[Array, " episodes"]) -> State:
        return State(self.simulator.reset(keys), self.simulator.empty_tally(len(keys)))

    def observe(self, state: State) -> Float[Array, "*observation episodes"]:
        return jax.vmap(self.see, -1, -1)(self.view(state))

    def action_mask(self, state: State) -> Bool[Array, "*action episodes"]:
        return jax.vmap(self.matters, -1, -1)(self.view(state))

    def step(self, state: State, action: Array) -> tuple[State, Float[Array, " episodes"]]:
        offsets_db = jax.vmap(self.offsets_db, -1, -1)(self.view(state), action)
        move = Move(offsets_db, jnp.zeros(action.shape[-1]))
        batch, outcome = self.simulator.end_step(state.batch, move)
        return State(batch, self.simulator.record(state.tally, outcome)), self.reward(outcome)

    def tally(self, state: State) -> Tally:
        """The episode so far, as `compare` records it."""
        return state.tally

    def render(self, state: State) -> np.ndarray:
        from ranlab.problems.balancing.plots.picture import picture  # Matplotlib is slow to import.

        return picture(self.simulator.network, state.batch)


class PairByPair(NetworkEnvironment):
    """The action is each pair's offset, as a share of the largest."""

    @property
    def observation_space(self) -> Box:
        return Box(-1, 1, (2 * self.simulator.cells + 2 * self.simulator.network.shape.pairs,))

    @property
    def action_space(self) -> Box:
        return Box(-1, 1, (self.simulator.network.shape.pairs,))

    def see(self, net: NetworkView) -> Array:
        load = jnp.minimum(net.load / _MOST_LOAD, 1)
        gap = jnp.clip(net.gap, -1, 1)
        return jnp.concatenate([load, net.edge_share, gap, net.offset_db / net.steps_db[-1]])

    def matters(self, net: NetworkView) -> Bool[Array, " pairs"]:
        return net.linked

    def offsets_db(self, net: NetworkView, action: Array) -> Offsets:
        return action * net.steps_db[-1]


class CellByCell(NetworkEnvironment):
    """The action is each cell's bias, and a higher one draws users in. It is a `Team` of cells."""

    @property
    def agents(self) -> tuple[str, ...]:
        return self.simulator.ids

    @property
    def observation_space(self) -> Box:
        return Box(-1, 1, (self.simulator.cells * _FEATURES,))

    @property
    def action_space(self) -> Box:
        return Box(-1, 1, (self.simulator.cells,))

    def see(self, net: NetworkView) -> Array:
        """Each cell in turn: its own counters, and a digest of its neighbours' of a fixed size."""
        own, other = jnp.concatenate([net.a, net.b]), jnp.concatenate([net.b, net.a])
        linked, load = jnp.tile(net.linked, 2), jnp.minimum(net.load / _MOST_LOAD, 1)
        forecast = net.forecast  # Each reading computes it anew.
        # At the lowest and the highest step, every user moves that offsets can move.
        border = jnp.tile(forecast.handovers[:, 0] + forecast.handovers[:, -1], 2)
        of_a, of_b = forecast.load_change
        shed = -jnp.concatenate([of_a[:, -1], of_b[:, 0]])
        taken = jnp.concatenate([of_a[:, 0], of_b[:, -1]])
        inward = jnp.concatenate([-net.offset_db, net.offset_db]) / net.steps_db[-1]

        def total(values: Array) -> Float[Array, " cells"]:
            return jnp.zeros_like(load).at[own].add(jnp.where(linked, values, 0))

        def mean(values: Array, weights: Array) -> Float[Array, " cells"]:
            return total(weights * values) / jnp.maximum(total(weights), 1)

        theirs, alike = load[other], jnp.ones_like(border)
        features = [
            load,
            net.users / net.users.mean() / _MOST_USERS,
            net.edge_share,
            mean(inward, alike),
            total(shed) / _MOST_LOAD,
            total(taken) / _MOST_LOAD,
            mean(theirs, alike),
            mean(theirs, border),
            jnp.ones_like(load).at[own].min(jnp.where(linked, theirs, 1)),
            jnp.zeros_like(load).at[own].max(jnp.where(linked, theirs, 0)),
        ]
        return jnp.clip(jnp.stack(features, 1), -1, 1).ravel()

    def matters(self, net: NetworkView) -> Bool[Array, " cells"]:
        return jnp.ones_like(net.load, bool)

    def offsets_db(self, net: NetworkView, action: Array) -> Offsets:
        bias_db = jnp.clip(action, -1, 1) * net.steps_db[-1]
        return bias_db[net.b] - bias_db[net.a]


FORMS: dict[str, type[PairByPair | CellByCell]] = {"pairs": PairByPair, "cells": CellByCell}


def environment(
    simulator: Balancing, *, action: str = "pairs", **unknown: object
) -> NetworkEnvironment:
    refuse_unknown(unknown, ["action"])
    if action not in FORMS:
        raise InputError(f"action cannot be {action!r}. {suggest(str(action), FORMS)}")
    return FORMS[action](simulator)


def team(simulator: Balancing, **unknown: object) -> CellByCell:
    refuse_unknown(unknown)
    return CellByCell(simulator)
