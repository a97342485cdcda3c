"""The client's side: cuts a span into tasks, and merges their sums in order."""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from copy import copy
from itertools import groupby, islice, pairwise
from operator import itemgetter
from threading import Event
from typing import NoReturn

import dask
import numpy as np
from distributed import Client, Future, KilledWorker
from numpy.typing import NDArray
from tqdm import tqdm

from ...capture.simulator.charts import Chart, adopt, chart_of
from ..evaluation.multivariate import Tuples
from ..evaluation.tally import LABELS, Acquisition, Stage, Tally
from ..fingerprints import of_lab
from ..sources.bench import Bench
from ..sources.source import Source, Span
from . import FAILED
from .recipes import Recipe
from .worker import Done, Job, Sums, work

TASK_SAMPLES = 2**35
"""Some seconds of work: little to lose with a worker, and much beside the sums that it sends."""
SAMPLE_COST, BYTE_COST = 4, 64
"""Of taking a sample, and of sending and merging a byte of sums. The unit is a product of two bytes."""
PATIENCE_SECONDS = 600
"""How long a cluster may be without any worker."""


class ClusterAcquisition(Acquisition):
    """Blocks and stages are those of one machine, and so are the sums. Dask repeats a lost worker's task."""

    def __init__(self, source: Source, progress: "tqdm[NoReturn]", client: Client, recipe: Recipe) -> None:
        super().__init__(source, progress)
        self._client, self._recipe = client, recipe

    def _take(self, tally: Tally, span: Span, stages: list[Stage]) -> Iterator[None]:
        chart = self._chart(span, stages[0])
        samples = chart.columns if chart else len(self.source.places().order)
        if (most := self._tasks_that_pay(tally, span, samples)) < 2:
            yield from super()._take(tally, span, stages)
            return
        listeners = [listener.blank for listener in tally.listeners]
        job = Job(of_lab(), self._recipe, span, tally.moments.order, tally.strip, listeners, chart)
        ends, finished = {stage[-1] for stage in stages}, False
        try:
            for task, done in self._results(job, stages, len(span) * samples // TASK_SAMPLES, most):
                columns = np.zeros(0, np.int64)
                if chart and done.chart and isinstance(self.source, Bench):
                    columns = adopt(self.source.simulator, done.chart, chart.columns)
                for listener, other in zip(tally.listeners, done.listeners, strict=True):
                    listener.merge(other)
                for stage, sums in zip(task, done.stages, strict=True):
                    _merge(tally, sums, columns)
                    self.progress.update(sum(sums.traces))
                    if finished := stage[-1] in ends:
                        yield
        except KilledWorker:
            self._fail("one task killed several workers, which may lack memory")
        except (CancelledError, ConnectionError) as error:
            self._fail(str(error) or "its scheduler is gone")
        if not finished:
            yield

    def _tasks_that_pay(self, tally: Tally, span: Span, samples: int) -> float:
        """Each task returns the sums of every tuple. n tasks take work/n + n·sums, least at √(work/sums)."""
        work, sums = SAMPLE_COST * samples, 0
        for each in tally.listeners:
            if isinstance(each, Tuples):
                words = 3**each.variate
                work += each.count * (1 if each.variate == 2 and self.source.missing == 255 else words)
                sums += each.count * words * LABELS * 8 * BYTE_COST
        return math.isqrt(len(span) * work // sums) if sums else math.inf

    def _fail(self, reason: str) -> None:
        """The spans that are still asked for must not each wait for a worker again."""
        self.cut_short = self.cut_short or f"{FAILED}: {reason}."
        self._halt.set()

    def _chart(self, span: Span, first: Stage) -> Chart | None:
        """One trace of the span shows the client nearly all of its columns."""
        if not isinstance(self.source, Bench):
            return None
        _, start, stop = first[0]
        inputs = [words[:1] for words in self.source.draw(span, start, stop).inputs]
        self.source.simulator.run(inputs, start, lambda _: None, masks=span.masks)
        return chart_of(self.source.simulator)

    def _results(
        self, job: Job, stages: list[Stage], wanted: int, most: float
    ) -> Iterator[tuple[list[Stage], Done]]:
        """Each task with its result, in order. Few run ahead, so that waiting sums stay bounded."""
        count = int(min(sum(map(len, stages)), most, max(self._threads(), wanted, 1)))
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            shared = self._client.submit(copy, job, pure=False)  # unlike scattered data, it outlives a worker
        submitted = (
            (task, self._client.submit(work, shared, task, pure=False, priority=-number))
            for number, task in enumerate(_tasks(stages, count))
        )
        running: deque[tuple[list[Stage], Future]] = deque()
        while True:
            running += islice(submitted, max(0, 2 * self._threads() + 1 - len(running)))
            if not running or not self._await(running[0][1]):
                return  # Dask cancels the tasks whose futures are dropped
            task, future = running.popleft()
            yield task, future.result()

    def _await(self, future: Future) -> bool:
        """False if the run was interrupted first."""
        done, staffed = Event(), time.monotonic()
        future.add_done_callback(lambda _: done.set())
        while not (self._halt.is_set() or done.wait(0.5)):
            if self._threads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > PATIENCE_SECONDS:
                raise ConnectionError(f"it has had no worker for {PATIENCE_SECONDS} seconds")
        return not self._halt.is_set()

    def _threads(self) -> int:
        try:
            return int(sum(self._client.nthreads().values()))
        except OSError:
            raise ConnectionError("its scheduler is gone") from None


def _tasks(stages: list[Stage], count: int) -> Iterator[list[Stage]]:
    """Equal runs of consecutive blocks, each still cut where a stage ends."""
    blocks = [(number, block) for number, stage in enumerate(stages) for block in stage]
    for start, stop in pairwise(len(blocks) * i // count for i in range(count + 1)):
        yield [[block for _, block in part] for _, part in groupby(blocks[start:stop], itemgetter(0))]


def _merge(tally: Tally, sums: Sums, columns: NDArray[np.int64]) -> None:
    """`columns` are the client's numbers of those that the worker discovered."""
    tally.traces += sums.traces
    tally.durations.merge(sums.durations)
    tally.moments.merge(sums.known)
    columns = columns[: sums.discovered.columns]
    seen = sums.discovered.counts.any(axis=0)
    tally.width = max(tally.width, sums.width, int(columns[seen].max(initial=-1)) + 1)
    first, stop = (tally.strip.start, tally.strip.stop) if tally.strip else (0, tally.width)
    inside = np.flatnonzero(seen & (columns >= first) & (columns < stop))
    if len(inside):
        tally.moments.merge(sums.discovered.take(inside), columns[inside] - first)
