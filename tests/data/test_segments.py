from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranlab.core.errors import InputError
from ranlab.data.traces import Segment, Trace


def steady(n, user=None, first=0):
    return Segment(np.arange(n, dtype=float), first + np.arange(n, dtype=float), n, user)


def trace_of(*segments):
    return Trace(Path("trace.csv"), "snr_db", segments, ())


def test_each_users_time_is_split_on_its_own():
    trace = trace_of(steady(4, "a"), steady(4, "a", first=4), steady(4, "b"))
    late = [(s.user, s.values.tolist(), s.duration_s) for s in trace.part(0.75, 1).segments]
    assert late == [("a", [6, 7], 2), ("b", [3], 1)]


@given(st.lists(st.integers(4, 30), min_size=1, max_size=5), st.floats(0.05, 0.7))
def test_adjoining_parts_share_no_sample_and_lose_nothing(lengths, share):
    trace = trace_of(*(steady(n, first=100 * i) for i, n in enumerate(lengths)))
    pieces = trace.part(0, share).segments + trace.part(share, 1).segments
    np.testing.assert_array_equal(
        np.concatenate([piece.values for piece in pieces]),
        np.concatenate([segment.values for segment in trace.segments]),
    )
    assert sum(piece.duration_s for piece in pieces) == sum(lengths)
    assert all(piece.time_s[0] == 0 for piece in pieces)


def test_an_empty_part_is_refused():
    with pytest.raises(InputError, match=r"trace\.csv: no sample lies between 70% and 100%"):
        trace_of(steady(2)).part(0.7, 1)
