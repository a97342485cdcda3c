"""How well the traces line up, and a last look at the samples on paths too rare to test one by one."""

from collections.abc import Collection
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...analysis.ttest import Welch
from ..sources.places import Places
from . import rare_paths
from .evidence import SingleSamples, Sizes
from .tally import FIXED_TRACES, RANDOM_TRACES, widened

MOST_UNALIGNED = 0.01
"""The share of executed samples that may lie on paths too rare to test."""


class Alignment:
    def __init__(self) -> None:
        self._executed = self._untested = 0
        self._divergent = np.zeros(0, np.bool_)
        """By column."""
        self._rare: dict[int, list[rare_paths.Part]] = {}
        """By case."""

    def add(self, case: int, singles: SingleSamples, outcome: Welch, sizes: Sizes) -> None:
        counts = outcome.n_a + outcome.n_b
        partly = np.flatnonzero((counts > 0) & (counts < sum(sizes)))
        testable = outcome.testable
        rare = partly[~testable[partly]]
        self._executed += int(counts.sum())
        self._untested += int(counts.sum(where=~testable))
        self._marks(singles.first + len(counts))[singles.first + partly] = True
        n, mean, variance = np.nan_to_num(np.moveaxis(singles.moments.take(rare).describe()[..., :3], 2, 0))
        sums = np.stack([n, n * mean, n * (variance + mean**2)], axis=2)
        by_class = np.stack(
            [sums[list(labels)].sum(axis=0) for labels in (FIXED_TRACES, RANDOM_TRACES)], axis=1
        )
        self._rare.setdefault(case, []).append((singles.first + rare, by_class))

    def _marks(self, columns: int) -> NDArray[np.bool_]:
        self._divergent = widened(self._divergent, columns)
        return self._divergent[:columns]

    def doubts(self, places: Places, leaking: Collection[str | None] = ()) -> list[str]:
        """What could hide a leak, outside the functions that are known to be `leaking`."""
        if not self._executed:
            return ["The traces hold no samples."]
        if self._untested > MOST_UNALIGNED * self._executed:
            share = self._untested / self._executed
            return [
                f"The traces cannot be aligned: {share:.1%} of their samples lie on paths that too few take."
            ]
        divergent = self._marks(len(places.order))
        pools: rare_paths.Pools = {}

        def key(case: int, site: int) -> str:
            return f"{case} {site} {places.function(site)}"

        for case, parts in self._rare.items():
            columns, sums = (np.concatenate(each) for each in zip(*parts, strict=True))
            detours = rare_paths.detours(places.order, divergent, columns)
            rare_paths.pool(pools, sums, places.site_indices(columns), detours, partial(key, case))
        if suspects := [name for name in rare_paths.suspects(pools) if name not in leaking]:
            return [f"Rare paths in {', '.join(suspects)} seem to leak when pooled: use more traces."]
        return []

    def notes(self, places: Places) -> list[str]:
        notes = []
        if functions := places.functions(np.flatnonzero(self._divergent)):
            notes.append(
                f"Executions take different paths in {', '.join(sorted(functions))}. Their samples were "
                "realigned, and each branch was tested for a dependence on the class."
            )
        if 0 < self._untested <= MOST_UNALIGNED * self._executed:
            notes.append(
                f"{self._untested / self._executed:.2g} of the executed samples lie on paths too rare to "
                "test one by one. They were pooled by instruction, and tested at the first order."
            )
        return notes
