"""Masking faults to plant in a copy of the firmware. None changes a result, so only the lab can tell."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Mutant:
    fault: str
    file: str
    function: str
    """Holds the fault, and must be named for it."""
    old: str
    """Stands once in the function. Spacing does not matter, and `...` skips text."""
    new: str
    """`OLD` puts the old text back."""
    run: str
    """The run of the per-commit suite that must catch it."""
    channel: str | None = None
    shows_in: str | None = None
    """A bad mask leaks where it is used. This is that function, if the fault is elsewhere."""

    def planted_in(self, source):
        start = rf"^((FUNCTION|\.macro) {self.function}\n|\w[^\n;(]*\b{self.function}\([^;{{]*\{{)"
        end = r"\.endm" if f".macro {self.function}\n" in source else r"(END |\})"
        body = re.search(f"{start}.*?^{end}", source, re.MULTILINE | re.DOTALL)
        tokens = re.findall(r"\.\.\.|\w+|\S", self.old)
        pattern = r"\s*".join(".*?" if token == "..." else re.escape(token) for token in tokens)
        places = list(re.compile(pattern, re.DOTALL).finditer(source, *body.span())) if body else []
        if len(places) != 1:
            raise LookupError(f"{self.function} has `{self.old}` {len(places)} times: update the mutant")
        (place,) = places
        return source[: place.start()] + self.new.replace("OLD", place[0]) + source[place.end() :]


def gadget(name, shares=2):
    return f"mldsa/{name} shares={shares}"


def leaf_copy(clears):
    """row_copy, tuned to save no registers."""
    loop = "1: ldr r3, [r1], #4; str r3, [r0], #4; subs r2, #1; bne 1b"
    return f".purgem STEP; cbz r2, 2f; {loop}; 2: {clears}; bx lr"


BUSES, LATCHES, REGISTER = "ldr r12, [sp]; str r12, [sp]", "eor r12, r0, r1", "mov r3, #0"
FIRST_MASK = "m->draw(m, v + count, count, modulus);"

# fmt: off
MUTANTS = [
    Mutant("a reused random word", "masking/convert.c", "exp_level",
           "rows->masks->draw(...);", "if (at) row_copy(r, g, count); else OLD", gadget("btoaq-delta")),
    Mutant("a mask reused in the next step", "masking/shift.c", "bit_to_arithmetic",
           "m->draw(m, r, words, modulus);", "OLD row_copy(r, v + count, count);", gadget("shift-mod"),
           shows_in="shift_mod"),
    Mutant("reordered XORs", "masking/convert.c", "exp_level",
           "row_xor(g, g, t, count);",
           "{ row_xor(g, g, g + count, count); OLD row_clear(g + count, count); }", gadget("btoaq-approx")),
    Mutant("a missing register clear", "masking/rows.S", "row_copy",
           "ENTER ... LEAVE", leaf_copy(f"{BUSES}; {LATCHES}"), gadget("mod-switch"), "register-overwrite"),
    Mutant("a missing bus clear", "masking/rows.S", "row_copy",
           "ENTER ... LEAVE", leaf_copy(f"{REGISTER}; {LATCHES}"), gadget("mod-switch"), "read-bus"),
    Mutant("a stuck mask bit", "masking/shift.c", "bit_to_arithmetic",
           FIRST_MASK, "OLD row_mask(v + count, v + count, count, ~1u);", gadget("arithmetic-to-boolean")),
    Mutant("a stuck bit in the generator", "masking/masks.c", "masks_sample",
           "if (!drawn)", "row_mask(out, out, count, ~1u); OLD", gadget("arithmetic-to-boolean"),
           shows_in="bit_to_arithmetic"),
    Mutant("masks from half the range", "masking/shift.c", "bit_to_arithmetic",
           FIRST_MASK, "m->draw(m, v + count, count, modulus / 2);", gadget("decompose-mod")),
    Mutant("masks that are never drawn", "masking/shift.c", "bit_to_arithmetic",
           FIRST_MASK, "row_clear(v + count, count);", gadget("decompose")),
    Mutant("a carry's sign without its first mask", "masking/carry.c", "add_sign",
           FIRST_MASK, "row_clear(v + count, count);", gadget("btoaq-carry")),
    Mutant("a dropped refresh", "masking/shift.c", "bit_to_arithmetic",
           "m->draw(m, r, words, modulus);", "row_clear(r, words);", gadget("shift-mod", 3)),
    Mutant("a mask wiped before its use", "masking/keccak.c", "masked_keccak_rounds",
           "m->draw(m, work.masks, rounds, 0);", "{ OLD row_clear(work.masks, rounds); }", gadget("keccak")),
    Mutant("a branch on a secret", "masking/modulus.c", "mod_switch",
           "sharing_scale(...);",
           "if (sub_mod(0, x[0], from) == x[count]) { sharing_clear(x, count); } OLD",
           gadget("mod-switch"), "branch"),
    Mutant("a table indexed by the secret", "masking/table.c", "table_convert",
           "const size_t last = ...;",
           "OLD uint32_t sum[count]; row_add(sum, x, x + count, count, from);"
           "row_lookup(entry, tables[0], sum, count);",
           gadget("table-conversion"), "address"),
    Mutant("one call across both shares", "masking/convert.c", "btoaq_bitwise",
           "sharing_copy(...);", "row_copy(bits, x, MASKLAB_SHARES * count);", gadget("btoaq-bitwise")),
    Mutant("a sharing copied by memcpy", "masking/shift.c", "lanes_to_boolean",
           "sharing_copy(...);", "__builtin_memcpy(rest, x, sizeof rest);", gadget("arithmetic-to-boolean")),
    Mutant("shares left to the compiler", "masking/convert.c", "btoaq_delta",
           "sharing_shift(...);",
           "for (size_t i = 0; i < MASKLAB_SHARES * count; i++) delta[i] = out[i] >> width;",
           gadget("btoaq-delta")),
    Mutant("one buffer for each share in turn", "masking/shift.c", "lanes_to_boolean",
           "row_insert(...);", "{ uint32_t t[count]; row_copy(t, x + at, count); OLD }",
           gadget("arithmetic-to-boolean"), "memory-overwrite"),
    Mutant("one buffer for the shares of a carry", "masking/modulus.c", "lm_switch",
           "row_multiply(...);", "{ uint32_t t[count]; row_copy(t, lambda + at, count); OLD }",
           "masking/lm-switch shares=2", "memory-overwrite"),
    Mutant("cross products summed before their mask", "masking/sliced.c", "sec_and",
           "row_cross(out + i ...); row_cross(...);",
           "uint32_t t[count]; row_clear(t, count); row_and_xor(t, a + i, b + j, count);"
           "row_and_xor(t, a + j, b + i, count); row_xor(t, t, r, count);"
           "row_xor(out + i, out + i, t, count); row_xor(out + j, out + j, r, count);",
           "masking/sec-and shares=2"),
    Mutant("a zero test without its multiplicative mask", "masking/zero_test.c", "zero_test_mult",
           "m->draw(m, &factor, 1, modulus - 1);", "row_clear(&factor, 1);", gadget("zero-test")),
    Mutant("w0 unmasked with w1", "mldsa/gadgets.c", "decompose",
           "sharing_copy(...);", "OLD unmask_arithmetic(m, w1 + start, batch, size, MLDSA_Q);",
           gadget("decompose")),
    Mutant("three shares folded into two", "masking/modulus.c", "mod_switch",
           "sharing_scale(...);",
           "row_add(x, x, x + 2 * count, count, from); row_clear(x + 2 * count, count); OLD",
           gadget("mod-switch", 3)),
    Mutant("a sum left where another share is loaded", "masking/sliced_planes.S", "OWN_add",
           "CLEAR Q", "CLEAR r12", "sliced/a2b-modq shares=2", "register-overwrite", shows_in="planes_add"),
    Mutant("gates whose masks are never drawn", "masking/sliced_numbers.c", "chain_draw",
           "c->m->draw(...);", "row_clear(c->r + pair * SLICED_PAIR_WORDS, words);", "sliced/and shares=2",
           shows_in="planes_and"),
    Mutant("one mask for every pair of shares", "masking/sliced_numbers.c", "chain_draw",
           "c->m->draw(...);", "if (pair) row_copy(c->r + pair * SLICED_PAIR_WORDS, c->r, words); else OLD",
           "sliced/and shares=3", shows_in="planes_and"),
    Mutant("one buffer for the scaled shares", "masking/sliced_numbers.c", "sliced_load_scaled",
           "row_clear(row, count);", "", "sliced/narrow-check shares=2", "memory-overwrite"),
    Mutant("lanes unmasked before their product", "masking/sliced_numbers.c", "sliced_reveal_all",
           "row_clear(upper, PLANE); for", "unmask_boolean(m, upper, x, W, 32); OLD",
           "sliced/narrow-check shares=2"),
    Mutant("z unmasked before the check of r", "mldsa/sign.c", "respond",
           "mldsa_check_add(...);",
           "if (is_z) { unmask_arithmetic(signer->m, signer->other, x, MLDSA_N, MLDSA_Q); } OLD",
           gadget("sign")),
    Mutant("the top bit unmasked with the rounded value", "qtesla/gadgets.c", "qtesla_round",
           "sliced_and(...);",
           "OLD uint32_t t[PLANE]; number_copy(t, top, 1); unmask_boolean(m, open, t, W, 32);",
           "qtesla/round shares=2 scheme=qtesla-1"),
]
# fmt: on
