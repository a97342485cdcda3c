"""The sliced gadgets against the unmasked functions, at their boundaries, for 1 to 10 shares."""

import numpy as np
import pytest
from dilithium_py.utilities.utils import decompose
from gadget_library import MASKS, Q, total, xor

from masklab.campaigns.parameters.mldsa import PARAMETERS


def edges(host, size):
    """Both ends, the middle and random values: a whole batch, and a part of one that is no multiple of 8."""
    ends = np.tile([0, 1, size // 2 - 1, size // 2, size - 2, size - 1], 4) % size
    return np.concatenate([ends, host.rng.integers(size, size=host.lanes + 11 - len(ends))])


def number(host, values, width):
    bits = np.resize(values, host.lanes) >> np.arange(width)[:, None] & 1
    planes = np.packbits(bits.astype(np.uint8), axis=1, bitorder="little").view(np.uint32)
    return np.stack([host.boolean(plane) for plane in planes])


def lanes(planes):
    words = np.bitwise_xor.reduce(planes, axis=1)
    return (1 << np.arange(len(planes))) @ np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


def test_comparison_with_every_bound(host):
    values, within = np.arange(host.lanes) % 16, number(host, [0], 1)
    for bound in range(15):
        host.call("sliced_leq", MASKS, within, number(host, values, 4), 4, bound)
        assert (lanes(within) == (values <= bound)).all()


@pytest.mark.parametrize(("width", "y_width"), [(1, 1), (3, 3), (9, 4), (32, 32)])
def test_addition(host, width, y_width):
    a, b = (edges(host, 2**bits)[: host.lanes] for bits in (width, y_width))
    b[:24].sort()
    x = number(host, a, width)
    host.call("sliced_add", MASKS, x, number(host, b, y_width), width, y_width)
    assert (lanes(x) == (a + b) % 2**width).all()


@pytest.mark.parametrize("modulus", [2, 7, 8, 44, Q])
def test_addition_modulo(host, modulus):
    width, a = (modulus - 1).bit_length(), edges(host, modulus)[: host.lanes]
    b = (host.rng.choice([-1, 0, 1, modulus // 3], host.lanes) - a) % modulus
    x = number(host, a, width + 1)
    host.call("sliced_add_modq", MASKS, x, number(host, b, width), modulus)
    assert (lanes(x) == (a + b) % modulus).all()


@pytest.mark.parametrize("modulus", [2, 7, 3329, Q, 2**28 - 1])
def test_conversions_modulo(host, modulus):
    values = edges(host, modulus)
    x = host.arithmetic(values, modulus)
    host.call("sliced_a2b_modq", MASKS, x, len(values), modulus)
    assert (xor(x) == values).all()
    host.call("sliced_b2a_modq", MASKS, x, len(values), modulus)
    assert (total(x, modulus) == values).all()


@pytest.mark.parametrize(
    ("width", "base", "modulus"),
    [(1, 0, 3), (3, 2, Q), (4, 4, Q), (8, 0, 257), (18, 2**17, Q), (20, 2**19, Q)],
)
def test_carry_b2a_ignores_the_bits_above_its_width(host, width, base, modulus):
    values = edges(host, 2**width)
    x = host.boolean(values | host.rng.integers(2 ** (32 - width), size=len(values)) << width)
    host.call("sliced_carry_b2a", MASKS, x, len(values), width, base, modulus)
    assert (total(x, modulus) == (base - values) % modulus).all()


@pytest.mark.parametrize(("width", "modulus"), [(1, 3), (18, Q), (20, Q)])
def test_widening(host, width, modulus):
    x = host.arithmetic(edges(host, 2**width), 2**width)
    x[:, -1], x[:, -2] = 2**width - 1, 0
    values = total(x, 2**width)
    host.call("sliced_widen", MASKS, x, len(values), width, modulus)
    assert (total(x, modulus) == values).all()


def compressed(host, values, offset, modulus, parts):
    out = np.zeros(len(values), np.uint32)
    host.call(
        "sliced_compress", MASKS, out, host.arithmetic(values, modulus), len(values), offset, modulus, parts
    )
    return out


@pytest.mark.parametrize("parts", [44, 16])
def test_compression_gives_the_high_bits_at_every_boundary(host, parts):
    """The boundaries at ±γ₂ leave the least room for the shares' rounding, so they get many sharings."""
    gamma2 = (Q - 1) // (2 * parts)
    around = (np.arange(0, Q, gamma2)[:, None] + [-1, 0, 1]).ravel()
    values = np.concatenate([around, np.repeat([gamma2, gamma2 + 1, -gamma2 - 1, -gamma2], 100)]) % Q
    high = [decompose(int(value), 2 * gamma2, Q)[0] for value in values]
    assert (compressed(host, values, gamma2, Q, parts) == high).all()


@pytest.mark.parametrize(("modulus", "parts"), [(7, 2), (7, 3), (17, 5), (16, 6), (61, 256)])
def test_compression_of_every_residue(host, modulus, parts):
    values = np.tile(np.arange(modulus), 5)
    assert (compressed(host, values, 1, modulus, parts) == (values + 1) * parts // modulus % parts).all()


def accepted(host, gadget, values, modulus, *bounds):
    """Each value's own verdict, read from the lanes of the check."""
    verdicts, check = [], number(host, [0], 1)
    for batch in np.split(values, range(host.lanes, len(values), host.lanes)):
        host.call("sliced_check_start", check)
        host.call(gadget, MASKS, check, host.arithmetic(batch, modulus), len(batch), *bounds, modulus)
        assert lanes(check)[len(batch) :].all()
        verdicts.append(lanes(check)[: len(batch)])
    return np.concatenate(verdicts)


@pytest.mark.parametrize("gamma", ["gamma1", "gamma2"])
@pytest.mark.parametrize("scheme", PARAMETERS)
def test_narrow_check_on_every_value_near_its_bounds(host, scheme, gamma):
    p = PARAMETERS[scheme]
    bound, limit = getattr(p, gamma) - p.beta, getattr(p, gamma) + p.beta
    sizes = np.concatenate(
        [[0, 1], np.arange(bound - 8, limit + 1), np.repeat([bound - 1, bound, limit], 30)]
    )
    values = np.concatenate([sizes, -sizes])
    assert (accepted(host, "sliced_check_add_narrow", values, Q, bound, limit) == (abs(values) < bound)).all()


@pytest.mark.parametrize(
    ("bound", "limit", "modulus"), [(1, 1, 3), (2, 3, 7), (2, 2, 12), (3, 5, 61), (1, 9, 64)]
)
def test_narrow_check_on_every_value(host, bound, limit, modulus):
    values = np.tile(np.arange(-limit, limit + 1), 10)
    verdicts = accepted(host, "sliced_check_add_narrow", values, modulus, bound, limit)
    assert (verdicts == (abs(values) < bound)).all()


@pytest.mark.parametrize(("bound", "modulus"), [(1, 3), (2, 7), (4, 8), (2**17 - 78, Q)])
def test_bound_check_on_any_value(host, bound, modulus):
    sizes = np.array([0, bound - 1, bound, modulus // 2, *host.rng.integers(modulus // 2, size=20)])
    values = np.concatenate([sizes, -sizes])
    assert (accepted(host, "sliced_check_add", values, modulus, bound) == (abs(values) < bound)).all()


def test_one_bad_value_in_any_lane_rejects_and_the_check_starts_again(host):
    check, size = number(host, [0], 1), host.lanes + 3
    host.call("sliced_check_start", check)
    for bad in range(size) if host.shares == 2 else (0, 31, 32, host.lanes - 1, size - 1):
        for spoilt in True, False:
            values = host.rng.integers(-1, 2, size)
            values[bad] = 2 * spoilt
            host.call("sliced_check_add_narrow", MASKS, check, host.arithmetic(values, 7), size, 2, 3, 7)
            assert host.call("sliced_check_passed", MASKS, check) & 1 != spoilt
            assert not check[0, 1:].any()
