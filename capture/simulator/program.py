"""A firmware image: its memory, symbols, disassembly and source lines."""

import io
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import capstone
import numpy as np
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from .source import Location, Sources, as_text

MAX_FILE_BYTES = 256 << 20
MAX_SEGMENT_BYTES = 32 << 20
MAX_HEADERS = 1 << 12
"""Of segments, and of sections."""
MAX_SYMBOLS = 1 << 20
MAX_NAME_BYTES = 1 << 10
"""A longer name is cut."""
NAMED_CALLERS = 4

# By Tag_CPU_arch of the Arm ABI's build attributes.
_ARMV7, _ARMV7E_M = 10, 13
_OTHER_M_CORES = {
    _ARMV7: "Cortex-M3, whose long multiplies take a time that depends on their operands",
    **dict.fromkeys((11, 12), "Cortex-M0 or M0+"),
    **dict.fromkeys((16, 17, 21), "core of ARMv8-M"),
}

_SYMBOL = np.dtype("u4, u4, u4, u1, u1, u2").newbyteorder("<")
_UNTYPED, _OBJECT, _FUNCTION = range(3)


class FirmwareError(ValueError):
    """The firmware did something that the chip, or the simulator, cannot do."""


@dataclass(frozen=True)
class Segment:
    """Memory as it is once start-up code has run. `data` is also stored at `load_address`."""

    address: int
    load_address: int
    size: int
    data: bytes
    writable: bool
    executable: bool


