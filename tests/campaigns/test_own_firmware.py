"""Other people's functions in all their shapes, and the false descriptions that could give a pass."""

import json
import pickle
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from simulator.firmware import COMPILERS, LINKER_SCRIPT, STACK_TOP, link

from masklab.campaigns import run
from masklab.campaigns.definition.campaign import load
from masklab.campaigns.definition.prototypes import generator_of
from masklab.campaigns.sources.bench import Bench
from masklab.capture.board import Operation
from masklab.capture.convention import Draws, Fills
from masklab.capture.simulator import Simulator

SOURCES = [Path(__file__).with_name(name) for name in ("conventions.c", "generators.c")]
BUILDS = {
    "gcc": ("gcc", "cortex-m4", "-O2 -g", "-Wl,-Ttext=0x08000000,-Tdata=0x20000000 --specs=nano.specs"),
    "gcc -O0 at zero": ("gcc", "cortex-m3", "-O0", "-Wl,-Ttext=0,-Tdata=0x1fff0000"),
    "clang in external RAM": ("clang", "cortex-m4", "-Os -g", "-Wl,-Ttext=0x60000000 --specs=nano.specs"),
}
A = {"name": "a", "masking": "boolean", "fixed": 0}
R = {"name": "r", "masking": "none", "role": "randomness"}
C = {"name": "c", "masking": "boolean"}
B, THREE = A | {"name": "b"}, {"words": 3}
SAME = "o['c'] == i['a']"


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    @cache
    def elf(build):
        compiler, cpu, options, layout = BUILDS[build]
        folder, flags = tmp_path_factory.mktemp("own"), [f"-mcpu={cpu}", "-mthumb", "-fshort-enums"]
        libc = subprocess.check_output(["arm-none-eabi-gcc", "-print-file-name=libc.a"], text=True).strip()
        headers = f"-isystem{Path(libc).parents[1]}/include"
        for command in (
            [*COMPILERS[compiler], *flags, *options.split(), headers, "-w", "-c", *SOURCES],
            ["arm-none-eabi-gcc", *flags, *layout.split(), "--specs=nosys.specs", "-nostartfiles", "-Wl,-e0",
             "conventions.o", "generators.o", "-o", "own.elf"],
        ):  # fmt: skip
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return folder / "own.elf"

    return elf


@pytest.fixture
def write(elf, tmp_path):
    def write(function, inputs, outputs=(), reference=None, build="gcc", **target):
        tables = [("[target]", {"elf": str(elf(build)), "function": function, **target})]
        tables += [("[[input]]", each) for each in inputs] + [("[[output]]", each) for each in outputs]
        if reference:
            (tmp_path / "check.py").write_text(f"def check(target, i, o): return {reference}")
            tables.append(("[classes]", {"reference": "check.py:check"}))
        lines = [[head, *(f"{k} = {json.dumps(v)}" for k, v in keys.items())] for head, keys in tables]
        (tmp_path / "own.toml").write_text("\n".join(line for table in lines for line in table))
        return tmp_path / "own.toml"

    return write


@pytest.fixture
def evaluate(write, tmp_path):
    def evaluate(*arguments, model="value", **keys):
        return run(write(*arguments, **keys), tmp_path / "out", traces=1000, model=model)

    return evaluate


def refresh(function, kind, words, **form):
    shape = {"type": kind, "words": words}
    return {"function": function, "inputs": [A | shape | form, R | shape], "outputs": [C | shape | form]}


def remask(function, kind="uint32", **target):
    return {"function": function, "inputs": [A | {"type": kind}], "outputs": [C | {"type": kind}], **target}


def public(name, kind):
    return {"name": name, "masking": "none", "type": kind, "via": "value"}


