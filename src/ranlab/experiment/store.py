"""Finished results on disk, each under everything that it depends on."""

import hashlib
import json
import os
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
from platformdirs import user_cache_path

from ranlab.core.registry import problems
from ranlab.core.writing import check_can_write, drafting
from ranlab.experiment.provenance import sha256_of, versions

FORMAT_VERSION = 1
ENTRY = "entry.json"

_LIBRARIES = ("duckdb", "equinox", "optax", "pandas", "scipy")


class Store:
    """A folder per code version, and in it a folder per result. Any of them may be deleted."""

    def __init__(self, folder: Path | None = None, version: dict[str, Any] | None = None) -> None:
        """The version is that of the machine that does the work, by default this one."""
        self.version = version or code_version()
        self.folder = (folder or user_cache_path("ranlab") / "results").absolute()
        self._shelf = self.folder / digest(self.version)[:16]

    def check_writable(self) -> None:
        """For a caller who works for long before it stores anything."""
        check_can_write(self._shelf, "Choose another --store.")

    def find(self, settings: Mapping[str, Any]) -> Path | None:
        """The folder of a finished result, if there is one."""
        folder = self._shelf / digest(settings)
        return folder if _is_whole(folder) else None

    def obtain(self, settings: Mapping[str, Any], make: Callable[[Path], object]) -> Path:
        """The folder of a finished result. If it is missing, `make` fills an empty one first.

        The settings are plain data that JSON can hold. Of two processes that race, the first wins.
        """
        if found := self.find(settings):
            return found
        folder = self._shelf / digest(settings)
        with drafting(self._shelf) as scratch:
            draft = scratch / "new"
            draft.mkdir()
            make(draft)
            entry = {"settings": dict(settings), "files": _checksums(draft)}
            (draft / ENTRY).write_text(json.dumps(entry, indent=2), encoding="utf-8")
            if folder.exists() and not _is_whole(folder):
                with suppress(FileNotFoundError):
                    folder.rename(scratch / "damaged")
            try:
                draft.rename(folder)
            except OSError:
                if not _is_whole(folder):
                    raise
        return folder


def digest(settings: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(dict(settings), sort_keys=True).encode()).hexdigest()[:32]


@cache
def code_version() -> dict[str, Any]:
    """Taken once, since a process goes on running the code that it has loaded."""
    return {
        "format": FORMAT_VERSION,
        "source": {name: digest(dict(_source_of(name))) for name in problems().packages()},
        **versions(),
        **{name: version(name) for name in _LIBRARIES},
        "platform": platform.machine(),  # An update of the system changes no result.
        "x64": jax.config.values["jax_enable_x64"],
    }


def _source_of(package: str) -> Iterator[tuple[str, str]]:
    if (module := find_spec(package)) is None:
        return
    if module.submodule_search_locations is None:
        yield package, sha256_of(Path(str(module.origin)))
    for root in module.submodule_search_locations or ():
        for folder, children, files in os.walk(root):
            children[:] = [name for name in children if not name.startswith((".", "__pycache__"))]
            for path in (Path(folder, name) for name in files if not name.startswith(".")):
                with suppress(FileNotFoundError):  # An editor's own files come and go.
                    yield path.relative_to(root).as_posix(), sha256_of(path)


def _checksums(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / ENTRY)
    return {path.relative_to(folder).as_posix(): sha256_of(path) for path in files}


def _is_whole(folder: Path) -> bool:
    """The checksums also catch what a power cut or a hand has damaged since the rename."""
    try:
        files = json.loads((folder / ENTRY).read_text(encoding="utf-8"))["files"]
        return all(sha256_of(folder / name) == checksum for name, checksum in files.items())
    except (OSError, ValueError, KeyError, TypeError):
        return False
