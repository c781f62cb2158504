"""The frame, on the made-up study of the docs."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from cli.conftest import ranlab, refusal  # noqa: F401
from manual import page, snippets
from matplotlib.figure import Figure
from typer.main import get_command

from ranlab import InputError, load_run, reproduce, studies
from ranlab.cli.commands import app
from ranlab.core.problem import Plot
from ranlab.studies.frame.listing import study_files
from ranlab.studies.frame.study import load_study

# ruff: noqa: F811

DOCS = page("papers/README")


@pytest.fixture(autouse=True)
def coin_toss(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("studies")
    [code] = [s for s in snippets("extending", "python") if "Findings" in s]
    (folder / "coin_toss.py").write_text(code, encoding="utf-8")
    (folder / "_shared.py").touch()
    monkeypatch.setattr(studies, "__path__", [*studies.__path__, str(folder)])


def test_studies_are_listed_by_both_verbs(ranlab):
    for verb in "reproduce", "list":
        assert re.search("coin-toss +A made-up study", ranlab(verb).out)
        listed = json.loads(ranlab(f"{verb} --json").out)["studies"]
        assert "coin-toss" in listed and not [name for name in listed if "shared" in name]


def test_listing_does_not_import_jax():
    command = [sys.executable, "-X", "importtime", "-m", "ranlab", "reproduce"]
    assert "jax" not in subprocess.run(command, capture_output=True, check=True).stderr.decode()


def test_every_study_loads_and_every_option_is_documented():
    for study in map(load_study, study_files()):
        assert study.description and study.paper and callable(study.run)
    assert all(f"`{p.opts[0]}" in DOCS for p in get_command(app).commands["reproduce"].params[1:])


def test_json_has_the_published_shape_and_the_folder_agrees(ranlab):
    printed = json.loads(ranlab("reproduce coin-toss --seed 3 --json").out)
    gain, share = printed["claims"]
    assert (printed["study"], printed["warning"]) == ("coin-toss", None)
    assert (gain["paper"], share["paper"]) == (None, 0.6)
    assert gain["low"] < gain["ours"] < gain["high"]
    assert gain["verdict"] == share["verdict"] == "reproduced"

    folder = Path(printed["run_folder"])
    manifest = json.loads((folder / "run.json").read_text())
    assert folder.parent == Path("runs") and manifest["claims"] == printed["claims"]
    assert (manifest["ranlab_study"], manifest["seed"]) == (1, 3) and "jax" in manifest["versions"]
    assert pd.read_csv(folder / "claims.csv").ours[0] == pytest.approx(gain["ours"])
    assert pd.read_parquet(folder / "trials.parquet").biased.mean() == pytest.approx(share["ours"])
    with pytest.raises(InputError, match="holds a study"):
        load_run(folder)


def test_our_own_checks_do_not_count_as_the_papers_claims():
    result = reproduce("coin-toss")
    theirs, ours = result.claims
    claims = [theirs, replace(ours, claim="Two coins: Our check: it beats chance")]
    verdict = replace(result, findings=replace(result.findings, claims=claims)).verdict
    assert re.fullmatch("Claims: 1 reproduced, .* Our own checks: 1 reproduced, .*", verdict)


def test_the_seed_decides_the_figures():
    first, again, other = (reproduce("coin-toss", seed=seed).claims for seed in (1, 1, 2))
    assert first == again != other


def test_a_quick_run_says_everywhere_that_it_proves_nothing(ranlab):
    terminal = ranlab("reproduce coin-toss --quick --out q").out
    printed = json.loads(ranlab("reproduce coin-toss --quick --json").out)
    for text in terminal, printed["warning"], Path("q/report.html").read_text(encoding="utf-8"):
        assert "proves nothing" in text
    assert "It gives 60% heads" in terminal and "reproduced" not in terminal
    assert {claim["verdict"] for claim in printed["claims"]} == {"inconclusive"}
    assert set(pd.read_csv("q/claims.csv").verdict) == {"inconclusive"}


def test_the_report_has_figures_and_tables_and_text_stays_text(tmp_path):
    study = load_study("coin-toss")

    def run(options):
        table = pd.DataFrame({"share": [0.123456]}, pd.Index(["<b>coin"], name="method"))
        plot = Plot("heads", "Heads", "A caption", Figure(figsize=(1, 1)))
        return replace(study.run(options), tables={"means": table}, plots=lambda: [plot])

    reproduce(replace(study, run=run), out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for part in "2 reproduced", "&lt;b&gt;coin", "0.1235", "data:image/svg", "number of tosses":
        assert part in page
    assert (tmp_path / "figures" / "heads.pdf").is_file()


def test_bad_input_is_refused_before_the_study_runs(refusal, monkeypatch):
    load_study("coin-toss")
    monkeypatch.setattr(sys.modules["ranlab.studies.coin_toss"], "run", None)
    assert "Did you mean 'coin-toss'?" in refusal("reproduce cointoss")
    assert "seed must lie between" in refusal("reproduce coin-toss --seed -1")
    assert not list(Path().iterdir())
    Path("claims.csv").write_text("mine")
    assert "holds other files" in refusal("reproduce coin-toss --out . --overwrite")


def test_overwriting_must_be_asked_for_and_keeps_the_users_files(ranlab, refusal):
    ranlab("reproduce coin-toss --out r")
    Path("r/notes.txt").write_text("mine")
    assert "--overwrite" in refusal("reproduce coin-toss --out r")
    assert ranlab("reproduce coin-toss --out r --overwrite --seed 5").code == 0
    assert json.loads(Path("r/run.json").read_text())["seed"] == 5
    assert Path("r/notes.txt").read_text() == "mine"
