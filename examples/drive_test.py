"""Train a scheduler on drive tests, export it to ONNX, and let the file schedule one slot.

Needs the extra `export`. `ranlab serve` takes other policies: see docs/workflow/serving.md.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd

import ranlab

ROUNDS, EPISODES, DURATION_S = 10, 16, 0.5

# Three made-up drives. A folder of G-NetTrack logs is read in the same way, as it is.
Path("drives").mkdir(exist_ok=True)
rng, time_s = np.random.default_rng(0), np.arange(600)
for route, mean, pace_s in [("centre", 11, 9), ("suburb", 10, 14), ("motorway", 8, 4)]:
    cqi = rng.normal(mean + 3 * np.sin(time_s / pace_s)).round().clip(1, 15)
    pd.DataFrame({"time_s": time_s, "cqi": cqi}).to_csv(f"drives/{route}.csv", index=False)

road = {"model": "trace", "path": "drives/*.csv", "speed_kmh": 30}
video = {"name": "video", "count": 4, "delay_budget_ms": 30, "channel": road}
video["traffic"] = {"model": "xr", "rate_mbps": 1.5, "fps": 30}
download = {"name": "download", "count": 2, "channel": road, "traffic": {"model": "full-buffer"}}
cell = {"problem": "scheduling", "duration_s": DURATION_S, "users": [video, download]}

# Training sees the first 70% of each drive, and the comparison only the rest.
print("Training, for about half a minute...")
policy = ranlab.train(cell, start="learned", rounds=ROUNDS, progress=False)
print(ranlab.compare(cell, {"trained": policy, "pretrained": "learned"}, episodes=EPISODES))
ranlab.export(policy, "scheduler.onnx", scenario=cell, sample="slot.npz", overwrite=True)

# From here on, only ONNX Runtime and NumPy are needed. The sample is a simulated slot's inputs,
# and the outputs to expect.
model = onnxruntime.InferenceSession("scheduler.onnx")
with np.load("slot.npz") as arrays:
    slot = dict(arrays)
[best_user] = model.run(["best_user"], {port.name: slot[port.name] for port in model.get_inputs()})
print("First in line for each RBG (-1 is nobody):", best_user)
print("As expected:", np.array_equal(best_user, slot["best_user"]))
