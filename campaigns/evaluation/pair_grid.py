"""The heat map of a test on pairs of samples."""

import numpy as np
from numpy.typing import NDArray

from ...analysis.ttest import Welch
from ...reports.results import PairMap
from .evidence import Family, Indices, Sizes, shown

MAP_CELLS = 256


class PairGrid:
    """The strongest pair in each cell of a grid over the surveyed points."""

    def __init__(self, points: Indices) -> None:
        self._side = min(MAP_CELLS, len(points))
        cells = np.arange(len(points)) * self._side // max(1, len(points))
        self._cell_of = np.zeros(points.max(initial=0) + 1, np.int64)
        self._cell_of[points] = cells
        self._edges = np.append(points[np.searchsorted(cells, np.arange(self._side))], points[-1:])
        self._t: NDArray[np.float64] = np.full(self._side**2, np.nan)
        self._pairs = np.zeros((self._side**2, 2), np.int64)

    def add(self, family: Family, outcome: Welch, sizes: Sizes) -> None:
        t = shown(outcome, sizes)[0]
        pairs = family.columns(np.arange(len(t)))
        cells = self._cell_of[pairs] @ (self._side, 1)
        peaks = np.nan_to_num(np.abs(self._t), nan=0, posinf=np.inf)
        np.maximum.at(peaks, cells, np.abs(t))
        best = np.flatnonzero(np.abs(t) == peaks[cells])
        self._t[cells[best]], self._pairs[cells[best]] = t[best], pairs[best]

    def result(self, position: Indices) -> PairMap | None:
        """Given where each column stands in a trace."""
        if self._side < 2:
            return None
        edges = position[self._edges]
        edges[-1] += 1
        shape = self._side, self._side
        return PairMap(edges, self._t.reshape(shape), position[self._pairs].reshape(*shape, 2))
