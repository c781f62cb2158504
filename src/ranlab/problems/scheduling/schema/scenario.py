"""The top level of a scheduling scenario, and its `[objective]` table."""

from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import Field, model_validator

from ranlab.core.schema import EVERYONE, Scenario, Table
from ranlab.problems.scheduling.schema.cell import CellTable
from ranlab.problems.scheduling.schema.users import MAX_USERS, UserGroup

MAX_WINDOW_USER_SLOTS = 1_000_000

StationName = Literal["edgeric-25.10", "edgeric-2024"]
STATIONS = get_args(StationName)

_STATION_CELL = {"allocation": "prb", "cqi_report": "wideband"}
_Weight = Annotated[float, Field(ge=0, le=1e6)]


class Objective(Table):
    deadline_miss_rate: _Weight = 1
    """The score loses this times the deadline miss rate."""
    log_best_effort: _Weight = 0.05
    """It gains this times the mean of ln(Mbit/s) over the full-buffer users."""
    rate_floor_mbps: Annotated[float, Field(ge=1e-6, le=10_000)] = 0.02
    """A lower rate counts as this, so that the logarithm stays finite."""
    throughput_mbps: _Weight = 0
    """It gains this per Mbit/s of the whole cell."""
    gbr_miss_share: _Weight = 0
    """It loses this times the share of slots in which a guaranteed rate is not met."""
    loss_rate: _Weight = 0
    """It loses this times the share of packets lost, also by users with no deadline."""
    throughput_met_share: _Weight = 0
    """It gains this times the share of slots in which all users meet the throughput objective."""
    fairness_met_share: _Weight = 0
    """It gains this times the share of slots in which all users meet the fairness objective."""
    gbr_met_share: _Weight = 0
    """It gains this times the share of slots in which all users meet the GBR objective."""
    delay_met_share: _Weight = 0
    """It gains this times the share of slots in which all users meet the delay objective."""
    loss_met_share: _Weight = 0
    """It gains this times the share of slots in which all users meet the loss objective."""
    efficiency_target: Annotated[float, Field(gt=0, le=1)] = 0.8
    """A grant meets the throughput objective at this share of the best rate."""
    delay_target: Annotated[float, Field(gt=0, le=1)] = 0.8
    """The delay objective is met below this share of the budget."""
    fairness_margin: Annotated[float, Field(gt=0, le=1)] | None = None
    """Rates that clear every NGMN point by this share of the mean are too fair. Unset: none are."""


class SchedulingScenario(Scenario):
    problem: Literal["scheduling"]
    duration_s: Annotated[float, Field(ge=0.001, le=86_400)] = 2
    """The scored length of an episode."""
    warmup_s: Annotated[float, Field(ge=0, le=3600)] = 0.1
    """Simulated first, and not scored."""
    station: StationName | None = None
    """Schedule from outside the base station, as `ranlab serve` does: "edgeric-25.10" or "edgeric-2024"."""  # noqa: E501
    cell: CellTable = CellTable()
    objective: Objective = Objective()
    users: Annotated[list[UserGroup], Field(min_length=1, max_length=200)]

    how_to_shrink: ClassVar[str] = (
        "Use fewer users, or shorten the longest queue with queue_cap_packets or delay_budget_ms."
    )

    @model_validator(mode="before")
    @classmethod
    def _default_to_station(cls, content: Any) -> Any:
        if not isinstance(content, dict) or not content.get("station"):
            return content
        cell = content.get("cell", {})
        return content | {"cell": _STATION_CELL | cell} if isinstance(cell, dict) else content

    @model_validator(mode="after")
    def _check_station(self) -> Self:
        if self.station is None:
            return self
        for key, value in _STATION_CELL.items():
            if getattr(self.cell, key) != value:
                raise ValueError(f'with a station, cell.{key} is "{value}". Remove that key.')
        for group in self.groups:
            if group.punctures or group.earliest_delivery_ms:
                raise ValueError(
                    f"users.{group.name}: a station's interface has no puncturing and no delivery "
                    "windows. Remove punctures and earliest_delivery_ms, or station."
                )
        return self

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        names = [group.name for group in self.users]
        for group in self.users:
            if group.name == EVERYONE or names.count(group.name) > 1:
                raise ValueError(f"users: the name '{group.name}' is taken. Choose another.")
            if group.budget_ms is not None and self.cell.slots(group.budget_ms) < 1:
                raise ValueError(
                    f"users.{group.name}.delay_budget_ms is shorter than a slot "
                    f"({self.cell.slot_ms:g} ms). Raise it, or raise cell.scs_khz."
                )
            earliest_slots = self.cell.slots_to_cover(group.earliest_delivery_ms or 0)
            if earliest_slots > self.cell.slots(group.budget_ms or 0):
                raise ValueError(
                    f"users.{group.name}: no slot ({self.cell.slot_ms:g} ms) ends between "
                    "earliest_delivery_ms and the delay budget. Widen that window."
                )
        count = sum(group.count for group in self.users)
        if not 1 <= count <= MAX_USERS:
            raise ValueError(f"users: the counts must add up to 1 to {MAX_USERS}, not {count}")
        return self

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        """The cell keeps every user's totals for each slot of the window and of the feedback."""
        cell, pattern = self.cell, self.cell.tdd_pattern or "D"
        feedback_slots = cell.harq_rtt_slots * len(pattern) // len(pattern.replace("U", ""))
        slots = cell.slots(cell.qos_window_ms) + feedback_slots
        count = sum(group.count for group in self.users)
        if count * slots > MAX_WINDOW_USER_SLOTS:
            raise ValueError(
                f"cell.qos_window_ms and the HARQ round trip span {slots:,} slots, and with "
                f"{count} users the limit is {MAX_WINDOW_USER_SLOTS // count:,}. "
                "Shorten them, or use fewer users."
            )
        return self

    @property
    def results_per_episode(self) -> int:
        users = sum(group.count for group in self.groups)
        delay_bins = sum(
            min(640, self.cell.slots(group.budget_ms) if group.budget_ms else self.total_slots)
            for group in self.groups
            if not group.full_buffer
        )
        grid = 44 * len(self.cell.rbg_prbs)  # 50 slots and 7 columns, once per 8 episodes
        return 19 * users + 24 * (len(self.groups) + 1) + 5 * delay_bins + grid

    @property
    def groups(self) -> list[UserGroup]:
        """The groups that have users."""
        return [group for group in self.users if group.count]

    @property
    def warmup_slots(self) -> int:
        return self.cell.slots(self.warmup_s * 1000)

    @property
    def total_slots(self) -> int:
        return self.warmup_slots + self.cell.slots(self.duration_s * 1000)
