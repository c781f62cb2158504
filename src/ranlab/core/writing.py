"""Files written whole or not at all: each is drafted near its place, and then renamed."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ranlab.core.errors import InputError

DRAFT = ".writing-"
"""How the name of anything half-written starts."""


def check_can_write(folder: Path, mend: str = "") -> None:
    """Refuse a folder that could not be made or filled, before the work that would fill it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        problem = f"Cannot write to {folder}: {nearest} is not a folder that you can write."
        raise InputError(f"{problem} {mend}".strip())


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty, hidden folder inside `folder`, so that a rename out of it stays on one disk.

    Every writer has its own. What is left in it is deleted.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder) as name:
            yield Path(name)
    except OSError as error:
        if error.errno and error.filename is None:  # A full disk does not say where.
            error.filename = str(folder)
        raise


def flush(path: Path) -> None:
    """Without this, a power cut may keep a rename and lose the file's content."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes) -> None:
    with drafting(path.parent) as scratch:
        draft = scratch / "draft"
        draft.write_bytes(content)
        flush(draft)
        draft.replace(path)
