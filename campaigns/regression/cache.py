"""The name under which a run's result is kept: a digest of everything that could change it."""

import inspect
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
from elftools.elf.elffile import ELFFile

from ...analysis import _kernels
from ...capture.simulator import Program, _engine
from ...target.build import cache_folder, digest
from ..definition.campaign import Campaign
from ..definition.firmware import Firmware
from ..fingerprints import of_files, of_inputs, of_lab

LIBRARIES = ("capstone", "numpy", "pyelftools", "scipy")


def cache_entry(campaign: Campaign, firmware: Firmware) -> Path:
    """Contents count and paths do not, so that checkouts and commits share their results."""
    target = msgspec.structs.replace(campaign.target, elf=None, build=None, directory=None)
    settings = msgspec.structs.asdict(campaign) | {"target": target, "classes": None}
    plugins = [
        (Path(reference).name, of_files(Path(reference.rpartition(":")[0]).parent.glob("*.py")))
        for reference in msgspec.structs.astuple(campaign.classes)
        if reference
    ]
    elf = firmware.operation.elf  # read anew each time: it may have been rebuilt during the run
    image = _image(elf, of_files([elf])), firmware.provenance["compiler"]
    return cache_folder() / "results" / digest((_lab(), image, settings, plugins, of_inputs(campaign)))


@cache
def _image(elf: Path, _contents: str) -> str:
    """All of an ELF but the names of its object files, which gcc draws at random for temporary ones."""
    program = Program(elf)
    with elf.open("rb") as file:
        parsed = ELFFile(file)
        debugging = [each.data() for each in parsed.iter_sections() if each.name.startswith(".debug")]
        symbols = [
            (symbol.name, symbol["st_value"], symbol["st_size"], symbol["st_info"]["type"])
            for table in parsed.iter_sections("SHT_SYMTAB")
            for symbol in table.iter_symbols()
            if symbol["st_info"]["type"] != "STT_FILE"
        ]
    return digest((program.segments, program.vectors, symbols, debugging))


@cache
def _lab() -> str:
    native = [Path(inspect.getfile(module)) for module in (_kernels, _engine)]
    return digest((of_lab(), of_files(native), platform.python_version(), *map(version, LIBRARIES)))
