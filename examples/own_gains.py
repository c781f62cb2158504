"""Allocate power for your own gain matrices, and compare policies on a file of them."""

import numpy as np

import ranlab

SLOTS, LINKS, EPISODES = 500, 8, 16
NOISE_W, PEAK_W, BUDGET_W = 1e-13, 0.2, 0.2

# Made-up 50 m links in a 400 m square. gains[slot, i, j] is from transmitter j to receiver i.
rng = np.random.default_rng(0)
senders = rng.uniform(0, 400, LINKS) + 1j * rng.uniform(0, 400, LINKS)
receivers = senders + 50 * np.exp(2j * np.pi * rng.random(LINKS))
distance_m = abs(receivers[:, None] - senders)
gains = 1e-3 * distance_m**-3.5 * rng.exponential(size=(SLOTS, LINKS, LINKS))

for policy, budget in [("full", None), ("wmmse", None), ("learned", None), ("learned", BUDGET_W)]:
    watts = ranlab.power.allocate(gains, policy, noise=NOISE_W, max_power=PEAK_W, budget=budget)
    sum_rate = ranlab.power.rates(gains, watts, noise=NOISE_W).sum(axis=1).mean()
    label = f"{policy}, on a budget" if budget else policy
    print(f"{label:21}{sum_rate:5.1f} bit/s/Hz for {watts.sum(axis=1).mean():.2f} W")

# From a file, with intervals and a report. To repeat it: ranlab compare own-gains/scenario.toml
np.save("gains.npy", gains)
channel = {"model": "file", "path": "gains.npy"}
scenario = {"problem": "power", "noise": NOISE_W, "max_power": PEAK_W, "channel": channel}
policies = ["full", "wmmse", "learned"]
result = ranlab.compare(scenario, policies, episodes=EPISODES, out="own-gains", overwrite=True)
print(f"\n{result}")
