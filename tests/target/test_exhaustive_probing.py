"""With n shares, no n - 1 probes may learn a secret: checked on every execution of toy gadgets."""

import pytest
from probing import Word, prober
from regression_mutants import Mutant

# Each of these calls a gadget on one value. It may return what the gadget reveals of its secrets.


def refresh(c):
    c.call("refresh_arithmetic", c.context, c.sharing(5), 1, 5)


def sec_mult(c):
    c.call("sec_mult", c.context, c.row(), c.sharing(3), c.sharing(3), 1, 3)


def zero_test_mult(c):
    c.call("zero_test_mult", c.context, c.sharing(5), 5)
    return lambda x: x == 0


def shift_mod(c):
    c.call("shift_mod_by", c.context, c.sharing(6), 1, 1, 3)


def arithmetic_to_boolean(c):
    c.word_bits = 5 - c.shares
    c.call("arithmetic_to_boolean", c.context, c.sharing(2**c.word_bits), 1, c.word_bits)


def btoa_exp(c):
    c.call("btoa_exp", c.context, c.row(), c.sharing(8, boolean=True), 1, 3, 8)


def btoaq_bitwise(c):
    c.call("btoaq_bitwise", c.context, c.row(), c.sharing(4, boolean=True), 1, 2, 3)


def btoaq_delta(c):
    width, modulus = (3, 5) if c.shares == 2 else (1, 2)
    c.call("btoaq_delta", c.context, c.row(), c.sharing(2**width, boolean=True), 1, width, modulus)


def btoaq_carry(c):
    """In place, as the signer calls it: each Boolean share is overwritten by an arithmetic one."""
    c.word_bits, width = 2, 3 if c.shares == 2 else 1
    x = c.sharing(2**width, boolean=True)
    c.call("btoaq_carry", c.context, x, x, 1, width, 3)


def modq_to_boolean(c):
    modulus = 5 if c.shares == 2 else 2
    c.call("modq_to_boolean", c.context, c.sharing(modulus), 1, modulus)


def table_convert(c):
    c.table_size = 5 - c.shares
    c.call("table_convert", c.context, c.sharing(c.table_size), 1, c.table_size, 3, 1)


def lm_switch(c):
    c.word_bits = 3
    c.call("lm_switch", c.context, c.sharing(5, [-1, 0, 1]), 1, 5, 1)


def add_carry(c, modulus):
    """A shift by one bit, whose result is revealed while the input lives on, as in Decompose."""
    c.word_bits = 2 if modulus == 2 else c.shares
    x, high, low = c.sharing(2 * modulus), c.row(), c.row()
    for share in range(c.shares):
        c.call("row_shift", c.share(high, share), c.share(x, share), 1, 1)
        c.call("row_mask", c.share(low, share), c.share(x, share), 1, 1)
    c.call("add_carry", c.context, high, low, 1, 1, modulus)
    return reveal_beside(c, high, modulus, x, lambda x: x // 2)


def add_carry_to_a_power_of_two(c):
    return add_carry(c, 2)


def add_carry_to_an_odd_modulus(c):
    return add_carry(c, 3)


def reveal_beside(c, result, modulus, x, function):
    c.call("unmask_arithmetic", c.context, c.row(), result, 1, modulus)
    for share in range(c.shares):
        c.call("row_mask", c.row(), c.share(x, share), 1, 0xFF)
    return function


def decompose(c, delta):
    c.word_bits = 5 if delta == 3 else 4
    w = c.sharing(7)
    high = type(w)(*w)
    c.call("mod_switch_exact", c.context, high, 1, 7, delta)
    return reveal_beside(c, high, delta, w, lambda w: w * delta // 7)


def decompose_to_a_power_of_two(c):
    return decompose(c, 2)


def decompose_to_an_odd_modulus(c):
    return decompose(c, 3)


def bound_check(c):
    """|x| < 1, of which a failure must not tell the side."""
    c.word_bits, check = 3, (Word * 1024)()
    c.call("bound_check_start", check, 5)
    c.call("bound_check_add", c.context, check, c.sharing(5, [-1, 0, 1]), 1, 1, 1)
    c.call("bound_check_passed", c.context, check)
    return lambda x: x == 0


PARTS = [
    refresh, sec_mult, zero_test_mult, shift_mod, arithmetic_to_boolean, btoa_exp, btoaq_bitwise, btoaq_delta,
    btoaq_carry, modq_to_boolean, table_convert, lm_switch, add_carry_to_a_power_of_two,
    add_carry_to_an_odd_modulus,
]  # fmt: skip
WHOLES = [decompose_to_a_power_of_two, decompose_to_an_odd_modulus, bound_check]
"""These have too many states at three shares."""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return prober(tmp_path_factory)


@pytest.mark.parametrize("gadget", PARTS + WHOLES)
def test_two_shares_withstand_one_probe_and_not_two(probe, gadget):
    assert not probe(gadget, 2, probes=1)
    assert probe(gadget, 2, probes=2)


@pytest.mark.parametrize("gadget", PARTS)
def test_three_shares_withstand_two_probes(probe, gadget):
    assert not probe(gadget, 3, probes=2)


def dropped(file, function, call):
    return Mutant("a dropped refresh", f"masking/{file}.c", function, call, ";", run="")


UNREFRESHED = Mutant(
    "a dropped refresh", "masking/shift.c", "bit_to_arithmetic",
    "m->draw(m, r, words, modulus);", "if (last) OLD else row_clear(r, words);", run="",
)  # fmt: skip
UNREFRESHED_SIGN = Mutant(
    "a dropped refresh", "masking/carry.c", "add_sign",
    "m->draw(m, r, end, modulus); for (size_t at = 0; at < end; at += count) row_turn(v + at,",
    "row_clear(r, end); for (size_t at = 0; at < end; at += count) row_turn(v + at,", run="",
)  # fmt: skip
MISPLACED = Mutant(
    "masks gathered in the last share", "masking/convert.c", "exp_level",
    "rows->masks->draw(...); ... row_xor(t, t, r, count);",
    "r = g + at; rows->masks->draw(rows->masks, r, count, rows->modulus);"
    "row_xor(t + at, t + at, r, count); row_xor(t + end, t + end, r, count);", run="",
)  # fmt: skip


@pytest.mark.parametrize(
    ("gadget", "shares", "mutant"),
    [
        (modq_to_boolean, 2, dropped("adder", "add_into", "refresh(s, y);")),
        (table_convert, 3, dropped("table", "look_up", "refresh_arithmetic(...);")),
        (add_carry_to_a_power_of_two, 3, UNREFRESHED),
        (btoaq_bitwise, 3, UNREFRESHED_SIGN),
        (btoa_exp, 3, MISPLACED),
    ],
)
def test_probing_catches_a_dropped_or_misplaced_refresh(probe, gadget, shares, mutant):
    assert probe(gadget, shares, shares - 1, mutant)


def test_probing_catches_an_overwritten_mask_that_moves_no_product_of_weights(probe):
    uncleared = Mutant(
        "a missing clear", "masking/convert.c", "exp_level", "row_clear(g, end); for", "for", run=""
    )
    assert not probe(btoa_exp, 2, 1, uncleared)
    assert probe(btoa_exp, 3, 2, uncleared)
