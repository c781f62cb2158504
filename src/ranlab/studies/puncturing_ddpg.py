"""URLLC punctures eMBB: DDPG with a system-wide reward, against one with a user-centric reward."""

from typing import Annotated

import jax.numpy as jnp
import numpy as np

from ranlab.core.policy import Tune
from ranlab.problems.scheduling.puncturing_rules import PUNCTURING_RULES
from ranlab.problems.scheduling.rules import Priority, Scalar
from ranlab.problems.scheduling.view import CellView
from ranlab.studies._scheduling import RANDOM, REVIEW, Contest, findings
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above
from ranlab.studies.frame.study import Findings, Options

PAPER = f"J. Li and X. Zhang, Joint scheduling of eMBB and URLLC, IEEE WCL 2020, {REVIEW}"

ROUNDS = 24
SET_UP = {
    "duration_s": 1.0,
    "warmup_s": 0.01,
    "cell.qos_window_ms": 1,
    "cell.delay_spread_ns": 0,
    "cell.cqi_period_slots": 1,
    "cell.cqi_delay_slots": 0,
    "cell.harq_retransmissions": 0,
    "objective.log_best_effort": 0,
    "users.urllc.traffic.size_bytes": 100,
}
NOTES = [
    "The review gives no set-up, baselines or figures, so the cell and the rules are ours. Fading "
    "is flat, reports are fresh, and nothing is retransmitted.",
    "An eMBB user's reliability is the share of slots in which it gets 4 Mbit/s, and a URLLC "
    "user's is the share of its packets on time. The trade-off is the product of the two means. "
    "The score is their sum less 2.",
    "The actor sees the rate of URLLC arrivals and any backlog, but not the coming slot's packets, "
    "which arrive after its grants. A punctured block fails whole, where the usual model takes a "
    "share of its rate. That leaves UCTS less to gain from partial satisfaction.",
    "The classical rules aim at mean rates and not at each slot's, so they do badly here. With "
    "flat fading PF gives a slot to one user, so the ways of placing the punctures come out alike. "
    "`least-need-first` is a hand-made rule for this objective, and the one to compare with.",
    "Settings were searched for SWTS on other seeds: learning rates of 0.0003 to 0.003, the noise, "
    "and γ of 0 or 0.9. UCTS uses the same.",
]


def least_need_first(cell: CellView, margin: Annotated[Scalar, Tune(0.8, 2)] = 1.1) -> Priority:
    """Just enough RBGs for as many guarantees as fit. The rest stay idle, for URLLC to take."""
    assert cell.punctures is not None
    rbgs = len(cell.free)
    need = jnp.ceil(margin * cell.gbr_mbps / jnp.maximum(cell.rate_mbps.mean(1), 1e-3))
    need = jnp.where(cell.eligible, need, rbgs + 1)
    place = jnp.argsort(jnp.argsort(need))
    end = (need * (place <= place[:, None])).sum(1, keepdims=True)
    grants = jnp.where((jnp.arange(rbgs) < end) & (end <= rbgs), -place[:, None], -jnp.inf)
    return jnp.where(cell.punctures[:, None], jnp.arange(rbgs), grants)


def run(options: Options) -> Findings:
    contest = Contest.on("4 eMBB and 4 URLLC users", "urllc-puncturing", options, SET_UP)
    methods = {"SWTS": "puncturing-ddpg", "UCTS": "puncturing-ddpg:reward=ucts"}
    for label, method in methods.items():
        contest.train(method, label, ROUNDS)
        contest.floors(method, label)
    contest.rules(["pf", *PUNCTURING_RULES])
    contest.rules({"token": "token", "least-need-first": least_need_first}, tune=True)

    def embb(label: str) -> np.ndarray:
        return 1 + contest.values(label, "score", "embb")

    def trade_off(label: str) -> np.ndarray:
        return embb(label) * (1 - contest.values(label, "deadline_miss_rate"))

    classical = max(
        [RANDOM, "pf", *PUNCTURING_RULES, "tuned token"], key=lambda r: trade_off(r).mean()
    )
    leads = {
        "SWTS gives eMBB users more reliability than UCTS": embb("SWTS") - embb("UCTS"),
        "SWTS has a better trade-off than UCTS": trade_off("SWTS") - trade_off("UCTS"),
        f"{OUR_CHECK}SWTS has a better trade-off than {classical}, the best classical rule": (
            trade_off("SWTS") - trade_off(classical)
        ),
    }
    claims = [Claim.judge(text, lead, above(0), ".1%") for text, lead in leads.items()]
    claims += [contest.check("SWTS", "tuned least-need-first")]
    claims += [claim for label in methods for claim in contest.learns(label)]
    setup = (
        "The scenario `urllc-puncturing`, with URLLC packets of 100 bytes and a guaranteed rate "
        f"that is judged in every slot. Each reward trains for {ROUNDS} rounds."
    )
    shown = ["score", "deadline_miss_rate", "throughput_mbps", "punctured_share", "bler"]
    return findings(setup, claims, NOTES, [contest], shown)
