"""`mldsa-cs1`: from traces of the products c·s₁ and the released signatures, to s₁."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ...analysis.modular import Candidates
from ..environment import cores
from ..parameters.mldsa import PARAMETERS, Parameters
from ..sources.source import progress_bar
from . import ring
from .products import GHOSTS, STANDS_OUT, Reals, Searcher, Window, deviations, read_windows
from .recovery import Job
from .ring import Integers, N
from .schedule import find_schedule

MIN_TRACES, MAX_TRACES = 16, 200_000
PILOTS = 2
"""How many coefficients are searched sample by sample, at most, to learn a template."""


@dataclass(frozen=True)
class Searched:
    window: Window
    column: Reals
    """The combination of its samples that was searched."""
    candidates: Candidates

    @property
    def guess(self) -> int:
        return int(self.candidates.guesses[0])

    @property
    def evidence(self) -> float:
        """How far the guess stands out, in standard deviations."""
        return 0 if self.guess in GHOSTS else deviations(self.candidates.correlations[0], len(self.column))

    @property
    def convincing(self) -> bool:
        return self.evidence > STANDS_OUT


def parameters_of(job: Job) -> Parameters:
    size = job.metadata("signature").shape[1]
    for p in PARAMETERS.values():
        if size in (p.signature_bytes, p.challenge_bytes) and job.metadata("signature").dtype.itemsize == 1:
            return p
    raise ValueError(f"`signature` must hold the bytes of an ML-DSA signature or of its c̃, not {size} values")


class Attacker:
    """It reads the traces and the signatures, and nothing else of the file."""

    def __init__(self, job: Job, shares: int) -> None:
        self.job, self.shares, self.p = job, shares, parameters_of(job)
        if not MIN_TRACES <= job.file.traces <= MAX_TRACES:
            raise ValueError(
                f"mldsa-cs1 takes {MIN_TRACES} to {MAX_TRACES:,} traces, not {job.file.traces:,}"
            )
        if job.order > shares:
            raise ValueError("order 2 combines two shares, and this signer has one")
        self._c = self._challenges()
        self._schedule = find_schedule(job, self._c, self.p.ell * shares)
        self.searcher = Searcher(job.order)
        self._templates: dict[int, Reals] = {}
        """For the first and the second coefficient of a pair."""
        self.s1: dict[int, Integers] = {}
        """The polynomials found so far."""

    def _challenges(self) -> NDArray[np.int32]:
        signatures = self.job.metadata("signature")
        c = np.empty((len(signatures), N), np.int32)
        for start in range(0, len(c), 1024):
            rows = slice(start, start + 1024)
            c[rows] = ring.ntt(np.array([ring.challenge(row.tobytes(), self.p) for row in signatures[rows]]))
        if (c == c[0]).all():
            raise ValueError("every trace has the same challenge, so there is nothing to correlate")
        return c

    def blocks(self, coefficients: int | None) -> Iterator[list[Searched]]:
        """Search the first `coefficients`, or else each polynomial a block at a time until it is found.

        A further block is tried only if most of the last one stood out, and never at order 2, whose unknown
        signs keep any block from giving the polynomial.
        """
        size, total = ring.block_size(self.p), self.p.ell * N
        planned = coefficients or self.p.ell * size
        with (
            ThreadPoolExecutor(cores()) as pool,
            threadpool_limits(1),
            progress_bar(self.job.path.name, planned, self.job.progress) as bar,
        ):
            bar.unit = " coefficients"
            settled: set[int] = set()
            for start in range(0, coefficients or total, size):
                polynomial, first = divmod(start, N)
                if polynomial in settled and not coefficients:
                    continue
                block = self._search(pool, range(start, min(start + size, coefficients or total)), bar.update)
                guesses = np.array([each.guess for each in block])
                lifted = ring.lift(guesses, first, self.p) if len(block) == size else None
                if lifted is not None:
                    self.s1[polynomial] = lifted
                promising = self.job.order == 1 and 2 * sum(each.convincing for each in block) > size
                if lifted is not None or not promising:
                    settled.add(polynomial)
                elif not coefficients and first + size < N:
                    bar.total = planned = planned + size
                yield block

    def _search(self, pool: Executor, indices: range, done: Callable[[], Any]) -> list[Searched]:
        windows = read_windows(self.job, self._schedule, self._c, self.shares, indices)
        found: list[Searched] = []
        for parity in 0, 1:
            own, first_round = windows[parity::2], []
            if own and parity not in self._templates:
                # The template is fitted to the pilot's guess, and would make it stand out, right or wrong.
                pilot = self._scan(pool, own[:PILOTS])
                self._templates[parity] = self.searcher.template([(pilot.window, pilot.guess)])
                own = [window for window in own if window is not pilot.window]
                first_round.append(pilot)
                done()
            for each in pool.map(partial(self._combine_and_search, parity), own):
                first_round.append(each)
                done()
            solved = [(each.window, each.guess) for each in first_round if each.convincing]
            if len(solved) > 1:  # many coefficients give a better template, and the others a second chance
                self._templates[parity] = self.searcher.template(solved)
                again = [each.window for each in first_round if not each.convincing]
                found += pool.map(partial(self._combine_and_search, parity), again)
            found += [each for each in first_round if each.convincing or len(solved) <= 1]
        return sorted(found, key=lambda each: each.window.index)

    def _combine_and_search(self, parity: int, window: Window) -> Searched:
        column = self.searcher.combined(window, self._templates[parity])
        return Searched(window, column, self.searcher.search(window.c, column))

    def _scan(self, pool: Executor, windows: Sequence[Window]) -> Searched:
        """The best guess at any one sample, in the first window where that stands out."""
        best = []
        for window in windows:
            columns = self.searcher.variables(window).T
            searches = pool.map(partial(self.searcher.search, window.c), columns)
            found = (Searched(window, *each) for each in zip(columns, searches, strict=True))
            best.append(max(found, key=attrgetter("evidence")))
            if best[-1].convincing:
                break
        return max(best, key=attrgetter("evidence"))