POINTERS, BYTES = {"via": "pointers", "words": 3}, {"via": "global", "type": "uint8", "words": 3}
MOD_Q = {"masking": "arithmetic", "modulus": 3329, "type": "int16", "words": 2}
SHAPES = {
    "bytes": refresh("bytes", "uint8", 3),
    "interleaved halves": refresh("halves", "uint16", 3, layout="interleaved"),
    "interleaved lanes": refresh("lanes", "uint64", 2, layout="interleaved"),
    "a pointer to each share": {
        "function": "output_first",
        "inputs": [A | POINTERS],
        "outputs": [C | POINTERS],
        "arguments": ["c[1]", "c[0]", "a", 3],
        "reference": "o['c'] == i['a'] ^ 0xFFFFFFFF",
    },
    "scalars in registers and on the stack": {
        "function": "scalars",
        "inputs": [A | {"type": "uint64", "via": "value"}, public("k", "int8"), public("m", "int16")],
        "outputs": [C | {"type": "uint64"}],
        "arguments": ["k", "a[0]", "m", "a[1]", "c"],
        "reference": "o['c'] == i['a'] ^ (i['k'].astype('i1') ^ i['m'].astype('i2')).astype('u8')",
    },
    "a return value": {
        "function": "returns",
        "inputs": [A | {"via": "value"}],
        "outputs": [C | {"via": "return"}],
        "reference": "o['c'] == i['a'] ^ 0xFFFFFFFF",
    },
    "signed residues in place": {
        "function": "negates",
        "inputs": [A | MOD_Q | {"fixed": 1}],
        "outputs": [MOD_Q | {"name": "a", "via": "in-place"}],
        "reference": "o['a'] == -i['a'] % 3329",
    },
    "globals that share words, after an init": {
        "function": "globals",
        "inputs": [A | BYTES | {"name": "key"}],
        "outputs": [C | BYTES | {"name": "mixed"}],
        "init": ["set_tweak"],
        "arguments": ["&before"],
        "reference": "o['mixed'] == i['key'] ^ 0x40 + 7 + 9 + 7",
    },
    "the heap": remask("on_the_heap"),
    "a count of calls": remask("counts"),
}
RANDOMNESS = {
    "the register": remask("from_register"),
    "a word": remask("from_word", rng=["uint32_t next_word(void)"], init=["seed"]),
    "a lane": remask("from_lane", "uint64", rng=["uint64_t next_lane();"]),
    "a signed byte": remask("from_small", "uint8", rng=["int8_t next_small(void)"]),
    "a buffer of bytes": remask(
        "from_bytes", "uint16", rng=["void fill_bytes(uint8_t *out, unsigned long long length)"]
    ),
    "a buffer of words": remask(
        "from_words", rng=["int fill_words(void *context, uint32_t *out, size_t count)"]
    ),
}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("shape", [*SHAPES, *RANDOMNESS])
def test_each_shape_gives_the_right_result_and_no_doubt(write, shape, build):
    bench = Bench(load(write(**{"reference": SAME} | (SHAPES | RANDOMNESS)[shape], build=build)))
    for span in bench.spans[0], bench.unmasked(bench.spans[0]):
        drawn = bench.draw(span, 0, 100)  # `execute` holds them to the reference
        many, one = (bench.execute(span, 0, drawn.rows(slice(n)), None).outputs[0] for n in (100, 1))
        assert np.array_equal(one, many[:1])
    assert bench.wiring[0] == []
    assert not [note for note in bench.notes() if "The function" in note]
    assert pickle.loads(pickle.dumps(bench.firmware)) == bench.firmware


@pytest.mark.parametrize("source", RANDOMNESS)
def test_each_source_of_masks_is_uniform_and_masks_off_zeroes_it(write, evaluate, source):
    bench = Bench(load(write(**RANDOMNESS[source])))
    inputs, width = bench.draw(bench.spans[0], 0, 1000).inputs, bench.campaign.input[0].dtype.itemsize
    on, off = (bench.simulator.run(inputs, 0, None, masks=masks).outputs[0] for masks in (True, False))
    bits = np.unpackbits(on.view(np.uint8)[:, width : 2 * width], axis=1)
    assert np.abs(bits.mean(axis=0) - 0.5).max() < 0.07
    assert not off.view(np.uint8)[:, width : 2 * width].any()
    results = evaluate(**RANDOMNESS[source])
    assert (results.verdict, results.controls[1].functions) == ("not-detected", [results.title])


def test_a_sampler_that_refuses_zero_gets_one(write, evaluate):
    assert Bench(load(write(**remask("from_nonzero")))).simulator.convention.masks_off_word == 1
    assert evaluate(**remask("from_nonzero")).verdict == "not-detected"


def test_a_long_init_is_not_taken_for_a_hang(write):
    bench = Bench(load(write(**remask("from_register", init=["dawdle"]))))
    assert (bench.simulator.convention.masks_off_word, bench.wiring[0]) == (0, [])


def test_ram_reaches_from_the_data_up_to_the_stack(tmp_path):
    script = LINKER_SCRIPT.replace("0x20000000", "0x1fff0000").replace(str(STACK_TOP), "0x20000100")
    source = "int n = 5; int f(void) { volatile int deep[4096]; return deep[0] = n; }"
    simulator = Simulator(Operation(link(tmp_path, source, suffix=".c", script=script), "f", (), ()))
    assert simulator.run([], 0, None).returned == 5


