"""Ways for a plain leak to leave every mean unmoved, looked for in a few noise-free traces."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...analysis.columns import Rows
from ...analysis.labels import hamming_weight
from ...capture.batch import Batch
from ...capture.board import Operation, Words
from ...capture.simulator import LOAD_PROBE, Simulator
from ..definition import stimuli
from ..definition.campaign import Campaign
from ..definition.classes import Case
from .columns import Columns, Samples, functions_of, summaries

TRACES = 64
"""One for each bit of a word."""
IN_STEP = 3 / 4
"""If this share of the traces is in step, a leak keeps half of its t, whatever the others hold."""
FEWEST = 8
"""Traces on a path, to tell whether they agree."""
MOSTLY = 40
"""Of the traces. By chance, so many differ from a constant class once in 10^15 samples."""
COLUMNS_AT_ONCE = 2**19


def blind_spots(campaign: Campaign, cases: Sequence[Case], operation: Operation) -> list[str]:
    """Why silence would prove nothing."""
    run, doubts = campaign.run, []
    simulator = Simulator(operation, model=run.model, seed=run.seed)
    if functions := _functions(simulator, _of_average_weight(simulator, campaign, cases)):
        doubts.append(
            f"A sample in {functions} is constant in the fixed class, at the mean of the random class. "
            "It seems to be unmasked, and these fixed values cannot show it: add another."
        )
    elif campaign.claimed_order > 1 and (names := _balanced_inputs(campaign, cases)):
        doubts.append(
            f"Every fixed value of `{names[0]}` has half of its bits set, so the products of its shares' "
            "weights have the same mean in both classes. Add another, such as 0."
        )
    simulator, pair = Simulator(operation, model=LOAD_PROBE, seed=run.seed), _pair(campaign, cases[0])
    if functions := _functions(simulator, _out_of_step(simulator, *pair)):
        doubts.append(
            f"The traces cannot be aligned in {functions}: at one point of a loop they may have reached "
            "different parts of the secret, which smears a leak. Make retries in a loop of their own that "
            "leaves the secret alone, and hold any length or shuffle constant."
        )
    return doubts


def _pair(campaign: Campaign, case: Case) -> list[list[Words]]:
    return [stimuli.draw_paired(campaign, rules, TRACES, masks=True) for rules in (case.fixed, case.random)]


def _functions(simulator: Simulator, columns: Columns) -> str:
    return ", ".join(sorted(functions_of(simulator, columns)))


def _samples(simulator: Simulator, inputs: list[Words], columns: Columns) -> Samples:
    rows = Rows(np.unique(columns), TRACES, np.uint8, simulator.missing)
    simulator.run(inputs, 0, lambda batch: rows.put(batch.samples, batch.columns))
    return rows.samples[:, np.searchsorted(rows.columns, columns)]


def _slices(columns: Columns) -> list[Columns]:
    return [columns[start : start + COLUMNS_AT_ONCE] for start in range(0, len(columns), COLUMNS_AT_ONCE)]


def _of_average_weight(simulator: Simulator, campaign: Campaign, cases: Sequence[Case]) -> Columns:
    """The columns that every fixed class holds constant, at the mean around which the random class varies."""
    blind = None
    for case in cases:
        columns, held, mean = _held_against_varying(simulator, *_pair(campaign, case))
        near = columns[np.abs(held - mean) <= mean / 8]
        blind = near if blind is None else np.intersect1d(blind, near)
        if not len(blind) or (np.abs(held - mean) > mean / 4 + 1).any():  # that one is the t-test's to find
            return columns[:0]
    assert blind is not None
    return np.asarray(blind)


def _balanced_inputs(campaign: Campaign, cases: Sequence[Case]) -> list[str]:
    """The Boolean inputs of which every word has the average weight, in every fixed class."""
    drawn = [stimuli.draw_paired(campaign, case.fixed, TRACES, masks=False) for case in cases]
    names = []
    for each, sharings in zip(campaign.input, zip(*drawn, strict=True), strict=True):
        secrets = stimuli.recombine([each], [np.concatenate(sharings)], campaign.target)[each.name]
        weights = hamming_weight(secrets, bits=64)
        if each.masking == "boolean" and not each.range and (2 * weights == each.size.bit_length() - 1).all():
            names.append(each.name)
    return names


def _held_against_varying(
    simulator: Simulator, fixed: list[Words], random: list[Words]
) -> tuple[Columns, Samples, NDArray[np.float64]]:
    """The columns that are constant in one class and seldom that in the other; the constants; the means."""
    constants: list[tuple[Columns, Samples]] = []
    found = [(np.zeros(0, np.int64), np.zeros(0))]

    def hold(batch: Batch) -> None:
        tile = batch.samples
        same = (tile == tile[0]).all(axis=0) if tile.strides[0] else np.ones(tile.shape[1], np.bool_)
        constants.append((batch.columns[same], tile[0, same]))

    def compare(batch: Batch) -> None:
        if batch.samples.strides[0]:
            known = held.take(batch.columns, mode="clip") != simulator.missing
            columns, tile = batch.columns[known], batch.samples[:, known]
            varies = ((tile != held[columns]).sum(axis=0) >= MOSTLY) & (tile != simulator.missing).all(axis=0)
            found.append((columns[varies], tile[:, varies].mean(axis=0)))

    simulator.run(fixed, 0, hold)
    held = np.full(len(simulator.layout) + 1, simulator.missing, np.uint8)  # the last stands for new columns
    for columns, values in constants:
        held[columns] = values
    simulator.run(random, 0, compare)
    columns, means = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return columns, held[columns], means


def _out_of_step(simulator: Simulator, inputs: list[Words], others: list[Words]) -> Columns:
    """The columns that may mix different parts of the secret. The inputs differ in its shares alone."""

    def visitors(tile: Samples) -> NDArray[np.int64]:
        return np.packbits(tile != simulator.missing, axis=0).T.copy().view(np.int64)[:, 0]

    def varies(tile: Samples) -> NDArray[np.bool_]:
        return np.asarray(((tile != tile.min(axis=0)) & (tile != simulator.missing)).any(axis=0))

    visited, varied = summaries(simulator, inputs, visitors, varies)
    layout = simulator.layout
    loads = np.flatnonzero(varied & (layout.channel == layout.channels.index("load-address")))
    repeats = layout.repeats_in_uneven_loops(visited, IN_STEP)
    looping = np.flatnonzero(repeats >= 0)
    looping = looping[np.argsort(repeats[looping], kind="stable")]

    found = [np.zeros(0, np.int64)]
    for part in _slices(loads):  # a load's value follows its address
        one, other = (_samples(simulator, each, np.append(part, part + 1)) for each in (inputs, others))
        found.append(part[_scattered_loads(one, other, simulator.missing)])
    for part in _slices(looping):
        starts = np.flatnonzero(np.diff(repeats[part], prepend=-1))
        one, other = (_samples(simulator, each, part) for each in (inputs, others))
        found.append(part[starts][_progressing(one, other, starts, simulator.missing)])
    return np.concatenate(found)


def _scattered_loads(one: Samples, other: Samples, missing: int) -> NDArray[np.bool_]:
    """Which loads fetch the secret from an address that differs between traces, though no share sets it."""
    changed = ((one != other) & (one != missing) & (other != missing)).any(axis=0)
    (by_shares, secret), (addresses, _) = np.split(changed, 2), np.hsplit(one, 2)
    present = (addresses != missing).sum(axis=0)
    agreeing = np.max([(addresses == weight).sum(axis=0) for weight in range(33)], axis=0)
    return np.asarray(secret & ~by_shares & (present >= FEWEST) & (agreeing < IN_STEP * present))


def _progressing(one: Samples, other: Samples, starts: Columns, missing: int) -> NDArray[np.bool_]:
    """Which runs of columns, each one sample as a loop repeats it, depend on the secret and keep changing.

    A retry may save or reload a share, but then it is the same every time round.
    """
    present = one != missing

    def anywhere(holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.logical_or.reduceat(holds, starts, axis=1)

    same_path = ~anywhere(present != (other != missing))
    changing = np.minimum.reduceat(one, starts, axis=1) < np.maximum.reduceat(one * present, starts, axis=1)
    return np.asarray((same_path & anywhere(one != other)).any(axis=0) & changing.any(axis=0))
