"""A plan of offsets in words. Tables of gains have a column per metric."""

import math

import numpy as np
import pandas as pd

from ranlab.data.rows import count
from ranlab.problems.balancing.plan_results import OFFSETS, busy_period, largest_changes
from ranlab.problems.balancing.schema import BalancingScenario, ListedCells

_TRY_HARDER = "More --episodes and a higher users.count can resolve a small gain."


def no_gain(source: str) -> str:
    return (
        f"held fixed, those of {source} do not clearly improve the score on training episodes. "
        f"{_TRY_HARDER}"
    )


def no_clear_gain(source: str, day: pd.DataFrame) -> str:
    if math.isnan(day["score"]["low"]):
        return "one episode allows no interval, and so no claim. Run more --episodes."
    return (
        f"held fixed, those of {source} gain {_stated(day['score'], '.4f')} in score on the "
        f"evaluation episodes, which may be luck. {_TRY_HARDER}"
    )


def verdict(
    offsets: pd.DataFrame, periods: pd.DataFrame, busy: pd.DataFrame, day: pd.DataFrame
) -> str:
    changes = count(int(np.count_nonzero(offsets["change_db"])), "change")
    subject = f"In simulation, the {changes} in {OFFSETS}.csv"
    if not (hours := busy_period(periods)):
        return f"{subject} take the peak load {_fall(day)}."
    if not (periods["changed"] & periods["busiest"]).any():
        return (
            f"{subject} do nothing for the busy period, {hours}, whose peak load is "
            f"{busy['peak_load']['before']:.1%}. Averaged over the day, the peak load goes "
            f"{_fall(day)}."
        )
    return (
        f"{subject} take the peak load of the busy period, {hours}, {_fall(busy)}. "
        f"Averaged over the day, it goes {_fall(day)}."
    )


def extent(source: str, is_changed: np.ndarray, periods: pd.DataFrame) -> str:
    """`is_changed` is by period and pair."""
    sentence = (
        f"The offsets are averaged from {source}. They change for {is_changed.any(0).sum():,} of "
        f"{count(is_changed.shape[1], 'pair')} of cells, in both directions"
    )
    if len(periods) == 1:
        return f"{sentence}."
    sentence += f", in {periods['changed'].sum()} of {len(periods)} periods."
    return sentence + ("" if periods["changed"].all() else " The others showed no clear gain.")


def spread(before: pd.DataFrame, after: pd.DataFrame, periods: pd.DataFrame) -> str:
    """One network meets one episode's luck, and not the mean's."""
    starts = periods.loc[periods["changed"], "start"]
    old, new = (
        table[table["start"].isin(starts)].groupby("episode")["peak_load"].mean()
        for table in (before, after)
    )
    points = 100 * (old - new)
    where = "With the changes" if len(periods) == 1 else "Over the periods that change"
    return (
        f"{where}, the peak load falls in {(points > 0).sum()} of {len(points)} episodes. "
        f"The gain of one episode ranges from {points.min():z.1f} to {points.max():z.1f} points."
    )


def largest(offsets: pd.DataFrame) -> list[dict[str, str]]:
    return [
        {
            "Users move from": row.cell,
            "To": row.neighbour,
            "Period": f"{row.start} to {row.end}",
            "Offset (dB)": f"{row.offset_db - row.change_db} → {row.offset_db}",
            "First cell's load": f"{row.cell_load_before:.0%} → {row.cell_load_after:.0%}",
            "Second cell's load": (
                f"{row.neighbour_load_before:.0%} → {row.neighbour_load_after:.0%}"
            ),
        }
        for row in largest_changes(offsets).itertuples()
    ]


def assumptions(scenario: BalancingScenario) -> list[str]:
    users, radio, handover = scenario.users, scenario.radio, scenario.handover
    level = f"each asks for {users.demand_kbps:g} kbit/s (users.demand_kbps)"
    if users.mean_load:
        level = f"they load the cells to a mean of {users.mean_load:.0%} (users.mean_load)"
    day = "Demand is the same all day."
    if scenario.profile:
        day = f"Every cell's demand follows {scenario.profile.path.name} over the day."
    present = f"those of {scenario.offsets.path.name}" if scenario.offsets.path else "all 0 dB"
    return [
        "Every figure is simulated, by a model that has not been checked against a real network.",
        *_ground(scenario),
        f"The {users.count:,} users are made up, and outdoors. At the busiest, {level}. {day}",
        f"All cells share one carrier of {radio.bandwidth_mhz:g} MHz at {radio.carrier_ghz:g} GHz, "
        f"with one power and height, no tilt, and {radio.environment} path loss.",
        f"The offsets are now {present}. Handovers have {handover.hysteresis_db:g} dB of "
        f"hysteresis and {handover.time_to_trigger_ms:g} ms to trigger, and a cell above "
        f"{handover.admission_load:.0%} load refuses them.",
    ]


def _ground(scenario: BalancingScenario) -> list[str]:
    if not isinstance(scenario.cells, ListedCells):
        return ["The cells, the shadowing and any hotspots are made up."]
    facts = [
        f"{scenario.cells.path.name} gives the cells' positions, any azimuths, and their loads. "
        "Only the loads' proportions count, not their level.",
        "No buildings or terrain are known. Shadowing is made up, and drawn anew in each episode."
        if scenario.radio.shadowing
        else "No buildings or terrain are known, and there is no shadowing.",
    ]
    if placed := sum(bool(spot.at) for spot in scenario.hotspots or ()):
        facts.append(f"The scenario places {count(placed, 'hotspot')} on top of those loads.")
    return facts


def _fall(gains: pd.DataFrame) -> str:
    peak = gains["peak_load"]
    return (
        f"from {peak['before']:.1%} to {peak['after']:.1%}, "
        f"a gain of {_stated(100 * peak, '.1f', ' points')}"
    )


def _stated(gain: pd.Series, spec: str, unit: str = "") -> str:
    mean, low, high = (format(gain[end], f"z{spec}") for end in ("mean", "low", "high"))
    return f"{mean}{unit} (95% interval {low} to {high})"
