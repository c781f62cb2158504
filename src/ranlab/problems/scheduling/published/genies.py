"""Xu et al.'s genie-aided searches: a user for every slot, chosen with the future in hand.

The world follows from an episode's key alone, so a search can try plans on the very episode that it
is judged on. It thereby knows every fade, arrival and decoding failure. Both searches are
heuristic, so the best plan is at least as good as theirs.
"""

from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Key, UInt32

from ranlab.core.one_episode import each_episode
from ranlab.core.policy import Policy
from ranlab.problems.scheduling import score
from ranlab.problems.scheduling.cell.allocator import NOBODY
from ranlab.problems.scheduling.cell.state import OpenSlot
from ranlab.problems.scheduling.rules import proportional_fair
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.view import CellView

Plan = Int[Array, " slots"]
"""Whom each slot serves first. `NOBODY`, or a user who cannot take it, leaves it to PF."""
Sums = Float[Array, "3 users plans"]
"""So far: the share of a slot's capacity delivered, the packets judged, and those lost."""
Weights = Float[Array, "3"]
"""For throughput as a share of the capacity, for Jain's index, and against the loss rate."""

_MUTATIONS = 2


class Foreseen(Policy):
    """Oracle: plays plans that were searched on these very episodes. On any other it gives NaN."""

    oracle: ClassVar[bool] = True

    parameters: dict[str, Any]
    first_keys: UInt32[Array, "episodes 2"]
    """What a rollout hands a policy in each episode's first slot."""
    plans: Int[Array, "episodes slots"]

    @staticmethod
    def of(keys: Key[Array, " episodes"], plans: Int[Array, "episodes slots"]) -> "Foreseen":
        first_keys = jax.vmap(lambda key: jax.random.fold_in(key, 0))(keys)
        return Foreseen({}, jax.random.key_data(first_keys), plans)

    def start(self, observation: CellView) -> tuple[Array, Array]:
        """Which episode it is, and the slot."""
        return jnp.zeros(len(self.plans), bool), jnp.int32(0)

    def act(self, memory: Any, observation: CellView, key: Key[Array, ""]) -> tuple[Any, Array]:
        episode, slot = memory
        episode = jnp.where(slot, episode, (self.first_keys == jax.random.key_data(key)).all(1))
        priority = _priority(observation, self.plans[episode.argmax(), slot])
        return (episode, slot + 1), jnp.where(episode.any(), priority, jnp.nan)


@partial(jax.jit, static_argnames=("slots", "kept"))
def list_search(
    simulator: Scheduling, weights: Weights, key: Key[Array, ""], slots: int, kept: int
) -> Plan:
    """Slot by slot, extend each plan by every user, and keep those that are best so far."""
    users = simulator.cell.users
    user = jnp.tile(jnp.arange(users), kept)

    def extend(carry: tuple[Any, Sums, Array], _: None) -> tuple[Any, Array]:
        state, sums, alive = carry
        slot, view = simulator.begin_step(state)
        # A choice that changes nothing would fill the list with copies of one plan.
        open_to = view.eligible & view.free.any(0)
        distinct = jnp.where(open_to.any(0), open_to[user, jnp.arange(len(user))], user == 0)
        state, sums = _serve(simulator, slot, sums, user)
        merit, best = jax.lax.top_k(
            jnp.where(alive & distinct, _merit(weights, sums, state.slot), -jnp.inf), kept
        )
        parent = jnp.repeat(best, users)
        state, sums = jax.tree.map(lambda x: x[..., parent] if x.ndim else x, (state, sums))
        return (state, sums, jnp.repeat(merit > -jnp.inf, users)), best

    def trace_back(place: Array, best: Array) -> tuple[Array, Array]:
        return jnp.divmod(best[place], users)

    first = *_start(simulator, key, len(user)), jnp.arange(len(user)) < users
    _, survivors = jax.lax.scan(extend, first, length=slots)
    return jax.lax.scan(trace_back, jnp.int32(0), survivors, reverse=True)[1]


@partial(jax.jit, static_argnames="population")
def genetic_search(
    simulator: Scheduling,
    weights: Weights,
    key: Key[Array, ""],
    first: Plan,
    population: int,
    generations: int,
) -> Plan:
    """Breed from this plan, by one-point crossover and mutation. The best of all survive."""
    slots = len(first)

    def breed(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        plans, merit = carry
        pair, cut, where, gene = jax.random.split(jax.random.fold_in(key, slots + number), 4)
        mother, father = plans[jax.random.randint(pair, (2, population), 0, population)]
        early = jnp.arange(slots)[None] < jax.random.randint(cut, (population, 1), 0, slots)
        children = jnp.where(
            jax.random.uniform(where, plans.shape) < _MUTATIONS / slots,
            jax.random.randint(gene, plans.shape, NOBODY, simulator.cell.users),
            jnp.where(early, mother, father),
        )
        children = jnp.where(number == 0, plans, children)
        both = jnp.concatenate([merit, merits(simulator, weights, key, children)])
        merit, best = jax.lax.top_k(both, population)
        return jnp.concatenate([plans, children])[best], merit

    unjudged = jnp.tile(first, (population, 1)), jnp.full(population, -jnp.inf)
    return jax.lax.fori_loop(0, generations + 1, breed, unjudged)[0][0]


def merits(
    simulator: Scheduling, weights: Weights, key: Key[Array, ""], plans: Int[Array, "plans slots"]
) -> Float[Array, " plans"]:
    def play(carry: tuple[Any, Sums], user: Array) -> tuple[Any, None]:
        return _serve(simulator, simulator.begin_step(carry[0])[0], carry[1], user), None

    (state, sums), _ = jax.lax.scan(play, _start(simulator, key, len(plans)), plans.T)
    return _merit(weights, sums, state.slot)


def _priority(cell: CellView, user: Int[Array, ""]) -> Float[Array, "users rbgs"]:
    chosen = jnp.arange(len(cell.active)) == user
    return jnp.where(chosen[:, None], jnp.inf, proportional_fair(cell))


def _start(simulator: Scheduling, key: Key[Array, ""], copies: int) -> tuple[Any, Sums]:
    state = simulator.reset(jnp.broadcast_to(key, (copies,)))
    return state, jnp.zeros((3, simulator.cell.users, copies))


def _serve(simulator: Scheduling, slot: OpenSlot, sums: Sums, user: Array) -> tuple[Any, Sums]:
    state, outcome = simulator.end_step(slot, each_episode(_priority, slot.view, user))
    assert outcome.verdict is not None, "The searches need packet traffic."
    capacity_bits = slot.view.peak_mbps.sum(0, keepdims=True) / simulator.cell.mbps_per_bit
    share = outcome.delivered_bits / capacity_bits
    return state, sums + jnp.stack([share, outcome.verdict.packets, outcome.verdict.missed])


def _merit(weights: Weights, sums: Sums, slots: Array) -> Float[Array, " plans"]:
    delivered, packets, lost = sums
    jain = score.ratio(delivered.mean(0) ** 2, (delivered**2).mean(0))
    loss = jnp.nanmean(score.ratio(lost, packets), 0)
    return weights @ jnp.nan_to_num(jnp.stack([delivered.sum(0) / slots, jain, -loss]))
