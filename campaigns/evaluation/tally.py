"""Feeds the traces of a span to accumulators, on all cores, and stops cleanly when told to."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from threading import Event, Lock, current_thread, main_thread
from typing import Any, NoReturn, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...analysis.moments import Moments
from ...analysis.timing import Durations
from ...capture.batch import Batch
from ...capture.board import EquipmentError
from ..environment import positive_setting
from ..sources.source import Source, Span, blocks_of

# A trace's label is its class, plus 2 in the second half. The halves are independent sets of traces.
FIXED_TRACES, RANDOM_TRACES = (0, 2), (1, 3)
HALVES = ((0,), (1,)), ((2,), (3,))
CLASSES_AGAINST_THEMSELVES = ((0,), (2,)), ((1,), (3,))
LABELS = 4
INTERRUPTED = "The run was interrupted."
WIDE = 2**21
"""A trace of more samples is summed in strips."""
PART = 2**18
"""So many columns are tested at once: their arrays stay in the cache."""
RUN_BYTES = 3_700_000_000
BYTES_A_SAMPLE = 25
"""What a run keeps of each sample, beside its sums."""
STRIP_BYTES = 1_500_000_000
"""The least room for sums. Those that do not fit wait for another pass."""

Labels = NDArray[np.uint8]
Stage = list[tuple[int, int, int]]
"""Consecutive blocks of a span: the number of each, its first trace and the one after its last."""


class Listener(Protocol):
    """Takes whole blocks, for statistics that need several tiles at once. It has threads of its own."""

    def listen(self, first: int, labels: Labels) -> tuple[Callable[[Batch], None], Callable[[], None]]:
        """A sink for the block's tiles, and what to call after the last. Blocks come one at a time."""
        ...

    @property
    def blank(self) -> Callable[[], Self]:
        """Makes one like it that has heard nothing, in any process."""
        ...

    def merge(self, other: Self) -> None: ...


class Tally:
    """What has been accumulated of one span: of all its columns, or of one strip of them."""

    def __init__(self, order: int, listeners: Sequence[Listener] = (), strip: range | None = None) -> None:
        self.moments = Moments(order, LABELS)
        self.listeners, self.strip = listeners, strip
        self.traces = np.zeros(2, np.int64)
        """By class."""
        self.durations = Durations(LABELS)
        self.width = 0
        """One more than the highest column seen, in the strip or not."""
        self._lock = Lock()
        if strip:
            self.moments.reserve(len(strip))  # pages are taken as they are used, and never copied to grow

    @property
    def sizes(self) -> tuple[int, int]:
        return int(self.traces[0]), int(self.traces[1])

    def add(self, own: Moments, batch: Batch, labels: Labels) -> None:
        """Sum a tile in a worker's own moments. A strip's are too large to have twice, so are shared."""
        columns, tile = batch.columns, batch.samples
        if self.strip is None:
            own.update(tile, labels, columns, batch.missing)
            return
        if not self.strip:
            return
        highest = int(columns.max(initial=-1))
        if highest >= self.strip.stop or columns.min(initial=highest) < self.strip.start:
            inside = (columns >= self.strip.start) & (columns < self.strip.stop)
            columns = columns[inside]
            constant = tile.strides[0] == 0
            tile = (
                np.broadcast_to(tile[0, inside], (len(tile), len(columns))) if constant else tile[:, inside]
            )
        with self._lock:
            self.width = max(self.width, highest + 1)
            if len(columns):
                self.moments.update(tile, labels, columns - self.strip.start, batch.missing)

    def parts(self) -> Iterator[tuple[int, Moments]]:
        """The moments in pieces small enough to test at once, each with its first column."""
        if self.strip is None:
            yield 0, self.moments
            return
        columns = min(self.strip.stop, self.width) - self.strip.start
        for first in range(0, columns, PART):
            yield self.strip.start + first, self.moments.window(first, min(first + PART, columns))

    def next_strip(self) -> range | None:
        """The columns that another pass over the same traces must take, if any are left."""
        if not self.strip or self.strip.stop >= self.width:
            return None
        return range(self.strip.stop, self.strip.stop + len(self.strip))


