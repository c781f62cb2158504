import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ranlab.core.registry import problems
from ranlab.experiment.scenarios import load_case

SHORT = "--set duration_s=0.1 --episodes 8"
PAIR = "-p pf -p m-lwdf"


def metrics(result):
    assert result.code == 0, result.err
    return [policy["metrics"] for policy in json.loads(result.out)["policies"].values()]


def test_help_does_not_import_jax():
    command = [sys.executable, "-X", "importtime", "-m", "ranlab", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "compare" in done.stdout
    assert "jax" not in {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_list_gives_a_line_to_each_scenario_and_policy(ranlab):
    names = {line.split()[0] for line in ranlab("list").out.splitlines() if line.strip()}
    listed = json.loads(ranlab("list --json").out)["scheduling"]
    assert names >= {*listed["scenarios"], *listed["policies"]} >= {"mixed-qos", "pf", "edf"}


@pytest.mark.parametrize("name", [name for p in problems() for name in problems().scenarios(p)])
def test_show_prints_the_same_scenario(ranlab, name):
    Path("shown.toml").write_text(ranlab(f"show {name}").out, encoding="utf-8")
    assert load_case("shown.toml").scenario == load_case(name).scenario


def test_json_has_the_published_shape(ranlab):
    result = ranlab(f"compare mixed-qos {SHORT} -p pf -p m-lwdf:best_effort_weight=0.5 --json")
    printed = json.loads(result.out)
    assert (printed["scenario"], printed["episodes"], printed["seed"]) == ("mixed-qos", 8, 0)
    assert list(printed["policies"]) == ["pf", "m-lwdf:best_effort_weight=0.5"]
    pf = printed["policies"]["pf"]
    assert pf["steps"] == 800 and pf["run_s"] > 0 and pf["compile_s"] > 0
    rate = pf["metrics"]["throughput_mbps"]
    assert 0 < rate["low"] < rate["mean"] < rate["high"]
    assert pf["groups"]["download"]["deadline_miss_rate"] is None
    assert (Path(printed["run_folder"]) / "summary.csv").is_file()


def test_a_run_folder_reruns_to_the_same_result_and_another_seed_does_not(ranlab):
    first = metrics(ranlab(f"compare mixed-qos {SHORT} {PAIR} --seed 3 --out run --json"))
    again = f"compare run/scenario.toml --episodes 8 {PAIR} --json --out run"
    assert ranlab(again).code == 2
    assert metrics(ranlab(f"{again} --overwrite --seed 3")) == first
    assert metrics(ranlab(f"{again} --overwrite --seed 4")) != first


def test_printed_tuned_values_reproduce_the_result(ranlab):
    lines = ranlab(f"compare mixed-qos {SHORT} {PAIR} --tune --out tuned").out.splitlines()
    [policy] = [line.removeprefix("Tuned: ") for line in lines if line.startswith("Tuned: ")]
    assert policy != "m-lwdf:best_effort_weight=1"
    ranlab(f"compare mixed-qos {SHORT} -p pf -p {policy} --out given")
    tuned, given = (pd.read_csv(f"{run}/summary.csv", index_col=0) for run in ("tuned", "given"))
    assert tuned.loc["m-lwdf"].equals(given.loc[policy])


def test_users_text_stays_text_and_their_prints_stay_off_stdout(ranlab):
    Path("[bold].py").write_text("def rule(cell):\n    print('hello')\n    return cell.cqi\n")
    result = ranlab(
        f"compare full-buffer {SHORT} -p [bold].py:rule --set users.0.name==1+1 --out r"
    )
    assert "[bold].py:rule" in result.out
    assert "hello" in result.err and "hello" not in result.out
    assert list(pd.read_csv("r/groups.csv")["group"]) == ["all", "'=1+1"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_long_run_and_leaves_nothing(tmp_path):
    # A shell starts background jobs with the signal ignored.
    code = (
        "import signal, ranlab.cli; signal.signal(2, signal.default_int_handler); ranlab.cli.main()"
    )
    line = f"compare mixed-qos {PAIR} --episodes 8 --set duration_s=86400"
    command = [sys.executable, "-c", code, *line.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if line.startswith("Running"))
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())
