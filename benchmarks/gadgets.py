"""Both families' cost for a coefficient, averaged over a polynomial, on the simulated STM32F4.

Every figure includes the sampling of masks and the RNG's driver.

    python benchmarks/gadgets.py [--shares 2 3 4] [--schemes ml-dsa-44]
"""

import argparse
import functools
from collections.abc import Iterator
from itertools import product
from operator import itemgetter

import numpy as np
from common import table

from masklab.campaigns.parameters.mldsa import PARAMETERS, Q
from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.target.build import Config, build

POLYNOMIAL = 256
TRACES = 4

AUTHORS_INSTRUCTIONS = {
    "BtoAqDelta": [450, 792, 1571],
    "BtoAqCarry": [450, 792, 1571],  # of BtoAqDelta, whose place it takes in the signer
    "SecDecomposeComp": [4370, 15718, 26080],
    "Zero-test rejection": [1831, 3617, 6290],
}
"""From 2 shares upwards, in the C code of [CGLTZ24] for Dilithium2 at -O3 -flto. The goal is half of each."""

PAPER_CYCLES = {
    "BtoAqDelta": [3682, 7894, 17645, 31334, 55232, 99055, 191557, 353748, 669662],
    "BtoAqExact": [6039, 13110, 24750, 44967, 81185, 148296, 276330, 524856, 1013893],
    "SecDecomposeComp": [k * 1000 // 1024 for k in (48108, 126401, 221987, 362367, 520006, 705363)],
    "Zero-test rejection": [20728, 40542, 65533, 100704, 139311, 184026, 235005, 303972, 369945],
}
"""On a Cortex-M4, in Tables 5, 8 and 11 of [CGLTZ24]. They appear to come from an unoptimised build."""

PAPER_WORDS = {
    "SecDecomposeComp": [52, 154, 306, 508, 760, 1062],
    "SecDecomposeMod": [78, 284, 568, 1030, 1570, 2238],
    "SPOG19": [18, 54, 108, 180, 270, 378],
    "BtoAqApprox": [2, 7, 18, 41, 88, 183],
    "BtoAqExact": [6, 19, 42, 81, 148, 267],
    "A2B by ShiftMod": [64, 160, 288, 448, 640, 864],
}
"""Table 10 of [CGTZ23]."""

FAMILY_COLUMNS = "Step | Set | Shares | Cycles, word / sliced | Random words | Stack (bytes) | Speed-up"
COLUMNS = (
    "Gadget | Set | Shares | Instructions | Cycles | Random words | Stack (bytes) | "
    "Authors' instructions | Ratio (goal 2) | Paper's cycles | Paper's random words"
)


def workloads(scheme: str, shares: int, masks: int, params: int) -> Iterator[tuple[str, int, list[Call]]]:
    """Each word gadget, the coefficients that it is given, and its calls. One that takes a batch gets one."""
    batch = 128 if shares <= 4 else 64 if shares <= 6 else 32  # MASKING_BATCH
    x, out, gamma1 = Input(0), Output(0), PARAMETERS[scheme].gamma1

    for name, function in ("SecDecomposeComp", "mldsa_decompose"), ("SecDecomposeMod", "mldsa_decompose_mod"):
        yield name, POLYNOMIAL, [Call(function, (masks, params, out, x, POLYNOMIAL))]
    early_abort = [
        Call("mldsa_check_start", (out,)),
        Call("mldsa_check_add", (masks, params, out, x, POLYNOMIAL, gamma1)),
        Call("mldsa_check_passed", (masks, out)),
    ]
    yield "Zero-test rejection", POLYNOMIAL, early_abort
    if shares == 1:  # the unprotected signer converts nothing
        return
    conversions = {
        "BtoAqDelta": "delta",
        "BtoAqCarry": "carry",
        "BtoAqApprox": "approx",
        "BtoAqExact": "exact",
        "SPOG19": "bitwise",
    }
    for name, kind in conversions.items():
        yield name, batch, [Call(f"btoaq_{kind}", (masks, out, x, batch, gamma1.bit_length(), Q))]
    if scheme == "ml-dsa-44":  # the rest take no parameter set
        yield "ShiftMod", batch, [Call("shift_mod_by", (masks, x, batch, 1, Q))]
        yield "ModSwitch", batch, [Call("mod_switch", (x, batch, Q, 2**24))]
        yield "A2B by ShiftMod", batch, [Call("arithmetic_to_boolean", (masks, x, batch, 32))]
        yield "Table conversion", 32, [Call("table_convert", (masks, out, 32, 5, Q, Q - 2))]


def steps(scheme: str, masks: int, params: int) -> Iterator[tuple[str, list[Call]]]:
    """What the signer asks of either family, on a polynomial."""
    x, out = Input(0), Output(0)
    check = Call("mldsa_check_add", (masks, params, out, x, POLYNOMIAL, PARAMETERS[scheme].gamma1))
    yield "y from its bits", [Call("mldsa_y_from_bits", (masks, params, x, POLYNOMIAL))]
    yield "s from its bits", [Call("mldsa_s_from_bits", (masks, params, x, POLYNOMIAL))]
    yield "Decompose", [Call("mldsa_decompose", (masks, params, out, x, POLYNOMIAL))]
    yield "Bound check", [Call("mldsa_check_start", (out,)), check]


def other_sliced(scheme: str, masks: int) -> Iterator[tuple[str, list[Call]]]:
    x, p = Input(0), PARAMETERS[scheme]
    yield "Widening a random y", [Call("sliced_widen", (masks, x, POLYNOMIAL, p.gamma1.bit_length(), Q))]
    yield "SecA2BModq", [Call("sliced_a2b_modq", (masks, x, POLYNOMIAL, Q))]
    yield "SecB2AModq", [Call("sliced_b2a_modq", (masks, x, POLYNOMIAL, Q))]
    yield "SecBoundCheck", [Call("sliced_check_add", (masks, Output(0), x, POLYNOMIAL, p.gamma1 - p.beta, Q))]


class Image:
    """Every gadget of one build, ready to be called on random residues."""

    def __init__(self, scheme: str, shares: int, gadgets: str) -> None:
        elf = build(Config(scheme, shares, operations=("gadget", "sliced"), gadgets=gadgets)).elf
        words = shares * POLYNOMIAL
        simulator = Simulator(Operation(elf, "harness_masks", (words,), (words,)))
        inputs = [np.random.default_rng(0).integers(Q, size=(TRACES, words), dtype=np.uint32)]
        self.run = functools.partial(simulator.run, inputs, 0, None)
        self.masks = int(self.run().returned[0])
        self.params = simulator.program.symbols[f"mldsa_params_{scheme[-2:]}"]


def compare(scheme: str, shares: int) -> Iterator[list[str]]:
    def cost(image: Image, calls: list[Call]) -> tuple[int, float, int]:
        outcome = image.run(calls=calls)
        cycles, words = (each.mean() / POLYNOMIAL for each in (outcome.cycles, outcome.random_words))
        return round(cycles), round(words, 1), outcome.stack_bytes.max()

    word, sliced = (Image(scheme, shares, gadgets) for gadgets in ("word", "sliced"))
    before = {name: cost(word, calls) for name, calls in steps(scheme, word.masks, word.params)}
    for name, calls in *steps(scheme, sliced.masks, sliced.params), *other_sliced(scheme, sliced.masks):
        new, old = cost(sliced, calls), before.get(name)
        cells = [f"{old[i]:,} / {new[i]:,}" if old else f"– / {new[i]:,}" for i in range(3)]
        yield [name, scheme[-2:], str(shares), *cells, f"{old[0] / new[0]:.1f}" if old else ""]


def measure(scheme: str, shares: int) -> Iterator[list[str]]:
    image = Image(scheme, shares, "word")

    def published(table: dict[str, list[int]], name: str) -> int | None:
        return dict(enumerate(table.get(name, []), 2)).get(shares) if scheme == "ml-dsa-44" else None

    for name, coefficients, calls in workloads(scheme, shares, image.masks, image.params):
        outcome = image.run(calls=calls)
        instructions = outcome.instructions.mean() / coefficients
        authors = published(AUTHORS_INSTRUCTIONS, name)
        figures = [
            round(instructions),
            round(outcome.cycles.mean() / coefficients),
            round(outcome.random_words.mean() / coefficients, 1),
            outcome.stack_bytes.max(),
            authors,
            authors and round(authors / instructions, 2),
            published(PAPER_CYCLES, name),
            published(PAPER_WORDS, name),
        ]
        yield [name, scheme[-2:], str(shares), *("" if each is None else f"{each:,}" for each in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=int, nargs="+", default=[1, 2, 3, 4, 6, 8, 10])
    parser.add_argument("--schemes", nargs="+", choices=PARAMETERS, default=list(PARAMETERS))
    options = parser.parse_args()
    builds = list(product(options.schemes, options.shares))
    print("Simulated Cortex-M4, for one coefficient.\n")
    compared = [row for scheme, shares in builds if shares > 1 for row in compare(scheme, shares)]
    table(FAMILY_COLUMNS, sorted(compared, key=itemgetter(0)))
    measured = [row for scheme, shares in builds for row in measure(scheme, shares)]
    table(COLUMNS, sorted(measured, key=itemgetter(0)))


if __name__ == "__main__":
    main()
