"""The χ² test, which sees any difference between two classes' distributions of a sample."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads `special` when it is first used
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from .tiles import check_classes, check_groups, checked_labels, checked_samples

MAX_CELLS = 2**29
LEAST_EXPECTED = 8


@dataclass(frozen=True)
class ChiSquared:
    """One test a column, on bins pooled until each class expects `LEAST_EXPECTED` traces in each."""

    statistic: NDArray[np.float64]
    """Pearson's."""
    freedom: NDArray[np.int64]
    """0 where the traces fill one pooled bin only, so that nothing was tested."""
    p: NDArray[np.float64]
    """From the smaller of Pearson's statistic and Williams's corrected G: each overstates one tail."""

    @property
    def score(self) -> NDArray[np.float64]:
        """`p` as a normal deviate, at most 37, to compare with `ttest.threshold`."""
        return deviate(self.p)

    def exceeds(self, threshold: float) -> NDArray[np.bool_]:
        return self.score > threshold


class Histograms:
    """For each group and column, counts in `bins` equal bins from `low` up to `high`.

    Each limit is one number, or one for each column: a column that fills a single bin is not tested.
    The outer bins also take whatever lies beyond them. For integers, make `bins` divide `high - low`.
    The test is that of Moradi, Richter, Schneider and Standaert, "Leakage Detection with the χ²-Test".
    """

    def __init__(self, columns: int, low: ArrayLike, high: ArrayLike, bins: int, groups: int = 2) -> None:
        check_groups(groups)
        if columns * groups * bins > MAX_CELLS:
            raise ValueError(f"{columns} columns of {bins} bins are too many: use a window or fewer bins")
        self.low, self.high = (np.full(columns, each, np.float64) for each in (low, high))
        if not ((self.low < self.high) & np.isfinite(self.high - self.low)).all() or bins < 2:
            raise ValueError(
                f"histograms need low < high and two bins or more, not {low!s}, {high!s} and {bins}"
            )
        self.counts = np.zeros((columns, groups, bins), np.int64)

    @classmethod
    def spanning(cls, pilot: ArrayLike, bins: int, missing: float | None = None) -> "Histograms":
        """Empty histograms whose bins span each column of a few traces, with one to spare at each end."""
        if bins < 4:
            raise ValueError(f"histograms that span a pilot need four bins or more, not {bins}")
        tile = np.asarray(pilot)
        seen = np.where(np.isfinite(tile) & (tile != missing), tile, np.float64("nan")).astype(np.float64)
        low, high = (np.nan_to_num(extreme.reduce(seen)) for extreme in (np.fmin, np.fmax))
        if tile.dtype.kind == "f":
            width = np.fmax((high - low) / (bins - 3), 1e-12 * np.fmax(np.abs(low), 1e-100))
            low = low - width / 2  # on a bin's edge, rounding could put the least value in the spare one
        else:
            width = (high - low) // (bins - 2) + 1
        return cls(len(low), low - width, low + (bins - 1) * width, bins)

    def update(
        self, samples: ArrayLike, labels: ArrayLike, first_column: int = 0, missing: float | None = None
    ) -> None:
        """Add a tile of consecutive columns."""
        columns, groups, _ = self.counts.shape
        tile, missing = checked_samples(samples, missing)
        checked = checked_labels(labels, len(tile), groups)
        if not 0 <= first_column <= columns - tile.shape[1]:
            raise ValueError(f"the tile lies outside the histograms' {columns} columns")
        own = slice(first_column, first_column + tile.shape[1])
        _kernels.add_to_histograms(self.counts[own], self.low[own], self.high[own], tile, checked, missing)

    def merge(self, other: "Histograms") -> None:
        same_limits = np.array_equal([other.low, other.high], [self.low, self.high])
        if other.counts.shape != self.counts.shape or not same_limits:
            raise ValueError("only histograms of the same columns, groups and bins can be merged")
        self.counts += other.counts

    def chi_squared(self, a: tuple[int, ...] = (0,), b: tuple[int, ...] = (1,)) -> ChiSquared:
        check_classes(a, b, self.counts.shape[1])
        return chi_squared(np.stack([self.counts[:, list(pool)].sum(axis=1) for pool in (a, b)], axis=1))


def chi_squared(counts: NDArray[np.int64], most_bins: int | None = None) -> ChiSquared:
    """Test tables of shape (columns, 2, bins), pooling neighbouring bins into at most `most_bins`."""
    sizes = np.maximum(counts.sum(axis=2), 1).astype(np.float64)
    total = sizes.sum(axis=1)
    least = LEAST_EXPECTED * total / sizes.min(axis=1)
    observed = _pooled(counts, np.maximum(least, total / most_bins) if most_bins else least)
    bin_sizes = observed.sum(axis=1)
    freedom = np.maximum(np.count_nonzero(bin_sizes, axis=1) - 1, 0) * counts.any(axis=2).all(axis=1)
    expected = bin_sizes[:, None] * (sizes / total[:, None])[:, :, None]
    divisor = np.where(expected > 0, expected, 1)
    pearson = ((observed - expected) ** 2 / divisor).sum(axis=(1, 2)) * (freedom > 0)
    g = 2 * scipy.special.xlogy(observed, observed / divisor).sum(axis=(1, 2))
    by_class = total * (1 / sizes).sum(axis=1) - 1
    by_bin = total * ((bin_sizes > 0) / np.maximum(bin_sizes, 1)).sum(axis=1) - 1
    tested = np.maximum(freedom, 1)
    williams = 1 + by_class * np.maximum(by_bin, 0) / (6 * total * tested)
    return ChiSquared(
        pearson, freedom, scipy.special.chdtrc(tested, np.minimum(pearson, g / williams).clip(0))
    )


def deviate(p: ArrayLike) -> NDArray[np.float64]:
    """The magnitude that a normal variable exceeds with probability `p`."""
    return np.asarray(np.abs(scipy.special.ndtri(np.clip(p, 1e-300, 1) / 2)))


def _pooled(counts: NDArray[np.int64], least: NDArray[np.float64]) -> NDArray[np.float64]:
    """Neighbouring bins, pooled until each holds `least` traces. A table with fewer ends in empty ones."""
    pooled = np.zeros(counts.shape)
    _kernels.pool_bins(np.ascontiguousarray(counts, np.int64), least, pooled)
    return pooled[:, :, : np.count_nonzero(pooled.any(axis=(0, 1)))]
