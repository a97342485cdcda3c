#include "masking/shift.h"

#include "masking/sharing.h"

ring ring_modulo(uint32_t modulus) {
    return (ring){row_lift, row_flip, row_sub, row_halve, modulus};
}

/* Each round folds one more share of x into v, and then runs a LinearRefresh. The masks gather in a new share
 * of v, and in the last round in share 0.
 *
 * The paper maps v to -v where the bit is set. The cheaper flip maps it to v + 1 there and to -v elsewhere,
 * so each round negates the weight, and the share that gathers the masks also takes back the ones. */
void bit_to_arithmetic(masks *m, uint32_t *v, const uint32_t *x, size_t count, uint32_t weight,
                       const ring *in) {
    const uint32_t modulus = in->modulus;
    if (MASKLAB_SHARES == 1) {
        row_clear(v, count);
        in->lift(v, x, v, count, modulus, weight);
        return;
    }
    if (MASKLAB_SHARES % 2 == 0)
        weight = sub_mod(0, weight, modulus);
    m->draw(m, v + count, count, modulus);
    in->lift(v, x + count, v + count, count, modulus, weight);

    uint32_t r[(MASKLAB_SHARES - 1) * count];
    uint32_t minus_shares = modulus - 1;
    for (size_t shares = 2; shares <= MASKLAB_SHARES; shares++) {
        const bool last = shares == MASKLAB_SHARES;
        const uint32_t *bit = last ? x : x + shares * count;
        uint32_t *masked = last ? v + count : v, *gathered = last ? r : v + shares * count;
        const size_t words = (shares - last) * count;
        minus_shares = sub_mod(minus_shares, 1, modulus);

        m->draw(m, r, words, modulus);
        for (size_t at = 0; at < words; at += count)
            in->flip(masked + at, bit, r + at, count, modulus);
        in->lift(gathered, bit, r, count, modulus, sub_mod(minus_shares, weight, modulus));
        for (size_t at = count; at < words; at += count)
            in->sub(gathered, gathered, r + at, count, modulus);
        if (last)
            in->flip(v, bit, gathered, count, modulus);
        row_clear(r, words);
        weight = sub_mod(0, weight, modulus);
    }
}

/* The parities of the other shares join the last one only after its own subtraction. A primitive that saw
 * both its input and a parity would be worth two probes. */
void shift_mod(masks *m, uint32_t *x, size_t count, const ring *in) {
    uint32_t y[MASKLAB_SHARES * count];
    const size_t last = (MASKLAB_SHARES - 1) * count;
    uint32_t *pending = y + last;
    bit_to_arithmetic(m, y, x, count, 1, in);
    for (size_t at = 0; at < last; at += count) {
        in->sub(x + last, x + last, pending, count, in->modulus);
        pending = y + at;
        in->halve(x + at, pending, count, in->modulus);
    }
    in->halve(x + last, pending, count, in->modulus);
    sharing_clear(y, count);
}

void shift_mod_by(masks *m, uint32_t *x, size_t count, unsigned bits, uint32_t modulus) {
    for (; bits > 0; bits--) {
        ring in = ring_modulo(modulus << bits);
        shift_mod(m, x, count, &in);
    }
}

/* ---- Powers of two ----
 *
 * ShiftMod runs modulo the whole lane. The bits above the width then hold some function of the shares, which
 * is as well masked as the value and never reaches it. */

typedef struct {
    ring ring;
    unsigned bits;
    uint32_t ones; /* the lowest bit of every lane */
    lane_mover *squeeze, *stretch;
} lanes;

static const lanes lane_sizes[] = {
    {{row_lift_32, row_flip_32, row_sub_32, row_halve_32, 0}, 32, 1, NULL, NULL},
    {{row_lift_16, row_flip_16, row_sub_16, row_halve_16, 0}, 16, 0x00010001, row_squeeze_16, row_stretch_16},
    {{row_lift_8, row_flip_8, row_sub_8, row_halve_8, 0}, 8, 0x01010101, row_squeeze_8, row_stretch_8},
};

