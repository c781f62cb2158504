"""The simulator in the base station's place, on the same sockets and in the same formats."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key

from ranlab.core.errors import InputError
from ranlab.core.one_kernel import compile_for
from ranlab.core.packing import Packed, Packing
from ranlab.core.policy import Rule
from ranlab.core.rollout import act
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.bench import joined, numbered
from ranlab.experiment.compare import check_run, check_size
from ranlab.experiment.comparison import Comparison, PolicyRun
from ranlab.experiment.compile_cache import use_compile_cache
from ranlab.experiment.provenance import describe_inputs, versions
from ranlab.experiment.scenarios import Case
from ranlab.interop.station.endpoints import Endpoint, Link
from ranlab.interop.station.settings import FIRST_RNTI
from ranlab.interop.station.wire import WIRES, Garbled, Reading, Wire
from ranlab.problems.scheduling.rules import proportional_fair
from ranlab.problems.scheduling.schema import SchedulingScenario
from ranlab.problems.scheduling.station.simulator import Station

SERVED = "served"

_STRETCH_SLOTS = 256  # Tallies are added up in 64 bits this often.
_RETRY_MS = 50


class Radio:
    """One episode at a time, a slot per call. PF schedules the users whom an answer omits."""

    def __init__(self, station: Station) -> None:
        stock = Rule(proportional_fair)
        self._station = station = jax.device_put(station)

        def start(station: Station, keys: Array) -> Any:
            state = station.reset(keys)
            memory = jax.vmap(station.seat(stock).start, -1, -1)(state.report)
            return (state, memory, keys), station.empty_tally(1)

        def step(station: Packed, carry: Packed, tally: Packed, shares: Array) -> Any:
            world, (state, memory, keys) = fixed.unpack(station), moving.unpack(carry)
            slot, report = world.begin_step(state)
            memory, own = act(world, stock, memory, report, keys, state.cell.slot)
            chosen = jnp.where(jnp.isnan(shares[:, None]), own.shares, shares[:, None])
            state, outcome = world.end_step(slot, own._replace(shares=chosen))
            told = state.report
            table = jnp.hstack([told.present, told.cqi, told.backlog_bytes, told.granted_bytes])
            counted = world.record(self._tallies.unpack(tally), outcome)
            return moving.pack((state, memory, keys)), self._tallies.pack(counted), table

        keys = episode_keys(0, Split.EVALUATION, 0, 1)
        fixed = Packing.like(station)
        moving, self._tallies = map(Packing.like, jax.eval_shape(start, station, keys))
        self._start = jax.jit(lambda station, keys: moving.pack(start(station, keys)[0]))
        self._empty = jax.jit(lambda: self._tallies.pack(station.empty_tally(1)))
        self._unpack, self._fixed = jax.jit(self._tallies.unpack), jax.jit(fixed.pack)(station)
        shares = np.zeros(station.cell.users, np.float32)
        arguments = self._fixed, self._start(station, keys), self._empty(), shares
        self._step = compile_for(1, step, arguments, donate_argnums=(1, 2), keep_unused=True)

    def episode(
        self, key: Key[Array, " 1"], ask: Callable[[int, list[Reading]], dict[int, float]]
    ) -> Any:
        """The tally. `ask` turns a slot's number and report into shares by RNTI."""
        carry, total, slots = self._start(self._station, key), None, int(self._station.steps)
        rntis = range(FIRST_RNTI, FIRST_RNTI + self._station.cell.users)
        readings: list[Reading] = []
        for first in range(0, slots, _STRETCH_SLOTS):
            tally = self._empty()
            for slot in range(first, min(first + _STRETCH_SLOTS, slots)):
                given = ask(slot + 1, readings)
                shares = np.array([given.get(rnti, np.nan) for rnti in rntis], np.float32)
                carry, tally, table = self._step(self._fixed, carry, tally, shares)
                readings = [
                    (rnti, int(row[1]), row[2], row[3])
                    for rnti, row in zip(rntis, np.asarray(table).tolist(), strict=True)
                    if row[0]
                ]
            part = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), self._unpack(tally))
            total = part if total is None else jax.tree.map(np.add, total, part)
        return total


class Asker:
    """Sends a report until it is answered. Simulated time stands still meanwhile."""

    def __init__(self, link: Link, wire: Wire, patience_s: float) -> None:
        self._link, self._wire, self._patience_s = link, wire, patience_s

    def __call__(self, slot: int, readings: list[Reading]) -> dict[int, float]:
        give_up_at = time.monotonic() + self._patience_s
        while time.monotonic() < give_up_at:
            self._link.send(self._wire.write_report(slot, readings))
            with suppress(Garbled):
                if (data := self._link.newest()) is not None:
                    answered, shares = self._wire.read_answer(data)
                    if answered == slot:
                        return shares
        raise TimeoutError(
            f"No answer came on {self._link.listen.address} for {self._patience_s:g} s. Is "
            "`ranlab serve` running, with the same station and endpoints?"
        )


def play(
    case: Case,
    reports: Endpoint,
    answers: Endpoint,
    *,
    episodes: int,
    seed: int,
    patience_s: float,
    progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """The evaluation episodes of `compare`. To the server, each is a restart of the station."""
    check_run(episodes, seed)
    if not 0 < patience_s <= 86_400:
        raise InputError(f"--wait must lie above 0 and within a day, not {patience_s:g} s.")
    scenario, began = case.scenario, time.perf_counter()
    assert isinstance(scenario, SchedulingScenario) and scenario.station
    # The station cannot know whether the served policy was fitted to these traces.
    setup = case.problem.setup(scenario, Split.EVALUATION)
    assert isinstance(setup.simulator, Station)
    check_size(case, setup, 1, episodes)
    use_compile_cache()
    with Link(reports, answers, _RETRY_MS) as link:
        radio, ask = Radio(setup.simulator), Asker(link, WIRES[scenario.station](), patience_s)
        compile_s, parts = time.perf_counter() - began, []
        for episode in range(episodes):
            tally = radio.episode(episode_keys(seed, Split.EVALUATION, episode, 1), ask)
            tables = case.problem.results(scenario, setup.simulator, tally)
            for table in tables.values():
                table.insert(0, "policy", SERVED)
            parts.append(numbered(tables, episode, episodes))
            progress(1 / episodes)
    run_s = time.perf_counter() - began - compile_s
    runs = {SERVED: PolicyRun({}, [], episodes * setup.scored_steps, run_s, compile_s)}
    inputs = describe_inputs(setup.inputs)
    return Comparison(case, episodes, seed, runs, joined(parts), inputs, versions())
