"""What the benchmarks share: their tables, and their timing of the host build."""

import ctypes
import time
import timeit
from collections.abc import Callable, Iterable

from masklab.target.build import Config, build_host


def table(columns: str, rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured. `columns` is "Name | Name | …"."""
    print(f"| {columns} |\n|{'---|' * (columns.count('|') + 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def millions(count: float) -> str:
    return f"{count / 1e6:.2f} M"


def host_of(config: Config) -> ctypes.CDLL:
    """The portable twins, built for this machine and ready to be called."""
    library = ctypes.CDLL(str(build_host(config)))
    library.harness_prepare(0)
    library.harness_masks.restype = ctypes.c_void_p
    return library


def seconds(function: Callable[..., object], *arguments: object, calls: int = 1000) -> float:
    """The CPU time of one call, at the best of three rounds."""
    timer = timeit.Timer(lambda: function(*arguments), timer=time.process_time)
    return min(timer.repeat(3, calls)) / calls
