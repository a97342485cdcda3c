"""Each channel finds the leak that it is there for, on the right line, and its coding rule removes it."""

import numpy as np
import pytest
from simulator.firmware import collect, function, leaks, random_words, shared_secret

from masklab.capture.simulator import MODELS

SCRUB = "eor r12, r12, r12; ldr r12, [sp, #-4]; str r12, [sp, #-4]"
# Line 1 leaves the shares in r2 and r3 and clean latches. r0 points to the shares.
START = f"sub sp, #64; ldr r2, [r0]; {SCRUB}; ldr r3, [r0, #4]; {SCRUB}"

# The channels that leak, and the two lines between which a scrub helps.
CASES = {
    "operand-a": ({"operand-a"}, "and r4, r2, #0", "and r5, r3, #0"),
    "operand-b": ({"operand-b"}, "and r4, r12, r2", "and r5, r12, r3"),
    "a latch that is skipped": ({"operand-a"}, "and r4, r2, #0; mov r6, #1; nop", "and r5, r3, #0"),
    "shifter": ({"shifter"}, f"ror r6, r3, #24; {SCRUB}; and r4, r12, r2", "and r5, r12, r6, ror #8"),
    "result": ({"result"}, "orr r4, r2, r12", "orr r5, r12, r3"),
    "read-bus": ({"read-bus"}, "ldr r4, [r0]; str r12, [sp]", "ldr r5, [r0, #4]"),
    "write-bus": ({"write-bus"}, "str r2, [sp]; ldr r4, [sp, #8]; mov r4, #0", "str r3, [sp, #4]"),
    "memory-bus": ({"memory-bus"}, "ldr r4, [r0]", "str r3, [sp]"),
    "whole words": (
        {"read-bus", "memory-bus"},
        f"bic r4, r2, #255; str r4, [sp]; {SCRUB}; ldrb r5, [sp]",
        "ldrb r6, [r0, #4]",
    ),
}
# Lines that leak by themselves.
ALONE = {
    "register-overwrite": ({"register-overwrite"}, "mov r2, r3"),
    "an FPU register": ({"register-overwrite"}, f"vmov s4, r2; {SCRUB}; vmov s4, r3"),
    "memory-overwrite": ({"memory-overwrite"}, f"str r2, [sp]; {SCRUB}; str r3, [sp]"),
    "load multiple": ({"read-bus", "memory-bus"}, "ldm r0, {r4, r5}"),
    "push": ({"operand-b", "write-bus", "memory-bus"}, "push {r2, r3}; add sp, #8"),
    "value": ({"value", "result", "register-overwrite"}, "eor r4, r2, r3"),
}


def found(simulate, *lines, model="cortex-m4"):
    source = function("f", "\n".join([START, *lines, "add sp, #64; bx lr"]))
    classes, shares = shared_secret(2000)
    return leaks(simulate(source, model=model), [shares], classes)


@pytest.mark.parametrize("case", CASES)
def test_shares_meet_across_two_instructions(simulate, case):
    channels, first, second = CASES[case]
    assert found(simulate, first, second) == {(channel, 3) for channel in channels}
    assert found(simulate, first, SCRUB, second) == set()
    assert found(simulate, first, second, model="value") == set()


@pytest.mark.parametrize("case", ALONE)
def test_shares_meet_in_one_line(simulate, case):
    channels, line = ALONE[case]
    assert found(simulate, f"{line}; {SCRUB}") == {(channel, 2) for channel in channels}


def test_the_fpu_has_latches_that_integer_code_leaves_alone(simulate):
    moves = f"vmov s2, r2; {SCRUB}; vmov s3, r3; {SCRUB}; vneg.f32 s4, s2; {SCRUB}"
    assert found(simulate, moves, "vneg.f32 s5, s3") == {("fpu-operands", 3), ("fpu-result", 3)}
    assert found(simulate, moves, "vneg.f32 s6, s6; vneg.f32 s5, s3") == set()


