"""A bandit for reinforcement learning. One step is one round."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from ranlab.core.environment import Box, Choice, Environment
from ranlab.core.options import refuse_unknown
from ranlab.core.rollout import act
from ranlab.problems.bandits.games.simulator import Game
from ranlab.problems.bandits.rules import RULES
from ranlab.problems.bandits.rules.choosing import highest
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.tally import Repeated
from ranlab.problems.bandits.view import View

_HEIGHT, _WIDTH = 200, 240
_BAR_COLOUR, _PLAYED_COLOUR = (63, 144, 218), (255, 169, 14)


class Progress(NamedTuple):
    state: Any
    tally: Any
    history: History
    rivals: Any


class RoundByRound(Environment):
    """The observation sums up the past, so an agent needs no memory of its own."""

    simulator: Any
    horizon: Int[Array, ""]

    @abstractmethod
    def _view(self, state: Any) -> View: ...

    @abstractmethod
    def _play(self, progress: Progress, action: Array) -> tuple[Any, Any, Any, Array]:
        """The simulator's state and outcome, the rivals' memory, and the reward."""

    def _start_rivals(self, state: Any, keys: Key[Array, " episodes"]) -> Any:
        return None

    @property
    def observation_space(self) -> Box:
        first = jax.eval_shape(lambda: self.observe(self.reset(jax.random.key(0)[None])))
        return Box(-1, 1, first.shape[:1])

    def reset(self, keys: Key[Array, " episodes"]) -> Progress:
        state, tally = self.simulator.reset(keys), self.simulator.empty_tally(len(keys))
        history = History.empty(*self._view(state).played.shape)
        return Progress(state, tally, history, self._start_rivals(state, keys))

    def observe(self, state: Progress) -> Float[Array, "observation episodes"]:
        view, history = self._view(state.state), state.history
        states = None
        if view.model is not None and view.state is not None:
            states = view.state / (view.model.reward.shape[1] - 1)
        parts = [
            *(view.played, view.reward, history.mean, history.count / jnp.maximum(view.round, 1)),
            *(view.overheard, view.available, view.born, states, view.context),
            *(getattr(view, "others", None), view.round / view.horizon),
        ]
        rows = [part.reshape(-1, len(view.round)) for part in parts if part is not None]
        return jnp.clip(jnp.concatenate(rows, dtype=jnp.float32), -1, 1)

    def action_mask(self, state: Progress) -> Bool[Array, "arms episodes"]:
        view = self._view(state.state)
        if view.available is None:
            return jnp.ones_like(view.played)
        return view.available | ~view.available.any(0)

    def step(self, state: Progress, action: Array) -> tuple[Progress, Float[Array, " episodes"]]:
        moved, outcome, rivals, reward = self._play(state, action)
        view = self._view(moved)
        history = state.history.add(view.observed, view.reward)
        if (born := view.born) is not None:
            history = jax.tree.map(lambda sums: jnp.where(born, 0, sums), history)
        return Progress(moved, self.simulator.record(state.tally, outcome), history, rivals), reward

    def tally(self, state: Progress) -> Any:
        return state.tally

    def render(self, state: Progress) -> np.ndarray:
        """A bar per arm: its mean reward so far, in yellow if it was just played."""
        mean, played = np.asarray(state.history.mean), np.asarray(self._view(state.state).played)
        arm = np.arange(_WIDTH) * len(mean) // _WIDTH
        filled = np.arange(_HEIGHT)[::-1, None] < _HEIGHT * mean[arm, 0]
        colours = np.where(played[arm, :1], _PLAYED_COLOUR, _BAR_COLOUR)
        return np.where(filled[..., None], colours, 255).astype(np.uint8)


class Alone(RoundByRound):
    """With one play the action is an arm. Otherwise it is a bid per arm, and the highest win."""

    @property
    def action_space(self) -> Box | Choice:
        world = self.simulator
        is_one = world.plays == 1 and world.idle_reward is None
        return Choice(world.arms) if is_one else Box(-1, 1, (world.arms,))

    def _view(self, state: Any) -> View:
        return self.simulator.begin_step(state)[1]

    def _play(self, progress: Progress, action: Array) -> tuple[Any, Any, Any, Array]:
        world, arm = self.simulator, jnp.arange(self.simulator.arms)
        if isinstance(self.action_space, Choice):
            chosen = arm[:, None] == action
        else:
            bids = jnp.where(self.action_mask(progress), jnp.clip(action, -1, 1), -jnp.inf)
            chosen = jax.vmap(lambda bid: highest(bid, world.plays, arm[::-1]), 1, 1)(bids)
            chosen &= world.idle_reward is None or bids > 0
        state, outcome = world.end_step(progress.state, chosen)
        terms = {name: amount.sum(0) for name, amount in outcome.amounts.items()}
        terms["reward"] = outcome.earned.sum(0) + world.plays * world.idle
        if "users" in terms:
            terms["unserved_share"] = terms["unserved"] / jnp.maximum(terms["users"], 1)
        return state, outcome, None, world.weighted(terms)


class FirstSeat(RoundByRound):
    """The agent is a game's first player, and rivals take all the other seats."""

    @property
    def action_space(self) -> Choice:
        return Choice(self.simulator.actions)

    def _view(self, state: Any) -> View:
        return jax.tree.map(lambda seats: seats[0], self.simulator.begin_step(state)[1])

    def _start_rivals(self, state: Any, keys: Key[Array, " episodes"]) -> Any:
        seated, views = self.simulator.seat(RULES["random"]), self.simulator.begin_step(state)[1]
        return jax.vmap(seated.start, -1, -1)(views), jax.random.key_data(keys)

    def _play(self, progress: Progress, action: Array) -> tuple[Any, Any, Any, Array]:
        game, (memory, seeds) = self.simulator, progress.rivals
        state, views = game.begin_step(progress.state)
        keys = jax.random.wrap_key_data(seeds, impl="threefry2x32")
        memory, actions = act(game, RULES["random"], memory, views, keys, state.round)
        state, outcome = game.end_step(state, actions.at[0].set(action))
        return state, outcome, (memory, seeds), game.weighted({"reward": state.reward[0]})


def environment(simulator: Repeated, **options: Any) -> Environment:
    refuse_unknown(options)
    if not isinstance(simulator, Game):
        return Alone(simulator=simulator, horizon=simulator.steps)
    free = simulator.players - 1 - len(simulator.rivals)
    game = replace(simulator, rivals=(RULES["auto"],) * free + simulator.rivals)
    return FirstSeat(simulator=game, horizon=game.steps)
