"""A policy's score on Nokia's own TimeFreqResourceAllocation-v0, by the benchmark's procedure.

The package `wireless` (wireless-suite) and `gym` must be importable.
"""

import argparse
import io
import statistics
import time
from contextlib import redirect_stdout

import jax
import numpy as np
from wireless.envs import TimeFreqResourceAllocationV0

from ranlab.experiment.policies import resolve
from ranlab.problems.nokia_tfra.adapter import Agent
from ranlab.problems.nokia_tfra.problem import NOKIA_TFRA


def signed(reward: int) -> int:
    """Under NumPy 2 the original negates an unsigned sum, which wraps round."""
    return (int(reward) + 2**63) % 2**64 - 2**63


def play(agent: Agent, seed: int, steps: int) -> tuple[float, int, float]:
    """One episode's mean reward, its overflows, and the agent's CPU seconds per call."""
    # The other defaults are the benchmark's, but this one is 32.
    environment = TimeFreqResourceAllocationV0(buffer_max_size=8, t_max=steps)
    environment.seed(seed)
    agent.seed(seed)
    state, reward, done = environment.reset(), 0, False
    total, agent_s = 0, 0.0
    # The original prints a line per overflow.
    with redirect_stdout(io.StringIO()) as printed, np.errstate(over="ignore"):
        while not done:
            began = time.process_time()
            action = agent.act(state, reward, done)
            agent_s += time.process_time() - began
            state, reward, done, _ = environment.step(action)
            reward = signed(reward)
            total += reward
    return total / steps, printed.getvalue().count("\n"), agent_s / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", help="as for `ranlab compare --policy`")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(16))
    parser.add_argument("--steps", type=int, default=65_536)
    options = parser.parse_args()
    # Handing so small a computation to another thread takes longer than doing it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    agent = Agent(resolve(NOKIA_TFRA, [options.policy])[options.policy].policy)
    scores = []
    for seed in options.seeds:
        score, overflows, call_s = play(agent, seed, options.steps)
        scores.append(score)
        print(f"seed {seed}: {score:.2f}, {overflows} overflows, {call_s * 1e6:.0f} µs a call")
    error = statistics.stdev(scores) / len(scores) ** 0.5 if len(scores) > 1 else float("nan")
    print(f"{options.policy}: {statistics.mean(scores):.1f} ± {error:.1f} (standard error)")


if __name__ == "__main__":
    main()
