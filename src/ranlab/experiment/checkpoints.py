"""The state of a training run on disk, from which it resumes exactly."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax

from ranlab.core.errors import InputError
from ranlab.core.tensor_file import read_tensors, write_tensors

CHECKPOINT = "checkpoint.safetensors"
FORMAT_VERSION = 1


@dataclass
class Checkpoint:
    settings: dict[str, Any]
    """Everything that the result depends on."""
    state: Any
    rounds_done: int = 0
    steps: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        leaves = {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(self.state))}
        about = {name: value for name, value in vars(self).items() if name != "state"}
        write_tensors(folder / CHECKPOINT, "checkpoint", FORMAT_VERSION, leaves, about)

    def restored(self, folder: Path) -> "Checkpoint":
        """The stored run, which must have these settings."""
        leaves, about = read_tensors(folder / CHECKPOINT, "checkpoint", FORMAT_VERSION)
        if changed := [
            key for key, value in self.settings.items() if about["settings"].get(key) != value
        ]:
            raise InputError(
                f"Cannot resume {folder}: it was started with another {' and '.join(changed)}. "
                "Repeat the command that started it, or train into a new folder."
            )
        in_order = [leaves[str(index)] for index in range(len(leaves))]
        return Checkpoint(
            state=jax.tree.unflatten(jax.tree.structure(self.state), in_order), **about
        )


def latest_run(settings: dict[str, Any], runs: Path = Path("runs")) -> Path:
    """The newest default folder whose training has these settings."""
    for path in sorted(runs.glob(f"*/{CHECKPOINT}"), key=lambda p: p.stat().st_mtime, reverse=True):
        try:
            if read_tensors(path, "checkpoint", FORMAT_VERSION)[1]["settings"] == settings:
                return path.parent
        except InputError:
            continue
    raise InputError(
        f"Nothing to resume: no run in {runs}/ has this scenario, method, seed and rounds. "
        "Name its folder with --out, or leave out --resume."
    )
