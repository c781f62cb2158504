"""Small operations on trees of arrays."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

Tree = TypeVar("Tree")


def where(mask: Array, chosen: Tree, otherwise: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(mask, a, b), chosen, otherwise)


def once(tree: Tree) -> Tree:
    """The same values, computed once and kept.

    XLA otherwise recomputes a small array inside every larger one that it is broadcast into.
    """
    return jax.tree.map(jax.lax.optimization_barrier, tree)
