"""What the server must be told, since no report says it: the carrier, and who has which QoS."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ranlab.core.errors import InputError
from ranlab.core.schema import Table
from ranlab.experiment.scenarios import Case, describe_error, load_case, read_toml
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.schema.scenario import STATIONS, StationName

FIRST_RNTI = 0x4601
"""srsRAN numbers its users from here, and so does the simulated station."""
LAST_RNTI = 0xFFEF
MAX_USERS = 256
MAX_CLASSES = 100
OTHERS = "others"

_Rnti = Annotated[int, Field(ge=1, le=LAST_RNTI)]
_NO_CHANNEL = {"model": "snr", "snr_db": 0, "fading": "none"}
_SOME_PACKETS = {"model": "periodic", "period_ms": 60_000, "size_bytes": 1}


class QosClass(Table):
    """The other keys are those of a scenario's users, and are checked as those are."""

    name: str
    rntis: tuple[_Rnti, ...] | None = Field(None, strict=False)
    """Unset: everyone whom no other class lists."""
    five_qi: int | None = None
    delay_budget_ms: float | None = None
    loss_target: float | None = None
    priority_level: int | None = None
    gbr_mbps: float | None = None

    def as_group(self) -> dict[str, Any]:
        has_deadline = self.five_qi is not None or self.delay_budget_ms is not None
        traffic = _SOME_PACKETS if has_deadline else {"model": "full-buffer"}
        keys = self.model_dump(exclude={"rntis"}, exclude_none=True)
        return keys | {"channel": _NO_CHANNEL, "traffic": traffic}


class SettingsFile(Table):
    version: Literal[1] = 1
    station: StationName = STATIONS[0]
    max_users: Annotated[int, Field(ge=1, le=MAX_USERS)] = 32
    cell: dict[str, Any] = Field(default_factory=dict)
    classes: Annotated[list[QosClass], Field(max_length=MAX_CLASSES)] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        listed: set[int] = set()
        for each in self.classes:
            if twice := listed.intersection(each.rntis or ()):
                raise ValueError(f"classes.{each.name}: RNTI {min(twice):#x} has a class already")
            listed.update(each.rntis or ())
        if sum(each.rntis is None for each in self.classes) > 1:
            raise ValueError("classes: only one may leave out rntis, and it takes everyone else")
        return self


@dataclass(frozen=True)
class Settings:
    scenario: SchedulingScenario
    """With one user per class. Its channels and traffic mean nothing."""
    class_of: dict[int, int]
    usual_class: int
    max_users: int

    @property
    def station(self) -> str:
        return self.scenario.station or STATIONS[0]


def load_settings(source: str | Path | None = None, station: str | None = None) -> Settings:
    """From a settings file, or from a scenario, whose users take RNTIs in order."""
    if station is not None and station not in STATIONS:
        raise InputError(f"--station cannot be '{station}'. Choose from {', '.join(STATIONS)}.")
    content: dict[str, Any] = {}
    if source is not None and (
        not Path(source).is_file() or "problem" in (content := read_toml(Path(source)))
    ):
        return _of_scenario(source, station)
    try:
        return _of_file(content | ({"station": station} if station else {}))
    except ValidationError as error:
        raise InputError(f"{source}: {describe_error(error.errors()[0], content)}") from None
    except InputError as error:
        message = str(error).removeprefix("The scenario: ").replace("users.", "classes.", 1)
        raise InputError(f"{source}: {message.replace('users:', 'classes:', 1)}") from None


def station_case(
    source: str | Path, station: str | None, overrides: dict[str, Any] | None = None
) -> Case:
    """The case, which is given the usual station if it names none."""
    scenario = load_case(source, overrides).scenario
    if not isinstance(scenario, SchedulingScenario):
        raise InputError(f"{source} is about {scenario.problem}. Give a scheduling scenario.")
    station = station or scenario.station or STATIONS[0]
    return load_case(source, (overrides or {}) | {"station": station})


def _of_file(content: dict[str, Any]) -> Settings:
    file = SettingsFile.model_validate(content)
    classes = file.classes
    if all(each.rntis is not None for each in classes):
        name = OTHERS
        while any(each.name == name for each in classes):  # As in a recording's scenario.
            name = f"more {name}"
        classes = [*classes, QosClass(name=name, rntis=None)]
    keys = {"problem": "scheduling", "station": file.station, "cell": file.cell}
    scenario = load_case(keys | {"users": [each.as_group() for each in classes]}).scenario
    assert isinstance(scenario, SchedulingScenario)
    class_of = {rnti: index for index, each in enumerate(classes) for rnti in each.rntis or ()}
    usual_class = [each.rntis for each in classes].index(None)
    return Settings(scenario, class_of, usual_class, file.max_users)


def _of_scenario(source: str | Path, station: str | None) -> Settings:
    scenario = station_case(source, station).scenario
    assert isinstance(scenario, SchedulingScenario)
    classes, first = [], FIRST_RNTI
    for group in scenario.groups:
        keys: dict[str, Any] = {
            "name": group.name,
            "rntis": list(range(first, first + group.count)),
        }
        keys |= {"delay_budget_ms": group.budget_ms, "loss_target": group.allowed_loss}
        classes.append(keys | {"priority_level": group.priority, "gbr_mbps": group.gbr_mbps})
        first += group.count
    if first - FIRST_RNTI > MAX_USERS or len(classes) > MAX_CLASSES:
        raise InputError(
            f"{source} has over {MAX_USERS} users or {MAX_CLASSES} groups, the server's limits. "
            "Use fewer."
        )
    cell = scenario.cell.model_dump(exclude_unset=True)
    keys = {"station": scenario.station, "max_users": first - FIRST_RNTI, "cell": cell}
    return _of_file(keys | {"classes": classes})
