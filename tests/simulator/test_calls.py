"""Arguments, memory, the RNG, cycle counts and errors."""

from itertools import islice

import numpy as np
import pytest
from simulator.firmware import RNG_DR, Reference, function, link, random_words, rng_words, threefry

from masklab.capture.board import Operation
from masklab.capture.simulator import Call, FirmwareError, Input, Output, Simulator

ONE = [np.zeros((1, 2), np.uint32)]


def test_every_trace_starts_from_the_image(simulate):
    body = "ldr r2, =data; ldr r3, =zeroed; ldr r4, [r2]; ldr r5, [r3]; ldr r6, [r1]; add r4, r5; add r4, r6"
    body += "; ldr r0, [r0]; str r0, [r2]; strb r0, [r3]; add r4, r0; str r4, [r1]; bx lr"
    simulator = simulate(function("f", body) + ".data; data: .word 40; .bss; zeroed: .word 0", (1,), (1,))
    for seed, traces in enumerate([700, 1, 5, 0]):
        words = random_words(seed, traces, 1)
        assert np.array_equal(simulator.run([words], 0, None).outputs[0], words + 40)


def test_arguments_follow_the_procedure_call_standard(tmp_path):
    source = """
        int total;
        void f(int *a, int *b, int *c, int *d, int *e, int *x, int *y) { *x = *a - *b + *c; *y = *d * *e; }
        void add(int a, int b, int c, int d, int e, int *x) { total += a + b + c + d + e + *x; }
        int get(int *out) { unsigned sp; __asm__("mov %0, sp" : "=r"(sp)); *out = total; return sp; }"""
    simulator = Simulator(Operation(link(tmp_path, source, "-O2", suffix=".c"), "f", (1,) * 5, (1, 1)))
    a, b, c, d, e = inputs = list(random_words(0, 5, 40, 1))
    assert np.array_equal(simulator.run(inputs, 0, None).outputs, [a - b + c, d * e])
    calls = [Call("add", (1, 2, 3, 4, -20, Input(1))), Call("get", (Output(1),))]
    outcome = simulator.run(inputs, 0, id, calls=calls)
    assert np.array_equal(outcome.outputs[1], b - 10)
    assert np.all(outcome.returned == 0x20020000)


def test_the_harness_prepares_untraced(simulate):
    prepare = (
        f"ldr r1, =flags; str r0, [r1]; ldr r1, ={RNG_DR}; ldr r5, [r1]; push {{r0-r7}}; pop {{r0-r7}}; bx lr"
    )
    source = function("f", "ldr r0, =flags; ldr r0, [r0]; add r0, r5; bx lr") + function(
        "harness_prepare", prepare
    )
    simulator = simulate(source + ".bss; flags: .word 0")
    for masks in (True, False):
        outcome = simulator.run(ONE, 0, id, masks=masks)
        assert (outcome.returned, outcome.instructions) == (not masks, 4)
        assert (outcome.random_words, outcome.stack_bytes) == (0, 0)
    assert {simulator.program.function_at(at) for at in simulator.layout.address} == {"f"}


