import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from ranlab.core.errors import InputError
from ranlab.radio import nr, nr_tables

GRANT = (
    "n_prb",
    "n_symbols",
    "dmrs_re_per_prb",
    "overhead_re_per_prb",
    "mcs_table",
    "mcs",
    "layers",
)


@pytest.mark.parametrize(
    ("kind", "table", "first"), [("mcs", nr.mcs_table, 0), ("cqi", nr.cqi_table, 1)]
)
def test_rates_match_the_standard(reference_data, kind, table, first):
    reference = pd.read_csv(reference_data / f"3gpp/nr_{kind}_tables.csv")
    for number, rows in reference.groupby(f"{kind}_table"):
        rates = table(number)
        assert list(rows[kind]) == list(range(first, first + len(rows)))
        assert list(rates.modulation_order) == list(rows.qm)
        assert list(rates.code_rate_x1024) == list(rows.code_rate_x1024)
        np.testing.assert_allclose(rates.spectral_efficiency, rows.spectral_efficiency, atol=6e-5)


def test_each_cqi_names_the_fastest_mcs_that_it_supports(reference_data):
    for row in pd.read_csv(reference_data / "3gpp/nr_cqi_tables.csv").itertuples():
        supported = nr.cqi_table(row.cqi_table).spectral_efficiency[row.cqi - 1]
        fitting = np.flatnonzero(nr.mcs_table(row.cqi_table).spectral_efficiency <= supported)
        assert fitting.max(initial=0) == row.srsran_mcs_in_same_numbered_table


def test_prb_counts_match_the_standard(reference_data):
    for row in pd.read_csv(reference_data / "3gpp/nr_n_rb.csv").itertuples():
        assert nr.prb_count(row.bandwidth_mhz, row.scs_khz, row.frequency_range) == row.n_rb


def test_rbg_sizes_match_the_standard(reference_data):
    for row in pd.read_csv(reference_data / "3gpp/nr_rbg_size.csv").itertuples():
        for n_prb in range(row.bwp_prb_min, row.bwp_prb_max + 1):
            assert (nr.rbg_size(n_prb), nr.rbg_size(n_prb, 2)) == (row.rbg_config1, row.rbg_config2)


def test_small_block_sizes_match_the_standard(reference_data):
    reference = pd.read_csv(reference_data / "3gpp/nr_tbs_table_small.csv")
    assert tuple(reference.tbs_bits) == nr_tables.SMALL_BLOCK_BITS


@pytest.mark.parametrize("name", ["vectors", "disagreements"])
def test_block_sizes_match_the_reference(reference_data, name):
    reference = pd.read_csv(reference_data / f"3gpp/nr_tbs_{name}.csv")
    bits = nr.transport_block_size(**{key: reference[key] for key in GRANT})
    np.testing.assert_array_equal(bits, reference.tbs_bits)


def clause_in_fractions(n_prb, n_symbols, dmrs, overhead, table, mcs, layers):
    """TS 38.214 5.1.3.2 step by step, with no shortcut and no floating point."""
    rates = nr.mcs_table(table)
    rate = Fraction(rates.code_rate_x1024[mcs]) / 1024
    n_re = min(156, 12 * n_symbols - dmrs - overhead) * n_prb
    info = n_re * rate * int(rates.modulation_order[mcs]) * layers
    if info <= 3824:
        step = 2 ** max([3] + [n - 6 for n in range(12) if 2**n <= info])
        quantised = max(24, step * math.floor(info / step))
        return min(size for size in nr_tables.SMALL_BLOCK_BITS if size >= quantised)
    step = 2 ** max(n - 5 for n in range(24) if 2**n <= info - 24)
    quantised = max(3840, step * math.floor((info - 24) / step + Fraction(1, 2)))
    blocks = 1
    if rate <= Fraction(1, 4):
        blocks = math.ceil(Fraction(quantised + 24, 3816))
    elif quantised > 8424:
        blocks = math.ceil(Fraction(quantised + 24, 8424))
    return 8 * blocks * math.ceil(Fraction(quantised + 24, 8 * blocks)) - 24


def test_random_grants_agree_with_the_clause_in_fractions():
    low, high = [1, 4, 0, 0, 1, 0, 1], [275, 14, 24, 18, 3, 27, 4]
    grants = np.random.default_rng(0).integers(low, high, (5000, 7), endpoint=True)
    bits = nr.transport_block_size(**dict(zip(GRANT, grants.T, strict=True)))
    assert bits.tolist() == [clause_in_fractions(*grant) for grant in grants.tolist()]


def test_a_tie_rounds_up():
    # N_info − 24 = 95232 = 46.5 × 2048, which rounding to even would take down.
    assert nr.transport_block_size(n_prb=224, n_symbols=13, mcs=11, layers=2) == 96264


def test_a_fraction_above_3824_takes_the_large_branch():
    assert nr.transport_block_size(n_prb=41, dmrs_re_per_prb=18, mcs=5) == 3840


def test_no_resources_carry_no_bits():
    assert nr.transport_block_size(n_prb=0, mcs=28) == 0
    assert nr.transport_block_size(n_prb=10, n_symbols=1, mcs=28) == 0


def test_scalars_give_an_int_and_arrays_broadcast():
    bits = nr.transport_block_size(n_prb=52, mcs=15)
    assert (bits, type(bits)) == (16392, int)
    n_prb = np.array([[0], [52]], dtype=np.uint8)
    grid = nr.transport_block_size(n_prb=n_prb, mcs_table=[1, 2, 3], mcs=[15, 9, 20])
    assert grid.tolist() == [[0] * 3, [16392] * 3]


def test_at_most_156_elements_of_a_prb_count():
    assert nr.data_re_per_prb([12, 14], [12, 6], 0).tolist() == [132, 156]


def test_slots_halve_as_the_spacing_doubles():
    assert [nr.slot_ms(scs_khz) for scs_khz in (15, 30, 60, 120)] == [1, 0.5, 0.25, 0.125]


@pytest.mark.parametrize(
    ("grant", "message"),
    [
        ({"n_prb": -1}, "n_prb .* 0 to 275, not -1"),
        ({"n_prb": [1, 2.5]}, "n_prb .* not 2.5"),
        ({"n_prb": math.nan}, "n_prb .* not nan"),
        ({"n_prb": "ten"}, "n_prb .* not 'ten'"),
        ({"mcs_table": [1, 2], "mcs": 28}, "mcs .* 0 to 27, not 28"),
        ({"mcs_table": 0}, "mcs_table .* 1 to 3"),
        ({"layers": 5}, "layers .* 1 to 4"),
        ({"n_symbols": 2, "overhead_re_per_prb": 18}, "overhead_re_per_prb .* 0 to 12"),
    ],
)
def test_an_impossible_grant_is_refused_with_its_limits(grant, message):
    with pytest.raises(InputError, match=message):
        nr.transport_block_size(**{"n_prb": 10, "mcs": 5} | grant)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (nr.prb_count, (100, 15, "FR1"), "at 15 kHz in FR1 must be one of 5, 10, .* 50, not 100"),
        (nr.prb_count, (100, 30, "FR2"), "one of 60, 120"),
        (nr.prb_count, (100, 30, "FR3"), "one of FR1, FR2"),
        (nr.rbg_size, (276,), "1 to 275"),
        (nr.rbg_size, (52, 3), "one of 1, 2"),
        (nr.slot_ms, (20,), "one of 15, 30, 60, 120"),
        (nr.cqi_table, (4,), "one of 1, 2, 3"),
    ],
)
def test_an_unknown_choice_is_refused_with_the_known_ones(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)
