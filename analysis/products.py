"""Multivariate t-tests: streaming, mergeable sums of the products of 2 to 4 samples of a trace."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kernels, chunks
from .columns import locate
from .tiles import check_classes, check_groups, checked_ids, checked_labels, checked_tile
from .ttest import Welch
from .tuples import check_order
from .words import INT64, REAL, word_for, written_zeros

MAX_BYTES = 2**35
_WAITING_SAMPLES = 2**25
"""Of one group. With very many columns, fewer traces make one product."""
_SMALL = 64
_FEWEST_BYTE_TRACES = 32
"""Pairs of bytes below `_SMALL`, in tiles of so many traces, need no waiting."""

# These mirror kernels/products.h.
_BLOCK_LASTS = 32
_BYTE_PAIR_TRACES = 2048


class Products:
    """For each group of traces and each tuple of columns, the sums behind a t-test of the centred product.

    Sums of integers are exact, so no order of updates and merges changes a result: for pairs up to 16 bits,
    for triples while a column spans at most 9,741, and for quadruples 456. Others are summed in float64.
    `threads` share the work of each update. `tuple_blocks` makes lists of tuples that fit in memory.

    >>> products = Products([(0, 1)])
    >>> products.update([[0, 0], [1, 1], [0, 1], [1, 0]] * 50, labels=[0, 0, 1, 1] * 50)
    >>> products.welch().exceeds(4.5).tolist()
    [True]
    """

    def __init__(self, tuples: ArrayLike, groups: int = 2, threads: int = 1) -> None:
        self.tuples = checked_ids(tuples)
        """Column ids, of shape (tuples, order). Sorted lists are summed fastest."""
        if self.tuples.ndim != 2:
            raise ValueError(f"tuples must have shape (tuples, order), not {self.tuples.shape}")
        self.order: int = self.tuples.shape[1]
        check_order(self.order)
        check_groups(groups)
        if threads < 1:
            raise ValueError(f"there must be a thread or more, not {threads}")
        if groups * len(self.tuples) * 3**self.order * 8 > MAX_BYTES:
            raise ValueError(
                f"{len(self.tuples)} tuples need over {MAX_BYTES >> 30} GiB: test them in blocks"
            )
        self.groups = int(groups)
        self.threads = threads
        self.columns, self._members = _renumber(self.tuples)
        """The ids of the columns that the tuples need, ascending."""
        self._schedule = np.argsort(self._members[:, -1] // _BLOCK_LASTS, kind="stable").astype(np.int32)
        self._sums = written_zeros((groups, len(self.tuples), 3**self.order), INT64)
        self._pivots = np.full((groups, len(self.columns)), np.nan)
        # Bounds on each column's samples and on any count, which decide how wide the words must be.
        self._low, self._high = np.full(len(self.columns), np.inf), np.full(len(self.columns), -np.inf)
        self._count = 0
        # Traces wait, as (columns, traces), until their group has enough for an efficient product.
        self._waiting: list[list[NDArray[Any]]] = [[] for _ in range(groups)]
        self._chunk = min(chunks.SHORT_ROW, max(16, _WAITING_SAMPLES // max(1, len(self.columns))))

    def update(
        self,
        samples: ArrayLike,
        labels: ArrayLike,
        columns: ArrayLike | None = None,
        missing: float | None = None,
    ) -> None:
        """Add whole traces, with the arguments of `Moments.update`.

        A trace counts for a tuple if it has all of its samples. A column that the tile lacks is missing.
        """
        tile, ids, missing = checked_tile(samples, columns, missing)
        groups = checked_labels(labels, len(tile), self.groups)
        source, target = locate(ids, self.columns)
        if tile.dtype.kind == "f":
            self._widen(REAL)
        elif len(source) == len(self.columns) and self._make_room_for_bytes(tile, source, missing):
            self._add_bytes(tile, source[np.argsort(target, kind="stable")], groups, missing)
            return
        for start in range(0, len(tile), self._chunk):
            part, own = tile[start : start + self._chunk].T[source], groups[start : start + self._chunk]
            for group in np.unique(own):
                chosen = part.take(np.flatnonzero(own == group), axis=1)
                values = chosen.astype(np.result_type(chosen, np.float32))
                if missing is not None:
                    np.copyto(values, np.nan, where=chosen == missing)
                if not np.array_equal(target, np.arange(len(self.columns))):
                    values, present = (
                        np.full((len(self.columns), values.shape[1]), np.nan, values.dtype),
                        values,
                    )
                    values[target] = present
                self._waiting[group].append(values)
                self._drain(group, leave=self._chunk - 1)

    def merge(self, other: "Products") -> None:
        """Add the traces that `other` has seen."""
        if other.groups != self.groups or not np.array_equal(other.tuples, self.tuples):
            raise ValueError("only products of the same tuples and groups can be merged")
        other._flush()
        if other._sums.dtype == REAL:
            self._widen(REAL)
        self._make_room(other._low, other._high, other._count)
        np.copyto(self._pivots, other._pivots, where=np.isnan(self._pivots))
        _kernels.merge_products(self._state, other._sums, other._pivots)

    def welch(self, a: tuple[int, ...] = (0,), b: tuple[int, ...] = (1,)) -> Welch:
        """Test Π(xᵢ − μᵢ), with each class's own means, between the pooled groups `a` and `b`."""
        check_classes(a, b, self.groups)
        self._flush()
        count = len(self.tuples)
        t, score, counts = np.empty(count), np.empty(count, np.float32), np.empty((2, count), np.int64)
        _kernels.welch_products(self._state, bytes(a), bytes(b), t, score, counts)
        return Welch(t, score, counts[0], counts[1])

    @property
    def _state(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        return self._sums, self._pivots, self._members

    def _flush(self) -> None:
        for group in range(self.groups):
            self._drain(group, leave=0)

    def _drain(self, group: int, leave: int) -> None:
        """Sum a group's waiting traces if there are more than `leave`."""
        waiting = self._waiting[group]
        while sum(part.shape[1] for part in waiting) > leave:
            values = np.concatenate(waiting, axis=1)
            waiting[:] = [values[:, self._chunk :].copy()]
            self._add(group, values[:, : self._chunk])

    def _add(self, group: int, values: NDArray[Any]) -> None:
        """`values` is (columns, traces), with NaN for missing samples."""
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        self._make_room(low, high, values.shape[1])
        exact = self._sums.dtype != REAL
        pivots = self._pivots[group]
        new = np.isnan(pivots) & ~np.isnan(low)
        means = np.nanmean(values[new], axis=1, dtype=np.float64).clip(low[new], high[new])
        pivots[new] = np.rint(means) if exact else means
        peaks = np.fmax(np.fmax(high - pivots, pivots - low), 0)
        complete = ~np.isnan(values.max(axis=1))
        centred = values - (pivots.astype(np.float32) if exact else pivots)[:, None]
        short_row = chunks.short_row(peaks, self.order) if exact else 0
        step = short_row or chunks.DOUBLE_ROW
        for start in range(0, values.shape[1], step):
            part = centred[:, start : start + step]
            split = exact and not short_row and not chunks.fits_doubles(part, peaks, self.order)
            powers = chunks.power_rows(part, complete, peaks, np.int16 if short_row else np.float64)
            self._share(partial(_kernels.add_products, self._state, group, powers, complete, peaks, split))

    def _make_room_for_bytes(
        self, tile: NDArray[Any], source: NDArray[np.intp], missing: float | None
    ) -> bool:
        """Prepare for the kernel that takes pairs of bytes as they are, if it suits the tile.

        It is exact for any bytes, and fast for small ones, which the first trace stands for.
        """
        if self.order != 2 or tile.dtype != np.uint8 or len(tile) < _FEWEST_BYTE_TRACES:
            return False
        first = tile[0, source]
        if (
            np.count_nonzero((first >= _SMALL) & (first != missing)) > len(first) // 100
            or self._sums.dtype != INT64
            or (np.abs(self._pivots) > 0).any()
        ):
            return False
        self._make_room(0, 255, len(tile))
        return self._sums.dtype == INT64

    def _add_bytes(
        self, tile: NDArray[Any], source: NDArray[np.intp], groups: NDArray[np.uint8], missing: float | None
    ) -> None:
        self._pivots.fill(0)
        in_place = tile.strides[0] == 1 and np.array_equal(source, np.arange(len(source)))
        pieces = -(-len(tile) // _BYTE_PAIR_TRACES)
        for part, own in zip(np.array_split(tile, pieces), np.array_split(groups, pieces), strict=True):
            samples = part if in_place else np.ascontiguousarray(part.T[source]).T
            self._share(partial(_kernels.add_byte_pairs, self._state, samples, own, missing))

    def _share(self, add: Callable[[NDArray[np.int32]], None]) -> None:
        """Have the threads add to their parts of the schedule."""
        if self.threads == 1:
            add(self._schedule)
        else:
            with ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(add, np.array_split(self._schedule, 2 * self.threads)))

    def _make_room(self, low: ArrayLike, high: ArrayLike, traces: int) -> None:
        self._low, self._high = np.fmin(self._low, low), np.fmax(self._high, high)
        self._count += traces
        span = int((self._high - self._low).max(initial=1))
        word = word_for(self._count * span ** (2 * self.order), self.groups, self._sums.dtype)
        # The kernel forms the product over all columns but the last in float64.
        self._widen(word if span ** (2 * self.order - 2) <= 2**53 else REAL)

    def _widen(self, word: np.dtype[Any]) -> None:
        if word != self._sums.dtype:
            narrow, self._sums = self._sums, written_zeros(self._sums.shape, word)
            if not np.isnan(self._pivots).all():
                _kernels.merge_products(self._state, narrow, self._pivots)


def _renumber(tuples: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The distinct ids, and the tuples as indices into them."""
    if tuples.max(initial=0) > 4 * tuples.size:
        columns = np.unique(tuples)
        return columns, np.searchsorted(columns, tuples).astype(np.int32)
    used = np.bincount(tuples.ravel()) > 0
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[tuples]
