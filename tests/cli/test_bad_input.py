from pathlib import Path

import pytest

COMPARE = "compare mixed-qos --set duration_s=0.1 --episodes 8"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--set duration=1", "unknown key 'duration'. Did you mean 'duration_s'?"),
        ("--set users.xr.channel.snr=1", "users.xr.channel: unknown key 'snr' for the model"),
        ("--set users.vr.count=1", "there is no 'vr'"),
        ("--set users.xr=1", "users.xr.KEY"),
        ("--set duration_s", "key=value"),
        ("--set cell.bandwidth_mhz=7", "must be one of 5, 10"),
        ("--set cell.bandwidth_mhz=nan", "cell.bandwidth_mhz should be a finite number"),
        ("--set users.xr.channel.snr_db=[0,nan]", "snr_db: must lie between"),
        ("--set users.xr.count=many", "users.xr.count should be a valid integer"),
        ("--set cell.mcs_table=true", "mcs_table cannot be true"),
        ("--set cell=3", "cell should be a table"),
        ("--set users.xr.channel.model=free-space", "must be one of 'snr'"),
        ("--set users.xr.count=1000", "add up to 1 to 1000"),
        ("--set users.xr.name=all", "is taken"),
        ("--set version=2", "Upgrade ranlab"),
        ("""--set 'users.0.channel={model="trace",path="~no.csv"}'""", "no.csv: cannot be read"),
        ("--set users.xr.count=986 --set cell.qos_window_ms=1000", "cell.qos_window_ms"),
        ("--set users.xr.count=900 --set users.xr.delay_budget_ms=60000", "queue_cap_packets"),
        ("--set users.xr.count=900 --episodes 10000", "would not fit in memory"),
        ("--episodes 0", "between 1 and 10,000"),
        ("--seed -1", "seed must lie between"),
        ("-p mlwdf", "Did you mean 'm-lwdf'?"),
        ("-p exp-rule:gian=2", "unknown parameter 'gian'. It takes best_effort_weight, gain."),
        ("-p exp-rule:gain=nan", "finite"),
        ("-p exp-rule:gain=0", "positive"),
        ("-p exp-rule:gain", "name=number"),
        ("-p exp-rule:gain=1,gain=2", "twice"),
        ("-p absent.py:rule", "absent.py: there is no such file"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(refusal, options, expected):
    assert expected in refusal(f"{COMPARE} {options}")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b'problem = "scheduling"\n[[users]]\nname = "x', "not valid TOML"),
        (b'problem = "scheduling"\n[[users]]\nname = "x"', "'users.x.channel' is missing"),
        (b'problem = "scheduling"\n[users]\nname = "x"', "[[users]]"),
        (b'problem = "scheduling"\nduration_s = 1,5\n', "line 2"),
        ("problem =\xa0'power'".encode(), r"problem =\xa0'power'"),
        (rb'path = "C:\Users\me.csv"', "'single quotes'"),
        (b'problem = "power"\nchannel = {model = "file", path = "a\\new.npy"}', "'single quotes'"),
        (b"duration_s = 1", "'problem' is missing"),
        ("duration_s = 1".encode("utf-16"), "UTF-8"),
        pytest.param(b"#" * 1_000_001, "1 MB", id="large"),
    ],
)
def test_a_bad_file_is_named(refusal, content, expected):
    Path("cell.toml").write_bytes(content)
    message = refusal("show cell.toml")
    assert "cell.toml" in message and expected in message


def test_a_folder_is_no_scenario_and_other_files_are_never_overwritten(refusal):
    Path("work").mkdir()
    Path("work/summary.csv").write_text("mine")
    assert "work is a folder" in refusal("show work")
    assert "holds other files" in refusal(f"{COMPARE} --out work --overwrite")
    assert "not a folder" in refusal(f"{COMPARE} --out work/summary.csv")
    assert Path("work/summary.csv").read_text() == "mine"


POLICY = """import ranlab
class rule(ranlab.Policy):
    parameters = {}
    def start(self, cell): return cell.average_mbps
    def act(self, memory, cell, key): return """


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def rule(:", "line 1: SyntaxError"),
        ("\nraise SystemExit", "line 2: SystemExit"),
        ("def rules(cell): pass", "Did you mean 'rules'?"),
        ("def rule(cell):\n    return cell.rate", "line 2: AttributeError"),
        ("def rule(cell):\n    if cell.cqi[0, 0]: pass", "jnp.where in place of `if`"),
        ("def rule(cell): return cell.cqi.T", "shape (users, rbgs)"),
        ("def rule(cell, cap=float('inf')): pass", "cap must have a finite default"),
        ("def rule(cell, gain: 'Gain' = 1.0): pass", "'Gain' is not defined"),
        (POLICY + "memory, cell.rate", "line 5: AttributeError"),
        (POLICY + "cell.cqi", "the pair (memory, action)"),
        (POLICY + "cell.cqi, cell.cqi", "start gives float32[20] and act int32[20, 13]"),
    ],
)
def test_a_broken_rule_is_named(refusal, code, expected):
    Path("mine.py").write_text(code)
    message = refusal(f"{COMPARE} -p mine.py:rule")
    assert "mine.py" in message and expected in message


@pytest.mark.parametrize(("option", "expected"), [("", "a NaN"), ("--tune", "NaN on a training")])
def test_a_rule_that_gives_nan_is_refused(refusal, option, expected):
    Path("mine.py").write_text("def rule(cell, gain=1.0): return gain * cell.gbr_mbps / 0")
    line = f"compare full-buffer --set duration_s=0.1 --episodes 8 -p mine.py:rule {option}"
    assert f"mine.py:rule gave {expected}" in refusal(line)
