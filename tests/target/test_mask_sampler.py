"""The sampler of masks: exactly uniform, frugal, and never fooled or hung by a broken source."""

import ctypes
import itertools

import numpy as np
import pytest
from gadget_library import Q

from masklab.target.build import Config, build_host

Row = ctypes.POINTER(ctypes.c_uint32)
Source = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, Row, ctypes.c_size_t)


class Masks(ctypes.Structure):
    _fields_ = (("pointers", ctypes.c_void_p * 5), ("failed", ctypes.c_bool))


@pytest.fixture(scope="module")
def library(gadget_sources):
    return ctypes.CDLL(build_host(Config(operations=("gadget",), optimisation="-O0"), gadget_sources))


class Sampler:
    """The library's sampler on a given stream of words. The source fails when the stream ends."""

    def __init__(self, library, words):
        self.library, self.words, self.used = library, iter(words), 0
        self.context, self._source = Masks(), Source(self._fill)
        library.masks_init(ctypes.byref(self.context), self._source, None)

    def _fill(self, _, out, count):
        words = list(itertools.islice(self.words, count))
        np.ctypeslib.as_array(out, (count,))[: len(words)] = words
        self.used += len(words)
        return len(words) < count

    def draw(self, count, modulus):
        out = np.full(count + 1, 0xA5A5A5A5, np.uint32)
        arguments = out.ctypes.data_as(Row), ctypes.c_size_t(count), ctypes.c_uint32(modulus)
        self.library.masks_sample(ctypes.byref(self.context), *arguments)
        assert out[-1] == 0xA5A5A5A5
        return out[:-1]


def random_words(seed=0):
    rng = np.random.default_rng(seed)
    while True:
        yield from rng.integers(2**32, size=1000).tolist()


@pytest.mark.parametrize("modulus", [Q - 1, Q, 2 * Q, Q << 8, Q << 9, 44 << 26, 2**31 + 1, 2**32 - 1])
def test_every_residue_keeps_the_same_number_of_words(library, modulus):
    """Each word that could give one of these residues is tried, and so are its neighbours."""
    rng = np.random.default_rng(modulus)
    for residue in 0, 1, modulus // 2, modulus - 1, *rng.integers(modulus, size=6).tolist():
        first, last = (residue << 32) // modulus - 2, ((residue + 1) << 32) // modulus + 2
        hits = 0
        for word in range(max(first, 0), min(last + 1, 2**32)):
            sampler = Sampler(library, [word])
            hits += sampler.draw(1, modulus)[0] == residue and not sampler.context.failed
        assert hits == 2**32 // modulus


@pytest.mark.parametrize("modulus", [3, 5, 44])
def test_a_small_modulus_rejects_exactly_the_surplus_words(library, modulus):
    """The words of a residue are consecutive, so the two at each end show where its run starts and stops."""
    for residue in range(modulus):
        first, last = -(-(residue << 32) // modulus), -(-((residue + 1) << 32) // modulus) - 1
        rejected = 0
        for word in first, first + 1, last - 1, last:
            sampler = Sampler(library, [word])
            assert sampler.draw(1, modulus)[0] == residue or sampler.context.failed
            rejected += sampler.context.failed
        assert last - first + 1 - rejected == 2**32 // modulus


def test_each_accepted_word_is_used_once(library):
    modulus, words = 2**31 + 1, list(itertools.islice(random_words(), 5000))
    sampler = Sampler(library, words)
    drawn = sampler.draw(1000, modulus)
    products = [word * modulus for word in words[: sampler.used]]
    assert sorted(drawn) == sorted(each >> 32 for each in products if each % 2**32 >= 2**32 % modulus)
    assert not sampler.context.failed


@pytest.mark.parametrize("modulus", [255 * 257, Q, 2 * Q])
def test_four_residues_are_disjoint_fields_of_three_words(library, modulus):
    """Uniform fields stay uniform and independent when a group is dropped for any one of them."""
    width, words = modulus.bit_length(), list(itertools.islice(random_words(), 9000))
    words[300:303] = 2**32 - 1, 0, 1  # no residue
    sampler = Sampler(library, words)
    drawn = sampler.draw(8000, modulus).reshape(-1, 4).tolist()
    groups = [
        [
            a >> 32 - width,
            b >> 32 - width,
            c >> 32 - width,
            (a % 256 | b % 256 << 8 | c % 256 << 16) % 2**width,
        ]
        for a, b, c in np.reshape(words[: sampler.used], (-1, 3)).tolist()
    ]
    assert sorted(drawn) == sorted(group for group in groups if max(group) < modulus)
    assert len(groups) > len(drawn)
    assert not sampler.context.failed


@pytest.mark.parametrize("count", [15, 16, 19])
def test_a_draw_of_any_length_is_filled_with_residues(library, count):
    drawn = Sampler(library, random_words()).draw(count, Q)
    assert len(set(drawn)) == count
    assert drawn.max() < Q


def test_endless_rejections_of_fields_end_in_an_error(library):
    sampler = Sampler(library, itertools.cycle([2**32 - 1, 2**32 - 2]))
    assert not sampler.draw(16, Q).any()
    assert sampler.context.failed
    assert sampler.used == 12 + 127 * 3


@pytest.mark.parametrize("count", [1, 7, 33])
@pytest.mark.parametrize("width", [1, 3, 8, 11, 16, 17, 31, 32])
def test_each_bit_of_a_power_of_two_is_its_own_bit_of_the_source(library, width, count):
    words = -(-count // (32 // width))
    base = list(itertools.islice(random_words(), words))

    def bits(stream):
        sampler = Sampler(library, stream)
        drawn = sampler.draw(count, 2**width % 2**32)
        assert sampler.used == words
        assert not sampler.context.failed
        return int.from_bytes(drawn.tobytes(), "little")

    original = bits(base)
    flips = [
        original ^ bits([*base[:index], base[index] ^ 1 << bit, *base[index + 1 :]])
        for index, bit in itertools.product(range(words), range(32))
    ]
    assert sorted(filter(None, flips)) == [1 << 32 * k + bit for k in range(count) for bit in range(width)]


@pytest.mark.parametrize("modulus", [0, 256, Q])
@pytest.mark.parametrize(
    "broken", [[], itertools.repeat(0), itertools.repeat(2**32 - 1)], ids=["fails", "0", "1"]
)
def test_a_broken_source_latches_an_error(library, modulus, broken):
    sampler = Sampler(library, itertools.chain(itertools.islice(random_words(), 20), broken))
    assert not sampler.draw(128, modulus).any()
    assert sampler.context.failed
    sampler.words, used = random_words(), sampler.used
    assert not sampler.draw(128, modulus).any()
    assert sampler.context.failed
    assert sampler.used == used


def test_endless_rejections_end_in_an_error(library):
    sampler = Sampler(library, itertools.repeat(0))
    sampler.draw(1, Q)
    assert sampler.context.failed
    assert sampler.used == 128
