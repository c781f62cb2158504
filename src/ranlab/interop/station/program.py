"""The controller as one compiled call on one array, with a row for every user it may ever have."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import bitcast_convert_type
from jaxtyping import Array

from ranlab.core.errors import InputError
from ranlab.core.one_kernel import compile_for
from ranlab.core.packing import Packing
from ranlab.core.policy import Policy, explain
from ranlab.interop.station.settings import Settings
from ranlab.problems.scheduling.build import build
from ranlab.problems.scheduling.station.controller import HOW_TO_TRAIN, Controller, Memory
from ranlab.problems.scheduling.station.report import Carrier, Report

ABSENT, STAYING, NEW = range(3)


def answer_promptly() -> None:
    """Handing a call to a GPU or to another thread takes longer than a decision does.

    It has effect only before JAX's first computation.
    """
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)


class Header(NamedTuple):
    """The start of the array, which NumPy fills and reads. The controller's memory follows it."""

    readings: Any
    """Per row: the RNTI, CQI, backlog and grant."""
    presence: Any
    qos_class: Any
    shares: Any
    arrived_bytes: Any
    elapsed_slots: Any
    fell_back: Any

    @staticmethod
    def sizes(users: int) -> list[int]:
        return [4 * users, users, users, users, users, 1, 1]

    @staticmethod
    def of(numbers: Any, users: int) -> "Header":
        ends = np.cumsum(Header.sizes(users))
        return Header(*(numbers[start:end] for start, end in zip([0, *ends], ends, strict=False)))


class Program:
    def __init__(self, policy: Policy, settings: Settings, label: str) -> None:
        users, scenario = settings.max_users, settings.scenario
        cell = build(scenario, None).simulator.cell
        carrier, size = Carrier.of(cell), sum(Header.sizes(users))

        def open_header(numbers: Array) -> tuple[Header, Controller, Report]:
            header = Header.of(numbers, users)
            _, cqi, backlog, granted = header.readings.reshape(users, 4).T
            present, kind = header.presence != ABSENT, header.qos_class.astype(int)
            qos = jax.tree.map(lambda column: jnp.ravel(column)[kind], cell.qos)
            report = Report(present, cqi.astype(int), backlog, granted, header.elapsed_slots[0])
            return header, Controller(jax.tree.map(jnp.asarray, policy), carrier, qos), report

        def start() -> tuple[Memory, Array]:
            _, controller, report = open_header(jnp.zeros(size))
            return controller.start(report), jnp.uint32(0)

        def step(words: Array, large: list[Array]) -> tuple[Array, list[Array]]:
            header, controller, report = open_header(bitcast_convert_type(words[:size], "float32"))
            memory, number = packing.unpack((words[size:], large))
            memory = memory._replace(estimate=memory.estimate.forgetting(header.presence == NEW))
            key = jax.random.fold_in(jax.random.key(0), number)
            memory, decision = controller.act(memory, report, key)
            header = header._replace(
                presence=jnp.minimum(header.presence, STAYING),
                shares=decision.shares,
                arrived_bytes=memory.estimate.arrived_bytes,
                fell_back=decision.fell_back[None].astype(jnp.float32),
            )
            kept, large = packing.pack((memory, number + 1))
            told = bitcast_convert_type(jnp.concatenate(header), jnp.uint32)
            return jnp.concatenate([told, kept]), large

        try:
            packing = Packing.like(jax.eval_shape(start))
            kept, large = jax.jit(lambda: packing.pack(start()))()
            self._first = np.concatenate([np.zeros(size, np.uint32), kept]), large
            self._step = compile_for(1, step, self._first)
        except Exception as error:
            message = str(error) if isinstance(error, InputError) else _misfit(error, policy, users)
            raise InputError(f"Policy {label}: {message}") from error
        self._words, self._large = self._first[0].copy(), large
        self.header = Header.of(self._words.view(np.float32), users)
        self.run()  # The first call is slow.
        self.reset()

    def reset(self) -> None:
        self._words[:], self._large = self._first

    def run(self) -> None:
        self._words[:], self._large = self._step(self._words, self._large)


def _misfit(error: Exception, policy: Policy, users: int) -> str:
    return (
        f"it cannot run on a station's view, which has {users} users and no subbands "
        f"({explain(error, policy.origin)}). Use a rule, or {HOW_TO_TRAIN}"
    )