def test_the_rng_is_threefry_keyed_by_seed_and_trace(simulate, portable):
    assert threefry(0, 0) == 0x6B200159  # Random123's known answer
    draw = "1: ldr r2, [r1, #-4]; lsls r2, #31; beq 1b; ldr r2, [r1]; str r2, [r0], #4"
    source = function("f", f"ldr r1, ={RNG_DR}; .rept 3; {draw}; .endr; bx lr")
    outcome = simulate(source, (), (3,), seed=5, portable=portable).run([], 1 << 40, None, traces=600)
    assert outcome.outputs[0].tolist() == [list(islice(rng_words(5, (1 << 40) + i), 3)) for i in range(600)]
    assert np.all(outcome.random_words == 3)


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("add r1, r2; umlal r1, r2, r3, r4; smlad r1, r2, r3, r4", 3),
        ("ldr r1, [r0]", 2),
        ("ldr r1, [r0]; ldr r2, [r0, #4]; ldr r3, [r0]", 4),
        ("ldr r1, [sp, #-4]; ldr r2, [r0, r1]", 4),
        ("ldr r1, [r0]; str r1, [r0, #4]", 2),
        ("str r1, [r0]; str r1, [r0, #4]", 2),
        ("str r1, [r0, r2]; ldr r1, [r0]", 4),
        ("add r0, #4; ldr r1, [r0]", 4),
        ("ldr r1, [r0]; ldrd r2, r3, [r0]; strd r2, r3, [r0]", 8),
        ("push {r1-r5}; pop {r1-r5}", 12),
        ("b 1f; nop; 1: nop", 3),
        ("b 1f; 1: nop.w", 4),
        ("cmp r0, #0; beq 1f; 1: nop", 3),
        ("cmp r0, #0; ite eq; moveq r1, #1; movne r1, #2", 3),
        ("cmp.w r0, #0; it eq; ldreq r1, [r0]", 3),
        ("tbb [pc, r1]; .byte 1, 1; nop", 7),
        ("vmov s0, r1; vmov r1, r2, s0, s1; vldr s0, [r0]; vpush {s0-s3}; vpop {d0}; add sp, #8", 14),
        (
            "vadd.f32 s0, s1, s2; vmul.f32 s3, s4, s5; vfma.f32 s6, s3, s0; vdiv.f32 s7, s1, s1",
            1 + 1 + 1 + 3 + 14,
        ),
        ("movs r1, #1; udiv r2, r3, r1", 3),
        ("movs r1, #1; mvns r3, r3; udiv r2, r3, r1", 14),
        ("bl 1f; b 2f; nop; 1: push {lr}; pop {pc}; 2: nop", 2 + 2 + 4 + 2 + 1),
    ],
)
def test_cycle_rules(simulate, code, cycles):
    simulator = simulate(function("f", f"mov r11, lr; nop; {code}; bx r11"))
    assert simulator.run(ONE, 0, None).cycles == simulator.run(ONE, 0, id).cycles == cycles + 5


def test_the_profile_accounts_for_every_cycle(simulate):
    source = function("f", "push {r4-r6, lr}; ldr r0, [r0]; bl g; pop {r4-r6, lr}; b h")
    source += function("g", "and r1, r0, #7; 1: subs r1, #1; bpl 1b; bx lr") + function(
        "h", "udiv r0, r0, r0; bx lr"
    )
    simulator, words = simulate(source), [random_words(0, 300, 2) >> random_words(1, 300, 2) % 33]
    profile = {each.function: each.own_cycles for each in simulator.profile(words)}
    outcome = simulator.run(words, 0, None)
    assert profile["f"] == 5 + 2 + 2 + 5 + 2
    assert profile["g"] == pytest.approx(6 + 3 * (words[0][:, 0] & 7).mean())
    assert sum(profile.values()) == pytest.approx(outcome.cycles.mean())
    assert np.all(outcome.stack_bytes == 16)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vadd.f64 d0, d1, d2", "`vadd.f64 d0, d1, d2` .* no Cortex-M4 has it"),
        (
            "mov r1, #1 << 22; vmsr fpscr, r1; vadd.f32 s0, s1, s2",
            "`vadd.* after a change of the FPU's rounding",
        ),
        ("vadd.f32 s0, s1, s2; vmrs r1, fpscr", "`vmrs.* exception flags are not simulated"),
        ("bkpt #0", "`bkpt #0` .* is a trap"),
        ("svc #3", "`svc #3` .* is not supported"),
        ("udf #1", "`udf #1` .* is a trap"),
        (".inst.w 0xffffffff", "`.inst 0xffffffff` .* is not supported"),
        ("ldr r2, [r1]", "`ldr r2, \\[r1\\]` .* touches unmapped address 0x00000000"),
        ("ldr r1, [r0]; strb r2, [r1]", "touches unmapped address"),
        ("ldr r2, [r0, #8]", "touches unmapped address 0x60000008"),
        ("ldr r2, [r0, #6]", "touches unmapped address 0x60000009"),
        ("ldr r1, =0x08000008; str r2, [r1]", "writes read-only address 0x08000008"),
        ("add r0, #2; ldm r0, {r1, r2}", "needs an address that is a multiple of 4"),
        ("ldr r1, =0x08000008; bx r1", "not a Thumb address"),
        ("mov r1, #0x20000001 - 1; add r1, #1; blx r1", "jumps to 0x20000000, where the image has no code"),
        ("1: add r1, #1; b 1b", "endless loop"),
        ("1: cmp r1, #0; beq 1b", "has not ended after (4194304|67108864) iterations"),
        ("bl f", "nests calls and loops more than 1024 deep"),
        ("sub sp, #0x20000", "overflows the stack, which has 131068 bytes"),
    ],
)
@pytest.mark.parametrize("traces", [1, 40])
def test_faults_name_the_instruction_and_its_line(simulate, line, message, traces):
    simulator = simulate(function("f", f"nop\n{line}\nbx lr") + ".bss; .word 0")
    for _ in range(2):
        with pytest.raises(FirmwareError, match=message) as error:
            simulator.run([random_words(0, traces, 2) >> 8], 0, None)
        assert " at 0x080000" in str(error.value)
        assert "in f (" in str(error.value)
        assert "code.s:2)" in str(error.value)


