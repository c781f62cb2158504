"""Gain matrices from NumPy and MATLAB files. Nothing in a file is ever run."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ranlab.core.errors import InputError, suggest
from ranlab.core.seeds import TRAINING_SHARE, Split

MAX_LINKS = 1000
MAX_GAINS = 50_000_000

_MATLAB_MENDS = {
    "cell": "cat(3, {}{{:}}) instead",
    "sparse": "full({}) instead",
    "struct": "its fields instead, with -struct {}",
}

Shapes = dict[str, tuple[int, ...]]


def read_gains(
    path: Path, variable: str | None, sample_axis: str | None, split: Split | None
) -> tuple[np.ndarray, list[str]]:
    """Power gains of shape (samples, receivers, transmitters), and notes on what was read."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    try:
        array, notes = _load(path, variable), []
        if np.iscomplexobj(array):
            array = np.abs(array.astype(complex)) ** 2
            notes.append("The values are complex, so their squared magnitudes are the gains.")
        gains = as_gains(_samples_first(array, sample_axis, path.suffix.lower() == ".mat"))
        check_gains(array)  # So that a bad value is named by its place in the file.
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    count, links = gains.shape[:2]
    notes.insert(0, f"Read {count:,} matri{'x' if count == 1 else 'ces'} of {links} links.")
    if split is not None and count == 1:
        notes.append("One matrix cannot be split, so training and evaluation share it.")
    elif split is not None:
        cut = int(TRAINING_SHARE * count)
        gains = gains[:cut] if split == Split.TRAINING else gains[cut:]
        notes.append(f"The first {cut:,} are for training, and the rest for evaluation.")
    return gains.astype(np.float64), notes


def as_gains(values: Any) -> np.ndarray:
    """Square matrices of real numbers in the last two axes. It does not read the values."""
    try:
        gains = np.asarray(values)
    except ValueError:
        raise InputError("gains must be a square matrix, but its rows differ in length.") from None
    if gains.dtype.kind == "c":
        raise InputError("gains must be real power gains. For coefficients h, pass abs(h) ** 2.")
    if gains.dtype.kind not in "fiub":
        raise InputError(f"gains must be numbers, not of type {gains.dtype}.")
    if gains.ndim < 2 or gains.shape[-1] != gains.shape[-2]:
        mend = "For parallel channels, put the gains on a diagonal."
        if gains.ndim == 3 and gains.shape[0] == gains.shape[1]:
            mend = "If the last axis counts the matrices, pass np.moveaxis(gains, -1, 0)."
        raise InputError(
            f"gains must be square, of shape (..., links, links), not {gains.shape}. {mend}"
        )
    if not 1 <= gains.shape[-1] <= MAX_LINKS:
        raise InputError(f"gains must have 1 to {MAX_LINKS:,} links, not {gains.shape[-1]:,}.")
    return gains


def check_gains(gains: np.ndarray) -> None:
    """Refuse values that no power gain can have, and say where the first is."""
    for bad, what, mend in (
        (np.isnan(gains), "NaN", "Use 0 where there is no path."),
        (gains < 0, "negative", "Gains are linear power ratios. From dB, take 10 ** (dB / 10)."),
        (np.isinf(gains), "infinite", "Every gain must be finite."),
    ):
        if bad.any():
            place = ", ".join(map(str, np.unravel_index(bad.argmax(), bad.shape)))
            raise InputError(f"gains[{place}] is {what}. {mend}")


def _load(path: Path, variable: str | None) -> np.ndarray:
    readers = {".npy": _npy, ".npz": _npz, ".mat": _mat}
    if (suffix := path.suffix.lower()) not in readers:
        raise InputError("gains must be in a .npy, .npz or .mat file.")
    with _told_plainly(suffix):
        shapes, read = readers[suffix](path)
        name = _choose(shapes, None if suffix == ".npy" else variable)
        if not 1 <= (size := math.prod(shapes[name])) <= MAX_GAINS:
            raise InputError(f"it must hold 1 to {MAX_GAINS:,} gains, not {size:,}.")
        return np.asarray(read(name))


@contextmanager
def _told_plainly(suffix: str) -> Iterator[None]:
    from scipy.io.matlab import MatReadError  # It is slow to import.

    try:
        yield
    except InputError:
        raise
    except NotImplementedError:
        raise InputError("MATLAB's format 7.3 is not supported. Save it with -v7.") from None
    except (
        ValueError, TypeError, LookupError, OSError, EOFError,
        MatReadError, zipfile.BadZipFile, zlib.error,
    ):  # fmt: skip
        mend = "Pickled objects are never loaded."
        if suffix == ".mat":  # Octave saves text by default, whatever the file's name.
            mend = "In MATLAB or Octave, save it with -v7."
        raise InputError(
            f"this is not a {suffix} file of plain numbers, or it is damaged. {mend}"
        ) from None


def _npy(path: Path) -> tuple[Shapes, Callable[[str], Any]]:
    array = np.lib.format.open_memmap(path, "r")
    return {"": array.shape}, lambda _: array


def _npz(path: Path) -> tuple[Shapes, Callable[[str], Any]]:
    """Only the headers are read at first, since a small archive can hold a huge array."""
    npy, shapes = np.lib.format, {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                is_first = npy.read_magic(file) == (1, 0)
                header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
                shapes[name.removesuffix(".npy")] = header(file)[0]

    def read(name: str) -> np.ndarray:
        with np.load(path, allow_pickle=False) as arrays:
            return arrays[name]

    return shapes, read


def _mat(path: Path) -> tuple[Shapes, Callable[[str], Any]]:
    from scipy.io import loadmat, whosmat

    listed = whosmat(path)
    kinds = {name: kind for name, _, kind in listed}

    def read(name: str) -> np.ndarray:
        if mend := _MATLAB_MENDS.get(kinds[name]):
            raise InputError(f"'{name}' is a {kinds[name]} array. Save {mend.format(name)}.")
        return loadmat(path, variable_names=[name])[name]

    return {name: shape for name, shape, _ in listed}, read


def _choose(shapes: Shapes, variable: str | None) -> str:
    if not shapes:
        raise InputError("it holds no arrays.")
    if variable is not None:
        if variable not in shapes:
            raise InputError(f"it holds no array '{variable}'. {suggest(variable, shapes)}")
        return variable
    # MATLAB stores a number as a 1 × 1 matrix, and a vector as a row.
    matrices = [name for name, shape in shapes.items() if sum(n > 1 for n in shape) > 1]
    if len(names := matrices or list(shapes)) > 1:
        raise InputError(f"it holds several arrays. Set channel.variable to one of {names}.")
    return names[0]


def _samples_first(array: np.ndarray, sample_axis: str | None, is_matlab: bool) -> np.ndarray:
    if array.ndim > 3:
        raise InputError(f"gains must have 2 or 3 axes, not the shape {array.shape}.")
    if array.ndim < 3:
        return as_gains(array)[None]
    first, middle, last = array.shape
    if sample_axis is None and first == middle == last > 1 and is_matlab:
        raise InputError(
            f"the shape {array.shape} does not tell which axis counts the matrices. "
            'Set channel.sample_axis to "first" or "last".'
        )
    is_last = sample_axis == "last" if sample_axis else first == middle != last
    if sample_axis and middle != (first if is_last else last):
        raise InputError(
            f'with channel.sample_axis = "{sample_axis}", the shape {array.shape} holds no square '
            "matrices. Leave it unset."
        )
    return np.moveaxis(array, -1, 0) if is_last else array
