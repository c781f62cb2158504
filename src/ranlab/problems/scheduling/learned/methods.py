"""The ways to train the scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ranlab.core.learner import Learner, Method
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.core.seeds import Split
from ranlab.learning.evolution import Evolution, EvolutionStrategy
from ranlab.learning.imitation import Imitation, choice_loss
from ranlab.problems.scheduling.build import build
from ranlab.problems.scheduling.learned import mix
from ranlab.problems.scheduling.learned.network import DEADLINE_TERMS
from ranlab.problems.scheduling.learned.ppo import BidderPPO
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.view import CellView

_CELLS_PER_SHAPE = 120


def training_simulator(scenario: SchedulingScenario, score_warmup: bool = False) -> Scheduling:
    """Many short episodes teach more than a few long ones, unless the load changes on a clock."""
    groups = scenario.groups
    if not any(group.start_s or group.stop_s for group in groups):
        enough_s = max(0.4, 8 * max(group.budget_ms or 0 for group in groups) / 1000)
        scenario = scenario.model_copy(update={"duration_s": min(scenario.duration_s, enough_s)})
        if score_warmup:
            whole_s = scenario.warmup_s + scenario.duration_s
            scenario = scenario.model_copy(update={"warmup_s": 0.0, "duration_s": whole_s})
    return build(scenario, Split.TRAINING).simulator


def evolution(scenario: SchedulingScenario, network: Network, rounds: int, seed: int) -> Learner:
    return Evolution([training_simulator(scenario)], network, EvolutionStrategy(rounds), seed)


def wide_evolution(
    _: SchedulingScenario,
    network: Network,
    rounds: int,
    seed: int,
    draw: Callable[[int, np.random.Generator], SchedulingScenario] = mix.random_scenario,
    shapes: Sequence[int] = range(len(mix.SHAPES)),
) -> Learner:
    rng = np.random.default_rng(seed)

    def simulator(shape: int) -> Scheduling:
        """All cells of one shape get the same static fields, so that they share a program."""
        scenario = draw(shape, rng)
        built = build(scenario, Split.TRAINING).simulator
        cell = replace(built.cell, ledger_size=mix.LONGEST_QUEUE + 1, users_change=False)
        return eqx.tree_at(lambda simulator: simulator.cell, built, cell)

    cells = [[simulator(shape) for _ in range(min(rounds, _CELLS_PER_SHAPE))] for shape in shapes]
    in_turn = [cell for one_of_each in zip(*cells, strict=True) for cell in one_of_each]
    strategy = EvolutionStrategy(rounds, spread=0.07, learning_rate=0.02)
    # What beats PF in one cell loses in another, so among best-effort users it stays PF exactly.
    frozen = {name: jnp.zeros(weight.shape, bool) for name, weight in network.weights.items()}
    for name in "out", "direct", "out_bias":
        frozen[name] = frozen[name].at[DEADLINE_TERMS:].set(True)
    return Evolution(in_turn, network, strategy, seed, batches=len(shapes), frozen=frozen)


def ppo(scenario: SchedulingScenario, network: Network, rounds: int, seed: int) -> Learner:
    return BidderPPO(training_simulator(scenario), network, rounds, seed)


def _imitation_loss(cell: CellView, student: Array, teacher: Array) -> Float[Array, ""]:
    """Only the order of priorities matters, so the student learns who wins each RBG."""
    return choice_loss(4 * student, teacher, jnp.outer(cell.eligible, cell.free))


def imitation(
    scenario: SchedulingScenario, student: Network, teacher: Policy, seed: int
) -> Learner:
    return Imitation(training_simulator(scenario), student, teacher, _imitation_loss, seed)


METHODS = {
    "es": Method("Evolution strategies on the scenario's own score.", 60, evolution),
    "es-wide": Method(
        "The same over a wide random mix of cells, whatever the scenario. It made `learned`.",
        120,
        wide_evolution,
    ),
    "ppo": Method("Proximal policy optimisation, with the score paid slot by slot.", 150, ppo),
}
