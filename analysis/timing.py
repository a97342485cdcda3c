"""A test on how long each trace took: trigger lengths or cycle counts."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .histograms import chi_squared, deviate
from .moments import Moments
from .tiles import check_classes, checked_labels
from .ttest import welch

_RESOLUTIONS = (8, None)  # few bins see a change of shape, and many a change of single values


@dataclass(frozen=True)
class Timing:
    t: float
    """Welch's, on the mean duration."""
    score: float
    """The best of the t-test and two χ² tests as a normal deviate, corrected for there being three."""
    testable: bool
    constant: bool
    """Whether every trace of both classes took the same time."""
    mean_a: float
    mean_b: float

    def exceeds(self, threshold: float) -> bool:
        return self.score > threshold


class Durations:
    """How often each whole-number duration occurred in each group."""

    def __init__(self, groups: int = 2) -> None:
        self._moments = Moments(1, groups)
        self._moments.reserve(1)
        self.counts: list[Counter[int]] = [Counter() for _ in range(groups)]

    def update(self, durations: ArrayLike, labels: ArrayLike) -> None:
        values = np.asarray(durations)
        if values.ndim != 1 or (values.size and values.dtype.kind not in "ui"):
            raise ValueError(f"durations must be one integer a trace, not {values.dtype} {values.shape}")
        groups = checked_labels(labels, len(values), len(self.counts))
        self._moments.update(values[:, None], groups)
        for group, counts in enumerate(self.counts):
            counts.update(values[groups == group].tolist())

    def merge(self, other: "Durations") -> None:
        self._moments.merge(other._moments)
        for counts, others in zip(self.counts, other.counts, strict=True):
            counts.update(others)

    def test(self, a: tuple[int, ...] = (0,), b: tuple[int, ...] = (1,)) -> Timing:
        """Compare the distributions in the pooled groups `a` and `b`."""
        check_classes(a, b, len(self.counts))
        classes = [sum((self.counts[group] for group in pool), Counter[int]()) for pool in (a, b)]
        values = sorted({*classes[0], *classes[1]})
        means, score = welch(self._moments, a, b), 0.0
        if len(values) > 1:
            table = np.array([[[counts[value] for value in values] for counts in classes]], np.int64)
            p = [math.erfc(means.score[0, 0] / math.sqrt(2))]
            p += [float(chi_squared(table, bins).p[0]) for bins in _RESOLUTIONS]
            score = float(deviate(len(p) * min(p)))
        mean_a, mean_b = (
            sum(v * n for v, n in counts.items()) / max(counts.total(), 1) for counts in classes
        )
        return Timing(float(means.t[0, 0]), score, bool(means.testable[0]), len(values) <= 1, mean_a, mean_b)