def test_a_fault_names_the_calls_that_led_to_it(simulate):
    source = (
        function("f", "bl g; bx lr")
        + function("g", "1: bl h; cmp r0, #0; bne 1b; bx lr")
        + function("h", "ldr r2, [r1]; bx lr")
    )
    message = r"in h \(.*:3\) touches .*; called from g \(.*:2\); called from f \(.*:1\)$"
    with pytest.raises(FirmwareError, match=message):
        simulate(source).run(ONE, 0, None)


def test_running_off_the_code_is_a_fault(simulate):
    with pytest.raises(FirmwareError, match=r"in f.* runs past the end of the image's code"):
        simulate(function("f", "nop; nop")).run(ONE, 0, None)


def test_one_trace_alone_is_as_it_is_among_others(simulate):
    draws = f"ldr r1, ={RNG_DR}; mov r5, #700; 1: ldr r2, [r1, #-4]; ldr r2, [r1]; add r6, r2; ldr r3, [r1]"
    simulator = simulate(
        function("f", f"{draws}; udiv r4, r3, r5; add r6, r4; subs r5, #1; bne 1b; bx lr"), ()
    )
    together = simulator.run([], 0, None, traces=3)
    for trace in range(3):
        alone = simulator.run([], trace, None, traces=1)
        for field in ("registers", "cycles", "instructions", "random_words"):
            assert np.array_equal(getattr(alone, field)[0], getattr(together, field)[trace])


@pytest.mark.parametrize(
    ("rounds", "limit", "message"),
    [
        (0, 10**7, "still running after 10000000 instructions"),
        (70_000, 10**9, "at most 134,217,728 can be traced"),
    ],
)
def test_one_runaway_among_many_traces_is_refused_early(simulate, rounds, limit, message):
    loops = f"ldr r1, ={rounds}; 1: mov r2, #1000; 2: subs r2, #1; bne 2b; subs r1, #1; bne 1b"
    simulator = simulate(
        function("f", f"ldr r0, [r0]; cbz r0, 3f; {loops}; 3: bx lr"), max_instructions=limit
    )
    words = np.zeros((20, 2), np.uint32)
    words[13] = 1
    with pytest.raises(FirmwareError, match=message):
        simulator.run([words], 77, id)
    assert len(simulator.layout) < 10**7


