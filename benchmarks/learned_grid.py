"""`learned`, untouched, against rules that are tuned for each cell. Prints a Markdown table.

python benchmarks/learned_grid.py [--traces FOLDER] [--policy FILE] [--tuned FILE.json]
"""

import argparse
import json
from pathlib import Path

import grid_cells

import ranlab
from ranlab.experiment.scenarios import load_case
from ranlab.problems.scheduling.learned.network import Bidder

DEADLINE_RULES = ["m-lwdf", "exp-pf", "exp-rule", "log-rule", "edf", "deadline-index"]
STARVED = 0.1


def tuned_rules(scenario: dict) -> dict[str, str]:
    """Each rule's name, with its fitted parameters as they are typed."""
    deadlines = any(group.budget_ms for group in load_case(scenario).scenario.groups)
    rules = ["pf", "generalised-pf"] if not deadlines else ["pf", *DEADLINE_RULES]
    result = ranlab.compare(scenario, rules, episodes=32, tune=True, progress=False)
    return {
        name: ":".join([name, *(f"{key}={value}" for key, value in run.parameters.items())])
        for name, run in result.policies.items()
    }


def row(name: str, result: ranlab.Comparison) -> str:
    rule = next(label for label in result.ranking if not result.policies[label].learned)
    gain, low, high = result.differences(rule).loc["learned", "score"]
    outcome = "win" if low > 0 else "**loss**" if high < 0 else "tie"

    def both(metric: str, spec: str) -> str:
        values = result.summary.loc[["learned", rule], metric]
        return "–" if values.isna().all() else " / ".join(format(v, spec) for v in values)

    # Starved: under a tenth of the most that any of the rules gives the same user.
    mbps = result.tables["users"].pivot(index=["episode", "user"], columns="policy")[
        "throughput_mbps"
    ]
    served = mbps.drop(columns=["learned", "untrained"]).max(axis=1)
    starved = " / ".join(str((mbps[label] < STARVED * served).sum()) for label in ("learned", rule))
    if result.summary["deadline_miss_rate"].isna().all():
        against_pf = result.differences("pf").loc["learned", "best_effort_mbps"]["mean"]
        outcome += f"; {against_pf / result.summary.loc['pf', 'best_effort_mbps']:+.1%} on PF"
    columns = [name, rule, f"{gain:+.4f} ({low:+.4f} to {high:+.4f})", outcome]
    columns += [f"{result.differences(rule).loc[('untrained', 'score'), 'mean']:+.4f}"]
    columns += [both("deadline_miss_rate", ".2%"), both("best_effort_mbps", ".2f"), starved]
    return f"| {' | '.join(columns)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, help="adds the cells that replay public traces")
    parser.add_argument("--policy", default="learned")
    parser.add_argument("--tuned", type=Path, help="keeps the fits; delete it if cells change")
    parser.add_argument("--seed", type=int, default=0, help="of the evaluation episodes")
    args = parser.parse_args()
    cells = grid_cells.SYNTHETIC | (grid_cells.recorded(args.traces) if args.traces else {})
    tuned = json.loads(args.tuned.read_text()) if args.tuned and args.tuned.exists() else {}

    print(
        "| Cell | Best rule | Score gain | | Untrained | Misses | Best effort (Mbit/s) | Starved |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name, scenario in cells.items():
        if name not in tuned:
            tuned[name] = tuned_rules(scenario)
            if args.tuned:
                args.tuned.write_text(json.dumps(tuned, indent=1))
        # With a network of one's own among them, only the held-out part of a trace is used.
        policies = {"learned": args.policy, "untrained": Bidder.untrained(0)} | tuned[name]
        result = ranlab.compare(scenario, policies, seed=args.seed, progress=False)
        print(row(name, result), flush=True)


if __name__ == "__main__":
    main()
