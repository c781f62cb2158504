"""The users' packet buffers, held so that a grant changes one number and no packet."""

from dataclasses import replace
from functools import reduce

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

PerUser = Float[Array, "users episodes"]
PerPacket = Float[Array, "packets users episodes"]


class Buffers(eqx.Module):
    """Packets leave oldest first, so one is gone once the queue is down to the bits behind it.

    They keep the places that the original gives them, since its observation shows those.
    """

    queue_bits: PerUser
    stop_bits: PerUser
    """A PRB that starts on a longer queue stops here. See `admit`."""
    size_bits: PerPacket
    behind_bits: PerPacket
    waited_ms: PerPacket

    @staticmethod
    def empty(packets: int, users: int, episodes: int) -> "Buffers":
        per_user, per_packet = jnp.zeros((users, episodes)), jnp.zeros((packets, users, episodes))
        return Buffers(per_user, per_user, per_packet, per_packet, per_packet)

    @property
    def packet_bits(self) -> PerPacket:
        """What is left of each packet, and 0 in an empty place."""
        return jnp.clip(self.queue_bits - self.behind_bits, 0, self.size_bits)

    @property
    def packet_age_ms(self) -> PerPacket:
        return jnp.where(self.queue_bits > self.behind_bits, self.waited_ms, 0)

    @property
    def oldest_age_ms(self) -> PerUser:
        """Place by place, which compiles to one loop, as `max` over an axis does not."""
        return reduce(jnp.maximum, self.packet_age_ms)

    def send(self, bits: PerUser) -> "Buffers":
        least = jnp.where(self.queue_bits > self.stop_bits, self.stop_bits, 0)
        return replace(self, queue_bits=jnp.maximum(self.queue_bits - bits, least))

    def admit(self, bits: PerUser) -> tuple["Buffers", Bool[Array, "users episodes"]]:
        """Start a TTI with a packet for each user whose `bits` are not 0. Also says who overflows.

        When a PRB finishes a packet, the original looks for the next by the greatest age. It
        cannot tell a packet of age 0 from an empty place, so unless that packet lies in the first
        place, the rest of the PRB is lost. `stop_bits` keeps that behaviour.
        """
        packets = len(self.size_bits)
        places = jnp.arange(packets)[:, None, None]
        first_free = jnp.where(self.queue_bits > self.behind_bits, packets, places).min(0)
        admitted = jnp.where(first_free < packets, bits, 0)
        new = (places == first_free) & (admitted > 0)
        # Capped, or it would grow without end in a place that stays empty.
        behind_bits = jnp.minimum(self.behind_bits, self.queue_bits)
        buffers = Buffers(
            queue_bits=self.queue_bits + admitted,
            stop_bits=jnp.where(first_free > 0, admitted, 0),
            size_bits=jnp.where(new, admitted, self.size_bits),
            behind_bits=jnp.where(new, 0, behind_bits + admitted),
            waited_ms=jnp.where(new, 0, self.waited_ms + 1),
        )
        return buffers, admitted < bits
