"""The figure of a training run."""

import pandas as pd

from ranlab.core import plotting
from ranlab.core.problem import Plot


def learning_curve(curve: pd.DataFrame, look: plotting.Look) -> Plot:
    figure, (axes,) = plotting.panels([""], {"trained": plotting.key(**look.line)}, height_in=2.2)
    axes.plot(curve["steps"] / 1e6, curve["score"], marker="o", markersize=2.5, **look.line)
    axes.set(xlabel="Simulated steps (millions)", ylabel="Score")
    last = curve.iloc[-1]
    caption = (
        f"The score on a fixed set of training episodes, over {last['round']:,.0f} rounds that "
        f"took {last['seconds']:,.0f} s. The tables use other episodes, so their level differs."
    )
    return Plot("learning-curve", "Learning curve", caption, figure)
