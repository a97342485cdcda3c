#include "masking/carry.h"

#include "masking/sharing.h"
#include "masking/shift.h"

/* 1bitB2A on signs: adds `half` to the sum where the XOR of the lowest bits of x is set, and else -half.
 *
 * Its rounds and masks are those of bit_to_arithmetic, but a sign has no constant to take back after a flip.
 * Every share except v[1] is held negated, so that the masks gather by subtraction. */
static void add_sign(masks *m, uint32_t *sum, const uint32_t *x, size_t count, uint32_t half,
                     uint32_t modulus) {
    const size_t words = (2 * MASKLAB_SHARES - 1) * count;
    uint32_t v[words], *r = v + MASKLAB_SHARES * count;
    m->draw(m, v + count, count, modulus);
    row_turn_constant(v, x + count, v + count, count, modulus,
                      MASKLAB_SHARES % 2 ? sub_mod(0, half, modulus) : half);
    for (size_t end = 2 * count; end < MASKLAB_SHARES * count; end += count) {
        m->draw(m, r, end, modulus);
        for (size_t at = 0; at < end; at += count)
            row_turn(v + at, x + end, r + at, count, modulus);
        row_sub(v + end, r + count, r, count, modulus);
        for (size_t at = 2 * count; at < end; at += count)
            row_sub(v + end, v + end, r + at, count, modulus);
        row_clear(r, end);
    }

    const size_t end = (MASKLAB_SHARES - 1) * count;
    m->draw(m, r, end, modulus);
    for (size_t at = 0; at < end; at += count)
        row_turn(v + count + at, x, r + at, count, modulus);
    for (size_t at = count; at < end; at += count)
        row_sub(r, r, r + at, count, modulus);
    row_turn(v, x, r, count, modulus);

    for (size_t at = 0; at <= end; at += count)
        (at == count ? row_add : row_sub)(sum + at, sum + at, v + at, count, modulus);
    row_clear(v, words);
}

/* Adds `weight` times the XOR of the lowest bits of x to the sum, but for a constant, which it returns. Only
 * an odd modulus has a half of every weight. */
static uint32_t add_bit(masks *m, uint32_t *sum, const uint32_t *x, size_t count, uint32_t weight,
                        uint32_t modulus) {
    if (MASKLAB_SHARES > 1 && modulus % 2) {
        const uint32_t half = weight / 2 + weight % 2 * (modulus / 2 + 1);
        add_sign(m, sum, x, count, half, modulus);
        return half;
    }
    uint32_t term[MASKLAB_SHARES * count];
    const ring in = ring_modulo(modulus);
    bit_to_arithmetic(m, term, x, count, sub_mod(0, weight, modulus), &in);
    sharing_sub(sum, sum, term, count, modulus);
    sharing_clear(term, count);
    return 0;
}

void add_boolean(masks *m, uint32_t *sum, uint32_t *x, size_t count, unsigned width, uint32_t modulus) {
    uint32_t weight = 1, owed = 0;
    for (unsigned bit = 0; bit < width; bit++) {
        if (bit > 0)
            sharing_shift(x, x, count, 1);
        owed = add_mod(owed, add_bit(m, sum, x, count, weight, modulus), modulus);
        weight = add_mod(weight, weight, modulus);
    }
    if (owed)
        row_offset(sum, sum, owed, count, modulus);
}

/* The bits are read in two's complement, which reaches down to -2^(width - 1). The bias lifts x that far. */
void add_borrow(masks *m, uint32_t *sum, uint32_t *x, size_t count, uint32_t weight, uint32_t modulus) {
    const unsigned width = MASKING_CARRY_BITS;
    uint32_t bias = 0, owed = 0;
    for (; MASKLAB_SHARES - 1 - bias > (1u << width) / 2; bias++)
        owed = sub_mod(owed, weight, modulus);
    if (bias)
        row_offset(x, x, bias, count, 0);
    for (unsigned left = width; left > 0; left--) {
        const uint32_t signed_weight = left > 1 ? weight : sub_mod(0, weight, modulus);
        owed = add_mod(owed, add_bit(m, sum, x, count, signed_weight, modulus), modulus);
        weight = add_mod(weight, weight, modulus);
        if (left > 1)
            shift_lanes(m, x, count, 1, left, TO_ARITHMETIC);
    }
    if (owed)
        row_offset(sum, sum, owed, count, modulus);
}

void add_carry(masks *m, uint32_t *high, uint32_t *low, size_t count, unsigned bits, uint32_t modulus) {
    if (MASKLAB_SHARES == 1)
        return;
    if (is_power_of_two(modulus)) {
        shift_power_of_two(m, low, count, bits, bits + ceil_log2(modulus));
        for (size_t at = 0; at < MASKLAB_SHARES * count; at += count)
            row_add(high + at, high + at, low + at, count, modulus);
    } else {
        shift_lanes(m, low, count, bits, bits + MASKING_CARRY_BITS, TO_BOOLEAN);
        add_boolean(m, high, low, count, MASKING_CARRY_BITS, modulus);
    }
}
