"""Train a scheduler on drive tests, export it to ONNX, and let the file schedule one slot.

Needs the extra `export`. `ranlab serve` takes other policies: see docs/serving.md to train one.
"""

import numpy as np
import onnxruntime
import pandas as pd

import ranlab

ROUNDS, EPISODES, DURATION_S = 10, 16, 0.5

# Three made-up drives, in one file whose `user` column tells them apart. For G-NetTrack logs, use
# pd.concat(pd.read_csv(path).assign(user=path.stem) for path in Path("logs").glob("*.csv")).
rng, time_s = np.random.default_rng(0), np.arange(600)
drives = pd.concat(
    pd.DataFrame({"user": route, "time_s": time_s, "cqi": mean + 3 * np.sin(time_s / pace_s)})
    for route, mean, pace_s in [("centre", 11, 9), ("suburb", 10, 14), ("motorway", 8, 4)]
)
drives["cqi"] = rng.normal(drives.cqi).round().clip(1, 15)
drives.to_csv("drives.csv", index=False)

road = {"model": "trace", "path": "drives.csv", "speed_kmh": 30}
video = {"name": "video", "count": 4, "delay_budget_ms": 30, "channel": road}
video["traffic"] = {"model": "xr", "rate_mbps": 1.5, "fps": 30}
download = {"name": "download", "count": 2, "channel": road, "traffic": {"model": "full-buffer"}}
cell = {"problem": "scheduling", "duration_s": DURATION_S, "users": [video, download]}

# Training sees the first 70% of each drive, and the comparison only the rest.
print("Training, for about half a minute...")
policy = ranlab.train(cell, start="learned", rounds=ROUNDS, progress=False)
print(ranlab.compare(cell, {"trained": policy, "pretrained": "learned"}, episodes=EPISODES))
ranlab.export(policy, "scheduler.onnx", scenario=cell, overwrite=True)

# From here on, only ONNX Runtime is needed. User 0 has the end of a frame to send, and user 1
# downloads. Of three RBGs, a retransmission holds the last.
slot = {
    "rate_mbps": [[0.6, 0.1, 0.3], [0.3, 0.7, 0.3]], "cqi": [[13, 3, 8], [8, 14, 8]],
    "free": [True, True, False], "active": [True, True], "eligible": [True, True],
    "average_mbps": [1.5, 2.0], "window_mbps": [1.5, 2.0], "gbr_mbps": [0, 0], "loss_rate": [0, 0],
    "queue_bits": [500, 2**24], "hol_bits": [500, 2**24], "hol_delay_ms": [10, 0],
    "packets_per_s": [30, 0], "has_deadline": [True, False], "delay_budget_ms": [30, 0],
    "slot_ms": 1,
}  # fmt: skip
model = onnxruntime.InferenceSession("scheduler.onnx")
dtypes = {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(bool)": bool}
feed = {port.name: np.array(slot[port.name], dtypes[port.type]) for port in model.get_inputs()}
print("First in line for each RBG (-1 is nobody):", *model.run(["best_user"], feed))
