"""The paper's actor, as a policy that can be saved and compared."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.network import Network, Weights
from ranlab.learning import actors
from ranlab.problems.balancing.published.clusters import Clusters
from ranlab.problems.balancing.rules import Offsets
from ranlab.problems.balancing.simulator import Balancing
from ranlab.problems.balancing.view import NetworkView

HIDDEN = (32, 32)
_TABLES = [field.name for field in fields(Clusters)]


class ClusterActor(Network):
    """A perceptron per cluster, from its cells' loads and edge users to its pairs' offsets."""

    problem: ClassVar[str] = "balancing"
    architecture: ClassVar[str] = "cluster-actor-1"

    parameters: dict[str, Any]
    weights: Weights
    clusters: Clusters

    @classmethod
    def over(cls, clusters: Clusters, seed: int) -> Self:
        """An untrained one."""
        features, space = clusters.observation_space.shape[1], clusters.action_space
        return cls({}, actors.untrained(features, HIDDEN, space, seed), clusters)

    @classmethod
    def from_tensors(cls, tensors: Weights, design: Mapping[str, Any]) -> Self | None:
        if any(np.ndim(tensors.get(name, 0)) != 2 for name in _TABLES):
            return None
        blank = cls.over(Clusters(*(tensors[name] for name in _TABLES)), 0)
        if jax.tree.map(np.shape, tensors) != jax.tree.map(np.shape, blank.tensors()):
            return None
        return blank.with_weights({name: tensors[name] for name in blank.weights})

    def tensors(self) -> Weights:
        return self.weights | {name: getattr(self.clusters, name) for name in _TABLES}

    def check_fit(self, simulator: Balancing) -> None:
        self.clusters.check_fit(simulator)

    def act(self, memory: None, net: NetworkView, key: Key[Array, ""]) -> tuple[None, Offsets]:
        action = actors.act(self.weights, self.clusters.state(net))
        return None, self.clusters.offsets_db(net, action)
