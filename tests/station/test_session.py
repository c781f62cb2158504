"""The server's answers to a station that misbehaves."""

import errno
import gc
import sys
import threading
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest

import ranlab
from ranlab.experiment.scenarios import load_case
from ranlab.interop.station.endpoints import Endpoint
from ranlab.interop.station.recorder import Recorder, _Trace
from ranlab.interop.station.server import open_session, serve
from ranlab.interop.station.session import Counts, slots_between
from ranlab.interop.station.settings import load_settings
from ranlab.interop.station.wire import WIRES

pytestmark = pytest.mark.usefixtures("quick_compile")

SETTINGS = """
max_users = 4
[[classes]]
name = "call, \\"urgent\\""
rntis = [0x4601, 7]
delay_budget_ms = 50
"""
FULL, POISON = 1e6, 666


def oldest_first(cell):
    """Prefers the worst channel, so that PF would choose otherwise."""
    priority = cell.hol_delay_ms - cell.cqi[:, 0] / 100
    priority = jnp.where(cell.queue_bits == 8 * (FULL + POISON), jnp.nan, priority)
    return jnp.where(cell.queue_bits == 8 * (FULL + POISON + 1), jnp.inf, priority)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "cell.toml"
    path.write_text(SETTINGS)
    return open_session(oldest_first, load_settings(path))


@pytest.fixture
def session(compiled):
    compiled.wire = WIRES["edgeric-25.10"]()
    ask(compiled, 2**31)
    compiled.counts = Counts()
    return compiled


def ask(session, slot, *readings):
    answered, shares = session.wire.read_answer(
        session.answer(session.wire.write_report(slot, readings))
    )
    assert answered == slot
    return shares


def winner(shares):
    return max(shares, key=shares.get)


def test_a_user_keeps_its_history_and_a_new_one_in_its_row_starts_clean(session):
    first, second = (7, 9, FULL, 0), (0x4601, 5, FULL, 0)
    ask(session, 1, first, (9, 3, FULL, 0))
    ask(session, 2, (9, 3, FULL, 0), first)
    assert winner(ask(session, 3, second, first)) == 7
    assert set(ask(session, 4, second)) == {0x4601}
    assert winner(ask(session, 5, second, (7, 1, FULL, 0))) == 0x4601
    assert ask(session, 6) == {}


def test_users_beyond_the_limit_wait_for_a_row(session):
    crowd = [(rnti, 9, FULL, 0) for rnti in range(10, 16)]
    assert set(ask(session, 1, *crowd)) == {10, 11, 12, 13}
    assert session.counts.unseated_users == 2
    assert set(ask(session, 2, *crowd[1:])) == {11, 12, 13, 14}


@pytest.mark.parametrize(
    ("slots", "kept", "missed"),
    [((2**32 - 1, 0), True, 0), ((9998, 1), True, 2), ((40, 47), True, 6), ((500, 1), False, 0)],
)
def test_a_wrap_or_a_gap_keeps_the_history_and_a_restart_does_not(session, slots, kept, missed):
    ask(session, slots[0], (7, 9, FULL, 0))
    session.counts = Counts()
    shares = ask(session, slots[1], (7, 9, FULL, 0), (0x4601, 5, FULL, 0))
    assert winner(shares) == (7 if kept else 0x4601)
    assert (session.counts.restarts, session.counts.missed) == (not kept, missed)
    assert slots_between(9999, 10_000) == 1


def test_a_repeat_gets_the_same_answer(session):
    assert ask(session, 1, (7, 9, 900, 0)) == ask(session, 1, (7, 9, 900, 0))
    assert session.counts.decisions == 1


@pytest.mark.parametrize("extra", [POISON, POISON + 1])
def test_pf_decides_where_the_output_is_not_finite(session, extra):
    assert winner(ask(session, 1, (1, 3, FULL + extra, 0), (2, 12, FULL, 0))) == 2
    assert winner(ask(session, 2, (1, 3, FULL, 0), (2, 12, FULL, 0))) == 1
    assert session.counts.fallbacks == 1


def test_the_2024_station_keeps_its_users_through_uplink_slots(session):
    session.wire = WIRES["edgeric-2024"]()
    shares = ask(session, 1, (7, 9, FULL, 0), (8, 9, 0, 0))
    assert ask(session, 2) == shares and set(shares) == {7, 8}
    assert ask(session, 200) == {}


