"""Train Stable-Baselines3's PPO to schedule a cell, and test it on episodes that it never met.

pip install stable-baselines3
python examples/stable_baselines.py [ACTION [STEPS]]
"""

import sys
from collections.abc import Callable

import gymnasium
import numpy as np
import pandas as pd
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import ranlab

NAME, SCENARIO, EPISODES = "ranlab/Scheduling-v0", "mixed-qos", 32
METRICS = ["score", "deadline_miss_rate", "best_effort_mbps"]


def train(action: str, steps: int) -> PPO:
    envs = make_vec_env(lambda: gymnasium.make(NAME, scenario=SCENARIO, action=action), 8, seed=0)
    # Rewards add up to the score, so each is tiny, and PPO's critic needs them rescaled. A grant
    # pays off within a delay budget, so a short horizon loses nothing and keeps the noise down.
    envs = VecNormalize(envs, norm_obs=False, gamma=0.9)
    agent = PPO("MlpPolicy", envs, gamma=0.9, n_steps=256, batch_size=256, n_epochs=5, seed=0)
    return agent.learn(steps)


def play(envs: gymnasium.vector.VectorEnv, choose: Callable) -> pd.DataFrame:
    """The episodes of `ranlab compare --seed 0`, all at once."""
    observations, info = envs.reset(seed=0)
    while "metrics" not in info:
        observations, *_, info = envs.step(choose(observations))
    return pd.DataFrame(info["metrics"])[METRICS]


def main(action: str = "rule", steps: str = "100_000") -> None:
    agent = train(action, int(steps))
    envs = gymnasium.make_vec(NAME, EPISODES, scenario=SCENARIO, action=action, split="evaluation")
    envs.action_space.seed(0)
    results = {
        "PPO": play(envs, lambda seen: agent.predict(seen, deterministic=True)[0]),
        "random actions": play(envs, lambda seen: envs.action_space.sample()),
    }
    rules = ranlab.compare(SCENARIO, ["pf", "exp-rule"], episodes=EPISODES).tables["episodes"]
    for rule, table in rules[rules.group == "all"].groupby("policy"):
        results[rule] = table.set_index("episode")[METRICS]

    summary = pd.DataFrame({name: table.mean() for name, table in results.items()}).T
    leads = pd.DataFrame({name: results["PPO"].score - t.score for name, t in results.items()})
    summary["PPO's lead"], summary["± (95%)"] = leads.mean(), 2.04 * leads.std() / np.sqrt(EPISODES)
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
