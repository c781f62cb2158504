"""From a scenario to its simulator."""

from ranlab.core.problem import Setup
from ranlab.core.seeds import TRAINING_SHARE, Split
from ranlab.problems.scheduling.cell.replay import TraceShelf
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.station.simulator import Station

_TRACE_SHARES = {
    None: (0.0, 1.0),
    Split.TRAINING: (0.0, TRAINING_SHARE),
    Split.EVALUATION: (TRAINING_SHARE, 1.0),
}


def build(scenario: SchedulingScenario, split: Split | None) -> Setup[Scheduling]:
    shelf = TraceShelf(scenario.warmup_s + scenario.duration_s, _TRACE_SHARES[split])
    simulator = (Station if scenario.station else Scheduling)(scenario, shelf)
    return Setup(simulator, scenario.total_slots - scenario.warmup_slots, shelf.notes)
