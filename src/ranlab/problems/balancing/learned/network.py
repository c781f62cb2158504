"""A small graph network, shared by all cells and pairs, that prices each step of each offset."""

from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import soft_sign
from jaxtyping import Array, Float, Key

from ranlab.core.arrays import real
from ranlab.core.network import Network, Weights
from ranlab.core.policy import Tune
from ranlab.problems.balancing.descent import AtEnds, descend
from ranlab.problems.balancing.rules import Offsets
from ranlab.problems.balancing.view import Forecast, NetworkView

_CELL_FEATURES = 9
_PAIR_FEATURES = 5
_STATE = 6
_HIDDEN = 8
_OUTPUTS = 12
_ROUNDS = 3


class Memory(NamedTuple):
    usual_load: Float[Array, " cells"]
    """Zero before the first step."""
    aim_db: Offsets


class Knobs(NamedTuple):
    """What the network sets for each end of each pair. All zero is the untrained controller."""

    price: Array
    curvature: Array
    handover: Array
    stiffness: Array
    push: Array
    gain: Array
    leak: Array
    near_load: Array
    far_load: Array
    near_handovers: Array
    far_handovers: Array
    inertia: Array


class GraphBalancer(Network):
    """A small network over the neighbour graph, trained on a wide mix of layouts."""

    problem: ClassVar[str] = "balancing"
    architecture: ClassVar[str] = "graph-balancer-1"

    weights: Weights
    parameters: dict[str, Any]

    @classmethod
    def untrained(cls, seed: int) -> Self:
        normal = np.random.default_rng(seed).standard_normal

        def layer(outputs: int, inputs: int) -> np.ndarray:
            return np.pad(normal((outputs, inputs)) / np.sqrt(inputs), ((0, 0), (0, 1)))

        weights = {
            "cell": layer(_STATE, _CELL_FEATURES),
            "pair": layer(_HIDDEN, 3 * _STATE + _PAIR_FEATURES),
            "constants": np.zeros(4),
            "out": np.zeros((_OUTPUTS, _HIDDEN + 1)),
        }
        return cls(jax.tree.map(real, weights), {"handover_weight": real(1)})

    def ranges(self) -> dict[str, Tune]:
        return {"handover_weight": Tune(0.1, 10)}

    def start(self, observation: NetworkView) -> Memory:
        return Memory(jnp.zeros_like(observation.load), jnp.zeros_like(observation.offset_db))

    def act(self, memory: Memory, net: NetworkView, key: Key[Array, ""]) -> tuple[Memory, Offsets]:
        """Each pair takes its cheapest step, by load, handovers and the distance from its aim.

        The aim moves like `adaptive-step`. The forecast tells which nearby step is cheapest.
        """
        forgetting, softness, recency, floor = jnp.exp(self.weights["constants"])
        usual = jnp.where(memory.usual_load.any(), memory.usual_load, net.load)
        usual += forgetting / (5 + forgetting) * (net.load - usual)
        forecast = net.forecast
        peak_price = jax.nn.softmax((recency * net.load + usual) / (0.16 * softness))
        knobs = self._knobs(net, forecast, usual, peak_price, memory.aim_db)
        shared = Knobs(*((knob[0] + knob[1]) / 2 for knob in knobs))

        leak = jax.nn.sigmoid(shared.leak - 2)
        push_db = 8 * jnp.exp(shared.gain) * net.gap + (knobs.push[0] - knobs.push[1])
        aim_db = jnp.clip((1 - leak) * memory.aim_db + push_db, net.steps_db[0], net.steps_db[-1])
        own_cost = self._own_cost(net, forecast, shared, aim_db)

        users = net.users.sum()
        blocking_price = jax.nn.sigmoid((net.load - 1) / 0.05) * net.users / users
        price = peak_price + blocking_price + 0.2 * floor / usual.size
        price = users * price[jnp.stack([net.a, net.b])] * jnp.exp(knobs.price)
        bend = 8 * jnp.exp(knobs.curvature)[..., None]

        def cost_of(change: AtEnds, *_: Array) -> Array:
            """Each further share of load costs more, and each further relief is worth less."""
            x = bend * change
            curved = jnp.where(x > 0, x + x**2 / 2, x / (1 + jnp.abs(x) / 2))
            at_a, at_b = price[..., None] / bend * curved
            return at_a + at_b + own_cost

        change = _blurred(forecast.load_change, net.steps_db, shared.near_load, shared.far_load)
        chosen = descend(net, change, cost_of, cost_of(change).argmin(1), _ROUNDS)
        return Memory(usual, aim_db), net.steps_db[chosen]

    def _own_cost(
        self, net: NetworkView, forecast: Forecast, knobs: Knobs, aim_db: Offsets
    ) -> Float[Array, "pairs steps"]:
        """The part of a step's cost that does not depend on the other pairs."""
        # Networks larger than those of training must make room further from the busiest cell.
        sparing = self.parameters["handover_weight"] * jnp.clip(24 / net.load.size, 0.3, 1)
        steps_db = net.steps_db
        handovers = _blurred(
            forecast.handovers, steps_db, knobs.near_handovers, knobs.far_handovers
        )
        return (
            (0.5 * sparing * jnp.exp(knobs.handover))[:, None] * handovers
            + 0.02 * jnp.exp(knobs.stiffness)[:, None] * (steps_db - aim_db[:, None]) ** 2
            + 0.1 * knobs.inertia[:, None] * jnp.abs(steps_db - net.offset_db[:, None])
        )

    def _knobs(
        self, net: NetworkView, forecast: Forecast, usual: Array, peak_price: Array, aim_db: Offsets
    ) -> Knobs:
        """Cells pass their state to their neighbours, and each pair then looks from both ends."""
        ends = jnp.stack([net.a, net.b])
        outward = jnp.array([[1.0], [-1.0]])

        def around(at_ends: Float[Array, "*rows 2 pairs"]) -> Float[Array, "*rows cells"]:
            """The mean over each cell's pairs."""
            blank = jnp.zeros((*at_ends.shape[:-2], net.load.size))
            degree = jnp.zeros_like(net.load).at[ends].add(net.linked)
            return blank.at[..., ends].add(at_ends * net.linked) / degree

        per_user = net.load.sum() / net.users.sum()
        state = _layer(
            self.weights["cell"],
            [
                soft_sign((net.load - net.load.max()) / 0.1) * 2 + 1,
                soft_sign((net.load - usual) / 0.05) * 2,
                soft_sign((usual - usual.mean()) / 0.1) * 2,
                soft_sign((net.load - net.admission_load) / 0.2) * 2,
                soft_sign(peak_price * net.load.size - 1) * 2,
                around(outward * net.offset_db) / 3,
                4 * net.edge_share - 1.5,
                soft_sign(jnp.log(per_user / 0.014 + 1e-6)) * 2,
                soft_sign(jnp.log(net.period_s)),
            ],
        )
        state = soft_sign(state)[:, ends]
        neighbours = around(state[:, ::-1])[:, ends]
        reach = forecast.handovers[:, [-1, 0]].T
        hidden = _layer(
            self.weights["pair"],
            [
                *state,
                *state[:, ::-1],
                *neighbours,
                outward * soft_sign(net.gap / 0.1) * 2,
                outward * net.offset_db / 3,
                outward * aim_db / 3,
                soft_sign(reach / 2) * 2 - 1,
                soft_sign(reach[::-1] / 2) * 2 - 1,
            ],
        )
        return Knobs(*jnp.clip(_layer(self.weights["out"], list(soft_sign(hidden))), -6, 6))


def _blurred(by_step: Array, steps_db: Array, near: Array, far: Array) -> Array:
    """Users move on while the offset holds, so each step may act like those beside it."""
    apart = (steps_db[:, None] - steps_db) ** 2
    changes = (by_step @ jax.nn.softmax(-apart / width, 0) - by_step for width in (3, 18))
    shares = 0.3 + near[:, None] / 2, far[:, None] / 2
    return by_step + sum(share * change for share, change in zip(shares, changes, strict=True))


def _layer(weights: Float[Array, "outputs inputs+1"], inputs: list[Array]) -> Array:
    """Written as a sum, it compiles to one loop even where each episode has its own weights."""
    *columns, bias = weights.T.reshape(*weights.T.shape, *[1] * inputs[0].ndim)
    return sum((column * value for column, value in zip(columns, inputs, strict=True)), bias)
