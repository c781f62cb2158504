"""How a slot's cost grows with the users and the RBGs.

python benchmarks/cell_scaling.py
"""

from harness import print_table, rollout_speed

WIDE = {"cell.bandwidth_mhz": 100, "cell.scs_khz": 30, "duration_s": 0.2}


def main() -> None:
    rows = []
    for allocation in "rbg", "prb":
        for users in 25, 50, 100, 200:
            overrides = WIDE | {"cell.allocation": allocation, "users.download.count": users}
            slot_us = 1e6 / rollout_speed("full-buffer", 64, overrides)["slots_per_cpu_s"]
            rows.append([allocation, str(users), f"{slot_us:.1f}", f"{slot_us / users:.2f}"])
    print_table(["Allocation on 273 PRBs", "Users", "CPU µs per slot", "Per user"], rows)


if __name__ == "__main__":
    main()
