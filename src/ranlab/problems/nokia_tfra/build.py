"""From a scenario to its simulator."""

from ranlab.core.problem import Setup
from ranlab.problems.nokia_tfra.schema import NokiaScenario
from ranlab.problems.nokia_tfra.simulator import NokiaCell


def build(scenario: NokiaScenario) -> Setup[NokiaCell]:
    return Setup(NokiaCell(scenario), scenario.steps)
