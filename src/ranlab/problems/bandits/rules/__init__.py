"""The one-player policies, by name."""

from ranlab.core.policy import Policy
from ranlab.problems.bandits.rules.adaptive import AdaptiveThompson
from ranlab.problems.bandits.rules.adversarial import Exp3, Exp3M, TsallisInf
from ranlab.problems.bandits.rules.auto import Auto
from ranlab.problems.bandits.rules.contextual import LinUcb
from ranlab.problems.bandits.rules.detection import Glr, PageHinkley
from ranlab.problems.bandits.rules.forgetting import DiscountedUcb, SlidingUcb
from ranlab.problems.bandits.rules.markov import Gittins, Whittle
from ranlab.problems.bandits.rules.mortal import EarlyStopping
from ranlab.problems.bandits.rules.restless import Restless
from ranlab.problems.bandits.rules.stochastic import (
    BestAvailable,
    EpsilonGreedy,
    KlUcb,
    Random,
    Thompson,
    Ucb,
)
from ranlab.problems.bandits.rules.turns import TakeTurns

RULES: dict[str, Policy] = {
    "auto": Auto(),
    "random": Random(),
    "epsilon-greedy": EpsilonGreedy(),
    "ucb": Ucb(),
    "kl-ucb": KlUcb(),
    "thompson": Thompson(),
    "discounted-ucb": DiscountedUcb(),
    "sliding-ucb": SlidingUcb(),
    "page-hinkley": PageHinkley(),
    "glr": Glr(),
    "adaptive-thompson": AdaptiveThompson(),
    "exp3": Exp3(),
    "exp3m": Exp3M(),
    "tsallis-inf": TsallisInf(),
    "gittins": Gittins(),
    "whittle": Whittle(),
    "restless": Restless(),
    "take-turns": TakeTurns(),
    "linucb": LinUcb(),
    "best-available": BestAvailable(),
    "early-stopping": EarlyStopping(),
}
