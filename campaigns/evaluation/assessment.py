"""A fixed-versus-random assessment of any source of traces, case by case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from ...analysis.moments import MAX_ORDER
from ...analysis.ttest import welch
from ...reports.results import Case
from ..sources.bench import Bench
from ..sources.source import Span, blocks_of
from .alignment import Alignment
from .duration import DurationTest
from .evidence import Evidence, Family, Indices, SingleSamples, Sizes, shown
from .multivariate import Screen, Tuples
from .pair_grid import PairGrid
from .plans import BUDGETS, Plan, plan
from .stragglers import straggler_tuples, stragglers
from .survey import Survey, survey
from .tally import FIXED_TRACES, PART, RANDOM_TRACES, Acquisition, Tally, first_strip, widened


@dataclass(frozen=True)
class Scope:
    """What to test. Without a window or points, a budget of tuples decides the coverage."""

    order: int
    tuples: int | None = None
    window: tuple[int, int] | None = None
    points: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.window and self.points:
            raise ValueError("give a window or points, not both")
        if self.window and self.window[0] >= self.window[1]:
            raise ValueError("the window {}:{} must start before it stops".format(*self.window))

    def choose(self, columns: Indices) -> Indices:
        """Of a trace's columns, those that tuples are made of."""
        if self.points:
            return columns[sorted({point for point in self.points if point < len(columns)})]
        return columns[slice(*self.window)] if self.window else columns

    @property
    def where(self) -> str:
        """That choice in words, if it is not all of them."""
        if self.window:
            return " from sample {:,} up to {:,}".format(*self.window)
        return " among the chosen points" if self.points else ""


