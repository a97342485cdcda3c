"""Other views of a trace file: its jitter, its SNR, the χ² test, and the t-test of other libraries."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.engines import engine_welch
from ...analysis.histograms import Histograms
from ...analysis.moments import Moments
from ...analysis.snr import snr
from ...analysis.ttest import threshold
from ...capture.batch import Batch
from ...capture.files import TraceFile
from ...reports.results import Agreement, Curves, Results, Statistic
from ..sources.source import Span
from ..sources.stored import StoredTraces, placing_bad_samples
from .evidence import FALSE_ALARM_RATE

TOLERANCE = 1e-8
"""Between libraries, relative to the largest |t|."""
STRIP = 2**14
"""How many samples are taken at once, to bound the memory of their histograms and class sums."""
BINS = 64
PILOT = 256
"""How many traces of a case set the bins of each sample."""
JITTER_PAIRS = 32


def jitters(file: TraceFile) -> bool:
    """Whether another tool's traces lie shifted against each other, which smears a leak.

    They do if, in a quarter of some pairs of traces, both halves match best at the same shift.
    """
    half = file.samples // 2
    width = min(half, 2**13)
    reach = min(file.samples // 10, width // 2)
    if file.document or reach < 4:
        return False
    rows = np.linspace(0, file.traces - 1, 2 * JITTER_PAIRS, dtype=int).tolist()
    middles = np.concatenate([file.table[row : row + 1, half - width : half + width] for row in rows])
    parts = middles.astype(np.float64).reshape(2, JITTER_PAIRS, 2, width)
    length = 1 << (width + reach).bit_length()
    one, other = np.fft.rfft(parts - parts.mean(axis=3, keepdims=True), length)
    lags = np.arange(-reach, reach + 1)
    early, late = lags[np.fft.irfft(one * other.conj(), length)[..., lags].argmax(axis=2)].T
    return bool(np.mean((early == late) & (early != 0)) >= 1 / 4)


def snr_curve(source: StoredTraces, label: str) -> Statistic:
    """The SNR for the low byte of one value of the metadata."""
    file = source.file
    name, _, index = label.partition(":")
    if (
        name not in file.metadata
        or not (index or "0").isdecimal()
        or int(index or 0) >= file.metadata[name].shape[1]
    ):
        held = ", ".join(f"{key}:0 to {table.shape[1] - 1}" for key, table in file.metadata.items())
        raise ValueError(f"{source.path} has no metadata {label!r}; it has {held or 'none'}")

    def add(moments: Moments, start: int, batch: Batch) -> None:
        labels = file.metadata[name][batch.first : batch.first + len(batch.samples), int(index or 0)]
        moments.update(batch.samples, labels.astype(np.uint8), batch.columns - start, batch.missing)

    values = []
    for start in range(0, file.samples, STRIP):
        moments = Moments(order=1, groups=256)
        file.read(
            0,
            file.traces,
            placing_bad_samples(partial(add, moments, start), source.path),
            slice(start, start + STRIP),
        )
        values.append(snr(moments))
    return Statistic(f"SNR of {label}", np.concatenate(values))


def chi_squared_curve(source: StoredTraces) -> Statistic:
    """The χ² test as a normal deviate: for each sample, the strongest of the cases."""
    file = source.file
    scores = np.zeros(file.samples)

    def add(histograms: Histograms, start: int, batch: Batch) -> None:
        groups = source.groups(batch.first, batch.first + len(batch.samples))
        histograms.update(batch.samples, groups, int(batch.columns[0]) - start, batch.missing)

    for start in range(0, file.samples, STRIP):
        strip = slice(start, start + STRIP)
        for span in source.spans:
            pilot = file.table[span.start : min(span.start + PILOT, span.stop), strip]
            histograms = Histograms.spanning(pilot, BINS, file.missing)
            file.read(
                span.start,
                span.stop,
                placing_bad_samples(partial(add, histograms, start), source.path),
                strip,
            )
            scores[strip] = np.maximum(scores[strip], histograms.chi_squared().score)
    return Statistic(
        "χ², as a normal deviate", scores, threshold(file.samples * len(source.spans), FALSE_ALARM_RATE)
    )


def check_against(
    library: str, source: StoredTraces, results: Results, curves: Curves
) -> NDArray[np.float64]:
    """Add a library's agreement to the results, and return its t curves.

    The libraries know no missing samples, so columns that some traces lack keep our values.
    """
    file = source.file
    whole = np.ones(file.samples, np.bool_)
    if file.missing is not None:
        for rows in file.table.runs():
            whole &= (file.table[rows] != file.missing).all(axis=0)

    def batches(span: Span) -> Iterator[tuple[NDArray[Any], NDArray[np.uint8]]]:
        height = max(1, 2**22 // file.samples)
        for start in range(span.start, span.stop, height):
            stop = min(start + height, span.stop)
            yield file.table[start:stop][:, whole], source.groups(start, stop)

    cases = np.array(
        [engine_welch(library, partial(batches, span), len(curves.t)).t for span in source.spans]
    )
    t = curves.t.copy()
    t[:, whole] = np.take_along_axis(cases, np.abs(cases).argmax(axis=0)[None], axis=0)[0]
    for order, (theirs, ours) in enumerate(zip(np.abs(t), np.abs(curves.t), strict=True), 1):
        differ = theirs != ours
        results.agreements.append(
            Agreement(
                library=f"{library} {version(library)}",
                statistic=f"t at order {order}",
                difference=float(np.abs(theirs[differ] - ours[differ]).clip(max=1e9).max(initial=0)),
                tolerance=TOLERANCE * float(ours[np.isfinite(ours)].max(initial=1)),
            )
        )
    return t


def weigh(results: Results, curves: Curves) -> None:
    """A pass does not stand if a second opinion contradicts it."""
    doubts = [
        f"{each.library} disagrees on {each.statistic}." for each in results.agreements if not each.agrees
    ]
    for statistic in curves.statistics:
        fired = statistic.threshold is not None and (statistic.values > statistic.threshold).any()
        if fired and results.lowest_leaking_order is None:
            doubts.append(
                "The χ² test tells the classes apart where the t-tests do not: test a higher order."
            )
    if doubts and results.verdict != "leakage":
        results.verdict = "inconclusive"
    results.doubts += doubts
