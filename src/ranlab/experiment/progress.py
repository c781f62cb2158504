"""Progress on stderr: a bar in a terminal or notebook, and a few lines in a log."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress as Bar

_LOG_EVERY_S = 10


def tell_inputs(notes: Mapping[Path, list[str]], show: bool) -> None:
    """What was read, skipped and filled, while a wrong file has not yet cost any time."""
    for path, lines in notes.items():
        _console(show).print(f"{path.name}: {' '.join(dict.fromkeys(lines))}", soft_wrap=True)


@contextmanager
def stage(title: str, show: bool) -> Iterator[Callable[..., None]]:
    """Yields a function to call with each further share done, and perhaps a note."""
    console = _console(show)
    live = console.is_interactive or console.is_jupyter
    logged, lock = time.monotonic(), threading.Lock()
    with Bar(console=console, transient=True, disable=not (show and live)) as bar:
        task = bar.add_task(title, total=1)
        if not live:
            console.print(f"{title}...")

        def advance(share: float, note: str = "") -> None:
            nonlocal logged
            bar.update(task, advance=share, description=f"{title} {note}".strip())
            with lock:
                if not live and time.monotonic() - logged > _LOG_EVERY_S:
                    logged = time.monotonic()
                    console.print(f"{title}: {bar.tasks[0].percentage:.0f}% {note}".strip())

        yield advance


def _console(show: bool) -> Console:
    return Console(stderr=True, quiet=not show, markup=False, highlight=False, emoji=False)
