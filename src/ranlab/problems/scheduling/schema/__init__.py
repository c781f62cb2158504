"""The keys of a scheduling scenario. Attribute docstrings become the comments of `ranlab show`."""

from ranlab.problems.scheduling.schema.scenario import Objective, SchedulingScenario

__all__ = ["Objective", "SchedulingScenario"]
