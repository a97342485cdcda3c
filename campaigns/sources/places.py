"""From a column of samples back to the instruction and the source line that made it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...capture.simulator import Program, Simulator
from ...capture.simulator.layout import Layout
from ...capture.simulator.source import as_text
from ...reports.results import Finding, Site

SOURCE_SUFFIXES = {".c", ".h", ".s", ".inc", ".cc", ".cpp", ".hpp", ".rs"}
"""An ELF may name any file, and only source code belongs in a report."""
MAX_SOURCE_BYTES = 16 << 20
LONGEST_LINE = 400

Explain = Callable[[list[Finding], NDArray[np.int64]], None]
"""Adds the values and the cause to findings, given the columns in the order of execution."""


@dataclass(frozen=True)
class Places:
    order: NDArray[np.int64]
    """The columns in order of execution."""
    sites: list[Site] = field(default_factory=list)
    site_of: NDArray[np.int32] | None = None
    """Each column's index in `sites`, or -1."""
    estimated: bool = False
    program: Program | None = None
    layout: Layout | None = None
    """Knows the call path of each column."""
    folder: Path = Path()
    """Where source files with relative names lie."""
    explain: Explain | None = None

    def site_indices(self, columns: NDArray[np.int64]) -> NDArray[np.int64]:
        """A number for each column's site. Without sites, each column is a site of its own."""
        return columns if self.site_of is None else self.site_of[columns].astype(np.int64)

    def site(self, column: int) -> Site:
        return (
            Site() if self.site_of is None or self.site_of[column] < 0 else self.sites[self.site_of[column]]
        )

    def functions(self, columns: NDArray[np.int64]) -> set[str]:
        indices: list[int] = np.unique(self.site_indices(columns)).tolist() if self.sites else []
        return {self.function(i) for i in indices if i >= 0}

    def function(self, site: int) -> str:
        """The name of a site's function, or whatever else is known of the place."""
        if not 0 <= site < len(self.sites):
            return "an unknown place"
        return self.sites[site].function or f"{self.sites[site].address:#x}"

    def without_channels(self) -> "Places":
        """The same columns, with one site for each instruction."""
        assert self.site_of is not None
        merged = [msgspec.structs.replace(site, channel=None) for site in self.sites]
        index = {site: i for i, site in enumerate(dict.fromkeys(merged))}
        return replace(
            self, sites=list(index), site_of=np.array([index[s] for s in merged], np.int32)[self.site_of]
        )

    def context(self, column: int) -> dict[str, Any]:
        """The fields of a finding that show the code around a column."""
        site = self.site(column)
        if site.address is None:
            return {}
        if self.program is None:
            return {"disassembly": [(site.address, site.instruction)]}
        calls = map(self.program.locate, self.layout.callers(column) if self.layout else [])
        callers = [function for call in calls for function in (*call.inlined_in, call.function)]
        return {
            "callers": [*callers, *self.program.locate(site.address).inlined_in],
            "disassembly": self.program.listing(site.address, 4, 2),
            "source": self._source_line(site),
        }

    def _source_line(self, site: Site) -> str | None:
        if site.file is None or site.line is None or Path(site.file).suffix.lower() not in SOURCE_SUFFIXES:
            return None
        with suppress(OSError):
            status = (path := self.folder / site.file).stat()
            if S_ISREG(status.st_mode) and status.st_size <= MAX_SOURCE_BYTES:
                line = b"".join(_lines(path, status.st_ctime_ns)[site.line - 1 : site.line])
                return as_text(line.strip().expandtabs(1)[:LONGEST_LINE]) or None
        return None


@lru_cache(maxsize=16)
def _lines(path: Path, changed: int) -> list[bytes]:
    """Another commit's source may have stood at the same path, so its time is part of the key."""
    return path.read_bytes().splitlines()


def simulated_places(simulator: Simulator, folder: Path, explain: Explain | None = None) -> Places:
    layout, program = simulator.layout, simulator.program
    keys, site_of = layout.sites()
    at = {address: site_at(program, address) for address in np.unique(keys >> 8).tolist()}
    sites = [
        msgspec.structs.replace(at[key >> 8], channel=layout.channels[key & 0xFF]) for key in keys.tolist()
    ]
    return Places(
        layout.order(), sites, site_of, program=program, layout=layout, folder=folder, explain=explain
    )


def estimated_places(addresses: NDArray[np.integer[Any]], program: Program, folder: Path) -> Places:
    """For measured samples, given the instruction that each probably belongs to, or 0."""
    known, site_of = np.unique(np.append(addresses, 0), return_inverse=True)
    sites = [site_at(program, address) for address in known[1:].tolist()]
    site_of = site_of[:-1].astype(np.int32) - 1
    return Places(np.arange(len(addresses)), sites, site_of, estimated=True, program=program, folder=folder)


def site_at(program: Program, address: int) -> Site:
    at = program.locate(address)
    return Site(
        function=at.function,
        file=at.file,
        line=at.line,
        address=address,
        instruction=program.disassemble(address),
    )
