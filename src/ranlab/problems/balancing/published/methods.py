"""The paper's ways to train: from one behaviour or from several, in one layer or in two."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Float, Key

from ranlab.core.errors import InputError
from ranlab.core.learner import Learner, Method
from ranlab.core.network import Network
from ranlab.core.policy import Rule
from ranlab.core.seeds import Split, episode_keys
from ranlab.learning.actors import ActorLearner
from ranlab.learning.ddpg import DDPG, NOISY_ACTOR, Controller, Settings
from ranlab.learning.gauge import Gauge
from ranlab.learning.safeguard import Safeguard
from ranlab.problems.balancing import rules
from ranlab.problems.balancing.build import build
from ranlab.problems.balancing.published.actor import ClusterActor
from ranlab.problems.balancing.published.clusters import Clusters, is_steady, plan_of
from ranlab.problems.balancing.published.environment import ClusterByCluster, Guide
from ranlab.problems.balancing.published.grouping import group
from ranlab.problems.balancing.schema import BalancingScenario
from ranlab.problems.balancing.simulator import Balancing

# docs/papers/load-balancing.md has the search that these came from.
SETTINGS = Settings(
    n_envs=3,
    buffer_size=10_000,
    actor_learning_rate=5e-5,
    critic_learning_rate=3e-3,
    gamma=0.5,
    tau=0.02,
    action_noise=0.3,
    controller_noise=0.3,
)
ROUNDS = 10
GUARD_EPISODES = 8
_LOAD_SAMPLES = 32
_MOST_STORED_NUMBERS = 25_000_000
"""The replay is part of every checkpoint, so a large network keeps fewer steps."""

_ALONE = (NOISY_ACTOR,)
_GUIDED = (NOISY_ACTOR, Guide(Rule(rules.fixed_step)), Guide(Rule(rules.adaptive_step)))


def untrained(scenario: BalancingScenario, seed: int, clustered: bool) -> ClusterActor:
    simulator = build(scenario).simulator
    assert isinstance(simulator, Balancing)
    if not is_steady(simulator, positions=clustered):
        raise InputError(
            "This method learns one layout of cells, but each episode draws its own. Fix the "
            "layout with cells.seed, as in --set cells.seed=1."
        )
    ends, xy_m = plan_of(simulator)
    labels = np.zeros(simulator.cells, int)
    if clustered:
        labels = group(xy_m, _usual_load(simulator, seed).mean(0))
    return ClusterActor.over(Clusters.of(labels, ends, xy_m), seed)


def learner(
    scenario: BalancingScenario,
    network: Network,
    rounds: int,
    seed: int,
    behaviours: Sequence[Controller | None],
) -> Learner:
    """The steps and updates in a round do not depend on the behaviours."""
    simulator = build(scenario).simulator
    assert isinstance(simulator, Balancing) and isinstance(network, ClusterActor)
    clusters = network.clusters
    environment = ClusterByCluster(
        simulator, clusters, jax.device_put(_usual_load(simulator, seed))
    )
    room = _MOST_STORED_NUMBERS // (4 * clusters.cells.size + 2 * clusters.pairs.size)
    steps = int(np.clip(room, SETTINGS.learning_starts, SETTINGS.buffer_size))
    ddpg = DDPG(environment, replace(SETTINGS, buffer_size=steps), np.uint32(seed), behaviours)
    gauge = Gauge(build(_shortened(scenario)).simulator, network, seed, GUARD_EPISODES)
    return Safeguard(ActorLearner(ddpg, network, rounds), gauge.score)


def _shortened(scenario: BalancingScenario) -> BalancingScenario:
    """On whole episodes, the safeguard would simulate nearly three times what learning does."""
    least_s = scenario.periods * scenario.steps_per_control * scenario.step_s
    return scenario.model_copy(update={"duration_s": max(scenario.duration_s / 4, least_s)})


def _usual_load(simulator: Balancing, seed: int) -> Float[np.ndarray, "samples cells"]:
    """At the starts of training episodes, where every user is in its strongest cell."""
    return np.asarray(_first_load(simulator, episode_keys(seed, Split.TRAINING, 0, _LOAD_SAMPLES)))


@jax.jit
def _first_load(simulator: Balancing, keys: Key[Array, " episodes"]) -> Array:
    """One episode at a time, which bounds the memory."""
    return jax.lax.map(
        lambda key: simulator.begin_step(simulator.reset(key[None]))[1].load[:, 0], keys
    )


def _method(description: str, behaviours: Sequence[Controller | None], clustered: bool) -> Method:
    teach, make = partial(learner, behaviours=behaviours), partial(untrained, clustered=clustered)
    return Method(description, ROUNDS, teach, make)


METHODS = {
    "ddpg": _method("Xu et al.'s DDPG, which learns from its own noisy actor.", _ALONE, False),
    "ddpg-guided": _method("The same, also from the two step rules in parallel.", _GUIDED, False),
    "ddpg-clustered": _method(
        "Guided, with an agent per cluster of a fixed layout.", _GUIDED, True
    ),
}
