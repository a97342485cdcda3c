"""The same t-tests and CPA, computed by lascar or scared, as a cross-check.

Both libraries sum raw powers, so they get centred float64 samples. Their accumulators are driven from
the calling thread, because lascar's own threads swallow exceptions and leave t = 0.
"""

import importlib
import itertools
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cpa import Model, predict
from .moments import Moments
from .tiles import checked_samples
from .ttest import Welch, welch

ENGINES = ("lascar", "scared")

Batches = Callable[[], Iterable[tuple[NDArray[Any], NDArray[Any]]]]
"""Each call reads all the traces again: whole traces, with their classes (0 or 1) or their known data."""

_Stream = Iterator[tuple[NDArray[Any], NDArray[Any]]]
_STEP = 1024  # traces converted at once


def libraries_for(engine: str, crosscheck: bool) -> list[str]:
    """The other libraries that must compute a statistic."""
    if engine not in ("native", *ENGINES):
        raise ValueError(f"the engine must be native, {' or '.join(ENGINES)}, not {engine!r}")
    return [library for library in ENGINES if crosscheck or library == engine]


def engine_welch(engine: str, batches: Batches, order: int) -> Welch:
    """`welch`, with `t` from the library, which compares the means of x, (x − μ)² and ((x − μ)/σ)³.

    A first, native pass gives μ, σ and the scores. It also gives t where that is infinite, which the
    libraries turn into NaN, zero or the largest float. Any other NaN of theirs becomes 0: right for 0/0,
    and a disagreement otherwise.
    """
    library, moments = _load(engine), Moments(order)
    for samples, labels in batches():
        moments.update(samples, labels)
    native = welch(moments)
    if not (native.n_a.all() and native.n_b.all() and moments.columns):
        raise ValueError("a t-test needs traces of both classes")
    _, means, variances = np.moveaxis(moments.describe()[..., :3], 2, 0)
    deviations = np.sqrt(np.where(variances > 0, variances, np.inf))

    def variables(power: int) -> _Stream:
        for samples, known in _pieces(batches):
            labels = known.astype(np.uint8)
            centred = samples - (means[0] if power == 1 else means[labels])
            yield (centred / deviations[labels] if power == 3 else centred) ** power, labels

    run = _lascar_t if engine == "lascar" else _scared_t
    with np.errstate(all="ignore"):
        t = np.stack([run(library, variables(power)) for power in range(1, order + 1)])
    return replace(native, t=np.where(np.isfinite(native.t), np.where(np.isfinite(t), t, 0), native.t))


def engine_correlations(engine: str, batches: Batches, model: Model) -> NDArray[np.float64]:
    """`Cpa.correlations`, from the library."""
    library, pieces = _load(engine), _pieces(batches)
    first = next(pieces, None)
    if first is None:
        raise ValueError("an attack needs traces")
    origin, base = first[0][0].astype(np.float64), predict(model, first[1][:1])
    stream = (
        (samples - origin, (predict(model, data) - base).reshape(len(data), -1))
        for samples, data in itertools.chain([first], pieces)
    )
    run = _lascar_cpa if engine == "lascar" else _scared_cpa
    with np.errstate(all="ignore"):
        correlations = run(library, stream)
    # A constant sample or prediction gives NaN, or the largest float.
    return np.where(np.abs(correlations) < 2, correlations, 0).reshape(*base.shape[1:], -1)


def _load(engine: str) -> Any:
    if engine not in ENGINES:
        raise ValueError(f"the engine must be one of {', '.join(ENGINES)}, not {engine!r}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module(engine)
    except ImportError as error:
        raise ValueError(
            f"{engine} cannot be imported ({error}): install masklab with its `crosscheck` extra"
        ) from error


def _pieces(batches: Batches) -> _Stream:
    for samples, known in batches():
        tile = checked_samples(samples)[0]
        for start in range(0, len(tile), _STEP):
            yield tile[start : start + _STEP], known[start : start + _STEP]


def _run_lascar(lascar: Any, make_engine: Callable[[NDArray[Any]], Any], stream: _Stream) -> Any:
    containers = (lascar.TraceBatchContainer(samples, values) for samples, values in stream)
    first = next(containers)
    session = lascar.Session(first, engine=make_engine(first.values), progressbar=False)
    for engine in session.engines.values():
        engine.initialize(session)
    for batch in itertools.chain([first], containers):
        for engine in session.engines.values():
            engine.update(batch)
    return session["result"].finalize()


def _lascar_t(lascar: Any, stream: _Stream) -> Any:
    # Its own higher orders turn into zeros after one batch that lacks a class.
    engine = lascar.TTestEngine("result", lambda label: label)
    engine.jit = False  # compiling takes seconds an order, and gains nothing on float64 rows
    return _run_lascar(lascar, lambda _: engine, stream)


def _lascar_cpa(lascar: Any, stream: _Stream) -> Any:
    # Compiled, it would store predictions as uint32.
    def make_engine(values: NDArray[Any]) -> Any:
        return lascar.CpaEngine("result", operator.getitem, range(values.shape[1]), jit=False)

    return _run_lascar(lascar, make_engine, stream)


def _scared_t(scared: Any, stream: _Stream) -> Any:
    a, b = classes = [scared.ttest.TTestThreadAccumulator("float64") for _ in range(2)]
    for samples, labels in stream:
        for label in np.unique(labels):
            classes[label].update(samples[labels == label])
    for accumulator in classes:
        accumulator.compute()
    return (a.mean - b.mean) / np.sqrt(a.var / a.processed_traces + b.var / b.processed_traces)


def _scared_cpa(scared: Any, stream: _Stream) -> Any:
    distinguisher = scared.CPADistinguisher(precision="float64")
    for samples, leakage in stream:
        distinguisher.update(samples, leakage)
    return distinguisher.compute()