@pytest.mark.parametrize("station", WIRES)
def test_damaged_reports_never_give_a_bad_answer(session, station):
    session.wire = wire = WIRES[station]()
    rng = np.random.default_rng(0)
    for readings in [(7, 16, 0, 0)], [(0, 9, 0, 0)], [(7, 9, 0, 0)] * 2, [(2**16, 9, 0, 0)]:
        assert session.answer(wire.write_report(1, readings)) is None
    for slot in range(2000):
        data = bytearray(wire.write_report(slot, [(7, 9, 2**31, 300), (8, 15, 900, 900)]))
        data[rng.integers(len(data))] = rng.integers(256)
        if answer := session.answer(bytes(data)):
            shares = list(wire.read_answer(answer)[1].values())
            assert not shares or (min(shares) > 0 and sum(shares) == pytest.approx(1, abs=1e-5))
    assert min(session.counts.garbled, session.counts.decisions) > 200


def test_nothing_grows_while_users_come_and_go(session, tmp_path):
    recorder = Recorder(tmp_path, session)

    def blocks_after(slots):
        for slot in slots:
            ask(session, slot, (7, 9, slot, 0), (100 + slot // 3, 9, FULL, 0))
            recorder.add()
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(range(1, 1000))
    assert blocks_after(range(1000, 7000)) - before < 600
    recorder.close()


def test_a_recording_replays_what_the_station_reported(session, tmp_path):
    recorder = Recorder(tmp_path, session)
    for slot in range(1, 3000):
        frame = 1500 * (slot % 20 == 0)
        ask(session, slot, (7, 11, frame, frame), (8, 6, FULL, 100), (9, 6, FULL, 100))
        recorder.add()
    assert "ranlab compare" in recorder.close()[-1]
    case = load_case(tmp_path / "scenario.toml")
    call, others = case.scenario.groups
    assert (call.name, call.budget_ms, call.count) == ('call, "urgent"', 50, 1)
    assert load_settings(tmp_path / "scenario.toml").class_of == {0x4601: 0, 0x4602: 1, 0x4603: 1}
    assert others.full_buffer and others.count == 2 and case.scenario.station
    notes = case.problem.setup(case.scenario, None).inputs
    assert "The mean rate is 0.6 Mbit/s." in notes[call.traffic.path[0]]
    assert set(np.loadtxt(*call.channel.path, delimiter=",", skiprows=1, usecols=2)) == {11}


def test_a_full_disk_ends_the_recording_at_a_whole_row_and_not_the_server(
    session, tmp_path, monkeypatch
):
    slots, answers, notes, stop = iter(range(1, 101)), [], [], threading.Event()

    def newest():
        if (slot := next(slots)) == 100:
            stop.set()
        return session.wire.write_report(slot, [(8, 12, FULL, 0)])

    def filling(trace, *row, add=_Trace.add):
        if trace.rows == 3:
            trace._file.write("0.04,8,1")
            raise OSError(errno.ENOSPC, "No space left on device")
        add(trace, *row)

    link = nullcontext(SimpleNamespace(newest=newest, send=answers.append))
    monkeypatch.setattr("ranlab.interop.station.server.Link", lambda *_: link)
    monkeypatch.setattr(_Trace, "add", filling)
    unused = Endpoint(f"ipc://{tmp_path}/unused")
    serve(session, unused, unused, stop, record=tmp_path, tell=notes.append)
    assert len(answers) == 100 and "No space left" in notes[1] and "ranlab compare" in notes[2]
    cqis = np.loadtxt(tmp_path / "channel-1.csv", delimiter=",", skiprows=1, usecols=2)
    assert list(cqis) == [12] * 3


def test_rows_lost_at_the_very_end_are_told_of(session, tmp_path, monkeypatch):
    recorder = Recorder(tmp_path, session)
    file = recorder._channels[0]._file

    def full(close=file.close):
        close()
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(file, "close", full)
    assert recorder.close()[0].endswith("channel-0.csv lacks its last rows: No space left.")


@pytest.mark.parametrize(
    ("policy", "message"),
    [("oplf", "reads loss_rate"), (lambda cell: jnp.ones(3), "must return an array")],
)
def test_a_policy_that_does_not_fit_is_refused(compiled, policy, message):
    with pytest.raises(ranlab.InputError, match=message):
        open_session(policy, replace(compiled.settings, max_users=5))
