"""The ways to train: which network each takes, and with which settings."""

from functools import partial

import numpy as np
from jaxtyping import Float

from ranlab.core.errors import InputError
from ranlab.core.learner import Method
from ranlab.core.network import Network
from ranlab.core.seeds import Split, episode_keys
from ranlab.problems.power.build import build
from ranlab.problems.power.primal_dual.explorer import Explorer
from ranlab.problems.power.primal_dual.graph import GraphPolicy, StateAugmented
from ranlab.problems.power.primal_dual.learner import PowerLearner, Recipe, first_views
from ranlab.problems.power.primal_dual.perceptrons import JointPerceptron, PerLinkPerceptrons
from ranlab.problems.power.primal_dual.regnn import Regnn
from ranlab.problems.power.schema import PowerScenario
from ranlab.problems.power.simulator import Links

ROUNDS = 20
CALIBRATION_DRAWS = 64

RECIPES: dict[type[Explorer], Recipe] = {
    PerLinkPerceptrons: Recipe(200, draws=64, learning_rate=0.01, spread=(0.1, 0.02)),
    JointPerceptron: Recipe(400, draws=32, learning_rate=0.003, spread=(0.27, 0.1)),
    GraphPolicy: Recipe(300, draws=32, learning_rate=0.007),
    Regnn: Recipe(200, draws=32, learning_rate=0.02),
    StateAugmented: Recipe(400, draws=32, learning_rate=0.007),
}
NETWORKS = tuple(RECIPES)

_KINDS: dict[str, tuple[type[Explorer], str]] = {
    "primal-dual": (JointPerceptron, "Eisen et al.'s perceptrons, from sampled rates alone."),
    "primal-dual-graph": (GraphPolicy, "The same with a graph network, for interfering links."),
    "regnn": (Regnn, "The same with the random-edge graph network, of 40 weights."),
    "state-augmented": (StateAugmented, "A graph network that keeps minimum rates as it runs."),
}


def network_for(
    method: str, links: Links, snr: Float[np.ndarray, "draws links links"], seed: int
) -> Explorer:
    """An untrained one, scaled to a sample of the channel."""
    kind = _KINDS[method][0]
    if kind is JointPerceptron and not np.any(snr * (1 - np.eye(links.links))):
        kind = PerLinkPerceptrons
    network = kind.fresh(links.links, np.random.default_rng(seed))
    return network.calibrated(snr, float(links.budget) / links.links)


def untrained(method: str, scenario: PowerScenario, seed: int) -> Explorer:
    links = build(scenario, Split.TRAINING).simulator
    per_link = links.has_min_rate or links.fair
    if per_link and not links.same_network and _KINDS[method][0] is not StateAugmented:
        raise InputError(
            f"The method {method} learns what each link of one network is owed, but each episode "
            "draws its own network. Fix it with --set network_seed=1, or use --method "
            "state-augmented."
        )
    views = first_views(links, episode_keys(seed, Split.TRAINING, 0, CALIBRATION_DRAWS))
    return network_for(method, links, np.moveaxis(np.asarray(views.snr), -1, 0), seed)


def learner(scenario: PowerScenario, network: Network, rounds: int, seed: int) -> PowerLearner:
    assert isinstance(network, Explorer)
    return PowerLearner(scenario, network, rounds, seed, RECIPES[type(network)])


METHODS = {
    name: Method(description, ROUNDS, learner, partial(untrained, name))
    for name, (_, description) in _KINDS.items()
}