def widened(by_column: NDArray[Any], columns: int) -> NDArray[Any]:
    """The array, or a copy with zeros for at least so many columns.

    Columns to spare cost nothing until they are used, and each copy of a wide trace's costs gigabytes.
    """
    if columns <= by_column.shape[-1]:
        return by_column
    wide = np.zeros((*by_column.shape[:-1], columns * 5 // 4), by_column.dtype)
    wide[..., : by_column.shape[-1]] = by_column
    return wide


def first_strip(source: Source, span: Span, order: int) -> range | None:
    """As many columns as have their sums in memory, or None where traces are too short to matter."""
    samples = 8 * source.subject.instructions if source.subject.instructions else len(source.places().order)
    if samples <= WIDE:
        return None
    # The widest word that Moments may need: a missing value of 255 means that the samples are bytes.
    word = 16 if order > 1 else 4 if source.missing == 255 and len(span) <= 2**16 else 8
    spare = RUN_BYTES - BYTES_A_SAMPLE * samples if order == 1 else 0  # at higher orders, tuples take it
    gigabytes = positive_setting("MASKLAB_SUMS_GB")
    room = gigabytes * 10**9 if gigabytes else max(STRIP_BYTES, spare)
    return range(room // (LABELS * (1 + 2 * order) * word))


class Acquisition:
    """Runs spans of one source. Ctrl-C or failing equipment ends it early, with every tally intact."""

    def __init__(self, source: Source, progress: "tqdm[NoReturn]") -> None:
        self.source = source
        self.progress = progress
        self.cut_short: str | None = None
        """Why the traces ran out, if they did."""
        self._halt = Event()
        self._lock = Lock()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """The first Ctrl-C lets the blocks in flight finish and ends the acquisition. The second aborts."""
        if current_thread() is not main_thread():
            yield
            return

        def halt(*_: object) -> None:
            self.cut_short = INTERRUPTED
            self._halt.set()
            signal.signal(signal.SIGINT, previous)

        previous = signal.signal(signal.SIGINT, halt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def fill(self, tally: Tally, span: Span, *, extra: bool = False) -> Iterator[Tally]:
        """Accumulate a span, yielding the tally each time that its traces have doubled, and at the end.

        `extra` traces, those of controls and confirmations, lengthen the progress bar as they come.
        """
        blocks = [(number, *block) for number, block in enumerate(blocks_of(self.source, span))]
        edges = [0, *(2**n for n in range(1, (len(blocks) - 1).bit_length())), len(blocks)]
        if extra:
            self.progress.total = (self.progress.total or 0) + len(span)
        for _ in self._take(tally, span, [blocks[start:stop] for start, stop in pairwise(edges)]):
            yield tally

    def _take(self, tally: Tally, span: Span, stages: list[Stage]) -> Iterator[None]:
        """Pauses after each stage, and at least once."""
        for stage in stages:
            self.feed(tally, span, stage, 1 if tally.listeners else min(len(stage), self.source.workers))
            yield
            if self.cut_short:
                return

    def complete(self, tally: Tally, span: Span) -> Tally:
        """Accumulate a span of extra traces."""
        for _ in self.fill(tally, span, extra=True):
            pass
        return tally

    def feed(self, tally: Tally, span: Span, stage: Stage, threads: int) -> None:
        """Accumulate some blocks on this machine."""
        blocks = iter(stage)

        def work(moments: Moments) -> None:
            try:
                for number, start, stop in blocks:
                    if self._halt.is_set():
                        return
                    self._add(tally, moments, span, number, start, stop)
            except BaseException:
                self._halt.set()
                raise

        helpers = [Moments(tally.moments.order, LABELS) for _ in range(threads - 1)]
        with ThreadPoolExecutor(threads) as pool:
            jobs = [pool.submit(work, moments) for moments in (tally.moments, *helpers)]
        for moments in helpers:
            tally.moments.merge(moments)
        tally.width = tally.moments.columns if tally.strip is None else tally.width
        try:
            for job in jobs:
                job.result()
        except EquipmentError as error:
            self.cut_short = f"The equipment failed: {error}"

    def _add(self, tally: Tally, moments: Moments, span: Span, number: int, start: int, stop: int) -> None:
        block = self.source.block(span, start, stop)
        # Halves in the Thue-Morse order, ABBA BAAB, so that a steady drift does not tell them apart.
        labels = block.groups + np.uint8(2 * (number.bit_count() % 2))
        listening = [listener.listen(start, labels) for listener in tally.listeners]

        def sink(batch: Batch) -> None:
            rows = labels[batch.first - start :][: len(batch.samples)]
            tally.add(moments, batch, rows)
            for receive, _ in listening:
                receive(batch)

        cycles = block.stream(sink)
        for _, finish in listening:
            finish()
        with self._lock:
            tally.traces += np.bincount(block.groups, minlength=2)
            self.progress.update(stop - start)
            if cycles is not None:
                tally.durations.update(cycles, labels)
