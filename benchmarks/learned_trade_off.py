"""Deadline misses on `mixed-qos`, against the rules' best trade-off at the same best-effort rate.

    python benchmarks/learned_trade_off.py [POLICY]... [--figure FILE.png]

Each rule is tuned afresh for five exchange rates between misses and best effort, and each fit also
runs at two other best-effort weights. The curve is the lower edge of all those points, chosen on
the evaluation episodes, which favours the rules. Intervals come from a paired bootstrap.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd

import ranlab
from ranlab.core import plotting
from ranlab.problems.scheduling.learned.network import Bidder

PUBLISHED = ["m-lwdf", "exp-pf", "exp-rule", "log-rule", "edf"]
OURS = ["deadline-index"]
EXCHANGE_RATES = [0.02, 0.05, 0.15, 0.4, 1.0]
WEIGHTS = [0.1, 0.3, 4, 10, 30]
EPISODES = 128
NUDGES = [0.6, 1, 1.5]
METRICS = ["best_effort_mbps", "deadline_miss_rate", "satisfied_user_share"]


def tuned_points() -> list[str]:
    points = []
    for rate in EXCHANGE_RATES:
        objective = {"objective.log_best_effort": rate}
        result = ranlab.compare(
            "mixed-qos", PUBLISHED + OURS, episodes=32, tune=True, overrides=objective
        )
        for name, run in result.policies.items():
            points.append(":".join([name, *(f"{k}={v}" for k, v in run.parameters.items())]))
    return points


def nudged(point: str, factor: float) -> str:
    return re.sub(r"(?<=weight=)[^:]+", lambda weight: f"{float(weight[0]) * factor:.3g}", point)


def frontier(points: np.ndarray) -> np.ndarray:
    """Those that no other point betters in both rate and misses, by rising rate."""
    points = points[np.argsort(-points[:, 0])]
    return points[points[:, 1] <= np.minimum.accumulate(points[:, 1])][::-1]


def read_off(points: np.ndarray, rate: float) -> tuple[float, float]:
    """Misses and satisfied users at a rate. Interpolating on a log scale favours the rules."""
    rates, misses, satisfied = frontier(points).T
    if not rates[0] <= rate <= rates[-1]:
        return np.nan, np.nan
    return np.exp(np.interp(rate, rates, np.log(misses))), np.interp(rate, rates, satisfied)


def against(samples: dict[str, np.ndarray], policy: str, family: list[str]) -> str:
    rules = np.stack([values for label, values in samples.items() if label.split(":")[0] in family])

    def measure(episodes: np.ndarray) -> list[float]:
        rate, misses, satisfied = samples[policy][episodes].mean(0)
        their_misses, their_satisfied = read_off(rules[:, episodes].mean(1), rate)
        return [their_misses, misses / their_misses, satisfied - their_satisfied]

    draws = np.random.default_rng(0).integers(EPISODES, size=(2000, EPISODES))
    low, high = np.quantile([measure(draw) for draw in draws], [0.025, 0.975], axis=0)
    theirs, ratio, more = measure(np.arange(EPISODES))
    if np.isnan(theirs):
        rates = frontier(rules.mean(1))[:, 0]
        return f"their curve runs only from {rates[0]:.2f} to {rates[-1]:.2f} Mbit/s"
    return (
        f"they miss {theirs:.2%}; ratio {ratio:.3f} ({low[1]:.3f} to {high[1]:.3f}); "
        f"satisfied users {more:+.1%} ({low[2]:+.1%} to {high[2]:+.1%})"
    )


def draw(summary: pd.DataFrame, path: Path) -> None:
    family = summary.index.str.split(":").str[0]
    looks = plotting.looks(["learned", *OURS, *PUBLISHED])
    with plotting.style():
        legend = {name: plotting.key(**look.point | look.line) for name, look in looks.items()}

        figure, (axes,) = plotting.panels([""], legend, height_in=3.0)
        for name, look in looks.items():
            rates, misses = frontier(summary.loc[family == name, METRICS[:2]].to_numpy()).T
            axes.plot(rates, misses, **look.point | look.line)
        axes.set(xlabel="Best-effort throughput (Mbit/s)", ylabel="Deadline misses", yscale="log")
        axes.yaxis.set_major_formatter(plotting.percent)
        axes.yaxis.set_minor_formatter("")
        figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", help="trained files to judge beside `learned`")
    parser.add_argument("--figure", type=Path)
    parser.add_argument("--tuned", type=Path, help="keeps the rules' parameters for a rerun")
    args = parser.parse_args()
    kept = args.tuned and args.tuned.exists()
    points = args.tuned.read_text().split() if kept else tuned_points()
    if args.tuned:
        args.tuned.write_text("\n".join(points))

    points = [nudged(point, factor) for point in points for factor in NUDGES]
    judged = {label: label for label in ("learned", *args.policies)} | {
        "untrained": Bidder.untrained(0)
    }
    others = [*(f"learned:best_effort_weight={weight}" for weight in WEIGHTS), *points]
    result = ranlab.compare(
        "mixed-qos", judged | {label: label for label in others}, episodes=EPISODES
    )
    rows = result.tables["episodes"].query("group == 'all'")
    samples = {label: table[METRICS].to_numpy() for label, table in rows.groupby("policy")}
    print(result.summary[["score", *METRICS]].to_string())
    best_rule = next(label for label in result.ranking if label in points)
    for policy in judged:
        gain, low, high = result.differences(best_rule).loc[policy, "score"]
        print(f"{policy}: score {gain:+.4f} ({low:+.4f} to {high:+.4f}) over {best_rule}")
        print(f"  published rules: {against(samples, policy, PUBLISHED)}")
        print(f"  deadline-index:  {against(samples, policy, OURS)}")
    if args.figure:
        draw(result.summary, args.figure)


if __name__ == "__main__":
    main()
