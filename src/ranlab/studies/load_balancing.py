"""Does deep reinforcement learning balance six cells better than rules and Q-learning?"""

from collections.abc import Iterator

import pandas as pd

from ranlab.core.policy import Policy
from ranlab.core.problem import Plot
from ranlab.core.seeds import Split
from ranlab.experiment.policies import resolve
from ranlab.experiment.progress import stage
from ranlab.experiment.tuning import tune
from ranlab.problems.balancing.problem import BALANCING
from ranlab.problems.balancing.published.methods import ROUNDS
from ranlab.studies import _balancing as shared
from ranlab.studies.frame.claims import Claim, Rule, above, at_least, at_most, close_to
from ranlab.studies.frame.study import Findings, Options

PAPER = (
    "Y. Xu, W. Xu, Z. Wang, J. Lin and S. Cui, Deep reinforcement learning based mobility load "
    "balancing under multiple behavior policies, IEEE ICC 2019"
)
FULL_KBPS = 80
STEP_RULES = ["fixed-step", "adaptive-step"]
TUNED = [*STEP_RULES, "q-learning"]
AGENTS = ["ddpg", "ddpg-guided"]
DRL = "ddpg-guided"


def run(options: Options) -> Findings:
    layouts = shared.layout_seeds(options.seed, options.size(full=50, quick=2))
    rounds, tables = options.size(full=ROUNDS, quick=1), []
    baselines = {kbps: _baselines(kbps, options) for kbps in (32, 56, FULL_KBPS)}
    with stage(f"Training and evaluating on {len(layouts)} layouts", options.progress) as advance:
        for layout in layouts:
            busy = shared.six_cells({"cells.seed": layout, "users.demand_kbps": FULL_KBPS})
            agents = {m: shared.trained(m, busy, shared.untrained(m, busy), rounds) for m in AGENTS}
            for kbps, others in baselines.items():
                scenario = shared.six_cells({"cells.seed": layout, "users.demand_kbps": kbps})
                tables.append(shared.measured(scenario, agents | others).assign(demand_kbps=kbps))
            advance(1 / len(layouts))
    return findings(pd.concat(tables, ignore_index=True))


def _baselines(kbps: int, options: Options) -> dict[str, Policy]:
    """Tuned on training episodes, each with a layout of its own. That is too slow if quick."""
    if options.quick:
        return {name: BALANCING.policies()[name] for name in ["none", *TUNED]}
    policies = {n: p for n, p in BALANCING.policies().items() if n in {"none", *TUNED, "learned"}}
    shorter = {} if kbps == FULL_KBPS else {"duration_s": 60}
    setup = BALANCING.setup(shared.six_cells({"users.demand_kbps": kbps} | shorter), Split.TRAINING)
    with stage(f"Tuning the baselines at {kbps} kbit/s", options.progress) as advance:
        return policies | tune(setup.simulator, resolve(BALANCING, TUNED), options.seed, advance)


def findings(table: pd.DataFrame) -> Findings:
    """From a row per layout, demand and policy."""
    busy = table[table.demand_kbps == FULL_KBPS]
    by_layout = busy.set_index(["policy", "layout"])
    rule = str(busy.groupby("policy").peak_load.mean()[STEP_RULES].idxmin())

    def peak(claim: str, policy: str, holds: Rule) -> Claim:
        return Claim.judge(claim, by_layout.peak_load[policy], holds, ".1%")

    def cuts(claim: str, against: str, holds: Rule) -> Claim:
        return Claim.judge(claim, shared.cut(busy, DRL, against), holds, ".1%")

    def lowers(claim: str, metric: str, against: str) -> Claim:
        points = by_layout[metric][against] - by_layout[metric][DRL]
        return Claim.judge(f"{claim} (points)", 100 * points, above(0), ".3g")

    claims = [
        peak("With no balancing, the peak load is 71%", "none", close_to(0.71, 0.05)),
        peak("Q-learning brings it to 70%", "q-learning", at_most(0.70)),
        peak(f"Rules bring it to 64% (the better one: {rule})", rule, at_most(0.64)),
        peak("DRL brings it to 60%", DRL, at_most(0.60)),
        cuts("DRL cuts it by 15% against no balancing", "none", at_least(0.15)),
        cuts("DRL cuts it against Q-learning", "q-learning", above(0, paper=1 - 60 / 70)),
        cuts("DRL cuts it against the better rule", rule, above(0, paper=1 - 60 / 64)),
        cuts("Several behaviour policies cut it against one", "ddpg", above(0)),
        lowers("Fewer handovers fail with DRL than with none", "handover_failure_rate", "none"),
        lowers("Fewer fail with DRL than with the better rule", "handover_failure_rate", rule),
        lowers("The load deviation is lower with DRL than with none", "load_std", "none"),
        lowers("It is lower with DRL than with the better rule", "load_std", rule),
    ]

    def plots() -> Iterator[Plot]:
        metrics = ["peak_load", "load_std", "handover_failure_rate", "handovers_per_user_min"]
        figure = shared.metrics_figure(table, "demand_kbps", "Demand per user (kbit/s)", metrics)
        yield Plot("demand", "As demand grows", shared.CAPTION, figure)

    return Findings(
        setup=f"Six cells and 200 walking users in 1 km², on {busy.layout.nunique()} random "
        f"layouts. Each layout gets its own agents, and {shared.EPISODES} evaluation episodes that "
        f"every policy meets. The claims are at {FULL_KBPS} kbit/s, and DRL is {DRL}.",
        claims=claims,
        notes=[
            *shared.NOTES,
            "Interference is calibrated to give 71% with no balancing, so the first claim only "
            "checks that calibration.",
            "The rules and Q-learning are tuned for each demand, below the highest on episodes "
            "of 60 s. The agents are trained at "
            f"{FULL_KBPS} kbit/s, and run unchanged at the lower demands.",
            "Any policy called learned is not from the paper: it is ranlab's pretrained one, "
            "which is not trained per layout.",
        ],
        tables={f"means_at_{FULL_KBPS}_kbps": shared.means(busy, ["policy"]), "layouts": table},
        plots=plots,
    )
