"""The report's figures. They show the cost, which is minus the score, so as to use a log scale."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from ranlab.core.plotting import Look, key, looks, panels, percent
from ranlab.core.problem import Plot
from ranlab.core.schema import EVERYONE
from ranlab.problems.nokia_tfra.schema import CLASSES


def plots(summary: pd.DataFrame, episodes: pd.DataFrame) -> Iterator[Plot]:
    policies = looks(summary.index)
    costs = -episodes.set_index(["group", "policy"])["score"].sort_index()
    yield _by_episode(costs[EVERYONE], policies)
    yield _by_class(costs.groupby(["group", "policy"]).mean(), policies)


def _by_episode(costs: pd.Series, policies: Mapping[str, Look]) -> Plot:
    legend = {label: key(**look.line) for label, look in policies.items()}
    figure, (ax,) = panels([""], legend, height_in=2.8)
    for label, look in policies.items():
        ax.ecdf(costs[[label]], **look.line)
    ax.set_xscale("log" if costs.min() > 0 else "symlog")
    _label_costs(ax)
    ax.set(ylabel="Episodes that cost no more")
    ax.yaxis.set_major_formatter(percent)
    caption = "The cost is minus the score, so left is better. Each episode places its users anew."
    return Plot("episodes", "Cost over episodes", caption, figure)


def _by_class(costs: pd.Series, policies: Mapping[str, Look]) -> Plot:
    legend = {label: key(**look.point) for label, look in policies.items()}
    figure, (ax,) = panels([""], legend, height_in=2.8)
    names = [kind.name for kind in CLASSES]
    for place, (label, look) in enumerate(policies.items()):
        offset = 0.7 * ((place + 0.5) / len(policies) - 0.5)
        rows = [row + offset for row in range(len(names))]
        ax.plot([costs[name, label] for name in names], rows, clip_on=False, **look.point)
    ax.set_xscale("symlog", linthresh=1, linscale=0.5)
    _label_costs(ax)
    ax.set(xlim=(0, max(1, 2 * costs.max())), ylim=(len(names) - 0.5, -0.5))
    ax.set_yticks(range(len(names)), names)
    caption = (
        "Best effort pays for every queued bit, and the other classes only for overdue bits. "
        "The scale is linear below 1."
    )
    return Plot("classes", "Where the cost arises", caption, figure)


def _label_costs(ax: Axes) -> None:
    """A log axis's own labels are formulas, which the shared style turns off."""
    ax.set_xlabel("Cost per step (bits)")
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.xaxis.set_minor_formatter(LogFormatter())
