"""What a user waits for: each command, Python entry point and environment, start-up included.

    python benchmarks/waiting.py [PATTERN]

Each job runs in a new process, with an empty compile cache and then with a full one. It runs at its
usual size, and with ten times the users, cells, links or arms. No size is that of a built-in
scenario, since the code was shaped on those.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import print_table

WARM_BELOW_S = 60
"""Compiling is a small part of a longer job, which therefore runs only once."""
STEPS = """
envs.reset(seed=0); action = envs.action_space.sample()
for _ in range(1000):
    if numpy.ndim(cut := envs.step(action)[3]) == 0 and cut: envs.reset()
"""


def scenarios(times: int) -> dict[str, tuple[str, dict[str, Any]]]:
    side_m = round(1100 * times**0.5)
    users = {"xr": 5, "video": 6, "control": 7, "download": 3}
    cell = {f"users.{name}.count": count * times for name, count in users.items()}
    town = {"cells.count": 7 * times, "users.count": 230 * times}
    return {
        "Scheduling": ("mixed-qos", cell | {"cell.bandwidth_mhz": 15 if times == 1 else 50}),
        "Balancing": ("six-cells", town | {"cells.width_m": side_m, "cells.height_m": side_m}),
        "Power": ("interference-channel", {"channel.links": 23 * times}),
        "Bandit": ("small-cells", {"world.cells": 9 * times, "world.plays": 3 * times}),
        "NokiaTfra": ("nokia-tfra", {"users": 28 * times}),
    }


def jobs(times: int) -> Iterator[tuple[str, list[str]]]:
    def command(line: str) -> list[str]:
        return [sys.executable, "-m", "ranlab", *shlex.split(line)]

    def python(code: str) -> list[str]:
        return [sys.executable, "-c", f"import numpy, ranlab\n{code}"]

    if times == 1:
        for line in "--help", "list", "show mixed-qos", "reproduce leasch --quick":
            yield line, command(line)
        endpoints = "--metrics ipc://./metrics --control ipc://./control"
        yield "serve, start and stop", command(f"serve station-learned {endpoints} --duration 0.01")
        yield "sweep xr-capacity.toml", command(f"sweep {_example('xr-capacity.toml')} --store s")

    for problem, (name, overrides) in scenarios(times).items():
        settings = " ".join(f"--set {key}={value}" for key, value in overrides.items())
        yield f"compare {name}", command(f"compare {name} {settings}")
        if problem == "Scheduling" and times == 1:
            yield f"compare {name} --tune", command(f"compare {name} --tune {settings}")
        if rule := {"Scheduling": "exp-rule", "Balancing": "adaptive-step"}.get(problem):
            line = f"compare {name} -p {rule} --tune"
            yield line, command(f"{line} {settings}")
        if rule := {"Scheduling": "pf", "Balancing": "none", "Power": "full"}.get(problem):
            line = f"train {name} --rounds 2 -p {rule}"
            yield line, command(f"{line} {settings}")
            line = f"export learned --scenario {name}"
            yield line, command(f"{line} {settings} --out model.onnx")
        for make, count in ("make", ""), ("make_vec", "64, "):
            call = f"gymnasium.{make}('ranlab/{problem}-v0', {count}overrides={overrides})"
            yield f"gymnasium.{make}, {problem}", python(f"import gymnasium; envs = {call}{STEPS}")

    name, overrides = scenarios(times)["Scheduling"]
    code = f"ranlab.compare({name!r}, ['pf', 'learned'], overrides={overrides}).summary"
    yield "ranlab.compare, pf and learned", python(code)
    gains = f"numpy.random.default_rng(0).exponential(size=(1000, {23 * times}, {23 * times}))"
    yield "ranlab.power.allocate", python(f"ranlab.power.allocate({gains})")
    loop = "for t in range(10_000): bandit.update(arm := bandit.select(), (arm * t) % 7 / 7)"
    yield (
        "ranlab.bandits.Bandit",
        python(f"bandit = ranlab.bandits.Bandit(arms={9 * times})\n{loop}"),
    )
    blocks = f"numpy.arange({100_000 * times}) % 273 + 1"
    yield "ranlab.nr", python(f"ranlab.nr.transport_block_size(n_prb={blocks}, mcs=15)")


def _example(name: str) -> str:
    return shlex.quote(str(Path(__file__).parents[1].resolve() / "examples" / name))


def once(arguments: list[str], cache: str) -> tuple[float, float]:
    """Wall-clock seconds and peak MB."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        began, environment = time.perf_counter(), os.environ | {"XDG_CACHE_HOME": cache}
        child = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{shlex.join(arguments)} failed:\n{log.read()}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def cold_and_warm(label: str, arguments: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        cold_s, peak_mb = once(arguments, cache)
        warm = f"{once(arguments, cache)[0]:.1f}" if cold_s < WARM_BELOW_S else "–"
    print(label, f"{cold_s:.1f}", warm, f"{peak_mb:.0f}", file=sys.stderr)
    return [f"{cold_s:.1f}", warm, f"{peak_mb:.0f}"]


def main(pattern: str = "") -> None:
    rows: dict[str, list[str]] = {}
    for times in 1, 10:
        for label, arguments in jobs(times):
            if re.search(pattern, label):
                rows.setdefault(label, []).extend(cold_and_warm(label, arguments))
    header = ["Job", "Cold, s", "Warm, s", "Peak MB", "10x: cold", "10x: warm", "10x: MB"]
    print_table(header, [[label, *cells] for label, cells in rows.items()])


if __name__ == "__main__":
    main(*sys.argv[1:])
