"""PF's throughput on `full-buffer`, ours beside Sionna SYS, with the same mean SNRs.

python benchmarks/cell_throughput.py PEER_PYTHON
"""

import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
from harness import PEERS, print_table, run_json
from scipy import stats

import ranlab
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.scenarios import load_case

EPISODES = 32
# Sionna has no retransmissions and no cap on users, and its feedback takes one slot.
LIKE_SIONNA = {
    "cell.harq_retransmissions": 0,
    "cell.harq_rtt_slots": 1,
    "cell.max_users_per_slot": 20,
}


def mean_snr_db() -> np.ndarray:
    case = load_case("full-buffer")
    simulator = jax.device_put(case.problem.setup(case.scenario, None).simulator)
    state = simulator.reset(episode_keys(0, Split.EVALUATION, 0, EPISODES))
    channel = simulator.cell.channels.at(state.users.noise, state.users.tracks, state.slot)
    return 10 * np.log10(channel.mean_snr).T


def main(peer_python: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "snr.npy"), mean_snr_db())
        command = peer_python, PEERS / "sionna_cell.py", "throughput"
        peer = run_json(*command, "--snr-db", Path(folder, "snr.npy"))
    theirs = np.array(peer["episode_mbps"])
    rows = [["Sionna", f"{theirs.mean():.2f}", f"{peer['bler']['mean']:.1%}", ""]]
    for name, overrides in ("ranlab, like for like", LIKE_SIONNA), ("ranlab, its defaults", {}):
        result = ranlab.compare("full-buffer", ["pf"], episodes=EPISODES, overrides=overrides)
        ours = result.tables["episodes"].query("group == 'all'")
        low, high = (
            stats.ttest_rel(ours.throughput_mbps, theirs).confidence_interval() / theirs.mean()
        )
        gap = f"{(low + high) / 2:+.1%} ({low:+.1%} to {high:+.1%})"
        rows.append([name, f"{ours.throughput_mbps.mean():.2f}", f"{ours.bler.mean():.1%}", gap])
    print_table(["Simulator", "Mbit/s", "BLER", "Paired difference, 95%"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
