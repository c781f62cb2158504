"""The recent resource grid as a picture: time runs to the right, and frequency upwards."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt8

from ranlab.problems.scheduling.cell.state import Outcome

SLOTS = 48
_TILE_PX = 12
_WHITE, _INK = 255, 30


def marks(outcome: Outcome) -> Int[Array, "rbgs episodes"]:
    """User + 1 for a new grant, its negative for a retransmission, and 0 for an idle RBG."""
    return (outcome.owner + 1) * jnp.where(outcome.view.free, 1, -1)


def draw(grid: Int[np.ndarray, "slots rbgs"]) -> UInt8[np.ndarray, "height width 3"]:
    """A tile per RBG and slot in its user's colour, with a dot on a retransmission."""
    from matplotlib import colormaps  # Slow to import, and most runs draw nothing.

    grid, palette = grid.T[::-1], colormaps["tab20"]
    colours = palette((np.abs(grid) - 1) % palette.N, bytes=True)[..., :3]
    colours[grid == 0] = _WHITE
    tiles = np.tile(colours[:, :, None, None], (_TILE_PX, _TILE_PX, 1))
    tiles[:, :, 0] = tiles[:, :, :, 0] = _WHITE
    tiles[grid < 0, 5:8, 5:8] = _INK
    return tiles.swapaxes(1, 2).reshape(len(grid) * _TILE_PX, -1, 3)
