"""Choosing columns for a multivariate test, and gathering them from tiles."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _kernels
from .tiles import checked_ids, checked_tile

_UNSEEN = np.array((0, np.inf, -np.inf), [("print", np.uint64), ("low", np.float64), ("high", np.float64)])


def locate(ids: NDArray[np.int64], wanted: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The places in `ids` and in the ascending `wanted` of the ids that both hold."""
    places = np.searchsorted(wanted, ids)
    inside = np.flatnonzero(places < len(wanted))
    found = inside[wanted[places[inside]] == ids[inside]]
    return found, places[found]


class Rows:
    """Whole traces, over some ascending column ids, put together from tiles."""

    def __init__(self, columns: ArrayLike, traces: int, dtype: DTypeLike, missing: float) -> None:
        self.columns = checked_ids(columns)
        if (np.diff(self.columns) <= 0).any():
            raise ValueError("column ids must ascend")
        self.samples: NDArray[Any] = np.full((traces, len(self.columns)), missing, dtype, order="F")
        """`missing` wherever no tile has been put."""

    def put(self, samples: NDArray[Any], columns: ArrayLike, first: int = 0) -> None:
        """Copy the wanted columns of a tile to the rows from `first` on."""
        source, target = locate(checked_ids(columns), self.columns)
        self.samples.T[target, first : first + len(samples)] = samples.T[source]


class Distinct:
    """Finds the columns that are constant, or equal to another, over the traces that it is shown.

    Equal columns are recognised by a 64-bit fingerprint. A difference that occurs in one trace in n is
    likely to be overlooked in fewer than n traces, so show it as many as the test will have.

    >>> columns = Distinct()
    >>> columns.update([[1, 7, 1, 2], [2, 7, 2, 1]], first=0)
    >>> columns.distinct.tolist(), columns.representative.tolist()
    ([0, 3], [0, -1, 0, 3])
    """

    def __init__(self) -> None:
        self._store = np.full(0, _UNSEEN)
        self._columns = 0

    def update(
        self, samples: ArrayLike, first: int, columns: ArrayLike | None = None, missing: float | None = None
    ) -> None:
        """Add a tile whose traces are numbered from `first`. No trace's number may serve twice."""
        tile, ids, missing = checked_tile(samples, columns, missing)
        if not tile.size:
            return
        self._reserve(int(ids.max()) + 1)
        keys = _mix(
            np.arange(first + 1, first + 1 + len(tile), dtype=np.uint64) * np.uint64(_GOLDEN)
        ) | np.uint64(1)
        if tile.strides[0] == 0:  # every trace is the same
            tile, keys = tile[:1], keys.sum(keepdims=True)
        _kernels.add_fingerprints(self._store, tile, keys, ids, missing)

    def merge(self, other: "Distinct") -> None:
        self._reserve(len(other._seen))
        own = self._seen[: len(other._seen)]
        for field, join in (("print", np.add), ("low", np.minimum), ("high", np.maximum)):
            own[field] = join(own[field], other._seen[field])

    @property
    def varying(self) -> NDArray[np.int64]:
        """The ids of the columns that took two values or more."""
        return np.flatnonzero(self._seen["high"] > self._seen["low"])

    @property
    def distinct(self) -> NDArray[np.int64]:
        """The varying columns, less each that equals an earlier one."""
        return np.flatnonzero(self.representative == np.arange(self._columns))

    @property
    def representative(self) -> NDArray[np.int64]:
        """For each id the first column equal to it, or -1 if it is constant or was never seen."""
        varying = self.varying
        _, first, kind = np.unique(self._seen["print"][varying], return_index=True, return_inverse=True)
        representative = np.full(self._columns, -1, np.int64)
        representative[varying] = varying[first[kind]]
        return representative

    def _reserve(self, columns: int) -> None:
        if columns > len(self._store):
            self._store = np.append(self._store, np.full(columns * 3 // 2 - len(self._store), _UNSEEN))
        self._columns = max(self._columns, columns)

    @property
    def _seen(self) -> NDArray[Any]:
        return self._store[: self._columns]


_GOLDEN = 0x9E3779B97F4A7C15


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return x
