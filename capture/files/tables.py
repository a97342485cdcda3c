"""Two-dimensional arrays that stay on disk until a part of them is asked for."""

import shutil
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from io import BufferedRandom, FileIO
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

SKIPPED_BYTES = 8192
"""Reading through a gap of this size costs about as much as another system call."""
PIECE_BYTES = 1 << 20
RUN_BYTES = 1 << 25


class Table(ABC):
    """One row for each trace. Indexing it as a numpy array reads the block that the index spans."""

    def __init__(self, shape: tuple[int, int], dtype: np.dtype[Any], grain: tuple[int, int] = (1, 1)) -> None:
        self.shape = shape
        self.dtype: np.dtype[Any] = dtype.newbyteorder("=")
        self.grain = grain
        """The shape that is best read whole."""

    @abstractmethod
    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        """Fill `out`, which is contiguous and not empty, with the block that starts there. Thread-safe."""

    def runs(self) -> Iterator[slice]:
        """All the rows, as many at a time as fit in `RUN_BYTES`, and at least one."""
        height = max(1, RUN_BYTES // max(1, self.shape[1] * self.dtype.itemsize))
        return (slice(first, min(first + height, len(self))) for first in range(0, len(self), height))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int | slice | tuple[int | slice, Any]) -> NDArray[Any]:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        chosen = range(len(self))[rows]
        ends = [chosen] if isinstance(chosen, int) else [*chosen[:1], *chosen[-1:]]
        first, span = min(ends, default=0), range(self.shape[1])
        if isinstance(columns, slice) and columns.step is None:
            span, columns = span[columns], slice(None)
        out = np.empty((max(ends, default=-1) + 1 - first, len(span)), self.dtype)
        if out.size:
            self.fill(out, first, span.start)
        return out[0 if isinstance(chosen, int) else slice(None, None, chosen.step), columns]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


class Strided(Table):
    """Rows that lie `stride` bytes apart in a file. `locate` gives the file, and may unpack it first."""

    def __init__(
        self,
        locate: Callable[[], Path],
        offset: int,
        shape: tuple[int, int],
        dtype: np.dtype[Any],
        stride: int,
    ) -> None:
        super().__init__(shape, dtype)
        self._locate, self._offset, self._stored, self._stride = locate, offset, dtype, stride

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        with FileIO(self._locate()) as file:
            _read_rows(file, self._offset + row * self._stride + column * out.itemsize, self._stride, out)
        if not self._stored.isnative:
            out.byteswap(inplace=True)


class Transposed(Table):
    """An array that is stored column by column."""

    def __init__(self, columns: Table) -> None:
        super().__init__((columns.shape[1], columns.shape[0]), columns.dtype, grain=(8192, 1))
        self._columns = columns

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        block = np.empty(out.shape[::-1], self.dtype)
        self._columns.fill(block, column, row)
        out[:] = block.T


class Stacked(Table):
    """The first `counts[i]` rows of each of `parts`, which share their width and type."""

    def __init__(self, parts: Sequence[Table], counts: Sequence[int]) -> None:
        super().__init__((sum(counts), parts[0].shape[1]), parts[0].dtype)
        self._parts = list(zip(parts, counts, accumulate(counts), strict=True))

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        for part, count, end in self._parts:
            first, last = max(row, end - count), min(row + len(out), end)
            if first < last:
                part.fill(out[first - row : last - row], first - (end - count), column)


class Kept(Table):
    """A table whose rows are costly, and made whole. One that is wanted in parts or twice is kept on disk.

    Otherwise an analysis that takes a strip of columns at a time would make every row for every strip.
    """

    def __init__(self, costly: Table) -> None:
        super().__init__(costly.shape, costly.dtype, costly.grain)
        self._costly, self._stride = costly, self.shape[1] * self.dtype.itemsize
        self._made, self._kept = np.zeros((2, len(self)), np.bool_)
        self._fits = 2 * len(self) * self._stride < shutil.disk_usage(gettempdir()).free
        file = self._file = TemporaryFile()  # noqa: SIM115 (it lives as long as the table)
        weakref.finalize(self, file.close)
        self._lock = Lock()

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        height = max(1, RUN_BYTES // self._stride)
        for first in range(0, len(out), height):
            self._fill_run(out[first : first + height], row + first, column)

    def _fill_run(self, out: NDArray[Any], row: int, column: int) -> None:
        rows = slice(row, row + len(out))
        if self._kept[rows].all():
            with self._lock:
                _read_rows(self._file, row * self._stride + column * out.itemsize, self._stride, out)
            return
        whole = self._costly[rows]
        out[:] = whole[:, column : column + out.shape[1]]
        if self._fits and (out.shape != whole.shape or self._made[rows].all()):
            with self._lock:
                self._file.seek(row * self._stride)
                self._file.write(whole.data)
                self._kept[rows] = True
        self._made[rows] = True


class Repeated(Table):
    """One value for all the traces, such as a fixed key."""

    def __init__(self, value: NDArray[Any], rows: int) -> None:
        super().__init__((rows, value.size), value.dtype)
        self._value = value.reshape(-1)

    def fill(self, out: NDArray[Any], row: int, column: int) -> None:
        out[:] = self._value[column : column + out.shape[1]]


def require_size(what: str, size: int, needed: int) -> None:
    if size < needed:
        raise ValueError(f"{what} is truncated: it has {size:,} bytes, and its header promises {needed:,}")


def _read_rows(file: FileIO | BufferedRandom, start: int, stride: int, out: NDArray[Any]) -> None:
    lines = out.view(np.uint8)
    width = lines.shape[1]
    if width == stride:
        _read_at(file, start, lines.reshape(-1))
    elif stride - width > SKIPPED_BYTES or stride > PIECE_BYTES // 16:
        for number, line in enumerate(lines):
            _read_at(file, start + number * stride, line)
    else:
        scratch = np.empty((min(PIECE_BYTES // stride, len(lines)), stride), np.uint8)
        for first in range(0, len(lines), len(scratch)):
            piece = lines[first : first + len(scratch)]
            length = (len(piece) - 1) * stride + width
            _read_at(file, start + first * stride, scratch.reshape(-1)[:length])
            piece[:] = scratch[: len(piece), :width]


def _read_at(file: FileIO | BufferedRandom, position: int, out: NDArray[np.uint8]) -> None:
    file.seek(position)
    rest = out.data
    while rest:
        count = file.readinto(rest)
        if not count:
            raise ValueError(f"{file.name} was truncated while it was being read")
        rest = rest[count:]
