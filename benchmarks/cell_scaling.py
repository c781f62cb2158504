"""How time and memory grow, and what a user waits for at the command line.

python benchmarks/cell_scaling.py
"""

import os
import subprocess
import sys
import tempfile
import time

from harness import print_table, rollout_speed

WIDE = {"cell.bandwidth_mhz": 100, "cell.scs_khz": 30, "duration_s": 0.2}


def command_line(cache: str, *arguments: str) -> list[str]:
    """Wall time and peak memory of one command, in a new process."""
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        child = subprocess.Popen(
            [sys.executable, "-m", "ranlab", *arguments],
            cwd=folder,
            env=os.environ | {"XDG_CACHE_HOME": cache},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"ranlab {' '.join(arguments)} failed")
    return [
        " ".join(arguments),
        f"{time.perf_counter() - began:.1f}",
        f"{usage.ru_maxrss / 1024:.0f}",
    ]


def main() -> None:
    one_policy = "compare", "mixed-qos", "--policy", "pf", "--set"
    with tempfile.TemporaryDirectory() as cache:
        commands = [
            ("--help",),
            ("compare", "mixed-qos"),
            ("compare", "mixed-qos"),
            ("compare", "mixed-qos", "--tune"),
            (*one_policy, "duration_s=2"),
            (*one_policy, "duration_s=20"),
            (*one_policy, "duration_s=100"),
        ]
        rows = [command_line(cache, *command) for command in commands]
    print_table(["ranlab ... (in order, from an empty cache)", "Seconds", "Peak MB"], rows)

    rows = []
    for allocation in "rbg", "prb":
        for users in 25, 50, 100, 200:
            overrides = WIDE | {"cell.allocation": allocation, "users.download.count": users}
            slot_us = 1e6 / rollout_speed("full-buffer", 64, overrides)["slots_per_cpu_s"]
            rows.append([allocation, str(users), f"{slot_us:.1f}", f"{slot_us / users:.2f}"])
    print_table(["Allocation on 273 PRBs", "Users", "CPU µs per slot", "Per user"], rows)


if __name__ == "__main__":
    main()
