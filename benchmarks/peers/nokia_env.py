"""Slots per second of TimeFreqResourceAllocation-v0, stepped from Python, as JSON.

Run it with a Python that can import `wireless`, from github.com/nokia/wireless-suite.
"""

import json
import time

import numpy as np
from wireless.envs import TimeFreqResourceAllocationV0

SECONDS = 3


def main() -> None:
    # Its default size, without Gym's wrappers. A step gives out one PRB.
    env = TimeFreqResourceAllocationV0(n_ues=32, n_prbs=25)
    env.seed(0)
    env.reset()
    actions = np.random.default_rng(0).integers(env.K, size=(100, env.Nf))
    slots, cpu_s, wall_s = 0, time.process_time(), time.perf_counter()
    while time.perf_counter() - wall_s < SECONDS:
        for action in actions.ravel().tolist():
            if env.step(action)[2]:
                env.reset()
        slots += len(actions)
    speed = {
        "slots_per_cpu_s": slots / (time.process_time() - cpu_s),
        "slots_per_wall_s": slots / (time.perf_counter() - wall_s),
    }
    print(json.dumps(speed))


if __name__ == "__main__":
    main()
