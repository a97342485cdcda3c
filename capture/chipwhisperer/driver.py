"""The `Board` that measures: it checks every trace, and takes again what the equipment spoiled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...target import build
from ..batch import Batch, Sink
from ..board import Operation, Outcome, Words
from .faults import Fault
from .harness import LONGEST_WAIT, Harness, require_fit
from .history import Discard, History
from .scope import Scope, package
from .settings import Settings
from .station import Station, holds

Reference = Callable[[list[Words], list[Words]], NDArray[np.bool_]]
"""Given the inputs and the outputs of some executions, says which are right."""

_T = TypeVar("_T")

_TRIALS = 8
_FILL = 0.6  # of the ADC's range, at the gain that is chosen
_TAIL_CYCLES = 24  # for the trigger's edges and the ADC's pipeline
_MAX_EDGE_CYCLES = 16  # by which a pulse outlasts the target's own count of it
_SEGMENT_GAP_CYCLES = 100
_TILE_SAMPLES = 2**20


@dataclass(frozen=True)
class _Shot:
    """Some executions, one row each."""

    codes: NDArray[np.int16]
    cycles: NDArray[np.int64]
    outputs: Words


class ChipWhisperer:
    """Captures an operation of an image from `target.build`. Use it in a `with` block, from one thread.

    Entering connects, flashes if need be, and runs trials to find the operation's length and a gain.
    The trials use `examples`, which should be inputs of both classes, or else zeros.
    Samples are the ADC's codes, as int16.
    """

    def __init__(
        self,
        operation: Operation,
        hex: Path,
        settings: Settings | None = None,
        *,
        check: Reference | None = None,
        examples: Sequence[Words] | None = None,
    ) -> None:
        require_fit(operation)
        if operation.function not in build.operations(operation.elf):
            raise ValueError(
                f"{operation.elf.name} does not offer {operation.function} to a board: "
                "define it with HARNESS_OPERATION and link it with masklab's harness"
            )
        hex.stat()  # refuse a missing file before any equipment is touched
        self.operation = operation
        self.settings = settings or Settings()
        """Once entered, it has no choice left open: to resume a capture, pass it in again."""
        self.discards: list[Discard] = []
        self.history = History()
        """To resume a capture, put its earlier one here."""
        self.provenance: dict[str, str] = {}
        self._hex, self._check = hex, check
        self._image = build.identity(operation.elf)
        zeros = [np.zeros((_TRIALS, words), np.uint32) for words in operation.inputs]
        self._examples = self._records(zeros if examples is None else examples)[:_TRIALS]
        if not len(self._examples):
            raise ValueError("`examples` holds no inputs")
        self._station = Station(operation, self._image)
        self._cycles = 0  # that a trace covers
        self._first_length = 0  # in cycles, of the first example
        self._edge: float | None = None  # in samples: how much longer the scope sees each pulse
        self._ready = False

    def __enter__(self) -> Self:
        scope = self._station.open(self.settings)
        try:
            self.settings = replace(self.settings, serial_number=scope.serial_number)
            if self.settings.flash and not holds(scope, self._image):
                scope.program(self._hex)
            self._choose_length()
            self._choose_gain()
        except BaseException:
            self._station.close()
            raise
        self.provenance = {
            "scope": f"{scope.name} {scope.serial_number}, firmware {scope.firmware}",
            "chipwhisperer": package().__version__,
            "clock": f"{scope.hertz:.0f} Hz",
            "samples per cycle": str(self.samples_per_cycle),
            "ADC": f"{scope.model.bits} bits at {self.settings.gain_db:g} dB",
            "windows": str(len(self._windows(scope))),
            "randomness": "live" if self.settings.live_randomness else "from a tape",
            "image identity": self._image.hex(),
        }
        self._ready = True
        return self

    def __exit__(self, *_: object) -> None:
        self._ready = False
        self._station.close()

    @property
    def samples_per_cycle(self) -> int:
        return self.settings.samples_per_cycle

    @property
    def samples(self) -> int:
        """The length of every trace."""
        return self._cycles * self.samples_per_cycle

    def run(self, inputs: Sequence[Words], first: int, sink: Sink, *, masks: bool = True) -> Outcome:
        """Execute once for each row of the inputs. The sink gets only whole, checked traces, in order."""
        if not self._ready:
            raise ValueError("a ChipWhisperer runs only inside a `with` block")
        records = self._records(inputs)
        outputs = np.empty((len(records), sum(self.operation.outputs)), np.uint32)
        cycles = np.empty(len(records), np.int64)
        start = 0
        while start < len(records):
            stop = start + self._persist(self._group_size)
            shot = self._capture(records[start:stop], first + start, masks)
            outputs[start:stop], cycles[start:stop] = shot.outputs, shot.cycles
            self.history.cut += int((shot.cycles + _TAIL_CYCLES > self._cycles).sum())
            if masks:
                self.history.traces += len(shot.cycles)
                self.history.add_lengths(shot.cycles)
            for column in range(0, self.samples, _TILE_SAMPLES):
                tile = shot.codes[:, column : column + _TILE_SAMPLES]
                sink(Batch(first + start, np.arange(column, column + tile.shape[1]), tile))
            start = stop
        return Outcome(_split(outputs, self.operation.outputs), cycles)

    def doubts(self, order: int = 1) -> list[str]:
        """What keeps the traces so far from supporting a pass at this order, one sentence each."""
        doubts = self.history.doubts()
        if order > 1 and self.settings.live_randomness and self.provenance["windows"] != "1":
            doubts.append("The windows of a trace had different masks, so no test can combine their samples.")
        return doubts

    def addresses(self) -> NDArray[np.uint32]:
        """For each sample, the instruction that was probably executing, or 0 after the operation's end.

        It is an estimate from the simulator's count of cycles, and may be out by several instructions.
        """
        from .estimate import addresses_by_cycle

        by_cycle = addresses_by_cycle(
            self.operation, self._examples[:1], self._first_length, live=self.settings.live_randomness
        )[: self._cycles]
        return np.pad(by_cycle, (0, self._cycles - len(by_cycle))).repeat(self.samples_per_cycle)

    def _records(self, inputs: Sequence[Words]) -> Words:
        shapes = [array.shape for array in inputs]
        if not shapes or shapes != [(len(inputs[0]), words) for words in self.operation.inputs]:
            raise ValueError(f"the inputs must be rows of {self.operation.inputs} words, not {shapes}")
        return np.hstack(inputs, dtype=np.uint32)

    def _capture(self, records: Words, first: int, masks: bool) -> _Shot:
        """Shoot until each record has a sound trace."""
        count = len(records)
        sound = _Shot(
            np.empty((count, self.samples), np.int16),
            np.empty(count, np.int64),
            np.empty((count, sum(self.operation.outputs)), np.uint32),
        )
        pending = np.arange(count)

        def attempt(scope: Scope, harness: Harness) -> None:
            nonlocal pending
            try:
                shot = self._shoot(scope, harness, records[pending], self._windows(scope), masks)
            except Fault as fault:
                self.discards += [Discard(first + int(row), fault.cause, masks) for row in pending]
                raise
            wrong = ~self._right(records[pending], shot.outputs)
            clipped = (shot.codes.min(axis=1) == 0) | (shot.codes.max(axis=1) == 2**scope.model.bits - 1)
            spoiled = wrong | clipped
            sound.codes[pending], sound.cycles[pending] = shot.codes, shot.cycles
            sound.outputs[pending] = shot.outputs
            self.discards += [
                Discard(first + int(row), "wrong result" if is_wrong else "clipping", masks)
                for row, is_wrong in zip(pending[spoiled], wrong[spoiled], strict=True)
            ]
            if masks:
                self.history.clipped += int((clipped & ~wrong).sum())
            pending = pending[spoiled]
            if wrong.any():
                raise Fault("wrong result", f"trace {first + pending[0]} disagrees with the reference")
            if clipped.any():
                raise Fault("clipping", f"trace {first + pending[0]} clips at {self.settings.gain_db:g} dB")

        self._persist(attempt)
        return sound

    def _right(self, records: Words, outputs: Words) -> NDArray[np.bool_]:
        if self._check is None:
            return np.ones(len(records), bool)
        right = self._check(_split(records, self.operation.inputs), _split(outputs, self.operation.outputs))
        if np.shape(right) != (len(records),):
            raise ValueError("`check` must return one truth value for each execution")
        return np.asarray(right, bool)

    def _persist(self, action: Callable[[Scope, Harness], _T]) -> _T:
        return self._station.persist(self.settings, action)

    def _windows(self, scope: Scope) -> list[range]:
        """Equal parts of a trace, or nearly, that each fit the scope's buffer."""
        count = 1 if self.settings.stream else -(-self.samples // scope.buffer)
        return [range(self.samples * i // count, self.samples * (i + 1) // count) for i in range(count)]

    def _group_size(self, scope: Scope, harness: Harness) -> int:
        segments = scope.segment_buffer // self.samples - 1  # one is spare
        return max(1, min(segments, self.settings.segments, harness.capacity))

    def _shoot(
        self, scope: Scope, harness: Harness, records: Words, windows: list[range], masks: bool
    ) -> _Shot:
        """Run the records once for each window, every time on the same draws."""
        count = len(records)
        # A trigger must not come while the scope still fills the segment before.
        pause = self._cycles + _SEGMENT_GAP_CYCLES if count > 1 else 0
        cycles = count * (self._cycles + pause + 100 * harness.tape_words)
        seconds = math.ceil(1 + 4 * cycles / scope.hertz) if self._cycles else LONGEST_WAIT

        codes = []
        results: list[Words] = []
        for window in windows:
            harness.put(records)  # again, since an operation may work in place
            scope.arm(window, count + 1 if count > 1 else 1, seconds)
            harness.start(count, masks=masks, same_draws=bool(results), pause=pause)
            captured, seen = _collect(scope, harness, count, seconds)
            codes.append(captured)
            results.append(harness.get(count))
            self._compare_clocks(seen, results[-1][:, 0])
        scope.require_lock()

        lengths = np.array([result[:, 0] for result in results], np.int64)
        if self.settings.live_randomness:
            if masks and self._ready:
                self.history.add_lengths(lengths)
        elif any((result != results[0]).any() for result in results):
            raise Fault("wrong result", "the windows of one trace ended differently")
        return _Shot(np.hstack(codes), lengths.max(axis=0), results[0][:, 1:])

    def _compare_clocks(self, seen: int, cycles: Words) -> None:
        """Scope and target must agree on how long the trigger was high, or the trace is of something else."""
        counted = int(cycles.sum()) * self.samples_per_cycle
        edge = (seen - counted) / len(cycles)
        if self._edge is None and 0 <= edge <= _MAX_EDGE_CYCLES * self.samples_per_cycle:
            self._edge = edge
        # The scope rounds each pulse to whole samples, and the same doubt lies on the first pulse.
        if self._edge is None or abs(edge - self._edge) > 2:
            raise Fault(
                "trigger length",
                f"the scope saw the trigger for {seen:,} samples, the target for {counted:,}",
            )

    def _trials(self, windows: list[range]) -> list[_Shot]:
        """The first example with masks off, and then each with masks on."""

        def trial(row: int, masks: bool) -> _Shot:
            record = self._examples[row : row + 1]
            return self._persist(lambda scope, harness: self._shoot(scope, harness, record, windows, masks))

        return [trial(0, False), *(trial(row, True) for row in range(len(self._examples)))]

    def _choose_length(self) -> None:
        lengths = [int(shot.cycles[0]) for shot in self._trials([range(_TAIL_CYCLES * 4)])]
        _, *masked = lengths
        self._first_length = masked[0]
        needed = max(lengths) + _TAIL_CYCLES
        if self.settings.cycles is None:
            # An operation whose length varies may vary more than these few trials show.
            spare = needed // 4 if len(set(masked)) > 1 else 0
            self.settings = replace(self.settings, cycles=needed + spare)
        assert self.settings.cycles is not None
        if self.settings.cycles < needed:
            raise ValueError(f"`cycles` would cut the operation short: it must be at least {needed}")
        self._cycles = self.settings.cycles

    def _choose_gain(self) -> None:
        if self.settings.gain_db is not None:
            return
        model, windows = self._persist(lambda scope, _: (scope.model, self._windows(scope)))
        middle, gain = 2 ** (model.bits - 1), 25.0
        for _ in range(8):
            self.settings = replace(self.settings, gain_db=gain)
            self._persist(lambda scope, _: scope.set_gain(gain))  # noqa: B023 (it is called at once)
            peak = max(int(np.abs(shot.codes - middle).max()) for shot in self._trials(windows))
            step = -12.0 if peak >= middle - 1 else 20 * math.log10(_FILL * middle / max(peak, 1))
            wanted = float(np.clip(round(gain + step), *model.gains))
            if abs(step) < 1.5 or wanted == gain:
                return
            gain = wanted


def _collect(scope: Scope, harness: Harness, count: int, seconds: float) -> tuple[NDArray[np.int16], int]:
    """The codes of a run that has started, and for how many samples the scope saw its trigger."""
    if count == 1:
        captured = scope.collect()
        harness.finish(seconds)  # the target's complaint comes first: it explains a missing trigger
        seen = scope.trigger_samples()
    else:
        # One stray trigger would give every later trace its neighbour's inputs. A full scope ignores
        # triggers, so it has a spare segment, which is filled only once they have been counted.
        try:
            harness.finish(seconds)
            seen, triggers = scope.trigger_samples(), scope.triggers()
            harness.pulse()
        finally:
            captured = scope.collect()
        if triggers != count:
            raise Fault("trigger count", f"the scope saw {triggers} triggers for {count} executions")
    if isinstance(captured, Fault):
        raise captured
    return captured[:count], seen


def _split(rows: Words, sizes: tuple[int, ...]) -> list[Words]:
    return np.split(rows, np.cumsum(sizes, dtype=np.intp), axis=1)[:-1]
