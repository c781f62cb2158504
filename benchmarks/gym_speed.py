"""Slots per second through Gymnasium, beside Nokia's wireless-suite and the compiled rollout.

    python benchmarks/gym_speed.py PEER_PYTHON

PEER_PYTHON is a Python that can import `wireless`, from github.com/nokia/wireless-suite.
Each measurement has a process of its own, on one core.
"""

import itertools
import json
import sys
import time

from harness import PEERS, print_table, rollout_speed, run_json

SCENARIO = "mixed-qos"
FORMS = "rule", "weights", "shares", "priority", "rbg"
BATCH = 256


def gym_speed(action: str, episodes: int) -> dict[str, float]:
    """Whole episodes of random actions, with their resets and metrics, as a user would run them."""
    import gymnasium

    from ranlab.experiment.scenarios import load_case

    settings = {"id": "ranlab/Scheduling-v0", "scenario": SCENARIO, "action": action}
    if episodes == 1:
        env = gymnasium.make(**settings)
    else:
        env = gymnasium.make_vec(**settings, num_envs=episodes)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(50)]
    slots_per_episode = load_case(SCENARIO).scenario.total_slots

    def play() -> int:
        env.reset()
        for choice in itertools.cycle(actions):
            if "metrics" in env.step(choice)[-1]:
                break
        return slots_per_episode * episodes

    env.reset(seed=0)
    play()  # Whatever is compiled on first use
    slots, cpu_s, wall_s = 0, time.process_time(), time.perf_counter()
    while time.perf_counter() - wall_s < 3:
        slots += play()
    return {
        "slots_per_cpu_s": slots / (time.process_time() - cpu_s),
        "slots_per_wall_s": slots / (time.perf_counter() - wall_s),
    }


def main(peer_python: str) -> None:
    def ours(*arguments: object) -> dict[str, float]:
        return run_json(sys.executable, __file__, *arguments, one_core=True)

    def row(label: str, speed: dict[str, float], against: dict[str, float]) -> list[str]:
        cpu, wall = speed["slots_per_cpu_s"], speed["slots_per_wall_s"]
        return [label, f"{cpu:,.0f}", f"{wall:,.0f}", f"{cpu / against['slots_per_cpu_s']:.2f}x"]

    nokia = run_json(peer_python, PEERS / "nokia_env.py", one_core=True)
    rows = [row("Nokia wireless-suite", nokia, nokia)]
    rows += [row(f"make, {form}", ours("--gym", form, 1), nokia) for form in FORMS]
    rollout = ours("--rollout")
    rows += [row(f"Compiled rollout, {BATCH}", rollout, rollout)]
    rows += [
        row(f"make_vec, {form}, {BATCH}", ours("--gym", form, BATCH), rollout) for form in FORMS
    ]
    print_table(["Workload", "Slots per CPU s", "Per wall s", "Ratio"], rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--gym", form, episodes]:
            print(json.dumps(gym_speed(form, int(episodes))))
        case ["--rollout"]:
            print(json.dumps(rollout_speed(SCENARIO, BATCH)))
        case [peer_python]:
            main(peer_python)
        case _:
            sys.exit(__doc__)
