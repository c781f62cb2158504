"""From a scenario to its simulator."""

from ranlab.core.problem import Setup
from ranlab.core.seeds import TRAINING_SHARE, Split
from ranlab.problems.scheduling.cell.replay import TraceShelf
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.schema.traffic import PeriodicTraffic, XrTraffic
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


def brief(scenario: SchedulingScenario) -> Scheduling | None:
    """Only under a steady load. Rare files, visits and queues that build up all need their time."""
    spans_ms = [2 * scenario.cell.pf_window_ms, 2 * scenario.cell.qos_window_ms]
    for group in scenario.groups:
        if group.comes_or_goes or not (group.full_buffer or group.budget_ms):
            return None
        match group.traffic:
            case PeriodicTraffic(period_ms=period_ms):
                spans_ms.append(5 * period_ms)
            case XrTraffic(fps=fps):
                spans_ms.append(5 * 1000 / fps)
            case _ if not group.full_buffer:
                return None
    return build(shortened(scenario, max(spans_ms) / 1000, budgets=4), Split.TRAINING).simulator


def shortened(scenario: SchedulingScenario, least_s: float, budgets: int) -> SchedulingScenario:
    """With episodes of so many of the longest delay budget, unless the load changes on a clock."""
    if scenario.has_timetable:
        return scenario
    longest_ms = max(group.budget_ms or 0 for group in scenario.groups)
    enough_s = max(least_s, budgets * longest_ms / 1000)
    return scenario.model_copy(update={"duration_s": min(scenario.duration_s, enough_s)})
