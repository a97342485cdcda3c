"""Correlation power analysis (Brier, Clavier and Olivier, CHES 2004), streaming and mergeable."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .classes import ClassSums
from .ranking import Ranking
from .tiles import checked_ids, checked_labels, checked_samples

MAX_BYTES = 2**33
_STEP = 1024  # traces predicted at once
_PRODUCTS_AT_ONCE = 2**16  # their factors stay in the cache

Model = Callable[[NDArray[Any]], ArrayLike]
"""From known data, one row a trace, to leakage of shape (traces, guesses) or (traces, parts, guesses)."""


@dataclass(frozen=True, eq=False)
class TableModel:
    """A model in which part i of the key leaks `table[data[:, i], guess]`, for up to 256 values of data.

    `Cpa` then only sums the traces by value, however many guesses there are.
    """

    table: NDArray[Any]

    def __call__(self, data: NDArray[Any]) -> NDArray[Any]:
        return np.stack([self.table[values] for values in self.values(data)], axis=1)

    def values(self, data: NDArray[Any]) -> list[NDArray[np.uint8]]:
        """The checked data of each part."""
        return [checked_labels(part, len(data), len(self.table)) for part in np.atleast_2d(data.T)]


def predict(model: Model, data: NDArray[Any]) -> NDArray[np.float64]:
    """A model's checked output, of shape (traces, parts, guesses)."""
    leakage = np.asarray(model(data))
    if leakage.ndim not in (2, 3) or len(leakage) != len(data) or leakage.dtype.kind not in "buif":
        raise ValueError(
            f"a model must give numbers of shape ({len(data)}, guesses) or ({len(data)}, parts, guesses), "
            f"not {leakage.dtype} {leakage.shape}"
        )
    if not np.isfinite(leakage).all():
        raise ValueError("the model predicts a leakage that is NaN or infinite")
    return leakage.reshape(len(data), -1, leakage.shape[-1]).astype(np.float64)