typedef enum { ARITHMETIC, BOOLEAN } masking;

static void lanes_to_boolean(masks *m, uint32_t *x, size_t count, unsigned width, const lanes *in) {
    uint32_t rest[MASKLAB_SHARES * count];
    sharing_copy(rest, count, x, count, count);
    for (unsigned bit = 1; bit < width; bit++) {
        shift_mod(m, rest, count, &in->ring);
        for (size_t at = 0; at < MASKLAB_SHARES * count; at += count)
            row_insert(x + at, x + at, rest + at, count, bit, in->ones << bit);
    }
    sharing_clear(rest, count);
}

/* Shifts by `bits` in lanes of one size, and turns the next `boolean_bits` into Boolean shares. */
static void shift_in(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned boolean_bits,
                     const lanes *in) {
    const size_t words = (count * in->bits + 31) / 32;
    uint32_t room[in->squeeze ? MASKLAB_SHARES * words : 1], *packed = in->squeeze ? room : x;
    for (size_t i = 0; in->squeeze && i < MASKLAB_SHARES; i++) {
        packed[(i + 1) * words - 1] = 0; /* the spare lanes */
        in->squeeze(packed + i * words, x + i * count, count);
    }
    for (; bits > 0; bits--)
        shift_mod(m, packed, words, &in->ring);
    if (boolean_bits > 1)
        lanes_to_boolean(m, packed, words, boolean_bits, in);
    if (in->squeeze) {
        for (size_t i = 0; i < MASKLAB_SHARES; i++)
            in->stretch(x + i * count, packed + i * words, count);
        sharing_clear(packed, words);
    }
}

/* Shifts by `bits`, and leaves the rest of the width in the masking asked for. Each step runs in the narrowest
 * lanes that hold what is left of the width. */
static void shift_lanes(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width, masking result) {
    const unsigned rest = width - bits, boolean_bits = result == BOOLEAN ? rest : 0;
    for (const lanes *in = lane_sizes; width > rest || boolean_bits > 1; in++) {
        const unsigned narrower = in->bits > 8 ? in->bits / 2 : 0;
        if (rest > narrower) {
            shift_in(m, x, count, width - rest, boolean_bits, in);
            return;
        }
        if (width > narrower) {
            shift_in(m, x, count, width - narrower, 0, in);
            width = narrower;
        }
    }
}

void shift_power_of_two(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width) {
    shift_lanes(m, x, count, bits, width, ARITHMETIC);
    sharing_cut(x, x, count, width - bits);
}

void arithmetic_to_boolean(masks *m, uint32_t *x, size_t count, unsigned width) {
    shift_lanes(m, x, count, 0, width, BOOLEAN);
    sharing_cut(x, x, count, width);
}

/* ---- Bits and carries, to any modulus ---- */

/* 1bitB2A on signs: adds `half` to the sum where the XOR of the lowest bits of x is set, and else -half.
 *
 * Its rounds and masks are those of bit_to_arithmetic, but a sign has no constant to take back after a flip.
 * Every share except v[1] is held negated, so that the masks gather by subtraction. */
static void add_sign(masks *m, uint32_t *sum, const uint32_t *x, size_t count, uint32_t half,
                     uint32_t modulus) {
    uint32_t v[MASKLAB_SHARES * count], r[(MASKLAB_SHARES > 1 ? MASKLAB_SHARES - 1 : 1) * count];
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
    row_clear(r, end);

    for (size_t at = 0; at <= end; at += count)
        (at == count ? row_add : row_sub)(sum + at, sum + at, v + at, count, modulus);
    sharing_clear(v, count);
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

/* The bits are those of two's complement, which reaches down to -2^(width - 1). A `bias` lifts x that far. */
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
            shift_lanes(m, x, count, 1, left, ARITHMETIC);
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
        shift_lanes(m, low, count, bits, bits + MASKING_CARRY_BITS, BOOLEAN);
        add_boolean(m, high, low, count, MASKING_CARRY_BITS, modulus);
    }
}
