"""From a scenario to its simulator."""

import math
from pathlib import Path

import numpy as np

from ranlab.core.arrays import real, whole
from ranlab.core.errors import InputError
from ranlab.core.problem import Setup
from ranlab.core.seeds import Split
from ranlab.data.gains import read_gains
from ranlab.problems.power.channels import Channel, Devices, Recorded, Symmetric
from ranlab.problems.power.schema import DeviceToDevice, PowerScenario, RecordedGains
from ranlab.problems.power.simulator import Links
from ranlab.problems.power.slot import MAX_SNR

_LEAST_SNR = 1e-5


def build(scenario: PowerScenario, split: Split | None) -> Setup[Links]:
    inputs: dict[Path, list[str]] = {}
    channel, links = _channel(scenario, split, inputs)
    budget, min_rate = scenario.constraints.budget, scenario.constraints.min_rate_bps_hz
    if budget and budget < 1e-6 * scenario.max_power:
        raise InputError(
            "constraints.budget is less than a millionth of max_power. Give both in one unit."
        )
    simulator = Links(
        channel=channel,
        fades=np.asarray(getattr(scenario.channel, "fading", "rayleigh") == "rayleigh"),  # type: ignore[arg-type]
        network_seed=whole(-1 if scenario.network_seed is None else scenario.network_seed),
        weight_span=real(scenario.objective.weights),
        budget=real(min(budget / scenario.max_power, links) if budget else links),
        min_rate=real(min_rate or 0),
        warmup_steps=whole(scenario.warmup),
        steps=whole(scenario.warmup + scenario.steps),
        links=links,
        fair=scenario.objective.utility == "proportional-fair",
        has_budget=budget is not None,
        has_min_rate=min_rate is not None,
        same_network=scenario.same_network,
    )
    return Setup(simulator, scenario.steps, inputs)


def check_snr(snr: np.ndarray | float) -> None:
    if (most := np.max(snr)) > MAX_SNR:
        raise InputError(
            f"gain × max_power / noise reaches {10 * math.log10(most):.0f} dB, and the limit is "
            f"{10 * math.log10(MAX_SNR):.0f} dB. Give gains as linear ratios, and max_power and "
            "noise in one linear unit."
        )


def check_audible(snr: np.ndarray | float) -> None:
    """Physical gains over a noise of 1 make interference free, and so give full power to all."""
    if 0 < (most := np.max(snr)) < _LEAST_SNR:
        raise InputError(
            f"gain × max_power / noise is {10 * math.log10(most):.0f} dB at best, so no link can "
            "carry anything. Give noise in the unit of max_power, such as 1e-13 for watts."
        )


def _channel(
    scenario: PowerScenario, split: Split | None, inputs: dict[Path, list[str]]
) -> tuple[Channel, int]:
    table, scale = scenario.channel, scenario.max_power / scenario.noise
    if isinstance(table, DeviceToDevice):
        at_1m = scale * 10 ** (-table.loss_at_1m_db / 10)
        check_snr(at_1m)
        devices = Devices(
            side_m=real(table.side_m),
            pair_distance_m=real(table.pair_distance_m),
            snr_at_1m_db=real(10 * math.log10(at_1m)),
            exponent=real(table.path_loss_exponent),
            breakpoint_m=real(table.breakpoint_m or math.inf),
            shadowing_db=real(table.shadowing_db),
        )
        return devices, table.links
    if isinstance(table, RecordedGains):
        gains, inputs[table.path] = read_gains(table.path, table.variable, table.sample_axis, split)
        check_snr(snr := scale * gains)
        check_audible(snr)
        return Recorded(real(snr)), gains.shape[1]
    own = np.eye(table.links, dtype=bool)
    check_snr(snr := scale * np.where(own, table.direct_gain, getattr(table, "cross_gain", 0)))
    return Symmetric(real(snr)), table.links
