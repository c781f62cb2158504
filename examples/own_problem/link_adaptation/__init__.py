"""A problem of your own: pick a link's rate from a stale SNR. Too high a rate loses the block.

pip install examples/own_problem
ranlab compare one-link --tune
"""

from typing import Annotated, ClassVar, Literal, NamedTuple

import jax.numpy as jnp
import pandas as pd
from jax import Array
from pydantic import Field

from ranlab import Tune
from ranlab.core.noise import Noise
from ranlab.core.policy import Rule
from ranlab.core.problem import Metric, Problem, Setup
from ranlab.core.schema import EVERYONE, Scenario
from ranlab.core.simulator import Simulator


class LinkScenario(Scenario):
    problem: Literal["link-adaptation"]
    slots: Annotated[int, Field(ge=1, le=1_000_000)] = 2000
    """The length of an episode."""
    snr_db: float = 10
    """The mean SNR. It wanders around this by 4 dB."""
    correlation: Annotated[float, Field(ge=0, le=1)] = 0.9
    """Of the SNR, from one slot to the next."""


class State(NamedTuple):
    slot: Array
    noise: Noise
    fade_db: Array  # Like every array of a batch, it ends with the axis of the episodes.


class Tally(NamedTuple):
    bits: Array
    errors: Array
    faults: Array


def capacity(snr_db):
    return jnp.log2(1 + 10 ** (snr_db / 10))


class Link(Simulator):
    steps: Array
    snr_db: Array
    correlation: Array

    @property
    def size(self):
        return 1

    def as_action(self, answer, origin):
        return jnp.maximum(answer, 0.0)

    def reset(self, keys):
        noise = Noise.of(keys, 1)
        return State(jnp.int32(0), noise, 4 * noise.normal("first fade")[0])

    def begin_step(self, state):
        return state, self.snr_db + state.fade_db  # All that a policy sees is the last SNR.

    def end_step(self, state, rate):
        # The draw depends on the slot and not on the rate, so all policies meet the same channel.
        fresh_db = 4 * jnp.sqrt(1 - self.correlation**2) * state.noise.normal("fade", state.slot)[0]
        fade_db = self.correlation * state.fade_db + fresh_db
        arrives = rate <= capacity(self.snr_db + fade_db)
        outcome = Tally(jnp.where(arrives, rate, 0), ~arrives, jnp.isnan(rate))
        return State(state.slot + 1, state.noise, fade_db), outcome

    def empty_tally(self, episodes):
        return Tally(*jnp.zeros((3, episodes)))

    def record(self, tally, outcome):
        return Tally(*map(jnp.add, tally, outcome))

    def score(self, tally):
        return tally.bits / self.steps


def fixed(last_snr_db, rate: Annotated[float, Tune(0.1, 10)] = 2.0):
    """Always the same rate."""
    return rate


def back_off(last_snr_db, margin_db: Annotated[float, Tune(-3, 10)] = 0.0):
    """The rate that the last SNR allows, less a margin."""
    return capacity(last_snr_db - margin_db)


class LinkAdaptation(Problem):
    schema = LinkScenario
    metrics: ClassVar = {
        "score": Metric("Rate (bit/s/Hz)", "What arrives.", ".3f", headline=True),
        "bler": Metric("Block errors", "The share lost.", ".1%", "lower", (0, 1), headline=True),
    }

    def setup(self, scenario, split):
        numbers = jnp.float32(scenario.snr_db), jnp.float32(scenario.correlation)
        return Setup(Link(jnp.int32(scenario.slots), *numbers), scenario.slots)

    def policies(self):
        return {"fixed": Rule(fixed), "back-off": Rule(back_off)}

    def describe(self, scenario):
        return f"One link at a mean SNR of {scenario.snr_db:g} dB."

    def tables(self, scenario, simulator, tally):
        metrics = {"score": simulator.score(tally), "bler": tally.errors / scenario.slots}
        episodes = range(len(tally.bits))
        return {"episodes": pd.DataFrame({"episode": episodes, "group": EVERYONE, **metrics})}


LINK_ADAPTATION = LinkAdaptation()
