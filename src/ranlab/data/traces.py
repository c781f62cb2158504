"""Users' channel and traffic traces. docs/traces.md gives the layouts and the rules."""

from ranlab.data.channel import read_channel_trace
from ranlab.data.segments import NoData, Segment, Trace
from ranlab.data.traffic import read_traffic_trace

__all__ = ["NoData", "Segment", "Trace", "read_channel_trace", "read_traffic_trace"]
