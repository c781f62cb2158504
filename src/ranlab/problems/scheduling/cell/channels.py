"""Each user's true SINR: a slow mean from its channel model, times fast fading."""

from abc import abstractmethod

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, Bool, Float, Int

from ranlab.core.noise import Noise
from ranlab.problems.scheduling.cell.per_user import ByModel, of_user
from ranlab.problems.scheduling.cell.replay import Recordings
from ranlab.radio.fading import Fading, Tracks
from ranlab.radio.mobility import TERRAIN_SAMPLES, Chord, back_and_forth, terrain_at
from ranlab.radio.propagation import Environment

PerUser = Float[Array, "users 1"] | float


class MeanSnr(eqx.Module):
    """The slow part of a channel, as a pure function of a user's noise and the slot."""

    @abstractmethod
    def snr_db(self, channels: "Channels", noise: Noise, slot: Array) -> Array: ...


class StatedSnr(MeanSnr):
    low_db: PerUser
    high_db: PerUser

    def snr_db(self, channels: "Channels", noise: Noise, slot: Array) -> Array:
        return noise.uniform("snr", low=self.low_db, high=self.high_db)


class PathLoss(MeanSnr):
    environment: Environment = eqx.field(static=True)
    link_budget_db: PerUser
    """Transmit power and gains, less the noise power."""
    carrier_ghz: PerUser
    bs_height_m: PerUser
    ut_height_m: PerUser
    radius_m: PerUser
    nearest_m: PerUser
    farthest_m: PerUser
    even_by_area: Bool[Array, "users 1"] | bool
    los_bias: PerUser
    """Added to the chance of line of sight: 1 forces it, and −1 rules it out."""
    shadowing: PerUser

    def snr_db(self, channels: "Channels", noise: Noise, slot: Array) -> Array:
        site, heights = self.environment, (self.bs_height_m, self.ut_height_m)
        start_m = jnp.where(
            self.even_by_area,
            jnp.sqrt(noise.uniform("distance", 0, self.nearest_m**2, self.farthest_m**2)),
            noise.uniform("distance", 0, self.nearest_m, self.farthest_m),
        )
        walk = Chord.through(noise, start_m, jnp.asarray(self.radius_m))
        along_m = walk.position_m(channels.speed_kmh(noise) * channels.slot_ms / 3600 * slot)
        distance_m = jnp.maximum(walk.distance_m(along_m), site.min_distance_m)

        def gaussian(name: str, correlation_m: Array | float) -> Array:
            assert channels.terrain is not None
            origin = noise.integer(name, TERRAIN_SAMPLES)
            return terrain_at(channels.terrain, origin, along_m / correlation_m)

        chance = site.los_probability(distance_m, self.ut_height_m) + self.los_bias
        los = ndtr(gaussian("sight", site.los_correlation_m)) < chance
        shadow = gaussian("shadow", jnp.where(los, *site.shadow_correlation_m)) * self.shadowing
        shadow_db = shadow * site.shadow_std_db(distance_m, los, self.carrier_ghz, *heights)
        loss_db = site.path_loss_db(distance_m, los, self.carrier_ghz, *heights)
        return self.link_budget_db - loss_db - shadow_db


class ReplayedSnr(MeanSnr):
    recording: Int[Array, "users 1"] | int
    samples_per_slot: PerUser

    def snr_db(self, channels: "Channels", noise: Noise, slot: Array) -> Array:
        assert channels.recordings is not None
        window = channels.recordings.draw(noise, "channel window", jnp.asarray(self.recording))
        last = window.length - 1
        # The start is kept apart from the fraction, which float32 would lose in a long file.
        moved = window.offset + self.samples_per_slot * jnp.maximum(slot, 0)
        whole = jnp.floor(moved)

        def sample(ahead: int) -> Array:
            assert channels.recordings is not None
            index = back_and_forth(window.start + whole.astype(jnp.int32) + ahead, last)
            return channels.recordings.samples[window.first + index]

        return sample(0) + (sample(1) - sample(0)) * (moved - whole)


class Snapshot(eqx.Module):
    """Every user's channel in one slot."""

    mean_snr: Float[Array, "users episodes"]
    faded: Bool[Array, "users episodes"]
    row: Int[Array, "users episodes"]
    column: Int[Array, "users episodes"]

    def over(self, noise_rise: Float[Array, "users episodes"]) -> "Snapshot":
        """With interference."""
        return Snapshot(self.mean_snr / noise_rise, self.faded, self.row, self.column)


class Channels(eqx.Module):
    means: ByModel[MeanSnr]
    slowest_kmh: Float[Array, "users 1"]
    fastest_kmh: Float[Array, "users 1"]
    faded: Bool[Array, "users 1"]
    layer_loss_db: Float[Array, ""]
    fading: Fading
    terrain: Array | None
    recordings: Recordings | None
    slot_ms: Float[Array, ""]

    def speed_kmh(self, noise: Noise) -> Float[Array, "users episodes"]:
        return noise.uniform("speed", low=self.slowest_kmh, high=self.fastest_kmh)

    def tracks(self, noise: Noise) -> Tracks:
        return self.fading.tracks(noise, self.speed_kmh(noise))

    def at(self, noise: Noise, tracks: Tracks, slot: Array) -> Snapshot:
        snr_db = self.means.ask(lambda model: model.snr_db(self, noise, slot)) - self.layer_loss_db
        faded = jnp.broadcast_to(self.faded, snr_db.shape)
        return Snapshot(jnp.exp(snr_db * (np.log(10) / 10)), faded, *tracks.at(slot))

    def stated_db(self, now: Snapshot, noise_rise: Array) -> Float[Array, "users episodes"]:
        """The models' own means again. Were they kept, XLA would compute path losses twice."""
        return 10 * jnp.log10(now.mean_snr * noise_rise) + self.layer_loss_db

    def snr_everywhere(self, now: Snapshot, rbgs: int) -> Float[Array, "users rbgs episodes"]:
        rbg = jnp.arange(rbgs)[:, None]
        gain = self.fading.gain(now.row[:, None], now.column[:, None] + rbg)
        return now.mean_snr[:, None] * jnp.where(now.faded[:, None], gain, 1)

    def snr_of_owners(
        self, now: Snapshot, owner: Int[Array, "rbgs episodes"]
    ) -> Float[Array, "rbgs episodes"]:
        """Only what is transmitted on needs looking up, which is a small part of the grid."""
        rbg = jnp.arange(len(owner))[:, None]
        gain = self.fading.gain(of_user(now.row, owner), of_user(now.column, owner) + rbg)
        return of_user(now.mean_snr, owner) * jnp.where(of_user(now.faded, owner), gain, 1)