def test_an_order_of_two_on_three_bytes(write, tmp_path):
    results = run(write(**refresh("bytes", "uint8", 3)), tmp_path, traces=1000, model="value", order=2)
    assert (results.verdict, results.lowest_leaking_order) == ("not-detected", 2)


def test_the_stand_in_for_rand_is_no_better_than_rand(write):
    bench = Bench(load(write(**remask("from_rand", rng=["int rand(void)"]))))
    masks = bench.simulator.run(bench.draw(bench.spans[0], 0, 100).inputs, 0, None).outputs[0][:, 1]
    assert np.bitwise_or.reduce(masks) == 2**31 - 1


def test_passing_by_value_neither_hides_nor_adds_a_leak(evaluate):
    a = A | {"via": "value"}
    results = evaluate("overwrites_argument", [a], model="cortex-m4")
    assert [(each.channel, [v.content for v in each.values]) for each in results.findings] == [
        ("register-overwrite", ["a₀", "a₁"])
    ]
    inputs, arguments = [a, a | {"name": "b"}], ["a[0]", "a[1]", "b[0]", "b[1]"]
    results = evaluate("keeps_arguments_apart", inputs, arguments=arguments, model="cortex-m4")
    assert (results.verdict, results.doubts) == ("not-detected", [])


@pytest.mark.parametrize(
    ("mistake", "doubt"),
    [
        (refresh("one_byte", "uint32", 1), "uses only 1 of the 2 shares of `a`"),
        (refresh("words", "uint32", 8), "uses only 1 of the 2 shares of `a`"),
        (refresh("words", "uint32", 4) | {"shares": 3}, "uses only 2 of the 3 shares of `a`"),
        (refresh("halves", "uint32", 3, layout="interleaved"), "reads only a part of `a`"),
        (refresh("bytes", "uint8", 2) | {"outputs": [C | {"words": 2}]}, "reads past the end of `a`"),
        (refresh("bytes", "uint8", 3) | {"outputs": [C | {"type": "uint8"}]}, "writes past the end of `c`"),
        (refresh("halves", "uint16", 3), "`c` changes with the masks"),
        (refresh("words", "uint32", 4, layout="interleaved"), "`c` changes with the masks"),
        (refresh("words", "uint32", 4, masking="arithmetic", bits=32), "`c` changes with the masks"),
        (
            remask("counts") | {"inputs": [A, A | {"name": "b"}], "arguments": ["a", "c", "b"]},
            "never reads `b`",
        ),
        (remask("from_word", init=["seed"]), "`state` advances with each call"),
        (remask("from_counter", init=["seed"]), "`counter` advances with each call"),
        (
            remask("from_context") | {"inputs": [A, {"name": "x", "masking": "none", "value": 1}]},
            "`x` advances",
        ),
        (remask("from_rand"), "like a generator with a fixed seed"),
        (remask("from_rand", build="gcc -O0 at zero"), "like a generator with a fixed seed"),
        (remask("from_register", rng=["uint32_t next_word(void)"]), "`next_word` is never called"),
        (remask("from_init", init=["draw_once"]), "`mask` masks the output"),
        (remask("from_init", init=["draw_once"], build="clang in external RAM"), "`mask` masks the output"),
        ({"function": "copies", "inputs": [A | THREE, B | THREE], "outputs": [C | THREE]}, "`layout` of `b`"),
    ],
)
def test_a_false_description_is_no_pass(write, mistake, doubt):
    assert doubt in " ".join(Bench(load(write(**mistake))).doubts(1))


def test_a_wrong_layout_that_no_output_shows_is_no_pass(evaluate):
    assert evaluate("joins", [A | THREE | {"layout": "interleaved"}]).verdict == "leakage"
    assert evaluate("joins", [A | THREE]).verdict == "inconclusive"


def test_the_report_says_what_the_description_leaves_untested(evaluate):
    results = evaluate("copies", [A | THREE, C | THREE | {"name": "b"}], [C | THREE])
    assert results.verdict == "not-detected"
    assert "`b` is drawn alike" in results.notes[0]
    assert "either `layout` of `a`" in results.notes[1]
    assert evaluate(**refresh("words", "uint32", 4)).notes == []


def test_a_function_may_take_the_same_part_of_each_share(write):
    campaign = SHAPES["a pointer to each share"] | {"arguments": ["c[1]", "c[0]", "a", 2], "reference": None}
    bench = Bench(load(write(**campaign)))
    assert (bench.doubts(1), "only a part of `a`" in bench.notes()[0]) == ([], True)


