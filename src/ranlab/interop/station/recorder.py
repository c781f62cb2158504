"""What the station reported, as a scenario with traces that `ranlab compare` replays."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from ranlab.core.errors import InputError
from ranlab.core.writing import write_atomically
from ranlab.experiment.run_folder import check_writable
from ranlab.interop.station.session import Session

MAX_ROWS = 4_000_000
"""Per file, which keeps it within what `compare` reads."""
CQI_EVERY_MS = 10

_LONGEST_ROW = 100
_QOS_KEYS = {"name", "five_qi", "delay_budget_ms", "loss_target", "priority_level", "gbr_mbps"}


class _Trace:
    def __init__(self, path: Path, column: str) -> None:
        self.path, self.rows = path, 0
        self.is_usable = False
        """Some user has two rows, which is the least that can be replayed."""
        self._file = path.open("x", encoding="utf-8")
        self._file.write(f"time_s,user,{column}\n")

    def add(self, time_s: float, visit: "_Visit", value: float) -> None:
        if self.rows < MAX_ROWS:
            self._file.write(f"{time_s:.6f},{visit.name},{value:.0f}\n")
            self.rows += 1
            self.is_usable |= self in visit.traces
            visit.traces.add(self)

    def close(self) -> list[str]:
        """A full disk can cut the last row anywhere, also within a number, so that row goes."""
        notes = [f"{self.path} ends at {MAX_ROWS:,} rows."] if self.rows == MAX_ROWS else []
        try:
            self._file.close()
        except OSError as error:
            notes = [f"{self.path} lacks its last rows: {error.strerror}."]
        with suppress(OSError), self.path.open("r+b") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_ROW, 0))
            file.truncate(start + file.read().rfind(b"\n") + 1)
        return notes


class _Visit:
    """One stay of one user. An RNTI is used again, and the time between stays is no silence."""

    def __init__(self, name: str, kind: int, row: int) -> None:
        self.name, self.kind, self.row = name, kind, row
        self.traces: set[_Trace] = set()


def check_folder(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Record into a new folder.")
    check_writable(folder, overwrite=False)


class Recorder:
    """Writes as it goes, and keeps nothing that grows."""

    def __init__(self, folder: Path, session: Session) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._session, self._scenario = folder, session, session.settings.scenario
        groups = list(enumerate(self._scenario.groups))
        self._channels = [_Trace(folder / f"channel-{i}.csv", "cqi") for i, _ in groups]
        self._traffic = {
            i: _Trace(folder / f"traffic-{i}.csv", "size_bytes")
            for i, group in groups
            if not group.full_buffer
        }
        self._visits: dict[int, _Visit] = {}
        self._rows: dict[int, int] = {}
        self._most_users: Counter[int] = Counter()
        self._seen_slots = self._restarts = self._cqi_due_ms = 0.0

    def add(self) -> None:
        """Note the session's last report."""
        session = self._session
        if session.estimated_slots == self._seen_slots:
            return
        self._seen_slots = session.estimated_slots
        if session.rows is not self._rows:
            self._follow_users()
        header, now_ms = session.program.header, self._seen_slots * self._scenario.cell.slot_ms
        arrived = header.arrived_bytes.tolist()
        for visit in self._visits.values():
            if arrived[visit.row] >= 1 and visit.kind in self._traffic:
                self._traffic[visit.kind].add(now_ms / 1000, visit, arrived[visit.row])
        if now_ms >= self._cqi_due_ms:
            self._cqi_due_ms, cqis = now_ms + CQI_EVERY_MS, header.readings[1::4].tolist()
            for visit in self._visits.values():
                self._channels[visit.kind].add(now_ms / 1000, visit, cqis[visit.row])

    def close(self) -> list[str]:
        """Write the scenario. Returns what the user should know of it."""
        traces = [*self._channels, *self._traffic.values()]
        groups, notes = self._groups()
        notes += [note for trace in traces for note in trace.close()]
        if not groups:
            return [*notes, f"{self._folder} holds too little to replay."]
        scenario, path = self._scenario, self._folder / "scenario.toml"
        keys = {"version": 1, "problem": "scheduling", "station": scenario.station}
        keys |= {"cell": scenario.cell.model_dump(exclude_defaults=True), "users": groups}
        try:
            write_atomically(path, (text := tomlkit.dumps(keys)).encode())
        except OSError as error:
            return [*notes, f"Cannot write {path}: {error.strerror}. Save this there:\n{text}"]
        return [*notes, f"To replay the recording: ranlab compare {path}"]

    def _follow_users(self) -> None:
        session = self._session
        if self._restarts != session.counts.restarts:
            self._restarts, self._visits = session.counts.restarts, {}
        self._rows, kinds = session.rows, session.program.header.qos_class
        self._visits = {
            rnti: self._visits.get(rnti)
            or _Visit(f"{rnti}@{session.clock_slots}", int(kinds[row]), row)
            for rnti, row in self._rows.items()
        }
        self._most_users |= Counter(visit.kind for visit in self._visits.values())

    def _groups(self) -> tuple[list[dict[str, Any]], list[str]]:
        groups, notes = [], []
        cell = self._scenario.cell
        for kind, count in sorted(self._most_users.items()):
            group = self._scenario.groups[kind]
            channel, traffic = self._channels[kind], self._traffic.get(kind)
            if not channel.is_usable or (traffic and not traffic.is_usable):
                notes.append(f"The class {group.name} is left out: too little of it was seen.")
                continue
            keys: dict[str, Any] = group.model_dump(include=_QOS_KEYS, exclude_defaults=True) | {
                "count": count
            }
            # The reports hold the fading already.
            keys["channel"] = {"model": "trace", "path": channel.path.name, "fading": "none"}
            keys["channel"]["cqi_table"] = cell.cqi_table or cell.mcs_table
            replayed = traffic and {"model": "trace", "path": traffic.path.name}
            groups.append(keys | {"traffic": replayed or {"model": "full-buffer"}})
        return groups, notes
