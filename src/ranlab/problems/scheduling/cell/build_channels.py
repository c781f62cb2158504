"""From each group's `channel` table to its model."""

import math

import numpy as np

from ranlab.core.arrays import real
from ranlab.data.traces import Segment, Trace
from ranlab.problems.scheduling.cell.channels import (
    Channels,
    MeanSnr,
    PathLoss,
    ReplayedSnr,
    StatedSnr,
)
from ranlab.problems.scheduling.cell.per_user import ByModel, per_user
from ranlab.problems.scheduling.cell.replay import Recorder, TraceShelf, spread_windows
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.schema.cell import CellTable
from ranlab.problems.scheduling.schema.channel import PathLossChannel, SnrChannel, TraceChannel
from ranlab.radio import link
from ranlab.radio.fading import Fading
from ranlab.radio.mobility import terrain
from ranlab.radio.propagation import noise_dbm

_MOST_SAMPLES = 20_000_000


def build_channels(scenario: SchedulingScenario, shelf: TraceShelf) -> Channels:
    cell, recorder = scenario.cell, Recorder()
    tables = [group.channel for group in scenario.groups]
    counts = [group.count for group in scenario.groups]
    models: list[MeanSnr | None] = []
    for table in tables:
        match table:
            case SnrChannel():
                models.append(StatedSnr(*map(float, table.snr_db)))
            case PathLossChannel():
                models.append(_path_loss(cell, table))
            case TraceChannel():
                models.append(_replay(cell, table, shelf, recorder))
    return Channels(
        means=ByModel.of(models, counts),
        slowest_kmh=per_user([float(table.speed_kmh[0]) for table in tables], counts),
        fastest_kmh=per_user([float(table.speed_kmh[1]) for table in tables], counts),
        faded=per_user([table.fading == "rayleigh" for table in tables], counts),
        layer_loss_db=real(_layer_loss_db(cell)),
        fading=Fading(
            bins=len(cell.rbg_prbs),
            bin_hz=cell.rbg_prbs[0] * 12e3 * cell.scs_khz,
            delay_spread_ns=cell.delay_spread_ns,
            carrier_ghz=cell.carrier,
            slot_ms=cell.slot_ms,
        ),
        terrain=real(terrain()) if any(isinstance(model, PathLoss) for model in models) else None,
        recordings=recorder.finish(),
        slot_ms=real(cell.slot_ms),
    )


def _layer_loss_db(cell: CellTable) -> float:
    return 10 * math.log10(cell.layers)


def _path_loss(cell: CellTable, table: PathLossChannel) -> PathLoss:
    site = table.environment
    power_dbm = site.typical_tx_power_dbm if table.tx_power_dbm is None else table.tx_power_dbm
    floor_dbm = noise_dbm(cell.prbs * 12e3 * cell.scs_khz, table.noise_figure_db)
    nearest_m, farthest_m = table.distance_m or (site.min_distance_m, table.edge_m)
    return PathLoss(
        environment=site,
        link_budget_db=power_dbm + table.gain_db - floor_dbm,
        carrier_ghz=float(cell.carrier),
        bs_height_m=float(table.bs_height_m or site.bs_height_m),
        ut_height_m=float(table.ut_height_m),
        radius_m=float(table.edge_m),
        nearest_m=float(nearest_m),
        farthest_m=float(farthest_m),
        even_by_area=table.distance_m is None,
        los_bias={None: 0.0, True: 2.0, False: -2.0}[table.line_of_sight],
        shadowing=float(table.shadowing),
    )


def _replay(
    cell: CellTable, table: TraceChannel, shelf: TraceShelf, recorder: Recorder
) -> ReplayedSnr:
    """Resample the trace on an even grid, so that a slot's value is found without a search."""
    traces = shelf.channel(table)
    segments = [segment for trace in traces for segment in trace.segments]
    finest_s = max(cell.slot_ms / 1000, sum(s.duration_s for s in segments) / _MOST_SAMPLES)
    step_s = max(min(map(_short_step_s, traces)), finest_s)

    def resampled(segment: Segment, quantity: str) -> np.ndarray:
        snr_db = segment.values
        if quantity == "cqi":  # A CQI describes one layer, so the layers' loss is already in it.
            snr_db = link.snr_db_of_cqi(snr_db, table.cqi_table) + _layer_loss_db(cell)
        grid_s = np.arange(math.ceil(segment.duration_s / step_s) + 1) * step_s
        return np.interp(grid_s, segment.time_s, snr_db).astype(np.float32)

    index, start_s = spread_windows(segments, shelf.episode_s)
    start, offset = np.divmod(start_s / step_s, 1)
    samples = [resampled(s, trace.quantity) for trace in traces for s in trace.segments]
    recording = recorder.add(samples, index, start, offset)
    return ReplayedSnr(recording, float(cell.slot_ms / 1000 / step_s))


def _short_step_s(trace: Trace) -> float:
    steps_s = np.concatenate([np.diff(s.time_s, append=s.duration_s) for s in trace.segments])
    return float(np.quantile(steps_s, 0.25, method="lower"))
