"""Episode keys. Training and evaluation draw from disjoint streams."""

from enum import IntEnum

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.errors import InputError

MAX_SEED = 2**32 - 1
TRAINING_SHARE = 0.7
"""Of a recording, from its start. Evaluation gets the rest."""


class Split(IntEnum):
    EVALUATION = 0
    TRAINING = 1


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must lie between 0 and {MAX_SEED}, not {seed}.")


def episode_keys(seed: int, split: Split, first: int, count: int) -> Key[Array, " episodes"]:
    """The keys of episodes `first` to `first + count − 1`. Each depends on its own number alone."""
    check_seed(seed)
    words = [
        np.random.SeedSequence([seed, int(split), episode]).generate_state(2)
        for episode in range(first, first + count)
    ]
    return jax.random.wrap_key_data(jnp.asarray(np.stack(words)), impl="threefry2x32")


def training_keys(seed: int, batch: int, count: int) -> tuple[Key[Array, ""], Key[Array, " count"]]:
    """For a learner's n-th batch: a key of its own, and the keys of episodes it has not yet met."""
    keys = episode_keys(seed, Split.TRAINING, (batch + 1) * 2**32, count + 1)
    return keys[0], keys[1:]
