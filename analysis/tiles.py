"""The checks that every accumulator makes on a tile of samples."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_GROUPS = 256
MAX_MAGNITUDE = 1e35
"""Its eighth power, which a test on four samples sums, still fits a float64."""

RANGES = {"B": (0, 255), "b": (-128, 127), "h": (-32768, 32767), "H": (0, 65535)}
"""The types whose sums are exact, by numpy's character code."""


def checked_samples(
    samples: ArrayLike, missing: float | None = None, columns: NDArray[np.int64] | None = None
) -> tuple[NDArray[Any], float | None]:
    """Return the samples in a type that the kernels read, and `missing` if that type can hold it.

    Wide integers become 16-bit ones where they fit, and float64 otherwise.
    """
    tile = np.asarray(samples)
    if tile.ndim != 2 or tile.dtype.kind not in "buif":
        raise ValueError(
            f"samples must be real numbers of shape (traces, columns), not {tile.dtype} {tile.shape}"
        )
    if columns is not None and columns.shape != tile.shape[1:]:
        raise ValueError(f"{columns.size} column ids were given for {tile.shape[1]} columns")
    if missing is not None and not abs(missing) <= MAX_MAGNITUDE:
        raise ValueError(f"the value for missing samples must be finite, not {missing}")
    code = tile.dtype.char
    if code not in RANGES:
        low, high = float(tile.min(initial=0)), float(tile.max(initial=0))
        if not (low >= -MAX_MAGNITUDE and high <= MAX_MAGNITUDE):
            trace, column = np.argwhere(~(np.abs(tile, dtype=np.float64) <= MAX_MAGNITUDE))[0]
            raise BadSample(
                int(trace), int(column if columns is None else columns[column]), tile[trace, column]
            )
        if tile.dtype.kind == "f":
            code = "f" if tile.itemsize <= 4 else "d"
        else:
            code = next((c for c in "BhH" if RANGES[c][0] <= low and high <= RANGES[c][1]), "d")
    if tile.dtype != code or not tile.flags.aligned:
        tile = tile.astype(code)
    if missing is None:
        return tile, None
    if code not in RANGES:
        return tile, float(tile.dtype.type(missing))
    return tile, missing if RANGES[code][0] <= missing <= RANGES[code][1] and missing % 1 == 0 else None


def checked_tile(
    samples: ArrayLike, columns: ArrayLike | None, missing: float | None
) -> tuple[NDArray[Any], NDArray[np.int64], float | None]:
    """As `checked_samples`, with each column's id between the two: 0, 1, ... by default."""
    ids = None if columns is None else checked_ids(columns)
    tile, missing = checked_samples(samples, missing, ids)
    return tile, np.arange(tile.shape[1], dtype=np.int64) if ids is None else ids, missing


class BadSample(ValueError):
    """A sample is NaN, infinite or absurdly large. `trace` counts from the start of its tile."""

    def __init__(self, trace: int, column: int, value: float) -> None:
        super().__init__(trace, column, value)
        self.trace, self.column, self.value = trace, column, value

    def __str__(self) -> str:
        return f"sample {self.column} of trace {self.trace} is {self.value}"


def checked_labels(labels: ArrayLike, traces: int, groups: int) -> NDArray[np.uint8]:
    array = np.asarray(labels)
    if array.shape != (traces,) or (traces and array.dtype.kind not in "bui"):
        raise ValueError(
            f"labels must be one integer for each of {traces} traces, not {array.dtype} {array.shape}"
        )
    if traces and (int(array.max()) >= groups or (array.dtype.kind == "i" and array.min() < 0)):
        trace = np.flatnonzero((array.astype(np.int64) >= groups) | (array < 0))[0]
        raise ValueError(f"trace {trace} has label {array[trace]}, but labels run from 0 to {groups - 1}")
    return np.ascontiguousarray(array, np.uint8)


def checked_ids(columns: ArrayLike) -> NDArray[np.int64]:
    ids = np.asarray(columns)
    if ids.size and (ids.dtype.kind not in "ui" or ids.astype(np.int64, copy=False).min() < 0):
        raise ValueError("column ids must be integers from 0 up")
    return np.ascontiguousarray(ids, np.int64)


def check_groups(groups: int) -> None:
    if not 1 <= groups <= MAX_GROUPS:
        raise ValueError(f"there must be 1 to {MAX_GROUPS} groups, not {groups}")


def check_classes(a: tuple[int, ...], b: tuple[int, ...], groups: int) -> None:
    """Each class is some of the groups, and no group counts twice."""
    if not a or not b or len({*a, *b} & {*range(groups)}) != len(a) + len(b):
        raise ValueError(f"the classes {a} and {b} must be distinct groups from 0 to {groups - 1}")
