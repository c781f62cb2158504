"""The `full-buffer` cell built from Sionna SYS, to set its speed and throughput beside ours.

Runs in an environment of its own (see requirements.txt) and prints one JSON object:

    python sionna_cell.py speed --batch 256
    python sionna_cell.py throughput --snr-db snr.npy

Sionna sees one resource element per RBG, which is its cheapest grid, while transport blocks are
sized for all 528. It has no HARQ retransmissions, CQI quantisation, queues or cap on users per
slot: a failed block is lost, and its NACK reaches link adaptation in the next slot.
"""

import argparse
import json
import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import stats
from sionna.phy import config
from sionna.phy.channel import cir_to_ofdm_channel
from sionna.phy.channel.tr38901 import TDL
from sionna.phy.nr.utils import decode_mcs_index
from sionna.sys import (
    EESM,
    InnerLoopLinkAdaptation,
    OuterLoopLinkAdaptation,
    PFSchedulerSUMIMO,
    PHYAbstraction,
)
from torch import Tensor

USERS = 20
RBGS = 13
RBG_HZ = 4 * 12 * 15e3
RE_PER_RBG = 4 * 132
SLOT_S = 1e-3
SNR_RANGE_DB = (0, 25)
PF_WINDOW_SLOTS = 100
BLER_TARGET = 0.1
OLLA_STEP_DB = 0.5
WARM_UP_SLOTS = 100
PDSCH_TABLE_1 = {"mcs_table_index": 1, "mcs_category": 1}
NACK, IDLE = 0, -1


class Cell:
    """A batch of cells: PF per RBG, outer-loop link adaptation, EESM and block errors."""

    def __init__(self, batch: int, users: int, olla_step_db: float = OLLA_STEP_DB) -> None:
        self.eesm = EESM()
        self.phy = PHYAbstraction()
        self.scheduler = PFSchedulerSUMIMO(
            users, RBGS, num_ofdm_sym=1, batch_size=batch, beta=1 - 1 / PF_WINDOW_SLOTS
        )
        self.olla = OuterLoopLinkAdaptation(
            self.phy, users, bler_target=BLER_TARGET, delta_up=olla_step_db, batch_size=batch
        )
        self.bits = torch.zeros(batch, users, dtype=torch.int32)
        self.feedback = torch.full((batch, users), IDLE, dtype=torch.int32)
        self.mcs = torch.zeros(batch, users, dtype=torch.int32)
        self.sinr_eff = torch.zeros(batch, users)

    def step(self, sinr: Tensor, rate: Tensor, reported_sinr: Tensor | None = None) -> None:
        """Run one slot. All arguments are [batch, rbgs, users], and SINRs are linear.

        Link adaptation reads `reported_sinr` on the granted RBGs. Without it, it reuses the
        effective SINR of the user's last block, which saves Sionna one EESM pass.
        """
        granted = self.scheduler(self.bits, rate[:, None])
        n_re = RE_PER_RBG * granted.sum(dim=(1, 2, 4), dtype=torch.int32)

        def effective(sinr: Tensor, mcs: Tensor) -> Tensor:
            return self.eesm(sinr[:, None, :, :, None] * granted, mcs, **PDSCH_TABLE_1)

        # EESM's β depends on the MCS that is about to be chosen; the user's last one stands in.
        expected = self.sinr_eff if reported_sinr is None else effective(reported_sinr, self.mcs)
        mcs = self.olla(n_re, self.feedback, expected, **PDSCH_TABLE_1)
        self.bits, self.feedback, self.sinr_eff, *_ = self.phy(
            mcs,
            sinr_eff=effective(sinr, mcs),
            num_allocated_re=n_re,
            check_mcs_index_validity=False,
            **PDSCH_TABLE_1,
        )
        self.mcs = torch.where(n_re > 0, mcs, self.mcs)


