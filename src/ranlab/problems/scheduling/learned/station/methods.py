"""Training for a base station's view."""

from functools import partial

import numpy as np

from ranlab.core.learner import Method
from ranlab.problems.scheduling.learned import mix
from ranlab.problems.scheduling.learned.methods import evolution, wide_evolution
from ranlab.problems.scheduling.learned.station.network import StationBidder
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.schema.scenario import STATIONS

_SHAPES = (0, 1, 2)  # Of the mix: 5 to 20 MHz, FDD and TDD, as in a lab.


def _random_station(shape: int, rng: np.random.Generator) -> SchedulingScenario:
    keys = mix.random_scenario(shape, rng).model_dump(exclude_unset=True)
    return SchedulingScenario.model_validate(keys | {"station": str(rng.choice(STATIONS))})


def _untrained(_: SchedulingScenario, seed: int) -> StationBidder:
    return StationBidder.untrained(seed)


STATION_METHODS = {
    "station-es": Method(
        "Evolution strategies, for a scenario with `station`.", 60, evolution, _untrained
    ),
    "station-es-wide": Method(
        "The same over a random mix of stations. It made `station-learned`.",
        120,
        partial(wide_evolution, draw=_random_station, shapes=_SHAPES),
        _untrained,
    ),
}
