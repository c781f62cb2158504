"""Pick a Wi-Fi channel from late throughput reports, through a restart and a new neighbour."""

from collections import deque

import numpy as np

from ranlab.bandits import Bandit

ROUNDS, DELAY_ROUNDS = 1500, 30  # Rounds in each of the three acts, and how late a report comes.
CHANNELS, PEAK_MBPS = [36, 40, 44, 48, 149, 153], 100

rng = np.random.default_rng(0)
mean_mbps = np.array([22, 35, 62, 47, 15, 30])  # Made up, and hidden from the bandit.
reports = deque()  # Still on their way. A saved bandit does not hold these.


def play(bandit: Bandit, act: str) -> None:
    arms = []
    for _ in range(ROUNDS):
        arms.append(arm := bandit.select())
        # A reward outside reward_range is refused, so clip what you measure.
        reports.append((arm, np.clip(rng.normal(mean_mbps[arm], 8), 0, PEAK_MBPS)))
        if len(reports) > DELAY_ROUNDS:
            bandit.update(*reports.popleft())
    favourite, earned = CHANNELS[np.bincount(arms).argmax()], mean_mbps[arms].mean()
    print(f"{act:25}mostly channel {favourite}, {earned:.1f} of {mean_mbps.max()} Mbit/s")


bandit = Bandit("auto", arms=len(CHANNELS), reward_range=(0, PEAK_MBPS), seed=0)
play(bandit, "From scratch:")

bandit.save("channels.safetensors")
bandit = Bandit.load("channels.safetensors")
play(bandit, "After a restart:")

mean_mbps[CHANNELS.index(44)] = 12
play(bandit, "With a neighbour on 44:")