def test_a_doubt_about_the_description_makes_a_silent_run_inconclusive(evaluate):
    assert evaluate(**refresh("halves", "uint16", 3)).verdict == "inconclusive"
    assert evaluate(**refresh("halves", "uint16", 3, layout="interleaved")).verdict == "not-detected"


@pytest.mark.parametrize(
    "campaign",
    [
        remask("from_word", init=["seed_from_rng"]),
        remask("from_counter", init=["seed_from_rng"]),
        remask("from_key", init=["seed_with_a_constant"]),
        remask("from_init", init=["draw_once"])
        | {"inputs": [A, R | {"name": "mask", "via": "global", "type": "uint8"}]},
        remask("from_context") | {"inputs": [A, R]},
        remask("from_word") | {"inputs": [A, R | {"name": "state", "via": "global"}]},
    ],
)
def test_a_generator_that_is_seeded_afresh_passes(evaluate, campaign):
    results = evaluate(**campaign)
    assert (results.verdict, results.doubts) == ("not-detected", [])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"arguments": ["a"]}, "leaves out `c`"),
        ({"arguments": ["a", "c", "n"]}, "`n`, which is not one of a, c"),
        ({"arguments": ["a[0]", "a[1]", "c"]}, 'via = "pointers"'),
        ({"arguments": ["a", "c", "&stat"]}, "did you mean `state`"),
        ({"arguments": ["a", "c", 2**32]}, "does not fit a word"),
        ({"init": ["state"]}, "not a function"),
        ({"function": "state"}, "not a function"),
        ({"function": "twin"}, "several files of own.elf define `twin`"),
        ({"rng": ["next_word"]}, "give a prototype"),
        ({"rng": ["uint32_t gone(void)"]}, "inlined or dropped"),
        ({"compiler": "clang"}, "`compiler` cannot change"),
        ({"inputs": [A | {"name": "key", "via": "global"}]}, "6 bytes in own.elf and 8 in the campaign"),
        ({"inputs": [A | {"name": "seed", "via": "global", "type": "uint8"}]}, "`seed`"),
        ({"inputs": [A | {"via": "value", "words": 40}]}, "over 64 words"),
        ({"inputs": [A | {"bits": 64}]}, "wider `type`"),
        ({"inputs": [A | MOD_Q | {"modulus": 40961}]}, "wider `type`"),
        ({"inputs": [A, R | {"value": 5}]}, "cannot have one `value`"),
        ({"outputs": [C | {"via": "return", "words": 2}]}, "up to 64 bits"),
        ({"outputs": [C | {"via": "in-place"}]}, "needs an input of that name"),
    ],
)
def test_a_mistake_in_the_call_is_an_error(write, mistake, message):
    with pytest.raises(ValueError, match=message):
        Bench(load(write(**remask("counts") | mistake)))


@pytest.mark.parametrize(
    "option",
    [
        {"compiler": "gcc"},
        {"optimisation": "-O0"},
        {"gadgets": "sliced"},
        {"low_memory": True},
        {"scheme": "ml-dsa-65"},
        {"early_abort": True},
        {"board": "chipwhisperer"},
    ],
)
def test_an_option_that_would_change_nothing_is_refused(write, option):
    with pytest.raises(ValueError, match=r"cannot change|no choice|on the simulator"):
        load(write(**remask("from_word", init=["seed"])), **option)


@pytest.mark.parametrize(
    ("prototype", "meaning"),
    [
        ("static inline uint16_t r16(prng_t *state);", Draws("r16", np.dtype("u2"))),
        ("uint32_t xorshift(uint32_t *state)", Draws("xorshift", np.dtype("u4"))),
        ("long random(void)", Draws("random", np.dtype("i4"), nonnegative=True)),
        ("int randombytes(unsigned char*, size_t)", Fills("randombytes", 0, 1, 1, 0)),
        ("bool squeeze(uint64_t * restrict out, unsigned n, struct xof *x)", Fills("squeeze", 0, 1, 8, 1)),
        ("int get(uint32_t *out)", None),
        ("uint32_t below(uint32_t q)", None),
        ("word_t next(void)", None),
        ("void fill(uint16_t out[], size_t count)", Fills("fill", 0, 1, 2, None)),
        ("void fill(a_t *a, b_t *b, uint8_t *x, uint64_t length)", None),
    ],
)
def test_prototypes(prototype, meaning):
    if meaning:
        assert generator_of(prototype) == meaning
    else:
        with pytest.raises(ValueError, match="cannot replace"):
            generator_of(prototype)
