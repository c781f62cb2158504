"""The installed problems and their built-in scenarios. A problem is imported when it is used."""

import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from ranlab.core.errors import InputError
from ranlab.core.problem import Problem

_GROUP = "ranlab.problems"


class Problems(Mapping[str, Problem]):
    """Ours are the folders of `ranlab.problems`. Other packages add theirs as entry points."""

    def __init__(self) -> None:
        folders = pkgutil.iter_modules([str(Path(__file__).parents[1] / "problems")])
        ours = [
            EntryPoint(name.replace("_", "-"), f"{_GROUP}.{name}.problem:{name.upper()}", _GROUP)
            for _, name, _ in folders
        ]
        self._entries: dict[str, EntryPoint] = {}
        for entry in (*ours, *entry_points(group=_GROUP)):
            self._entries.setdefault(entry.name, entry)

    def __getitem__(self, name: str) -> Problem:
        entry = self._entries[name]
        try:
            return entry.load()
        except Exception as error:
            if entry.dist is None:
                raise
            raise InputError(
                f"The problem {name} cannot be loaded ({type(error).__name__}: {error}). "
                f"Mend or uninstall the package {entry.dist.name}."
            ) from error

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def with_policy(self, policy: str) -> list[str]:
        """The problems that have one of this name, among those that can be loaded."""
        found = []
        for name in self:
            with suppress(InputError):
                if policy in self[name].policies():
                    found.append(name)
        return found

    def packages(self) -> set[str]:
        """The top-level packages that hold the problems."""
        return {entry.module.partition(".")[0] for entry in self._entries.values()}

    def scenarios(self, name: str) -> dict[str, Path]:
        """The files in the folder `scenarios` beside the problem's module, by name."""
        try:
            module = find_spec(self._entries[name].module)
        except Exception:  # The package's fault is told when its problem is asked for.
            return {}
        if module is None or module.origin is None:
            return {}
        paths = Path(module.origin).with_name("scenarios").glob("*.toml")
        return {path.stem: path for path in sorted(paths)}


@cache
def problems() -> Problems:
    return Problems()


def built_in_scenario(name: str) -> Path | None:
    """Ours come first, so that no package can change what one of our names means."""
    found = (problems().scenarios(problem).get(name) for problem in problems())
    return next(filter(None, found), None)
