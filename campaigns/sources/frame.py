"""A bench's traces as rows of one fixed width, as a file or an attack needs them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.columns import Rows, locate
from ...analysis.moments import Moments
from ...capture.batch import Batch
from ...capture.board import Outcome
from ..definition.stimuli import Stimuli
from ..evaluation import rare_paths
from .bench import Bench
from .measured import MeasuredBench
from .places import Places
from .source import Span

PILOT_TRACES = 256
RAREST_PATH = 1 / 32
"""A simulated sample gets a column if this share of some case's pilot traces has it."""
PILOT_SHARE = 16
"""Pooling tests the first order only. Above it a pilot has one in so many traces, and keeps rarer paths."""
MATRIX_BYTES = 2**27
BAND_BYTES = 2**15


class Frame:
    def __init__(self, bench: Bench, *, by_cycle: bool = False) -> None:
        self.bench = bench
        self.missing = bench.missing
        self._raw = np.dtype(np.int16) if isinstance(bench, MeasuredBench) else bench.simulator.dtype
        self.dtype: np.dtype[Any] = self._raw
        self._cycle_starts: NDArray[np.intp] | None = None
        common = None if isinstance(bench, MeasuredBench) else _common_columns(bench)
        places = bench.places()
        columns = places.order if common is None else places.order[np.isin(places.order, common)]
        site_of = None if places.site_of is None else places.site_of[columns]
        if by_cycle:
            cycles = bench.simulator.layout.cycle[columns]
            by_time = np.argsort(cycles, kind="stable")
            columns = columns[by_time]
            self._cycle_starts = np.unique(cycles[by_time], return_index=True)[1]
            places = places.without_channels()
            assert places.site_of is not None
            site_of = places.site_of[columns[self._cycle_starts]]
            self.missing, self.dtype = None, np.dtype(np.float32 if bench.campaign.run.noise else np.int16)
        self._ids, self._arrangement = np.unique(columns, return_inverse=True)
        self.width = len(columns if self._cycle_starts is None else self._cycle_starts)
        self.height = max(1, MATRIX_BYTES // (2 * max(1, len(columns))))
        """How many traces to take at once."""
        self.places: Places = replace(places, order=np.arange(self.width), site_of=site_of, layout=None)

    def take(
        self, span: Span, start: int, drawn: Stimuli
    ) -> tuple[NDArray[Any], Outcome, list[rare_paths.Part]]:
        """The traces, the outcome, and the sums of the executed samples that have no column."""
        missing = self.bench.missing
        rows = Rows(self._ids, len(drawn.groups), self._raw, missing or 0)
        left_out = []

        def sink(batch: Batch) -> None:
            rows.put(batch.samples, batch.columns, batch.first - start)
            rare = np.delete(np.arange(len(batch.columns)), locate(batch.columns, self._ids)[0])
            if len(rare):
                groups = drawn.groups[batch.first - start :]
                left_out.append(
                    rare_paths.summed(batch.columns[rare], batch.samples[:, rare], groups, missing)
                )

        outcome = self.bench.execute(span, start, drawn, sink)
        by_column = rows.samples.T
        if self._cycle_starts is None:
            return _transposed(by_column, self._arrangement), outcome, left_out
        np.putmask(by_column, by_column == missing, 0)
        sums = np.zeros((self.width, len(drawn.groups)), self.dtype)
        sizes = np.diff(self._cycle_starts, append=len(self._arrangement))
        for rank in range(sizes.max(initial=0)):  # `reduceat` is slow on so many short runs
            cycles = np.flatnonzero(sizes > rank)
            sums[cycles] += by_column[self._arrangement[self._cycle_starts[cycles] + rank]]
        if self.bench.campaign.run.noise:
            sums /= self.bench.simulator.scale
        return _transposed(sums, np.arange(self.width)), outcome, left_out

    def pool(self, pools: rare_paths.Pools, parts: list[rare_paths.Part], case: int) -> None:
        """Add what `take` left out."""
        if not parts:
            return
        layout, program = self.bench.simulator.layout, self.bench.simulator.program
        columns, place = np.unique(np.concatenate([columns for columns, _ in parts]), return_inverse=True)
        sums = np.zeros((len(columns), 2, 3), np.int64)
        np.add.at(sums, place, np.concatenate([sums for _, sums in parts]))
        divergent = np.ones(len(layout), np.bool_)
        divergent[self._ids] = False

        def key(site: int) -> str:
            return f"{case} {site:#x} {program.function_at(site >> 8) or hex(site >> 8)}"

        sites = layout.address[columns].astype(np.int64) << 8 | layout.channel[columns]
        rare_paths.pool(pools, sums, sites, rare_paths.detours(layout.order(), divergent, columns), key)


def _transposed(by_column: NDArray[Any], columns: NDArray[np.intp]) -> NDArray[Any]:
    """`by_column[columns].T`, contiguous. It is copied a band at a time, which stays in the cache."""
    traces = np.empty((by_column.shape[1], len(columns)), by_column.dtype)
    width = max(64, BAND_BYTES // by_column[:1].nbytes)
    for left in range(0, len(columns), width):
        traces[:, left : left + width] = by_column[columns[left : left + width]].T
    return traces


def _common_columns(bench: Bench) -> NDArray[np.intp]:
    common = []
    for span in bench.spans:
        moments = Moments(order=1, groups=1)

        def sink(batch: Batch, moments: Moments = moments) -> None:
            moments.update(
                batch.samples, np.zeros(len(batch.samples), np.uint8), batch.columns, batch.missing
            )

        end = span.start + max(PILOT_TRACES, len(span) // PILOT_SHARE * (bench.subject.claimed_order > 1))
        for start in range(span.start, end, bench.largest_block):
            bench.execute(span, start, bench.draw(span, start, min(start + bench.largest_block, end)), sink)
        common.append(np.flatnonzero(moments.counts[0] >= RAREST_PATH * PILOT_TRACES))
    return np.concatenate(common)
