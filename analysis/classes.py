"""Sums of traces by the value of a byte: the state behind SNR, and behind CPA on that byte."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from .tiles import check_groups, checked_labels, checked_samples
from .words import INT32, INT64, REAL, written_zeros

_MAX_EXACT = 2**31  # traces whose squares fit 64 bits
_STEP = 2**17  # sums centred at once: they stay in the cache


class Centred(NamedTuple):
    columns: slice
    deviations: NDArray[np.float64]
    """Each class's sum: shape (classes, columns)."""
    between: NDArray[np.float64]
    """The sum of squares between the classes."""
    total: NDArray[np.float64]
    """The whole sum of squares."""


class ClassSums:
    """Each class's sum of whole traces, and one sum of squares: four bytes a class and column at first.

    Signed integers of up to 16 bits, and bytes, are summed exactly. Other samples are summed in float64,
    about the first trace.

    >>> sums = ClassSums(classes=2, columns=1)
    >>> sums.update([[0], [2], [4], [6]], labels=[0, 0, 1, 1])
    >>> sums.snr().tolist()
    [4.0]
    """

    def __init__(self, classes: int, columns: int) -> None:
        check_groups(classes)
        self.counts = np.zeros(classes, np.int64)
        self._sums: NDArray[Any] = written_zeros((classes, columns), INT32)
        self._squares: NDArray[Any] = np.zeros(columns, INT64)
        self._origin = np.zeros(columns)

    def update(self, samples: ArrayLike, labels: ArrayLike) -> None:
        tile = checked_samples(samples)[0]
        groups = checked_labels(labels, len(tile), len(self.counts))
        if tile.shape[1] != len(self._origin):
            raise ValueError(f"a tile of {tile.shape[1]} columns was given for {len(self._origin)}")
        if not len(tile):
            return
        counts = np.bincount(groups, minlength=len(self.counts))
        self._make_room(counts, None if np.can_cast(tile.dtype, np.int16) else tile[0])
        if self._sums.dtype != REAL and not (tile.dtype == np.int16 and tile.strides[1] == 2):
            tile = tile.astype(np.int16, order="C")
        _kernels.add_class_sums(self._sums, self._squares, self._origin, tile, groups)
        self.counts += counts

    def merge(self, other: "ClassSums") -> None:
        if other._sums.shape != self._sums.shape:
            raise ValueError("only sums of the same classes and columns can be merged")
        self._make_room(other.counts, other._origin if other._sums.dtype == REAL else None)
        sums, squares = (
            other._about(self._origin) if self._sums.dtype == REAL else (other._sums, other._squares)
        )
        self._sums += sums
        self._squares += squares
        self.counts += other.counts

    def snr(self) -> NDArray[np.float64]:
        """The variance of the classes' means over the mean of their variances, weighted by their counts.

        A constant column gives 0, and one that the label determines gives inf. With N traces in G classes,
        noise alone gives about (G − 1)/(N − G).
        """
        ratios = np.zeros(len(self._origin))
        for columns, _, between, total in self.centred():
            within = np.where(total - between > 1e-13 * total, total - between, 0)
            with np.errstate(divide="ignore"):
                np.divide(between, within, out=ratios[columns], where=total > 0)
        return ratios

    def centred(self) -> Iterator[Centred]:
        """The sums about the columns' means, a run of columns at a time."""
        traces, width = max(int(self.counts.sum()), 1), _STEP // len(self.counts)
        for start in range(0, len(self._origin), width):
            columns = slice(start, start + width)
            sums, squares = self._sums[:, columns], self._squares[columns]
            deviations, (total, between) = np.empty(sums.shape), np.empty((2, len(squares)))
            _kernels.centre_classes(sums, self.counts, total, deviations, between)
            if self._sums.dtype != REAL:  # the whole part of the mean leaves the squares exactly
                whole = np.rint(total / traces).astype(np.int64)
                squares = squares - whole * (2 * total.astype(np.int64) - traces * whole)
                total -= traces * whole
            yield Centred(columns, deviations, between, np.maximum(squares - total**2 / traces, 0))

    def _about(self, origin: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The sums and the squares, in float64 about another origin."""
        traces = max(int(self.counts.sum()), 1)
        gap = (self._origin - origin) + self._sums.sum(axis=0) / traces
        sums, squares = np.outer(self.counts, gap), self.counts.sum() * gap**2
        for columns, deviations, _, total in self.centred():
            sums[:, columns] += deviations
            squares[columns] += total
        return sums, squares

    def _make_room(self, counts: NDArray[np.int64], origin: NDArray[Any] | None) -> None:
        """Widen for so many more traces. With an origin, they need float64."""
        if self._sums.dtype == REAL:
            return
        if origin is not None or (self.counts + counts).sum() > _MAX_EXACT:
            origin = self._origin if origin is None else origin.astype(np.float64)
            self._sums, self._squares = self._about(origin)
            self._origin = origin
        elif (self.counts + counts).max() >= 2**16:
            self._sums = self._sums.astype(INT64, copy=False)
