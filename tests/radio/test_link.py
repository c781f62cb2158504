import numpy as np
import pandas as pd
import pytest

from ranlab.radio import link, nr

SINR_DB = np.arange(-20, 40, 0.01)


def error_curve(block_bits, efficiency):
    sinr, symbols = 10 ** (SINR_DB / 10), block_bits / efficiency
    received = symbols * link.spectral_efficiency(sinr), symbols * link.dispersion(sinr)
    return np.asarray(link.block_error_probability(np.int32(block_bits), *received))


def needed_db(block_bits, efficiency, bler=0.1):
    return SINR_DB[np.argmax(error_curve(block_bits, efficiency) <= bler)]


@pytest.mark.parametrize("block_bits", [500, 2000])
def test_sinr_at_10_percent_bler_lies_between_sionna_and_5g_lena(reference_data, block_bits):
    def nearest(source):
        rows = pd.read_csv(reference_data / "link" / f"sinr_at_10pct_bler_{source}.csv")
        rows = rows[np.abs(np.log(rows.code_block_bits / block_bits)) < 0.3]
        return rows.groupby(["mcs_table", "mcs"]).sinr_db.mean().rename(source)

    peers = pd.concat([nearest("sionna"), nearest("5glena")], axis=1).dropna()
    ours = [needed_db(block_bits, nr.mcs_table(t).spectral_efficiency[m]) for t, m in peers.index]
    assert len(peers) > 15
    assert (ours >= peers.min(axis=1) - 1).all()
    assert (ours <= peers.max(axis=1) + 1).all()


def test_eesm_beta_is_within_4_percent_of_the_calibration(reference_data):
    for table, rows in pd.read_csv(reference_data / "link" / "eesm_beta.csv").groupby("mcs_table"):
        np.testing.assert_allclose(link.eesm_beta(table), rows.beta, rtol=0.04)


@pytest.mark.parametrize("table", [1, 2, 3])
def test_the_needed_sinr_rises_with_efficiency_and_stays_above_shannon(table):
    efficiency = np.sort(nr.mcs_table(table).spectral_efficiency)
    needed = np.array([needed_db(2000, bits) for bits in efficiency])
    assert (np.diff(needed) >= 0).all()
    assert (needed > 10 * np.log10(2**efficiency - 1) + 2).all()


@pytest.mark.parametrize("block_bits", [24, 1000, 1_000_000])
def test_errors_fall_from_certain_to_none(block_bits):
    errors = error_curve(block_bits, 2.0)
    assert (errors[0], errors[-1]) == pytest.approx((1, 0), abs=1e-9)
    assert (np.diff(errors) <= 1e-6).all()


def test_the_waterfall_steepens_with_length_up_to_one_code_block():
    width_db = [needed_db(n, 2, 0.001) - needed_db(n, 2, 0.9) for n in (200, 2000, 8448, 200_000)]
    assert width_db[0] > width_db[1] > width_db[2] == pytest.approx(width_db[3], abs=0.02)


@pytest.mark.parametrize(("table", "bler"), [(1, 0.1), (2, 0.1), (3, 1e-5)])
def test_a_cqi_threshold_is_where_its_reference_block_meets_the_error_target(table, bler):
    efficiency = nr.cqi_table(table).spectral_efficiency
    # The reference block's 1000 resource elements hold its 16 CRC bits too.
    needed = [needed_db(round(1000 * e) - 16, e - 0.016, bler) for e in efficiency]
    np.testing.assert_allclose(10 * np.log10(link.cqi_thresholds(table)), needed, atol=0.03)


@pytest.mark.parametrize("table", [1, 2, 3])
def test_a_cqi_read_from_a_trace_is_reported_as_itself(table):
    snr = 10 ** (link.snr_db_of_cqi(np.arange(16), table) / 10)
    assert np.searchsorted(link.cqi_thresholds(table), snr).tolist() == list(range(16))
