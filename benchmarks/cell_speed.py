"""Slots per CPU second, ours beside Sionna SYS, in one run.

    python benchmarks/cell_speed.py PEER_PYTHON

PEER_PYTHON is the Python of an environment made from peers/requirements.txt.
"""

import json
import sys

from harness import PEERS, print_table, rollout_speed, run_json


def main(peer_python: str) -> None:
    def sionna(batch: int) -> float:
        command = peer_python, PEERS / "sionna_cell.py", "speed", "--batch", batch
        return run_json(*command, one_core=True)["slots_per_cpu_s"]

    peer = {batch: sionna(batch) for batch in (1, 64, 256, 1024)}
    rows = [[f"Sionna, batch {batch}", "1", f"{rate:,.0f}", "", ""] for batch, rate in peer.items()]
    for scenario, episodes in ("full-buffer", 64), ("mixed-qos", 64), ("full-buffer", 1):
        against = peer[1] if episodes == 1 else max(peer.values())
        for one_core in True, False:
            ours = run_json(
                sys.executable, __file__, "--ours", scenario, episodes, one_core=one_core
            )
            cpu, wall = ours["slots_per_cpu_s"], ours["slots_per_wall_s"]
            figures = f"{cpu:,.0f}", f"{wall:,.0f}", f"{cpu / against:.1f}x"
            rows.append([f"ranlab {scenario}, {episodes}", "1" if one_core else "all", *figures])
    print_table(["Workload, episodes", "Cores", "Per CPU s", "Per wall s", "Ratio"], rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--ours", scenario, episodes]:
            print(json.dumps(rollout_speed(scenario, int(episodes))))
        case [peer_python]:
            main(peer_python)
        case _:
            sys.exit(__doc__)
