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
} lanes;

static const lanes lane_sizes[] = {
    {{row_lift_32, row_flip_32, row_sub_32, row_halve_32, 0}, 32, 1},
    {{row_lift_16, row_flip_16, row_sub_16, row_halve_16, 0}, 16, 0x00010001},
    {{row_lift_8, row_flip_8, row_sub_8, row_halve_8, 0}, 8, 0x01010101},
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

/* Shifts by `bits`, and leaves the rest of the width in the masking asked for. Whenever the width fits in
 * half a lane, the two halves of each row move into one; an odd value in the middle goes with both. */
static void shift_lanes(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width, masking result,
                        const lanes *in) {
    const lanes *narrower = in->bits > 8 ? in + 1 : NULL;
    for (; bits > 0 && !(narrower && width <= narrower->bits); bits--, width--)
        shift_mod(m, x, count, &in->ring);
    if (bits == 0 && (result == ARITHMETIC || width == 1))
        return;
    if (!narrower || width > narrower->bits) {
        lanes_to_boolean(m, x, count, width, in);
        return;
    }

    const size_t half = (count + 1) / 2;
    uint32_t packed[MASKLAB_SHARES * half];
    const uint32_t lower = in->ones * low_bits(narrower->bits);
    for (size_t i = 0; i < MASKLAB_SHARES; i++)
        row_insert(packed + i * half, x + i * count, x + (i + 1) * count - half, half, narrower->bits,
                   ~lower);
    shift_lanes(m, packed, half, bits, width, result, narrower);
    for (size_t i = 0; i < MASKLAB_SHARES; i++) {
        row_shift(x + (i + 1) * count - half, packed + i * half, half, narrower->bits);
        row_copy(x + i * count, packed + i * half, half);
    }
    sharing_clear(packed, half);
}

void shift_power_of_two(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width) {
    shift_lanes(m, x, count, bits, width, ARITHMETIC, lane_sizes);
    sharing_cut(x, x, count, width - bits);
}

void arithmetic_to_boolean(masks *m, uint32_t *x, size_t count, unsigned width) {
    shift_lanes(m, x, count, 0, width, BOOLEAN, lane_sizes);
    sharing_cut(x, x, count, width);
}

/* ---- Bits and carries, to any modulus ---- */

void add_boolean(masks *m, uint32_t *sum, uint32_t *x, size_t count, unsigned width, uint32_t modulus) {
    uint32_t term[MASKLAB_SHARES * count];
    const ring in = ring_modulo(modulus);
    uint32_t minus_power = modulus - 1;
    for (unsigned bit = 0; bit < width; bit++) {
        if (bit > 0)
            sharing_shift(x, x, count, 1);
        bit_to_arithmetic(m, term, x, count, minus_power, &in);
        sharing_sub(sum, sum, term, count, modulus);
        sharing_clear(term, count);
        minus_power = sub_mod(minus_power, modulus - minus_power, modulus);
    }
}

void add_carry(masks *m, uint32_t *high, uint32_t *low, size_t count, unsigned bits, uint32_t modulus) {
    if (MASKLAB_SHARES == 1)
        return;
    if (is_power_of_two(modulus)) {
        shift_power_of_two(m, low, count, bits, bits + ceil_log2(modulus));
        for (size_t at = 0; at < MASKLAB_SHARES * count; at += count)
            row_add(high + at, high + at, low + at, count, modulus);
    } else {
        shift_lanes(m, low, count, bits, bits + MASKING_CARRY_BITS, BOOLEAN, lane_sizes);
        add_boolean(m, high, low, count, MASKING_CARRY_BITS, modulus);
    }
}
