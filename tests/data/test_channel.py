import numpy as np
import pandas as pd
import pytest

from ranlab.core.errors import InputError
from ranlab.data.traces import read_channel_trace

NS3 = "% time\tcellId\tIMSI\tRNTI\trsrp\tsinr\n" + "".join(
    f"{ms / 1000}\t1\t{imsi}\t{ms}\t1e-15\t{sinr}\n"
    for ms in range(4)
    for imsi, sinr in ((1, 100), (2, 0.1))
)


def drive_test(*rows):
    return "Timestamp,NetworkMode,RSRP,SNR,CQI,DL_bitrate\n" + "".join(
        f"2021.05.06_08.00.{second:02},{mode},-90,{snr},{cqi},7\n"
        for second, mode, snr, cqi in rows
    )


def values(trace):
    return [segment.values.tolist() for segment in trace.segments]


def test_a_plain_trace_starts_at_zero_and_includes_its_last_step(write):
    trace = read_channel_trace(write("time_s,snr_db,cqi\n5,1,0\n5.5,2,7.5\n6,3,15\n"))
    (segment,) = trace.segments
    assert (trace.quantity, values(trace)) == ("cqi", [[0, 7.5, 15]])
    assert (segment.time_s.tolist(), segment.duration_s) == ([0, 0.5, 1], 1.5)


def test_a_drive_test_is_merged_filled_and_split_and_says_so(write):
    lte = [(0, "LTE", 5, 8), (0, "LTE", 5, 10), (1, "LTE", 5, 2147483647), (2, "5G", 5, 12)]
    hspa = [(second, "HSPA+", "-", "-") for second in range(3, 20)]
    trace = read_channel_trace(write(drive_test(*lte, *hspa, (20, "LTE", 1, 3), (21, "LTE", 1, 4))))
    assert values(trace) == [[9, 9, 12], [3, 4]]
    assert [segment.duration_s for segment in trace.segments] == [3, 2]
    for told in ("G-NetTrack", "23 rows", "Merged 1 row", "Filled 1", "Skipped 17", "is 18 s"):
        assert told in " ".join(trace.notes)


def test_snr_serves_where_the_cqi_column_is_empty(write):
    trace = read_channel_trace(write(drive_test((0, "LTE", 5, "-"), (1, "LTE", 6, "-"))))
    assert (trace.quantity, values(trace)) == ("snr_db", [[5, 6]])


def test_srsran_follows_the_imsi_and_knows_the_no_report_value(write):
    path = write(
        "Timestamp,IMSI,RNTI,,dl_n_samples,dl_cqi,,ul_sinr\n"
        + "".join(
            f"{1_600_000_000_000 + 250 * i},7,{70 + i},,0,{cqi},,30\n"
            for i, cqi in enumerate([11.5, 0.1, 0.5, 0.1])
        )
    )
    trace = read_channel_trace(path)
    assert values(trace) == [[11.5, 11.5, 0.5]]
    assert trace.segments[0].duration_s == 0.75


def test_ns3_gives_every_user_in_db_unless_one_is_picked(write):
    assert values(read_channel_trace(write(NS3))) == [[20] * 4, [-10] * 4]
    assert values(read_channel_trace(write(NS3), user="2")) == [[-10] * 4]
    with pytest.raises(InputError, match=r'user = "3" is not in column IMSI.* 1, 2'):
        read_channel_trace(write(NS3), user="3")


def test_snr_needs_a_unit_only_where_nothing_shows_it(write):
    path = write("time_s,sinr\n0,1\n1,10\n")
    with pytest.raises(InputError, match='snr_unit = "db"'):
        read_channel_trace(path)
    assert values(read_channel_trace(path, snr_unit="db")) == [[1, 10]]
    assert values(read_channel_trace(path, snr_unit="linear")) == [[0, 10]]
    assert values(read_channel_trace(write("time_s,sinr\n0,-1\n1,10\n"))) == [[-1, 10]]


def test_uplink_rows_are_left_out(write):
    path = write("Time,direction,SINR(dB)\n0,DL,1\n0,UL,30\n1,DL,2\n")
    assert values(read_channel_trace(path)) == [[1, 2]]


def test_days_are_never_a_step_even_where_most_steps_are_days(write):
    path = write("time_s,cqi\n0,1\n1,2\n200000,3\n400000,4\n600000,5\n")
    (segment,) = read_channel_trace(path).segments
    assert segment.duration_s == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,cqi\n0,1\n1,16\n", "line 3, column cqi: '16' is outside the range 0 to 15"),
        ("time_s,snr_db\n0,1\n1,-999\n", "line 3.*outside the range"),
        ("time_s,cqi\n0,1\n1,nan\n", "line 3.*not a finite number"),
        ("time_s,cqi\n0,1\n2,1\n1,1\n", "line 4, column time_s.*backwards"),
        ("time_s,cqi\n0,1\n,1\n", "line 3.*not a time"),
        ("time_s,cqi\n0,1\n", "longer trace"),
        ("time_s,ul_sinr\n0,1\n1,2\n", "no column holds downlink"),
        ("% time\tcellId\tIMSI\tRNTI\tsinrLinear\n0\t1\t1\t1\t5\n", "no column holds downlink"),
        (drive_test((0, "UMTS", "-", "-"), (1, "UMTS", "-", "-")), "no channel data.*UMTS"),
    ],
)
def test_bad_channels_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_channel_trace(write(text))


def test_real_drive_tests_match_their_cqi_column(reference_data):
    for path in (reference_data / "traces/gnettrack").iterdir():
        truth = pd.read_csv(path, na_values="-").groupby("Timestamp").CQI.mean().dropna()
        if truth.empty:
            with pytest.raises(InputError, match="no channel data"):
                read_channel_trace(path)
        else:
            np.testing.assert_allclose(np.concatenate(values(read_channel_trace(path))), truth)


def test_real_srsran_metrics_cover_a_quarter_second_a_row(reference_data):
    for path in (reference_data / "traces/srsran").iterdir():
        segments = read_channel_trace(path).segments
        covered_s = sum(segment.duration_s for segment in segments)
        assert covered_s == pytest.approx(0.25 * len(pd.read_csv(path)), rel=0.01)
        assert min(segment.values.min() for segment in segments) > 0.1


def test_real_ns3_statistics_hold_ten_users_for_a_second(reference_data):
    path = reference_data / "traces/ns3/DlRsrpSinrStats.txt"
    truth = pd.read_csv(path, sep="\t").groupby("IMSI").sinr
    segments = read_channel_trace(path).segments
    assert [segment.duration_s for segment in segments] == pytest.approx([1] * 10, rel=1e-3)
    for segment in segments:
        np.testing.assert_allclose(10 ** (segment.values / 10), truth.get_group(int(segment.user)))
