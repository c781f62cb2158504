"""The network that offsets are made for. Among real sites, nothing made up may shape them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ranlab.core.arrays import whole
from ranlab.data.rows import count
from ranlab.problems.balancing.build import crowd_of
from ranlab.problems.balancing.placement import Placement, place_cells
from ranlab.problems.balancing.schema import BalancingScenario, ListedCells
from ranlab.problems.balancing.simulator import Balancing

_GAPS = {
    "id": (
        "a repeated or empty id, which names no one cell",
        "Set cells.id_column to a column of unique ids.",
    ),
    "azimuth": ("a shared position but no azimuth", "Add an azimuth column."),
    "load": ("no load", "Fill in the load column."),
}


@dataclass(frozen=True)
class Scope:
    simulator: Balancing
    overrides: dict[str, Any] = field(default_factory=dict)
    """The scenario keys that give this simulator."""
    notes: list[str] = field(default_factory=list)
    may_change: np.ndarray | bool = True
    """By pair."""
    obstacle: str | None = None
    """Why no offsets can be recommended, and what would mend that."""


def scope_of(scenario: BalancingScenario, simulator: Balancing, mapped_seed: int) -> Scope:
    if isinstance(scenario.cells, ListedCells):
        return _listed(scenario, simulator)
    if simulator.network.layout is not None or scenario.cells.seed is not None:
        return Scope(simulator)
    note = (
        "Each episode of the comparison places its cells anew, but offsets belong to one "
        f"layout. These are for the one on the map, which is cells.seed = {mapped_seed}."
    )
    return Scope(changed(simulator, seed=whole(mapped_seed)), {"cells.seed": mapped_seed}, [note])


def changed(simulator: Balancing, **of_network: Any) -> Balancing:
    return replace(simulator, network=replace(simulator.network, **of_network))


def _listed(scenario: BalancingScenario, simulator: Balancing) -> Scope:
    """The real network is in effect one more draw of whatever the files leave open."""
    placement = place_cells(scenario)
    assert placement.sites is not None and simulator.network.layout is not None
    if not placement.is_measured:
        return Scope(simulator, obstacle=_no_load(placement))

    notes, overrides = [], dict[str, Any]()
    if scenario.cells.seed is not None:
        simulator, overrides["cells.seed"] = changed(simulator, seed=whole(-1)), None
        notes.append(
            "The offsets ignore cells.seed: it fixes made-up shadowing, which real sites lack."
        )
    placed = [spot for spot in scenario.hotspots or () if spot.at]
    if unplaced := len(scenario.hotspots or ()) - len(placed):
        crowd = crowd_of(scenario.model_copy(update={"hotspots": placed}), placement)
        simulator = changed(simulator, crowd=crowd)
        overrides["hotspots"] = [spot.model_dump() for spot in placed] or None
        notes.append(
            f"Unlike the live policies, the offsets are made and tested without the "
            f"{count(unplaced, 'made-up hotspot')}: the load column says where the demand is."
        )

    gaps = {what: lacks for what, lacks in placement.sites.guessed.items() if lacks.any()}
    for what, lacks in gaps.items():
        gap, mend = _GAPS[what]
        notes.append(f"No offset changes for {count(lacks.sum(), 'cell')} with {gap}. {mend}")
    is_known = ~np.any([*placement.sites.guessed.values()], axis=0)
    may_change = is_known[np.asarray(simulator.network.layout.pairs)].all(0)  # type: ignore[union-attr]
    obstacle = None if may_change.any() else "the site list describes no two neighbours in full."
    return Scope(simulator, overrides, notes, may_change, obstacle)


def _no_load(placement: Placement) -> str:
    """Offsets that suit an even demand overload cells once the real one is uneven."""
    if placement.sites and placement.sites.load is not None:
        return 'cells.spread = "area" ignores the load column. Set it to "sites".'
    return (
        "the site list does not say how busy each cell is, and offsets fitted to made-up demand "
        "can harm the real network. Add a load column, such as each cell's busy-hour "
        "prb_utilisation, or name one with cells.load_column. See examples/site_offsets.py."
    )
