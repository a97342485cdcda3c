"""Families of t-tests, and the rule by which a test that fires becomes a confirmed leak."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...analysis.moments import Moments
from ...analysis.ttest import LEAST_THRESHOLD, SCORE_FLOOR, Welch, detectable_effect, threshold, welch
from ...reports.results import Test
from .tally import CLASSES_AGAINST_THEMSELVES, FIXED_TRACES, HALVES, RANDOM_TRACES

FALSE_ALARM_RATE = 1e-5
POWER = 0.9

Groups = tuple[int, ...]
Sizes = tuple[int, int]
"""The numbers of fixed and of random traces."""
Indices = NDArray[np.int64]


class Family(Protocol):
    """The accumulated tests of one case that combine the same number of samples."""

    variate: int
    orders: list[int]
    """The order of each row of t values."""
    coverage: str

    def compare(self, a: Groups, b: Groups) -> Welch: ...

    def columns(self, tests: Indices) -> Indices:
        """The samples that some of the tests combine: shape (tests, variate)."""
        ...


class SingleSamples:
    variate = 1
    coverage = "every sample"

    def __init__(self, first: int, moments: Moments) -> None:
        self.first, self.moments = first, moments
        self.orders = list(range(1, moments.order + 1))

    def compare(self, a: Groups, b: Groups) -> Welch:
        return welch(self.moments, a, b)

    def columns(self, tests: Indices) -> Indices:
        return self.first + tests[:, None]


@dataclass(frozen=True)
class Leaks:
    """The confirmed tests of one order in one case."""

    order: int
    case: str
    columns: Indices
    t: NDArray[np.float64]


@dataclass
class Evidence:
    """What one family of tests has shown, over the cases so far."""

    share_of_alarms: float
    """The part of the false-alarm rate that each case may use."""
    limit: float = 0.0
    tests: dict[int, Test] = field(default_factory=dict)
    """By order."""
    leaks: list[Leaks] = field(default_factory=list)
    unconfirmed: set[int] = field(default_factory=set)
    """Orders at which a test fired once and not again."""
    null_alarms: int = 0
    null_max: float = 0.0
    complete: bool = True
    """Whether no tuple was left out for a window or a budget."""
    stragglers: int = 0
    _expected: int = 0

    def expect(self, tests: int) -> None:
        """Set the threshold. The cases run the same code, so the first one counts the tests for all."""
        self._expected = self._expected or tests
        self.limit = self.limit or threshold(tests, FALSE_ALARM_RATE * self.share_of_alarms)

    def add_stragglers(self, tests: int, *, complete: bool) -> None:
        """Raise the threshold for further tests of a case. They vary with the seed, so are not counted."""
        self.stragglers += tests
        self.complete &= complete
        self.limit = max(
            self.limit, threshold(self._expected + tests, FALSE_ALARM_RATE * self.share_of_alarms)
        )

    def summaries(self) -> list[Test]:
        more = f", and {self.stragglers:,} with samples that are rare or seldom vary" * (self.stragglers > 0)
        return [
            replace(
                test,
                threshold=self.limit,
                count=test.count - self.stragglers,
                coverage=test.coverage + more,
                complete=self.complete,
            )
            for test in self.tests.values()
        ]

    def weigh(
        self, case: str, sizes: Sizes, family: Family, outcome: Welch, again: Callable[[], Family | None]
    ) -> None:
        """Add tests of a case, given their outcome. `again` captures them afresh, if it can."""
        fired = outcome.exceeds(self.limit)
        confirmed = np.zeros_like(fired)
        if fired.any():
            first, second = (family.compare(*half) for half in HALVES)
            confirmed = fired & (self._replicated(first, second) | self._replicated(second, first))
            # A weak leak can show in all the traces and in neither half. New traces settle that.
            lowest = fired.any(axis=1).argmax()
            settled = confirmed[lowest].any() or any(e.order <= family.orders[lowest] for e in self.leaks)
            if not settled and (fresh := again()):
                confirmed |= self._replicated(outcome, fresh.compare(FIXED_TRACES, RANDOM_TRACES))

        for row, order in enumerate(family.orders):
            if len(tests := np.flatnonzero(confirmed[row])):
                self.leaks.append(Leaks(order, case, family.columns(tests), outcome.t[row, tests]))
            elif fired[row].any():
                self.unconfirmed.add(order)
            self._summarise(family, outcome, sizes, row, leaks=len(tests) > 0)

        for a, b in CLASSES_AGAINST_THEMSELVES:
            null = family.compare(a, b)
            self.null_alarms += int(null.exceeds(self.limit).sum())
            self.null_max = max(self.null_max, float(null.score.max(initial=0)))

    def _replicated(self, discovery: Welch, confirmation: Welch) -> NDArray[np.bool_]:
        """Where a test fires or leads in one set of traces, and shows the same sign in an independent one."""
        strongest = discovery.score.max(axis=1, keepdims=True, initial=SCORE_FLOOR)
        found = discovery.exceeds(self.limit)
        found |= discovery.score == strongest
        width = min(found.shape[1], confirmation.t.shape[1])
        again = confirmation.exceeds(threshold(int(found.sum()), alpha=1e-3))[:, :width]
        found[:, :width] &= again & ((discovery.t[:, :width] > 0) == (confirmation.t[:, :width] > 0))
        found[:, width:] = False
        return found

    def _summarise(self, family: Family, outcome: Welch, sizes: Sizes, row: int, *, leaks: bool) -> None:
        order = family.orders[row]
        test = self.tests.setdefault(
            order,
            Test(
                order=order,
                variate=family.variate,
                max_t=0.0,
                threshold=self.limit,
                leaks=False,
                count=0,
                coverage=family.coverage,
                detectable_effect=0.0,
            ),
        )
        t, score = np.abs(shown(outcome, sizes)[row]), outcome.score[row]
        if order > 1:  # a power or a product of samples with few values can have a huge t by chance
            silent = ~outcome.exceeds(self.limit)[: row + 1].any(axis=0)
            t = np.where((t > self.limit) & silent, score, t)
        test.max_t = max(test.max_t, float(t.max(initial=0)))
        test.leaks |= leaks
        # Which columns of other cases' paths lie among a case's own depends on the order of the threads.
        test.count += len(t) if family.variate > 1 else int(np.count_nonzero(outcome.n_a + outcome.n_b))
        effect = detectable_effect(*sizes, self.limit, POWER)
        known = test.detectable_effect is not None and np.isfinite(effect)
        test.detectable_effect = max(test.detectable_effect or 0.0, effect) if known else None


def shown(outcome: Welch, sizes: Sizes) -> NDArray[np.float64]:
    """The t values to report: zero on rare paths, where a few traces draw peaks, unless they fire."""
    everywhere = outcome.n_a + outcome.n_b >= sum(sizes)
    return np.where(outcome.testable | everywhere | outcome.exceeds(LEAST_THRESHOLD), outcome.t, 0.0)
