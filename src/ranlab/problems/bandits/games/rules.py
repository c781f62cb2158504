"""The policies that were made for games, by name."""

from ranlab.core.policy import Policy
from ranlab.problems.bandits.games.correlated import Calibrated, NoInternalRegret
from ranlab.problems.bandits.games.nash import BetterReply, RegretTesting

GAME_RULES: dict[str, Policy] = {
    "no-internal-regret": NoInternalRegret(),
    "calibrated": Calibrated(),
    "regret-testing": RegretTesting(),
    "better-reply": BetterReply(),
}
