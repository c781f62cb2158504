"""The paper's state, action and reward, with an agent per cluster, and rules as its behaviours."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from ranlab.core.environment import Box
from ranlab.core.policy import Rule
from ranlab.problems.balancing.environment import NetworkEnvironment, State
from ranlab.problems.balancing.published.clusters import Clusters
from ranlab.problems.balancing.rules import Offsets
from ranlab.problems.balancing.simulator import Period
from ranlab.problems.balancing.view import NetworkView

_LEAST_LOAD = 0.05
_REWARD_SCALE = 4.5


def inverse_peak(
    clusters: Clusters, load: Float[Array, "episodes cells"], blocked_share: Array
) -> Float[Array, "agents episodes"]:
    """The paper's reward. Blocked demand counts as load, so that dropping users never pays."""
    peak = jax.vmap(clusters.gather, 0, -1)(load).max(1)
    return 1 / jnp.maximum(peak + blocked_share, _LEAST_LOAD)


class ClusterByCluster(NetworkEnvironment):
    """Observations, actions and rewards start with an axis of agents."""

    clusters: Clusters
    usual_load: Float[Array, "samples cells"]
    """With no balancing. It centres and scales the reward, which changes no optimum."""

    @property
    def observation_space(self) -> Box:
        return self.clusters.observation_space

    @property
    def action_space(self) -> Box:
        return self.clusters.action_space

    def see(self, net: NetworkView) -> Array:
        return self.clusters.state(net)

    def matters(self, net: NetworkView) -> Bool[Array, "agents offsets"]:
        return self.clusters.mask

    def offsets_db(self, net: NetworkView, action: Array) -> Offsets:
        return self.clusters.offsets_db(net, action)

    def reward(self, outcome: Period) -> Float[Array, "agents episodes"]:
        load = outcome.sums.load / self.simulator.steps_per_control
        blocked_share = self.simulator.metrics(outcome.sums.totals)["blocked_share"]
        usual = inverse_peak(self.clusters, self.usual_load, jnp.float32(0)).mean(1, keepdims=True)
        return _REWARD_SCALE * (inverse_peak(self.clusters, load, blocked_share) / usual - 1)


class Guide(eqx.Module):
    """A rule as one of DDPG's behaviours."""

    rule: Rule

    def __call__(self, environment: ClusterByCluster, state: State) -> Array:
        def one(net: NetworkView) -> Array:
            offsets_db = self.rule.function(net, **self.rule.parameters)
            return environment.clusters.action(net, offsets_db)

        return jax.vmap(one, -1, -1)(environment.view(state))
