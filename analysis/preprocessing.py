"""Windows, alignment, filters and per-cycle integration for measured traces of shape (traces, samples).

Each treats every trace by itself, so tiles of whole traces can be processed in any order.
"""

from typing import Any

import numpy as np
import scipy  # which loads `signal`, for a second, only when it is used
from numpy.typing import ArrayLike, NDArray

from .tiles import checked_samples

_STEP = 2**16  # samples matched at once: they stay in the cache


def window(samples: ArrayLike, start: int, stop: int) -> NDArray[Any]:
    """Samples `start` up to `stop`. Unlike a slice, it refuses to be empty or cut short."""
    tile = checked_samples(samples)[0]
    if not 0 <= start < stop <= tile.shape[1]:
        raise ValueError(f"the window {start}:{stop} is empty or outside the {tile.shape[1]} samples")
    return tile[:, start:stop]


def band_pass(
    samples: ArrayLike, low: float | None, high: float | None, order: int = 4
) -> NDArray[np.float64]:
    """A Butterworth filter run both ways, so that nothing moves in time.

    The edges are fractions of the sampling rate, below 0.5. Without `low` it is a low-pass filter, and
    without `high` a high-pass one.
    """
    edges = [edge for edge in (low, high) if edge is not None]
    if not edges or not all(a < b for a, b in zip([0, *edges], [*edges, 0.5], strict=True)):
        raise ValueError(f"a filter needs an edge or two with 0 < low < high < 0.5, not {low} and {high}")
    kind = "lowpass" if low is None else "highpass" if high is None else "bandpass"
    sections = scipy.signal.butter(order, np.squeeze(edges), kind, fs=1, output="sos")
    return np.asarray(
        scipy.signal.sosfiltfilt(sections, checked_samples(samples)[0].astype(np.float64), axis=1)
    )


def integrate_cycles(samples: ArrayLike, period: float, phase: float = 0) -> NDArray[np.float64]:
    """The sum over each whole clock cycle of `period` samples, from sample `phase` on.

    Both may be fractional: a sample that straddles two cycles is divided between them.
    """
    tile = checked_samples(samples)[0]
    if not (period >= 1 and phase >= 0 and phase + period <= tile.shape[1]):
        raise ValueError(f"no cycle of {period} samples from {phase} on fits in {tile.shape[1]} samples")
    edges = phase + period * np.arange(int((tile.shape[1] - phase) / period + 1e-9) + 1)
    index = np.minimum(edges.astype(np.intp), tile.shape[1] - 1)
    # Each cycle is summed by itself: a running sum would carry rounding from one into the next.
    whole = np.add.reduceat(tile, index, axis=1, dtype=np.float64)[:, :-1] * (np.diff(index) > 0)
    return np.asarray(whole + np.diff(tile[:, index] * (edges - index), axis=1))


class Aligner:
    """Shifts each trace by up to `max_shift` samples, to where it best matches a pattern at `start`."""

    def __init__(self, pattern: ArrayLike, start: int, max_shift: int) -> None:
        values = checked_samples(np.atleast_2d(pattern))[0].ravel().astype(np.float64)
        if not values.size or values.min() == values.max():
            raise ValueError("the pattern to align on is empty or flat")
        if not 0 <= max_shift <= start:
            raise ValueError(f"a pattern at sample {start} cannot be sought {max_shift} samples either way")
        values -= values.mean()
        self.pattern: NDArray[np.float64] = values / np.linalg.norm(values)
        self.start, self.max_shift = start, max_shift

    @classmethod
    def fit(cls, samples: ArrayLike, max_shift: int, span: tuple[int, int] | None = None) -> "Aligner":
        """Learn the pattern in `span` (by default all that can be shifted) from a few hundred traces.

        It starts as the first trace, and is refined to the mean of the aligned traces.
        """
        tile = checked_samples(samples)[0]
        start, stop = span or (max_shift, tile.shape[1] - max_shift)
        aligner = cls(window(tile[:1], start, stop), start, max_shift)
        for _ in range(3):
            aligned = shift(tile, aligner.locate(tile)[0])
            aligner = cls(aligned[:, start:stop].mean(axis=0, dtype=np.float64), start, max_shift)
        return aligner

    def locate(self, samples: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """How late each trace is, and its correlation with the pattern there: low if it did not align."""
        region = window(samples, self.start - self.max_shift, self.start + len(self.pattern) + self.max_shift)
        size = scipy.fft.next_fast_len(region.shape[1], real=True)
        spectrum = scipy.fft.rfft(self.pattern, size).conj()
        matches = np.empty((len(region), 2 * self.max_shift + 1))
        step = max(1, _STEP // size)
        for first in range(0, len(region), step):
            matches[first : first + step] = self._matches(region[first : first + step], spectrum, size)
        quality = matches.max(axis=1)
        return np.where(quality > 0, matches.argmax(axis=1) - self.max_shift, 0), quality

    def _matches(self, region: NDArray[Any], spectrum: NDArray[Any], size: int) -> NDArray[np.float64]:
        """The correlation at each shift. No shift reaches the end of the cyclic correlation's `size`."""
        length, shifts = len(self.pattern), 2 * self.max_shift + 1
        centred = region.astype(np.float64, order="C")
        centred -= centred.mean(axis=1, keepdims=True)
        products = scipy.fft.irfft(scipy.fft.rfft(centred, size) * spectrum, size)[:, :shifts]

        def sliding(values: NDArray[np.float64]) -> NDArray[np.float64]:
            changes = values[:, length:] - values[:, : shifts - 1]
            return np.hstack([values[:, :length].sum(axis=1, keepdims=True), changes]).cumsum(axis=1)

        energy = np.square(centred)
        squares = sliding(energy) - sliding(centred) ** 2 / length
        varies = squares > 1e-12 * energy.sum(axis=1, keepdims=True)
        return np.asarray(products / np.sqrt(np.where(varies, squares, np.inf)))

    def __call__(self, samples: ArrayLike) -> NDArray[Any]:
        return shift(samples, self.locate(samples)[0])


def shift(samples: ArrayLike, delays: ArrayLike) -> NDArray[Any]:
    """Move each trace earlier by its delay. Its end samples fill the gap."""
    tile, steps = checked_samples(samples)[0], np.asarray(delays)
    reach = int(np.abs(steps).max(initial=0))
    padded = np.pad(tile, ((0, 0), (reach, reach)), "edge")
    views = np.lib.stride_tricks.sliding_window_view(padded, tile.shape[1], axis=1)
    return np.asarray(views[np.arange(len(tile)), reach + steps])
