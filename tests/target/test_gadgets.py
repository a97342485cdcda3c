"""Every gadget against the unmasked function, at its boundaries, for 1 to 10 shares."""

import numpy as np
import pytest
from dilithium_py.utilities.utils import decompose
from gadget_library import MASKS, Q, total, xor

SETS = {
    "mldsa_params_44": (2**17, (Q - 1) // 88, 78),
    "mldsa_params_65": (2**19, (Q - 1) // 32, 196),
    "mldsa_params_87": (2**19, (Q - 1) // 32, 120),
}


def edges(host, size, count=37):
    """Values below `size`: both ends, the middle, and random ones. An odd count leaves every loop a tail."""
    ends = np.array([0, 1, 2, size // 2 - 1, size // 2, size - 2, size - 1]) % size
    return np.concatenate([ends, host.rng.integers(size, size=count - len(ends))])


def blank(count):
    return np.zeros(count, np.uint32)


@pytest.mark.parametrize("modulus", [2, 44, 256, Q, Q << 9])
def test_arithmetic_refresh_and_unmask(host, modulus):
    values = edges(host, modulus, 301)
    x = host.arithmetic(values, modulus)
    before, public = x.copy(), blank(len(values))
    host.call("unmask_arithmetic", MASKS, public, x, len(values), modulus)
    assert (public == values).all()
    assert (total(x, modulus) == values).all()
    assert host.shares == 1 or ((x != before).mean(axis=1) > 0.35).all()


@pytest.mark.parametrize("width", [1, 5, 17, 32])
def test_boolean_refresh_and_unmask(host, width):
    values = edges(host, 2**width, 301)
    x = host.boolean(values) & np.uint32(2**width - 1)
    before, public = x.copy(), blank(len(values))
    host.call("unmask_boolean", MASKS, public, x, len(values), width)
    assert (public == values).all()
    changed = np.bitwise_or.reduce(x ^ before, axis=1)
    assert (changed == (2**width - 1 if host.shares > 1 else 0)).all()


@pytest.mark.parametrize(("bits", "modulus"), [(1, 1), (1, 3), (1, Q), (3, 5), (9, Q), (26, 44), (27, 16)])
def test_shift_mod(host, bits, modulus):
    values = edges(host, modulus << bits)
    x = host.arithmetic(values, modulus << bits)
    host.call("shift_mod_by", MASKS, x, len(values), bits, modulus)
    assert (total(x, modulus) == values >> bits).all()


@pytest.mark.parametrize("count", [1, 2, 3, 37])
@pytest.mark.parametrize(("bits", "width"), [(0, 5), (1, 2), (7, 8), (2, 9), (15, 16), (10, 17), (31, 32)])
def test_shift_modulo_a_power_of_two(host, bits, width, count):
    values = edges(host, 2**width)[-count:]
    x = host.arithmetic(values, 2**32) + host.arithmetic(np.ones(count, int) << width, 2**32)
    host.call("shift_power_of_two", MASKS, x, count, bits, width)
    assert (total(x, 2 ** (width - bits)) == values >> bits).all()


@pytest.mark.parametrize(("bits", "modulus"), [(1, 3), (8, Q), (9, Q), (15, 2), (27, 16), (27, 44)])
def test_carry(host, bits, modulus):
    low = host.arithmetic(edges(host, 2**bits), 2**bits)
    low[:, -1], low[:, -2] = 2**bits - 1, 0
    values, carry = edges(host, modulus), low.sum(axis=0, dtype=np.int64) >> bits
    high = host.arithmetic(values, modulus)
    host.call("add_carry", MASKS, high, low, len(values), bits, modulus)
    assert (total(high, modulus) == (values + carry) % modulus).all()


@pytest.mark.parametrize("width", [1, 2, 8, 9, 16, 17, 32])
def test_arithmetic_to_boolean(host, width):
    values = edges(host, 2**width)
    x = host.arithmetic(values, 2**width)
    host.call("arithmetic_to_boolean", MASKS, x, len(values), width)
    assert (xor(x) == values).all()


@pytest.mark.parametrize("modulus", [2, 3, 5, 16, 17, 3329, Q, 2**30])
def test_modq_to_boolean(host, modulus):
    values = edges(host, modulus, 15)
    x = host.arithmetic(values, modulus)
    host.call("modq_to_boolean", MASKS, x, len(values), modulus)
    assert (xor(x) == values).all()


def converted(host, conversion, width, modulus, count=15):
    values = edges(host, 2**width, count)
    above = host.rng.integers(2 ** (32 - width), size=count) << width
    x = host.boolean(values | above)
    host.call(conversion, MASKS, x, x, count, width, modulus % 2**32)
    return values, total(x, modulus)


@pytest.mark.parametrize(("width", "modulus"), [(1, 2), (2, 8), (16, 2**16), (18, 2**22), (32, 2**32)])
def test_btoa_exp(host, width, modulus):
    values, result = converted(host, "btoa_exp", width, modulus)
    assert (result == values).all()


@pytest.mark.parametrize(
    "conversion", ["btoaq_delta", "btoaq_carry", "btoaq_bitwise", "btoaq_exact", "boolean_to_modq"]
)
@pytest.mark.parametrize(
    ("width", "modulus"), [(1, 3), (4, 5), (4, Q), (18, Q), (20, Q), (27, 2**27), (23, 44)]
)
def test_boolean_to_modq(host, conversion, width, modulus):
    values, result = converted(host, conversion, width, modulus)
    assert (result == values % modulus).all()


@pytest.mark.parametrize("width", [18, 20])
def test_btoaq_approx_errs_upwards_by_less_than_the_share_count(host, width):
    values, result = converted(host, "btoaq_approx", width, Q)
    assert ((result - values) % Q < host.shares).all()


@pytest.mark.parametrize(("old", "new"), [(Q, 2**24), (Q, 44 << 26), (2**32 - 1, Q), (13, 11)])
def test_mod_switch(host, old, new):
    values = edges(host, old)
    x = host.arithmetic(values, old)
    host.call("mod_switch", x, len(values), old, new)
    assert ((total(x, new) - values * new // old) % new < host.shares).all()


@pytest.mark.parametrize(("old", "new"), [(5, 2), (17, 3), (64, 5), (3329, 32)])
def test_exact_mod_switch_on_every_value(host, old, new):
    values = np.resize(np.arange(old), max(old, 500))
    x = host.arithmetic(values, old)
    host.call("mod_switch_exact", MASKS, x, len(values), old, new)
    assert (total(x, new) == values * new // old).all()


@pytest.mark.parametrize(("modulus", "bits"), [(Q, 8), (Q, 9), (13, 1), (17, 27)])
def test_lm_switch(host, modulus, bits):
    values = np.tile(edges(host, 2 * (modulus // 4) + 1, 9), 15) - modulus // 4
    x = host.arithmetic(values, modulus)
    host.call("lm_switch", MASKS, x, len(values), modulus, bits)
    assert (total(x, modulus << bits) == values % (modulus << bits)).all()


@pytest.mark.parametrize("modulus", [3, Q, 2**31 - 1])
def test_sec_mult(host, modulus):
    a, b = (grid.ravel() for grid in np.meshgrid(edges(host, modulus, 9), edges(host, modulus, 9)))
    product = host.arithmetic(a, modulus)
    host.call(
        "sec_mult", MASKS, product, host.arithmetic(a, modulus), host.arithmetic(b, modulus), len(a), modulus
    )
    assert ((total(product, modulus) << 32) % modulus == a * b % modulus).all()


@pytest.mark.parametrize("modulus", [3, Q])
def test_zero_test_mult(host, modulus):
    for value in edges(host, modulus, 15):
        x = host.arithmetic([value], modulus)
        assert host.call("zero_test_mult", MASKS, x, modulus) & 1 == (value == 0)
        assert not x.any()


@pytest.mark.parametrize("eta", [2, 4])
def test_table_conversion(host, eta):
    values = np.tile(np.arange(2 * eta + 1), 5)
    x = host.arithmetic(values, 2 * eta + 1)
    host.call("table_convert", MASKS, x, len(values), 2 * eta + 1, Q, Q - eta)
    assert (total(x, Q) == (values - eta) % Q).all()


@pytest.mark.parametrize("params", SETS)
def test_y_is_gamma1_minus_the_field(host, params):
    gamma1 = SETS[params][0]
    fields = edges(host, 2 * gamma1, 131)
    y = host.boolean(fields)
    host.call("mldsa_y_from_bits", MASKS, params, y, len(fields))
    assert (total(y, Q) == (gamma1 - fields) % Q).all()


@pytest.mark.parametrize("gadget", ["mldsa_decompose", "mldsa_decompose_mod"])
@pytest.mark.parametrize("params", SETS)
def test_decompose_at_every_boundary(host, gadget, params):
    """The two boundaries at ±γ₂ leave the least room for the shares' rounding, so they get many sharings."""
    gamma2 = SETS[params][1]
    around = (np.arange(0, Q, gamma2)[:, None] + [-1, 0, 1]).ravel()
    tightest = np.repeat(
        [gamma2, gamma2 + 1, -gamma2 - 1, -gamma2], 100 if gadget == "mldsa_decompose" else 1
    )
    values = np.concatenate([around, tightest]) % Q
    w, w1 = host.arithmetic(values, Q), blank(len(values))
    host.call(gadget, MASKS, params, w1, w, len(values))
    high, low = np.transpose([decompose(int(value), 2 * gamma2, Q) for value in values])
    assert (w1 == high).all()
    assert (total(w, Q) == low % Q).all()


class Check:
    def __init__(self, host, params):
        self.host, self.params, self.state = host, params, blank(4 + 128 * host.shares)
        host.call("mldsa_check_start", self.state)

    def add(self, values, gamma):
        x = self.host.arithmetic(values, Q)
        self.host.call("mldsa_check_add", MASKS, self.params, self.state, x, len(values), gamma)
        return self

    def passed(self):
        result = self.host.call("mldsa_check_passed", MASKS, self.state) & 1
        assert not self.state[4:].any(), "the partial products were not wiped"
        return result


@pytest.mark.parametrize("which", [0, 1], ids=["z", "r"])
@pytest.mark.parametrize("params", SETS)
def test_bound_check_at_every_boundary(host, params, which):
    """Beyond γ - β + 128 lie the values that the paper's ρ = 7 would accept."""
    gamma, beta = SETS[params][which], SETS[params][2]
    bound, check = gamma - beta, Check(host, params)
    inside = np.array([0, 1, bound - 257, bound - 256, bound - 2, bound - 1])
    assert check.add(np.tile([*inside, *-inside], 3), gamma).passed()
    everything = host.shares <= 3
    for excess in range(2 * beta + 1) if everything else (0, 1, 127, 128, 2 * beta - 1, 2 * beta):
        assert not check.add([bound + excess], gamma).passed()
        assert not check.add([-bound - excess], gamma).passed()


@pytest.mark.parametrize("counts", [(1, 1), (3,), (7, 7, 2), (131,), (128, 128)], ids=str)
def test_one_bad_coefficient_anywhere_rejects_the_whole_vector(host, counts):
    gamma, _, beta = SETS["mldsa_params_44"]
    check, size = Check(host, "mldsa_params_44"), sum(counts)
    assert check.passed()
    for bad in [None, *(range(size) if size < 20 else (0, 127, size - 1))]:
        values = host.rng.integers(-gamma + beta + 1, gamma - beta, size)
        if bad is not None:
            values[bad] = (gamma - beta) * (-1) ** bad
        for part in np.split(values, np.cumsum(counts)[:-1]):
            check.add(part, gamma)
        assert check.passed() == (bad is None)
