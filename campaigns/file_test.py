"""`masklab tvla`: the leakage test of a trace file, out of core."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import reports
from ..analysis.engines import libraries_for
from ..capture.files import Table, TraceFile, open_traces
from ..reports.results import Results
from .cluster import Cluster
from .definition.plugins import plugin
from .evaluation import second_opinions
from .evaluation.assessment import Scope
from .evaluation.tally import INTERRUPTED
from .evaluation.verdict import assess
from .sources.flaws import flaws
from .sources.processing import Processing
from .sources.stored import StoredTraces

Classifier = Callable[[Mapping[str, Table]], ArrayLike]
"""From a file's metadata to the class of each trace, as a specific t-test needs."""
HIDDEN_BY_ALIGNMENT = "The traces leak before they are aligned, and not after: test them without --align."


def tvla(
    traces: str | Path,
    out: str | Path,
    *,
    order: int | None = None,
    groups: str | Path | NDArray[np.generic] | Classifier | None = None,
    pairs: tuple[int, int] | None = None,
    points: Sequence[int] | None = None,
    tuples: int | None = None,
    processing: Processing | None = None,
    engine: Literal["native", "lascar", "scared"] = "native",
    crosscheck: bool = False,
    chi2: bool = False,
    snr: str | None = None,
    progress: bool = False,
    cluster: Cluster = None,
) -> Results:
    """Test a trace file, and write its report to the folder `out`.

    `order` defaults to what the file claims, or else 1. `groups` gives each trace's class, 0 or 1: an array,
    a .npy file, or a function of the metadata, which may be written "file.py:name". `pairs` is a window of
    samples and `points` a list, in which all tuples are tested. `snr` names the metadata, as "name" or
    "name:index", whose SNR is drawn. `engine` computes the t curves; `crosscheck` compares all three engines.
    `cluster` is a Dask scheduler's address or a client. Its workers read the file from the same path.
    """
    if order is not None and order < 1:
        raise ValueError(f"the order must be 1 or more, not {order}")
    libraries = libraries_for(engine, crosscheck)
    if min([*(pairs or ()), *(points or ()), 0]) < 0:
        raise ValueError("samples are numbered from 0, so none can be negative")
    if pairs or points:
        order = max(order or 2, 2)
    processing = processing or Processing()
    Path(out).mkdir(parents=True, exist_ok=True)
    reports.set_aside(out, traces, groups if isinstance(groups, str | Path) else traces)
    with open_traces(traces) as raw:
        classes = _classes(groups, raw)
        source = StoredTraces(raw, Path(traces), order or 1, classes, processing)
        if max([pairs[1] - 1 if pairs else -1, *(points or ())]) >= source.file.samples:
            raise ValueError(f"the traces have only {source.file.samples:,} samples to choose from")
        source.more_doubts += flaws(raw, aligned=bool(processing.align))
        order = order or source.subject.claimed_order

        statistics = [second_opinions.snr_curve(source, snr)] if snr else []
        if chi2:
            statistics.append(second_opinions.chi_squared_curve(source))
        scope = Scope(order, tuples, pairs, points)
        results, curves = assess(
            source, scope, progress=progress, cluster=cluster, controls=lambda _: source.controls
        )
        if processing.align and results.verdict == "not-detected":
            # Traces without a common pattern are shifted at random, which smears any leak.
            unshifted = StoredTraces(raw, Path(traces), order, classes, replace(processing, align=False))
            before, _ = assess(unshifted, scope, progress=progress, cluster=cluster)
            if before.verdict == "leakage" or INTERRUPTED in before.doubts:
                results.verdict = "inconclusive"
                results.doubts.append(HIDDEN_BY_ALIGNMENT if before.verdict == "leakage" else INTERRUPTED)
        elif results.verdict == "not-detected" and second_opinions.jitters(source.file):
            aligned = StoredTraces(raw, Path(traces), order, classes, replace(processing, align=True))
            after = assess(aligned, scope, progress=progress, cluster=cluster)
            if after[0].verdict != "not-detected":
                source, (results, curves) = aligned, after
            results.notes.append(
                "The traces seem to jitter, so they were tested as they are and then aligned."
            )
        curves = replace(curves, statistics=statistics)
        for library in libraries:
            t = second_opinions.check_against(library, source, results, curves)
            curves = replace(curves, t=t) if library == engine else curves
        second_opinions.weigh(results, curves)
    results.provenance["engine"] = engine
    reports.write(results, curves, Path(out))
    return results


def _classes(
    groups: str | Path | NDArray[np.generic] | Classifier | None, file: TraceFile
) -> NDArray[np.generic] | None:
    if isinstance(groups, str) and ".py:" in groups:
        groups = plugin(groups)
    if callable(groups):
        return np.asarray(groups(file.metadata))
    if isinstance(groups, str | Path):
        try:
            return np.asarray(np.lib.format.open_memmap(groups, "r"))  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise ValueError(f"{groups} is not a .npy file of numbers: {error}") from None
    return None if groups is None else np.asarray(groups)
