"""The standardised 5G QoS identifiers (5QI) of TS 23.501 table 5.7.4-1."""

from dataclasses import dataclass
from typing import Literal

from ranlab.core.errors import InputError


@dataclass(frozen=True)
class QosClass:
    """What the network promises a flow.

    A lower `priority` is served first. `delay_budget_ms` includes the core network's share.
    Only delay-critical classes have a `max_data_burst_bytes`.
    """

    resource_type: Literal["gbr", "non_gbr", "delay_critical_gbr"]
    priority: int
    delay_budget_ms: int
    packet_error_rate: float
    max_data_burst_bytes: int | None = None


QOS_CLASSES = {
    1: QosClass("gbr", 20, 100, 1e-2),  # conversational voice
    2: QosClass("gbr", 40, 150, 1e-3),  # conversational video
    3: QosClass("gbr", 30, 50, 1e-3),  # real-time gaming
    4: QosClass("gbr", 50, 300, 1e-6),  # buffered video
    5: QosClass("non_gbr", 10, 100, 1e-6),  # IMS signalling
    6: QosClass("non_gbr", 60, 300, 1e-6),
    7: QosClass("non_gbr", 70, 100, 1e-3),
    8: QosClass("non_gbr", 80, 300, 1e-6),
    9: QosClass("non_gbr", 90, 300, 1e-6),  # the usual default for internet traffic
    65: QosClass("gbr", 7, 75, 1e-2),
    66: QosClass("gbr", 20, 100, 1e-2),
    67: QosClass("gbr", 15, 100, 1e-3),
    69: QosClass("non_gbr", 5, 60, 1e-6),
    70: QosClass("non_gbr", 55, 200, 1e-6),
    71: QosClass("gbr", 56, 150, 1e-6),
    72: QosClass("gbr", 56, 300, 1e-4),
    73: QosClass("gbr", 56, 300, 1e-8),
    74: QosClass("gbr", 56, 500, 1e-8),
    75: QosClass("gbr", 25, 50, 1e-2),
    76: QosClass("gbr", 56, 500, 1e-4),
    79: QosClass("non_gbr", 65, 50, 1e-2),
    80: QosClass("non_gbr", 68, 10, 1e-6),  # low-latency broadband, augmented reality
    82: QosClass("delay_critical_gbr", 19, 10, 1e-4, 255),
    83: QosClass("delay_critical_gbr", 22, 10, 1e-4, 1354),
    84: QosClass("delay_critical_gbr", 24, 30, 1e-5, 1354),
    85: QosClass("delay_critical_gbr", 21, 5, 1e-5, 255),
    86: QosClass("delay_critical_gbr", 18, 5, 1e-4, 1354),
    87: QosClass("delay_critical_gbr", 25, 5, 1e-3, 500),
    88: QosClass("delay_critical_gbr", 25, 10, 1e-3, 1125),
    89: QosClass("delay_critical_gbr", 25, 15, 1e-4, 17000),
    90: QosClass("delay_critical_gbr", 25, 20, 1e-4, 63000),
}


def qos_class(five_qi: int) -> QosClass:
    """The characteristics of a standardised 5QI."""
    if five_qi not in QOS_CLASSES:
        raise InputError(f"5QI must be one of {', '.join(map(str, QOS_CLASSES))}, not {five_qi!r}")
    return QOS_CLASSES[five_qi]