def test_an_address_recombines_arithmetic_shares(simulate):
    source = function("f", f"{START}\nldrb r4, [r2, r3]; {SCRUB}\nadd sp, #64; bx lr")
    classes, _ = shared_secret(2000)
    mask, index = random_words(5, 2, 2000)
    shares = np.stack([mask, np.uint32(0x20000000) + index % 256 * classes - mask], axis=1)
    assert leaks(simulate(source), [shares], classes) == {("address", 2), ("value", 2)}
    assert leaks(simulate(source, model="value"), [shares], classes) == {("value", 2)}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("channel", "line"),
    [
        ("branch", "bcs 1f; nop; 1:"),
        ("branch", "it cs; movcs r5, #0"),
        ("branch", "and r4, #4; adr r5, 1f + 1; add r4, r5; bx r4; .balign 8; nop.w; 1: nop.w; nop.w"),
        ("division-time", "movs r5, #1; udiv r5, r4, r5"),
        ("division-time", "vmov s0, r4; vsqrt.f32 s0, s0"),
        ("value", "str r4, [sp]"),
    ],
)
def test_both_models_see_time_and_values(simulate, model, channel, line):
    timed = found(simulate, "eor r4, r2, r3; lsrs r5, r4, #1", line, model=model)
    assert {line for name, line in timed if name == channel} - {2} == {3}


def weight(words):
    return np.unpackbits(words.reshape(-1, 1).view(np.uint8), axis=1).sum(axis=1)


@pytest.mark.parametrize("count", [1, 31, 600])
def test_the_samples_are_exact(simulate, portable, count):
    source = function("f", "ldrd r2, r3, [r0]\nadd r2, r2, r3, lsl #4\nstrb r2, [r0, #5]\nbx lr")
    simulator = simulate(source, portable=portable)
    words = random_words(count, count, 2)
    traces, _ = collect(simulator, [words])
    a, b = words.T
    total, at = a + (b << 4), np.full(count, simulator.buffers[0], np.uint32)
    stored = b & np.uint32(0xFFFF00FF) | (total & 0xFF) << 8
    expected = [
        ("operand-a", at), ("address", at), ("value", a),
        ("read-bus", a), ("memory-bus", a), ("register-overwrite", a),
        ("address", at ^ at + 4), ("value", b),
        ("read-bus", a ^ b), ("memory-bus", a ^ b), ("register-overwrite", b),
        ("operand-a", at ^ a), ("operand-b", b), ("shifter", b << 4), ("value", total), ("result", total),
        ("register-overwrite", a ^ total),
        ("operand-a", a ^ at), ("operand-b", b ^ total), ("shifter", b << 4 ^ total),
        ("address", at + 4 ^ at + 5), ("value", total & 0xFF),
        ("write-bus", stored), ("memory-bus", b ^ stored), ("memory-overwrite", b ^ stored),
    ]  # fmt: skip
    layout = simulator.layout
    assert [layout.channels[c] for c in layout.channel[layout.order()]] == [
        *(name for name, _ in expected),
        "branch",
    ]
    assert np.array_equal(traces[:, :-1].T, [weight(value) for _, value in expected])


@pytest.mark.parametrize("noise", [0.05, 2.0, 900.0])
def test_noise_is_gaussian_and_independent(simulate, noise):
    source = function("f", "ldr r1, [r0]; tst r1, #15; beq 1f; .rept 20; eor r2, r1; .endr; 1: bx lr")
    words = random_words(0, 20_000, 2)
    clean, _ = collect(simulate(source), [words])
    simulator = simulate(source, noise=noise)
    noisy, _ = collect(simulator, [words])
    assert np.array_equal(np.isnan(noisy), np.isnan(clean))
    z = ((noisy / simulator.scale - clean) / noise).astype(np.float64)[~np.isnan(clean).any(axis=1)]
    margin = 5 / np.sqrt(z.size)
    assert abs(z.mean()) < margin
    assert abs(z.std() - 1) < margin + 0.001
    assert abs((z**4).mean() - 3) < 10 * margin + 0.01
    assert 4.3 < abs(z).max() < 6.4
    between_samples = np.corrcoef(z.T) - np.eye(z.shape[1])
    assert abs(between_samples).max() < 5.5 / np.sqrt(len(z))
    assert abs((z[1:] * z[:-1]).mean()) < margin
    energy = (z**2 - 1) / np.sqrt(2)
    assert abs(np.corrcoef(energy.T) - np.eye(z.shape[1])).max() < 7 / np.sqrt(len(z))
    assert abs(np.sqrt(len(z)) * z.mean(axis=0)).std() < 0.75  # a half-normal distribution has 0.6
    elsewhere, _ = collect(simulator, [words[700:1900]], 700)
    assert np.array_equal(elsewhere, noisy[700:1900], equal_nan=True)
    assert np.array_equal(
        collect(simulate(source, noise=noise, portable=True), [words])[0], noisy, equal_nan=True
    )
    assert not np.array_equal(
        collect(simulate(source, noise=noise, seed=1), [words])[0], noisy, equal_nan=True
    )
