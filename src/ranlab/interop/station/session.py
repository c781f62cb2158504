"""From each report to its answer, whatever the station or the network does in between."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from ranlab.core.policy import Policy
from ranlab.interop.station.program import ABSENT, NEW, Program
from ranlab.interop.station.settings import LAST_RNTI, Settings
from ranlab.interop.station.wire import WIRES, Garbled, Reading

MAX_GAP_SLOTS = 1000
"""After a longer jump of the counter, or any jump back, nothing that was known still holds."""

_SHORT_WRAP = 10_000  # The 25.10 schema has the counter wrap here. Its source wraps at 2³².
_WRAP_GAP_SLOTS = 100
_DOWNLINK_GAP_SLOTS = 80  # No TDD pattern is longer.
_NO_READING = (0, 0, 0, 0)


@dataclass
class Counts:
    decisions: int = 0
    late: int = 0
    """Took longer than a slot."""
    missed: int = 0
    """Reports that were lost, or overtaken before their turn came."""
    garbled: int = 0
    fallbacks: int = 0
    restarts: int = 0
    users: int = 0
    unseated_users: int = 0
    """Beyond `max_users`. They are left to the station's own scheduler."""


def slots_between(earlier: int, later: int) -> int:
    short = (later - earlier) % _SHORT_WRAP
    if later < earlier < _SHORT_WRAP and short <= _WRAP_GAP_SLOTS:
        return short
    return (later - earlier) % 2**32


class Session:
    def __init__(self, policy: Policy, settings: Settings, label: str) -> None:
        self.settings, self.counts = settings, Counts()
        self.wire = WIRES[settings.station]()
        self.program = Program(policy, settings, label)
        self.clock_slots = 0
        """Never runs back, also when the station restarts."""
        self.estimated_slots = 0
        """The clock at the last report that the controller saw."""
        self._slot: int | None = None
        self._pack = struct.Struct(f"{4 * settings.max_users}f").pack_into
        self._forget()

    def answer(self, data: bytes) -> bytes | None:
        """`None` for a garbled report. A repeated one changes nothing, and is answered again."""
        try:
            slot, readings = self.wire.read_report(data)
            rntis = self._checked(readings)
        except Garbled:
            self.counts.garbled += 1
            return None
        if self._keep_time(slot):
            elapsed = self.clock_slots - self.estimated_slots
            may_be_uplink = self.wire.omits_users and self.rows and elapsed <= _DOWNLINK_GAP_SLOTS
            if readings or not may_be_uplink:
                self._decide(rntis, readings, elapsed)
            self.counts.decisions += 1
        shares = self.program.header.shares.tolist()
        return self.wire.write_answer(slot, self._seated, [shares[row] for row in self._seats])

    def _checked(self, readings: list[Reading]) -> tuple[int, ...]:
        if not readings:
            return ()
        rntis, cqis, _, granted = zip(*readings, strict=True)
        if max(cqis) > 15 or min(granted) < 0 or not sum(granted) < 2**32:
            raise Garbled
        if rntis != self._rntis and (
            min(rntis) < 1 or max(rntis) > LAST_RNTI or len(set(rntis)) < len(rntis)
        ):
            raise Garbled
        return rntis

    def _keep_time(self, slot: int) -> bool:
        passed = 1 if self._slot is None else slots_between(self._slot, slot)
        if passed > MAX_GAP_SLOTS:
            self.counts.restarts += 1
            self._forget()
            passed = 1
        self.counts.missed += max(passed - 1, 0)
        self._slot = slot
        self.clock_slots += passed
        return passed > 0

    def _decide(self, rntis: tuple[int, ...], readings: list[Reading], elapsed: int) -> None:
        if rntis != self._rntis:
            self._seat(rntis)
        header = self.program.header
        readings.append(_NO_READING)
        self._pack(header.readings, 0, *chain(*[readings[place] for place in self._places]))
        header.elapsed_slots[0] = elapsed
        self.program.run()
        self.estimated_slots = self.clock_slots
        if header.fell_back[0]:
            self.counts.fallbacks += 1

    def _seat(self, rntis: tuple[int, ...]) -> None:
        """A user keeps its row for as long as it stays, and a new one takes the first free row."""
        header, settings = self.program.header, self.settings
        place_of = {rnti: place for place, rnti in enumerate(rntis)}
        rows = {rnti: row for rnti, row in self.rows.items() if rnti in place_of}
        free = sorted(set(range(settings.max_users)) - set(rows.values()))
        header.presence[free] = ABSENT
        for rnti, row in zip([r for r in rntis if r not in rows], free, strict=False):
            rows[rnti] = row
            header.presence[row] = NEW
            header.qos_class[row] = settings.class_of.get(rnti, settings.usual_class)
        self._arrange(rntis, rows)
        for rnti, row in rows.items():
            self._places[row] = place_of[rnti]

    def _arrange(self, rntis: Sequence[int], rows: dict[int, int]) -> None:
        self._rntis, self.rows = rntis, rows
        self._seated, self._seats = list(rows), list(rows.values())
        self._places = [-1] * self.settings.max_users
        self.counts.users, self.counts.unseated_users = len(rntis), len(rntis) - len(rows)

    def _forget(self) -> None:
        self.program.reset()
        self._arrange((), {})
        self.estimated_slots = self.clock_slots
