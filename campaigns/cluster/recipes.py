"""What a worker needs in order to make the same source of traces, and to be sure that it has."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol
from uuid import UUID, uuid4

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...capture.files import open_traces
from ...capture.simulator.charts import erase
from ...target.build import cache_folder, digest
from ..definition.campaign import Campaign, Classes
from ..definition.firmware import Firmware
from ..fingerprints import of_inputs, of_rows
from ..sources.bench import Bench
from ..sources.processing import Processing
from ..sources.source import Source
from ..sources.stored import StoredTraces

_idle = threading.local()
"""The bench of each thread's last task, by its run."""


class Recipe(Protocol):
    def open(self) -> AbstractContextManager[Source]: ...


def recipe_of(source: Source) -> Recipe:
    if isinstance(source, StoredTraces):
        classes = source.given_groups
        return Reading(source.path.absolute(), classes, source.processing, of_rows(source.file))
    if type(source) is not Bench:
        raise ValueError("a cluster cannot capture from a board: capture to a file, and test that")
    campaign, elf = source.campaign, source.firmware.operation.elf
    files = {f"firmware/{elf.name}": elf.read_bytes()}
    plugins = {role: Path(named) for role, named in msgspec.structs.asdict(campaign.classes).items() if named}
    for role, named in plugins.items():
        files |= {f"{role}/{path.name}": path.read_bytes() for path in named.parent.glob("*.py")}
    named_anew = {role: f"{role}/{named.name}" for role, named in plugins.items()}
    return Simulation(campaign, source.firmware, files, named_anew, of_inputs(campaign))


@dataclass(frozen=True)
class Simulation:
    """It carries the image and the campaign's Python files, so a worker needs no toolchain or checkout."""

    campaign: Campaign
    firmware: Firmware
    files: dict[str, bytes]
    plugins: dict[str, str]
    inputs: str
    run: UUID = field(default_factory=uuid4)

    @contextmanager
    def open(self) -> Iterator[Source]:
        bench = vars(_idle).pop("benches", {}).get(self.run) or self._bench()
        yield bench
        erase(bench.simulator)
        _idle.benches = {self.run: bench}

    def _bench(self) -> Bench:
        folder = _unpacked(self.files)
        classes = Classes(**{role: str(folder / named) for role, named in self.plugins.items()})
        campaign = msgspec.structs.replace(self.campaign, classes=classes)
        if of_inputs(campaign) != self.inputs:
            raise ValueError(
                "a worker draws other inputs than this machine: the generator must depend on nothing but "
                "its arguments and the Python files beside it, and numpy must have the same version"
            )
        operation = self.firmware.operation
        operation = replace(operation, elf=folder / "firmware" / operation.elf.name)
        return Bench(campaign, replace(self.firmware, operation=operation))


@dataclass(frozen=True)
class Reading:
    """Each worker reads its traces from the same path."""

    path: Path
    groups: NDArray[np.generic] | None
    processing: Processing
    rows: str

    @contextmanager
    def open(self) -> Iterator[Source]:
        if not self.path.exists():
            raise ValueError(f"a worker has no {self.path}: put the file where all machines see it")
        with open_traces(self.path) as file:
            source = StoredTraces(file, self.path, 1, self.groups, self.processing)
            if of_rows(source.file) != self.rows:
                raise ValueError(f"{self.path} holds other traces on a worker than on this machine")
            yield source


def _unpacked(files: dict[str, bytes]) -> Path:
    """A folder of the cache with these files. Its name recurs, so a process decodes an image once."""
    folder = cache_folder() / "images" / digest(files)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            for name, content in files.items():
                (path := Path(staging, "files", name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            with suppress(OSError):  # another worker of this machine came first
                Path(staging, "files").rename(folder)
    os.utime(folder)
    return folder
