"""Finds the few pairs of samples whose t-test could fire, at a fraction of the cost of testing them all."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from .tiles import checked_samples

PANEL = 8
"""Strips on each side of one matrix product."""
SUBSET = 4
"""One in so many of the traces bounds the variance, which overstates |t| about twofold."""
ROUNDING = 1e-10
"""Exceeds the float64 error of a mean of products of 7-bit numbers, and the relative one of a variance."""

# These mirror kernels/gram.h.
_STRIP, _QUAD = 32, 4
_TOP = 127

Reals = NDArray[np.float64]
Bytes = NDArray[np.uint8]


def suspect_pairs(
    a: ArrayLike, b: ArrayLike, limit: float, missing: float | None = None, threads: int = 1
) -> NDArray[np.int64]:
    """The pairs of columns, sorted, that include all whose centred products have |t| > `limit`.

    `a` and `b` are the two classes' traces, in integers. A t value takes four sums of products for each
    pair, and its numerator only one. The squared deviations of a part of the traces cannot add up to more
    than those of all, so that part bounds the denominator from below. A column that lacks a sample in some
    trace, or spans more than 127, keeps all its pairs.

    >>> bits = np.random.default_rng(0).integers(0, 2, (2000, 3))
    >>> suspect_pairs(bits[:1000], bits[1000:, [0, 1, 0]], limit=7).tolist()
    [[0, 2]]
    """

    def search(corner: tuple[slice, slice]) -> NDArray[np.int64]:
        (mean_a, variance_a), (mean_b, variance_b) = (each.products(*corner) for each in classes)
        rows, columns = (slice(side.start * _STRIP, side.stop * _STRIP) for side in corner)
        gap = np.abs(mean_a - mean_b) + np.outer(slack[rows], slack[columns])
        suspect = (gap**2 > limit**2 * (variance_a + variance_b)) | unfit[rows, None] | unfit[columns]
        pairs = np.argwhere(suspect) + np.array([rows.start, columns.start])
        return np.asarray(pairs[(pairs[:, 0] < pairs[:, 1]) & (pairs[:, 1] < classes[0].columns)])

    with ThreadPoolExecutor(threads) as pool:
        classes = list(pool.map(_Class, (a, b), (missing, missing)))
        if classes[0].columns != classes[1].columns:
            raise ValueError(f"the classes have {classes[0].columns} and {classes[1].columns} columns")
        unfit = classes[0].unfit | classes[1].unfit
        slack = np.sqrt(2 * ROUNDING) * (classes[0].means + classes[1].means > 0)  # a constant's sums are 0
        panels = [slice(start, start + PANEL) for start in range(0, len(unfit) // _STRIP, PANEL)]
        found = pool.map(search, combinations_with_replacement(panels, 2))
        pairs = np.concatenate([np.zeros((0, 2), np.int64), *found])
    return np.asarray(pairs[np.lexsort(pairs.T[::-1])])


class _Class:
    """Traces as the kernel reads them: each column less its least value, and its squared deviations."""

    def __init__(self, samples: ArrayLike, missing: float | None) -> None:
        traces, missing = checked_samples(samples, missing)
        if traces.dtype.kind == "f" or not len(traces):
            raise ValueError("the screen needs a trace or more of each class, in integers of up to 16 bits")
        self._count, self.columns = traces.shape
        self._subset = -(-self._count // SUBSET)
        strips = -(-self.columns // _STRIP)
        self.unfit = np.zeros(strips * _STRIP, np.bool_)
        self.means, self._units = np.zeros((2, strips * _STRIP))
        self._values, self._squares = (
            np.empty((strips, -(-count // _QUAD), _STRIP), np.uint32) for count in (self._count, self._subset)
        )
        for strip in range(strips):
            own = slice(strip * _STRIP, min((strip + 1) * _STRIP, self.columns))
            rows = traces.T[own]
            low = rows.min(axis=1)
            self.unfit[own] = rows.max(axis=1) > low.astype(np.int64) + _TOP
            if missing is not None:
                self.unfit[own] |= (rows == int(missing)).any(axis=1)
            values = (rows - low[:, None]).astype(np.uint8, copy=False)
            values[self.unfit[own]] = 0
            self.means[own] = values.sum(axis=1, dtype=np.int64) / self._count
            squares, self._units[own] = _squares(values[:, : self._subset], self.means[own])
            self._values[strip], self._squares[strip] = _interleaved(values), _interleaved(squares)

    def products(self, rows: slice, columns: slice) -> tuple[Reals, Reals]:
        """For the centred products of some strips with others: the mean, and the least variance of that."""

        def mean_product(strips: NDArray[np.uint32], count: int) -> Reals:
            dots = np.zeros((len(strips[rows]) * _STRIP, len(strips[columns]) * _STRIP))
            _kernels.add_gram(strips[rows], strips[columns], dots)
            return np.divide(dots, count, out=dots)

        def outer(each: Reals) -> Reals:
            return np.outer(*(each.reshape(-1, _STRIP)[side] for side in (rows, columns)))

        mean = mean_product(self._values, self._count) - outer(self.means)
        size = np.sqrt(mean_product(self._squares, self._subset) * outer(self._units))
        # By the triangle inequality, the subset's products lie at least this far from the mean of all.
        deviation = np.maximum(size - np.abs(mean) - ROUNDING, 0)
        return mean, deviation**2 * ((1 - ROUNDING) * self._subset / self._count**2)


def _squares(rows: Bytes, means: Reals) -> tuple[Bytes, Reals]:
    """The squared deviations, rounded down to 7 bits, and the unit of each row.

    A finer unit cuts the outliers short. A row gets that where it keeps more of its sum.
    """
    coarse = np.maximum(np.maximum(rows.max(axis=1) - means, means - rows.min(axis=1)) ** 2, ROUNDING) / _TOP
    units = np.stack([coarse, coarse / 16])
    tables = np.minimum((np.arange(256) - means[:, None]) ** 2 / units[:, :, None], _TOP).astype(np.uint8)
    mapped = b"".join(
        row.tobytes().translate(table.tobytes())
        for each in tables
        for row, table in zip(rows, each, strict=True)
    )
    steps = np.frombuffer(mapped, np.uint8).reshape(2, *rows.shape)
    best = (steps.sum(axis=2, dtype=np.uint32) * units).argmax(axis=0), np.arange(len(rows))
    return steps[best], units[best] * (1 - ROUNDING)


def _interleaved(rows: Bytes) -> NDArray[np.uint32]:
    """One strip, padded with zeros: four traces of each column, then the next four."""
    padded = np.zeros((_STRIP, -(-rows.shape[1] // _QUAD) * _QUAD), np.uint8)
    padded[: len(rows), : rows.shape[1]] = rows
    return padded.view(np.uint32).T
