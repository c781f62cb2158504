"""The ways to train the network."""

from jaxtyping import Array, Float

from ranlab.core.learner import Learner, Method
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.learning.evolution import Evolution, EvolutionStrategy
from ranlab.learning.imitation import Imitation, choice_loss
from ranlab.problems.nokia_tfra.schema import PRBS, NokiaScenario
from ranlab.problems.nokia_tfra.simulator import NokiaCell
from ranlab.problems.nokia_tfra.view import Priority, View

# Long enough that video, with its 150 ms, cannot be put off until the episode is over.
_TRAINING_MS = 500


def training_simulator(scenario: NokiaScenario) -> NokiaCell:
    steps = min(scenario.steps, _TRAINING_MS * PRBS)
    return NokiaCell(scenario.model_copy(update={"steps": steps}))


def evolution(scenario: NokiaScenario, network: Network, rounds: int, seed: int) -> Learner:
    strategy = EvolutionStrategy(rounds, spread=0.05, learning_rate=0.03)
    return Evolution([training_simulator(scenario)], network, strategy, seed, batches=2)


def _imitation_loss(view: View, student: Priority, teacher: Priority) -> Float[Array, ""]:
    """The student learns who gets the PRB, among the users with data."""
    return choice_loss(4 * student, teacher, view.queue_bits > 0)


def imitation(scenario: NokiaScenario, student: Network, teacher: Policy, seed: int) -> Learner:
    return Imitation(training_simulator(scenario), student, teacher, _imitation_loss, seed)


METHODS = {"es": Method("Evolution strategies on the scenario's own score.", 60, evolution)}
