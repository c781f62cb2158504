import gzip
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from ranlab.core.errors import InputError
from ranlab.data import table as table_module
from ranlab.data.columns import numbers, times_s
from ranlab.data.table import read_table

CLEAN = "time_s,snr_db\n0,-1.5\n0.5,2\n1,3.25\n"


def snr_db(path):
    table = read_table(path, ["time_s", "snr_db"])
    return numbers(table, table.require("the SNR", "snr_db")).tolist()


def times(write, cells, name="timestamp"):
    path = write(f"{name};x\n" + "".join(f"{cell};1\n" for cell in cells))
    table = read_table(path, [name])
    return times_s(table, table.find(name))


SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "numpy.savetxt": "# " + CLEAN.replace(",", "   "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "header in words": CLEAN.replace("time_s,snr_db", "Time (s), SNR [dB]"),
    "title and details": "Log of time_s and snr_db\nDevice,A,B\n\n" + CLEAN,
    "empty rows and comments": CLEAN.replace("2\n", "2\n\n,\n  \n# lunch\n") + ",\n",
    "empty row in quotes": CLEAN + '"",""\n',
    "row made a comment": CLEAN + "# 2,9\n#end\n",
    "no last line end": CLEAN.rstrip(),
    "separator after each row": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_the_way_a_file_is_saved_does_not_matter(write, text):
    assert snr_db(write(text)) == [-1.5, 2, 3.25]


@pytest.mark.parametrize("name", ["a*.csv", "a[1].csv", "it's.csv"])
def test_a_path_is_never_a_pattern(write, name):
    write("time_s,snr_db\n0,99\n", "a1.csv")
    assert snr_db(write(CLEAN, name)) == [-1.5, 2, 3.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time_s,snr_db\n", "header but no rows"),
        ("0,1\n1,2\n", "no header"),
        ("time_s,rsrp\n0,1\n", "Name it snr_db. Found: time_s, rsrp"),
        ("time_s,snr_db,SNR (dB)\n0,1,2\n", "2 columns are named snr_db"),
        (CLEAN + "1.5", "line 5: the last row is cut off"),
        (CLEAN + "1.5,", "line 5: the last row is cut off"),
        (CLEAN + '1.5,"4', "line 5: the last row is cut off"),
        ("Title\n\n" + CLEAN + "2\n3,1\n", "line 7: the row has fewer fields"),
        ('time_s,snr_db,remark\n0,1,"two\nlines"\n1\n2,1,\n', "line 4: the row has fewer"),
        (CLEAN + "2,1,5\n", "line 5: the row has more fields"),
        (CLEAN + "\n2,NaN\n", "line 6, column snr_db: 'NaN'"),
        (CLEAN + "2,-inf\n", "line 5, column snr_db: '-inf'"),
        ("snr_db,time_s\n#DIV/0!,0\n", "line 2, column snr_db: '#DIV/0!'"),
        ('time_s,snr_db,remark\n0,1,"two\nlines"\n1,high,\n', "line 4, column snr_db: 'high'"),
        ('time_s,snr_db\n0,"1,234"\n', "decimals or thousands"),
        ("time_s;snr_db\n0;900\n1;1.200\n", "line 3.*decimals or thousands"),
        ("time_s\tsnr_db\n0\t900\n1\t1.200\n", "line 3.*decimals or thousands"),
        ("time_s;snr_db\n0;900.5\n1;1,200\n", "line 3.*decimals or thousands"),
        ("cell,snr_db\n6,1\n#7,2\n", "line 3: '#7,2' may be a comment or a row"),
        pytest.param("snr_db" + ",x" * 2000 + "\n1\n", "limit of 2,000 columns", id="wide"),
    ],
)
def test_bad_tables_are_refused_with_the_place_and_the_cause(write, text, message):
    with pytest.raises(InputError, match=rf"trace\.csv.*{message}"):
        snr_db(write(text))


