"""Some traces as the kernels of `Products` read them, in the fastest arithmetic that is exact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# These mirror kernels/products.h.
_LIMB_BITS = 12
_LIMB = 2**_LIMB_BITS
_ROW_BYTES = 4032

SHORT_ROW, DOUBLE_ROW = _ROW_BYTES // 2, _ROW_BYTES // 8
"""The most traces of a chunk in int16, and in float64."""


def short_row(peaks: NDArray[np.float64], order: int) -> int:
    """How many traces the int16 kernel can sum at once without overflow, or 0 if doubles do better."""
    squares = peaks**2
    if order == 4 or (order == 3 and squares.max(initial=0) > _LIMB):
        return 0
    limbs = np.maximum(np.maximum(peaks, _LIMB / 2), squares / _LIMB + 1)
    last = np.where(squares > _LIMB, limbs, squares).max(initial=1)
    vectors = int((2**31 - 1) / (2 * last * (last if order == 2 else _LIMB)))
    return min(SHORT_ROW, 16 * vectors) if vectors >= 30 else 0


def fits_doubles(centred: NDArray[Any], peaks: NDArray[np.float64], order: int) -> bool:
    """Whether every partial sum is exact: by Hölder's inequality, none exceeds a column's Σx^(2·order)."""
    limit = 0.999 * 2.0**53
    doubtful = centred[peaks ** (2 * order) * centred.shape[1] >= limit]
    return all(np.nansum(np.float64(row) ** (2 * order)) < limit for row in doubtful)


def power_rows(
    centred: NDArray[Any],
    complete: NDArray[np.bool_],
    peaks: NDArray[np.float64],
    dtype: type[np.number[Any]],
) -> NDArray[Any]:
    """The kernel's chunk: rows of x⁰, x¹ and x², padded with zeros to whole, aligned vectors."""
    columns, traces = centred.shape
    lanes = 32 // np.dtype(dtype).itemsize
    large = np.flatnonzero((peaks**2 > _LIMB) & (dtype is np.int16))
    shape = (columns + 1, 4 if len(large) else 3, -(-traces // lanes) * lanes)
    memory = np.empty(np.prod(shape) + lanes, dtype)
    powers = memory[-memory.ctypes.data % 32 // memory.itemsize :][: np.prod(shape)].reshape(shape)
    powers[:, :, traces:] = 0
    powers[columns, 0, :traces] = 1
    gappy = np.flatnonzero(~complete)
    powers[gappy, 0, :traces] = ~np.isnan(centred[gappy])
    centred[gappy] = np.nan_to_num(centred[gappy])
    powers[:columns, 1, :traces] = centred
    np.square(powers[:columns, 1], out=powers[:columns, 2])
    if len(large):
        high = np.square(powers[large, 1], dtype=np.int32)
        high += _LIMB // 2
        high >>= _LIMB_BITS
        powers[large, 3] = high
        powers[large, 2] -= powers[large, 3] << _LIMB_BITS  # modulo 2^16, like the square
    return powers
