"""A run on disk. `run.json` is written last, so a folder that has it is whole."""

import csv
import json
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ranlab.core.advice import Advice
from ranlab.core.errors import InputError
from ranlab.core.network import Network
from ranlab.core.writing import DRAFT, check_can_write, drafting, flush
from ranlab.experiment.comparison import CURVE, POLICY, Comparison, PolicyRun
from ranlab.experiment.provenance import InputFile
from ranlab.experiment.scenarios import Case, load_case
from ranlab.experiment.toml_text import to_toml

FORMAT_VERSION = 1
MANIFEST = "run.json"


def fresh_folder(name: str) -> Path:
    """The random ending keeps apart runs that start in the same second."""
    return Path("runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


def check_writable(folder: Path, overwrite: bool) -> None:
    check_can_write(folder)
    if not folder.exists() or all(path.name.startswith(DRAFT) for path in folder.iterdir()):
        return
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} already exists, and holds other files. Choose a new folder.")
    if not overwrite:
        raise InputError(f"{folder} already holds a run. Choose a new folder, or use --overwrite.")
    _manifest(folder)


def write_run(result: Comparison, folder: Path, trained: Network | None = None) -> None:
    """A trained policy arrives with its report, so neither is ever beside another run's."""
    write_folder(folder, partial(_write, result, trained))


def write_folder(folder: Path, write: Callable[[Path], dict[str, Any]]) -> None:
    """`write` fills an empty folder, and returns what the manifest says about it.

    An earlier run is touched only once the new one is written in full.
    """
    with drafting(folder) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        about = write(new)
        files = sorted(p.relative_to(new).as_posix() for p in new.rglob("*") if p.is_file())
        # What is listed goes with its run, but a policy must outlast a comparison that uses it.
        listed = [file for file in files if file != POLICY]
        manifest = {"ranlab_run": FORMAT_VERSION, **about, "files": listed}
        (new / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        for file in (*files, MANIFEST):
            flush(new / file)
        earlier = [file for file in files if (folder / file).is_file()]
        if (folder / MANIFEST).exists():
            # Only what is really inside the folder, whatever its manifest says.
            present = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
            own = present.intersection(_manifest(folder).get("files", ()))
            earlier = [MANIFEST, *own.union(earlier)]
        _move_all(
            [(folder / file, old / file) for file in earlier]
            + [(new / file, folder / file) for file in (*files, MANIFEST)]
        )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none: a file that is open in a spreadsheet, for one, may refuse to move."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def load_run(folder: str | Path) -> Comparison:
    """Open a run folder again."""
    folder = Path(folder)
    manifest = _manifest(folder)
    if "study" in manifest:
        raise InputError(f"{folder} holds a study, not a comparison. Read its claims.csv.")
    if "sweep" in manifest:
        raise InputError(f"{folder} holds a sweep, not a comparison. Read its results.parquet.")
    try:
        return _read(folder, manifest)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a whole run folder. Run it again. ({error})") from error


def _read(folder: Path, manifest: dict) -> Comparison:
    return Comparison(
        case=Case(manifest["scenario"], load_case(folder / "scenario.toml").scenario),
        episodes=manifest["episodes"],
        seed=manifest["seed"],
        policies={label: PolicyRun(**run) for label, run in manifest["policies"].items()},
        tables={name: pd.read_parquet(folder / f"{name}.parquet") for name in manifest["tables"]},
        inputs=[InputFile(**file) for file in manifest["inputs"]],
        versions=manifest["versions"],
        tune=manifest["tune"],
        advice=Advice(**manifest["advice"]) if manifest.get("advice") else None,
        faults=manifest.get("faults", []),
    )


def _manifest(folder: Path) -> dict:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        version = manifest["ranlab_run"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not a whole run folder: it has no valid {MANIFEST}."
        ) from None
    if version != FORMAT_VERSION:
        raise InputError(f"{folder} has format version {version}. Upgrade ranlab to open it.")
    return manifest


def _write(result: Comparison, trained: Network | None, folder: Path) -> dict[str, Any]:
    from ranlab.experiment.report import write_report  # Matplotlib is slow to import.

    if trained is not None:
        trained.save(folder / POLICY)
    (folder / "scenario.toml").write_text(to_toml(result.case.scenario), encoding="utf-8")
    write_csv(result.summary, folder / "summary.csv")
    write_csv(result.by_group, folder / "groups.csv")
    write_csv(result.differences().assign(minus=result.ranking[0]), folder / "differences.csv")
    for name, table in result.tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    if CURVE in result.tables:
        result.tables[CURVE].to_csv(folder / f"{CURVE}.csv", index=False)
    if (advice := result.advice) and advice.file:
        # In quotes, an id such as #7 is not taken for a comment when the file is read back.
        settings = result.tables[advice.table]
        settings = settings.set_index(settings.columns[0])
        write_csv(settings, folder / advice.file, quoting=csv.QUOTE_NONNUMERIC)
        if gains := advice.gain_table:
            result.tables[gains].to_csv(folder / f"{gains}.csv", index=False)
    write_report(result, folder)
    return {
        "scenario": result.case.name,
        "episodes": result.episodes,
        "seed": result.seed,
        "tune": result.tune,
        "policies": {label: asdict(run) for label, run in result.policies.items()},
        "inputs": [asdict(file) for file in result.inputs],
        "versions": result.versions,
        "tables": list(result.tables),
        "advice": advice and asdict(advice),
        "faults": result.faults,
    }


def write_csv(table: pd.DataFrame, path: Path, quoting: int = csv.QUOTE_MINIMAL) -> None:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""
    guarded = table.reset_index().replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    guarded.to_csv(path, index=False, quoting=quoting)
