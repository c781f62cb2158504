"""Random numbers addressed by name and counter, so that the world never depends on the policy."""

import zlib

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Key, UInt32

Bound = Array | float


def _scramble(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """MurmurHash3's finaliser: a bijection in which every input bit flips half the output."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


class Noise(eqx.Module):
    """One independent stream per user and episode, each with a 64-bit key.

    A draw is a pure function of (key, name, counter). It fuses with the arithmetic around it,
    which `jax.random` does not do on a CPU, and it can be asked for in any order.
    """

    low: UInt32[Array, "users episodes"]
    high: UInt32[Array, "users episodes"]

    @staticmethod
    def of(keys: Key[Array, " episodes"], users: int) -> "Noise":
        """A user's stream does not depend on how many users follow it."""
        low, high = jax.random.key_data(keys).T[:2, None, :]
        return Noise(low, high).fork(jnp.arange(users)[:, None])

    def fork(self, index: ArrayLike) -> "Noise":
        """The `index`-th child of every stream."""
        return Noise(self.bits("fork", index), Noise(self.high, self.low).bits("fork", index))

    def bits(self, name: str, counter: ArrayLike = 0) -> UInt32[Array, "users episodes"]:
        inner = _scramble(self.low + jnp.asarray(counter).astype(jnp.uint32))
        return _scramble(_scramble(inner ^ self.high) + jnp.uint32(zlib.crc32(name.encode())))

    def integer(self, name: str, stop: ArrayLike) -> Array:
        """Uniform on 0 .. stop − 1."""
        return (self.bits(name) >> 1).astype(jnp.int32) % stop

    def uniform(
        self, name: str, counter: ArrayLike = 0, low: Bound = 0.0, high: Bound = 1.0
    ) -> Float[Array, "users episodes"]:
        """Uniform between the bounds. On the unit interval it is never 0 or 1."""
        unit = ((self.bits(name, counter) >> 9).astype(jnp.int32) + 0.5) * 2.0**-23
        return low + (high - low) * unit

    def normal(self, name: str, counter: ArrayLike = 0) -> Float[Array, "users episodes"]:
        return ndtri(self.uniform(name, counter))

    def exponential(self, name: str, counter: ArrayLike = 0) -> Float[Array, "users episodes"]:
        return -jnp.log(self.uniform(name, counter))
