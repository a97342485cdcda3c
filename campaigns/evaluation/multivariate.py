"""Tests on several samples of one execution: which tuples to cover, and their accumulation."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.columns import Rows
from ...analysis.products import Products
from ...analysis.screening import suspect_pairs
from ...analysis.ttest import Welch
from ...analysis.tuples import count_tuples, tuple_blocks
from ...capture.batch import Batch
from ...reports.results import PairMap
from ..environment import cores
from .evidence import Family, Groups, Indices, Sizes, shown
from .survey import Survey
from .tally import FIXED_TRACES, LABELS, RANDOM_TRACES, Labels

NAMES = {2: "pairs", 3: "triples", 4: "quadruples"}
BUDGETS = {2: 2**23, 3: 2**19, 4: 2**17}
"""How many tuples of each order are tested by default."""
MEMORY = 2**30
"""For the sums of one order. More tuples than fit take further passes over the traces."""
WIDEST_BLOCK = 2**17
"""In samples. A block of traces is held whole over all those that its tuples need."""
SCREEN_FROM = 2**20
MAP_CELLS = 256


@dataclass(frozen=True)
class Plan:
    """The tuples of one order: in each part, all those within `window` consecutive points."""

    order: int
    parts: list[tuple[Indices, int | None]]
    coverage: str
    complete: bool

    @property
    def count(self) -> int:
        return sum(count_tuples(len(points), self.order, window) for points, window in self.parts)

    @property
    def block_size(self) -> int:
        return int(MEMORY // (LABELS * 3**self.order * 16))

    def fitted(self, tuples: Indices) -> Iterator[Indices]:
        """Other tuples of this order, in blocks that fit in memory."""
        for start in range(0, len(tuples), self.block_size):
            yield from _narrowed(tuples[start : start + self.block_size])

    def blocks(self) -> Iterator[Indices]:
        """The tuples, in as few blocks as fit in memory."""
        waiting: list[Indices] = []
        for block in chain.from_iterable(
            tuple_blocks(points, self.order, window, LABELS, MEMORY) for points, window in self.parts
        ):
            if sum(map(len, waiting)) + len(block) > self.block_size:
                yield from _narrowed(np.concatenate(waiting))
                waiting = []
            waiting.append(block)
        if waiting:
            yield from _narrowed(np.concatenate(waiting))


def _narrowed(tuples: Indices) -> Iterator[Indices]:
    """Neighbours in the list share their samples, so each half needs about half as many."""
    if np.count_nonzero(np.bincount(tuples.ravel())) <= WIDEST_BLOCK:
        yield tuples
    else:
        for half in np.array_split(tuples, 2):
            yield from _narrowed(half)


def plan(found: Survey, order: int, budget: int | None, where: str) -> Plan:
    """All the tuples if the budget allows. If not: all among the opening, the close ones, and a sample."""
    points, name = found.points, NAMES[order]
    total = math.comb(len(points), order)
    of_points = f"the {len(points):,} distinct varying samples{where}"
    if found.traces:
        of_points += f" that a pilot of {found.traces:,} traces found"
    if budget is None or total <= budget:
        return Plan(order, [(points, None)], f"all {total:,} {name} of {of_points}", not where)

    def most(fits: Callable[[int], int], share: float) -> int:
        return bisect_right(range(order, len(points)), share * budget, key=fits) + order - 1

    dense, scattered = (most(lambda n: math.comb(n, order), share) for share in (0.4, 0.2))
    window = most(lambda n: count_tuples(len(points), order, n), 0.4)
    is_landmark = np.isin(points, found.landmarks)
    opening = np.sort(np.argsort(~is_landmark, kind="stable")[:dense])
    sample = np.sort(np.random.default_rng(0).choice(len(points), scattered, replace=False))
    parts: list[tuple[Indices, int | None]] = [(points[opening], None), (points[sample], None)]
    shares = int(is_landmark[opening].sum())
    told = f"{shares:,} loads of input shares and the first {dense - shares:,} others"
    told = f"all among {told}" if shares else f"all among the first {dense:,}"
    if window >= order:
        parts.append((points, window))
        told += f", all within {window:,} consecutive ones"
    partial = Plan(order, parts, "", complete=False)
    coverage = (
        f"about {partial.count:,} of the {total:.2g} {name} of {of_points}: "
        f"{told}, and all among {scattered:,} drawn at random"
    )
    return Plan(order, parts, coverage, complete=False)


class Tuples:
    """One block of a plan: a family of tests, and the listener that accumulates it."""

    def __init__(self, plan: Plan, tuples: Indices, missing: int | None) -> None:
        self.variate, self.orders, self.coverage = plan.order, [plan.order], plan.coverage
        self._products = Products(tuples, LABELS, threads=cores())
        self._missing = missing
        self.blank: Callable[[], Tuples] = partial(Tuples, plan, tuples, missing)

    def listen(self, first: int, labels: Labels) -> tuple[Callable[[Batch], None], Callable[[], None]]:
        columns = self._products.columns

        def add(samples: NDArray[Any]) -> None:
            self._products.update(samples, labels, columns, self._missing)

        return _whole_traces(columns, first, len(labels), self._missing, add)

    def merge(self, other: "Tuples") -> None:
        self._products.merge(other._products)

    def compare(self, a: Groups, b: Groups) -> Welch:
        flat = self._products.welch(a, b)
        return Welch(flat.t[None], flat.score[None], flat.n_a, flat.n_b)

    def columns(self, tests: Indices) -> Indices:
        return self._products.tuples[tests]


class Screen:
    """Keeps a case's traces in memory, to spare most of a plan's pairs the full test."""

    def __init__(self, plan: Plan, missing: int | None) -> None:
        self._plan, self._missing = plan, missing
        self._columns = np.sort(plan.parts[0][0])
        self._classes: tuple[list[NDArray[Any]], ...] = [], []
        self.blank: Callable[[], Screen] = partial(Screen, plan, missing)

    @staticmethod
    def suits(plan: Plan, traces: int) -> bool:
        """Whether the plan has all the pairs of its points, enough to matter, and their samples fit."""
        whole = plan.order == 2 and len(plan.parts) == 1
        return whole and plan.count > SCREEN_FROM and traces * len(plan.parts[0][0]) <= MEMORY

    def listen(self, first: int, labels: Labels) -> tuple[Callable[[Batch], None], Callable[[], None]]:
        def keep(samples: NDArray[Any]) -> None:
            for kept, groups in zip(self._classes, (FIXED_TRACES, RANDOM_TRACES), strict=True):
                kept.append(samples.T.take(np.flatnonzero(np.isin(labels, groups)), axis=1))

        return _whole_traces(self._columns, first, len(labels), self._missing, keep)

    def merge(self, other: "Screen") -> None:
        for kept, others in zip(self._classes, other._classes, strict=True):
            kept += others

    def blocks(self, limit: float) -> list[Indices]:
        """The pairs whose t might pass the limit. This frees the traces."""
        classes = []
        for kept in self._classes:
            classes.append(np.hstack(kept).T)
            kept.clear()
        pairs = self._columns[suspect_pairs(classes[0], classes[1], limit, self._missing, cores())]
        size = self._plan.block_size
        return [pairs[start : start + size] for start in range(0, len(pairs), size)]


def _whole_traces(
    columns: Indices, first: int, traces: int, missing: int | None, use: Callable[[NDArray[Any]], None]
) -> tuple[Callable[[Batch], None], Callable[[], None]]:
    rows = None

    def receive(batch: Batch) -> None:
        nonlocal rows
        rows = rows or Rows(columns, traces, batch.samples.dtype, missing or 0)
        rows.put(batch.samples, batch.columns, batch.first - first)

    def finish() -> None:
        if rows:
            use(rows.samples)

    return receive, finish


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