def centred_products(samples: ArrayLike, pairs: ArrayLike, means: ArrayLike) -> NDArray[np.float64]:
    """The samples for a second-order attack: (xᵢ − μᵢ)(xⱼ − μⱼ) for each pair of columns.

    `means` has one value for each column, over all the traces. Under Boolean masking the expected product
    falls in line with the secret's Hamming weight, so first-order models serve unchanged.
    """
    tile, members = checked_samples(samples)[0], checked_ids(pairs)
    if members.ndim != 2 or members.shape[1] != 2 or members.max(initial=0) >= tile.shape[1]:
        raise ValueError(f"pairs must have shape (pairs, 2), and name columns below {tile.shape[1]}")
    centres = np.broadcast_to(np.asarray(means, np.float64), tile.shape[1])
    used, places = np.unique(members, return_inverse=True)
    first, second = places.reshape(-1, 2).T
    products = np.empty((len(tile), len(members)))
    step = max(1, _PRODUCTS_AT_ONCE // max(1, len(members)))
    for start in range(0, len(tile), step):
        centred = tile[start : start + step, used] - centres[used]
        np.multiply(centred[:, first], centred[:, second], out=products[start : start + step])
    return products


class Cpa:
    """Pearson's correlation between each sample and a model's prediction under each guess.

    >>> data = np.arange(8)
    >>> cpa = Cpa(lambda data: data[:, None] ^ np.arange(8))
    >>> cpa.update((data ^ 5)[:, None], data)
    >>> cpa.ranking(signed=True).best, cpa.ranking().best
    ([[5]], [[2, 5]])
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.traces = 0
        self._shape: tuple[int, ...] = ()  # parts, guesses and columns
        self._by_value: list[ClassSums] = []  # one a part, under a TableModel
        self._sums: _CoMoments | None = None  # under any other

    def update(self, samples: ArrayLike, data: ArrayLike) -> None:
        """Add traces of shape (traces, columns), with the data that the model reads."""
        tile, known = checked_samples(samples)[0], np.asarray(data)
        if known.shape[:1] != tile.shape[:1]:
            raise ValueError(f"data of shape {known.shape} was given for {len(tile)} traces")
        if not len(tile):
            return
        if isinstance(self.model, TableModel):
            values = self.model.values(known)
            self._fix_shape((len(values), self.model.table.shape[1], tile.shape[1]))
            for by_value, labels in zip(self._by_value, values, strict=True):
                by_value.update(tile, labels)
        else:
            for start in range(0, len(tile), _STEP):
                leakage = predict(self.model, known[start : start + _STEP])
                self._fix_shape((*leakage.shape[1:], tile.shape[1]))
                self._add(_CoMoments.of(leakage.reshape(len(leakage), -1), tile[start : start + _STEP]))
        self.traces += len(tile)

    def merge(self, other: "Cpa") -> None:
        """Add the traces that `other` has seen under the same model."""
        if isinstance(self.model, TableModel) != isinstance(other.model, TableModel):
            raise ValueError("only attacks with the same model can be merged")
        if other.traces:
            self._fix_shape(other._shape)
            for by_value, others in zip(self._by_value, other._by_value, strict=True):
                by_value.merge(others)
            if other._sums:
                self._add(replace(other._sums, products=other._sums.products.copy()))
            self.traces += other.traces

    def correlations(self) -> NDArray[np.float64]:
        """Shape (parts, guesses, columns): 0 where the sample or the prediction is constant."""
        correlations = np.empty(self._checked_shape())
        for part, out in enumerate(correlations):
            self._correlate(part, out)
        return correlations

    def ranking(self, signed: bool = False) -> Ranking:
        """Each guess at its best sample. Unless `signed`, leakage may have either polarity."""
        parts, guesses, columns = self._checked_shape()
        out = np.empty((guesses, columns))
        return Ranking.of((self._correlate(part, out) for part in range(parts)), self.traces, signed)

    def _checked_shape(self) -> tuple[int, ...]:
        if not self.traces:
            raise ValueError("an attack needs traces")
        return self._shape

    def _correlate(self, part: int, out: NDArray[np.float64]) -> NDArray[np.float64]:
        if isinstance(self.model, TableModel):
            _correlate_by_value(self._by_value[part], self.model.table, out)
        elif sums := self._sums:
            own = slice(part * len(out), (part + 1) * len(out))
            np.multiply(sums.products[own], _inverse_root(sums.samples.squares), out=out)
            out *= _inverse_root(sums.model.squares[own])[:, None]
        return out

    def _add(self, sums: "_CoMoments") -> None:
        if self._sums:
            self._sums.merge(sums)
        else:
            self._sums = sums

    def _fix_shape(self, shape: tuple[int, ...]) -> None:
        if self._shape:
            if shape != self._shape:
                raise ValueError(f"parts, guesses and columns changed from {self._shape} to {shape}")
            return
        parts, guesses, columns = shape
        values = len(self.model.table) if isinstance(self.model, TableModel) else 0
        if not 0 < 24 * parts * max(guesses, values) * columns <= MAX_BYTES:
            raise ValueError(
                f"cannot attack {columns} samples with {parts} × {guesses} guesses in {MAX_BYTES >> 30} GiB: "
                "use a window"
            )
        self._shape = shape
        self._by_value = [ClassSums(values, columns) for _ in range(parts if values else 0)]


def _inverse_root(squares: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(1 / np.sqrt(np.where(squares > 0, squares, np.inf)))


def _correlate_by_value(sums: ClassSums, table: NDArray[Any], out: NDArray[np.float64]) -> None:
    counts = sums.counts
    leakage = table - table[counts.argmax()].astype(np.float64)
    leakage -= counts @ leakage / counts.sum()
    leakage *= _inverse_root(counts @ leakage**2)
    for own, deviations, _, squares in sums.centred():
        deviations *= _inverse_root(squares)
        np.matmul(leakage.T, deviations, out=out[:, own])


@dataclass(frozen=True)
class _Spread:
    """Each column's mean, as origin + offset so that no precision is lost, and its sum of squares."""

    origin: NDArray[np.float64]
    offset: NDArray[np.float64]
    squares: NDArray[np.float64]

    @classmethod
    def of(cls, rows: NDArray[Any]) -> tuple["_Spread", NDArray[np.float64]]:
        """Also returns the centred rows."""
        origin = rows[0].astype(np.float64)
        centred = rows - origin
        offset = centred.mean(axis=0)
        centred -= offset
        return cls(origin, offset, np.einsum("tc,tc->c", centred, centred)), centred

    def joined(self, other: "_Spread", share: float, weight: float) -> tuple["_Spread", NDArray[np.float64]]:
        """Also returns the gap between the means."""
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        squares = self.squares + other.squares + weight * gap**2
        return _Spread(self.origin, self.offset + share * gap, squares), gap


@dataclass
class _CoMoments:
    """Centred sums of the products of predictions and samples, which merge by Chan's formula."""

    traces: int
    model: _Spread
    samples: _Spread
    products: NDArray[np.float64]

    @classmethod
    def of(cls, leakage: NDArray[Any], samples: NDArray[Any]) -> "_CoMoments":
        (model, left), (spread, right) = _Spread.of(leakage), _Spread.of(samples)
        return cls(len(samples), model, spread, left.T @ right)

    def merge(self, other: "_CoMoments") -> None:
        share = other.traces / (self.traces + other.traces)
        weight = self.traces * share
        self.model, model_gap = self.model.joined(other.model, share, weight)
        self.samples, sample_gap = self.samples.joined(other.samples, share, weight)
        self.products += other.products
        self.products += np.outer(weight * model_gap, sample_gap)
        self.traces += other.traces
