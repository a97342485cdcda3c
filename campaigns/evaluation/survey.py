"""A pilot capture that finds the samples worth combining in a multivariate test.

What it misses is left to `stragglers`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...analysis.columns import Distinct
from ...analysis.labels import hamming_weight
from ...analysis.moments import Moments
from ...capture.batch import Batch
from ..definition.packing import shares_of
from ..sources.bench import Bench
from ..sources.frame import PILOT_SHARE, RAREST_PATH
from ..sources.measured import MeasuredBench
from ..sources.source import Source

PILOT_SAMPLES = 2**28
STRETCHES = 16
"""A file may be in order of class, so its pilot comes from so many places."""
LANDMARK_WORDS = 2
"""How many words of each share of each input to look for."""


@dataclass(frozen=True)
class Survey:
    points: NDArray[np.int64]
    """The columns that vary, less those that repeat an earlier one, in order of execution."""
    landmarks: NDArray[np.int64]
    """The points that are the weight of an input's share. However far apart, these meet in a test."""
    traces: int = 0
    """Of the pilot, if there was one."""
    settled: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """The points, and the columns that need no second look."""


Choice = Callable[[NDArray[np.int64]], NDArray[np.int64]]


def survey(source: Source, among: Choice) -> Survey:
    """Survey the samples that `among` picks from those of a trace."""
    if isinstance(source, MeasuredBench):  # every measured sample varies, and a pilot would cost minutes
        columns = among(source.places().order)
        return Survey(columns, columns[:0], settled=columns)
    if not (isinstance(source, Bench) and source.campaign.run.noise):
        return _survey(source, among, noisy=False)

    # Noise makes every column vary, so ask a noise-free twin, and find its columns by their keys.
    replace = msgspec.structs.replace
    twin = Bench(replace(source.campaign, run=replace(source.campaign.run, noise=0.0)))
    found = _survey(twin, among, noisy=True)
    for case, start, stop in _pilot_blocks(twin):
        source.block(source.spans[case], start, stop).stream(lambda _: None)
    keys, twin_keys = source.simulator.layout.keys, twin.simulator.layout.keys
    by_key = np.argsort(keys)
    points, landmarks, settled = (
        by_key[np.searchsorted(keys, twin_keys[columns], sorter=by_key)]
        for columns in (found.points, found.landmarks, found.settled)
    )
    return Survey(points, landmarks, found.traces, settled)


def _pilot_blocks(source: Source) -> list[tuple[int, int, int]]:
    """The case of each, its first trace and the one after its last."""
    samples = 6 * source.subject.instructions if source.subject.instructions else len(source.places().order)
    least = max(256, min(4096, PILOT_SAMPLES // max(1, samples))) // len(source.spans) + 1
    stretches = 1 if isinstance(source, Bench) else STRETCHES
    blocks = []
    for case, span in enumerate(source.spans):
        length = -(-max(least, len(span) // PILOT_SHARE) // stretches)
        for first, end in pairwise(span.start + len(span) * i // stretches for i in range(stretches + 1)):
            stop = min(first + length, end)
            starts = range(first, stop, source.largest_block)
            blocks += [(case, start, min(start + source.largest_block, stop)) for start in starts]
    return blocks


def _survey(source: Source, among: Choice, *, noisy: bool) -> Survey:
    """If the test's own traces are `noisy`, they cannot tell any better which columns are constant."""
    distinct, moments, traces = Distinct(), Moments(order=1, groups=1), 0
    # The weights of the input shares join in as the first columns.
    marks = len(_share_weights(source, 0, 0, 1).T)

    def sink(batch: Batch) -> None:
        distinct.update(batch.samples, batch.first, batch.columns + marks, batch.missing)
        moments.update(batch.samples, np.zeros(len(batch.samples), np.uint8), batch.columns, batch.missing)

    for case, start, stop in _pilot_blocks(source):
        distinct.update(_share_weights(source, case, start, stop), start)
        source.block(source.spans[case], start, stop).stream(sink)
        traces += stop - start

    columns = among(source.places().order)
    columns = columns[columns < moments.columns]
    kinds = distinct.representative[columns + marks]
    common = moments.counts[0, columns] >= RAREST_PATH * traces / len(source.spans)
    usable = common & (kinds >= 0)
    settled = columns[common if noisy else usable]
    columns, kinds = columns[usable], kinds[usable]
    first = np.sort(np.unique(kinds, return_index=True)[1])
    return Survey(columns[first], columns[first][kinds[first] < marks], traces, settled)


def _share_weights(source: Source, case: int, start: int, stop: int) -> NDArray[np.uint8]:
    words = [np.zeros((stop - start, 0), np.uint32)]
    if isinstance(source, Bench):
        drawn = source.draw(source.spans[case], start, stop)
        for each, sharing in zip(source.campaign.input, drawn.inputs, strict=True):
            if each.masking != "none":
                shares = shares_of(each, sharing, source.campaign.target)[:, :, :LANDMARK_WORDS]
                loaded = shares.astype(f"<u{max(4, shares.itemsize)}", order="C").view(np.uint32)
                words.append(loaded.reshape(stop - start, -1))
    return np.asarray(hamming_weight(np.hstack(words)), np.uint8)
