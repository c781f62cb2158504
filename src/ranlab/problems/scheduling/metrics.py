"""The metrics, and the tables that a batch of episodes adds to a comparison."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ranlab.core.problem import Metric
from ranlab.core.schema import EVERYONE
from ranlab.problems.scheduling import score
from ranlab.problems.scheduling.cell.adaptation import UPLINK
from ranlab.problems.scheduling.objectives import NGMN_POINTS
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.score import mean_over, ratio
from ranlab.problems.scheduling.simulator import Scheduling
from ranlab.problems.scheduling.tally import BIN_DELAY_SLOTS, Tally, delay_bin
from ranlab.radio.fairness import jain_index

Columns = dict[str, np.ndarray]


def _share(label: str, meaning: str, format: str = ".1%", **rest: Any) -> Metric:
    return Metric(label, meaning, format, bounds=(0, 1), **rest)


METRICS = {
    "score": Metric(
        "Score", "The scenario's objective.", ".4f", bounds=(-math.inf, math.inf), headline=True
    ),
    "throughput_mbps": Metric(
        "Throughput (Mbit/s)", "Bits delivered per second.", ".2f", headline=True
    ),
    "best_effort_mbps": Metric(
        "Best effort (Mbit/s)",
        "The geometric mean of the full-buffer users' throughputs.",
        ".2f",
        headline=True,
    ),
    "deadline_miss_rate": _share(
        "Deadline misses",
        "Each user's share of packets not wholly delivered within the budget, averaged over users.",
        format=".2%",
        better="lower",
        headline=True,
    ),
    "satisfied_user_share": _share(
        "Satisfied users", "Users with a budget who get 99% of packets on time.", headline=True
    ),
    "delay_p99_ms": Metric(
        "Delay p99 (ms)",
        "The 99th percentile over packets. One that misses its deadline counts as its budget.",
        ".1f",
        "lower",
        headline=True,
    ),
    "jain_index": _share(
        "Jain index", "Fairness of the users' throughputs.", format=".3f", headline=True
    ),
    "bler": _share("BLER", "First transmissions that fail.", better=None),
    "delay_mean_ms": Metric("Mean delay (ms)", "Over delivered packets.", ".2f", "lower"),
    "loss_rate": _share(
        "Packet loss",
        "Each user's share of packets late, crowded out or lost by HARQ, averaged over users.",
        format=".2%",
        better="lower",
    ),
    "decodable_frame_share": _share(
        "Decodable frames", "XR frames on time, along with all that they depend on."
    ),
    "offered_mbps": Metric("Offered (Mbit/s)", "Arrivals, full buffers aside.", ".2f", None),
    "throughput_p5_mbps": Metric(
        "Edge rate (Mbit/s)", "The 5th percentile of the users' throughputs.", ".3f"
    ),
    "ngmn_fair": _share(
        "NGMN fair",
        "Episodes in which at most a share x of users get below x times the mean rate, for x of "
        "0.1, 0.2 and 0.5. Only full buffers are compared, where there are any.",
    ),
    "resource_share": _share("Resources", "Downlink PRBs taken by new grants.", better=None),
    "punctured_share": _share(
        "Punctured", "The part of the granted RBGs that mini-slots took away.", better=None
    ),
    "throughput_met_share": _share(
        "Throughput met", "Slots in which every grant carries near the best rate on its RBGs."
    ),
    "fairness_met_share": _share("Fairness met", "Slots in which the average rates are NGMN fair."),
    "gbr_met_share": _share(
        "GBR met", "Slots in which every backlogged user has its guaranteed rate over the window."
    ),
    "delay_met_share": _share(
        "Delay met",
        "Slots in which every head-of-line delay is within its target, and no deadline is missed.",
    ),
    "loss_met_share": _share(
        "Loss met", "Slots in which every user's loss over the window is within its target."
    ),
}


def tables(
    scenario: SchedulingScenario, simulator: Scheduling, tally: Tally
) -> dict[str, pd.DataFrame]:
    batch = _Batch(scenario, simulator, tally)
    names = np.array([EVERYONE, *(group.name for group in scenario.groups)], object)
    group_of_user = np.repeat(names[1:], [group.count for group in scenario.groups])
    groups = [batch.of_group(index) for index in range(len(names))]
    by_group = {name: np.stack([group[name] for group in groups]) for name in groups[0]}
    users = {"user": np.arange(len(group_of_user)), "group": group_of_user}

    on_time = np.stack([batch.delays[members[:, 0]].sum(0) for members in simulator.members[1:]])
    group, index, episode = np.nonzero(on_time)
    delays = {"episode": episode, "group": names[1:][group]}
    delays["delay_ms"] = BIN_DELAY_SLOTS[index] * scenario.cell.slot_ms
    delays["packets"] = on_time[group, index, episode]

    marks = tally.grid[..., 0].astype(int)
    slot, rbg = np.nonzero(marks)
    user = np.abs(marks[slot, rbg]) - 1
    grid = {"episode": 0, "slot": slot, "rbg": rbg, "user": user, "group": group_of_user[user]}
    return {
        "episodes": _tidy({"group": names}, by_group),
        "users": _tidy(users, batch.of_users),
        "delays": pd.DataFrame(delays),
        "grid": pd.DataFrame(grid | {"retransmission": marks[slot, rbg] < 0}),
    }


def _tidy(labels: Columns, values: Columns) -> pd.DataFrame:
    """From arrays of shape (rows, episodes) to a table ordered by episode."""
    rows, episodes = next(iter(values.values())).shape
    columns = {"episode": np.repeat(np.arange(episodes), rows)}
    columns |= {name: np.tile(column, episodes) for name, column in labels.items()}
    return pd.DataFrame(columns | {name: value.T.ravel() for name, value in values.items()})


@dataclass
class _Batch:
    scenario: SchedulingScenario
    simulator: Scheduling
    tally: Tally

    @cached_property
    def delays(self) -> np.ndarray:
        """Packets delivered, by (user, bin, episode)."""
        users, episodes = self.tally.sums["slots"].shape
        return np.zeros((users, 1, episodes)) if self.tally.delays is None else self.tally.delays

    @cached_property
    def waits(self) -> np.ndarray:
        """The same, and each missed deadline at its budget, so that drops do not look quick."""
        qos, waits = self.simulator.cell.qos, self.delays.copy()
        users = np.flatnonzero(qos.has_deadline)
        waits[users, delay_bin(qos.budget_slots[users, 0])] += self.tally.sums["missed"][users]
        return waits

    def p99_ms(self, counts: np.ndarray) -> np.ndarray:
        """From (..., bins, episodes) to (..., episodes)."""
        below = np.cumsum(counts, -2)
        index = np.argmax(below >= 0.99 * below[..., -1:, :], -2)
        delay_ms = BIN_DELAY_SLOTS[index] * self.scenario.cell.slot_ms
        return np.where(below[..., -1, :] > 0, delay_ms, np.nan)

    @cached_property
    def of_users(self) -> Columns:
        cell, sums, groups = self.simulator.cell, self.tally.sums, self.scenario.groups
        is_xr = [[group.traffic.model == "xr"] for group in groups for _ in range(group.count)]
        packet_slots = sums["slots"] * ~cell.qos.full_buffer
        delivered = sums["packets"] - sums["missed"]
        return {
            "active_s": sums["slots"] * self.scenario.cell.slot_ms / 1000,
            "mean_snr_db": ratio(sums["snr_db"], sums["slots"]),
            "throughput_mbps": score.user_mbps(cell, self.tally),
            "offered_mbps": ratio(sums["arrived_bits"], packet_slots) * cell.mbps_per_bit,
            "packets": sums["packets"],
            "deadline_miss_rate": ratio(sums["missed"], sums["packets"] * cell.qos.has_deadline),
            "loss_rate": score.user_loss_rate(self.tally),
            "delay_mean_ms": ratio(sums["delay_slots"], delivered) * cell.slot_ms,
            "delay_p99_ms": self.p99_ms(self.waits),
            "decodable_frame_share": ratio(sums["decodable"], sums["packets"] * is_xr),
            "bler": ratio(sums["failed_blocks"], sums["blocks"]),
        } | score.met_shares(self.tally.user_slots)

    def of_group(self, index: int) -> Columns:
        cell, tally, users = self.simulator.cell, self.tally, self.of_users
        members = self.simulator.members[index]
        full, with_packets = members & cell.qos.full_buffer, members & ~cell.qos.full_buffer
        total = {name: (values * members).sum(0) for name, values in tally.sums.items()}
        mbps, missed = users["throughput_mbps"], users["deadline_miss_rate"]
        with np.errstate(divide="ignore"):
            best_effort_mbps = np.exp(mean_over(full, np.log(mbps)))
        none = np.zeros_like(tally.slots)
        offered_mbps = score.total_mbps(cell, tally, with_packets, "arrived_bits")
        downlink = np.roll(cell.slot_kinds, -cell.warmup_slots) != UPLINK
        patterns, rest = divmod(int(tally.slots[0]), len(downlink))
        offered_prbs = (patterns * downlink.sum() + downlink[:rest].sum()) * self.scenario.cell.prbs
        return {
            "score": score.of(self.simulator.objective, cell, tally, members, index),
            "throughput_mbps": score.total_mbps(cell, tally, members),
            "best_effort_mbps": best_effort_mbps,
            "deadline_miss_rate": mean_over(members, missed),
            "satisfied_user_share": mean_over(members & ~np.isnan(missed), 1.0 * (missed <= 0.01)),
            "delay_p99_ms": self.p99_ms(self.waits[members[:, 0]].sum(0)),
            "jain_index": jain_index(mbps, members & ~np.isnan(mbps)),
            "bler": ratio(total["failed_blocks"], total["blocks"]),
            "delay_mean_ms": ratio(total["delay_slots"], total["packets"] - total["missed"])
            * cell.slot_ms,
            "loss_rate": mean_over(members, users["loss_rate"]),
            "decodable_frame_share": mean_over(members, users["decodable_frame_share"]),
            "offered_mbps": np.where(with_packets.any(), offered_mbps, np.nan),
            "throughput_p5_mbps": pd.DataFrame(mbps[members[:, 0]]).quantile(0.05).to_numpy(),
            "ngmn_fair": _ngmn_fair(full if full.any() else members, mbps),
            "resource_share": total["prbs"] / max(offered_prbs, 1),
            "punctured_share": ratio(total.get("punctured_rbgs", 0), total.get("held_rbgs", none)),
        } | score.met_shares(tally.group_slots[:, index])


def _ngmn_fair(members: np.ndarray, mbps: np.ndarray) -> np.ndarray:
    present, mean_mbps = members & ~np.isnan(mbps), mean_over(members, mbps)
    fair = [mean_over(present, 1.0 * (mbps < x * mean_mbps)) <= x for x in NGMN_POINTS]
    return np.where(mean_mbps > 0, np.all(fair, 0), np.nan)
