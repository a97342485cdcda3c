"""The assembly under the sliced gadgets: against its twin, and for what it leaves behind."""

import functools

import numpy as np
import pytest
from gadget_library import Host, leaves_nothing_in_the_core

from masklab.campaigns import run
from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.target.build import Config, build

WORDS = 1500
"""Of each buffer: room for 32 planes, or for the masks of ten shares."""
OUT, A, B, R, Y = map(Input, range(5))
GATES = "and", "or", "add", "add_halves", "refresh"


@pytest.fixture(scope="module")
def simulator_at(gadget_sources):
    @functools.cache
    def simulator(shares):
        elf = build(Config(shares=shares, operations=("sliced",)), gadget_sources).elf
        return Simulator(Operation(elf, "row_copy", (WORDS,) * 5, (WORDS,)))

    return simulator


def cases(shares):
    for gate in GATES:
        for size in sorted({1, 2, shares - 1, shares}):
            yield Call(f"planes_{gate}", (OUT, A, B, R, size, Y))
    for width in 1, 8, 9, 24, 25, 32:
        for name in "row_slice", "row_unslice":
            yield Call(name, (OUT, A, 40, width))
    for count in 1, 8, 43:
        yield Call("row_spread", (OUT, A, count))


def buffers(traces):
    return np.random.default_rng(0).integers(2**32, size=(5, traces, WORDS), dtype=np.uint32)


@pytest.mark.parametrize("shares", [3, 5])
def test_assembly_equals_its_twin(simulator_at, gadget_sources, shares):
    simulator = simulator_at(shares)
    written = [(address, WORDS) for address in simulator.buffers[:2]]
    with Host(gadget_sources, shares) as twin:
        for call in cases(shares):
            rows = buffers(1)
            *_, out, a = simulator.run(list(rows), 0, None, calls=[call], inspect=written).outputs
            own = dict(zip((OUT, A, B, R, Y), rows, strict=True))
            twin.call(call.function, *(own.get(each, each) for each in call.arguments))
            assert (out == own[OUT]).all(), call
            assert (a == own[A]).all(), call


def test_a_primitive_leaves_nothing_in_the_core(simulator_at):
    following = Call("row_spread", (Output(0), Output(0), 1))
    for call in {call.function: call for call in cases(3)}.values():
        assert leaves_nothing_in_the_core(simulator_at(3), buffers(32), call, following), call


@pytest.mark.parametrize("gadget", ["y", "decompose", "rejection"])
def test_the_signers_gadgets_are_right_and_clean(tmp_path, gadget):
    assert run(f"sliced/{gadget}", tmp_path, traces=2000).verdict == "not-detected"


def test_a_full_adder_leaks_at_the_order_of_its_shares_and_not_below(tmp_path):
    results = run("sliced/add", tmp_path, order=2, traces=2000)
    assert (results.verdict, results.lowest_leaking_order) == ("not-detected", 2)
