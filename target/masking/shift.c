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

/* Each step runs in the narrowest lanes that hold what is left of the width. */
void shift_lanes(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width, shift_result result) {
    const unsigned rest = width - bits, boolean_bits = result == TO_BOOLEAN ? rest : 0;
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
    shift_lanes(m, x, count, bits, width, TO_ARITHMETIC);
    sharing_cut(x, x, count, width - bits);
}

void arithmetic_to_boolean(masks *m, uint32_t *x, size_t count, unsigned width) {
    shift_lanes(m, x, count, 0, width, TO_BOOLEAN);
    sharing_cut(x, x, count, width);
}
