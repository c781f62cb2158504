"""What the two studies of load balancing share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranlab.core import plotting
from ranlab.core.network import Network
from ranlab.core.policy import Policy
from ranlab.core.rollout import Rollouts
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.statistics import intervals
from ranlab.problems.balancing.build import build
from ranlab.problems.balancing.problem import BALANCING
from ranlab.problems.balancing.published.methods import GUARD_EPISODES, METHODS

EPISODES = GUARD_EPISODES
"""For evaluation, on each layout. As many as the safeguard's, so that one program serves both."""
SHOWN = [
    "peak_load",
    "load_std",
    "handover_failure_rate",
    "blocked_share",
    "handovers_per_user_min",
]
CAPTION = "Means over layouts, with 95% intervals. The claims' own are paired by layout."
NOTES = [
    "The paper's percentages are unlabelled. We read them as the busiest cell's load, averaged "
    "over time.",
    "The paper does not count handovers as a cost. So tuning and the safeguard here go by peak "
    "load and blocked demand alone.",
    "DDPG's settings come from a search on other layouts, and its reward is centred and scaled.",
]


def six_cells(overrides: Mapping[str, Any]) -> Any:
    free_handovers = {"objective.handovers_per_user_min": 0}
    return load_case("six-cells", {**free_handovers, **overrides}).scenario


def layout_seeds(seed: int, count: int) -> list[int]:
    return np.random.default_rng(seed).integers(2**31, size=count).tolist()


def untrained(method: str, scenario: Any) -> Any:
    make = METHODS[method].network
    assert make is not None
    return make(scenario, scenario.cells.seed)


def trained(method: str, scenario: Any, network: Network, rounds: int) -> Network:
    """On training episodes of the scenario's layout."""
    learner = METHODS[method].learner(scenario, network, rounds, scenario.cells.seed)
    state = learner.start(network)
    for number in range(rounds):
        state, _ = learner.advance(state, number)
    return learner.network(state)


def measured(scenario: Any, policies: Mapping[str, Policy]) -> pd.DataFrame:
    """A row per policy: its means over the same evaluation episodes of the scenario's layout."""
    simulator = build(scenario).simulator
    keys = episode_keys(scenario.cells.seed, Split.EVALUATION, 0, EPISODES)

    def averaged(_: int, tally: Any) -> pd.Series:
        return BALANCING.results(scenario, simulator, tally)["episodes"][SHOWN].mean()

    rollouts = Rollouts(simulator, list(policies.values()), EPISODES)
    rows = rollouts.run([(policy, keys) for policy in policies.values()], averaged)
    table = pd.DataFrame([row for row, _ in rows])
    return table.assign(policy=list(policies), layout=scenario.cells.seed)


def cut(table: pd.DataFrame, policy: str, against: str) -> pd.Series:
    """By what share of the other policy's peak load this one's is lower, layout by layout."""
    values = table.pivot(index="layout", columns="policy", values="peak_load")
    return 1 - values[policy] / values[against]


def means(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Over layouts, and worded for the report."""
    values = table.groupby(by, sort=False)[SHOWN].mean()
    metrics = {name: BALANCING.metrics[name] for name in SHOWN}
    text = {m.label: [format(x, m.format) for x in values[name]] for name, m in metrics.items()}
    return pd.DataFrame(text, values.index).rename_axis([name.capitalize() for name in by])


def _draw_means(ax: Axes, table: pd.DataFrame, x: str, metric: str) -> None:
    """A line per policy, with the 95% interval of its mean over layouts."""
    ends = intervals(table[["policy", x, metric]], ["policy", x])
    for policy, look in plotting.looks(table.policy.unique()).items():
        mean, low, high = (ends[end].loc[policy][metric] for end in ("mean", "low", "high"))
        ax.plot(mean.index, mean, **look.line, marker=look.marker, markersize=3.5)
        ax.fill_between(mean.index, low.clip(0), high, color=look.colour, alpha=0.1, linewidth=0)
    ax.set_xticks(table[x].unique())
    if BALANCING.metrics[metric].format.endswith("%"):
        ax.yaxis.set_major_formatter(plotting.percent)


def metrics_figure(table: pd.DataFrame, x: str, x_label: str, metrics: list[str]) -> Figure:
    """A panel per metric."""
    legend = {
        policy: plotting.key(**look.line, marker=look.marker, markersize=3.5)
        for policy, look in plotting.looks(table.policy.unique()).items()
    }
    titles = [BALANCING.metrics[metric].label for metric in metrics]
    figure, axes = plotting.panels(titles, legend, height_in=2.3, columns=2)
    for ax, metric in zip(axes, metrics, strict=True):
        _draw_means(ax, table, x, metric)
    plotting.label_edges(axes, x_label, "")
    return figure
