"""Signs that another tool's traces could not show a leak: misaligned, constant or clipped."""

import numpy as np

from ...capture.files import TraceFile


def flaws(file: TraceFile, *, aligned: bool) -> list[str]:
    """What a look at traces from all over another tool's file says against it. Ours bring doubts."""
    if file.document:
        return []
    rows = np.unique(np.linspace(0, file.traces - 1, max(8, min(256, 2**22 // file.samples)), dtype=int))
    lengths = file.metadata.get("trigger_length")
    if not aligned and lengths is not None and len({lengths[row][0] for row in rows.tolist()}) > 1:
        return ["The executions differ in length, so the traces are not aligned: try --align."]
    traces = np.concatenate([file.table[row : row + 1] for row in rows.tolist()])
    if (traces == traces[0]).all():
        return ["The traces are all the same, so nothing was measured."]
    ordered = np.sort(traces, axis=None, kind="stable" if traces.itemsize <= 2 else None)  # a radix sort
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    levels, counts = ordered[firsts], np.diff(firsts, append=len(ordered))
    if file.dtype.kind != "f" and max(-int(levels[0]), int(levels[-1])) > 2**53:
        return ["The samples exceed 2^53, so the test loses their low bits: subtract their offset."]
    for end, beside in (0, counts[1:5]), (-1, counts[-5:-1]):
        # Few levels may be those of a noise-free simulation, whose extremes are values like any other.
        could_clip = len(levels) >= 100 or _is_rail(float(levels[end]), top=end != 0)
        if could_clip and counts[end] > 4 * beside.sum() / max(1, len(beside)) + 16:
            return [f"The traces are clipped: their samples pile up at {levels[end]:g}."]
    return []


def _is_rail(level: float, *, top: bool) -> bool:
    """An end of an ADC's range, other than zero: in codes, or scaled to ±0.5 as ChipWhisperer does."""
    codes = {2**bits - 1 if top else -(2**bits) for bits in range(7, 17)}
    return level in codes or 0.498 <= abs(level) <= 0.5
