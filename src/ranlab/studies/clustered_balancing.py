"""Do clusters with an agent each gain more over one agent as the network grows?"""

import math
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd

from ranlab.core.problem import Plot
from ranlab.experiment.progress import stage
from ranlab.problems.balancing.published.actor import ClusterActor
from ranlab.problems.balancing.published.clusters import padded_alike
from ranlab.problems.balancing.published.methods import ROUNDS
from ranlab.studies import _balancing as shared
from ranlab.studies.frame.claims import Claim, above
from ranlab.studies.frame.study import Findings, Options

PAPER = (
    "Y. Xu, W. Xu, Z. Wang, J. Lin and S. Cui, IEEE ICC 2019, and its journal version, "
    "arXiv 1906.00767"
)
ONE, TWO = "ddpg-guided", "ddpg-clustered"
MEAN_LOAD = 0.45


def run(options: Options) -> Findings:
    sizes, tables = options.size(full=[6, 12, 24], quick=[6]), []
    count, rounds = options.size(full=6, quick=2), options.size(full=ROUNDS, quick=1)
    layouts = np.reshape(shared.layout_seeds(options.seed, count * len(sizes)), (-1, count))
    for cells, seeds in zip(sizes, layouts.tolist(), strict=True):
        scenarios = [_grown(cells, seed) for seed in seeds]
        clusters = padded_alike([shared.untrained(TWO, s).clusters for s in scenarios])
        with stage(f"Training on {count} layouts of {cells} cells", options.progress) as advance:
            for scenario, groups in zip(scenarios, clusters, strict=True):
                table = _one_layout(
                    scenario, ClusterActor.over(groups, scenario.cells.seed), rounds
                )
                tables.append(table.assign(cells=cells))
                advance(1 / count)
    return findings(pd.concat(tables, ignore_index=True))


def _grown(cells: int, seed: int) -> Any:
    """With the density of cells and users that six-cells has."""
    side_m = 1000 * math.sqrt(cells / 6)
    place = {"model": "random", "count": cells, "width_m": side_m, "height_m": side_m, "seed": seed}
    users = {"users.count": 200 * cells // 6, "users.mean_load": MEAN_LOAD}
    return shared.six_cells({"cells": place} | users)


def _one_layout(scenario: Any, clustered: ClusterActor, rounds: int) -> pd.DataFrame:
    whole = shared.untrained(ONE, scenario)
    # Zero weights give zero offsets, with no further program to compile.
    idle = whole.with_weights(jax.tree.map(np.zeros_like, whole.weights))
    one_layer = {"none": idle, ONE: shared.trained(ONE, scenario, whole, rounds)}
    two_layers = {TWO: shared.trained(TWO, scenario, clustered, rounds)}
    return pd.concat(
        [
            shared.measured(scenario, one_layer).assign(clusters=1),
            shared.measured(scenario, two_layers).assign(clusters=clustered.clusters.count),
        ]
    )


def findings(table: pd.DataFrame) -> Findings:
    """From a row per layout and policy."""
    sizes = dict(iter(table.groupby("cells")))
    gain = {cells: shared.cut(rows, TWO, ONE).to_numpy() for cells, rows in sizes.items()}
    fewest, most = min(sizes), max(sizes)
    claims = {f"At {n} cells, two layers cut the peak load against one": gain[n] for n in sizes}
    if fewest < most:
        # The layouts of two sizes are independent, so any pairing gives a valid interval.
        claims[f"That gain is larger at {most} cells than at {fewest}"] = gain[most] - gain[fewest]
    against_none = shared.cut(sizes[most], TWO, "none").to_numpy()
    claims[f"At {most} cells, two layers cut it against no balancing"] = against_none

    def plots() -> Iterator[Plot]:
        figure = shared.metrics_figure(table, "cells", "Cells", ["peak_load", "load_std"])
        yield Plot("growth", "As the network grows", shared.CAPTION, figure)

    return Findings(
        setup=f"Random layouts at the density of six-cells and a mean load of {MEAN_LOAD:.0%}, "
        f"{len(gain[most])} of each size. One layer is {ONE}, and two are {TWO}. Both get the same "
        "episodes, and each agent the same number of updates.",
        claims=[Claim.judge(claim, samples, above(0), ".1%") for claim, samples in claims.items()],
        notes=[
            *shared.NOTES,
            "The paper gives neither figures nor a set-up for this experiment.",
            "The clusters are found once, before training. Offsets between them stay at zero.",
        ],
        tables={"means": shared.means(table, ["cells", "policy"]), "layouts": table},
        plots=plots,
    )