def test_files_that_are_not_there_or_not_utf8_are_refused(write, tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        snr_db(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Save it as CSV in UTF-8"):
        snr_db(write(CLEAN, encoding="utf-16"))


@pytest.mark.parametrize(
    ("text", "is_small"),
    [
        ("x,y\n1.125,0\n2,0\n", False),
        ("x;y\n1,125;0\n2;0\n", False),
        ("x;y\n1.125;0\n2.0;0\n", False),
        ("x\ty\n1.125\t0\n2.000\t0\n", False),
        ("x;y\n1.125;0.5\n2;0\n", False),
        ("x;y\n1.125;0\n2;0\n", True),
        ('x,y\n"1,125",0\n2,0\n', True),
    ],
)
def test_three_decimals_are_read_where_they_cannot_be_thousands(write, text, is_small):
    table = read_table(write(text), ["x"])
    assert numbers(table, table.find("x"), is_small=is_small).tolist() == [1.125, 2]


def test_another_encoding_is_refused_only_where_it_is_read(write):
    table = read_table(write("Time (µs),user,cqi\n0,Jörg,7\n", encoding="cp1252"), ["cqi"])
    assert numbers(table, table.find("cqi")).tolist() == [7]
    for name, place in (("time_s", "the header"), ("user", "line 2"), ("absent", "The header")):
        with pytest.raises(InputError, match=f"{place}.* is not UTF-8"):
            table.require("it", name)


def test_gzip_is_read_unless_cut_off(tmp_path):
    path = tmp_path / "trace.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert snr_db(path) == [-1.5, 2, 3.25]
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="cut off"):
        snr_db(path)


@pytest.mark.parametrize("end", ["\n", "\r"])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES"])
def test_limits_apply_to_the_expanded_text(tmp_path, monkeypatch, limit, end):
    monkeypatch.setattr(table_module, limit, 1000)
    path = tmp_path / "trace.csv.gz"
    path.write_bytes(gzip.compress((CLEAN + f"2,1{end}" * 2000).encode()))
    assert path.stat().st_size < 1000
    with pytest.raises(InputError, match="past the limit"):
        snr_db(path)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y.%m.%d_%H.%M.%S",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
    ],
)
def test_dates_in_any_common_spelling(write, spelling):
    start = datetime(2024, 3, 25, 23, 59, 59, tzinfo=UTC)
    moments = [start + timedelta(seconds=s) for s in (0, 2)]
    read = times(write, [moment.strftime(spelling) for moment in moments])
    assert read.tolist() == [moment.timestamp() for moment in moments]


def test_a_clock_change_is_not_a_gap_where_offsets_are_given(write):
    cells = ["2024-03-31T01:59:59+01:00", "2024-03-31T03:00:00+02:00"]
    assert np.diff(times(write, cells)) == 1


def test_day_and_month_are_asked_about_only_where_they_matter(write):
    assert np.diff(times(write, ["01/02/2024 10:00:00", "01/02/2024 10:00:01"])) == 1
    with pytest.raises(InputError, match=r"line 3.*day/month"):
        times(write, ["01/02/2024 10:00:00", "02/02/2024 10:00:01"])


def test_a_clock_takes_its_day_from_the_date_column(write):
    table = read_table(write("Date,Time\n2024-01-01,10:00:00\n2024-01-04,10:00:01\n"), ["time"])
    assert np.diff(times_s(table, table.find("time"))) == 3 * 86_400 + 1


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("time", ["0", "0.25"]),
        ("time_ms", ["0", "250"]),
        ("timestamp", ["1700000000", "1700000000.25"]),
        ("timestamp", ["1700000000000", "1700000000250"]),
        ("time", ["1700000000000000", "1700000000250000"]),
    ],
)
def test_the_unit_of_time_follows_from_the_name_or_the_epoch(write, name, cells):
    assert np.diff(times(write, cells, name)) == 0.25


@pytest.mark.parametrize("name", ["time", "timestamp"])
def test_spreadsheet_day_numbers_are_not_taken_for_seconds(write, name):
    with pytest.raises(InputError, match="count of days"):
        times(write, ["45355.58", "45355.59"], name)
    assert np.diff(times(write, ["45355", "45415"], "time")) == 60


@pytest.mark.parametrize(
    ("name", "column", "n_rows"),
    [
        ("sites/melbourne_cbd_optus_acma.csv", "latitude", 125),
        ("sites/munich_opencellid_reduced.csv", "lat", 2231),
        ("load/barcelona_ElBorn.csv", "rb_down", 4192),
        ("solar/723170TYA.CSV", "GHI (W/m^2)", 8760),
    ],
)
def test_real_tables_of_other_kinds(reference_data, name, column, n_rows):
    table = read_table(reference_data / name, [column])
    assert np.isfinite(numbers(table, table.find(column))).sum() == n_rows


def test_reading_traces_does_not_import_jax():
    code = "import sys, ranlab.data.traces; sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("text", ["time,x\n0,1\n#1,9\n2,2\n", "#id,x\na,1\n#id,x\nb,2\n"])
def test_a_comment_that_cannot_be_a_row_is_passed_over(write, text):
    table = read_table(write(text), ["x"])
    assert numbers(table, table.find("x")).tolist() == [1, 2]
