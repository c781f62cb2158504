"""Which policies suit a scenario, and the scenario in words."""

from ranlab.problems.bandits.games.rules import GAME_RULES
from ranlab.problems.bandits.neighbours import NeighbourThompson
from ranlab.problems.bandits.rules import RULES
from ranlab.problems.bandits.schema.arms import (
    ArmsTable,
    Bernoulli,
    Channels,
    Contextual,
    Fading,
    Sensors,
)
from ranlab.problems.bandits.schema.cells import CellsTable, SolarCells
from ranlab.problems.bandits.schema.games import GameTable
from ranlab.problems.bandits.schema.scenario import BanditScenario

ALL_RULES = RULES | {"neighbour-thompson": NeighbourThompson()} | GAME_RULES


def default_policies(world: ArmsTable | GameTable) -> list[str]:
    """`auto`, the families that were made for this kind of world, and two plain yardsticks."""
    return ["auto", *_specialists(world), "thompson", "random"]


def _specialists(world: ArmsTable | GameTable) -> list[str]:
    if isinstance(world, GameTable):
        return ["no-internal-regret", "calibrated", "regret-testing", "better-reply"]
    adversarial = "exp3" if world.distributed or world.plays == 1 else "exp3m"
    if world.distributed:
        return ["kl-ucb", adversarial]
    if getattr(world, "similar_neighbours", False):
        return ["neighbour-thompson", adversarial]
    if isinstance(world, Contextual):
        return ["linucb", "kl-ucb"]
    if isinstance(world, Channels):
        return ["whittle", "restless"]
    if isinstance(world, Sensors):
        return ["whittle" if any(world.harvest or ()) else "gittins", "discounted-ucb"]
    if isinstance(world, Bernoulli) and world.lifetime_rounds:
        return ["early-stopping", "kl-ucb"]
    changes = getattr(world, "switches", 0) or getattr(world, "jammed_arms", 0)
    if changes or isinstance(world, SolarCells):
        return ["discounted-ucb", "page-hinkley", adversarial]
    if world.awake_share < 1:
        return ["best-available", "kl-ucb"]
    return ["kl-ucb", adversarial]


def describe(scenario: BanditScenario) -> str:
    world, length = scenario.world, f"An episode lasts {scenario.rounds:,} rounds."
    if isinstance(world, GameTable):
        (players, actions), name = world.shape, world.model.replace("-", " ")
        rivals = f", but for rivals who run {', '.join(world.rivals)}" if world.rivals else ""
        return (
            f"A {name} of {players} players with {actions} actions each. "
            f"Every player runs its own copy of the policy{rivals}. {length}"
        )
    choice = f"A policy plays {'up to ' * world.choose_plays}{world.plays:,} of"
    if world.distributed:
        choice = "A copy of the policy switches each of"
    remarks = {
        "The best become the worst at set times.": getattr(world, "switches", 0),
        "They die, and new ones take their place.": getattr(world, "lifetime_rounds", None),
        "A jammer blocks some of them.": getattr(world, "jammed_arms", 0),
        "Neighbours are alike.": getattr(world, "similar_neighbours", False),
        "Each also reveals its neighbours' rewards.": world.overhear,
        f"Each is available in {world.awake_share:.0%} of the rounds.": world.awake_share < 1,
    }
    applying = (remark for remark, applies in remarks.items() if applies)
    return " ".join([f"{choice} {world.count:,} {_arms(world)}.", *applying, length])


def _arms(world: ArmsTable) -> str:
    match world:
        case SolarCells():
            return f"small cells with batteries, under the sun of {world.sun.path.name}"
        case CellsTable():
            return "small cells, whose energy and users are drawn afresh in each round"
        case Contextual():
            return f"arms, each with {world.features} features"
        case Fading():
            return "paths over fading links"
        case Channels():
            return "channels that fall idle and busy"
        case Sensors():
            return f"sensors with batteries of {world.battery_units} units"
    return "arms that pay 1 or 0"
