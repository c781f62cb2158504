"""K-DDPG: short packets with a delivery window, and what each kind of knowledge adds to DDPG."""

from collections.abc import Callable
from functools import wraps

import jax.numpy as jnp
import numpy as np

from ranlab.experiment.scenarios import load_case
from ranlab.problems.scheduling.published.recipes.k_ddpg import KDdpg
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.problems.scheduling.rules import RULES, Priority, in_window
from ranlab.problems.scheduling.view import CellView
from ranlab.studies._scheduling import REVIEW, Contest, findings
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above, at_least
from ranlab.studies.frame.study import Findings, Options

PAPER = f"Z. Gu et al., Knowledge-assisted deep reinforcement learning, IEEE JSAC 2021, {REVIEW}"

ROUNDS = 30
LOSS = "deadline_miss_rate"
PLAIN, HEADS = "plain DDPG", "multi-head only"
ABLATIONS = {
    PLAIN: "k-ddpg:multi_head=false,shaping=false,importance=false",
    HEADS: "k-ddpg:shaping=false,importance=false",
    "shaping only": "k-ddpg:multi_head=false,importance=false",
    "importance only": "k-ddpg:multi_head=false,shaping=false",
}
NOTES = [
    "The set-up follows the authors' released code, which has 5 users. They seldom compete for a "
    "slot, so the ablation and a second test of the losses use 15.",
    "A slot has the paper's 1,125 resource elements, as 25 PRBs. It lasts 1 ms and not 125 µs, and "
    "the window of 5 to 6 slots scales with it. Arrivals are Poisson and not Bernoulli. Fading is "
    "Rayleigh, whose deep fades cause losses that no scheduler can avoid.",
    "Blocks are sized from a quantised CQI with a margin of 3 dB, so they miss the error target of "
    "10⁻⁵. A packet that gets too few PRBs is cut in two, where the paper sends it less safely.",
    "In overload the chosen users therefore share the slot equally. The paper's scaling by need "
    "(proportional=true) starves the rests of cut packets, and about doubles the losses.",
    "Every rule but random waits for the window. `send when due` is a hand-made actor in K-DDPG's "
    "action form, and shows what part of a shortfall is the learner's.",
    "Settings were searched for the whole method on other seeds: learning rates of 0.0003 to 0.01, "
    "the noise, τ, and networks of 1 or 2 layers of 64 to 256. The ablations use the same.",
    "Training can end with one user never served. With 5 users, one seed in eight did. "
    "A lower actor rate or a higher saturation cost gave more losses on five other seeds.",
]


def waiting(rule: Callable[..., Priority]) -> Callable[..., Priority]:
    @wraps(rule)
    def waits(cell: CellView, **parameters: float) -> Priority:
        return in_window(cell, rule(cell, **parameters))

    return waits


def send_when_due(cell: CellView) -> Priority:
    form, action = KDdpg().form, jnp.where(cell.early, -1.0, 1.0)
    return form.answer(form.decide(Situation.opening(cell, None), action), action)


def enter(users: int, options: Options) -> Contest:
    """Each user is a group, so that the worst one shows."""
    device = load_case("delay-window", None).scenario.model_dump()["users"][0]
    groups = [device | {"name": str(n), "count": 1, "hold_early": False} for n in range(users)]
    overrides = {"users": groups, "duration_s": 1.0}
    contest = Contest.on(f"{users} users", "delay-window", options, overrides)
    contest.train("k-ddpg", rounds=ROUNDS)
    contest.rules({name: waiting(RULES[name]) for name in ("edf", "round-robin")})
    contest.rules({"cheapest-first": "cheapest-first", "send when due": send_when_due})
    return contest


def fewer_losses(contest: Contest, label: str) -> list[Claim]:
    whose = "" if label == "k-ddpg" else OUR_CHECK
    return [
        Claim.judge(
            f"{whose}{label} loses 30 to 50% fewer packets than {rule} ({contest.title})",
            -contest.gain(label, rule, LOSS),
            at_least(0.3),
            ".0%",
        )
        for rule in ("edf", "round-robin")
    ]


def ablation(contest: Contest, users: int) -> list[Claim]:
    def on_average(label: str) -> np.ndarray:
        return contest.values(label, LOSS)

    def at_worst(label: str) -> np.ndarray:
        return np.max([contest.values(label, LOSS, str(n)) for n in range(users)], 0)

    def while_learning(label: str) -> np.ndarray:
        return -contest.curves[label].groupby("seed", sort=False)["score"].mean().to_numpy()

    def heads_lead(loss: Callable[[str], np.ndarray]) -> np.ndarray:
        # Plain DDPG is among them: a part that loses to it does not help at all.
        others = [loss(label) for label in ABLATIONS if label != HEADS]
        return min(others, key=np.mean) - loss(HEADS)

    leads = {
        "K-DDPG ends with fewer losses than plain DDPG": on_average(PLAIN) - on_average("k-ddpg"),
        "It learns faster (losses over the whole training)": while_learning(PLAIN)
        - while_learning("k-ddpg"),
        "The multi-head critic helps most, for the average user": heads_lead(on_average),
        "The multi-head critic helps most, for the worst user": heads_lead(at_worst),
    }
    return [Claim.judge(text, lead, above(0), ".1%") for text, lead in leads.items()]


def run(options: Options) -> Findings:
    users = options.size(15, 3)
    busy = enter(users, options)
    # Each variant compiles anew, which a quick run has no time for.
    for label, method in options.size(ABLATIONS, {}).items():
        busy.train(method, label, ROUNDS)
    busy.floors("k-ddpg")
    busy.rules({"exp-rule": waiting(RULES["exp-rule"])}, tune=True)
    contests = [busy] if options.quick else [enter(5, options), busy]
    claims = [claim for contest in contests for claim in fewer_losses(contest, "k-ddpg")]
    claims += [] if options.quick else ablation(busy, users)
    claims += fewer_losses(busy, "cheapest-first")
    claims += [busy.check("k-ddpg", rule, LOSS) for rule in ("cheapest-first", "tuned exp-rule")]
    setup = (
        "The scenario `delay-window`, in which the policy must hold early packets back: 32 bytes "
        f"at 0.1 packets per slot and user. Each method trains for {ROUNDS} rounds."
    )
    shown = [LOSS, "bler", "delay_mean_ms", "resource_share"]
    return findings(setup, [*claims, *busy.learns("k-ddpg", LOSS)], NOTES, contests, shown)
