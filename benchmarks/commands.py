"""CPU time and peak memory of every command that needs no board: at a usual size, and at ten times that.

    python benchmarks/commands.py [PATTERN]

PATTERN chooses rows by a regular expression. Each cell is one new process: its CPU-seconds, in brackets
those of the Python function alone, and its peak of memory, without the compiler's. Linux only.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import h5py
import numpy as np
from common import table

from masklab.analysis.aes import SBOX
from masklab.campaigns import convert

FILE, SMALL, LONG = (5_000, 1_000), (2_000, 500), (32, 1_000_000)
KEYS = "--key key --public-key public --overwrite --key-seed " + "00" * 32
SIGNED = "--message public --signature signature"
SIGN = f"sign --key key {SIGNED} --nonce deterministic"
CAPTURE = "capture mldsa/btoaq-delta --traces {n} --out out/c.h5"
RUN, AES = "--traces {n} --out out", "--attack aes-sbox --out out"

# A command, its usual traces {n} and samples, and what runs untimed before it. `TYPE.FORMAT` is a trace file.
ROWS = [
    ("--help",),
    ("list",),
    ("new out",),
    ("MASKLAB_CACHE=out/cold build --out out",),
    ("build --out out", (), "build --out out"),
    (f"keygen {KEYS}",),
    (SIGN, (), f"keygen {KEYS}"),
    (f"verify --public-key public {SIGNED}", (), f"keygen {KEYS}", SIGN),
    ("profile mldsa/decompose --traces {n}", (400,)),
    ("profile mldsa/sign --traces {n}", (4,)),
    (f"run masking/sec-and {RUN}", (100_000,)),
    (f"run mldsa/decompose {RUN}", (20_000,)),
    (f"run mldsa/decompose --noise 2 {RUN}", (5_000,)),
    (f"run mldsa/zero-test {RUN}", (5_000,)),
    (f"run mldsa/keccak {RUN}", (4_000,)),
    (f"run masking/sec-and --shares 3 {RUN}", (20_000,), "build --shares 3 --out out"),
    (f"run out/campaign.toml {RUN}", (100_000,), "new out"),
    (f"suite masking/sec-and masking/sec-mult {RUN}", (50_000,)),
    (f"sweep masking/sec-and --shares 2 --noise 0,2 {RUN}", (10_000,)),
    (CAPTURE, (2_000,)),
    (f"{CAPTURE} --by-cycle --noise 2", (2_000,)),
    (f"{CAPTURE} --seed 0", (2_000,), CAPTURE),  # resumes, with nothing left to capture
    ("info int16.h5", FILE),
    *((f"convert int16.h5 out/t.{kind}", FILE) for kind in ("h5", "trs")),
    *((f"tvla int16.{kind} --out out", FILE) for kind in ("h5", "trs", "npz", "zip", "ets")),
    *((f"tvla {kind}.npz --out out", FILE) for kind in ("uint8", "int32", "float32", "float64")),
    ("tvla int16.h5 --chi2 --snr plaintext:0 --out out", FILE),
    ("tvla int16.h5 --order 2 --tuples 1e5 --out out", SMALL),
    *((f"tvla int16.h5 {step} --out out", FILE) for step in ("--crop 0:200", "--integrate 4")),
    *((f"tvla int16.h5 {step} --out out", SMALL) for step in ("--filter :0.2", "--align")),
    ("tvla uint8.npz --out out", LONG),
    (f"cpa int16.h5 {AES}", FILE),
    (f"cpa float32.npz {AES}", SMALL),
    (f"cpa int16.h5 --align {AES}", SMALL),
    (f"cpa int16.h5 --order 2 --crop 0:50 {AES}", SMALL),
]

MEASURE = """
import os, sys
from pathlib import Path
from masklab import campaigns
from masklab.campaigns.cli import main

def now():
    return sum(os.times()[:4])

