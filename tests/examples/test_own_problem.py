"""Another package's problem, found through its entry point."""

import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scipy.stats import norm

import ranlab
from ranlab.core.registry import problems
from ranlab.experiment.catalogue import catalogue
from ranlab.experiment.store import code_version

PACKAGE = Path(__file__).parents[2] / "examples" / "own_problem"
PROJECT = tomllib.loads((PACKAGE / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves the metadata that pip would."""

    def with_entry_points(entries):
        (about := tmp_path / "mine-1.dist-info").mkdir()
        (about / "METADATA").write_text("Name: mine\nVersion: 1\n")
        lines = [f"{name} = {place}" for name, place in entries.items()]
        (about / "entry_points.txt").write_text("\n".join(["[ranlab.problems]", *lines]))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.syspath_prepend(PACKAGE)
        problems.cache_clear()

    yield with_entry_points
    problems.cache_clear()


def test_it_is_listed_tuned_compared_and_reported(install, tmp_path):
    install(PROJECT["entry-points"]["ranlab.problems"])
    assert list(catalogue()["link-adaptation"]["scenarios"]) == ["one-link"]
    result = ranlab.compare("one-link", tune=True, out=tmp_path / "run", progress=False)
    assert result.verdict.startswith("back-off is best")
    assert ranlab.load_run(tmp_path / "run").summary.equals(result.summary)

    rate, fixed = result.policies["fixed"].parameters["rate"], result.summary.loc["fixed"]
    outage = norm(12, 4).cdf(10 * np.log10(2**rate - 1))
    assert fixed["bler_low"] < outage < fixed["bler_high"]

    with pytest.raises(ranlab.InputError, match="The policy broken gave NaN"):
        ranlab.compare("one-link", {"broken": lambda snr_db: snr_db * np.nan}, progress=False)
    with pytest.raises(ranlab.InputError, match="has no environment"):
        gymnasium.make("ranlab/Scenario-v0", scenario="one-link")


def test_a_broken_package_neither_stops_nor_replaces_our_problems(install, tmp_path):
    (tmp_path / "faulty").mkdir()
    (tmp_path / "faulty" / "__init__.py").write_text("not Python")
    install({"power": "link_adaptation:LINK_ADAPTATION", "mine": "faulty.problem:MINE"})
    assert "faulty" in code_version.__wrapped__()["source"]
    with pytest.raises(ranlab.InputError, match="Did you mean 'pf'"):
        ranlab.compare("mixed-qos", "pff")
    assert "wmmse" in problems()["power"].policies()
    with pytest.raises(ranlab.InputError, match="Did you mean 'mixed-qos'"):
        ranlab.compare("mixed-qo")
    with pytest.raises(ranlab.InputError, match="uninstall the package mine"):
        problems()["mine"]


def test_a_fit_at_the_edge_of_its_range_is_named(install):
    install(PROJECT["entry-points"]["ranlab.problems"])
    result = ranlab.compare("one-link", tune=True, overrides={"snr_db": 60}, progress=False)
    assert [run.at_edge for run in result.policies.values()] == [["rate"], []]
    assert "edge of a range for fixed:rate." in result.caveats[0]