def read_image(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
        raise ValueError(f"{path} is not a plain file of at most {MAX_FILE_BYTES >> 20} MiB")
    return path.read_bytes()


def is_it(encoding: bytes) -> bool:
    return len(encoding) == 2 and encoding[1] == 0xBF and encoding[0] & 0xF != 0


class Program:
    """A linked ELF file for a Cortex-M3 or M4. Safe to share between threads."""

    def __init__(self, elf: Path | str) -> None:
        self.path = Path(elf)
        self.segments: list[Segment] = []
        self.symbols: dict[str, int] = {}
        """Addresses by name, without the Thumb bit. A global symbol wins over a local one."""
        self.sizes: dict[str, int] = {}
        """In bytes, or 0 where assembly gave none."""
        self.ambiguous: set[str] = set()
        """The names that stand for several addresses, as static ones may."""
        self.caveats: list[str] = []
        """What a reader of its results should know."""
        self._functions: list[tuple[int, int, str]] = []
        self._labels: list[tuple[int, str]] = []
        self._locations: dict[int, Location] = {}
        self._texts: dict[int, str] = {}
        self._lock = threading.Lock()
        self._capstone = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
        content = read_image(self.path)
        with self._parsing():
            if not content.startswith(b"\x7fELF"):
                raise ValueError("it does not start as one; a .bin or .hex file has no symbols")
            if int.from_bytes(content[32:36], "little") >= len(content) and content[4:6] == b"\1\1":
                raise ValueError("it is truncated")
            self._elf = ELFFile(io.BytesIO(content))
            self._read_segments(content)
            self._read_sections(content)
            self._check_core()

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # on a damaged file, pyelftools raises errors of every kind
            raise ValueError(
                f"{self.path} is not a usable Cortex-M ELF file: {as_text(str(error))}"
            ) from error

    def _read_segments(self, content: bytes) -> None:
        elf = self._elf
        if (elf["e_machine"], elf.elfclass, elf.little_endian) != ("EM_ARM", 32, True):
            raise ValueError("it is not for little-endian 32-bit Arm")
        if elf["e_type"] != "ET_EXEC":
            raise ValueError("it is not a linked executable: link it, without -shared, -pie or -r")
        if max(elf.num_segments(), elf.num_sections()) > MAX_HEADERS:
            raise ValueError(f"it has over {MAX_HEADERS:,} segments or sections")
        if elf["e_shoff"] + elf.num_sections() * elf["e_shentsize"] > len(content):
            raise ValueError("it is truncated")
        room = MAX_SEGMENT_BYTES
        for segment in elf.iter_segments("PT_LOAD"):
            address, load_address, size = segment["p_vaddr"], segment["p_paddr"], segment["p_memsz"]
            data = content[segment["p_offset"] : segment["p_offset"] + segment["p_filesz"]]
            if len(data) != segment["p_filesz"] or len(data) > size:
                raise ValueError("it is truncated")
            if (room := room - size) < 0 or max(address + size, load_address + len(data)) > 0xE0000000:
                raise ValueError(
                    f"its segments exceed {MAX_SEGMENT_BYTES >> 20} MiB or reach the system region"
                )
            if size:
                writable, executable = (
                    bool(segment["p_flags"] & flag) for flag in (P_FLAGS.PF_W, P_FLAGS.PF_X)
                )
                self.segments.append(Segment(address, load_address, size, data, writable, executable))

    def _read_sections(self, content: bytes) -> None:
        sections = list(self._elf.iter_sections())
        stored = (
            s for s in sections if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s["sh_type"] == "SHT_PROGBITS"
        )
        self._start: int = min((section["sh_addr"] for section in stored), default=0)
        tables = [section for section in sections if section["sh_type"] == "SHT_SYMTAB"]
        if not tables:
            raise ValueError("it is stripped, so its functions cannot be found: link it without -s")
        if sum(table["sh_size"] for table in tables) > MAX_SYMBOLS * _SYMBOL.itemsize:
            raise ValueError(f"it has over {MAX_SYMBOLS:,} symbols")
        for table in tables:
            names = sections[table["sh_link"]]["sh_offset"]
            # pyelftools takes a hundred times as long over the same records.
            entries = np.frombuffer(
                content, _SYMBOL, table["sh_size"] // _SYMBOL.itemsize, table["sh_offset"]
            )
            for offset, address, size, info, _, section in entries.tolist():
                name = as_text(content[names + offset : names + offset + MAX_NAME_BYTES].partition(b"\0")[0])
                kind = info & 0xF
                if not section or not name or name.startswith("$") or kind > _FUNCTION:
                    continue
                address &= ~(kind == _FUNCTION)
                if self.symbols.get(name, address) != address:
                    self.ambiguous.add(name)
                self.symbols[name], self.sizes[name] = address, size
                if kind == _FUNCTION and size:
                    self._functions.append((address, address + size, name))
                if kind != _OBJECT:
                    self._labels.append((address, name))
        self._functions.sort()
        self._labels.sort()

    def _check_core(self) -> None:
        tags = {}
        with suppress(
            Exception
        ):  # the attributes are optional, and pyelftools stops at a tag that is new to it
            for section in self._elf.iter_sections("SHT_ARM_ATTRIBUTES"):
                (vendor, *_) = islice(section.iter_subsections(), 1)
                for attribute in islice(next(vendor.iter_subsubsections()).iter_attributes(), 64):
                    tags[attribute.tag] = attribute.value
        architecture, profile = tags.get("TAG_CPU_ARCH", _ARMV7E_M), tags.get("TAG_CPU_ARCH_PROFILE", 0)
        if architecture not in (_ARMV7E_M, *_OTHER_M_CORES) or profile not in (0, ord("M")):
            raise ValueError(
                "it is built for another kind of core: compile and link with -mcpu=cortex-m4 -mthumb"
            )
        if core := _OTHER_M_CORES.get(architecture):
            self.caveats.append(f"The image is built for a {core}. It was simulated on a Cortex-M4.")

    def code(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of an executable segment."""
        for segment in self.segments:
            if segment.executable and 0 <= (offset := address - segment.address) < len(segment.data):
                return segment.data[offset : offset + size]
        return b""

    @cached_property
    def vectors(self) -> tuple[int, int] | None:
        """The initial stack pointer and the reset handler, if the image starts with a vector table."""
        for segment in self.segments:
            if 0 <= (offset := self._start - segment.address) <= len(segment.data) - 8:
                stack, reset = np.frombuffer(segment.data, "<u4", 2, offset).tolist()
                if (
                    stack % 4 == 0
                    and 0x10000000 < stack <= 0x40000000
                    and reset & 1
                    and self.code(reset - 1, 2)
                ):
                    return stack, reset
        return None

    def encoding(self, address: int) -> bytes:
        """The two or four bytes of the instruction at an address, or none if there is no code."""
        code = self.code(address, 4)
        size = 4 if code[1:2] >= b"\xe8" else 2
        return code[:size] if len(code) >= size else b""

    def decode(self, address: int) -> tuple[str, str]:
        """The mnemonic and the operands of an instruction, as it reads outside an IT block."""
        encoding = self.encoding(address)
        with self._lock:
            # Capstone remembers an IT instruction from call to call, so let it use up the block.
            padding = b"\x00\xbf" * 4 if is_it(encoding) else b""
            for _, _, mnemonic, operands in list(self._capstone.disasm_lite(encoding + padding, address)):
                return mnemonic, operands
        return ".inst", "0x" + (encoding[1::-1] + encoding[:1:-1]).hex()

    def disassemble(self, address: int) -> str:
        """The instruction at an address, as text."""
        if address not in self._texts:
            self._texts.update(self.listing(address, 0, 32))  # those after it are usually asked for next
        return self._texts.get(address) or " ".join(self.decode(address)).strip()

    def listing(self, address: int, before: int = 4, after: int = 4) -> list[tuple[int, str]]:
        """The instruction at an address and its neighbours within the function, with their addresses."""
        start, end, _ = self._extent(address)
        lines = self._sweep(
            max(start, address - 4 * (before + 8)), address, min(end, address + 4 * after + 4)
        )
        index = next((i for i, (at, _) in enumerate(lines) if at == address), None)
        return [] if index is None else lines[max(index - before, 0) : index + after + 1]

    def _sweep(self, start: int, address: int, end: int) -> list[tuple[int, str]]:
        """Disassemble from the earliest point that falls into step with the instruction at `address`."""
        for at in range(start, address + 1, 2):
            with self._lock:
                code = self.code(at, max(end, address + 4) - at)
                lines = [
                    (line[0], f"{line[2]} {line[3]}".strip()) for line in self._capstone.disasm_lite(code, at)
                ]
                list(self._capstone.disasm_lite(b"\x00\xbf" * 4, 0))
            if any(line[0] == address for line in lines):
                return lines
        return []

    def _extent(self, address: int) -> tuple[int, int, str]:
        index = bisect_right(self._functions, address, key=lambda function: function[0])
        if index and address < self._functions[index - 1][1]:
            return self._functions[index - 1]
        index = bisect_right(self._labels, address, key=lambda label: label[0])
        if index and self.code(self._labels[index - 1][0], 2):
            start, name = self._labels[index - 1]
            return start, self._labels[index][0] if index < len(self._labels) else 1 << 32, name
        return address, 1 << 32, f"0x{address:08x}"

    def function_at(self, address: int) -> str:
        """The symbol that covers an address, without a compiler's suffix such as `.part.0`."""
        name = self._extent(address)[2]
        return name.partition(".")[0] or name

    @cached_property
    def _sources(self) -> Sources | None:
        if not self._elf.get_section_by_name(".debug_info"):
            return None
        with suppress(Exception):
            if sum(section.data_size for section in self._elf.iter_sections()) <= 4 * MAX_FILE_BYTES:
                dwarf = self._elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
                return Sources(dwarf, function_at_zero=any(not start for start, *_ in self._functions))
        return None

    def locate(self, address: int) -> Location:
        """The innermost function, the file and the line of an instruction, as far as they can be read."""
        address = int(address)
        with self._lock:
            if address not in self._locations:
                function, found = self.function_at(address), None
                with suppress(Exception):  # damaged debug information must not cost a verdict
                    found = self._sources.locate(address, function) if self._sources else None
                self._locations[address] = found or Location(function)
            return self._locations[address]

    def error(self, complaint: str, address: int | None, callers: Sequence[int] = ()) -> FirmwareError:
        """An error that names the instruction to blame, if there is one."""
        if address is None:
            return FirmwareError(f"{self.path.name} {complaint}")
        what = f"`{self.disassemble(address)}`" if self.encoding(address) else "The program"
        path = [f"; called from {self.locate(site)}" for site in dict.fromkeys(callers)][:NAMED_CALLERS]
        return FirmwareError(
            f"{what} at 0x{address:08x} in {self.locate(address)} {complaint}{''.join(path)}"
        )
