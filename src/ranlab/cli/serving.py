"""The verbs for a base station: `serve` controls one, and `station` plays one."""

import json
import signal
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from threading import TIMEOUT_MAX, Event, Timer
from typing import TYPE_CHECKING, Annotated

import typer

from ranlab.cli.commands import (
    Episodes,
    Json,
    Out,
    Overwrite,
    Scenario,
    Seed,
    Settings,
    _overrides,
    app,
)
from ranlab.core.errors import InputError
from ranlab.core.extras import require

if TYPE_CHECKING:
    from ranlab.interop.station.session import Counts

Version = Annotated[
    str | None,
    typer.Option(
        "--station",
        metavar="V",
        help="edgeric-25.10 or edgeric-2024. By default the file's, or else edgeric-25.10.",
    ),
]
Metrics = Annotated[
    str | None,
    typer.Option(metavar="ENDPOINT", help="Where the station reports. By default, EdgeRIC's."),
]
Control = Annotated[
    str | None,
    typer.Option(metavar="ENDPOINT", help="Where the answers go. By default, EdgeRIC's."),
]
AllowRemote = Annotated[
    bool,
    typer.Option("--allow-remote", help="Allow other machines, and other users of this one."),
]


@app.command()
def serve(
    policy: Annotated[
        str, typer.Argument(help="A name, with or without parameters, a trained file or your code.")
    ],
    settings: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The carrier and the users' QoS classes, or a scenario to take them from. "
            "By default 10 MHz at 15 kHz, and no deadlines.",
        ),
    ] = None,
    version: Version = None,
    metrics: Metrics = None,
    control: Control = None,
    allow_remote: AllowRemote = False,
    record: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Record the reports as a scenario for `compare`."),
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="Stop after so many seconds.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Control an srsRAN base station through EdgeRIC, until Ctrl-C."""
    _prepare("ranlab serve")
    from ranlab.interop.station import recorder, server
    from ranlab.interop.station.settings import load_settings

    if duration is not None and not 0 < duration < 1e9:
        raise InputError(f"--duration must be a positive number of seconds, not {duration:g}.")
    loaded = load_settings(settings, version)
    sockets = server.endpoints(loaded.station, metrics, control, allow_remote)
    if record is not None:
        recorder.check_folder(record)
    with redirect_stdout(sys.stderr):
        session = server.open_session(policy, loaded)
        if settings is None:
            print("With no --settings, the carrier is taken as 10 MHz, and nobody has a deadline.")
        stop, status = Event(), _Status()
        timer = Timer(duration or TIMEOUT_MAX, stop.set)
        stoppers = [signal.SIGINT, signal.SIGTERM]
        # A closed terminal ends the recording properly too. Under nohup, the server stays.
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            stoppers.append(signal.SIGHUP)
        before = [signal.signal(number, lambda *_: stop.set()) for number in stoppers]
        timer.start()
        try:
            counts = server.serve(
                session, *sockets, stop, record=record, show=status.show, tell=status.tell
            )
        finally:
            timer.cancel()
            status.end()
            for number, handler in zip(stoppers, before, strict=True):
                signal.signal(number, handler)
    print(json.dumps(asdict(counts)) if as_json else _describe(counts))


@app.command()
def station(
    scenario: Scenario,
    version: Version = None,
    metrics: Metrics = None,
    control: Control = None,
    allow_remote: AllowRemote = False,
    wait: Annotated[
        float, typer.Option(metavar="S", help="Give up after so many seconds with no answer.")
    ] = 60,
    episodes: Episodes = 8,
    seed: Seed = 0,
    settings: Settings = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Play the base station for `ranlab serve`, with no radio, and report on the served policy."""
    _prepare("ranlab station")
    from ranlab.cli.printing import print_result
    from ranlab.experiment.progress import stage
    from ranlab.experiment.run_folder import check_writable, fresh_folder
    from ranlab.interop.station.server import endpoints
    from ranlab.interop.station.settings import station_case
    from ranlab.interop.station.simulated import play

    case = station_case(scenario, version, _overrides(settings))
    sockets = endpoints(case.scenario.station, metrics, control, allow_remote)  # type: ignore[attr-defined]
    out = out or fresh_folder(case.name)
    check_writable(out, overwrite)
    with stage(f"Playing {episodes} episodes on {sockets[0].address}", True) as advance:
        result = play(
            case, *sockets, episodes=episodes, seed=seed, patience_s=wait, progress=advance
        )
    with stage("Writing the report", True):
        result.save(out, overwrite=overwrite)
    print_result(result, out, as_json)


def _prepare(verb: str) -> None:
    require("serve", verb, "zmq", "google.protobuf")
    from ranlab.interop.station.program import answer_promptly

    answer_promptly()


def _describe(counts: "Counts") -> str:
    shown = asdict(counts)
    usual = "decisions", "late", "users"
    parts = [f"{n:,} {name.replace('_', ' ')}" for name, n in shown.items() if n or name in usual]
    hint = ". Is --station right?" if counts.garbled > counts.decisions else ""
    return ", ".join(parts) + hint


class _Status:
    """One line that a terminal redraws. A log gets every tenth."""

    def __init__(self) -> None:
        self._live, self._shown, self._open = sys.stderr.isatty(), 0, False

    def show(self, counts: "Counts", per_s: float) -> None:
        line = f"{per_s:,.0f} decisions/s: {_describe(counts)}"
        if self._live:
            self._write(f"\r{line}\x1b[K")
            self._open = True
        elif self._shown % 10 == 0:
            self.tell(line)
        self._shown += 1

    def tell(self, note: str) -> None:
        self.end()
        self._write(f"{note}\n")

    def end(self) -> None:
        if self._open:
            self._write("\n")
        self._open = False

    @staticmethod
    def _write(text: str) -> None:
        with suppress(OSError):  # A log on a full disk, or a closed pipe, must not stop the cell.
            print(text, end="", file=sys.stderr, flush=True)
