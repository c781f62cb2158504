"""The cells on which `learned` is tested with no retraining."""

import copy
import tomllib
from pathlib import Path
from typing import Any

from ranlab.core.registry import problems

Table = dict[str, Any]

_MIXED = tomllib.loads(problems().scenarios("scheduling")["mixed-qos"].read_text(encoding="utf-8"))
XR, VIDEO, CONTROL, DOWNLOAD = _MIXED["users"]


def cell(
    users: list[Table], duration_s: float = 0.5, channel: Table | None = None, **keys: Any
) -> Table:
    groups = [group | {"channel": channel or group["channel"]} for group in copy.deepcopy(users)]
    return {"problem": "scheduling", "duration_s": duration_s, "cell": keys, "users": groups}


def mixed(*counts: int) -> list[Table]:
    groups = XR, VIDEO, CONTROL, DOWNLOAD
    return [group | {"count": count} for group, count in zip(groups, counts, strict=True)]


def moving(speed_kmh: float) -> Table:
    return XR["channel"] | {"speed_kmh": speed_kmh}


def downloads(count: int) -> list[Table]:
    return [DOWNLOAD | {"count": count, "channel": {"model": "snr", "snr_db": [0, 25]}}]


USUAL = mixed(6, 5, 5, 4)
WIDE = {"bandwidth_mhz": 100, "scs_khz": 30}
VOICE = CONTROL | {"name": "voice", "delay_budget_ms": 50, "traffic": {"model": "voice"}}
FRAMES = XR | {"count": 8, "delay_budget_ms": 10, "traffic": {"model": "xr", "rate_mbps": 30}}
FILES = DOWNLOAD | {
    "name": "files",
    "traffic": {"model": "poisson", "rate_per_s": 2, "size_bytes": 100_000},
}
ALARMS = CONTROL | {
    "delay_budget_ms": 3,
    "traffic": {"model": "poisson", "rate_per_s": 200, "size_bytes": 200},
}
CROWD = XR | {"name": "crowd", "start_s": 0.3, "stop_s": 0.7}
VISITS = {"sessions": {"stay_s": 0.5, "gap_s": 0.2}}

SYNTHETIC = {
    "4 users, 5 MHz": cell(mixed(1, 1, 1, 1), 1.0, bandwidth_mhz=5),
    "20 users, 5 MHz (overload)": cell(USUAL, 1.0, bandwidth_mhz=5),
    "20 users, 100 MHz (light load)": cell(USUAL, **WIDE),
    "40 users, 20 MHz, 30 kHz": cell(mixed(12, 10, 10, 8), bandwidth_mhz=20, scs_khz=30),
    "100 users, 50 MHz": cell(mixed(25, 25, 25, 25), bandwidth_mhz=50),
    "200 users, 100 MHz, 30 kHz": cell(mixed(60, 50, 50, 40), 0.3, **WIDE),
    "60 kHz, TDD, 25 MHz": cell(USUAL, 0.3, bandwidth_mhz=25, scs_khz=60, tdd_pattern="DDDSU"),
    "120 kHz, 50 MHz": cell(mixed(16, 5, 5, 4), 0.2, bandwidth_mhz=50, scs_khz=120),
    "Single PRBs, 5 MHz": cell(mixed(3, 2, 3, 2), bandwidth_mhz=5, allocation="prb"),
    "Wideband CQI": cell(USUAL, cqi_report="wideband"),
    "120 km/h": cell(USUAL, channel=moving(120)),
    "300 km/h": cell(USUAL, channel=moving(300)),
    "UMa, indoor users": cell(USUAL, channel={"model": "uma", "gain_db": -20, "speed_kmh": 30}),
    "30 Mbit/s XR, 4 layers, TDD": cell(
        [FRAMES, DOWNLOAD], **WIDE, layers=4, mcs_table=2, tdd_pattern="DDDSU"
    ),
    "90 voice calls": cell([VOICE | {"count": 90}, DOWNLOAD]),
    "3 ms alarms, 30 kHz": cell([ALARMS, VIDEO, DOWNLOAD], scs_khz=30),
    "Files without a deadline": cell([XR, FILES, DOWNLOAD | {"count": 2}]),
    "Deadlines only": cell(mixed(12, 6, 5, 0)),
    "A crowd comes and goes": cell([*USUAL, CROWD], 1.0),
    "Random arrivals": cell([group | VISITS for group in mixed(8, 6, 6, 4)], 1.0),
    "Full buffers, 4 users": cell(downloads(4), 2.0),
    "Full buffers, 20 users": cell(downloads(20), 2.0),
    "Full buffers, 120 km/h": cell(downloads(20), 1.0, channel=moving(120)),
    "Full buffers, 200 users, 100 MHz": cell(downloads(200), **WIDE),
}


def recorded(traces: Path) -> dict[str, Table]:
    """From a folder of the public traces that docs/policies/scheduling.md credits."""

    def trace(name: str, **keys: Any) -> Table:
        return {"model": "trace", "path": str(traces / name), **keys}

    drive = trace("gnettrack/download_driving_B_2020.02.13_13.03.24.csv", speed_kmh=30)
    frames = XR | {
        "count": 4,
        "delay_budget_ms": 20,
        "traffic": trace("vr_frames/mc_10mbps_60fps.csv"),
    }
    capture = trace("phone_packets/embb_04_10.csv", source="172.30.1.250")
    phones = VIDEO | {"name": "phones", "count": 6, "traffic": capture}
    return {
        "Drive test": cell(USUAL, channel=drive),
        "Drive test, VR frames, 40 MHz": cell([frames, DOWNLOAD], channel=drive, bandwidth_mhz=40),
        "srsRAN channel, phone packets": cell(
            [XR, phones, DOWNLOAD], channel=trace("srsran/1010123456003_metrics.csv")
        ),
    }
