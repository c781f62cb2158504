"""CACLA sets the exponents of generalised PF to hold NGMN fairness, against classical settings."""

from ranlab.studies._scheduling import Contest, findings
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above
from ranlab.studies.frame.study import Findings, Options
from ranlab.studies.rule_selection import PAPER as CHAPTER

PAPER = f"{CHAPTER}, section 2"
SCENARIO = {
    "problem": "scheduling",
    "duration_s": 1.0,
    "warmup_s": 0.2,
    "cell": {"bandwidth_mhz": 5, "allocation": "rbg-config2"},
    "objective": {"log_best_effort": 0, "fairness_met_share": 1, "fairness_margin": 0.05},
    "users": [
        {
            "name": "download",
            "count": 24,
            "channel": {"model": "snr", "snr_db": [-3, 25], "speed_kmh": 30},
            "traffic": {"model": "full-buffer"},
            "sessions": {"stay_s": 5, "gap_s": 1},
        }
    ],
}
ONE, BOTH = "CACLA on α", "CACLA on α and β"
BASELINES = {
    "static α": "generalised-pf:beta=1",
    "Schwarz": "jain-adaptive-pf",
    "Proebster": "ngmn-adaptive-pf:proportional_gain=0",
    "PI control": "ngmn-adaptive-pf",
}

SETUP = (
    "A 5 MHz cell of 7 RBGs, and up to 24 full-buffer users at −3 to 25 dB who come and go. The "
    "score is the share of slots in which the average rates are NGMN fair, but by no more than 5% "
    "of the mean rate. Every baseline is tuned for that score."
)
NOTES = [
    "The chapter quotes these gains from the authors' earlier work, with no set-up. The cell, the "
    "state, the reward and the margin are ours, and we read the gains as relative.",
    "Without a margin the task is empty: a large static α is always fair, and wastes throughput.",
    "We had only the abstracts of Schwarz et al. and Proebster et al., so both baselines follow "
    "their ideas in formulas of ours. The first predicts a Jain index from the channel reports and "
    "never looks at the rates. The second integrates the distance from the NGMN limit in every "
    "slot. 'PI control' adds a proportional term to it, and is not in the chapter.",
    "Who wins an RBG under r^β/T̄^α depends only on α/β, so a second exponent adds no new "
    "schedule. It only widens the ratio's range, from at most 2 to any, and one exponent leaves "
    "little to gain. On other seeds, no search of the noise (0.05 to 0.5), the discount (0.5 and "
    "0.9) or the learning rate (0.0003 to 0.003) brought two exponents level with one.",
    "Our Schwarz baseline does worse than a static α, and even than random grants. The gain over "
    "it says nothing about their method, which predicts from each user's whole distribution of "
    "CQIs, so it is listed as a check of ours.",
]


def run(options: Options) -> Findings:
    contest = Contest.on("NGMN fairness", SCENARIO, options, seeds=5)
    contest.rules(BASELINES, tune=True)
    contest.rules(["pf"])
    contest.train("fairness-control", ONE)
    contest.train("fairness-control:exponents=2", BOTH)
    contest.floors("fairness-control", ONE)

    def gain(text: str, label: str, over: str, bound: float) -> Claim:
        samples = contest.gain(label, over, "score")
        return Claim.judge(text, samples, above(bound, paper=bound), ".1%")

    claims = [
        gain("CACLA scores over 20% more than our Proebster baseline", ONE, "tuned Proebster", 0.2),
        gain("Setting both exponents gains over 5% more", BOTH, ONE, 0.05),
        gain(f"{OUR_CHECK}over 10% more than our weak Schwarz baseline", ONE, "tuned Schwarz", 0.1),
        *(contest.check(ONE, f"tuned {label}") for label in ("static α", "PI control")),
        *contest.learns(ONE),
    ]
    metrics = ["fairness_met_share", "ngmn_fair", "throughput_mbps", "jain_index"]
    return findings(SETUP, claims, NOTES, [contest], metrics)
