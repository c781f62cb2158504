"""Stable-Baselines3's PPO on `ranlab/Scheduling-v0`, to set its speed beside ours.

Runs in an environment with torch, stable-baselines3 and ranlab, and prints one JSON object:

    python sb3_ppo.py ROUNDS '{"n_envs": 1, "n_steps": 2048, "batch_size": 64}'

It gets every advantage that leaves the algorithm alone: one thread, no wrappers, no logging, no
checks of its distributions' arguments, and the natively batched environment.
"""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

ENVIRONMENT = "ranlab:ranlab/Scheduling-v0"


class Batched(VecEnv):
    """Gymnasium resets a batch in the step after its last. Stable-Baselines3 wants it at once."""

    def __init__(self, count: int) -> None:
        self.batch = gymnasium.make_vec(ENVIRONMENT, count)
        super().__init__(count, self.batch.single_observation_space, self.batch.single_action_space)

    def reset(self) -> np.ndarray:
        return self.batch.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        seen, reward, _, truncated, _ = self.batch.step(self.actions)
        if not truncated.any():
            return seen, reward, truncated, [{} for _ in seen]
        infos = [{"terminal_observation": last, "TimeLimit.truncated": True} for last in seen]
        return self.batch.reset()[0], reward, truncated, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.batch, attr_name)] * self.num_envs

    def _unused(self, *_: Any) -> Any:
        raise NotImplementedError

    close = set_attr = env_method = env_is_wrapped = _unused


def speed(rounds: int, n_envs: int, **settings: Any) -> dict[str, Any]:
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    began = time.process_time()
    if n_envs == 1:
        episodes: VecEnv = DummyVecEnv([lambda: gymnasium.make(ENVIRONMENT).unwrapped])
    else:
        episodes = Batched(n_envs)
    episodes.reset()
    while not episodes.step(np.zeros(n_envs, int))[2].any():
        pass  # The end of an episode compiles too.
    model = stable_baselines3.PPO("MlpPolicy", episodes, seed=0, device="cpu", **settings)
    setup_s = time.process_time() - began

    seconds = []
    for _ in range(rounds):
        began = time.process_time()
        model.learn(n_envs * model.n_steps, reset_num_timesteps=False)
        seconds.append(time.process_time() - began)
    return {
        "round_cpu_s": seconds,
        "setup_s": setup_s,
        "work": {
            "steps": model.num_timesteps,
            "updates": int(next(iter(model.policy.optimizer.state.values()))["step"]),
            "weights": sum(weights.numel() for weights in model.policy.parameters()),
        },
    }


if __name__ == "__main__":
    print(json.dumps(speed(int(sys.argv[1]), **json.loads(sys.argv[2]))))
