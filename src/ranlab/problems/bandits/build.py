"""From a scenario to its simulator."""

import math
from pathlib import Path
from typing import Any

from ranlab.core.arrays import real, whole
from ranlab.core.errors import InputError, suggest
from ranlab.core.problem import Setup
from ranlab.core.seeds import TRAINING_SHARE, Split
from ranlab.data.profile import read_profile
from ranlab.data.solar import read_solar
from ranlab.problems.bandits.games.payoffs import utilities
from ranlab.problems.bandits.games.simulator import Game
from ranlab.problems.bandits.lineups import ALL_RULES
from ranlab.problems.bandits.schema.arms import (
    ArmsTable,
    Bernoulli,
    Channels,
    Contextual,
    Fading,
    Sensors,
)
from ranlab.problems.bandits.schema.cells import CellsTable, RedrawnCells, SolarCells
from ranlab.problems.bandits.schema.games import GameTable
from ranlab.problems.bandits.schema.scenario import BanditScenario
from ranlab.problems.bandits.simulator import OnePlayer
from ranlab.problems.bandits.tally import SPANS, Repeated
from ranlab.problems.bandits.worlds import chains
from ranlab.problems.bandits.worlds.cells import Batteries, Redrawn, Tariff
from ranlab.problems.bandits.worlds.coins import Coins, Jammer, Linear
from ranlab.problems.bandits.worlds.paths import Paths
from ranlab.problems.bandits.worlds.world import Trait, World

Inputs = dict[Path, list[str]]

_RATED_W_M2 = 1000
_MOST_TALLIED = 50_000  # Spans times arms. Beyond it, curves get fewer points.


def build(scenario: BanditScenario, split: Split | None) -> Setup[Repeated]:
    table, rounds = scenario.world, scenario.rounds
    weights = {name: w if name == "reward" else -w for name, w in scenario.objective}
    shared: dict[str, Any] = {
        "steps": whole(rounds),
        "objective": {name: real(w) for name, w in weights.items() if w or name == "reward"},
    }
    if not isinstance(table, ArmsTable):
        return Setup(_game(table, spans=SPANS, **shared), rounds)
    inputs: Inputs = {}
    world = _world(table, rounds, split, inputs)
    low, high = world.utility_range
    chooses = table.choose_plays or table.distributed
    if chooses and high <= 0:
        raise InputError(
            "No cell can ever earn its activation, so there is nothing to choose. "
            "Lower world.energy_price, or raise world.user_value."
        )
    simulator = OnePlayer(
        world=world,
        idle_reward=real(-low / (high - low)) if chooses else None,
        awake_share=real(table.awake_share) if table.awake_share < 1 else None,
        arms=table.count,
        plays=table.most_plays,
        overhear=table.overhear,
        distributed=table.distributed,
        spans=max(1, min(SPANS, _MOST_TALLIED // table.count)),
        **shared,
    )
    return Setup(simulator, rounds, inputs)


def _game(table: GameTable, **shared: Any) -> Game:
    utility = utilities(table)
    low, high = utility.min(), utility.max()
    if low == high:
        raise InputError(f"Every action in this game pays {low:g}, so there is nothing to learn.")
    for name in table.rivals:
        if name not in ALL_RULES:
            raise InputError(f"world.rivals: unknown policy '{name}'. {suggest(name, ALL_RULES)}")
    return Game(
        payoff=real((utility - low) / (high - low)),
        utility_range=real([low, high]),
        jitter=real(table.noise),
        rivals=tuple(ALL_RULES[name] for name in table.rivals),
        **shared,
    )


def _world(table: ArmsTable, rounds: int, split: Split | None, inputs: Inputs) -> World:
    def trait(key: str, noun: str) -> Trait:
        phase_rounds = math.ceil(rounds / (getattr(table, "switches", 0) + 1))
        listed = getattr(table, f"{key}_by_{noun}")
        return Trait.of(getattr(table, key), listed, table.count, phase_rounds)

    match table:
        case RedrawnCells():
            users, energy = trait("users", "cell"), trait("energy", "cell")
            reserve = table.activation_energy * table.deduct_activation
            tariff = _tariff(table, users, 2 * energy.most - reserve)
            return Redrawn(tariff, users, energy, table.similar_neighbours, real(reserve))
        case SolarCells():
            users = trait("users", "cell")
            return Batteries(
                _tariff(table, users, table.battery_wh - table.energies[1]),
                users,
                trait("panel_w", "cell"),
                table.similar_neighbours,
                *_sun_and_load(table, split, inputs),
                battery_wh=real(table.battery_wh),
                active_harvest=real(table.charge_while_active),
            )
        case Bernoulli():
            jammer = Jammer(whole(table.jammed_arms), whole(table.dwell_rounds))
            death_chance = real(1 / table.lifetime_rounds) if table.lifetime_rounds else None
            return Coins(trait("mean", "arm"), death_chance, jammer if table.jammed_arms else None)
        case Contextual():
            return Linear(table.features)
        case Fading():
            return Paths(table.snr_db, table.routes, table.max_rate_bps_hz)
        case Channels():
            return chains.channels(table.stay_idle, table.become_idle)
        case Sensors():
            harvest = table.harvest or [0.0] * table.count
            return chains.sensors(table.delivery, harvest, table.battery_units)
    raise NotImplementedError(table.model)


def _tariff(table: CellsTable, users: Trait, most_energy: float) -> Tariff:
    per_user, activation = table.energies
    if most_energy < per_user:
        raise InputError(
            f"No cell ever has the energy for one user, which takes {per_user:g} a round. "
            "Raise world.energy or world.battery_wh."
        )
    # The margin covers a quotient that float32 rounds up to a whole number.
    most_served = min(math.ceil(2 * users.most), math.floor(most_energy / per_user * (1 + 1e-6)))
    numbers = per_user, table.user_value, table.energy_price, activation, most_served
    return Tariff(*map(real, numbers))


def _sun_and_load(table: SolarCells, split: Split | None, inputs: Inputs) -> tuple[Any, Any]:
    sun = read_solar(table.sun.path, column=table.sun.column)
    rounds_a_day = 24 * 60 // table.round_min
    load = read_profile(table.load.path, periods=rounds_a_day, column=table.load.column)
    inputs[table.sun.path] = list(sun.notes)
    inputs.setdefault(table.load.path, []).extend(load.notes)
    days = sun.irradiance_w_m2
    if split is not None:
        cut = int(TRAINING_SHARE * len(days))
        if not cut:
            raise InputError(
                f"{table.sun.path}: one day cannot be split between tuning and evaluation. "
                "Give at least two."
            )
        days = days[:cut] if split == Split.TRAINING else days[cut:]
    return real(days.ravel() / _RATED_W_M2), real(load.levels)
