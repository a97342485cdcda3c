"""An evaluator's own sources of randomness: how to turn them off, and whether they repeat."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...capture.board import Operation, Words
from ...capture.convention import Global
from ...capture.simulator import Call, FirmwareError, Simulator
from ..definition import stimuli
from ..definition.campaign import Campaign
from ..definition.classes import Case, Values
from .columns import summaries

Indices = NDArray[np.int64]

TRACES = 8
MASKS_OFF_WORDS = (0, 1, 0x01010101)
"""Additive masks are 0. A sampler of multiplicative ones waits for something else."""
MOST_VARIABLES = 64
"""Of those that `init` sets, so many are tried as masks, the smallest first."""


def patience(simulator: Simulator, inputs: list[Words]) -> int:
    """The instructions after which an execution on altered inputs counts as stuck."""
    init = [*map(Call, simulator.convention.init)]
    longest = simulator.run(inputs, 0, None).instructions.max()
    if init:
        longest += _without_init(simulator).run(inputs, 0, None, calls=init).instructions.max()
    return 10**7 + 16 * int(longest)


def _without_init(simulator: Simulator) -> Simulator:
    return Simulator(replace(simulator.operation, convention=replace(simulator.convention, init=())))


def with_masks_off(campaign: Campaign, case: Case, operation: Operation) -> Operation:
    """Choose the first constant RNG under which the function does its work, if there is one."""
    simulator = Simulator(operation, seed=campaign.run.seed)
    if simulator.has_harness and not simulator.convention.replaced:
        return operation
    inputs = stimuli.draw_paired(campaign, case.random, TRACES, masks=False)
    usual, limit = simulator.run(inputs, 0, None), patience(simulator, inputs)
    for word in MASKS_OFF_WORDS:
        chosen = replace(operation, convention=replace(simulator.convention, masks_off_word=word))
        with suppress(FirmwareError):
            outcome = Simulator(chosen, max_instructions=limit).run(inputs, 0, None, masks=False)
            finished = 2 * outcome.instructions.max() >= usual.instructions.min()  # a health test gives up
            if finished and stimuli.correct(campaign, inputs, outcome.outputs).all():
                return chosen
    return operation


def repeating_state(campaign: Campaign, operation: Operation, inputs: list[Words], limit: int) -> str | None:
    """Memory that a call advances alike in all traces, and that the next would mix with the shares."""
    simulator = Simulator(operation, seed=campaign.run.seed)
    buffers = {
        each.name: (address, words)
        for each, address, words in zip(campaign.input, simulator.buffers, operation.inputs, strict=False)
        if each.via == "pointer"
    }
    few, ram = [rows[:TRACES] for rows in inputs], [*simulator.ram, *buffers.values()]
    called = simulator.run(few, 0, None, inspect=ram)
    uncalled = simulator.run(few, 0, None, inspect=ram, calls=[])
    after, before = (np.hstack(each.outputs[len(operation.outputs) :]) for each in (called, uncalled))
    addresses = _addresses(ram)
    depth = simulator.stack_top - addresses
    on_stack = (depth > 0) & (depth <= called.stack_bytes.max())
    state = np.flatnonzero((after != before).any(axis=0) & (after == after[0]).all(axis=0) & ~on_stack)
    if not len(state):
        return None

    probed, runs = _with_memory(simulator, addresses, state)
    simulator = Simulator(probed, model="value", seed=campaign.run.seed, max_instructions=limit)
    frozen = _frozen(campaign, few)
    weights = np.arange(1, TRACES + 1) ** 3

    def look(inputs: list[Words], memory: Words) -> list[NDArray[np.int64]]:
        """A checksum of each column, and whether it varies."""
        inputs = [*inputs, *(memory[:, run] for run in runs)]
        return summaries(
            simulator, inputs, lambda tile: weights @ tile, lambda tile: np.ptp(tile, axis=0) > 0
        )

    with suppress(FirmwareError):  # a function need not be fit for a second call
        first, by_shares = look(few, before)
        second, by_chance = look(few, after)[0][: len(first)], look(frozen, before)[1][: len(first)]
        if ((first != second) & (by_shares > by_chance)).any():
            symbols = simulator.program.symbols | {name: at for name, (at, _) in buffers.items()}
            names = _names(symbols, addresses[[run[0] for run in runs]])
            return "` or `".join(list(dict.fromkeys(names))[:3])
    return None


def constant_masks(campaign: Campaign, operation: Operation, inputs: list[Words], limit: int) -> str | None:
    """What `init` sets alike in all traces, and changes an output's shares but not its value."""
    if not (campaign.target.init and campaign.output):
        return None
    simulator = Simulator(operation, seed=campaign.run.seed)
    bare, few = _without_init(simulator), [rows[:TRACES] for rows in inputs]
    inputs = [*map(np.concatenate, zip(few, _frozen(campaign, few), strict=True))]
    after, before = (
        np.hstack(each.run(inputs, 0, None, inspect=each.ram, calls=[]).outputs[len(operation.outputs) :])
        for each in (simulator, bare)
    )
    addresses, state = _addresses(simulator.ram), np.flatnonzero((after != before).any(axis=0))
    if not len(state):
        return None
    probed, runs = _with_memory(bare, addresses, state)
    simulator = Simulator(probed, seed=campaign.run.seed, max_instructions=limit)
    ready, blank = (np.ascontiguousarray(each[:, state]).view(np.uint8) for each in (after, before))

    def outputs(memory: NDArray[np.uint8]) -> tuple[Words, Values]:
        parts = np.hsplit(memory.view(np.uint32), np.cumsum([*map(len, runs)])[:-1])
        shares = simulator.run([*inputs, *parts], 0, None).outputs
        return np.hstack(shares), stimuli.recombine(campaign.output, shares, campaign.target)

    constant = np.flatnonzero((ready == ready[0]).all(axis=0) & (ready != blank).any(axis=0))
    names = _names(simulator.program.symbols, addresses[state[constant // 4]] + constant % 4)
    shares, values = outputs(ready)
    without_chance = (shares[TRACES:] == shares[TRACES]).all(axis=0)  # a keyed generator has constants too
    for name, _ in Counter(names).most_common()[::-1][:MOST_VARIABLES]:
        altered, places = ready.copy(), constant[np.array(names) == name]
        altered[:, places] &= altered[:, places] - 1  # which keeps a residue below its modulus
        with suppress(FirmwareError):
            other_shares, other_values = outputs(altered)
            moved = (shares != other_shares).any(axis=0) & without_chance
            if moved.any() and all(np.array_equal(values[key], other_values[key]) for key in values):
                return name
    return None


def _frozen(campaign: Campaign, inputs: list[Words]) -> list[Words]:
    """The first trace over and over, but for its randomness."""
    return [
        rows if each.role else rows[[0] * len(rows)]
        for each, rows in zip(campaign.input, inputs, strict=True)
    ]


def _addresses(ram: list[tuple[int, int]]) -> Indices:
    return np.concatenate([start + 4 * np.arange(words) for start, words in ram])


def _with_memory(simulator: Simulator, addresses: Indices, words: Indices) -> tuple[Operation, list[Indices]]:
    """The operation with one more input for each run of these words, and those runs."""
    runs = np.split(words, np.flatnonzero(np.diff(addresses[words]) != 4) + 1)
    operation, homes = simulator.operation, simulator.convention.homes
    count, extra = len(operation.inputs), [Global(int(addresses[run[0]]), 4 * len(run)) for run in runs]
    convention = replace(simulator.convention, homes=(*homes[:count], *extra, *homes[count:]))
    return replace(operation, inputs=(*operation.inputs, *map(len, runs)), convention=convention), runs


def _names(symbols: dict[str, int], places: Indices) -> list[str]:
    """The symbol at or before each place in memory."""
    ordered = sorted((at, not name.startswith("_"), name) for name, at in symbols.items())
    found = np.searchsorted([at for at, *_ in ordered], places, "right").tolist()
    return [ordered[i - 1][2] if i else hex(place) for i, place in zip(found, places.tolist(), strict=True)]
