"""Samples that the pilot left out of the tuples, and that all the traces of a case show to be worth a test.

They lie on a rare path, or seldom leave one value.
"""

import math
from bisect import bisect_right
from itertools import combinations

import numpy as np

from .evidence import Indices, SingleSamples
from .survey import Survey

LEAST_TRACES = 128
"""Of a case. With fewer, not even the two shares of a fixed bit reach a threshold of 7."""
LEAST_EVENTS = 32
"""The |t| of a product stays below the root of the number of traces in which a factor leaves its mean."""
MOST_TUPLES = 2**24
"""Of one order and case. Their list is held whole."""
COLUMNS_AT_ONCE = 2**16


def stragglers(singles: SingleSamples, found: Survey) -> Indices:
    frequent = np.flatnonzero(singles.moments.counts.sum(axis=0) >= LEAST_TRACES)
    unsettled = frequent[~np.isin(singles.first + frequent, found.settled)]
    chosen = [unsettled[:0]]
    for start in range(0, len(unsettled), COLUMNS_AT_ONCE):
        columns = unsettled[start : start + COLUMNS_AT_ONCE]
        n, _, m2, _, m4 = np.moveaxis(np.nan_to_num(singles.moments.take(columns).describe()[..., :5]), 2, 0)
        events = np.divide(n * m2**2, m4, out=np.zeros_like(m4), where=m4 > 0)  # about np, for a rare value
        chosen.append(columns[events.sum(axis=0) >= LEAST_EVENTS])
    return np.asarray(singles.first + np.concatenate(chosen))


def straggler_tuples(
    late: Indices, found: Survey, columns: Indices, order: int, budget: int
) -> tuple[Indices, bool]:
    """Tuples that hold one of the `late` columns, and whether they are all of them.

    `columns` are those to choose from, in order of execution. Where the budget is short, the partners of
    each are the loads of the input shares and its nearest neighbours.
    """
    columns = columns[np.isin(columns, np.concatenate([found.points, late]))]
    is_late = np.isin(columns, late)
    each = min(budget, MOST_TUPLES) // max(1, int(is_late.sum()))
    reach = bisect_right(range(len(columns)), each, key=lambda n: math.comb(n, order - 1))
    reach = min(len(columns), max(reach, order))
    landmarks = np.flatnonzero(np.isin(columns, found.landmarks))[: reach // 2]
    width = reach if reach == len(columns) else reach - len(landmarks)
    choices = np.array(list(combinations(range(reach), order - 1)), np.int64).reshape(-1, order - 1)

    tuples = [np.zeros((0, order), np.int64)]
    for place in np.flatnonzero(is_late).tolist():
        first = min(max(0, place - width // 2), len(columns) - width)
        partners = np.union1d(landmarks, np.arange(first, first + width))
        partners = partners[(partners > place) | ~is_late[partners]]  # an earlier one has had its turn
        others = partners[choices[choices[:, -1] < len(partners)]]
        tuples.append(np.column_stack([np.full(len(others), place), others]))
    return columns[np.concatenate(tuples)], reach == len(columns) or not is_late.any()
