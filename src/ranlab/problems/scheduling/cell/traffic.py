"""Packet arrivals. Each model says, for a user's n-th packet, its size and the gap to the next."""

from abc import abstractmethod

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import erf, erfinv
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.arrays import where
from ranlab.core.noise import Noise
from ranlab.problems.scheduling.cell.per_user import ByModel
from ranlab.problems.scheduling.cell.replay import Recordings

PerUser = Float[Array, "users 1"] | float
_MOST_BITS_PER_SLOT = 2**30  # Above every queue cap, and safe to add to in 32 bits.


class Burst(eqx.Module):
    """What reaches each user's queue in one slot."""

    packets: Int[Array, "users episodes"]
    bits: Int[Array, "users episodes"]
    dependent: Bool[Array, "users episodes"]
    """It can be decoded only if the one before could: a P frame."""


def _one_packet(size_bytes: Array, dependent: Array | bool = False) -> Burst:
    bits = 8 * jnp.maximum(jnp.round(size_bytes), 1).astype(jnp.int32)
    return Burst(jnp.ones_like(bits), bits, jnp.broadcast_to(dependent, bits.shape))


class Source(eqx.Module):
    @abstractmethod
    def first_wait(self, noise: Noise, recordings: Recordings | None) -> Array:
        """Slots until the first packet, as if the source had been running for ever."""

    @abstractmethod
    def packet(self, noise: Noise, recordings: Recordings | None, n: Array) -> tuple[Burst, Array]:
        """The n-th packet, and the slots from it to the next."""


class Periodic(Source):
    period_slots: PerUser
    least_bytes: PerUser
    most_bytes: PerUser

    def first_wait(self, noise: Noise, recordings: Recordings | None) -> Array:
        return noise.uniform("phase", high=self.period_slots)

    def packet(self, noise: Noise, recordings: Recordings | None, n: Array) -> tuple[Burst, Array]:
        size = noise.uniform("size", n, self.least_bytes, self.most_bytes)
        return _one_packet(size), jnp.broadcast_to(self.period_slots, size.shape)


class Poisson(Source):
    mean: Periodic

    def first_wait(self, noise: Noise, recordings: Recordings | None) -> Array:
        return self.mean.period_slots * noise.exponential("phase")

    def packet(self, noise: Noise, recordings: Recordings | None, n: Array) -> tuple[Burst, Array]:
        burst, mean_gap = self.mean.packet(noise, recordings, n)
        return burst, mean_gap * noise.exponential("gap", n)


class Voice(Source):
    talking: Periodic
    talk_slots: PerUser
    silence_slots: PerUser

    def first_wait(self, noise: Noise, recordings: Recordings | None) -> Array:
        silent_share = self.silence_slots / (self.silence_slots + self.talk_slots)
        return self.talking.first_wait(noise, recordings) + self._silence(noise, -1, silent_share)

    def packet(self, noise: Noise, recordings: Recordings | None, n: Array) -> tuple[Burst, Array]:
        burst, period = self.talking.packet(noise, recordings, n)
        return burst, period + self._silence(noise, n, period / self.talk_slots)

    def _silence(self, noise: Noise, n: Array | int, chance: Array | float) -> Array:
        length = self.silence_slots * noise.exponential("silence", n)
        return jnp.where(noise.uniform("falls silent", n) < chance, length, 0)


class Frames(Source):
    """Sizes and jitter are truncated Gaussians, as in the XR model of TR 38.838."""

    period_slots: PerUser
    jitter_slots: PerUser
    p_frame_bytes: PerUser
    i_frame_ratio: PerUser
    size_std: PerUser
    gop_frames: Int[Array, "users 1"] | int

    def first_wait(self, noise: Noise, recordings: Recordings | None) -> Array:
        return noise.uniform("phase", high=self.period_slots)

    def packet(self, noise: Noise, recordings: Recordings | None, n: Array) -> tuple[Burst, Array]:
        def truncated(name: str, counter: Array, limit: Array | float) -> Array:
            edge = erf(limit / 2**0.5)
            return 2**0.5 * erfinv(noise.uniform(name, counter, -edge, edge))

        p_frame = (n + noise.integer("first frame", self.gop_frames)) % self.gop_frames != 0
        spread = self.size_std * truncated("size", n, 0.5 / jnp.maximum(self.size_std, 0.1))
        size = self.p_frame_bytes * jnp.where(p_frame, 1, self.i_frame_ratio) * (1 + spread)
        jitter = truncated("jitter", n + 1, 2.0) - truncated("jitter", n, 2.0)
        return _one_packet(size, p_frame), self.period_slots + self.jitter_slots * jitter


class ReplayedPackets(Source):
    """A recording's samples are its busy slots: (packets, bits, slots to the next)."""

    recording: Int[Array, "users 1"] | int

    def first_wait(self, noise: Noise, recordings: Recordings | None) -> Array:
        assert recordings is not None
        return recordings.draw(noise, "traffic window", jnp.asarray(self.recording)).offset

    def packet(self, noise: Noise, recordings: Recordings | None, n: Array) -> tuple[Burst, Array]:
        assert recordings is not None
        window = recordings.draw(noise, "traffic window", jnp.asarray(self.recording))
        index = window.first + (window.start + n) % window.length
        packets, bits, gap = (recordings.samples[index, column] for column in range(3))
        return Burst(packets, bits, jnp.zeros_like(bits, bool)), gap.astype(jnp.float32)


class Schedule(eqx.Module):
    """When each user's next packet comes. It is relative, so a long episode loses no precision."""

    wait_slots: Float[Array, "users episodes"]
    next_packet: Int[Array, "users episodes"]


class Traffic(eqx.Module):
    sources: ByModel[Source]
    has_packets: Bool[Array, "users 1"]
    recordings: Recordings | None

    def start(self, noise: Noise) -> Schedule:
        wait = self.sources.ask(lambda source: source.first_wait(noise, self.recordings))
        return Schedule(jnp.where(self.has_packets, wait, jnp.inf), jnp.zeros_like(wait, jnp.int32))

    def arrivals(self, noise: Noise, schedule: Schedule) -> tuple[Schedule, Burst]:
        """Everything that arrives in this slot."""

        def add_next(carry: tuple[Schedule, Burst]) -> tuple[Schedule, Burst]:
            schedule, burst = carry
            n = schedule.next_packet
            new, gap = self.sources.ask(lambda source: source.packet(noise, self.recordings, n))
            bits = jnp.minimum(burst.bits + new.bits, _MOST_BITS_PER_SLOT)
            dependent = new.dependent & (burst.dependent | (burst.packets == 0))
            added = Burst(burst.packets + new.packets, bits, dependent)
            moved = Schedule(schedule.wait_slots + gap, n + 1)
            return where(schedule.wait_slots < 1, (moved, added), carry)

        zeros = jnp.zeros_like(schedule.next_packet)
        schedule, burst = jax.lax.while_loop(
            lambda carry: jnp.any(carry[0].wait_slots < 1),
            add_next,
            (schedule, Burst(zeros, zeros, zeros > 0)),
        )
        return Schedule(schedule.wait_slots - 1, schedule.next_packet), burst
