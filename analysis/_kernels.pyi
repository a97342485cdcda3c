"""The native kernels. They trust their arguments, which the classes of this package check."""

from typing import Any

from numpy.typing import NDArray

def accumulate(
    cells: NDArray[Any],
    samples: NDArray[Any],
    labels: NDArray[Any],
    ids: NDArray[Any],
    missing: float | None,
    /,
) -> int:
    """Add a tile to the cells. Returns the largest count among the integer cells that it touched."""

def merge(into: NDArray[Any], other: NDArray[Any], /) -> int:
    """Add cells to cells that are at least as wide. Returns as `accumulate` does."""

def welch(
    cells: NDArray[Any], a: bytes, b: bytes, t: NDArray[Any], scores: NDArray[Any], counts: NDArray[Any], /
) -> None: ...
def describe(cells: NDArray[Any], moments: NDArray[Any], /) -> None: ...
def add_class_sums(
    sums: NDArray[Any],
    squares: NDArray[Any],
    origin: NDArray[Any],
    samples: NDArray[Any],
    labels: NDArray[Any],
    /,
) -> None: ...
def centre_classes(
    sums: NDArray[Any],
    counts: NDArray[Any],
    total: NDArray[Any],
    deviations: NDArray[Any],
    between: NDArray[Any],
    /,
) -> None: ...
def add_to_histograms(
    counts: NDArray[Any],
    low: NDArray[Any],
    high: NDArray[Any],
    samples: NDArray[Any],
    labels: NDArray[Any],
    missing: float | None,
    /,
) -> None: ...
def pool_bins(counts: NDArray[Any], least: NDArray[Any], pooled: NDArray[Any], /) -> None: ...

_State = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # sums, pivots and members

def add_products(
    state: _State,
    group: int,
    powers: NDArray[Any],
    complete: NDArray[Any],
    peaks: NDArray[Any],
    split: bool,
    schedule: NDArray[Any],
    /,
) -> None: ...
def add_byte_pairs(
    state: _State,
    samples: NDArray[Any],
    labels: NDArray[Any],
    missing: float | None,
    schedule: NDArray[Any],
    /,
) -> None: ...
def merge_products(state: _State, sums: NDArray[Any], pivots: NDArray[Any], /) -> None: ...
def welch_products(
    state: _State, a: bytes, b: bytes, t: NDArray[Any], scores: NDArray[Any], counts: NDArray[Any], /
) -> None: ...
def add_gram(a: NDArray[Any], b: NDArray[Any], dots: NDArray[Any], /) -> None: ...
def add_fingerprints(
    prints: NDArray[Any],
    samples: NDArray[Any],
    keys: NDArray[Any],
    ids: NDArray[Any],
    missing: float | None,
    /,
) -> None: ...
def score(n_a: float, n_b: float, variance_a: float, variance_b: float, difference: float, /) -> float: ...
def use_vectors(most: int, /) -> int:
    """Allow portable C (0), AVX2 (1), or AVX-512 with VNNI and IFMA (2). Returns the one in use."""
