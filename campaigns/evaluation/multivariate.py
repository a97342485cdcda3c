"""Tests on several samples of one execution: the listeners that accumulate a plan."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.columns import Rows
from ...analysis.products import Products
from ...analysis.screening import suspect_pairs
from ...analysis.ttest import Welch
from ...capture.batch import Batch
from ..environment import cores
from .evidence import Groups, Indices
from .plans import MEMORY, Plan
from .tally import FIXED_TRACES, LABELS, RANDOM_TRACES, Labels

SCREEN_FROM = 2**20


class Tuples:
    """One block of a plan: a family of tests, and the listener that accumulates it."""

    def __init__(self, plan: Plan, tuples: Indices, missing: int | None) -> None:
        self.variate, self.orders, self.coverage = plan.order, [plan.order], plan.coverage
        self._products = Products(tuples, LABELS, threads=cores())
        self._missing, self.count = missing, len(tuples)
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
        return list(self._plan.fitted(pairs))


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
