"""Users' channel and traffic traces. docs/scenarios/data.md gives the layouts and rules."""

from ranlab.data.channel import read_channel_trace
from ranlab.data.segments import NoData, Segment, Trace
from ranlab.data.traffic import read_traffic_trace

__all__ = ["NoData", "Segment", "Trace", "read_channel_trace", "read_traffic_trace"]
