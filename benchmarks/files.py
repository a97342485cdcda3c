"""Speed and memory of trace files, beside the formats' own libraries.

    python benchmarks/files.py FOLDER [--gigabytes 20]

FOLDER needs room for one file of that size. Linux only: it drops files from the page cache.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import table

from masklab.capture.batch import Batch
from masklab.capture.files import TraceWriter, convert, open_traces

TALL, WIDE = 5_000, 10_000_000


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def alone(function, *arguments):
    """Run in a new process, so that the peak of memory is the function's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measured(function, *arguments):
    """Seconds on the clock, CPU-seconds and the peak of memory."""
    wall, cpu = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes()


def write(path, traces, samples, block, after_commit=lambda committed: None):
    """Tiles of at most 16,384 columns, as a simulator delivers them."""
    random = np.random.default_rng(0)
    tile = random.integers(-2048, 2048, (block, min(samples, 16_384)), np.int16)
    metadata = {"group": np.arange(block, dtype=np.uint8) % 2, "plaintext": np.zeros((block, 16), np.uint8)}
    with TraceWriter(path, {}, samples=samples, dtype=np.int16, planned=traces, overwrite=True) as writer:
        while writer.committed < traces:
            for left in range(0, samples, tile.shape[1]):
                columns = np.arange(left, min(left + tile.shape[1], samples))
                writer.write(Batch(writer.committed, columns, tile[:, : len(columns)]))
            writer.commit(block, metadata)
            after_commit(writer.committed)


def read(path):
    with open_traces(path) as file:
        file.read(0, file.traces, lambda batch: None)


def tested(path):
    from masklab.campaigns import tvla

    with TemporaryDirectory() as out:
        tvla(path, out)


def read_bytes(path):
    buffer = bytearray(1 << 22)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def cold(function, path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return alone(measured, function, path)


def rate_along_a_capture(path):
    marks = [(time.perf_counter(), time.process_time(), 0.0)]
    write(
        path,
        1_000_000,
        1000,
        1000,
        lambda _: marks.append((time.perf_counter(), time.process_time(), peak_megabytes())),
    )
    steps = np.diff(marks, axis=0)
    rows = []
    for first in (1, 100, 500, 950):
        wall, cpu, _ = np.median(steps[first : first + 50], axis=0)
        cells = (1000 / wall, 1000 / cpu, marks[first + 50][2])
        rows.append([f"{first * 1000:,} to {(first + 50) * 1000:,}", *(f"{cell:,.0f}" for cell in cells)])
    return rows


def large_files(folder, size):
    for shape, samples, block in (("tall", TALL, 2048), ("wide", WIDE, 64)):
        path, traces = folder / "large.h5", -(-size // (2 * samples * block)) * block
        name, gigabytes = f"{shape}, {traces:,} x {samples:,}", traces * samples * 2 / 1e9
        for job, (wall, cpu, peak) in {
            "write": alone(measured, write, path, traces, samples, block),
            "read from disk": cold(read, path),
            "the same bytes, by plain reads": cold(read_bytes, path),
            "`tvla`": alone(measured, tested, path),
        }.items():
            yield [name, job, f"{gigabytes / wall:.2f}", f"{gigabytes / cpu:.2f}", f"{peak:.0f}"]
        path.unlink()


def beside_peers(folder):
    import estraces
    import h5py
    import lascar
    import trsfile

    def in_batches(samples, traces):
        for first in range(0, traces, 400):
            np.asarray(samples(first, first + 400))

    def with_estraces(path):
        traces = estraces.read_ths_from_ets_file(path)
        in_batches(lambda a, b: traces.samples[a:b], len(traces))

    def with_lascar(path):
        traces = lascar.Hdf5Container(str(path))
        in_batches(lambda a, b: traces[a:b].leakages, len(traces))

    def with_trsfile(path):
        with trsfile.open(path) as traces:
            in_batches(lambda a, b: [trace.samples for trace in traces[a:b]], len(traces))

    def with_numpy(path):
        traces = np.load(path, mmap_mode="r")
        in_batches(lambda a, b: traces[a:b].copy(), len(traces))

    for traces, samples in ((40_000, TALL), (400_000, 100)):
        ours = folder / "ours.h5"
        write(ours, traces, samples, 2000)
        for suffix in ("trs", "npy"):
            convert(ours, folder / f"t.{suffix}", overwrite=True)
        with h5py.File(folder / "lascar.h5", "w") as file:
            file["leakages"], file["values"] = np.load(folder / "t.npy"), np.zeros((traces, 1))
        for name, peer in (
            ("ours.h5", with_estraces),
            ("lascar.h5", with_lascar),
            ("t.trs", with_trsfile),
            ("t.npy", with_numpy),
        ):
            rates = [
                traces * samples * 2 / 1e9 / min(measured(reader, folder / name)[1] for _ in range(3))
                for reader in (read, peer)
            ]
            yield [
                f"{name}, {traces:,} x {samples:,}",
                f"{rates[0]:.2f}",
                peer.__name__.removeprefix("with_"),
                f"{rates[1]:.2f}",
                f"{rates[0] / rates[1]:.1f}",
            ]
        for path in folder.iterdir():
            path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gigabytes", type=float, default=2)
    options = parser.parse_args()
    with TemporaryDirectory(dir=options.folder) as scratch:
        folder = Path(scratch)
        print("Reading int16 traces from the page cache, in GB per CPU-second\n")
        table(
            "File | masklab | Peer | Its speed | Ratio",
            beside_peers(folder),
        )
        print("Writing 1,000,000 traces of 1,000 int16 samples, with a commit every 1,000 (medians)\n")
        table(
            "Traces | Traces a second | Traces a CPU-second | Peak memory, MB",
            alone(rate_along_a_capture, folder / "large.h5"),
        )
        print(f"Files of {options.gigabytes:g} GB\n")
        table(
            "File | Job | GB a second | GB a CPU-second | Peak memory, MB",
            large_files(folder, int(options.gigabytes * 1e9)),
        )


if __name__ == "__main__":
    main()
