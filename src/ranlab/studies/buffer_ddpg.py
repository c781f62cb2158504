"""DDPG that grants all RBGs at once to shrink the buffers, against Max-Weight, PF and Max-CQI."""

from typing import Any

import numpy as np

from ranlab.core.schema import EVERYONE
from ranlab.studies._scheduling import RANDOM, REVIEW, Contest, findings
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above, at_least
from ranlab.studies.frame.study import Findings, Options

PAPER = (
    "Sharma et al., Deep reinforcement learning for delay-sensitive LTE downlink scheduling, "
    f"{REVIEW}"
)

METHOD, BUDGET_MS = "buffer-ddpg", 50
BASELINES = ["max-weight", "pf", "max-rate"]
TUNED = "deadline-index"
GROUPS = {
    f"{load} {place}": (size_bytes, snr_db)
    for load, size_bytes in {"light": 300, "heavy": 1250}.items()
    for place, snr_db in {"near": [16, 26], "far": [6, 16]}.items()
}
NOTES = [
    "The review gives neither the traffic nor the sizes of the cells. The larger's load takes "
    "about nine tenths of the RBGs.",
    f"A packet that is dropped after {BUDGET_MS} ms counts with that delay, so that starving a "
    "user cannot lower the mean. The table's mean delay is of delivered packets alone.",
    "The paper's 55% is its best case, and Max-Weight's delay depends on the traffic. In this cell "
    "the tuned rule, which also sees the deadlines, does not save that much either.",
    "Throughput equals the offered load under any stable scheduler, so fairness is taken as Jain's "
    "index of the four groups' delays.",
    "The layers are shared by all users and RBGs. The critic has a head for each user's cost, and "
    "sees what the scores would let each user send. Discounts of 0.5, 0.7 and 0.9, one head or "
    "many, and two costs of saturation were tried on other seeds.",
]


def scenario(users: int, cell: dict[str, Any]) -> dict[str, Any]:
    groups = [
        {
            "name": name,
            "count": users // len(GROUPS),
            "delay_budget_ms": BUDGET_MS,
            "channel": {"model": "snr", "snr_db": snr_db},
            "traffic": {"model": "poisson", "rate_per_s": 200, "size_bytes": size_bytes},
        }
        for name, (size_bytes, snr_db) in GROUPS.items()
    ]
    return {"problem": "scheduling", "duration_s": 1.0, "cell": cell, "users": groups}


def delay_ms(contest: Contest, label: str, group: str = EVERYONE) -> np.ndarray:
    missed = contest.values(label, "deadline_miss_rate", group)
    return (1 - missed) * contest.values(label, "delay_mean_ms", group) + missed * BUDGET_MS


def saving(contest: Contest, over: str) -> np.ndarray:
    return 1 - delay_ms(contest, METHOD) / delay_ms(contest, over)


def fairness(contest: Contest, label: str) -> np.ndarray:
    delays = np.array([delay_ms(contest, label, group) for group in GROUPS])
    return delays.mean(0) ** 2 / (delays**2).mean(0)


def run(options: Options) -> Findings:
    cells = {
        "8 users, 7 RBGs": scenario(8, {"bandwidth_mhz": 5, "allocation": "rbg-config2"}),
        "16 users, 13 RBGs": scenario(16, {"bandwidth_mhz": 10}),
    }
    # A quick run has time to compile one cell.
    chosen = list(cells)[: options.size(2, 1)]
    contests = [Contest.on(t, cells[t], options, seeds=5, episodes=32) for t in chosen]
    for contest in contests:
        contest.train(METHOD, rounds=20)
        contest.rules(BASELINES)
    small, large = contests[0], contests[-1]
    large.floors(METHOD)
    large.rules([TUNED], tune=True)

    def gain(text: str, samples: np.ndarray) -> Claim:
        return Claim.judge(text, samples, above(0), "+.1%")

    most = saving(large, "max-weight")
    claims = [
        *(gain(f"Less delay than {rule}", saving(large, rule)) for rule in BASELINES),
        Claim.judge("Up to 55% less delay than max-weight", most, at_least(0.55), "+.1%"),
        gain("That saving grows with the users and RBGs", most - saving(small, "max-weight")),
        *(
            gain(f"Fairer delays than {rule}", fairness(large, METHOD) / fairness(large, rule) - 1)
            for rule in BASELINES
        ),
        *(
            gain(f"{OUR_CHECK}less delay than {other}", saving(large, other))
            for other in (f"untrained {METHOD}", RANDOM, f"tuned {TUNED}")
        ),
    ]
    setup = (
        "Four equal groups, near or far and with small or large packets, each user with 200 "
        "Poisson arrivals a second. A network is trained in each cell. The claims are about the "
        "larger."
    )
    shown = ["delay_mean_ms", "delay_p99_ms", "deadline_miss_rate", "throughput_mbps"]
    return findings(setup, claims, NOTES, contests, shown)
