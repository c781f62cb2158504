"""DDPG that shares out an overloaded cell and protects an emergency vehicle."""

from collections.abc import Callable

import numpy as np

from ranlab.problems.scheduling.published.recipes.priority_dqn import BASELINES
from ranlab.studies._scheduling import RANDOM, REVIEW, Contest, findings
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above
from ranlab.studies.frame.study import Findings, Options

PAPER = (
    "Gracla et al., Learning resource scheduling with high priority users using deep deterministic "
    f"policy gradients, {REVIEW}"
)

METHOD, DQN, EMERGENCY = "priority-ddpg", "priority-dqn", "emergency"
GROUPS = {"normal": (5, 30, 20), "high-rate": (2, 40, 20), "low-latency": (2, 8, 2)}
GROUPS[EMERGENCY] = 1, 16, 1
"""The users, their largest job in blocks, and their deadline in slots."""
BLOCK_BYTES, JOBS_PER_SLOT, PEAK_MBPS = 190, 0.2, 38.1
SCENARIO = {
    "problem": "scheduling",
    "duration_s": 0.4,
    "warmup_s": 0.05,
    "cell": {
        "delay_spread_ns": 0,
        "cqi_period_slots": 1,
        "cqi_delay_slots": 0,
        "bler_target": 0.01,
        "max_users_per_slot": 10,
    },
    "users": [
        {
            "name": name,
            "count": count,
            "delay_budget_ms": deadline,
            "priority_level": 10 if name == EMERGENCY else 50,
            "channel": {"model": "snr", "snr_db": [10, 25], "speed_kmh": 120},
            "traffic": {
                "model": "poisson",
                "rate_per_s": 1000 * JOBS_PER_SLOT,
                "size_bytes": [BLOCK_BYTES, BLOCK_BYTES * blocks],
            },
        }
        for name, (count, blocks, deadline) in GROUPS.items()
    ],
}
TUNED = ["log-rule", "deadline-index"]
NOTES = [
    f"The paper's jobs are counted in its 16 blocks, whatever the channel. Here a block is "
    f"{BLOCK_BYTES} bytes, a sixteenth of what a slot carries under random grants, which keeps the "
    "paper's load of about 1.65. So a good channel also finishes a job sooner, and maximum "
    "throughput is a stronger baseline here than there. For the same reason the delay-sensitive "
    "rule, which hardly looks at the channel, carries less and so misses more deadlines.",
    "The packet rate is the sum over users of the share of their data that is delivered. The sum "
    "reward is a quarter of that, plus the throughput's share of the peak, less the timeouts per "
    "slot, with the emergency vehicle's counted twice. In training, the packet rate is the share "
    "of each queue that the slot serves, since with no discount only that slot's reward counts.",
    "The review does not describe the DQN. Ours picks one of the three rules every slot, from the "
    "same state and for the same reward. It trains for 20 rounds and DDPG for 30, and both curves "
    "are level by then. None of the three rules knows the priority user, so neither they nor the "
    "DQN can serve it first. Our `5qi-priority` does.",
    "The layers are shared by all users, so a feature marks a priority user. The critic has a head "
    "for each user. Discounts of 0 and 0.7 for both learners, less noise, and a smaller weight on "
    "the packet rate were tried on other seeds.",
]


def run(options: Options) -> Findings:
    contest = Contest.on("10 users", SCENARIO, options, episodes=128)
    contest.train(METHOD, rounds=30)
    contest.train(DQN, rounds=20)
    contest.floors(METHOD)
    contest.rules(BASELINES)
    contest.rules(["pf", "5qi-priority"])
    contest.rules(TUNED, tune=True)

    def packet_rate(label: str) -> np.ndarray:
        def of(metric: str) -> np.ndarray:
            return np.array([contest.values(label, metric, group) for group in GROUPS])

        return [count for count, *_ in GROUPS.values()] @ (
            of("throughput_mbps") / of("offered_mbps")
        )

    def spared(label: str) -> np.ndarray:
        return -contest.values(label, "deadline_miss_rate", EMERGENCY)

    def sum_reward(label: str) -> np.ndarray:
        users = sum(count for count, *_ in GROUPS.values())
        missed = users * contest.values(label, "deadline_miss_rate") - spared(label)
        capacity = contest.values(label, "throughput_mbps") / PEAK_MBPS
        return capacity + packet_rate(label) / 4 - JOBS_PER_SLOT * missed

    def leads(text: str, figure: Callable[[str], np.ndarray], others: list[str]) -> Claim:
        best = max(others, key=lambda label: figure(label).mean())
        return Claim.judge(f"{text} (over {best})", figure(METHOD) - figure(best), above(0), "+.3f")

    theirs, ours = [*BASELINES, DQN, RANDOM], ["pf", "5qi-priority", *(f"tuned {r}" for r in TUNED)]
    more_capacity = contest.gain("maximum throughput", METHOD, "throughput_mbps")
    fewer_timeouts = contest.lead("delay-sensitive", METHOD, "deadline_miss_rate")
    claims = [
        leads("The highest packet rate", packet_rate, theirs),
        leads("The highest sum reward", sum_reward, theirs),
        leads("The smallest share of emergency timeouts", spared, theirs),
        Claim.judge("Maximum throughput has more capacity", more_capacity, above(0), "+.1%"),
        Claim.judge("Delay-sensitive has fewer timeouts", fewer_timeouts, above(0), "+.1%"),
        *contest.learns(METHOD),
        contest.check(DQN, RANDOM),
        leads(f"{OUR_CHECK}a higher sum reward than our rules", sum_reward, ours),
        leads(f"{OUR_CHECK}fewer emergency timeouts than our rules", spared, ours),
        contest.check(METHOD, contest.best(ours)),
    ]
    setup = (
        "5 normal users, 2 at a high rate, 2 at low latency and an emergency vehicle overload 13 "
        "RBGs. Fading is flat, fast and known, and 1% of blocks fail."
    )
    return findings(setup, claims, NOTES, [contest], ["throughput_mbps", "deadline_miss_rate"])
