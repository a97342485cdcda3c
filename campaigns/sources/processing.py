"""Preprocessing of a trace file, applied as its traces are read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...capture.files import Table, TraceFile
from ...capture.files.tables import Kept
from ...reports.results import UNTESTED

Step = Callable[[NDArray[Any]], NDArray[Any]]

PATTERN_SAMPLES = 2**22
"""How much of the file the alignment learns its pattern from."""
STEP_SAMPLES = 2**19
"""How many go through the steps at once. Each step makes several copies, which should stay in the cache."""


@dataclass(frozen=True, kw_only=True)
class Processing:
    """The steps, in the order in which they are applied."""

    crop: tuple[int, int] | None = None
    """Keep the samples from the first number up to the second."""
    filter: tuple[float | None, float | None] | None = None
    """The edges of a pass band, as fractions of the sampling rate."""
    align: bool | int = False
    """Shift each trace to match the others: by up to so many samples, or by up to a tenth of its length."""
    integrate: float | None = None
    """Sum each clock cycle of so many samples."""


def processed(file: TraceFile, processing: Processing) -> TraceFile:
    """The same file, with processed samples and a note for each step."""
    if processing == Processing() or not file.traces:
        return file
    only_crops = processing == Processing(crop=processing.crop)
    if file.missing is not None and not only_crops:
        raise ValueError(
            "these traces are channels of instructions, not points in time: capture them --by-cycle"
        )
    start, stop = processing.crop or (0, file.samples)
    table: Table = _Window(file.table, start, stop)
    per_sample = {name: values[start:stop] for name, values in file.per_sample.items()}
    notes = list(file.notes)
    if processing.crop:
        outside = f"{UNTESTED}whatever lies outside the crop. " * (stop - start < file.samples)
        notes.append(f"{outside}Only samples {start:,} up to {stop:,} were read.")
    if only_crops:
        return replace(file, table=table, notes=notes, per_sample=per_sample)

    from ...analysis import preprocessing

    trial = table[: max(2, min(256, PATTERN_SAMPLES // (stop - start)))]
    steps: list[Step] = []

    def add(step: Step, note: str) -> None:
        nonlocal trial
        trial = step(trial)
        steps.append(step)
        notes.append(note)

    if processing.filter:
        low, high = processing.filter
        band = f"{low or 0:g} to {high or 0.5:g} of the sampling rate"
        add(partial(preprocessing.band_pass, low=low, high=high), f"The traces were filtered to {band}.")
    if processing.align:
        reach = max(1, trial.shape[1] // 10) if processing.align is True else processing.align
        if not 0 < 2 * reach < trial.shape[1]:
            raise ValueError(
                f"a shift must be positive, and less than half of the {trial.shape[1]:,} samples"
            )
        add(preprocessing.Aligner.fit(trial, reach), f"Each trace was aligned, by up to {reach:,} samples.")
    if period := processing.integrate:
        add(partial(preprocessing.integrate_cycles, period=period), f"Each {period:g} samples were summed.")
        firsts = (np.arange(trial.shape[1]) * period).astype(np.intp)
        per_sample = {name: values[firsts] for name, values in per_sample.items()}
    return replace(file, table=Kept(_Processed(table, steps, trial)), notes=notes, per_sample=per_sample)


class _Window(Table):
    """Some of the columns. It refuses a NaN by its place in the file, before any step moves or spreads it."""

    def __init__(self, raw: Table, start: int, stop: int) -> None:
        if not 0 <= start < stop <= raw.shape[1]:
            raise ValueError(f"the window {start}:{stop} is empty or outside the {raw.shape[1]} samples")
        super().__init__((len(raw), stop - start), raw.dtype, raw.grain)
        self._raw, self._start = raw, start

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        self._raw.fill(out, row, self._start + column)
        if out.dtype.kind == "f" and not np.isfinite(out).all():
            trace, sample = np.argwhere(~np.isfinite(out))[0] + (row, self._start + column)
            raise ValueError(f"sample {sample} of trace {trace} is NaN or infinite")


class _Processed(Table):
    def __init__(self, raw: Table, steps: list[Step], example: NDArray[Any]) -> None:
        super().__init__((len(raw), example.shape[1]), example.dtype, grain=(1, example.shape[1]))
        self._raw, self._steps = raw, steps

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        height = max(1, STEP_SAMPLES // self._raw.shape[1])
        for first in range(0, len(out), height):
            part = out[first : first + height]
            traces = self._raw[row + first : row + first + len(part)]
            for step in self._steps:
                traces = step(traces)
            part[:] = traces[:, column : column + out.shape[1]]
