"""Which tuples of samples a multivariate test covers, and in how many passes over the traces."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ...analysis.tuples import count_tuples, tuple_blocks
from .evidence import Indices
from .survey import Survey
from .tally import LABELS

NAMES = {2: "pairs", 3: "triples", 4: "quadruples"}
BUDGETS = {2: 2**23, 3: 2**19, 4: 2**17}
"""How many tuples of each order are tested by default."""
MEMORY = 2**30
"""For the sums of one order. More tuples than fit take further passes over the traces."""
WIDEST_BLOCK = 2**17
"""In samples. A block of traces is held whole over all those that its tuples need."""
_BYTES_A_BYTE_PAIR = LABELS * 9 * 8 + 100  # its sums, then its ids and outcomes


@dataclass(frozen=True)
class Plan:
    """The tuples of one order: in each part, all those within `window` consecutive points."""

    order: int
    parts: list[tuple[Indices, int | None]]
    coverage: str
    complete: bool
    byte_traces: int | None = None
    """The traces of a block, if a sample is a small byte. Pairs of those take far less memory."""

    @property
    def count(self) -> int:
        return sum(count_tuples(len(points), self.order, window) for points, window in self.parts)

    @property
    def _limits(self) -> tuple[int, int]:
        """The most tuples in a block, and the most samples that they may need."""
        if self.order == 2 and self.byte_traces:
            return MEMORY // _BYTES_A_BYTE_PAIR, MEMORY // 2 // self.byte_traces
        return MEMORY // (LABELS * 3**self.order * 16), WIDEST_BLOCK

    def fitted(self, tuples: Indices) -> Iterator[Indices]:
        """Other tuples of this order, in blocks that fit in memory."""
        size, width = self._limits
        for start in range(0, len(tuples), size):
            yield from _narrowed(tuples[start : start + size], width)

    def blocks(self) -> Iterator[Indices]:
        """The tuples, in as few blocks as fit in memory."""
        waiting: list[Indices] = []
        for block in chain.from_iterable(
            tuple_blocks(points, self.order, window, LABELS, MEMORY) for points, window in self.parts
        ):
            if sum(map(len, waiting)) + len(block) > self._limits[0]:
                yield from self.fitted(np.concatenate(waiting))
                waiting = []
            waiting.append(block)
        if waiting:
            yield from self.fitted(np.concatenate(waiting))


def _narrowed(tuples: Indices, width: int) -> Iterator[Indices]:
    """Neighbours in the list share their samples, so each half needs about half as many."""
    if np.count_nonzero(np.bincount(tuples.ravel())) <= width:
        yield tuples
    else:
        for half in np.array_split(tuples, 2):
            yield from _narrowed(half, width)


def plan(found: Survey, order: int, budget: int | None, where: str, byte_traces: int | None = None) -> Plan:
    """All the tuples if the budget allows. If not: all among the opening, the close ones, and a sample."""
    points, name = found.points, NAMES[order]
    total = math.comb(len(points), order)
    of_points = f"the {len(points):,} distinct varying samples{where}"
    if found.traces:
        of_points += f" that a pilot of {found.traces:,} traces found"
    if budget is None or total <= budget:
        return Plan(order, [(points, None)], f"all {total:,} {name} of {of_points}", not where, byte_traces)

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
    partial = Plan(order, parts, "", complete=False, byte_traces=byte_traces)
    coverage = (
        f"about {partial.count:,} of the {total:.2g} {name} of {of_points}: "
        f"{told}, and all among {scattered:,} drawn at random"
    )
    return replace(partial, coverage=coverage)
