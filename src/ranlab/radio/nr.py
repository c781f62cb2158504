"""NR numerology, modulation and coding tables, and the exact transport block size.

NumPy only, so that it is quick to import and can fill the tables of the compiled cell.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranlab.core.errors import InputError
from ranlab.radio import nr_tables

__all__ = [
    "MAX_PRB",
    "Rates",
    "cqi_table",
    "data_re_per_prb",
    "mcs_table",
    "prb_count",
    "rbg_size",
    "slot_ms",
    "transport_block_size",
]

MAX_PRB = 275

_Ints = NDArray[np.int64]
_Entry = TypeVar("_Entry")

# Code rates are multiples of 1/2048, so N_info × 2048 is a whole number.
_SCALE = 2048
_CRC_BITS = 24


@dataclass(frozen=True, eq=False)
class Rates:
    """The rows of an MCS or CQI table."""

    modulation_order: _Ints
    code_rate_x1024: NDArray[np.float64]

    @property
    def spectral_efficiency(self) -> NDArray[np.float64]:
        """Information bits per resource element and layer: Qm · R."""
        return self.modulation_order * self.code_rate_x1024 / 1024


def mcs_table(table: int) -> Rates:
    """PDSCH MCS table 1 (64QAM), 2 (256QAM) or 3 (low rates), indexed by MCS; TS 38.214 5.1.3.1."""
    return _rates(_look_up(nr_tables.MCS, table, "mcs_table"))


def cqi_table(table: int) -> Rates:
    """CQI table 1, 2 or 3, indexed by CQI − 1 as CQI 0 has no rate; TS 38.214 5.2.2.1."""
    return _rates(_look_up(nr_tables.CQI, table, "cqi_table"))


def slot_ms(scs_khz: int) -> float:
    """The length of a slot at this subcarrier spacing; TS 38.211 4.3.2."""
    return 1 / _look_up(nr_tables.SLOTS_PER_MS, scs_khz, "scs_khz")


def prb_count(bandwidth_mhz: float, scs_khz: int, frequency_range: Literal["FR1", "FR2"]) -> int:
    """The PRBs that fit between a channel's guard bands; TS 38.101-1 and -2, 5.3.2."""
    spacings = _look_up(nr_tables.PRB_COUNTS, frequency_range, "frequency_range")
    bandwidths = _look_up(spacings, scs_khz, f"scs_khz in {frequency_range}")
    return _look_up(
        bandwidths, bandwidth_mhz, f"bandwidth_mhz at {scs_khz} kHz in {frequency_range}"
    )


def rbg_size(n_prb: int, config: int = 1) -> int:
    """The nominal PRBs per resource block group of a bandwidth part; TS 38.214 5.1.2.2.1."""
    _whole(n_prb, "n_prb", 1, MAX_PRB)
    sizes = _look_up(nr_tables.RBG_SIZES, config, "the RBG config")
    return next(size for widest_prb, size in sizes.items() if n_prb <= widest_prb)


def data_re_per_prb(
    n_symbols: ArrayLike, dmrs_re_per_prb: ArrayLike, overhead_re_per_prb: ArrayLike
) -> Any:
    """The resource elements counted per PRB: min(156, 12 · symbols − DMRS − overhead).

    TS 38.214 5.1.3.2, step 1. An `int` if all arguments are scalars, otherwise an array.
    """
    total = 12 * _whole(n_symbols, "n_symbols", 1, 14)
    dmrs = _whole(dmrs_re_per_prb, "dmrs_re_per_prb", 0, total)
    overhead = _whole(overhead_re_per_prb, "overhead_re_per_prb", 0, total - dmrs)
    return _unwrap(np.minimum(156, total - dmrs - overhead))


