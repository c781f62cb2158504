import re

import pandas as pd
import pytest

from ranlab.core.errors import InputError
from ranlab.data.traces import read_traffic_trace

CAPTURE = """"No.","Time","Source","Destination","Length","Info"
"1","0.0","10.0.0.2","10.0.0.1","60","GET /a, b"
"2","0.5","10.0.0.1","10.0.0.2","1400",""
"3","1.5","10.0.0.1","10.0.0.2","700",""
"""


def contents(trace):
    return [(s.time_s.tolist(), s.values.tolist(), s.duration_s) for s in trace.segments]


def test_periodic_bursts_keep_their_rate(write):
    path = write("time_s,size_bytes\n7,10\n7,20\n7.5,10\n7.5,20\n")
    assert contents(read_traffic_trace(path)) == [([0, 0, 0.5, 0.5], [10, 20, 10, 20], 1)]


def test_frames_come_before_their_gap(write):
    path = write(
        "# Application: Made up\n# CSV Format: burstSizeBytes, timeToNextFrameSeconds\n"
        "900,0.25\n800,0.0\n700,0.5\n"
    )
    assert contents(read_traffic_trace(path)) == [([0, 0.25, 0.25], [900, 800, 700], 0.75)]


def test_idle_minutes_are_data_but_days_are_not(write):
    trace = read_traffic_trace(write("time_s,size_bytes\n0,1\n300,2\n300000,3\n300001,4\n"))
    assert contents(trace) == [([0, 300], [1, 2], 600), ([0, 1], [3, 4], 2)]
    assert "3 days" in trace.notes[-1]


def test_a_capture_of_both_directions_asks_for_the_source(write):
    candidates = r"10.0.0.1 \(2 packets, 2,100 bytes\), 10.0.0.2 \(1 packet, 60 bytes\)"
    for source in (None, "10.9.9.9"):
        with pytest.raises(InputError, match=f'source = "10.0.0.1".*{candidates}'):
            read_traffic_trace(write(CAPTURE), source=source)
    trace = read_traffic_trace(write(CAPTURE), source="10.0.0.1")
    assert contents(trace) == [([0, 1], [1400, 700], 2)]


def test_many_senders_to_one_phone_are_one_direction(write):
    path = write("Time,Source,Destination,Length\n0,a,phone,1\n1,b,phone,2\n")
    assert contents(read_traffic_trace(path)) == [([0, 1], [1, 2], 2)]


def test_users_are_not_added_into_one_flow(write):
    path = write("time_s,user,size_bytes\n0,a,1\n1,a,2\n0,b,3\n2,b,4\n")
    assert contents(read_traffic_trace(path)) == [([0, 1], [1, 2], 2), ([0, 2], [3, 4], 4)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1\n1,0\n", "line 3, column size_bytes.*outside the range"),
        ("0,1\n1,inf\n", "line 3.*not a finite number"),
        ("1,1\n0,1\n", "line 3.*backwards"),
        ("0,900\n1,1.400\n", "line 3.*thousands"),
        ("0,1\n0,1\n", "longer trace"),
        ("0,\n1,\n", "longer trace"),
    ],
)
def test_bad_traffic_is_refused(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_traffic_trace(write("time_s,size_bytes\n" + rows))


def test_real_vr_frames_have_the_rate_that_their_comment_states(reference_data):
    for path in (reference_data / "traces/vr_frames").iterdir():
        stated_mbps = float(re.search(r"Average throughput: (\S+)", path.read_text())[1])
        (segment,) = read_traffic_trace(path).segments
        assert 8e-6 * segment.values.sum() / segment.duration_s == pytest.approx(stated_mbps)


def test_real_captures_give_every_downlink_packet(reference_data):
    for path in (reference_data / "traces/phone_packets").iterdir():
        with pytest.raises(InputError, match="mixes directions"):
            read_traffic_trace(path)
        (segment,) = read_traffic_trace(path, source="172.30.1.250").segments
        truth = pd.read_csv(path).query("Source == '172.30.1.250'")
        assert segment.values.tolist() == truth.Length.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,direction,bytes\n0,U,1\n1,D,2\n", "has U, D, which do not say what is uplink"),
        ("time_s,imsi,bytes\n0,1.01012E+12,1\n1,1.01012E+12,2\n", "line 2.*has rounded"),
        ("time,bytes\n" + 3 * "3/25/2024 10:00,1\n" + 3 * "3/25/2024 10:01,1\n", "its seconds"),
    ],
)
def test_rows_that_can_no_longer_be_told_apart_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_traffic_trace(write(text))


def test_a_value_a_minute_needs_no_seconds(write):
    path = write("time,direction,bytes\n10:00,DL,1\n10:01,down,2\n")
    assert contents(read_traffic_trace(path)) == [([0, 60], [1, 2], 120)]
