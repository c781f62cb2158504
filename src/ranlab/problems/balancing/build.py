"""From a scenario to its simulator."""

import math
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from scipy.spatial import KDTree

from ranlab.core.arrays import real, whole
from ranlab.core.errors import InputError
from ranlab.core.problem import Setup
from ranlab.data.offsets import OFFSET_STEPS_DB
from ranlab.data.profile import read_profile
from ranlab.problems.balancing.configured import configured_offsets
from ranlab.problems.balancing.network.crowd import Crowd
from ranlab.problems.balancing.network.dynamics import Day, Network
from ranlab.problems.balancing.network.handover import Handover
from ranlab.problems.balancing.network.layout import Layout, Shape, lay_out
from ranlab.problems.balancing.network.radio import Antennas, Radio
from ranlab.problems.balancing.placement import Placement, facing, grounds, homes, place_cells
from ranlab.problems.balancing.schema import MAX_LINKS, BalancingScenario, ListedCells
from ranlab.problems.balancing.simulator import Balancing
from ranlab.radio import nr, shadowing
from ranlab.radio.propagation import noise_dbm

_TILES_PER_CELL = 16
_USERS_PER_CELL = 20
_MOST_TILE_LINKS = 400_000_000
_DATA_RE_PER_PRB = int(nr.data_re_per_prb(12, 12, 0))


