"""Server and simulated station on real sockets, which the tests make in folders of their own."""

import json
import os
import signal
import socket
import stat
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from manual import absent, keys_of, snippets
from typer.main import get_command

import ranlab
from ranlab.cli import app, main
from ranlab.interop.station.endpoints import Endpoint, Link
from ranlab.interop.station.server import open_session, serve
from ranlab.interop.station.session import Counts
from ranlab.interop.station.settings import SettingsFile, load_settings, station_case
from ranlab.interop.station.simulated import Asker, play
from ranlab.interop.station.wire import WIRES
from ranlab.problems.scheduling.problem import SCHEDULING

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.fixture
def folder():
    """A socket's path may have about 100 characters, which pytest's own folders can exceed."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def sockets(folder):
    return Endpoint(f"ipc://{folder}/metrics"), Endpoint(f"ipc://{folder}/control")


@pytest.fixture
def command(sockets, monkeypatch, capsys):
    monkeypatch.setattr("ranlab.interop.station.program.answer_promptly", lambda: None)

    def run(*words):
        own = "--metrics", sockets[0].address, "--control", sockets[1].address
        monkeypatch.setattr(sys, "argv", ["ranlab", *map(str, words), *own])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def served_on(sockets, session, case):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(serve, session, *sockets, stop)
        try:
            served = play(case, *sockets, episodes=2, seed=0, patience_s=60)
        finally:
            stop.set()
    return served, serving.result()


@pytest.mark.parametrize("station", WIRES)
def test_the_served_policy_gets_its_simulated_results_and_beats_the_rules(sockets, station):
    overrides = {"duration_s": 0.2, "station": station}
    session = open_session("learned", load_settings("base-station", station))
    served, counts = served_on(sockets, session, station_case("base-station", station, overrides))
    assert (counts.decisions, counts.restarts, counts.missed, counts.garbled) == (600, 1, 0, 0)

    policies = ["station-learned", "pf", "cheapest-first"]
    simulated = ranlab.compare(
        "base-station", policies, overrides=overrides, progress=False, episodes=32
    )
    expected = simulated.tables["users"].query("policy == 'station-learned' and episode < 2")
    for metric in "throughput_mbps", "deadline_miss_rate":
        pd.testing.assert_series_equal(
            served.tables["users"][metric], expected[metric], check_index=False
        )
    for rule in policies[1:]:
        assert simulated.differences(rule).loc["station-learned", "score"].iloc[1] > 0


def test_the_station_plays_only_the_held_out_part_of_a_trace(sockets, folder):
    rows = "".join(f"{second},{20 if second < 70 else 5}\n" for second in range(100))
    (drive := folder / "drive.csv").write_text(f"time_s,snr_db\n{rows}")
    channel = {"model": "trace", "path": drive}
    overrides = {"duration_s": 0.01, "warmup_s": 0, "users.*.channel": channel}
    case = station_case("full-buffer", None, overrides)
    served, _ = served_on(sockets, open_session("pf", load_settings("full-buffer")), case)
    assert served.tables["users"]["mean_snr_db"].tolist() == pytest.approx([5] * 40, abs=1e-3)


def test_a_policy_that_cannot_be_served_gets_the_pages_command_to_train_one():
    with pytest.raises(ranlab.InputError, match="it reads loss_rate") as refusal:
        open_session(SCHEDULING.policies()["learned"], load_settings("full-buffer"))
    advised = str(refusal.value).split("`")[1].replace("YOUR", "cell")
    assert snippets("workflow/serving", "sh")[0].startswith(advised)


def test_the_command_outlasts_garbage_and_a_new_station(command, sockets, folder):
    def station():
        try:
            for _ in range(2):
                with Link(*sockets, 20) as link:
                    ask = Asker(link, WIRES["edgeric-25.10"](), 60)
                    ask(1, [(1, 9, 500, 0)])
                    link.send(b"\xff\xff")
                    link._out.send_multipart([b"\xff", b"\xff"])
                    answers = [ask(slot, [(1, 9, 500, 0)]) for slot in range(2, 30)]
                assert answers[-1] == {1: pytest.approx(1)}
            return stat.S_IMODE((folder / "control").stat().st_mode)
        finally:
            stop.set()

    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr("ranlab.cli.serving.Event", lambda: stop)
        mode = pool.submit(station)
        code, out, err = command("serve", "pf", "--json", "--record", folder / "recording")
    assert code == 0 and mode.result() == 0o700
    assert json.loads(out).items() >= {"decisions": 58, "restarts": 1, "users": 1}.items()
    assert f"ranlab compare {folder}/recording/scenario.toml" in err


@pytest.mark.parametrize(("before", "stops"), [(lambda *_: None, True), (signal.SIG_IGN, False)])
def test_a_hang_up_stops_the_server_properly_except_under_nohup(
    command, monkeypatch, before, stops
):
    def hang_up(session, reports, answers, stop, **_):
        signal.raise_signal(signal.SIGHUP)
        assert stop.is_set() == stops
        return Counts()

    monkeypatch.setattr("ranlab.interop.station.server.open_session", lambda *_: None)
    monkeypatch.setattr("ranlab.interop.station.server.serve", hang_up)
    usual = signal.signal(signal.SIGHUP, before)
    try:
        assert command("serve", "pf")[0] == 0
    finally:
        signal.signal(signal.SIGHUP, usual)


def test_without_the_extra_the_command_says_how_to_install_it(command, monkeypatch):
    monkeypatch.setattr("ranlab.core.extras.find_spec", lambda name: None)
    code, _, err = command("serve", "pf")
    assert code == 2 and 'pip install "ranlab[serve]"' in err


def test_a_station_that_gets_no_answer_says_so(sockets):
    with Link(*sockets, 10) as link, pytest.raises(TimeoutError, match="Is `ranlab serve` running"):
        Asker(link, WIRES["edgeric-2024"](), 0.03)(1, [])


@pytest.mark.parametrize("address", ["tcp://*:1", "tcp://0.0.0.0:1", "tcp://lo:1", "ipc://@name"])
def test_only_local_endpoints_pass_the_check_unless_others_are_allowed(address):
    with pytest.raises(ranlab.InputError, match="--allow-remote"):
        Endpoint(address).check()
    Endpoint(address, allow_remote=True).check()
    Endpoint("tcp://[::1]:1").check()


def test_a_path_that_is_in_use_is_left_alone(sockets, monkeypatch):
    path = sockets[0].path
    path.write_text("notes")
    with pytest.raises(ranlab.InputError, match="not a socket"):
        Link(*sockets, 10)
    assert path.read_text() == "notes"
    path.unlink()
    with Link(*sockets, 10), pytest.raises(ranlab.InputError, match="Another program listens"):
        Link(*sockets, 10)

    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
        stale.listen(0)
        for _ in range(3):  # The first attempt fills its queue.
            with pytest.raises(ranlab.InputError, match="Another program listens"):
                Link(*sockets, 10)
    with Link(*sockets, 10):
        found = os.stat_result((stat.S_IFSOCK, 0, 0, 1, os.geteuid() + 1, 0, 0, 0, 0, 0))
        monkeypatch.setattr("ranlab.interop.station.endpoints._status", lambda path: found)
        with pytest.raises(ranlab.InputError, match="belongs to another user"):
            sockets[0].check()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_user = 3", "Did you mean 'max_users'"),
        ("max_users = 257", "max_users should be less than or equal to 256"),
        ("[cell]\nbandwidth_mhz = 11", "cell: "),
        ("[[classes]]\nname = 'a'\nrntis = [70000]", "classes.a.rntis"),
        ("[[classes]]\nname = 'a'\nfive_qi = 999", "classes.a: "),
        ("[[classes]]\nname = 'a'\n[[classes]]\nname = 'b'", "only one may leave out rntis"),
        ("[[classes]]\nname='a'\nrntis=[1]\n[[classes]]\nname='b'\nrntis=[1]", "0x1 has a class"),
    ],
)
def test_bad_settings_name_the_file_and_the_key(command, folder, text, message):
    (folder / "cell.toml").write_text(text)
    code, out, err = command("serve", "pf", "--settings", folder / "cell.toml")
    assert (code, out) == (2, "") and "cell.toml: " in err and message in err


def test_the_page_has_every_key_and_option_and_its_example_loads(folder):
    commands = get_command(app).commands
    options = [p.opts[0] for p in commands["serve"].params[1:]] + ["--wait"]
    assert not absent([*keys_of(SettingsFile), *options], "workflow/serving")
    (folder / "cell.toml").write_text(snippets("workflow/serving", "toml")[0])
    settings = load_settings(folder / "cell.toml")
    assert settings.scenario.groups[settings.class_of[0x4601]].budget_ms == 15
    assert settings.scenario.groups[settings.usual_class].full_buffer
