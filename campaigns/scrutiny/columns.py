"""What a few simulated traces show of each column, and where the columns come from."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...capture.batch import Batch
from ...capture.board import Words
from ...capture.simulator import Simulator

Columns = NDArray[np.int64]
Samples = NDArray[np.uint8]


def functions_of(simulator: Simulator, columns: Columns) -> set[str]:
    addresses = np.unique(simulator.layout.address[columns]).tolist() if len(columns) else []
    return {simulator.program.locate(at).function or f"{at:#x}" for at in addresses}


def summaries(
    simulator: Simulator, inputs: list[Words], *measures: Callable[[Samples], NDArray[np.generic]]
) -> list[NDArray[np.int64]]:
    """Each measure of each column, or 0 for a column that these traces skip."""
    tiles = []

    def sink(batch: Batch) -> None:
        tiles.append((batch.columns.copy(), [measure(batch.samples) for measure in measures]))

    simulator.run(inputs, 0, sink)
    results = np.zeros((len(measures), len(simulator.layout)), np.int64)
    for columns, values in tiles:
        results[:, columns] = values
    return list(results)
