"""Calls into a firmware image, many traces at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..batch import Batch, Sink
from ..board import Operation, Outcome, Words
from ..convention import Argument, Global, Input, Output, Returned, WordAt, by_pointers
from . import _engine as engine
from .layout import Layout
from .leakage import channels_of, longest_trace
from .memory import Memory
from .noise import quantiles, scale_for
from .peripherals import always_ready, rng_word_cycles
from .profile import FunctionCost, by_function, empty_tree
from .replacement import replacing
from .translator import translator_for

_PREPARE = "harness_prepare"
_NOISY_MISSING = -32768


@dataclass(frozen=True)
class Call:
    """A function and its arguments, each one word."""

    function: str
    arguments: Sequence[Argument] = ()


@dataclass(frozen=True)
class SimulatedOutcome(Outcome):
    """The counts cover all the calls of a trace, without those that prepare it."""

    instructions: NDArray[np.int64]
    random_words: NDArray[np.int64]
    stack_bytes: NDArray[np.int64]
    registers: Words
    """r0 to r14 after the last call."""

    @property
    def returned(self) -> Words:
        return self.registers[:, 0]


class _Workspace:
    """What one thread needs for a run."""

    def __init__(self, machine: engine.Machine) -> None:
        self.machine = machine
        self.varied = np.empty(engine.TILE_COLUMNS, np.int64), _aligned(engine.TILE_BYTES)
        self.uniform = np.empty(engine.TILE_COLUMNS, np.int64), np.empty(engine.TILE_COLUMNS, np.uint8)
        self.noisy = _aligned(engine.TILE_BYTES).view(np.int16)


def _aligned(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


def _words_around(place: Global, traces: int) -> tuple[int, int, Words]:
    """A buffer for the engine to fill with the words that hold these bytes."""
    words = -(-(place.address % 4 + place.size) // 4)
    return place.address & ~3, 4 * words, np.empty((traces, words), np.uint32)


def _bytes_within(place: Global, rows: Words) -> Words:
    if not (place.address | place.size) % 4:
        return rows
    own = rows.view(np.uint8)[:, place.address % 4 :][:, : place.size]
    return np.pad(own, ((0, 0), (0, -place.size % 4))).view(np.uint32)


class Simulator:
    """A board whose traces are simulated. Any number of threads may call `run` at once.

    `noise` is the standard deviation, in bits, of Gaussian noise on every sample. The RNG's words and the
    noise depend on nothing but `seed` and the trace's index. `portable` avoids AVX, with the same results.
    """

    def __init__(
        self,
        operation: Operation,
        *,
        model: str = "cortex-m4",
        noise: float = 0.0,
        seed: int = 0,
        max_instructions: int = 2 * 10**9,
        portable: bool = False,
    ) -> None:
        channels = channels_of(model)
        if not 0 <= seed < 1 << 64:
            raise ValueError(f"the seed must be between 0 and 2^64 - 1, not {seed}")
        if not 0 < max_instructions < 1 << 62:
            raise ValueError(f"the limit on instructions must be between 1 and 2^62, not {max_instructions}")
        self.operation = operation
        self.scale = scale_for(noise)
        """The units of a sample that make one bit."""
        self.dtype = np.dtype(np.int16 if noise else np.uint8)
        self.missing: int = _NOISY_MISSING if noise else engine.MISSING
        """The sample of a trace that skipped a column's instruction."""
        self.convention = operation.convention or by_pointers(len(operation.inputs), len(operation.outputs))
        self._translator = replacing(translator_for(operation.elf), self.convention.replaced)
        self._translate = partial(self._translator.translate, channels)
        self.program = self._translator.program
        self._seed, self._max_instructions, self._portable = seed, max_instructions, portable
        self._quantiles = quantiles(noise * self.scale) if noise else None
        self.layout = Layout(channels, self._translator.blocks)
        self._memory = Memory(self.program, [*operation.inputs, *operation.outputs])
        self.ram, self.stack_top = self._memory.ram, self._memory.stack_top
        self.has_harness = _PREPARE in self.program.symbols
        self._places = self._place_variables()
        self.buffers = [place.address for place in self._places]
        """The address of each input, and then of each output."""
        self._own_call = self._resolve(Call(operation.function, self.convention.arguments))
        self._init = [self._resolve(Call(name), measured=False) for name in self.convention.init]
        self._longest = {False: 0, True: 0}
        """The instructions of the longest execution that is known to end, untraced and traced."""
        self._idle: list[_Workspace] = []

    def _place_variables(self) -> list[Global]:
        places: list[Global] = []
        sizes = [*self.operation.inputs, *self.operation.outputs]
        for home, buffer, words in zip(self.convention.homes, self._memory.buffers, sizes, strict=True):
            address = places[home.index].address if isinstance(home, Input) else buffer
            places.append(home if isinstance(home, Global) else Global(address, 4 * words))
        return places

    def _word(self, argument: Argument) -> int:
        inputs = len(self.operation.inputs)
        if isinstance(argument, WordAt):
            return self._word(argument.address)
        if isinstance(argument, Input | Output):
            buffers = self.buffers[:inputs] if isinstance(argument, Input) else self.buffers[inputs:]
            if 0 <= argument.index < len(buffers):
                return buffers[argument.index] + argument.offset
        elif -(1 << 31) <= argument < 1 << 32:
            return int(argument)
        raise ValueError(f"{argument} is neither a word nor one of the operation's buffers")

    def _resolve(self, call: Call, *, measured: bool = True) -> tuple[int, bool, list[int], int]:
        symbols = self.program.symbols
        if call.function not in symbols:
            hint = "".join(f"; did you mean {name}?" for name in get_close_matches(call.function, symbols, 1))
            raise ValueError(f"{self.program.path} has no function {call.function!r}{hint}")
        fetched = sum(isinstance(argument, WordAt) << i for i, argument in enumerate(call.arguments))
        return symbols[call.function] | 1, measured, [*map(self._word, call.arguments)], fetched

    def run(
        self,
        inputs: Sequence[Words],
        first: int,
        sink: Sink | None,
        *,
        masks: bool = True,
        calls: Sequence[Call] | None = None,
        traces: int | None = None,
        inspect: Sequence[tuple[int, int]] = (),
    ) -> SimulatedOutcome:
        """Execute once for each row of the inputs, as traces `first`, `first + 1` and so on.

        Without a sink nothing is traced. `calls` replaces the operation's one call by several, which share
        each trace's memory. `traces` gives their number where there is no input to tell it. Each
        (address, words) in `inspect` is read after the calls, as one more output.
        """
        return self._run(inputs, first, sink, masks, calls, traces, inspect, None)

    def profile(
        self,
        inputs: Sequence[Words],
        first: int = 0,
        *,
        masks: bool = True,
        calls: Sequence[Call] | None = None,
    ) -> list[FunctionCost]:
        """The mean cycles of each function in the traces that `run` would make, the costliest first."""
        tree = empty_tree()
        traces = len(self._run(inputs, first, None, masks, calls, None, (), tree).cycles)
        return by_function(tree, self.program, traces)

    def _check(self, inputs: Sequence[Words], first: int, traces: int) -> None:
        expected = [(traces, words) for words in self.operation.inputs]
        if (shapes := [rows.shape for rows in inputs]) != expected:
            raise ValueError(f"{self.operation.function} takes inputs of the shapes {expected}, not {shapes}")
        if any(rows.dtype != np.uint32 for rows in inputs):
            raise ValueError("inputs must be arrays of uint32")
        if not 0 <= first < 1 << 63:
            raise ValueError(f"the first trace must be between 0 and 2^63 - 1, not {first}")

    def _tracing(self, workspace: _Workspace, sink: Sink) -> Any:
        varied_columns, clean = workspace.varied
        uniform_columns, uniform = workspace.uniform
        varied = clean if self._quantiles is None else workspace.noisy

        def deliver(first: int, traces: int, stride: int, count: int, incomplete: int) -> None:
            if stride:
                samples = varied[: count * stride].reshape(count, stride).T[:traces]
                sink(Batch(first, varied_columns[:count], samples, self.missing if incomplete else None))
            else:
                sink(
                    Batch(
                        first,
                        uniform_columns[:count],
                        np.ndarray((traces, count), np.uint8, uniform, 0, (0, 1)),
                    )
                )

        tiles = workspace.varied, workspace.uniform, workspace.noisy
        return self.layout.tree, deliver, *tiles, self._quantiles, self.scale

    def _run(
        self,
        inputs: Sequence[Words],
        first: int,
        sink: Sink | None,
        masks: bool,
        calls: Sequence[Call] | None,
        traces: int | None,
        inspect: Sequence[tuple[int, int]],
        profile: NDArray[Any] | None,
    ) -> SimulatedOutcome:
        traces = (len(inputs[0]) if inputs else 1) if traces is None else traces
        self._check(inputs, first, traces)
        resolved = [*self._init, *([self._own_call] if calls is None else map(self._resolve, calls))]
        if self.has_harness:
            resolved.insert(0, self._resolve(Call(_PREPARE, [0 if masks else 1]), measured=False))
        constant = None if masks else self.convention.masks_off_word
        if any(address % 4 or not 0 <= address < 1 << 32 for address, _ in inspect):
            raise ValueError("memory can be inspected at the address of a whole word only")
        written = [
            (place.address, place.size, np.ascontiguousarray(rows))
            for place, rows in zip(self._places, inputs, strict=False)
        ]
        places = [*self._places[len(inputs) :], *(Global(address, 4 * words) for address, words in inspect)]
        read = [_words_around(place, traces) for place in places]

        def poll(trace: int, instructions: int) -> None:
            """A trace that outlasts all before it runs alone first, where running away costs least."""
            traced = sink is not None
            if (traced or traces > 1) and instructions > 2 * self._longest[traced]:
                rows = [words[trace - first :][:1] for words in inputs]
                length = int(self.run(rows, trace, None, masks=masks, calls=calls, traces=1).instructions[0])
                if traced and length > (most := longest_trace(self.layout.channels)):
                    complaint = f"takes {length:,} instructions, and at most {most:,} can be traced"
                    raise self.program.error(complaint, None)
                self._longest[traced] = max(self._longest[traced], length, instructions)

        counters, registers = np.empty((4, traces), np.int64), np.empty((15, traces), np.uint32)
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(self._memory.machine(portable=self._portable))
        try:
            workspace.machine.run(
                self._translate, always_ready, poll, rng_word_cycles(self.program.symbols),
                -1 if constant is None else constant,
                self._seed, first, traces, self._max_instructions, resolved,
                written, read, counters, registers,
                None if sink is None else self._tracing(workspace, sink), profile,
            )  # fmt: skip
        except engine.Fault as fault:
            raise self.program.error(*fault.args) from None
        finally:
            self.layout.forget()
        self._idle.append(workspace)
        outputs = [_bytes_within(place, rows) for place, (_, _, rows) in zip(places, read, strict=True)]
        for index, home in enumerate(self.convention.homes[len(inputs) :]):
            if isinstance(home, Returned):
                outputs[index][:] = registers[: self.operation.outputs[index]].T
        cycles, instructions, random_words, stack_bytes = counters
        return SimulatedOutcome(outputs, cycles, instructions, random_words, stack_bytes, registers.T)
