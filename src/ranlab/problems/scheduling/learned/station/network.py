"""The learned scheduler, for the view that a base station gives."""

from dataclasses import replace
from typing import ClassVar

from jaxtyping import Array, Key

from ranlab.problems.scheduling.learned.network import Bidder
from ranlab.problems.scheduling.view import CellView


class StationBidder(Bidder):
    architecture: ClassVar[str] = "station-bidder-1"

    @property
    def description(self) -> str:
        return "The same network, pretrained on what a base station reports to `ranlab serve`."

    def act(self, memory: None, observation: CellView, key: Key[Array, ""]) -> tuple[None, Array]:
        # Losses are not reported. A packet that is overdue stands in for them, so its user keeps a
        # PF share, and cannot starve behind it at a station that discards nothing.
        overdue = observation.hol_delay_ms > observation.delay_budget_ms - observation.slot_ms
        return super().act(memory, replace(observation, loss_rate=1.0 * overdue), key)
