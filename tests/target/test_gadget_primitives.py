"""The assembly primitives in the simulator: against their portable twins, and for what they leave behind."""

import re

import numpy as np
import pytest
from gadget_library import Host, Q, leaves_nothing_in_the_core

from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.target.build import SOURCES, Config, build, operations

WORDS = 80
"""Of a row: room for each loop and its tail, and for words past the end that must stay as they are."""

OUT, A, B, CONSTANTS = range(4)
COUNT = "count"


def row(index):
    return ("row", index)


def factor(value, modulus):
    return [value, modulus, (value << 32) // modulus]


def ratio(numerator, denominator):
    fixed_point = -(-(numerator << 64) // denominator)
    return [fixed_point >> shift & 0xFFFFFFFF for shift in (0, 32, 64)]


def cases():
    """Each is a primitive, its arguments, the bound on the words of its rows, and a structure to point to."""
    unary, binary = (row(OUT), row(A), COUNT), (row(OUT), row(A), row(B), COUNT)
    yield "row_clear", (row(OUT), COUNT), 2**32, []
    for name in "row_copy", "row_widen", "row_squeeze_16", "row_squeeze_8", "row_stretch_16", "row_stretch_8":
        yield name, unary, 2**32, []
    for name in "row_xor", "row_sum", "row_and_xor", "row_psi", "row_add_wide", "row_psi_wide":
        yield name, binary, 2**32, []
    for shift, mask in (0, 2**32 - 1), (9, 0x00FF00FF), (31, 0x80000001):
        yield "row_mask", (*unary, mask), 2**32, []
        yield "row_shift", (*unary, shift), 2**32, []
        yield "row_insert", (*binary, shift, mask), 2**32, []
    yield "row_multiply", (*unary, 0x9E3779B9), 2**32, []
    yield "row_lookup", binary, 2, []
    yield "row_narrow", (*unary, 4 * Q, ("wide", 2**64 // Q + 1)), 2**32, []
    for bound in 2, 44, Q, Q << 9, 2**32:
        modulus = bound % 2**32
        for name in "row_add", "row_sub", "row_flip", "row_turn":
            yield name, (*binary, modulus), bound, []
        yield "row_negate", (*unary, modulus), bound, []
        yield "row_halve", (*unary, modulus), bound, []
        yield "row_lift", (*binary, modulus, bound - 1), bound, []
        for constant in 0, bound - 1:
            yield "row_offset", (row(OUT), row(A), constant, COUNT, modulus), bound, []
            yield "row_turn_constant", (*binary, modulus, constant), bound, []
    for modulus in 3, Q, 2**31 - 1:
        yield "row_times", (*unary, row(CONSTANTS)), 2**32, factor(modulus - 1, modulus)
        yield "row_montgomery_add", (*binary, modulus, pow(modulus, -1, 2**32)), modulus, []
        yield "row_scale", (*unary, row(CONSTANTS)), 2**32, ratio(44 << 27, modulus)
    for bits in 32, 16, 8:
        yield f"row_lift_{bits}", (*binary, 0, 2**32 - 3), 2**32, []
        yield f"row_flip_{bits}", (*binary, 0), 2**32, []
        yield f"row_sub_{bits}", (*binary, 0), 2**32, []
        yield f"row_halve_{bits}", (*unary, 0), 2**32, []
    for threshold in 0, 2**27, 2**31:
        yield "row_to_residues", (row(OUT), COUNT, Q, threshold), 2**32, []
    for modulus in 251, 2**23 - 2**17, Q, 2 * Q:
        yield "row_to_fields", (row(OUT), row(A), COUNT, modulus), 2**32, []
    yield "row_repeats", (row(OUT), COUNT), 2, []


CASES = list(cases())
RETURNING = {"row_to_residues": 2**32 - 1, "row_to_fields": 2**32 - 1, "row_repeats": 1}


@pytest.fixture(scope="module")
def twin(gadget_sources):
    with Host(gadget_sources, 2) as host:
        yield host


@pytest.fixture(scope="module")
def simulator(gadget_sources):
    elf = build(Config(operations=("gadget",)), gadget_sources).elf
    return Simulator(Operation(elf, "row_copy", (WORDS,) * 4, (WORDS,) * 2))


def make_rows(rng, traces, bound, constants):
    rows = rng.integers(bound, size=(4, traces, WORDS))
    extreme = rng.choice([0, 1, bound // 2 - 1, bound // 2, bound - 1], rows.shape)
    rows = np.where(rng.random(rows.shape) < rng.choice([0, 0.5], (traces, 1)), extreme, rows).astype(
        np.uint32
    )
    rows[CONSTANTS, :, : len(constants)] = constants
    return rows


def simulated_call(name, arguments, count, place):
    words = []
    for argument in arguments:
        match argument:
            case ("row", index):
                words.append(place(index))
            case ("wide", value):
                words += [value % 2**32, value >> 32]
            case _:
                words.append(count if argument == COUNT else argument)
    return Call(name, words)


def test_every_primitive_has_a_case():
    headers = (SOURCES / "masking/rows.h").read_text() + (SOURCES / "masking/rings.h").read_text()
    not_functions = {"row_factor", "row_factor_of", "row_ratio", "row_ratio_of"}
    assert set(re.findall(r"\brow_\w+", headers)) - not_functions == {case[0] for case in CASES}


@pytest.mark.parametrize(("name", "arguments", "bound", "constants"), CASES, ids=[case[0] for case in CASES])
def test_assembly_equals_its_twin(simulator, twin, name, arguments, bound, constants):
    in_pairs = name.endswith(("wide", "widen", "narrow"))
    counts = {"row_to_fields": (0, 1, 8, 19), "row_clear": (0, 1, 16, 63, 64, 79)}
    for count in counts.get(name, (0, 2, 38) if in_pairs else (0, 1, 16, 39)):
        rows = make_rows(twin.rng, 8, bound, constants)
        copies = [Call("row_copy", (Output(index), Input(index), WORDS)) for index in (OUT, A)]
        call = simulated_call(
            name, arguments, count, lambda index: Output(index) if index <= A else Input(index)
        )
        outcome = simulator.run(list(rows), 0, None, calls=[*copies, call])
        for trace, own_rows in enumerate(rows.transpose(1, 0, 2)):
            values = {COUNT: count} | {row(index): words for index, words in enumerate(own_rows)}
            own = [values.get(each, each[1] if isinstance(each, tuple) else each) for each in arguments]
            result = twin.call(name, *own)
            assert (outcome.outputs[OUT][trace] == own_rows[OUT]).all()
            assert (outcome.outputs[A][trace] == own_rows[A]).all()
            assert not (result ^ int(outcome.returned[trace])) & RETURNING.get(name, 0)


@pytest.mark.parametrize("count", [2, 16])
@pytest.mark.parametrize("name", sorted({case[0] for case in CASES} - set(RETURNING)))
def test_a_primitive_leaves_nothing_in_the_core(simulator, name, count):
    _, arguments, bound, constants = next(case for case in reversed(CASES) if case[0] == name)
    rows = make_rows(np.random.default_rng(count), 32, bound, constants)
    call = simulated_call(name, arguments, count, Input)
    following = Call("op_mod_switch", (Output(0), Output(1)))
    assert leaves_nothing_in_the_core(simulator, rows, call, following)


OPERATIONS = {
    **{f"op_btoaq_{kind}": [None] for kind in ("delta", "carry", "approx", "exact", "bitwise")},
    **{f"op_{name}": [Q] for name in ("decompose", "decompose_mod", "mod_switch", "bound_check")},
    "op_zero_test": [Q, Q],
    "op_zero_test_vector": [Q, Q],
    "op_decompose_vector": [Q],
    "op_y_vector": [None],
    "op_shift_mod": [2 * Q],
    "op_arithmetic_to_boolean": [2**32],
    "op_table_conversion": [5],
}
"""The modulus of each input, or None for Boolean shares."""
VECTOR = 67


@pytest.mark.parametrize(
    ("compiler", "optimisation"), [("gcc", "-O2"), ("gcc", "-Os"), ("gcc", "-O3"), ("clang", "-O2")]
)
def test_compiled_code_never_touches_a_share(gadget_sources, compiler, optimisation):
    """With the same secret and masks, another sharing changes samples only inside assembly."""
    config = Config(shares=3, operations=("gadget",), compiler=compiler, optimisation=optimisation)
    elf, rng = build(config, gadget_sources).elf, np.random.default_rng(0)
    simulator = Simulator(Operation(elf, "op_zero_test", (3 * VECTOR,) * 2, (3 * VECTOR,) * 2))
    assert set(operations(elf)) == set(OPERATIONS)

    def sharing_of_zero(modulus, count):
        a, b = rng.integers(modulus or 2**32, size=(2, 4, count))
        unused = np.zeros((4, 3 * (VECTOR - count)))
        return np.hstack([a, b, -(a + b) % modulus if modulus else a ^ b, unused]).astype(np.uint32)

    def samples(name, moduli):
        columns = {}

        def keep(tile):
            columns.update(zip(tile.columns.tolist(), map(bytes, tile.samples.T), strict=True))

        call = Call(name, (*map(Input, range(len(moduli))), Output(0), Output(1)))
        count = VECTOR if name.endswith("_vector") else 1
        simulator.run([sharing_of_zero(moduli[i], count) for i in (0, -1)], 0, keep, calls=[call])
        return columns

    for name, moduli in OPERATIONS.items():
        first, second = samples(name, moduli), samples(name, moduli)
        assert first.keys() == second.keys()
        changed = np.unique(simulator.layout.address[[key for key in first if first[key] != second[key]]])
        functions = {simulator.program.function_at(address) for address in changed.tolist()}
        assert functions
        assert functions <= {case[0] for case in CASES}, name