def transport_block_size(
    *,
    n_prb: ArrayLike,
    n_symbols: ArrayLike = 12,
    dmrs_re_per_prb: ArrayLike = 12,
    overhead_re_per_prb: ArrayLike = 0,
    mcs_table: ArrayLike = 1,
    mcs: ArrayLike,
    layers: ArrayLike = 1,
) -> Any:
    """The bits in one PDSCH transport block; TS 38.214 5.1.3.2, in exact integer arithmetic.

    N_info = N_RE · R · Qm · layers is quantised to a size that splits into equal code blocks.
    Arguments broadcast. The result is an `int` if all are scalars, otherwise an array.
    A grant with no resource elements carries no bits.

    >>> transport_block_size(n_prb=52, mcs=15)
    16392
    """
    n_re = _whole(n_prb, "n_prb", 0, MAX_PRB) * data_re_per_prb(
        n_symbols, dmrs_re_per_prb, overhead_re_per_prb
    )
    order, scaled_rate = _order_and_scaled_rate(mcs_table, mcs)
    scaled_info = n_re * scaled_rate * order * _whole(layers, "layers", 1, 4)
    bits = np.where(
        scaled_info <= 3824 * _SCALE,
        _small_block_bits(scaled_info),
        _large_block_bits(scaled_info, low_rate=4 * scaled_rate <= _SCALE),
    )
    return _unwrap(np.where(n_re > 0, bits, 0))


def _small_block_bits(scaled_info: _Ints) -> _Ints:
    """Step 3: round N_info down to a multiple of 2^n, then up to the next size in the table."""
    info = np.clip(scaled_info // _SCALE, 24, 3824)
    step = 1 << np.maximum(3, _floor_log2(info) - 6)
    sizes = np.array(nr_tables.SMALL_BLOCK_BITS)
    return sizes[np.searchsorted(sizes, info // step * step)]


def _large_block_bits(scaled_info: _Ints, low_rate: NDArray[np.bool_]) -> _Ints:
    """Step 4: round N_info − 24 to a multiple of 2^n, then fill equal, whole-byte code blocks."""
    payload = np.maximum(scaled_info // _SCALE, 3824) - _CRC_BITS
    step = 1 << (_floor_log2(payload) - 5)
    # Ties round up. Half a step is whole, so the fraction of N_info dropped above cannot matter.
    quantised = np.maximum(3840, (payload + step // 2) // step * step)
    with_crc = quantised + _CRC_BITS
    blocks = np.select(
        [low_rate, quantised > 8424], [_ceil_div(with_crc, 3816), _ceil_div(with_crc, 8424)], 1
    )
    return 8 * blocks * _ceil_div(with_crc, 8 * blocks) - _CRC_BITS


def _order_and_scaled_rate(table: ArrayLike, mcs: ArrayLike) -> tuple[_Ints, _Ints]:
    """Qm and R × 2048 of each (table, MCS) pair."""
    tables = [mcs_table(number) for number in nr_tables.MCS]
    lengths = np.array([len(rates.modulation_order) for rates in tables])
    which = _whole(table, "mcs_table", 1, len(tables)) - 1
    row = (lengths.cumsum() - lengths)[which] + _whole(mcs, "mcs", 0, lengths[which] - 1)
    orders = np.concatenate([rates.modulation_order for rates in tables])
    rates_x1024 = np.concatenate([rates.code_rate_x1024 for rates in tables])
    return orders[row], (rates_x1024[row] * _SCALE / 1024).astype(np.int64)


def _rates(by_order: nr_tables.CodeRates) -> Rates:
    orders = np.repeat(list(by_order), [len(rates) for rates in by_order.values()])
    return Rates(orders, np.concatenate(list(by_order.values()), dtype=np.float64))


def _look_up(table: Mapping[Any, _Entry], key: object, name: str) -> _Entry:
    if key not in table:
        raise InputError(f"{name} must be one of {', '.join(map(str, table))}, not {key!r}")
    return table[key]


def _whole(value: ArrayLike, name: str, low: int, high: ArrayLike) -> _Ints:
    """`value` as 64-bit integers, each checked against its own upper limit."""
    values, highs = np.broadcast_arrays(value, high)
    if values.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a whole number, not {value!r}")
    valid = (values >= low) & (values <= highs) & (values == np.floor(values))
    if not valid.all():
        limit, found = highs[~valid][0], values[~valid][0]
        raise InputError(f"{name} must be a whole number from {low} to {limit}, not {found}")
    return values.astype(np.int64)


def _floor_log2(values: _Ints) -> _Ints:
    return np.frexp(values)[1].astype(np.int64) - 1


def _ceil_div(numerator: _Ints, denominator: _Ints | int) -> _Ints:
    return -(-numerator // denominator)


def _unwrap(values: _Ints) -> int | _Ints:
    return values if values.ndim else int(values)
