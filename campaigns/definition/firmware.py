"""The firmware that a campaign runs, built or brought, and its provenance."""

import hashlib
import re
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ...capture.board import Operation
from ...target import build as builder
from ...target.build import FAMILIES, SOURCES, Config, Image
from ..git import git
from .calling import convention_of, require_functions
from .campaign import Campaign, Target
from .packing import size_in_words
from .spelling import WINDOWS_PATHS, portable_path


@dataclass(frozen=True)
class Firmware:
    operation: Operation
    image: Image | None
    """None for an evaluator's own ELF."""
    provenance: dict[str, str]


def builtin_operations(sources: Path = SOURCES) -> dict[str, str]:
    """Each built-in operation, and the set of operations that an image needs in order to offer it."""
    return _operations_in(sorted(sources.glob("harness/*")))


def _operations_in(paths: list[Path]) -> dict[str, str]:
    return {
        name: path.name.removesuffix("_operations.c")
        for path in paths
        if path.name.endswith("_operations.c")
        for name in re.findall(r"^HARNESS_OPERATION\((\w+)", path.read_text("utf-8", "replace"), re.MULTILINE)
    }


def firmware_of(campaign: Campaign) -> Firmware:
    target = campaign.target
    folder = Path(target.directory or SOURCES)
    if target.build:
        _run_build(target.build, folder)
    image = None if target.elf else _image(target, folder)
    elf = image.elf if image else Path(target.elf or "")
    if target.elf:
        require_functions(elf, target.function)
    inputs, outputs = (
        tuple(size_in_words(each, target) for each in variables)
        for variables in (campaign.input, campaign.output)
    )
    provenance = {
        "masklab": version("masklab"),
        "commit": _commit(folder if image else elf.parent),
        "function": target.function,
        "image sha256": hashlib.sha256(elf.read_bytes()).hexdigest(),
    }
    if image:
        provenance |= {"scheme": target.scheme, "compiler": image.compiler, "flags": image.flags}
    else:
        provenance |= {"image": elf.name, "compiler": _producers(elf)}
    convention = convention_of(campaign, elf) if campaign.beyond_pointers else None
    return Firmware(Operation(elf, target.function, inputs, outputs, convention), image, provenance)


def _image(target: Target, folder: Path) -> Image:
    if not target.sources:
        return builder.build(_config(target, builtin_operations(folder)), folder)
    paths = [folder / portable_path(name) for name in target.sources]
    added = {f"harness/{path.name}": path.read_bytes() for path in paths}
    if len(added) < len(paths) or any((SOURCES / name).exists() for name in added):
        raise ValueError("the files of `sources` need names that differ from each other's and the harness's")
    offered = _operations_in(paths)
    if target.function not in offered:
        raise ValueError(
            f"no file NAME_operations.c among `sources` has HARNESS_OPERATION({target.function}, …)"
        )
    return builder.build(_config(target, offered), added=added)


def _run_build(command: list[str], folder: Path) -> None:
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        last = "\n".join(done.stdout.splitlines()[-20:])
        line = shlex.join(command)
        shown = f"`{line}`" if line.isprintable() else f"{line!r} ({WINDOWS_PATHS})"
        raise ValueError(f"{shown} failed with status {done.returncode}:\n{last}".strip())


def _config(target: Target, offered: dict[str, str]) -> Config:
    if target.function not in offered:
        raise ValueError(
            f"`{target.function}` is not a built-in operation (see `masklab list`); "
            "for your own firmware, set `elf` in [target]"
        )
    family = next((name for name in FAMILIES if offered[target.function].startswith(name)), "mldsa")
    if target.scheme not in FAMILIES[family]:
        raise ValueError(f"`{target.function}` is for {', '.join(FAMILIES[family])}, not {target.scheme}")
    return Config(
        scheme=target.scheme,
        shares=target.shares,
        operations=(offered[target.function],),
        compiler=target.compiler,
        optimisation=target.optimisation,
        platform=target.platform,
        gadgets=target.gadgets,
        low_memory=target.low_memory,
    )


def _commit(folder: Path) -> str:
    """The commit of the repository that holds a folder, marked if the work tree differs from it."""
    if "site-packages" not in folder.parts:
        with suppress(ValueError, OSError):
            return git(folder, "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*").strip()
    return "unknown"


def _producers(elf: Path) -> str:
    """The compilers and their flags, as far as the debug information records them."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with elf.open("rb") as file:
            units = [unit.get_top_DIE().attributes for unit in ELFFile(file).get_dwarf_info().iter_CUs()]
    except (DWARFError, ELFError):
        return "unknown"
    producers = {unit["DW_AT_producer"].value for unit in units if "DW_AT_producer" in unit}
    return b"; ".join(sorted(producers)).decode(errors="replace") or "unknown"
