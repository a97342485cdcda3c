"""Layouts that travel between processes, each of which numbers blocks and columns as it discovers them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layout import PLACE, Layout
from .simulator import Simulator


@dataclass(frozen=True)
class Chart:
    """A copy of a simulator's layout."""

    places: NDArray[Any]
    columns: int
    functions: list[tuple[int, int]]
    """The number of each function's first block, ascending, and its address."""


def chart_of(simulator: Simulator) -> Chart:
    places, columns = simulator.layout.tree.places()
    translated = simulator._translator.first_blocks.copy()
    functions = [
        (number, address)
        for (address, channels), number in translated.items()
        if channels == simulator.layout.channels
    ]
    return Chart(np.frombuffer(places, PLACE), columns, sorted(functions))


def erase(simulator: Simulator) -> None:
    """Make its layout that of a simulator that has traced nothing."""
    simulator.layout = Layout(simulator.layout.channels, simulator._translator.blocks)


def adopt(simulator: Simulator, chart: Chart, known: int = 0) -> NDArray[np.int64]:
    """Add a chart of the same image and model. Returns the numbers here of its columns from `known` on.

    A simulator that has traced nothing gets the chart's own numbering.
    """
    translator, layout = simulator._translator, simulator.layout
    for _, address in chart.functions:
        translator.translate(layout.channels, address, True)
    theirs = np.array([number for number, _ in chart.functions], np.int64)
    ours = np.array([translator.first_blocks[at, layout.channels] for _, at in chart.functions], np.int64)

    places = chart.places.copy()
    starts = places["first_column"].astype(np.int64)
    sizes = np.diff(starts, append=chart.columns)
    blocks = places["site"][sizes > 0]
    places["site"][sizes > 0] = blocks + (ours - theirs)[np.searchsorted(theirs, blocks, "right") - 1]
    moved = np.frombuffer(layout.tree.graft(places, chart.columns), np.uint32) - starts
    layout.forget()
    new = starts >= known
    return np.asarray(np.arange(known, chart.columns) + np.repeat(moved[new], sizes[new]))
