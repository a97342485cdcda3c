"""What happened during a capture, and the doubts that follow from it."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

_CLIPPED_SHARE = 0.001


class Discard(NamedTuple):
    """One attempt at a trace that was thrown away. The trace was taken again, under the same index."""

    trace: int
    cause: str
    masks: bool


class History(Struct):
    """Apart from `cut`, it leaves out traces with masks off. Trace files store it."""

    traces: int = 0
    clipped: int = 0
    """Attempts that were discarded for it."""
    cut: int = 0
    """Executions that outlasted their traces."""
    lengths: list[int] = []
    """Of the shortest and the longest execution, in cycles."""

    def add_lengths(self, cycles: NDArray[np.int64]) -> None:
        seen = [*self.lengths, int(cycles.min()), int(cycles.max())]
        self.lengths = [min(seen), max(seen)]

    def doubts(self) -> list[str]:
        doubts = []
        if len(set(self.lengths)) > 1:
            doubts.append(
                f"The operation took from {min(self.lengths):,} to {max(self.lengths):,} cycles, "
                "so the traces are not aligned."
            )
        if self.cut:
            doubts.append(f"{self.cut:,} executions outlasted their traces: raise `cycles` under [scope].")
        if self.clipped > _CLIPPED_SHARE * self.traces:
            doubts.append(
                f"{self.clipped:,} attempts clipped, and leaving out the largest signals can hide a leak: "
                "lower `gain_db` under [scope]."
            )
        return doubts
