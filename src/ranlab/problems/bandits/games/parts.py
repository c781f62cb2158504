"""What the policies for games share."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ranlab.core.errors import InputError
from ranlab.problems.bandits.games.view import PlayerView
from ranlab.problems.bandits.rules.choosing import highest
from ranlab.problems.bandits.rules.draws import Draws
from ranlab.problems.bandits.rules.history import History
from ranlab.problems.bandits.schema.games import MAX_ACTIONS
from ranlab.problems.bandits.view import Arms, PerArm, View


def uniform_mix(view: View) -> PerArm:
    """Where a mixed strategy starts. It also checks that the view is that of a plain game."""
    is_plain = view.plays == 1 and view.available is None and view.idle_reward is None
    if not is_plain or view.arms > MAX_ACTIONS:
        raise InputError(
            f"it plays exactly one of at most {MAX_ACTIONS} arms, all of them always available. "
            "Here, use auto."
        )
    return jnp.full(view.arms, 1 / view.arms, jnp.float32)


def others_action(view: View) -> Bool[Array, " profiles"]:
    if not isinstance(view, PlayerView):
        raise InputError("it watches the other players, and so needs a game. Here, use auto.")
    return view.others


def no_outcomes(view: View) -> History:
    """Rewards by the player's own action and the others' joint action."""
    return History.empty(view.arms, len(others_action(view)))


def with_outcome(outcomes: History, view: View) -> History:
    return outcomes.add(view.played[:, None] & others_action(view), view.reward[:, None])


def hoped_payoffs(outcomes: History) -> Float[Array, "arms profiles"]:
    """What has not been tried is taken to pay the most."""
    return jnp.where(outcomes.count > 0, outcomes.mean, 1)


def drawn(weight: PerArm, draws: Draws, name: str) -> Arms:
    """One action, with a chance in proportion to its weight: the winner of an exponential race."""
    return highest(weight / -jnp.log(draws.uniform(name)), 1, jnp.arange(len(weight)))


def exploring(mix: PerArm, share: Array) -> PerArm:
    share = jnp.minimum(share, 1)
    return (1 - share) * mix + share / len(mix)
