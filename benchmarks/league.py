"""Writes docs/papers/league.md: the verdicts of the scheduling studies, and the league table.

python benchmarks/league.py              # runs them all into runs/league, then writes the page
python benchmarks/league.py --from DIR   # writes the page from run folders that are there
"""

import json
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path

import jax
import pandas as pd

import ranlab
from ranlab.core.rollout import act
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.policies import resolve
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.training import Training
from ranlab.studies.frame.claims import OUR_CHECK, Claim, above

HERE = Path(__file__).parent
STUDIES = [
    "rule-selection", "fairness-control", "expert-ddpg", "buffer-ddpg", "priority-ddpg", "k-ddpg",
    "puncturing-ddpg", "pointer-a2c", "pointer-ddpg", "leasch", "recurrent-dqn", "rbg-dqn",
    "buffer-a2c",
]  # fmt: skip
SHOWN = {
    "mixed-qos": {"deadline_miss_rate": "Misses", "best_effort_mbps": "Best effort (Mbit/s)"},
    "full-buffer": {"throughput_mbps": "Mbit/s", "jain_index": "Jain"},
}
OTHER_SIZES = {"users": {"users.download.count": 7}, "RBGs": {"cell.bandwidth_mhz": 15}}
BATCH = 32


def table(rows: list[dict[str, str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value: float | None, spec: str) -> str:
    return "" if value is None else format(value, spec).replace("-", "−")


def with_interval(mean: float | None, low: float | None, high: float | None, spec: str) -> str:
    interval = "" if low is None else f" ({figure(low, spec)} to {figure(high, spec)})"
    return figure(mean, spec) + interval


def verdicts(folder: Path) -> tuple[str, str]:
    """The overview, and a section per study."""
    overview, sections = [], []
    for name in STUDIES:
        run = json.loads((folder / name / "run.json").read_text(encoding="utf-8"))
        assert not run["quick"], f"{name} was a quick run."
        theirs = Counter(c["verdict"] for c in run["claims"] if OUR_CHECK not in c["claim"])
        counts = {v.capitalize(): str(theirs[v]) for v in ("reproduced", "not reproduced")}
        counts["Inconclusive"] = str(theirs["inconclusive"])
        overview.append({"Study": f"[`{name}`](#{name})"} | counts)
        rows = [
            {
                "Claim": c["claim"],
                "Paper": figure(c["paper"], c["format"]),
                "Ours": with_interval(c["ours"], c["low"], c["high"], c["format"]),
                "Holds if": c["rule"].replace("-", "−"),
                "Verdict": c["verdict"],
            }
            for c in run["claims"]
        ]
        sections.append(f"### `{name}`\n\n{run['setup']}\n\n{table(rows)}")
    return table(overview), "\n\n".join(sections)


def decision_us(simulator, policy) -> float:
    """CPU time for one slot's priorities, on views from a running cell."""
    keys = episode_keys(0, Split.TRAINING, 0, BATCH)

    @jax.jit
    def decide(policy, views):
        memory = jax.vmap(policy.start, -1, -1)(jax.tree.map(lambda leaf: leaf[0], views))
        return jax.lax.scan(lambda m, v: act(simulator, policy, m, v, keys, 0), memory, views)

    views = _views(simulator, keys)
    jax.block_until_ready(decide(policy, views))
    began, calls = time.process_time(), 0
    while time.process_time() - began < 0.3:
        jax.block_until_ready(decide(policy, views))
        calls += 1
    return 1e6 * (time.process_time() - began) / (calls * BATCH * len(views.slot_ms))


@jax.jit
def _views(simulator, keys):
    def slot(state, _):
        state, view = simulator.begin_step(state)
        return simulator.end_step(state, view.rate_mbps / view.average_mbps[:, None])[0], view

    return jax.lax.scan(slot, simulator.reset(keys), length=100)[1]


def training_s(scenario: str, method: str) -> float:
    """From the CPU time of a second round. A sweep records wall time, with compilation."""
    listed = tomllib.loads((HERE / "league.toml").read_text(encoding="utf-8"))["methods"]
    case, rounds = load_case(scenario), next(m["rounds"] for m in listed if m["method"] == method)
    network = Training.plan(case, method, rounds, None, ["pf"], 1, 0).network
    learner = case.problem.methods[method].learner(case.scenario, network, rounds, 0)
    state, _ = jax.block_until_ready(learner.advance(learner.start(network), 0))
    began = time.process_time()
    jax.block_until_ready(learner.advance(state, 1))
    return rounds * (time.process_time() - began)


def simulator_of(scenario: str, overrides=None):
    case = load_case(scenario, overrides)
    return case.problem.setup(case.scenario, None).simulator


def transfers(scenario: str, policy) -> str:
    def fits(overrides) -> bool:
        try:
            getattr(policy, "check_fit", lambda _: None)(simulator_of(scenario, overrides))
        except ranlab.InputError:
            return False
        return True

    return " and ".join(size for size, overrides in OTHER_SIZES.items() if fits(overrides)) or "No"


def league(folder: Path, scenario: str) -> str:
    runs, summary, episodes = (
        pd.read_parquet(folder / f"{name}.parquet").query(f"scenario == '{scenario}'")
        for name in ("runs", "summary", "episodes")
    )
    assert not (runs["status"] == "failed").any(), runs[runs["status"] == "failed"]["message"]
    means = summary.query("group == 'all'").pivot_table("mean", "policy", "metric")
    scores = episodes.query("group == 'all'").pivot_table("score", ["seed", "episode"], "policy")
    runs, problem = runs.drop_duplicates("policy").set_index("policy"), load_case(scenario).problem
    best_rule = means["score"][runs["policy_file"].isna()].drop("learned").idxmax()
    simulator, rows = simulator_of(scenario), []
    for label in means["score"].sort_values(ascending=False).index:
        run, gap = runs.loc[label], scores[label] - scores[best_rule]
        is_trained = run["kind"] == "trained"
        spec = str(folder / run["policy_file"]) if is_trained else label
        policy = resolve(problem, [spec])[spec].policy
        lead = Claim.judge(label, gap, above(0))
        rows.append(
            {
                "Policy": f"`{label}`"
                + {"tuned": ", tuned", "trained": ", trained"}.get(run["kind"], ""),
                "Score": figure(means["score"][label], ".4f"),
                f"Against `{best_rule}`": with_interval(lead.ours, lead.low, lead.high, "+.4f"),
                **{
                    heading: figure(means[name][label], problem.metrics[name].format)
                    for name, heading in SHOWN[scenario].items()
                },
                "Training (CPU s)": f"{training_s(scenario, label):.0f}" if is_trained else "",
                "Decision (µs)": f"{decision_us(simulator, policy):.1f}",
                "Runs with other": transfers(scenario, policy),
            }
        )
    refused = runs[runs["status"] == "refused"]["message"]
    notes = [f"- Does not apply: {message}" for message in refused]
    return "\n\n".join([f"### `{scenario}`", table(rows), "\n".join(notes)]).rstrip()


def run_all(folder: Path) -> None:
    for name in STUDIES:
        ranlab.reproduce(name, out=folder / name, overwrite=True)
    ranlab.sweep(HERE / "league.toml", out=folder / "league", overwrite=True)


def write_page(folder: Path) -> None:
    """Replaces what stands between the page's marks, and keeps its prose."""
    use_compile_cache()
    overview, sections = verdicts(folder)
    tables = "\n\n".join(league(folder / "league", scenario) for scenario in SHOWN)
    page = HERE.parent / "docs" / "papers" / "league.md"
    text = page.read_text(encoding="utf-8")
    for mark, content in {"league": tables, "overview": overview, "verdicts": sections}.items():
        before, opening, rest = text.partition(f"<!-- {mark} -->")
        text = f"{before}{opening}\n{content}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            run_all(Path("runs/league"))
            write_page(Path("runs/league"))
        case ["--from", folder]:
            write_page(Path(folder))
        case _:
            sys.exit(__doc__)