def build(scenario: BalancingScenario) -> Setup[Balancing]:
    inputs: dict[Path, list[str]] = {}
    placement, radio = place_cells(scenario), _radio(scenario)
    if isinstance(scenario.cells, ListedCells) and placement.sites:
        inputs[scenario.cells.path] = list(placement.sites.notes)
    crowd = crowd_of(scenario, placement)  # It may refuse, and the layout takes long.
    shape, layout = _layout(scenario, placement, radio)

    levels = np.ones(1)
    if table := scenario.profile:
        profile = read_profile(table.path, periods=table.periods, column=table.column)
        levels, inputs[table.path] = profile.levels, list(profile.notes)

    per_control, band, users = scenario.steps_per_control, scenario.radio, scenario.users
    network = Network(
        shape=shape,
        layout=layout,
        site=whole(_site_numbers(placement)),
        seed=whole(-1 if scenario.cells.seed is None else scenario.cells.seed),
        radio=radio,
        crowd=crowd,
        day=Day(
            real(levels),
            whole(scenario.warmup_controls * per_control),
            whole(scenario.scored_controls * per_control // scenario.periods),
        ),
        handover=_handover(scenario),
        kbps_at_one_bit=real(band.prbs * _DATA_RE_PER_PRB / nr.slot_ms(band.scs_khz)),
        demand_kbps=real(users.demand_kbps),
        measured_load=real(placement.demand) if placement.is_measured else None,  # type: ignore[arg-type]
        mean_load=real(users.mean_load or 0),
        steps_db=real([db for db in OFFSET_STEPS_DB if abs(db) <= scenario.offsets.max_db]),
        configured_db=real(np.zeros((scenario.periods, shape.pairs))),
    )
    if path := scenario.offsets.path:
        offsets_db, inputs[path] = configured_offsets(path, network, placement.ids)
        network = replace(network, configured_db=real(offsets_db))
    simulator = Balancing(
        network=network,
        objective={name: real(weight) for name, weight in scenario.objective},
        steps=whole(scenario.warmup_controls + scenario.scored_controls),
        steps_per_control=whole(per_control),
        step_s=real(scenario.step_s),
        ids=placement.ids,
    )
    return Setup(simulator, scenario.scored_controls * per_control, inputs)


def _radio(scenario: BalancingScenario) -> Radio:
    table = scenario.radio
    site = table.propagation
    power_dbm = site.typical_tx_power_dbm if table.tx_power_dbm is None else table.tx_power_dbm
    return Radio(
        environment=site,
        carrier_ghz=real(table.carrier_ghz),
        element_power_dbm=real(power_dbm - 10 * math.log10(12 * table.prbs)),
        noise_mw=real(10 ** (noise_dbm(1000 * table.scs_khz, table.noise_figure_db) / 10)),
        neighbour_activity=real(table.neighbour_activity),
        shadow_scale=real(table.shadowing),
        field=jax.device_put(shadowing.field()),
    )


def _handover(scenario: BalancingScenario) -> Handover:
    table = scenario.handover
    return Handover(
        hysteresis_db=real(table.hysteresis_db),
        trigger_steps=whole(scenario.steps_in(table.time_to_trigger_ms / 1000)),
        admission_load=real(table.admission_load),
        drop_margin_db=real(table.drop_margin_db),
        ping_pong_steps=whole(scenario.steps_in(table.ping_pong_s)),
    )


def _site_numbers(placement: Placement) -> np.ndarray:
    if placement.xy_m is None:
        return np.arange(len(placement.ids))
    return np.unique(placement.xy_m, axis=0, return_inverse=True)[1]


def _layout(
    scenario: BalancingScenario, placement: Placement, radio: Radio
) -> tuple[Shape, Layout | None]:
    cells = len(placement.ids)
    neighbours = min(scenario.offsets.neighbours, cells - 1)
    nearby = min(scenario.radio.measured_cells, cells)
    if scenario.users.count * nearby > MAX_LINKS:
        raise InputError(
            f"{scenario.users.count:,} users who each measure {nearby} cells are past the limit "
            f"of {MAX_LINKS:,} links. {scenario.how_to_shrink}"
        )
    pairs = min(cells * neighbours, cells * (cells - 1) // 2)
    shape = Shape(neighbours, pairs, nearby, _tile_counts(placement, nearby))
    if placement.xy_m is None or placement.azimuth_deg is None:
        return shape, None
    ahead = facing(placement.azimuth_deg)
    east, north = map(real, ahead.T)
    x_m, y_m = map(real, placement.xy_m.T)
    antennas = Antennas(x_m, y_m, (east, north) if ahead.any() else None)
    middle_m = real(grounds(placement)[0])
    middles = Antennas(middle_m[:, 0], middle_m[:, 1], None)
    layout = lay_out(antennas, middles, real(placement.size_m), radio, shape)
    return replace(shape, pairs=int(layout.linked.sum())), jax.device_get(layout).without_padding()


def _tile_counts(placement: Placement, nearby: int) -> tuple[int, int]:
    """Even where the cells stand closest, a tile is small beside the circle of measured cells."""
    cells, size_m = len(placement.ids), np.array(placement.size_m)
    if nearby == cells:
        return 1, 1
    side_m = math.sqrt(size_m.prod() / cells / _TILES_PER_CELL)
    if placement.xy_m is not None:
        reach_m = KDTree(placement.xy_m).query(placement.xy_m, [nearby])[0]
        side_m = min(side_m, max(np.quantile(reach_m, 0.1) / 2, 10))
    columns, rows = map(int, np.ceil(size_m / side_m))
    if columns * rows * max(cells, 100) > _MOST_TILE_LINKS:
        raise InputError(
            f"The {cells:,} cells stand in tight groups across {size_m[0] / 1000:.0f} by "
            f"{size_m[1] / 1000:.0f} km, which is too uneven. Crop them with cells.area."
        )
    return columns, rows


def crowd_of(scenario: BalancingScenario, placement: Placement) -> Crowd:
    users, spots = scenario.users, scenario.hotspots or []
    ends = np.round(np.cumsum([0] + [spot.share for spot in spots]) * users.count).astype(int)
    counts, metres_per_step = np.diff(ends), scenario.step_s / 3.6
    others, cells = users.count - ends[-1], len(placement.ids)
    home, home_m, home_radius_m = np.full(others, cells), np.full((others, 2), np.nan), np.inf
    grounds_m = None
    if placement.demand is not None:
        if users.count < cells:
            raise InputError(_too_few(users.count, placement))
        (grounds_m, radii_m), home = grounds(placement), homes(placement.demand, others)
        home_m, home_radius_m = grounds_m[home], radii_m[home]

    def per_user(of_spots: list[float], of_others: np.ndarray | float) -> np.ndarray:
        return np.concatenate([np.repeat(of_spots, counts), np.broadcast_to(of_others, others)])

    centres_m = [_centre_m(spot.at, placement) for spot in spots]
    return Crowd(
        size_m=real(placement.size_m),
        centre_m=real([per_user([c[axis] for c in centres_m], home_m[:, axis]) for axis in (0, 1)]),
        radius_m=real(per_user([spot.radius_m for spot in spots], home_radius_m)),
        home=whole(per_user([cells] * len(spots), home)),
        grounds_m=None if grounds_m is None else real(grounds_m.T),
        hotspot=whole(per_user(list(range(len(spots))), 0)),
        drift_m=real(per_user([spot.speed_kmh for spot in spots], 0) * metres_per_step),
        stride_m=real(np.array(users.speed_kmh) * metres_per_step),
        turn_steps=whole(max(1, scenario.steps_in(users.turn_s))),
    )


def _too_few(users: int, placement: Placement) -> str:
    cells, steady = len(placement.ids), users // _USERS_PER_CELL
    message = (
        f"{users:,} users are too few for {cells:,} cells: {_USERS_PER_CELL} per cell give steady "
        f"loads. Raise users.count to {_USERS_PER_CELL * cells:,}"
    )
    if placement.sites and steady > 1:
        return f"{message}, or crop the list. {placement.sites.smaller_area(steady)}"
    return f"{message}."


def _centre_m(at: list[float] | None, placement: Placement) -> tuple[float, float]:
    if at is None:
        return math.nan, math.nan
    x_m, y_m = placement.project(*at)
    if not (0 <= x_m <= placement.size_m[0] and 0 <= y_m <= placement.size_m[1]):
        raise InputError(
            f"hotspots: at = {at} lies outside the area. Among listed sites it is "
            "[latitude, longitude], else [x, y] in metres from the south-west corner."
        )
    return x_m, y_m
