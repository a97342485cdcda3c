"""Several runs at once, each in a process of its own: much of a short run is Python, on one core."""

import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from typing import TypeVar

from ...capture.board import EquipmentError
from ..environment import collect_seldom, cores
from ..evaluation.tally import RUN_BYTES
from .suite import Entry

RUNS_A_JOB = 4
"""With fewer, a process would cost more to start than it saves, or finish long after the others."""

Result = TypeVar("Result")


def spread(
    work: Callable[..., Result], entries: Sequence[Entry], jobs: int | None, *, progress: bool
) -> Generator[Result, None, None]:
    """`work(entry, progress=…)` for each entry, as it ends. By default the machine decides the jobs.

    An evaluator's builds may share a folder or an ELF, so their runs take turns in this process.
    """
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    apart = [each for each in entries if not (each.campaign.target.elf or each.campaign.target.build)]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    jobs = min(len(apart), jobs or min(cores(), memory // RUN_BYTES, len(apart) // RUNS_A_JOB))
    shared = {entry.name for entry in apart} if jobs > 1 else set()
    yield from (work(entry, progress=progress) for entry in entries if entry.name not in shared)
    if shared:
        yield from _in_processes(work, apart, jobs)


def _in_processes(work: Callable[..., Result], entries: Sequence[Entry], jobs: int) -> Iterator[Result]:
    from loky import ProcessPoolExecutor

    threads = str(max(1, cores() // jobs))
    limits = {"MASKLAB_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
    pool = ProcessPoolExecutor(jobs, initializer=collect_seldom, env=limits)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker", module="loky")  # it renews one that has grown
            for done in as_completed([pool.submit(work, entry, progress=False) for entry in entries]):
                yield done.result()
            pool.shutdown()  # a process that is killed leaves its semaphores behind
    except BrokenExecutor as error:
        raise EquipmentError(
            "a run's process was killed, perhaps for want of memory; `--jobs 1` resumes with less"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
