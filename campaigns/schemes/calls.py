"""One call of a scheme's operation on the simulated target, and what it took."""

import functools
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import InitVar, dataclass, field
from enum import IntEnum

import numpy as np
from elftools.elf.elffile import ELFFile

from ...capture.board import EquipmentError, Operation, Words
from ...capture.simulator import FunctionCost, Simulator
from ...target.build import Config, build


class Refusal(IntEnum):
    """The statuses of masklab.h that the inputs can cause. Any other is the target's failure."""

    BAD_KEY = 2
    BAD_SIGNATURE = 3
    TOO_MANY_ATTEMPTS = 6


@dataclass(frozen=True)
class Cost:
    """What a call took on the simulated target."""

    cycles: int
    instructions: int
    ram_bytes: int
    """Stack and static data, with the keys and the signature. The message, which can stream, is left out."""
    random_words: int
    profiler: InitVar[Callable[[], list[FunctionCost]]] = list

    def __post_init__(self, profiler: Callable[[], list[FunctionCost]]) -> None:
        vars(self)["_profiler"] = profiler  # no field, so that `asdict` has the counts alone

    def profile(self) -> list[FunctionCost]:
        """Run the very same call again, for its cycles by function."""
        return list(vars(self)["_profiler"]())


@dataclass(frozen=True)
class KeyPair:
    key: bytes = field(repr=False)
    public_key: bytes
    cost: Cost


@dataclass(frozen=True)
class Signed:
    signature: bytes
    attempts: int
    cost: Cost
    """It includes importing the key's shares."""


@dataclass(frozen=True)
class Verified:
    valid: bool
    cost: Cost


def share(secret: bytes, shares: int) -> bytes:
    """Boolean shares, one after another."""
    masks = secrets.token_bytes((shares - 1) * len(secret))
    return recombine(secret + masks, shares) + masks


def recombine(sharing: bytes, shares: int) -> bytes:
    return bytes(np.bitwise_xor.reduce(np.frombuffer(sharing, np.uint8).reshape(shares, -1)))


def _words(data: bytes) -> Words:
    """One trace's input, padded so that similar messages can share a simulator."""
    return np.frombuffer(data + bytes(1024 - len(data) % 1024), "<u4")[None]


@functools.lru_cache(maxsize=4)
def _simulator(operation: Operation) -> tuple[Simulator, int]:
    """Decoding an image takes longer than signing, so it is kept, with the size of its static data."""
    with operation.elf.open("rb") as file:
        static = sum(
            each["sh_size"] for each in ELFFile(file).iter_sections() if each.name in (".data", ".bss")
        )
    return Simulator(operation, seed=secrets.randbits(64), max_instructions=10**12), static


def call(
    config: Config,
    function: str,
    inputs: Sequence[bytes],
    outputs: Sequence[int],
    request: bytes | None = None,
    expected: Collection[Refusal] = (),
) -> tuple[list[bytes], int, Cost]:
    """Run an operation that ends with a status, zero or `expected`. Returns its other outputs first.

    `outputs` has their sizes in bytes. `request` goes before the inputs, and does not count as RAM.
    """
    rows = [_words(each) for each in ([request] if request else []) + list(inputs)]
    lengths = tuple(row.size for row in rows), (*((size + 3) // 4 for size in outputs), 1)
    simulator, static = _simulator(Operation(build(config).elf, function, *lengths))
    trace = secrets.randbits(62)  # its index selects the RNG's stream
    outcome = simulator.run(rows, trace, None)
    status = int(outcome.outputs[-1][0, 0])
    if status and status not in expected:
        raise EquipmentError(f"{function} failed on the target with status {status} of masklab.h")
    ram = int(outcome.stack_bytes[0]) + static + sum(map(len, inputs)) + sum(outputs)
    counts = int(outcome.cycles[0]), int(outcome.instructions[0]), ram, int(outcome.random_words[0])
    cost = Cost(*counts, functools.partial(simulator.profile, rows, trace))
    results = [words.tobytes()[:size] for words, size in zip(outcome.outputs, outputs, strict=False)]
    return results, status, cost
