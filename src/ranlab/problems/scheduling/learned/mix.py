"""The random cells that `learned` is trained on.

They have at most 64 users, none faster than 60 km/h, and no traces, so that anything beyond is
a test of how it generalises.
"""

from typing import Any

import numpy as np

from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.schema.cell import CellTable

# Users, and the keys that set a cell's shape. Each shape is compiled once.
SHAPES: list[tuple[int, dict[str, Any]]] = [
    (20, {"bandwidth_mhz": 10, "scs_khz": 15}),
    (5, {"bandwidth_mhz": 5, "scs_khz": 15}),
    (24, {"bandwidth_mhz": 20, "scs_khz": 30, "tdd_pattern": "DDDSU"}),
    (10, {"bandwidth_mhz": 20, "scs_khz": 15, "delay_spread_ns": 30}),
    (64, {"bandwidth_mhz": 100, "scs_khz": 30, "mcs_table": 2}),
    (16, {"bandwidth_mhz": 40, "scs_khz": 30, "cqi_report": "wideband", "layers": 2}),
    (64, {"bandwidth_mhz": 20, "scs_khz": 15}),
    (8, {"bandwidth_mhz": 50, "scs_khz": 60, "delay_spread_ns": 100}),
    (12, {"bandwidth_mhz": 5, "scs_khz": 15, "allocation": "prb"}),
    (12, {"bandwidth_mhz": 100, "scs_khz": 120, "tdd_pattern": "DDDSU", "delay_spread_ns": 60}),
]
LONGEST_QUEUE = 7


def random_scenario(shape: int, rng: np.random.Generator) -> SchedulingScenario:
    """Three groups with deadlines and one of full buffers, from light load to overload."""
    users, keys = SHAPES[shape]
    cell = CellTable(**keys)

    def spread(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    lowest_db = rng.uniform(-2, 16)
    snr_db = [lowest_db, lowest_db + rng.uniform(8, 24)]
    efficiency = np.minimum(
        np.log2(1 + 10 ** (np.linspace(lowest_db, snr_db[1], 9) / 10) / cell.layers / 2), 5.5
    )
    downlink = 0.73 if cell.tdd_pattern else 1
    capacity_mbps = (
        0.132 * cell.prbs * cell.layers * downlink / cell.slot_ms / np.mean(1 / efficiency)
    )
    speed_kmh = float(rng.choice([3, 3, spread(3, 60)]))
    channel = {"model": "snr", "snr_db": snr_db, "speed_kmh": speed_kmh}

    pace = cell.slot_ms**0.5  # Shorter slots get shorter budgets and episodes.
    full = int(np.clip(users * spread(0.06, 0.5), 1, users - 3))
    counts = 1 + rng.multinomial(users - full - 3, rng.dirichlet(np.ones(3)))
    loads = spread(0.15, 1.8) * capacity_mbps * rng.dirichlet(np.full(3, 0.7))
    groups: list[dict[str, Any]] = []
    for model, count, mbps in zip(("periodic", "poisson", "xr"), counts, loads, strict=True):
        budget_ms = pace * spread(5, 60 if model == "xr" else 100)
        period_ms = min(budget_ms * spread(1 if model == "poisson" else 0.4, 3), pace * 100)
        period_ms = max(period_ms, 1.0)
        size = max(float(mbps / count) * period_ms * 125, 30)
        traffic: dict[str, Any] = {"model": model, "size_bytes": [size / 2, size * 1.5]}
        if model == "periodic":
            traffic["period_ms"] = period_ms
        elif model == "poisson":
            traffic["rate_per_s"] = 1000 / period_ms
        else:
            rate = {"rate_mbps": max(size / period_ms / 125, 0.01), "fps": 1000 / period_ms}
            traffic = {"model": model, "jitter_ms": period_ms / 9, **rate}
        group = {"count": int(count), "delay_budget_ms": budget_ms, "traffic": traffic}
        groups.append(group | {"queue_cap_packets": LONGEST_QUEUE})
    groups.append({"count": full, "traffic": {"model": "full-buffer"}})
    if rng.random() < 0.3:  # The default score ignores guarantees, so they must do no harm.
        groups[rng.integers(4)]["gbr_mbps"] = spread(0.3, 2) * capacity_mbps / users

    # Some cells have no full buffers, and some nothing else.
    for absent in ([], [3], [0, 1, 2])[rng.choice(3, p=[0.8, 0.13, 0.07])]:
        groups[absent]["start_s"] = 60
    return SchedulingScenario.model_validate(
        {
            "problem": "scheduling",
            "duration_s": 0.4 * pace,
            "warmup_s": 0.1 * pace,
            "cell": keys,
            # A low floor, so that starving a full buffer is never free.
            "objective": {"rate_floor_mbps": 0.001},
            "users": [g | {"name": str(i), "channel": channel} for i, g in enumerate(groups)],
        }
    )
