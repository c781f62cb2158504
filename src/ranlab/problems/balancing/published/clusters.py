"""What each cluster's agent sees and sets. One layer is a single cluster of all the cells."""

from collections.abc import Sequence
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.arrays import real, whole
from ranlab.core.environment import Box
from ranlab.core.errors import InputError
from ranlab.problems.balancing.network.dynamics import layout_of, place_of
from ranlab.problems.balancing.rules import Offsets
from ranlab.problems.balancing.simulator import Balancing
from ranlab.problems.balancing.view import NetworkView

_PADDING = -1
_LOAD_SCALE = 10.0
_MOST_FEATURE = 5.0


class Clusters(eqx.Module):
    """A row per agent, padded to one length. A pair that spans two clusters is in no row."""

    cells: Int[Array, "agents members"]
    pairs: Int[Array, "agents offsets"]
    ends: Int[Array, "2 pairs"]
    """The two cells of each pair, in the layout that the clusters were made for."""
    xy_m: Float[Array, "cells 2"]
    """And where its cells stand."""

    @staticmethod
    def of(labels: np.ndarray, ends: np.ndarray, xy_m: np.ndarray) -> "Clusters":
        a, b = ends
        inside = np.where((labels[a] == labels[b]) & (a != b), labels[a], _PADDING)
        numbers = range(labels.max() + 1)
        cells, pairs = ([np.flatnonzero(of == n) for n in numbers] for of in (labels, inside))
        return Clusters(_table(cells), _table(pairs), whole(ends), real(xy_m))

    @property
    def count(self) -> int:
        return int((self.cells[:, 0] != _PADDING).sum())

    @property
    def observation_space(self) -> Box:
        return Box(-_MOST_FEATURE, _MOST_FEATURE, (len(self.cells), 2 * self.cells.shape[1]))

    @property
    def action_space(self) -> Box:
        return Box(-1, 1, self.pairs.shape)

    @property
    def mask(self) -> Bool[Array, "agents offsets"]:
        return self.pairs != _PADDING

    def gather(self, values: Float[Array, " cells"]) -> Float[Array, "agents members"]:
        return jnp.where(self.cells != _PADDING, values[self.cells], 0)

    def state(self, net: NetworkView) -> Float[Array, "agents features"]:
        """Each cell's load less its cluster's mean, and its share of edge users."""
        load, present = self.gather(net.load), self.cells != _PADDING
        mean = load.sum(1, keepdims=True) / jnp.maximum(present.sum(1, keepdims=True), 1)
        excess = jnp.clip(_LOAD_SCALE * (load - mean) * present, -_MOST_FEATURE, _MOST_FEATURE)
        return jnp.concatenate([excess, self.gather(net.edge_share)], 1)

    def offsets_db(self, net: NetworkView, action: Float[Array, "agents offsets"]) -> Offsets:
        """An action is a share of the largest offset. Offsets between clusters stay at zero."""
        asked_db = jnp.where(self.mask, action, 0) * net.steps_db[-1]
        return jnp.zeros_like(net.offset_db).at[self.pairs].add(asked_db)

    def action(self, net: NetworkView, offsets_db: Offsets) -> Float[Array, "agents offsets"]:
        """The inverse of `offsets_db`."""
        return offsets_db[self.pairs] / net.steps_db[-1]

    def check_fit(self, simulator: Balancing) -> None:
        """One cluster fits any layout with the same pairs. Several fit only their own."""
        mend = "Use the scenario and the cells.seed that it was trained on, or train it here."
        if simulator.cells != len(self.xy_m):
            raise InputError(
                f"it was trained for {len(self.xy_m)} cells, and this network has "
                f"{simulator.cells}. {mend}"
            )
        ends, xy_m = plan_of(simulator)
        fits = is_steady(simulator, self.count > 1) and np.array_equal(ends, self.ends)
        if not fits or (self.count > 1 and not np.allclose(xy_m, self.xy_m, atol=1)):
            raise InputError(f"it was trained for another layout of cells and pairs. {mend}")


def plan_of(simulator: Balancing) -> tuple[np.ndarray, np.ndarray]:
    """The pairs' cells and the cells' positions. If each episode draws its own, an example."""
    network = simulator.network
    layout = layout_of(network, jax.jit(place_of)(network, network.seed))
    return np.asarray(layout.pairs), np.stack([layout.antennas.x_m, layout.antennas.y_m], 1)


def is_steady(simulator: Balancing, positions: bool) -> bool:
    """Whether every episode has the same pairs and, if asked, the same positions."""
    network = simulator.network
    all_are_paired = network.shape.neighbours == simulator.cells - 1
    is_fixed = network.layout is not None or bool(network.seed >= 0)
    return is_fixed or (all_are_paired and not positions)


def padded_alike(many: Sequence[Clusters]) -> list[Clusters]:
    """With equal shapes, the clusters of many layouts share one compiled program."""
    cells = np.max([clusters.cells.shape for clusters in many], 0)
    pairs = np.max([clusters.pairs.shape for clusters in many], 0)
    return [replace(c, cells=_table(c.cells, *cells), pairs=_table(c.pairs, *pairs)) for c in many]


def _table(rows: Sequence[np.ndarray] | Array, height: int = 1, width: int = 1) -> Array:
    table = np.full((max(height, len(rows)), max(width, *map(len, rows))), _PADDING)
    for number, row in enumerate(rows):
        table[number, : len(row)] = row
    return whole(table)
