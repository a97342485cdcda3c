"""Experiments whose outcome is known. If one comes out wrong, silence elsewhere proves nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...analysis.ttest import threshold, welch
from ...capture.batch import Batch
from ...capture.simulator import Simulator
from ...reports.results import Control
from ..definition import stimuli
from ..definition.classes import Rules
from ..scrutiny.columns import functions_of
from ..sources.bench import Bench
from ..sources.source import Span
from .evidence import FALSE_ALARM_RATE, Evidence
from .tally import FIXED_TRACES, RANDOM_TRACES, Acquisition, Tally, first_strip

PAIRED_TRACES = 64
FIRST_LOOK = 512
"""The masks-off control starts with so many traces a case, and grows to the run's own number."""


def null_control(evidence: Sequence[Evidence]) -> Control:
    alarms = sum(each.null_alarms for each in evidence)
    worst = max(each.null_max for each in evidence)
    detail = (
        f"{alarms:,} tests fired between two halves of one class, so the traces are not independent."
        if alarms
        else f"No test fired between two halves of either class; the strongest reached {worst:.2f}."
    )
    return Control(name="One class against itself", passed=not alarms, detail=detail)


def masks_off_control(bench: Bench, acquisition: Acquisition) -> Control:
    """With masks off, the first-order test must fire in every function that handles the secret."""
    handlers = _secret_handlers(bench)
    name = "Masks off"
    if not handlers:
        return Control(
            name=name, passed=False, detail="No instruction of the operation depends on the secret."
        )

    silent, spent, anywhere = set(handlers), 0, False
    for span in _growing([bench.unmasked(span) for span in bench.spans]):
        fired = _first_order_alarms(bench, acquisition, span)
        spent += len(span)
        silent -= bench.places().functions(fired)
        anywhere |= len(fired) > 0
        if anywhere and not bench.subject.simulated:
            detail = (
                f"The test fired after {spent:,} traces. Measured samples are not told apart by function."
            )
            return Control(name=name, passed=True, detail=detail)
        if not silent:
            detail = f"Within {spent:,} traces the test fired in each function that handles the secret: "
            fired_in = sorted(handlers)
            return Control(
                name=name, passed=True, detail=f"{detail}{', '.join(fired_in)}.", functions=fired_in
            )
    detail = (
        f"The test stayed silent in {', '.join(sorted(silent))}, where the secret is handled. "
        'Use more traces or other fixed values, and give each input that holds masks role = "randomness".'
    )
    return Control(name=name, passed=False, detail=detail)


def _first_order_alarms(bench: Bench, acquisition: Acquisition, span: Span) -> NDArray[np.int64]:
    fired, strip = [np.zeros(0, np.int64)], first_strip(bench, span, order=1)
    while True:
        tally = acquisition.complete(Tally(1, strip=strip), span)
        limit = threshold(tally.width * len(bench.spans), FALSE_ALARM_RATE)
        fired += [
            first + np.flatnonzero(welch(moments, FIXED_TRACES, RANDOM_TRACES).exceeds(limit))
            for first, moments in tally.parts()
        ]
        strip = tally.next_strip()
        del tally
        if strip is None:
            return np.concatenate(fired)


def _growing(spans: list[Span]) -> list[Span]:
    """Each span cut to a few traces, then each to eight times as many, and at last each whole."""
    size, steps = FIRST_LOOK, []
    while 2 * size < len(spans[0]):
        steps += [span.head(size) for span in spans]
        size *= 8
    return steps + spans


def _secret_handlers(bench: Bench) -> set[str]:
    """The functions that compute, load or store another value when only the secret changes."""
    simulator = Simulator(bench.firmware.operation, model="value", seed=bench.campaign.run.seed)
    columns = []
    for case in bench.cases:
        fixed, random = (_signature(bench, simulator, rules) for rules in (case.fixed, case.random))
        columns.append(np.flatnonzero(np.pad(fixed, (0, len(random) - len(fixed))) != random))
    return functions_of(simulator, np.concatenate(columns))


def _signature(bench: Bench, simulator: Simulator, rules: Rules) -> NDArray[np.int64]:
    """A checksum of each column over traces of one class. All else is the same from call to call."""
    tiles: list[tuple[NDArray[np.int64], NDArray[np.float32]]] = []
    weights = np.random.default_rng(0).integers(1, 1000, PAIRED_TRACES).astype(np.float32)

    def sink(batch: Batch) -> None:
        own, tile = weights[batch.first :][: len(batch.samples)], batch.samples
        tiles.append(
            (batch.columns.copy(), tile[0] * own.sum(keepdims=True) if not tile.strides[0] else own @ tile)
        )

    inputs = stimuli.draw_paired(bench.campaign, rules, PAIRED_TRACES, masks=False)
    simulator.run(inputs, 0, sink, masks=False)
    if not tiles:
        return np.zeros(len(simulator.layout), np.int64)
    columns, sums = (np.concatenate(parts) for parts in zip(*tiles, strict=True))
    return np.bincount(columns, sums, len(simulator.layout)).astype(np.int64)
