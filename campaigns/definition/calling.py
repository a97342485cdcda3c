"""From a campaign's tables to the way its function is called, by Arm's procedure call standard."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...capture import convention
from ...capture.convention import Argument, Convention, Global, Home, Returned, WordAt
from ...capture.simulator import Program
from ...capture.simulator.translator import translator_for
from .campaign import Campaign, Target, Variable
from .packing import offsets, size_in_bytes
from .prototypes import generator_of
from .spelling import did_you_mean

MAX_ARGUMENT_WORDS = 64
_PASSED = ("pointer", "pointers", "value")

Buffer = convention.Input | convention.Output


def convention_of(campaign: Campaign, elf: Path) -> Convention:
    target, program = campaign.target, translator_for(elf).program
    replaced = tuple(map(generator_of, target.rng))
    require_functions(elf, *target.init, *(each.function for each in replaced))

    words: list[Argument] = []
    for argument in _arguments(campaign, program):
        words += [0] * (len(words) % len(argument))  # 64 bits start at an even word
        words += argument
        if len(words) > MAX_ARGUMENT_WORDS:
            raise ValueError(f"the arguments of `{target.function}` take over {MAX_ARGUMENT_WORDS} words")
    homes = tuple(_home(each, campaign, program) for each in (*campaign.input, *campaign.output))
    return Convention(tuple(words), homes, tuple(target.init), replaced)


def require_functions(elf: Path, *names: str) -> None:
    program = translator_for(elf).program
    for name in names:
        if not program.encoding(_address(program, name)):
            raise ValueError(f"`{name}` of {elf.name} is not a function")


def _address(program: Program, name: str) -> int:
    if name not in program.symbols:
        advice = did_you_mean(name, list(program.symbols)) or "; the compiler may have inlined or dropped it"
        raise ValueError(f"{program.path.name} has no symbol `{name}`{advice}")
    if name in program.ambiguous:
        raise ValueError(
            f"several files of {program.path.name} define `{name}`: rename the one that you mean"
        )
    return program.symbols[name]


def _arguments(campaign: Campaign, program: Program) -> Iterator[list[Argument]]:
    """The one or two words of each of the function's arguments."""
    target = campaign.target
    variables: list[tuple[Variable, Buffer]] = [
        *((each, convention.Input(index)) for index, each in enumerate(campaign.input)),
        *((each, convention.Output(index)) for index, each in enumerate(campaign.output)),
    ]
    passed = [(each, buffer) for each, buffer in variables if each.via in _PASSED]
    if target.arguments is None:
        for each, buffer in passed:
            yield from _passing(each, buffer, target, None)
        return

    by_name = {each.name: (each, buffer) for each, buffer in passed}
    if len(by_name) < len(passed):
        raise ValueError('an input and an output have one name: rename one, or set via = "in-place"')
    unpassed = {(each.name, share) for each, _ in passed for share in range(each.shares(target))}
    for entry in target.arguments:
        if isinstance(entry, int):
            if not -(2**31) <= entry < 2**32:
                raise ValueError(f"the argument {entry} does not fit a word: make it an input of 64 bits")
            yield [entry]
        elif entry.startswith("&"):
            yield [_address(program, entry[1:])]
        else:
            indexed = re.fullmatch(r"(.*)\[(\d+)]", entry)
            name, share = (indexed[1], int(indexed[2])) if indexed else (entry, None)
            if name not in by_name:
                raise ValueError(f"`arguments` has `{name}`, which is not one of {', '.join(by_name)}")
            yield from _passing(*by_name[name], target, share)
            unpassed = {each for each in unpassed if each[0] != name or share not in (None, each[1])}
    if unpassed:
        raise ValueError("`arguments` leaves out `{}`, or its share {}".format(*min(unpassed)))


def _passing(each: Variable, buffer: Buffer, target: Target, share: int | None) -> list[list[Argument]]:
    places = offsets(each, target)
    if share is not None:
        if each.via == "pointer" or share >= len(places):
            raise ValueError(
                f'`{each.name}[{share}]` needs a share of that number, and via = "pointers" or "value"'
            )
        places = places[share : share + 1]
    if each.via == "value":
        words = range(0, each.dtype.itemsize, 4)
        return [
            [WordAt(convention.Input(buffer.index, start + word)) for word in words]
            for start in sorted(places.ravel().tolist())
        ]
    starts = places[:, 0].tolist() if each.via == "pointers" else [0]
    return [[type(buffer)(buffer.index, start)] for start in starts]


def _home(each: Variable, campaign: Campaign, program: Program) -> Home:
    size = size_in_bytes(each, campaign.target)
    if each.via == "global":
        return _global(each, size, program)
    if each.via == "return":
        if size > 8 or sum(output.via == "return" for output in campaign.output) > 1:
            raise ValueError(
                f"`{each.name}` cannot be returned: a function returns one value of up to 64 bits. "
                "A larger structure is an output whose pointer comes first in `arguments`"
            )
        return Returned()
    if each.via == "in-place":
        for index, other in enumerate(campaign.input):
            if (other.name, other.via) == (each.name, "pointer") and size <= size_in_bytes(
                other, campaign.target
            ):
                return convention.Input(index)
        raise ValueError(f"in-place `{each.name}` needs an input of that name, by pointer, and no smaller")
    return None


def _global(each: Variable, size: int, program: Program) -> Global:
    address = _address(program, each.name)
    if (actual := program.sizes[each.name]) not in (0, size):
        raise ValueError(
            f"`{each.name}` has {actual:,} bytes in {program.path.name} and {size:,} in the campaign: "
            "correct `type`, `words` or `shares`"
        )
    if not any(s.writable and s.address <= address <= s.address + s.size - size for s in program.segments):
        raise ValueError(f"`{each.name}` of {program.path.name} is not a variable in RAM")
    return Global(address, size)
