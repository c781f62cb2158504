from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ranlab
from ranlab.experiment.policies import resolve
from ranlab.experiment.scenarios import load_case, parse_override

compare = partial(ranlab.compare, episodes=8, overrides={"duration_s": 0.1}, progress=False)


def test_a_result_depends_on_neither_the_other_policies_nor_the_number_of_episodes():
    beside = compare("mixed-qos", ["pf", "m-lwdf"], episodes=7).tables["users"]
    alone = compare("mixed-qos", ranlab.rules.m_lwdf).tables["users"]
    assert set(beside.episode) == set(range(7))
    pd.testing.assert_frame_equal(
        beside[beside.policy == "m-lwdf"].drop(columns="policy").reset_index(drop=True),
        alone[alone.episode < 7].drop(columns="policy"),
        rtol=1e-6,
    )


def test_tuning_evaluates_on_the_end_of_a_trace_and_fits_on_its_start(tmp_path, monkeypatch):
    trace = tmp_path / "drive.csv"
    rows = {"time_s": range(100), "snr_db": [25] * 70 + [-40] * 30}
    pd.DataFrame(rows).to_csv(trace, index=False)
    user = {"name": "u", "count": 2, "traffic": {"model": "full-buffer"}}
    user["channel"] = {"model": "trace", "path": trace}
    trained_on = []

    def tune(simulator, entrants, seed, progress):
        trained_on.extend(np.asarray(simulator.cell.channels.recordings.samples))
        return {label: entrant.policy for label, entrant in entrants.items()}

    monkeypatch.setattr("ranlab.experiment.tuning.tune", tune)
    result = compare({"problem": "scheduling", "users": [user]}, "pf", tune=True)
    assert set(trained_on) == {25}
    assert result.summary.loc["pf", "throughput_mbps"] == 0
    assert "Drew windows from 70% to 100% of its time." in result.inputs[0].notes


def test_overrides_set_and_unset_keys_at_any_depth():
    channel = {"model": "uma"}
    overrides = {"users.xr.count": np.int64(2), "users.1.channel": channel}
    overrides |= {"users.video.channel.gain_db": 3}
    overrides |= map(parse_override, ["cell.tdd_pattern=DDDSU", "users.xr.delay_budget_ms="])
    scenario = load_case("mixed-qos", overrides).scenario
    xr, video, *_ = scenario.users
    assert (xr.count, xr.budget_ms, video.channel.gain_db) == (2, None, 3)
    assert scenario.cell.tdd_pattern == "DDDSU"
    assert channel == {"model": "uma"}


def test_paths_start_from_the_file_or_in_overrides_from_the_working_folder(tmp_path):
    (tmp_path / "cell.toml").write_text(
        'problem = "scheduling"\n[[users]]\nname = "u"\n'
        'channel = { model = "trace", path = "a.csv" }\n'
        'traffic = { model = "trace", path = "b.csv" }'
    )
    [user] = load_case(tmp_path / "cell.toml", {"users.u.traffic.path": "c.csv"}).scenario.users
    assert user.channel.path + user.traffic.path == (tmp_path / "a.csv", Path.cwd() / "c.csv")


def test_a_rule_may_have_types_that_exist_only_for_a_type_checker(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from __future__ import annotations\nfrom ranlab import rules\n"
        "def rule(cell: CellView, gain: rules.Gain = 2, other=1.0) -> Array: pass"
    )
    [entrant] = resolve(
        load_case("mixed-qos").problem, [f"{tmp_path}/mine.py:rule:other=3"]
    ).values()
    assert entrant.policy.parameters == {"gain": 2, "other": 3} and entrant.fixed == {"other"}
    assert entrant.policy.ranges()["gain"] == ranlab.Tune(0.1, 100)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"episodes": 1e2}, "episodes must be a whole number"),
        ({"policies": [3]}, "a name, a function or a Policy"),
        ({"policies": [lambda cell: 0, lambda cell: 1]}, "Pass a dict"),
    ],
)
def test_bad_arguments_are_named(arguments, expected):
    with pytest.raises(ranlab.InputError, match=expected):
        compare("mixed-qos", **arguments)
