"""Keys, messages and generators that several of the signer's tests use."""

import ctypes

import numpy as np
from signer.library import DETERMINISTIC, Library, Source, message

SEED = bytes(range(32))
HELLO = message(b"hello")


def quick_message(number):
    """One that the key from SEED signs at the first attempt."""
    lib = Library(1)
    key, _ = lib.keygen(number, SEED)
    for text in (bytes([i]) for i in range(256)):
        lib.sign(number, key, message(text), DETERMINISTIC)
        if lib.attempts.value == 1:
            return text
    raise AssertionError


def with_t0(raw, magnitude):
    """An ML-DSA-44 key whose t0 is plus or minus this throughout."""
    fields = 2**12 + magnitude * np.random.default_rng(0).choice([-1, 1], (1024, 1))
    return raw[:896] + np.packbits(fields >> np.arange(13) & 1, bitorder="little").tobytes()


class Generator:
    """The library's usual source until call number `breaks_at`. It then fails once, or sticks for good."""

    def __init__(self, lib, breaks_at=None, stuck=None):
        self.calls, self.breaks_at, self.stuck = 0, breaks_at, stuck
        self.sound = Source(("rng_fill", lib.c))
        lib.c.rng_seed(ctypes.c_uint64(1))
        lib.source = Source(self.fill)

    def fill(self, state, out, count):
        self.calls += 1
        if self.stuck is not None and self.calls >= self.breaks_at:
            ctypes.memset(out, self.stuck, 4 * count)
            return 0
        return self.sound(state, out, count) or self.calls == self.breaks_at
