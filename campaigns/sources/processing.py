"""Preprocessing of a trace file, applied as its traces are read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...capture.files import Table, TraceFile
from ...reports.results import UNTESTED

Step = Callable[[NDArray[Any]], NDArray[Any]]

PATTERN_SAMPLES = 2**22
"""How much of the file the alignment learns its pattern from."""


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
    from ...analysis import preprocessing

    if file.missing is not None and processing != Processing(crop=processing.crop):
        raise ValueError(
            "these traces are channels of instructions, not points in time: capture them --by-cycle"
        )
    trial = file.table[: max(2, min(256, PATTERN_SAMPLES // max(1, file.samples)))]
    steps: list[Step] = []
    notes = list(file.notes)

    def add(step: Step, note: str) -> None:
        nonlocal trial
        trial = step(trial)
        steps.append(step)
        notes.append(note)

    per_sample = dict(file.per_sample)
    if processing.crop:
        start, stop = processing.crop
        add(
            partial(preprocessing.window, start=start, stop=stop),
            f"{UNTESTED}whatever lies outside the crop. " * ((start, stop) != (0, file.samples))
            + f"Only samples {start:,} up to {stop:,} were read.",
        )
        per_sample = {name: values[start:stop] for name, values in per_sample.items()}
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
    return replace(file, table=_Processed(file.table, steps, trial), notes=notes, per_sample=per_sample)


class _Processed(Table):
    def __init__(self, raw: Table, steps: list[Step], example: NDArray[Any]) -> None:
        super().__init__((len(raw), example.shape[1]), example.dtype, grain=(1, example.shape[1]))
        self._raw, self._steps = raw, steps

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        height = max(1, PATTERN_SAMPLES // self._raw.shape[1])
        for first in range(0, len(out), height):
            part = out[first : first + height]
            traces = self._raw[row + first : row + first + len(part)]
            if traces.dtype.kind == "f" and not np.isfinite(traces).all():
                trace, sample = np.argwhere(~np.isfinite(traces))[0]
                raise ValueError(f"sample {sample} of trace {row + first + trace} is NaN or infinite")
            for step in self._steps:
                traces = step(traces)
            part[:] = traces[:, column : column + out.shape[1]]
