"""Learning from the user's own measurement of the rates, in place of our formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array
from numpy.typing import ArrayLike

from ranlab.core.arrays import real
from ranlab.core.errors import InputError, suggest
from ranlab.core.network import Weights
from ranlab.core.seeds import check_seed
from ranlab.data.gains import as_gains, check_gains
from ranlab.learning.black_box import Observe, minimise
from ranlab.learning.feasibility import Check
from ranlab.learning.primal_dual import Distribution, checked
from ranlab.problems.power.build import build, check_snr
from ranlab.problems.power.primal_dual import lagrangian, methods
from ranlab.problems.power.primal_dual.explorer import Explorer
from ranlab.problems.power.schema import PowerScenario
from ranlab.problems.power.simulator import Links
from ranlab.problems.power.slot import MAX_SNR, Slot

_METHODS = ("primal-dual", "primal-dual-graph", "regnn")


@dataclass(frozen=True)
class Learned:
    policy: Explorer
    """For `ranlab.power.allocate` and `ranlab.compare`, or to `save`."""
    checks: list[Check]
    """By how much each constraint is missed on unseen draws, as a share of its limit."""
    history: pd.DataFrame
    """A row per step, with the `loss`, and each `constraint: NAME` and `multiplier: NAME`."""


def learn(
    rates: Callable[[np.ndarray, np.ndarray], ArrayLike],
    gains: Observe,
    *,
    noise: float = 1.0,
    max_power: float = 1.0,
    budget: float | None = None,
    min_rate: float | None = None,
    weights: ArrayLike = 1.0,
    fair: bool = False,
    method: str = "primal-dual-graph",
    steps: int = 2000,
    draws: int = 32,
    tries: int = 8,
    unseen_gains: Observe | None = None,
    check_draws: int = 10_000,
    seed: int = 0,
) -> Learned:
    """Learn a power policy from measured rates alone. A constraint that it breaks gets a warning.

    Args:
        rates: From `gains[n, i, j]` and `powers[n, j]` to `rates[n, i]`, in any unit. Any Python
            function will do, and it may be noisy. It is called once a step.
        gains: From a NumPy generator and a count n to that many matrices `gains[n, i, j]`, from
            transmitter j to receiver i.
        noise: It only scales the policy's inputs. Give `allocate` the same.
        budget: The most that all links together may spend on average, in `max_power`'s unit.
        min_rate: The mean rate that every link must get.
        weights: Of the links' rates, or with `fair`, of the logarithms of their means.
        draws: Matrices in a step. Each is measured with `tries` sets of powers, one after another.
        unseen_gains: Like `gains`, for the closing check. Give it if `gains` repeats itself.
    """
    if method not in _METHODS:
        raise InputError(f"learn has no method '{method}'. {suggest(method, _METHODS)}")
    limits = {"budget": budget, "min_rate": min_rate}
    _check_positive(
        noise=noise, max_power=max_power, **{k: v for k, v in limits.items() if v is not None}
    )
    if not callable(rates) or not callable(gains):
        raise InputError(
            "rates and gains must be functions. For recorded matrices, pass "
            "gains=lambda rng, n: rng.choice(matrices, n)."
        )
    check_seed(seed)
    scale = max_power / noise
    sample = _drawn(gains, scale)(np.random.default_rng(seed), methods.CALIBRATION_DRAWS)
    links = _links(sample.shape[-1], budget and budget / max_power, min_rate, fair)
    weights = _weights(weights, links.links)
    network = methods.network_for(method, links, scale * sample, seed)
    learner = methods.RECIPES[type(network)].primal_dual(network, links, steps)
    policy = eqx.Partial(_explore, network, real(scale), weights)

    slots, usual = Slot(weights, weights, weights[None], real([0])), real(np.zeros(links.links))

    def measure(drawn: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal usual
        power = actions**2
        got = checked(rates(drawn, max_power * power.astype(float)), power.shape, "The rates")
        power, got = (rows.reshape(draws, -1, links.links) for rows in (power, got))
        usual, loss, g = lagrangian.values(links, usual, slots, power, got)
        return np.ravel(loss), np.reshape(np.asarray(g), (len(actions), g.shape[-1]))

    solution = minimise(
        replace(learner, policy=policy, tries=tries),
        network.weights,
        _drawn(gains, scale, links.links),
        measure,
        unseen=unseen_gains and _drawn(unseen_gains, scale, links.links),
        draws=draws,
        check_draws=check_draws,
        seed=seed,
    )
    return Learned(network.with_weights(solution.weights), solution.checks, solution.history)


def _explore(
    network: Explorer, scale: Array, worth: Array, weights: Weights, gains: Array, spread: Array
) -> Distribution:
    return network.explore(weights, Slot.of(jnp.minimum(scale * gains, MAX_SNR), worth), spread)


def _drawn(source: Observe, scale: float, links: int | None = None) -> Observe:
    def observe(rng: np.random.Generator, count: int) -> np.ndarray:
        gains = as_gains(source(rng, count)).astype(float)
        size = links or gains.shape[-1]
        if gains.shape != (count, size, size):
            raise InputError(f"gains must return the shape {count, size, size}, not {gains.shape}.")
        check_gains(gains)
        check_snr(scale * gains)
        return gains

    return observe


def _links(count: int, budget: float | None, min_rate: float | None, fair: bool) -> Links:
    """A simulator that is never run. It says what the constraints are."""
    scenario = {
        "problem": "power",
        "channel": {"model": "parallel", "links": count},
        "objective": {"utility": "proportional-fair" if fair else "sum-rate"},
        "constraints": {"budget": budget, "min_rate_bps_hz": min_rate and 1},
    }
    links = build(PowerScenario.model_validate(scenario), None).simulator
    return replace(links, min_rate=real(min_rate or 0))  # In the user's unit, whatever it is.


def _weights(given: Any, links: int) -> Array:
    weights = checked(np.full(links, given) if np.ndim(given) == 0 else given, (links,), "weights")
    if weights.min() < 0 or not weights.any():
        raise InputError("weights must not be negative, nor all zero.")
    return weights


def _check_positive(**numbers: Any) -> None:
    for name, value in numbers.items():
        if not isinstance(value, Real) or not 1e-30 <= float(value) <= 1e30:
            raise InputError(f"{name} must be a positive number, not {value!r}.")
