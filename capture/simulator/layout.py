"""What each column of the simulated traces is a sample of."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _engine as engine
from .translator import BlockColumns

_FIELDS = ("key", "witness", "rank", "instance", "parent", "site", "first_column", "cycle")
PLACE = np.dtype([(name, "u8" if name in ("key", "witness") else "u4") for name in _FIELDS])
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_COLUMNS_AT_ONCE = 1 << 20

Item = TypeVar("Item", bound=np.generic)


class _Snapshot:
    """The layout at one moment, still by block execution. It is spread over columns only on demand."""

    def __init__(self, tree: engine.Layout, blocks: list[BlockColumns]) -> None:
        places, self.columns = tree.places()
        self.places = np.frombuffer(places, PLACE)
        self.starts = np.ascontiguousarray(self.places["first_column"])
        blocks = blocks.copy()
        self._block_starts = np.cumsum([0] + [len(block.samples) for block in blocks])
        samples = np.concatenate([np.empty((0, 3), np.uint32), *(block.samples for block in blocks)])
        self._addresses, self._channels, self._cycles = samples.T

    def _spread(self, dtype: type[Item], compute: Callable[[Any, Any], Any]) -> NDArray[Item]:
        """Apply `compute` to each column's place and its position in the block."""
        out = np.empty(self.columns, dtype)
        for start in range(0, self.columns, _COLUMNS_AT_ONCE):
            columns = np.arange(start, min(start + _COLUMNS_AT_ONCE, self.columns), dtype=np.uint32)
            first, last = self.place_of(columns[[0, -1]])
            sizes = np.diff(np.maximum(self.starts[first : last + 1], start), append=start + len(columns))
            places = np.repeat(np.arange(first, last + 1), sizes)
            out[start : start + len(columns)] = compute(places, columns - self.starts[places])
        out.flags.writeable = False
        return out

    def place_of(self, columns: NDArray[np.uint32]) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, columns, "right") - 1

    def sample(self, places: Any, positions: Any) -> Any:
        return self._block_starts[self.places["site"][places]] + positions

    @cached_property
    def address(self) -> NDArray[np.uint32]:
        return self._spread(np.uint32, lambda *column: self._addresses[self.sample(*column)])

    @cached_property
    def channel(self) -> NDArray[np.uint8]:
        return self._spread(np.uint8, lambda *column: self._channels[self.sample(*column)])

    def sites(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        keys, site = np.unique(self._addresses.astype(np.int64) << 8 | self._channels, return_inverse=True)
        executed = np.zeros(len(keys), np.bool_)

        def visit(*column: Any) -> Any:
            executed[found := site[self.sample(*column)]] = True
            return found

        site_of = self._spread(np.int32, visit)
        return keys[executed], (np.cumsum(executed, dtype=np.int32) - 1)[site_of]

    @cached_property
    def cycle(self) -> NDArray[np.uint32]:
        cycles = self.places["cycle"]
        return self._spread(np.uint32, lambda place, at: cycles[place] + self._cycles[self.sample(place, at)])

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        return self._spread(
            np.uint64, lambda place, at: self.places["key"][place] + at.astype(np.uint64) * _GOLDEN
        )


class Layout:
    """The columns met so far, numbered in the order of their discovery.

    A column is one channel of one instruction, within one instance of each call and one iteration of each
    loop around it. The arrays are indexed by column, and are computed when first read after a run.
    """

    def __init__(self, channels: tuple[str, ...], blocks: list[BlockColumns]) -> None:
        self.channels = channels
        self.tree = engine.Layout()
        self._blocks = blocks
        self._latest: _Snapshot | None = None

    def __len__(self) -> int:
        return self.tree.columns()

    def forget(self) -> None:
        """Drop the arrays: after more traces, an earlier one may have given a column its cycle."""
        self._latest = None

    @property
    def _snapshot(self) -> _Snapshot:
        latest = self._latest
        if latest is None or latest.columns != len(self):
            self._latest = latest = _Snapshot(self.tree, self._blocks)
        return latest

    @property
    def address(self) -> NDArray[np.uint32]:
        """Of the instruction."""
        return self._snapshot.address

    @property
    def channel(self) -> NDArray[np.uint8]:
        """An index into `channels`."""
        return self._snapshot.channel

    @property
    def cycle(self) -> NDArray[np.uint32]:
        """When the sample occurred in the lowest-numbered trace that has it."""
        return self._snapshot.cycle

    @property
    def keys(self) -> NDArray[np.uint64]:
        """A name that is the same in every run of this image and model, whatever the order of discovery."""
        return self._snapshot.keys

    def sites(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The distinct values of `address << 8 | channel`, ascending, and each column's index among them."""
        return self._snapshot.sites()

    def order(self) -> NDArray[np.int64]:
        """The columns in the order in which every trace executes those that it has."""
        return np.frombuffer(self.tree.order(), np.int64)

    def repeats_in_uneven_loops(self, visitors: NDArray[np.int64], agreement: float) -> NDArray[np.int64]:
        """For each column in an uneven loop, a number that it shares with its repeats there. For others, -1.

        `visitors` has a bit for each trace that has the column. A loop is uneven if less than the share
        `agreement` of its traces go round it equally often.
        """
        snapshot = self._snapshot
        places, sizes = snapshot.places, np.diff(snapshot.starts, append=snapshot.columns)
        parent, level = places["parent"].astype(np.int64), np.flatnonzero(sizes)
        seen, inner = np.zeros(len(places), np.int64), np.zeros(len(places), np.bool_)
        seen[level] = visitors[snapshot.starts[level]]
        while len(level := level[level > 0]):
            np.bitwise_or.at(seen, parent[level], seen[level])
            inner[level := np.unique(parent[level])] = True

        # The iterations of a loop are siblings of one rank, and each has the traces that did not leave.
        rounds = np.flatnonzero(inner)[1:]
        rounds = rounds[np.lexsort([places[field][rounds] for field in ("instance", "rank", "parent")])]
        first = np.diff(parent[rounds] << 32 | places["rank"][rounds], prepend=-1) != 0
        traces = np.unpackbits(seen[rounds, None].view(np.uint8), axis=1).sum(axis=1, dtype=np.int64)
        leaving = traces - np.roll(traces * ~first, -1)
        starts, number = np.flatnonzero(first), np.cumsum(first)
        uneven = np.maximum.reduceat(leaving, starts) < agreement * traces[starts]

        loop = np.zeros(len(places), np.int64)
        loop[rounds] = number * uneven[number - 1]
        while not np.array_equal(loop, inherited := np.where(loop, loop, loop[parent])):
            loop = inherited
        columns = np.flatnonzero(np.repeat(loop != 0, sizes)).astype(np.uint32)
        leaf, numbers = snapshot.place_of(columns), np.full(snapshot.columns, -1)
        numbers[columns] = loop[leaf] << 32 | snapshot.sample(leaf, columns - snapshot.starts[leaf])
        return numbers

    def callers(self, column: int) -> list[int]:
        """The call sites that led to a column, outermost first. A direct tail call leaves none."""
        snapshot = self._snapshot
        if not 0 <= column < snapshot.columns:
            raise ValueError(f"there is no column {column}")
        place = snapshot.places[snapshot.place_of(np.array([column], np.uint32))[0]]
        sites = []
        while place["parent"]:
            place = snapshot.places[place["parent"]]
            sites.append(int(place["site"]))
        return [site for site in reversed(sites) if site]
