"""Versioned safetensors files: written whole or not at all, and checked when read."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ranlab.core.errors import InputError
from ranlab.core.writing import write_atomically

MAX_BYTES = 500_000_000


def write_tensors(
    path: Path, kind: str, version: int, tensors: Mapping[str, Any], about: Mapping[str, Any]
) -> None:
    arrays = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    header = {"kind": kind, "version": version, "about": about, "sha256": _digest(arrays, about)}
    write_atomically(path, safetensors.numpy.save(arrays, {"ranlab": json.dumps(header)}))


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors, and what the file says about them."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES / 1e6:g} MB, the limit for a {kind}.")
    damaged = InputError(f"{path} is damaged or cut off, or is not a ranlab {kind}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["ranlab"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        found, found_version, about = header["kind"], header["version"], header["about"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise damaged from None
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    if found_version != version:
        raise InputError(f"{path} has format version {found_version}. Upgrade ranlab to open it.")
    if header.get("sha256") != _digest(arrays, about):
        raise damaged
    return arrays, about


def _digest(arrays: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
