"""What every kind of attack is given, and what it hands to the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.tiles import checked_samples
from ...capture.batch import Batch
from ...capture.files import Table, TraceFile
from ...reports.attack import Correlations, Part, Progress
from ...reports.results import Agreement
from ..sources.stored import placing_bad_samples

TOLERANCE = 1e-8
"""Between the correlations of two libraries."""
RUN_SAMPLES = 2**22


@dataclass(frozen=True)
class Job:
    file: TraceFile
    path: Path
    order: int
    engine: str
    libraries: list[str]
    """Those that compute the correlations again."""
    key: bytes | None
    """The true key, if the user gave it. It only ever judges the outcome."""
    progress: bool

    def metadata(self, name: str) -> Table:
        if name not in self.file.metadata:
            held = ", ".join(self.file.metadata) or "none"
            raise ValueError(f"the attack needs the metadata `{name}`; {self.path} has {held}")
        return self.file.metadata[name]

    def constant(self, name: str) -> bytes | None:
        """Metadata of bytes, if the file has it and it is the same in every trace."""
        table = self.file.metadata.get(name)
        if table is None:
            return None
        first = table[0]
        same = all((table[rows] == first).all() for rows in table.runs())
        return first.astype(np.uint8).tobytes() if same and (first == first.astype(np.uint8)).all() else None

    def runs(
        self, columns: NDArray[np.int64], stop: int | None = None
    ) -> Iterator[tuple[slice, NDArray[Any]]]:
        """The traces over some ascending columns, a few at a time."""
        height, stop = max(1, RUN_SAMPLES // len(columns)), stop or self.file.traces
        for start in range(0, stop, height):
            rows = slice(start, min(start + height, stop))
            yield rows, self.read(rows, columns)

    def read(self, rows: slice, columns: NDArray[np.int64]) -> NDArray[Any]:
        """An instruction that a simulated trace did not execute leaks nothing, so it reads as zero."""
        samples = np.empty((rows.stop - rows.start, len(columns)), self.file.dtype)

        def sink(batch: Batch) -> None:
            checked_samples(batch.samples, columns=batch.columns)
            row, column = batch.first - rows.start, int(np.searchsorted(columns, batch.columns[0]))
            samples[row : row + len(batch.samples), column : column + len(batch.columns)] = batch.samples

        self.file.read(rows.start, rows.stop, placing_bad_samples(sink, self.path), columns)
        if self.file.missing is not None:
            samples[samples == self.file.missing] = 0
        return samples


@dataclass(kw_only=True)
class Recovery:
    key: bytes
    confirmed: bool | None
    confirmation: str
    parts: list[Part]
    correlations: Correlations
    progress: list[Progress] = field(default_factory=list)
    agreements: list[Agreement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def agreements(differences: dict[str, float], statistic: str) -> list[Agreement]:
    return [
        Agreement(
            library=f"{library} {version(library)}", statistic=statistic, difference=gap, tolerance=TOLERANCE
        )
        for library, gap in differences.items()
    ]


def halvings(traces: int, count: int) -> list[int]:
    """Up to `count` numbers of traces, each half of the next and the last all of them."""
    return [traces >> shift for shift in reversed(range(count)) if traces >> shift >= 4]
