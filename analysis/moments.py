"""Streaming, mergeable power sums: the state behind univariate t-tests."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from .tiles import RANGES, check_groups, checked_ids, checked_labels, checked_tile
from .words import INT32, INT128, REAL, word_for, written_zeros

MAX_ORDER = 3
MAX_COLUMNS = 2**31


class Moments:
    """For each group of traces and each column, a count and the sums of powers up to 2·order.

    Integers of up to 16 bits are summed exactly, so no order of updates and merges changes a result.
    Other samples are summed in float64 about their running mean. One thread may use an object at a time.

    >>> moments = Moments(order=1, groups=2)
    >>> moments.update([[1, 5], [3, 5], [7, 5]], labels=[0, 0, 1])
    >>> moments.describe()[0, 0].tolist()  # count, mean and variance of group 0 in column 0
    [2.0, 2.0, 1.0]
    """

    def __init__(self, order: int, groups: int = 2) -> None:
        if not 1 <= order <= MAX_ORDER:
            raise ValueError(f"the order of a univariate test must be 1 to {MAX_ORDER}, not {order}")
        check_groups(groups)
        self.order = int(order)  # a numpy integer would overflow the bounds
        self.groups = int(groups)
        self.columns = 0
        """One more than the highest column id so far."""
        self._store = self._zeros(0, INT32)
        # Bounds on any sample and any cell's count, which decide how wide the words must be.
        self._peak = 0
        self._count = 0

    @property
    def cells(self) -> NDArray[Any]:
        """The sums as the kernels read them: shape (groups, columns, words)."""
        return self._store[:, : self.columns]

    @property
    def counts(self) -> NDArray[np.int64]:
        """Shape (groups, columns)."""
        counts = self.cells[..., 0]
        return np.array(counts["low"] if counts.dtype == INT128 else counts, np.int64)

    @property
    def nbytes(self) -> int:
        return self._store.nbytes

    def update(
        self,
        samples: ArrayLike,
        labels: ArrayLike,
        columns: ArrayLike | None = None,
        missing: float | None = None,
    ) -> None:
        """Add a tile of shape (traces, columns), in any memory order.

        `labels` gives each trace's group, and `columns` each column's distinct id (0, 1, ... by default).
        A sample equal to `missing` does not count. A refused tile changes nothing.
        """
        tile, ids, missing = checked_tile(samples, columns, missing)
        groups = checked_labels(labels, len(tile), self.groups)
        limits = RANGES.get(tile.dtype.char)
        peak = max(-limits[0], limits[1]) if limits else None
        fills = columns is None and not self.columns and len(np.unique(groups)) == self.groups
        self._make_room(int(ids.max(initial=-1)) + 1, peak, len(tile), fills)
        self._count = max(self._count, _kernels.accumulate(self._store, tile, groups, ids, missing))

    def merge(self, other: "Moments", columns: ArrayLike | None = None) -> None:
        """Add the traces that `other` has seen. `columns` gives each of its columns a distinct id here."""
        if (other.order, other.groups) != (self.order, self.groups):
            raise ValueError("only moments of the same order and groups can be merged")
        ids = None if columns is None else checked_ids(columns)
        if ids is not None and not len(np.unique(ids)) == ids.size == other.columns:
            raise ValueError(f"the other moments need {other.columns} distinct column ids")
        width = other.columns if ids is None else int(ids.max(initial=-1)) + 1
        self._make_room(width, None if other._store.dtype == REAL else other._peak, other._count)
        cells = self._store if ids is None else self._store.take(ids, axis=1)
        self._count = max(self._count, _kernels.merge(cells, other.cells))
        if ids is not None:
            self._store[:, ids] = cells

    def take(self, columns: ArrayLike) -> "Moments":
        """A copy whose column i is column `columns[i]`. An id that was never seen has count 0."""
        ids = checked_ids(columns).ravel()
        taken = Moments(self.order, self.groups)
        taken.columns, taken._peak, taken._count = len(ids), self._peak, self._count
        taken._store = self._zeros(len(ids), self._store.dtype)
        if self.columns:
            np.take(self._store, ids, axis=1, out=taken._store, mode="clip")
            taken._store[:, ids >= self.columns] = 0
        return taken

    def window(self, start: int, stop: int) -> "Moments":
        """Consecutive columns, to be read. They share this object's memory."""
        part = Moments(self.order, self.groups)
        part._store, part._peak, part._count = self.cells[:, start:stop], self._peak, self._count
        part.columns = part._store.shape[1]
        return part

    def reserve(self, columns: int) -> None:
        """Make at least so many columns exist."""
        self._make_room(columns, 0, 0)

    def describe(self) -> NDArray[np.float64]:
        """Shape (groups, columns, 1 + 2·order): count, mean, then central moments from the second up."""
        moments = np.empty((self.groups, self.columns, 1 + 2 * self.order))
        _kernels.describe(self.cells, moments)
        return moments

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_store": np.ascontiguousarray(self.cells)}

    def _zeros(self, columns: int, word: np.dtype[Any], written: bool = False) -> NDArray[Any]:
        shape = self.groups, columns, 1 + 2 * self.order + (word == REAL)
        return written_zeros(shape, word) if written else np.zeros(shape, word)

    def _make_room(self, columns: int, peak: int | None, traces: int, fills: bool = False) -> None:
        """Grow and widen for `traces` more samples of up to `peak` (None for floats) in any cell.

        Pages are taken as they are used, unless the tile `fills` them all: at once, they cost half as much.
        """
        if columns > MAX_COLUMNS:
            raise ValueError(f"column ids must be below {MAX_COLUMNS}")
        word = REAL
        if peak is not None:
            peak = max(self._peak, peak)
            word = word_for((self._count + traces) * peak ** (2 * self.order), self.groups, self._store.dtype)
            self._peak = peak
        capacity = self._store.shape[1]
        if columns > capacity or word != self._store.dtype:
            capacity = max(columns, capacity * 3 // 2) if columns > capacity else capacity
            store = self._zeros(capacity, word, fills)
            if word == self._store.dtype:
                store[:, : self.columns] = self.cells
            else:
                _kernels.merge(store, self.cells)
            self._store = store
        self.columns = max(self.columns, columns)