def timed(*arguments, **options):
    global inside
    function, start = campaigns.__getattr__(name), now()
    result = function(*arguments, **options)
    inside = now() - start
    return result

name, inside = {"list": "listing"}.get(sys.argv[1], sys.argv[1]), 0
setattr(campaigns, name, timed)
try:
    sys.exit(main())
finally:
    print(f"\\n{now()} {inside}", Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def write_traces(path: Path, traces: int, samples: int) -> None:
    """A first round of AES in noise, on a pattern to align by. The classes differ in every 50th sample."""
    random = np.random.default_rng(0)
    groups, texts = np.arange(traces, dtype=np.uint8) % 2, random.integers(0, 256, (traces, 16), np.uint8)
    noise, pattern = (random.integers(0, 40, size, np.uint8) for size in (2**22 + samples, samples))
    noise += np.roll(noise, 12_345)
    rows = np.lib.stride_tricks.sliding_window_view(noise, samples)[random.integers(2**22, size=traces)]
    rows += pattern
    rows[:, ::50] += 40 * groups[:, None]
    rows[:, 1:17] += 8 * np.unpackbits(SBOX[texts][..., None], axis=2).sum(axis=2, dtype=np.uint8)
    rows, metadata = rows.astype(path.stem, copy=False), {"group": groups, "plaintext": texts}
    metadata["key"] = np.zeros_like(texts)
    if path.suffix == ".ets":
        with h5py.File(path, "w") as file:
            file["traces"] = rows
            file.create_group("metadata").update(metadata)
        return
    plain = path.with_name("plain.npz")
    with ZipFile(plain, "w", ZIP_DEFLATED if path.suffix == ".zip" else ZIP_STORED, compresslevel=1) as file:
        for name, values in {"traces": rows, **metadata}.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)
    if path.suffix in (".npz", ".zip"):
        plain.rename(path)
    else:
        convert(plain, path)
        plain.unlink()


def measure(command: str, size: tuple[int, ...]) -> str:
    words, environment = command.format(n=sum(size[:1])).split(), dict(os.environ)
    if "=" in words[0]:
        environment.update([words.pop(0).split("=")])
    if len(size) == 2:
        words[1] = str(path := Path("{}x{}".format(*size), words[1]))
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_traces(path, *size)
    done = subprocess.run([sys.executable, "-c", MEASURE, *words], env=environment, capture_output=True)
    if done.returncode not in (0, 1, 3) or re.search(b"Traceback|masklab: ", done.stderr):
        sys.exit(f"masklab {' '.join(words)} failed: {done.stderr.decode()}")
    whole, inside, peak = map(float, done.stdout.split()[-3:])
    return f"{whole:.2f} ({inside:.2f}), {peak / 1000:,.0f} MB"


def rows(pattern: str) -> Iterator[list[str]]:
    for command, *rest in (row for row in ROWS if re.search(pattern, row[0])):
        usual, *before = rest or [()]
        cells, page = [" × ".join(map("{:,}".format, usual)), "", "", ""], 0
        for axis in range(-1, len(usual)):
            size = tuple(length * (10 if i == axis else 1) for i, length in enumerate(usual))
            shutil.rmtree("out", ignore_errors=True)
            for each in *before, command:
                cells[2 + axis] = measure(each, size)
            page = max([page, *(path.stat().st_size for path in Path("out").rglob("*.html"))])
        name = re.sub(r" --(out|traces|key\S*|public-key|message|signature) \S+| --overwrite", "", command)
        yield [f"`{name}`", *cells, f"{page / 1e6:.1f}" if page else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    pattern = parser.parse_args().pattern
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every cell would compile numpy
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/bytecode")
        measure("run masking/sec-and --traces 1000 --out out", ())
        measure(f"cpa int16.h5 --filter :0.2 --align {AES}", (100, 100))
        columns = "Command | Traces × samples | At that size | 10 × the traces | 10 × the samples | Page, MB"
        table(columns, rows(pattern))


if __name__ == "__main__":
    main()
