"""A group's `traffic` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ranlab.core.schema import Between, FilePaths, Span, Table

MAX_PACKET_BYTES = 50_000_000

_Size = Annotated[Span, Between(1, MAX_PACKET_BYTES)]
_Period = Annotated[float, Field(ge=0.05, le=600_000)]


class FullBuffer(Table):
    model: Literal["full-buffer"]
    """Other models: "periodic", "poisson", "voice", "xr", "trace"."""


class PeriodicTraffic(Table):
    model: Literal["periodic"]
    """Other models: "full-buffer", "poisson", "voice", "xr", "trace"."""
    period_ms: _Period
    """Time between packets."""
    size_bytes: _Size
    """A pair is drawn per packet."""


class PoissonTraffic(Table):
    model: Literal["poisson"]
    """Files that arrive at random, as in 3GPP's FTP model 3."""
    rate_per_s: Annotated[float, Field(ge=0.002, le=20_000)]
    """Files per second and user."""
    size_bytes: _Size = (500_000, 500_000)
    """A pair is drawn per file."""


class VoiceTraffic(Table):
    model: Literal["voice"]
    """Periodic packets during talk spurts, and none in between."""
    period_ms: _Period = 20
    """Time between packets while talking."""
    size_bytes: _Size = (40, 40)
    """A pair is drawn per packet."""
    talk_s: Annotated[float, Field(gt=0, le=600)] = 2
    """The mean length of a talk spurt."""
    silence_s: Annotated[float, Field(ge=0, le=600)] = 2
    """The mean length of a silence."""


class XrTraffic(Table):
    model: Literal["xr"]
    """Video frames. A P frame can be decoded only if all since the last I frame were on time."""
    rate_mbps: Annotated[float, Field(ge=0.01, le=2000)] = 30
    """The mean bit rate."""
    fps: Annotated[float, Field(ge=1, le=1000)] = 60
    """Frames per second."""
    gop_frames: Annotated[int, Field(ge=1, le=1000)] = 8
    """One frame in so many is an I frame."""
    i_frame_ratio: Annotated[float, Field(ge=1, le=100)] = 2
    """An I frame's mean size over a P frame's."""
    size_std: Annotated[float, Field(ge=0, le=0.5)] = 0.105
    """A frame's standard deviation as a share of its mean. Sizes stay within 50 to 150%."""
    jitter_ms: Annotated[float, Field(ge=0, le=100)] = 2
    """The standard deviation of a frame's lateness, which stays within twice this."""

    @property
    def p_frame_bytes(self) -> float:
        mean_bytes = self.rate_mbps * 1e6 / 8 / self.fps
        return mean_bytes * self.gop_frames / (self.gop_frames - 1 + self.i_frame_ratio)

    @model_validator(mode="after")
    def _check_frames(self) -> Self:
        if 4 * self.jitter_ms > 1000 / self.fps:
            raise ValueError(
                f"jitter_ms must be at most {250 / self.fps:.3g} at {self.fps:g} fps, "
                "or frames would overtake each other"
            )
        if 1.5 * self.i_frame_ratio * self.p_frame_bytes > MAX_PACKET_BYTES:
            raise ValueError(f"a frame can exceed the limit of {MAX_PACKET_BYTES:,} bytes")
        return self


class TraceTraffic(Table):
    model: Literal["trace"]
    """Packets or frames follow a file of sizes over time."""
    path: FilePaths
    """A file, a pattern such as "logs/*.csv", or a list of them. Relative to this file."""
    source: str | None = None
    """In a packet capture, the address whose packets are the downlink."""
    scale: Annotated[float, Field(gt=0, le=1000)] = 1
    """Multiplies every size."""


Traffic = Annotated[
    FullBuffer | PeriodicTraffic | PoissonTraffic | VoiceTraffic | XrTraffic | TraceTraffic,
    Field(discriminator="model"),
]
