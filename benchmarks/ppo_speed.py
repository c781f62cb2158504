"""PPO's steps per CPU second, ours beside Stable-Baselines3's, in one run.

    python benchmarks/ppo_speed.py PEER_PYTHON

PEER_PYTHON is the Python of an environment with torch, stable-baselines3 and ranlab. Both train
two 64 × 64 perceptrons on `ranlab/Scheduling-v0` with the same settings, on one core. A figure is
that of the median round. Setting up, which is mostly compilation, is timed apart.
"""

import json
import statistics
import sys
import time
from typing import Any

from harness import PEERS, print_table, run_json

ROUNDS = 5
WORKLOADS = {
    "Defaults": {"n_envs": 1, "n_steps": 2048, "batch_size": 64},
    "Batched": {"n_envs": 64, "n_steps": 128, "batch_size": 512},
}


def speed(rounds: int, **settings: Any) -> dict[str, Any]:
    import jax
    import optax

    from ranlab.core.seeds import Split
    from ranlab.experiment.scenarios import load_case
    from ranlab.learning.ppo import PPO, Settings

    began = time.process_time()
    case = load_case("mixed-qos", None)
    ppo = PPO(case.problem.environment(case.scenario, Split.TRAINING), Settings(**settings))
    state = ppo.start()
    jax.block_until_ready(ppo.advance(state, 0))
    setup_s = time.process_time() - began

    seconds, steps = [], 0
    for number in range(rounds):
        began = time.process_time()
        state, more = jax.block_until_ready(ppo.advance(state, number))
        seconds.append(time.process_time() - began)
        steps += more
    return {
        "round_cpu_s": seconds,
        "setup_s": setup_s,
        "work": {
            "steps": steps,
            "updates": int(optax.tree.get(state.optimiser, "count")),
            "weights": optax.tree.size(state.model),
        },
    }


def main(peer_python: str) -> None:
    rows = []
    for name, settings in WORKLOADS.items():
        arguments = ROUNDS, json.dumps(settings)
        peer = run_json(peer_python, PEERS / "sb3_ppo.py", *arguments, one_core=True)
        ours = run_json(sys.executable, __file__, "--ours", *arguments, one_core=True)
        if ours["work"] != peer["work"]:
            sys.exit(f"The work differs: ours is {ours['work']}, and the peer's {peer['work']}.")
        steps, updates = (ours["work"][count] // ROUNDS for count in ("steps", "updates"))
        peer_rate, rate = (steps / statistics.median(run["round_cpu_s"]) for run in (peer, ours))
        figures = f"{peer_rate:,.0f}", f"{rate:,.0f}", f"{rate / peer_rate:.1f}x"
        setup = f"{peer['setup_s']:.0f}, {ours['setup_s']:.0f}"
        rows.append([name, *map(str, settings.values()), str(updates), *figures, setup])
    columns = "Updates a round", "SB3 per CPU s", "ranlab per CPU s", "Ratio", "Setup s, each"
    print_table(["Settings", *WORKLOADS["Defaults"], *columns], rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--ours", rounds, settings]:
            print(json.dumps(speed(int(rounds), **json.loads(settings))))
        case [peer_python]:
            main(peer_python)
        case _:
            sys.exit(__doc__)
