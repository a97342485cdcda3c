"""Instructions per CPU-second: the simulator with a t-test on every sample, beside Unicorn and Rainbow.

All three run the same gadget images on one thread. The peers get the best conditions that we could give them:
a generator in emulated code in place of the RNG's registers, and one emulated loop over all their traces.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import unicorn
from common import table
from rainbow import HammingWeight, TraceConfig
from rainbow.generics import rainbow_cortexm

from masklab.analysis.moments import Moments
from masklab.capture.board import Operation
from masklab.capture.simulator import Simulator
from masklab.target.build import Config, build

GOALS = {"Unicorn": 2, "Rainbow": 5000}
SECONDS = 1.0
BLOCK = 4096
Q = 8380417

# The name, the operation, the shares, and each input's words a share and each output's words.
WORKLOADS = [
    ("BtoAqDelta", "op_btoaq_delta", 2, [1], [2]),
    ("Decompose", "op_decompose", 2, [1], [1, 2]),
    ("Decompose", "op_decompose", 4, [1], [1, 4]),
    ("Zero test", "op_zero_test", 3, [1, 1], [1]),
    ("Keccak-f", "op_keccak", 2, [50], [100]),
]

DRIVER, STATE = 0x080F0000, 0x60080000
DATA = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
DRIVER_SOURCE = """
    .syntax unified; .thumb
    ldr r0, ={state}; ldr r4, [r0, #4]
1:  movs r0, #0; ldr r5, ={prepare}; blx r5
    {arguments}; ldr r5, ={operation}; blx r5
    subs r4, #1; bne 1b
    b 3f
    .ltorg
    .org 0x100
3:  nop; nop
    .org 0x200  @ rng_fill: a xorshift generator
    ldr r0, ={state}; ldr r3, [r0]; cbz r2, 5f
4:  eor r3, r3, r3, lsl #13; eor r3, r3, r3, lsr #17; eor r3, r3, r3, lsl #5; str r3, [r1], #4
    subs r2, #1; bne 4b
5:  str r3, [r0]; movs r0, #0; bx lr
"""


def rate(work):
    """The best of several timings of `work`, which returns how many instructions it executed."""
    work()
    best, deadline = 0, time.process_time() + SECONDS
    while (start := time.process_time()) < deadline:
        best = max(best, work() / (time.process_time() - start))
    return best


def simulated(operation, inputs, traces, *, tested, **options):
    simulator, moments = Simulator(operation, **options), Moments(order=1, groups=2)
    classes = np.random.default_rng(1).integers(0, 2, BLOCK, np.uint8)
    inputs, done = [rows[:traces] for rows in inputs], 0

    def test(batch):
        labels = classes[batch.first - done :][: len(batch.samples)]
        moments.update(batch.samples, labels, batch.columns, batch.missing)

    def work():
        nonlocal done
        done += traces
        return simulator.run(inputs, done, test if tested else None).instructions.sum()

    return rate(work)


class Peer:
    """A Unicorn engine, set up to run an operation again and again."""

    def __init__(self, core, simulator, inputs):
        self.core, symbols = core, simulator.program.symbols
        for start, size in ((0x08000000, 1 << 20), (0x20000000, 1 << 17), (0x60000000, 1 << 20)):
            core.mem_map(start, size, unicorn.UC_PROT_ALL if start == 0x08000000 else DATA)
        for start in (0x40023000, 0x50060000):
            core.mem_map(start, 1 << 12)
        for segment in simulator.program.segments:
            core.mem_write(segment.address, segment.data)
        for address, rows in zip(simulator.buffers, inputs, strict=False):
            core.mem_write(address, rows[0].tobytes())
        source = DRIVER_SOURCE.format(
            state=STATE,
            prepare=symbols["harness_prepare"] | 1,
            operation=symbols[simulator.operation.function] | 1,
            arguments="; ".join(f"ldr r{i}, ={address}" for i, address in enumerate(simulator.buffers)),
        )
        code = assemble(source)
        core.mem_write(DRIVER, code)
        core.mem_write(symbols["rng_fill"], code[0x200:])

    def run(self, traces):
        self.core.mem_write(STATE, np.array([0x9E3779B9, traces], "<u4").tobytes())
        self.core.reg_write(unicorn.arm_const.UC_ARM_REG_SP, 0x20020000)
        self.core.emu_start(DRIVER | 1, DRIVER + 0x100)


def assemble(source):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["arm-none-eabi-as", "-mcpu=cortex-m4"], input=source.encode(), cwd=folder, check=True)
        subprocess.run(["arm-none-eabi-objcopy", "-Obinary", "a.out"], cwd=folder, check=True)
        return Path(folder, "a.out").read_bytes()


def cortex_m4():
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    core.ctl_set_cpu_model(unicorn.arm_const.UC_CPU_ARM_CORTEX_M4)
    return core


def peer_rates(simulator, inputs, length):
    counting, executed = Peer(cortex_m4(), simulator, inputs), []
    counting.core.hook_add(unicorn.UC_HOOK_CODE, lambda *_: executed.append(None))
    traces = max(1, 20_000 // length)
    counting.run(traces)
    untraced = Peer(cortex_m4(), simulator, inputs)
    rainbow = rainbow_cortexm(
        trace_config=TraceConfig(register=HammingWeight(), ignored_registers={"itstate"})
    )
    rainbow.setup()
    traced = Peer(rainbow.emu, simulator, inputs)

    def run_unicorn():
        untraced.run(200 * traces)
        return 200 * len(executed)

    def run_rainbow():
        rainbow.trace.clear()
        traced.run(traces)
        assert len(rainbow.trace) > len(executed) // 4
        return len(executed)

    return {"Unicorn": rate(run_unicorn), "Rainbow": rate(run_rainbow)}


def rows():
    for name, function, shares, input_words, outputs in WORKLOADS:
        elf = build(Config(shares=shares)).elf
        operation = Operation(elf, function, tuple(words * shares for words in input_words), tuple(outputs))
        inputs = [
            np.random.default_rng(0).integers(0, Q, (BLOCK, words), np.uint32) for words in operation.inputs
        ]
        simulator = Simulator(operation)
        lengths = simulator.run(inputs, 0, None).instructions
        length = int(np.median(lengths))
        traces = BLOCK if length < 20_000 else BLOCK // 4
        ours = simulated(operation, inputs, traces, tested=True)
        peers = peer_rates(simulator, inputs, length)
        others = [
            simulated(operation, inputs, traces, tested=True, noise=1.0),
            simulated(operation, inputs, traces, tested=True, portable=True),
            simulated(operation, inputs, traces, tested=False),
            simulated(operation, inputs, 1, tested=False),
        ]
        cells = [name, shares, f"{length:,}", f"{np.mean(lengths != length):.1%}", f"{ours / 1e6:,.0f}"]
        cells += [f"{speed / 1e6:.3g}" for speed in peers.values()]
        cells += [f"{ours / peers[peer]:,.{int(goal < 100)}f}" for peer, goal in GOALS.items()]
        cells += [f"{speed / 1e6:,.0f}" for speed in others]
        yield cells


def main():
    columns = [
        "Gadget",
        "Shares",
        "Instructions a trace",
        "Traces off the common path",
        "Traced and t-tested",
    ]
    columns += [f"{peer} ({what})" for peer, what in (("Unicorn", "untraced"), ("Rainbow", "traced"))]
    columns += [f"× {peer} (goal {goal:,})" for peer, goal in GOALS.items()]
    columns += ["With noise", "Without AVX2", "Untraced", "Untraced, one trace"]
    print("Millions of instructions per CPU-second, under `cortex-m4`.\n")
    table(" | ".join(columns), rows())


if __name__ == "__main__":
    main()