def test_instructions_are_limited(simulate):
    source = function("f", "movs r0, #100; 1: subs r0, #1; bne 1b; bx lr")
    assert simulate(source, max_instructions=202).run(ONE, 0, id).instructions == 202
    with pytest.raises(FirmwareError, match="still running after 201 instructions"):
        simulate(source, max_instructions=201).run(ONE, 0, id)


def test_an_error_in_the_sink_passes_through(simulate):
    simulator = simulate(function("f", "ldr r0, [r0]; bx lr"))
    with pytest.raises(ZeroDivisionError):
        simulator.run(ONE, 0, lambda _: 1 / 0)
    assert simulator.run(ONE, 0, id).returned == 0


def test_bad_requests_are_refused(simulate):
    source = function("f", "bx lr") + function("masked_and", "bx lr")
    for options in (
        {"model": "m7"},
        {"noise": -1.0},
        {"noise": float("nan")},
        {"seed": -1},
        {"inputs": (1 << 30,)},
    ):
        with pytest.raises(ValueError, match=f"{next(iter(options))}"):
            simulate(source, **options)
    simulator = simulate(source)
    for inputs, options, message in [
        ([], {}, "shapes"),
        ([np.zeros((4, 3), np.uint32)], {}, "shapes"),
        ([np.zeros((4, 2))], {}, "uint32"),
        (ONE, {"calls": [Call("masked_add")]}, "did you mean masked_and"),
        (ONE, {"calls": [Call("f", (Output(0),))]}, "neither a word nor"),
        (ONE, {"calls": [Call("f", (1,) * 65)]}, "more than 64 arguments"),
    ]:
        with pytest.raises(ValueError, match=message):
            simulator.run(inputs, 0, None, **options)


C_PROGRAM = """
#include <stdint.h>
static const uint8_t sbox[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
uint16_t histogram[16] = {1, 2, 3};
struct __attribute__((packed)) { char tag; uint32_t word; int16_t half; } records[5];
static uint32_t gcd(uint32_t a, uint32_t b) { return b ? gcd(b, a % b) : a; }
static uint32_t twice(uint32_t x) { return 2 * x; }
static uint32_t cube(uint32_t x) { return x * x * x; }
static uint32_t (*volatile const steps[])(uint32_t) = {twice, cube};
void f(uint32_t *in, uint32_t *out) {
    for (int i = 1; i < 8; i++)
        for (int k = i; k && in[k - 1] > in[k]; k--) { uint32_t t = in[k]; in[k] = in[k - 1]; in[k - 1] = t; }
    for (int i = 0; i < 8; i++) {
        uint32_t x = in[i];
        histogram[sbox[x & 15]]++;
        records[x % 5].word += x, records[x % 3].half -= x;
        switch (x >> 4 & 7) {
        case 0: x = gcd(x, in[7 - i]); break;
        case 1: x = ((uint64_t)x << 29 | in[0]) / (in[1] >> 9 | 1); break;
        case 2: x = (int)((double)x * 0.37 - (float)in[2] / 9); break;
        case 3: continue;
        case 4: x += records[x % 4].word; /* fall through */
        case 5: x = steps[x & 1](x); break;
        case 6: x = __builtin_popcount(x) + records[x % 5].half; break;
        }
        out[i] = x + histogram[i];
    }
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O3"])
def test_compiled_c_agrees_with_unicorn(tmp_path, compiler, level):
    simulator = Simulator(
        Operation(link(tmp_path, C_PROGRAM, level, suffix=".c", compiler=compiler), "f", (8,), (8,))
    )
    words = random_words(0, 60, 8)
    outcomes = [simulator.run([words], 0, sink) for sink in (id, None)]
    for row, word in enumerate(words):
        reference = Reference(simulator.program)
        reference.write(simulator.buffers[0], word)
        registers = reference.call("f", *simulator.buffers)
        for outcome in outcomes:
            assert outcome.registers[row].tolist() == registers
            assert np.array_equal(outcome.outputs[0][row], reference.read(simulator.buffers[1], 8))