def faded_sinr(snr_db: np.ndarray, slots: int) -> Tensor:
    """Linear SINR [slots, episodes, rbgs, users] under Rayleigh fading about each mean SNR."""
    # Of the three Rayleigh profiles, B correlates RBGs most like our exponential one.
    tdl = TDL("B", delay_spread=300e-9, carrier_frequency=3.5e9, min_speed=3 / 3.6)
    centres_hz = RBG_HZ * (torch.arange(RBGS) - RBGS // 2)
    episodes = []
    # One episode at a time, because TDL holds every sinusoid of every tap in memory.
    for snr in torch.tensor(10 ** (snr_db / 10), dtype=torch.float32):
        response = cir_to_ofdm_channel(centres_hz, *tdl(len(snr), slots, 1 / SLOT_S))
        gain = response.abs().square().reshape(len(snr), slots, RBGS)
        episodes.append(gain.permute(1, 2, 0) * snr)
    return torch.stack(episodes, dim=1)


def speed(args: argparse.Namespace) -> dict[str, Any]:
    """Slots per second, with the channel, its Shannon rates and compilation left untimed."""
    snr_db = config.np_rng.uniform(*SNR_RANGE_DB, (args.batch, USERS))
    # A short loop of channels stays in the CPU's cache, which favours Sionna.
    channel = [(sinr.clone(), torch.log2(1 + sinr)) for sinr in faded_sinr(snr_db, slots=16)]
    step: Callable[..., None] = Cell(args.batch, USERS).step
    if not args.eager:
        # The C++ wrapper takes Python out of the step, which matters most to a single cell.
        step = torch.compile(step, fullgraph=True, dynamic=False, options={"cpp_wrapper": True})

    def run_for(seconds: float) -> tuple[int, float, float]:
        steps, cpu_start_s, wall_start_s = 0, time.process_time(), time.perf_counter()
        while time.perf_counter() - wall_start_s < seconds:
            for sinr, rate in channel:
                step(sinr, rate)
            steps += len(channel)
        cpu_s, wall_s = time.process_time() - cpu_start_s, time.perf_counter() - wall_start_s
        return steps * args.batch, cpu_s, wall_s

    *_, compile_s = run_for(0.1)
    run_for(0.5)
    with torch.compiler.set_stance("fail_on_recompile"):
        slots, cpu_s, wall_s = run_for(args.seconds)
    return {
        "batch": args.batch,
        "compiled": not args.eager,
        "slots": slots,
        "slots_per_cpu_s": slots / cpu_s,
        "slots_per_wall_s": slots / wall_s,
        "compile_s": compile_s,
    }


def supported_rate(phy: PHYAbstraction, sinr: Tensor) -> Tensor:
    """Bits per resource element at the highest MCS that meets the BLER target on one RBG."""
    n_re = torch.full_like(sinr, RE_PER_RBG, dtype=torch.int32)
    choose_mcs = InnerLoopLinkAdaptation(phy, bler_target=BLER_TARGET)
    mcs = choose_mcs(sinr_eff=sinr, num_allocated_re=n_re, **PDSCH_TABLE_1)
    order, code_rate = decode_mcs_index(mcs, table_index=1, is_pusch=False)
    return order * code_rate


def throughput(args: argparse.Namespace) -> dict[str, Any]:
    """Cell throughput under PF when the base station knows the channel only from reports."""
    if args.snr_db:
        snr_db = np.load(args.snr_db)
    else:
        snr_db = config.np_rng.uniform(*SNR_RANGE_DB, (args.episodes, USERS))
    cell = Cell(*snr_db.shape, olla_step_db=args.olla_step_db)
    # The channel starts `csi_delay` slots early, so that a report is there for the first slot.
    sinr = faded_sinr(snr_db, args.csi_delay + WARM_UP_SLOTS + args.slots)
    bits, feedback = [], []
    for slot, current in enumerate(sinr[args.csi_delay :]):
        if slot % args.csi_period == 0:
            reported = sinr[slot]
            shannon = args.pf_rate == "shannon"
            rate = torch.log2(1 + reported) if shannon else supported_rate(cell.phy, reported)
        cell.step(current, rate, reported)
        bits.append(cell.bits.numpy())
        feedback.append(cell.feedback.numpy())

    user_mbps = np.mean(bits[WARM_UP_SLOTS:], axis=0) / SLOT_S / 1e6
    cell_mbps = user_mbps.sum(axis=1)
    scored = np.array(feedback[WARM_UP_SLOTS:])
    sent = (scored != IDLE).sum(axis=(0, 2))
    return {
        "episodes": len(snr_db),
        "throughput_mbps": interval(cell_mbps),
        "bler": interval((scored == NACK).sum(axis=(0, 2)) / sent),
        "users_per_slot": sent.mean() / args.slots,
        "episode_mbps": cell_mbps.tolist(),
        "user_mbps": user_mbps.tolist(),
    }


def interval(per_episode: np.ndarray) -> dict[str, float | None]:
    """The mean and its 95% Student interval, which one episode leaves undefined."""
    mean = per_episode.mean()
    if len(per_episode) < 2:
        return {"mean": mean, "low": None, "high": None}
    low, high = stats.t.interval(0.95, len(per_episode) - 1, mean, stats.sem(per_episode))
    return {"mean": mean, "low": low, "high": high}


def parse_args() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--threads", type=int, default=1, help="one is best per CPU second")
    common.add_argument("--seed", type=int, default=0)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    modes = parser.add_subparsers(required=True)

    mode = modes.add_parser("speed", parents=[common], help=speed.__doc__)
    mode.set_defaults(measure=speed)
    mode.add_argument("--batch", type=int, default=256, help="cells stepped together")
    mode.add_argument("--seconds", type=float, default=3.0, help="length of the timed section")
    mode.add_argument("--eager", action="store_true", help="skip torch.compile")

    mode = modes.add_parser("throughput", parents=[common], help=throughput.__doc__)
    mode.set_defaults(measure=throughput)
    mode.add_argument("--snr-db", type=Path, help=".npy file of mean SNRs, [episodes, users]")
    mode.add_argument("--episodes", type=int, default=32, help="used without --snr-db")
    mode.add_argument("--slots", type=int, default=2000, help="scored slots per episode")
    mode.add_argument("--csi-period", type=int, default=5, help="slots between reports")
    mode.add_argument("--csi-delay", type=int, default=2, help="slots until a report arrives")
    mode.add_argument("--olla-step-db", type=float, default=OLLA_STEP_DB, help="after a NACK")
    mode.add_argument(
        "--pf-rate",
        choices=["mcs", "shannon"],
        default="mcs",
        help="PF's numerator: the rate of the supported MCS, or log2(1 + SINR)",
    )
    return parser.parse_args()


def main() -> None:
    args = parse_args()
    config.device, config.seed = "cpu", args.seed
    torch.set_num_threads(args.threads)
    with torch.no_grad():
        result = args.measure(args)
    versions = {name: version(name) for name in ("sionna-no-rt", "torch")}
    versions["python"] = platform.python_version()
    print(json.dumps(result | {"threads": args.threads, "versions": versions}))


if __name__ == "__main__":
    main()