class Assessment:
    """Tests the spans of a source one after another, so that memory holds one case at a time."""

    def __init__(self, acquisition: Acquisition, scope: Scope) -> None:
        self.source = source = acquisition.source
        self.scope, self.order = scope, scope.order
        self.acquisition = acquisition
        self.plans: list[Plan] = []
        self.grid: PairGrid | None = None
        self._replays = type(source) is Bench and not source.subject.noise
        """Whether a second pass gets the same traces, a byte a sample."""
        self._found: Survey | None = None
        if scope.order > 1:
            self._found = found = survey(source, scope.choose)
            where = scope.where
            first, stop = blocks_of(source, source.spans[-1])[0]
            for order in range(2, min(scope.order, max(BUDGETS)) + 1):
                budget = scope.tuples or (None if where else BUDGETS[order])
                self.plans.append(plan(found, order, budget, where, stop - first if self._replays else None))
            self.grid = PairGrid(found.points)
        share = 1 / len(source.spans) / (1 + len(self.plans))
        self.evidence = {variate: Evidence(share) for variate in range(1, len(self.plans) + 2)}
        """By the number of samples that its tests combine."""
        for each in self.plans:
            self.evidence[each.order].complete = each.complete
        self.cases: list[Case] = []
        self._t: NDArray[np.float64] = np.zeros((min(scope.order, MAX_ORDER), 0))
        self.alignment = Alignment()
        self.duration = DurationTest(len(source.spans))
        self.stopped_early: set[int] = set()

    def test(self, span: Span) -> None:
        """Each pass takes a strip of single samples and a block of tuples of each order, while any remain."""
        if self.acquisition.cut_short:
            return
        strip, singles_left = first_strip(self.source, span, len(self._t)), True
        passes = zip_longest(*(self._blocks(each, span) for each in self.plans))
        growth: dict[int, list[float]] = defaultdict(list)
        extra, late = False, [np.zeros(0, np.int64)]
        while not (extra and self.acquisition.cut_short):
            work = [
                (p, block)
                for p, block in zip(self.plans, next(passes, ()), strict=False)
                if block is not None
            ]
            if not (work or singles_left):
                break
            families = [Tuples(each, block, self.source.missing) for each, block in work]
            tally = Tally(len(self._t), families, strip if singles_left else range(0))
            for _ in self.acquisition.fill(tally, span, extra=extra):
                if sum(tally.sizes) < len(span):
                    outcomes = (welch(moments, FIXED_TRACES, RANDOM_TRACES) for _, moments in tally.parts())
                    growth[sum(tally.sizes)].extend(_peak(shown(each, tally.sizes)) for each in outcomes)
            growth[sum(tally.sizes)].append(self._weigh_singles(span, tally))
            if self._found and self.source.subject.claimed_order > 1:
                late += [stragglers(SingleSamples(*part), self._found) for part in tally.parts()]
            for family, (each, block) in zip(families, work, strict=True):
                self._weigh_tuples(span, tally.sizes, family, each, block, self.grid)
            if not extra:
                self.duration.add(span.name, tally.durations)
                fixed, random = tally.sizes
            strip, extra = tally.next_strip() if singles_left else None, True
            singles_left = strip is not None
            del tally, families, _  # before the next pass makes its own; `_` is the tally too
        self._test_stragglers(span, np.concatenate(late))
        curve = sorted((traces, max(peaks, default=0.0)) for traces, peaks in growth.items())
        self.cases.append(
            Case(name=span.name, fixed_traces=fixed, random_traces=random, max_t=curve[-1][1], growth=curve)
        )

    def _test_stragglers(self, span: Span, late: Indices) -> None:
        """They get what is left of each claimed order's budget, or else an eighth more."""
        if not (self._found and len(late)):
            return
        columns = self.scope.choose(self.source.places().order)
        for each in self.plans[: self.source.subject.claimed_order - 1]:
            budget = self.scope.tuples or BUDGETS[each.order]
            budget = max(budget - each.count, budget // 8)
            tuples, complete = straggler_tuples(late, self._found, columns, each.order, budget)
            for block in each.fitted(tuples):
                if self.acquisition.cut_short:
                    return
                family = Tuples(each, block, self.source.missing)
                sizes = self.acquisition.complete(Tally(1, [family], range(0)), span).sizes
                self.evidence[each.order].add_stragglers(len(block), complete=complete)
                self._weigh_tuples(span, sizes, family, each, block, None)

    def _blocks(self, plan: Plan, span: Span) -> Iterator[Indices]:
        """Above the claim, leakage is expected: once a case has shown it, the others need no search."""
        expected = plan.order > self.source.subject.claimed_order
        if self.scope.tuples and not expected and self._replays and Screen.suits(plan, len(span)):
            yield from self._screened(plan, span)
        elif expected and self.evidence[plan.order].leaks:
            self.stopped_early.add(plan.order)
        else:
            yield from plan.blocks()

    def _screened(self, plan: Plan, span: Span) -> Iterator[Indices]:
        """The pairs that could fire. The rest count as tested, since their t is known to be too small."""
        screen, evidence = Screen(plan, self.source.missing), self.evidence[plan.order]
        tally = self.acquisition.complete(Tally(1, [screen], range(0)), span)
        if self.acquisition.cut_short or not min(tally.sizes):
            return
        evidence.expect(plan.count)
        blocks = screen.blocks(evidence.limit)
        yield from blocks
        if test := evidence.tests.get(plan.order):
            test.count += plan.count - sum(map(len, blocks))
            test.coverage = f"{plan.coverage}; a bound on t cleared most, and the rest got the full test"

    def _weigh_singles(self, span: Span, tally: Tally) -> float:
        """Returns the largest first-order |t|."""

        def again(like: SingleSamples) -> Family | None:
            strip = tally.strip and range(like.first, like.first + like.moments.columns)
            fresh = self._repeated(span, Tally(len(self._t), strip=strip))
            return SingleSamples(like.first, fresh.moments) if fresh else None

        self.evidence[1].expect(tally.width * len(self._t))
        peak = 0.0
        for first, moments in tally.parts():
            family = SingleSamples(first, moments)
            outcome = family.compare(FIXED_TRACES, RANDOM_TRACES)
            self.evidence[1].weigh(span.name, tally.sizes, family, outcome, partial(again, family))
            self.alignment.add(span.case, family, outcome, tally.sizes)
            t, kept = (
                shown(outcome, tally.sizes),
                self._widened(tally.width)[:, first : first + moments.columns],
            )
            np.copyto(kept, t, where=np.abs(t) > np.abs(kept))
            peak = max(peak, _peak(t))
        return peak

    def _weigh_tuples(
        self, span: Span, sizes: Sizes, family: Tuples, plan: Plan, block: Indices, grid: PairGrid | None
    ) -> None:
        def again() -> Family | None:
            fresh = Tuples(plan, block, self.source.missing)
            return fresh if self._repeated(span, Tally(1, [fresh], range(0))) else None

        outcome = family.compare(FIXED_TRACES, RANDOM_TRACES)
        self.evidence[plan.order].expect(plan.count)
        self.evidence[plan.order].weigh(span.name, sizes, family, outcome, again)
        if grid and plan.order == 2:
            grid.add(family, outcome, sizes)

    def _repeated(self, span: Span, tally: Tally) -> Tally | None:
        repeat = self.source.repeat(span)
        return None if repeat is None else self.acquisition.complete(tally, repeat)

    def take_curves(self, order: Indices) -> NDArray[np.float64]:
        """Hands over, for the columns in this order, the univariate t of the case furthest from zero."""
        t, self._t = self._widened(len(order))[:, : len(order)], self._t[:, :0].copy()
        permute(t, order)
        return t

    def _widened(self, columns: int) -> NDArray[np.float64]:
        self._t = widened(self._t, columns)
        return self._t


def permute(t: NDArray[np.float64], order: Indices, step: int = PART) -> None:
    """`t[:] = t[:, order]`, with room only for the columns that move forward: those of rare paths."""
    saved = []
    for first in range(0, len(order), step):
        sources = order[first : first + step]
        places = first + np.flatnonzero(sources > np.arange(first, first + len(sources)))
        saved.append((first, places, t[:, order[places]]))
    for first, places, values in reversed(saved):
        t[:, first : first + step] = t[:, order[first : first + step]]
        t[:, places] = values


def _peak(t: NDArray[np.float64]) -> float:
    return float(np.abs(t[0]).max(initial=0))
