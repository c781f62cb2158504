"""Turn a site list and a daily load curve into cell individual offsets, and see what they gain."""

import numpy as np
import pandas as pd

import ranlab

SITES_PER_SIDE, USERS, EPISODES, DURATION_S = 4, 500, 16, 60

# A made-up town, busiest around its station. Put your own exports in place of these two files.
grid = np.indices((SITES_PER_SIDE, SITES_PER_SIDE)).reshape(2, -1)
north, east = grid + np.random.default_rng(0).uniform(-0.2, 0.2, grid.shape)
sites = pd.DataFrame({"lat": 48 + 0.004 * north, "lon": 11 + 0.006 * east})
sites["cell_id"] = [f"S{number:02}" for number in sites.index]
sites["prb_utilisation"] = 20 + 70 * np.exp(-2 * ((north - 1) ** 2 + (east - 1) ** 2))
sites.to_csv("sites.csv", index=False)
day = pd.DataFrame({"hour": range(0, 24, 4), "load": [20, 15, 70, 85, 100, 55]})
day.to_csv("load.csv", index=False)

scenario = {
    "problem": "balancing",
    "duration_s": DURATION_S,
    # The load column is what the offsets work from: a list without one gets none.
    "cells": {"model": "sites", "path": "sites.csv"},
    "users": {"count": USERS, "mean_load": 0.35},
    "profile": {"path": "load.csv", "periods": 3},
}
result = ranlab.compare(
    scenario, ["none", "adaptive-step"], episodes=EPISODES, out="site-offsets", overwrite=True
)
print(result)

# A positive offset moves users from the cell to its neighbour. The way back has its negative.
offsets = result.tables["offsets"].query("change_db > 0")
plan = offsets.pivot_table("offset_db", ["cell", "neighbour"], "start", fill_value=0)
print("\nThe first pairs of site-offsets/offsets.csv, in dB, by the start of their period:")
print(plan.head(8).astype(int))
