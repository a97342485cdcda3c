"""Exhaustive probing of the real C of 1bitB2A and ShiftMod, at toy moduli.

The published proofs let a probe see one value. Here it sees all that one primitive reads, which is the most
that any transition inside that primitive can join.
"""

import ctypes
import itertools

import numpy as np
import pytest

from masklab.target.build import Config, build_host

Row = ctypes.POINTER(ctypes.c_uint32)
Size, Word = ctypes.c_size_t, ctypes.c_uint32
Draw = ctypes.CFUNCTYPE(None, ctypes.c_void_p, Row, Size, Word)

RING = {
    "lift": (ctypes.CFUNCTYPE(None, Row, Row, Row, Size, Word, Word), (1, 2)),
    "flip": (ctypes.CFUNCTYPE(None, Row, Row, Row, Size, Word), (0, 1, 2)),
    "sub": (ctypes.CFUNCTYPE(None, Row, Row, Row, Size, Word), (1, 2)),
    "halve": (ctypes.CFUNCTYPE(None, Row, Row, Size, Word), (0, 1)),
}
"""Each primitive's type, and the positions of the rows that it reads."""


class Ring(ctypes.Structure):
    _fields_ = (*((name, kind) for name, (kind, _) in RING.items()), ("modulus", Word))


@pytest.fixture(scope="module")
def library(gadget_sources):
    return lambda shares: ctypes.CDLL(
        build_host(Config(shares=shares, operations=("gadget",), optimisation="-O0"), gadget_sources)
    )


def probe_shift_mod(library, shares, modulus, dropped=()):
    """Each probe's output share, if it is one, and what it sees, indexed [share 0, share 1, ..., masks].

    The `dropped` masks are zero.
    """
    masks = shares * (shares + 1) // 2 - 1
    grid = np.indices((modulus,) * (shares + masks), np.uint32).reshape(shares + masks, -1)
    grid[[shares + mask for mask in dropped]] = 0
    x, supply, count, probes = grid[:shares].copy(), iter(grid[shares:]), grid.shape[1], []

    def probe(rows):
        probes.append(np.ravel_multi_index(tuple(rows), (modulus,) * len(rows)))

    def draw(_, out, words, __):
        rows = np.ctypeslib.as_array(out, (words // count, count))
        rows[:] = list(itertools.islice(supply, len(rows)))
        probe(rows)

    def watched(name, kind, reads):
        def primitive(*arguments):
            probe([np.ctypeslib.as_array(arguments[position], (count,)) for position in reads])
            kind((f"row_{name}", library))(*arguments)

        return kind(primitive)

    context = Draw(draw)  # the first member is all that ShiftMod reads
    ring = Ring(*(watched(name, *details) for name, details in RING.items()), modulus)
    library.shift_mod(ctypes.byref(context), x.ctypes.data_as(Row), Size(count), ctypes.byref(ring))
    assert next(supply, None) is None
    assert (x.sum(axis=0) % (modulus // 2) == grid[:shares].sum(axis=0) % modulus // 2).all()
    outputs = [(share, seen.astype(np.int64)) for share, seen in enumerate(x)]
    every = [*((None, seen) for seen in probes), *outputs]
    return [(share, seen.reshape(*(modulus,) * shares, -1)) for share, seen in every]


def interferes(probes, shares):
    """Whether some t < shares probes break probe isolation (PINI), which implies NI.

    A probe on an output may depend on the input share of the same index, and each other probe on one more.
    """
    for size in range(1, shares):
        for chosen in itertools.combinations(probes, size):
            joint = np.sort(sum(seen << 10 * place for place, (_, seen) in enumerate(chosen)))
            needed = {share for share in range(shares) if np.diff(joint, axis=share).any()}
            outputs = [share for share, _ in chosen if share is not None]
            if len(needed - set(outputs)) > size - len(outputs):
                return True
    return False


@pytest.mark.parametrize(("shares", "modulus"), [(2, 2), (2, 6), (2, 8), (3, 2), (3, 4), (4, 2)])
def test_shift_mod_isolates_probes(library, shares, modulus):
    assert not interferes(probe_shift_mod(library(shares), shares, modulus), shares)


@pytest.mark.parametrize(("shares", "masks"), [(2, [0]), (3, [1, 2]), (3, [3, 4])])
def test_probing_catches_a_missing_refresh(library, shares, masks):
    assert interferes(probe_shift_mod(library(shares), shares, 4, masks), shares)
