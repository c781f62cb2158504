"""Which rule a trained selector picks, and when."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array, Key
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from ranlab.core import plotting
from ranlab.core.one_episode import each_episode
from ranlab.core.problem import Plot
from ranlab.core.seeds import Split, episode_keys
from ranlab.learning.networks import Net
from ranlab.problems.scheduling.published.aggregate import shortfalls
from ranlab.problems.scheduling.published.environment import RecipeEnvironment
from ranlab.problems.scheduling.published.policy import Published
from ranlab.problems.scheduling.published.situation import Situation
from ranlab.studies._scheduling import Contest

_EPISODES, _SHOWN_EPISODES, _SHOWN_SLOTS = 32, 12, 150
_BINS, _LEAST_SLOTS = 10, 30
_OWN_COLOURS = 8
_OTHERS = "other rules"
_STATES = {
    "delay": "Longest wait, as a share of its budget",
    "gbr": "Largest shortfall in a guaranteed rate",
}


def picks(contest: Contest, label: str, rules: Sequence[str]) -> pd.DataFrame:
    """A row for each scored slot of the first seed's network, with the worst shortfalls."""
    policy, case = contest.contenders[label][0], contest.case
    assert isinstance(policy, Published)
    simulator: Any = case.problem.setup(case.scenario, Split.EVALUATION).simulator
    environment = RecipeEnvironment.of(policy.recipe, simulator)
    keys = episode_keys(contest.seeds[0], Split.EVALUATION, 0, _EPISODES)
    played = _play(environment, policy.weights, keys, int(environment.horizon))
    columns = {name: np.asarray(x)[simulator.cell.warmup_slots :] for name, x in played.items()}
    columns["rule"] = np.array(rules)[columns["rule"]]
    columns.update(zip(["slot", "episode"], np.indices(columns["rule"].shape), strict=True))
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


@partial(jax.jit, static_argnames="slots")
def _play(
    environment: RecipeEnvironment, network: Net, keys: Key[Array, " episodes"], slots: int
) -> dict[str, Array]:
    def look(now: Situation) -> dict[str, Array]:
        worst = {name: values.max() for name, (_, values) in shortfalls(now).items()}
        return worst | {"rule": network(environment.recipe.features(now)).argmax()}

    def step(state: Any, _: None) -> tuple[Any, dict[str, Array]]:
        seen = each_episode(look, state.now)
        return environment.step(state, seen["rule"])[0], seen

    return jax.lax.scan(step, environment.reset(keys), length=slots)[1]


def picks_plot(table: pd.DataFrame) -> Plot:
    common = table["rule"].value_counts().index[:_OWN_COLOURS]
    rule = table["rule"].where(table["rule"].isin(common), _OTHERS)
    shares = rule.value_counts(normalize=True)
    colours = [look.colour for look in plotting.looks(shares.index).values()]
    legend = {
        f"{name} ({share:.0%})": Patch(color=colour)
        for (name, share), colour in zip(shares.items(), colours, strict=True)
    }
    titles = ["Slot by slot", "By delay", "By guaranteed rate"]
    figure, (timeline, *others) = plotting.panels(titles, legend, height_in=2.4)

    numbered = table.assign(rule=shares.index.get_indexer(rule))
    grid = numbered.pivot_table("rule", "episode", "slot").iloc[:_SHOWN_EPISODES, :_SHOWN_SLOTS]
    palette: dict[str, Any] = {"cmap": ListedColormap(colours), "vmin": -0.5}
    timeline.pcolormesh(grid, vmax=len(colours) - 0.5, rasterized=True, **palette)
    timeline.set(xlabel="Slot", ylabel="Episode")

    for axes, (name, meaning) in zip(others, _STATES.items(), strict=True):
        counts = pd.crosstab((table[name] * _BINS).astype(int).clip(upper=_BINS - 1), rule)
        counts = counts[counts.sum(axis=1) >= _LEAST_SLOTS][shares.index]
        heights = counts.div(counts.sum(axis=1), axis=0)
        bottoms, middles = heights.cumsum(axis=1) - heights, (heights.index + 0.5) / _BINS
        for column, colour in zip(heights, colours, strict=True):
            axes.bar(middles, heights[column], 0.9 / _BINS, bottoms[column], color=colour)
        axes.set(xlabel=plotting.wrap(meaning, 26), ylabel="Slots", xlim=(0, 1), ylim=(0, 1))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(FuncFormatter(plotting.percent))
    caption = (
        f"The first seed's network on {_EPISODES} evaluation episodes. The legend gives each "
        "rule's share of all slots. A shortfall is counted from 1.5 times the guaranteed rate, so "
        f"a third is the guarantee itself. A bar needs {_LEAST_SLOTS} slots."
    )
    return Plot("picks", "Which rule is picked when", caption, figure)
