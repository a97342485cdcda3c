"""Calls into the gadgets' host build, which runs under ASan and UBSan in a process of its own."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from masklab.target.build import SOURCES, Config, build_host, sanitizer_environment

Q = 8380417

MASKS = "masks"
"""As an argument, the context. Any other string is the address of that symbol."""

GADGET_FILES = {
    "masking": "adder carry convert declassify integers masks modulus refresh rings rows scrub sharing shift "
    "table zero_test bits exchange sliced_check sliced_convert sliced_numbers sliced_planes",
    "mldsa": "encoding gadgets params",
    "harness": "harness bench protocol tape gadget_operations sliced_operations",
}


def copy_gadget_sources(folder):
    """The firmware without the signer, so that a build for each share count takes only a moment."""

    def others(directory, names):
        wanted = GADGET_FILES.get(Path(directory).name)
        stems = {name: Path(name).stem.removesuffix("_portable") for name in names}
        return [name for name, stem in stems.items() if wanted and stem not in wanted.split()]

    return shutil.copytree(SOURCES, folder / "target", ignore=others)


WORKER = """
import ctypes, functools, pickle, sys

@functools.cache
def load(path):
    library = ctypes.CDLL(path)
    library.harness_prepare(0)
    library.harness_masks.restype = ctypes.c_void_p
    return library

def convert(library, value):
    if isinstance(value, bytearray):
        return (ctypes.c_char * len(value)).from_buffer(value)
    if value == "masks":
        return ctypes.c_void_p(library.harness_masks())
    if isinstance(value, str):
        return ctypes.byref(ctypes.c_char.in_dll(library, value))
    return ctypes.c_uint64(value)

while sys.stdin.buffer.peek(1):
    path, name, arguments = pickle.load(sys.stdin.buffer)
    result = getattr(load(path), name)(*[convert(load(path), value) for value in arguments])
    pickle.dump((result, arguments), sys.stdout.buffer)
    sys.stdout.flush()
"""


class Host:
    """`call(name, *arguments)` runs a C function. It updates arrays in place, and returns the C result."""

    def __init__(self, sources, shares):
        config = Config(shares=shares, operations=("gadget",), optimisation="-O0")
        self.shares = shares
        self.lanes = 32 * (8 if shares <= 4 else 4 if shares <= 8 else 2)  # of SLICED_WORDS
        self.rng = np.random.default_rng(shares)
        self._path = str(build_host(config, sources, sanitize=True))
        self._worker = subprocess.Popen(
            [sys.executable, "-S", "-c", WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=sanitizer_environment(),
        )
        self.call("rng_seed", shares)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._worker.communicate()
        assert self._worker.returncode == 0

    def call(self, name, *arguments):
        arrays = {id(each): bytearray(each.tobytes()) for each in arguments if isinstance(each, np.ndarray)}
        sent = [
            arrays.get(id(each), each.item() if isinstance(each, np.integer) else each) for each in arguments
        ]
        pickle.dump((self._path, name, sent), self._worker.stdin)
        self._worker.stdin.flush()
        result, after = pickle.load(self._worker.stdout)
        for argument, contents in zip(arguments, after, strict=True):
            if isinstance(argument, np.ndarray):
                argument[...] = np.frombuffer(contents, np.uint32).reshape(argument.shape)
        return result

    def arithmetic(self, values, modulus):
        """Shares of the values. A third of them are extreme, since carries go wrong at the edges."""
        shape = self.shares, len(values)
        shares = self.rng.integers(modulus, size=shape)
        extreme = self.rng.choice([0, 1 % modulus, modulus // 2, modulus - 1], shape)
        shares = np.where(self.rng.random(len(values)) < 1 / 3, extreme, shares)
        shares[0] = (np.asarray(values) - shares[1:].sum(axis=0)) % modulus
        return shares.astype(np.uint32)

    def boolean(self, values):
        shares = self.rng.integers(2**32, size=(self.shares, len(values)), dtype=np.uint32)
        shares[0] = np.asarray(values, np.uint32) ^ np.bitwise_xor.reduce(shares[1:], initial=0)
        return shares


def total(shares, modulus):
    """The values of a sharing, whose shares must be canonical."""
    assert int(shares.max()) < modulus
    return shares.sum(axis=0, dtype=np.int64) % modulus


def xor(shares):
    return np.bitwise_xor.reduce(shares).astype(np.int64)


def leaves_nothing_in_the_core(simulator, rows, call, following):
    """Whatever `call` handled, the registers and every sample of the next, public, call are the same."""

    def varying_samples(*calls):
        varies = []
        outcome = simulator.run(
            list(rows), 0, lambda tile: varies.append(np.ptp(tile.samples, axis=0) > 0), calls=calls
        )
        return np.concatenate(varies).sum(), outcome.registers

    (alone, registers), (followed, _) = varying_samples(call), varying_samples(call, following)
    return followed == alone > 0 and not np.ptp(registers, axis=0).any()
