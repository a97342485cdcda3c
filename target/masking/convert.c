#include "masking/convert.h"

#include "masking/carry.h"
#include "masking/refresh.h"
#include "masking/sharing.h"
#include "masking/shift.h"

/* ---- BtoAExp ---- */

typedef void row_operation(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

typedef struct {
    masks *masks;
    size_t count;     /* words in a row */
    uint32_t modulus; /* of a word */
    row_operation *psi, *add;
} exp_rows;

static void apply(const exp_rows *rows, row_operation *operation, uint32_t *out, const uint32_t *a,
                  const uint32_t *b) {
    operation(out, a, b, rows->count);
    if (rows->modulus)
        row_mask(out, out, rows->count, rows->modulus - 1);
}

/* The Boolean shares t[0..n] become n arithmetic ones in t[1..n], and t[0] ends up clear. At the top
 * level t[n] stands for a zero, so its mask is drawn straight into it. */
static void exp_level(const exp_rows *rows, uint32_t *t, size_t n) {
    const size_t count = rows->count, end = n * count;
    uint32_t g[end];
    /* LinearRefresh. The masks must gather in t[0], which the arithmetic shares leave out. In any other share
     * all but one would cancel again, and two probes would break three shares. */
    for (size_t at = 0; at < end; at += count) {
        uint32_t *share = t + count + at, *r = g + at;
        if (at + count == MASKLAB_SHARES * count)
            r = share;
        rows->masks->draw(rows->masks, r, count, rows->modulus);
        if (r != share)
            row_xor(share, share, r, count);
        row_xor(t, t, r, count);
    }
    row_clear(g, end);
    for (size_t at = 0; at < end; at += count)
        apply(rows, rows->psi, g + at, t, t + count + at);
    if (n % 2 == 0)
        row_xor(g, g, t, count);

    /* The secret is now the XOR of t[1..n] plus the XOR of g. */
    if (n == 2) {
        row_xor(t + end, t + end, t + count, count);
        row_clear(t, end);
        row_xor(t + count, g, g + count, count);
    } else {
        row_clear(t, count);
        exp_level(rows, t + count, n - 1);
        exp_level(rows, g, n - 1);
        for (size_t at = 2 * count; at < end; at += count)
            apply(rows, rows->add, t + at, t + at, g + at - count);
        row_copy(t + count, g + end - count, count);
    }
    row_clear(g, end);
}

/* t holds a sharing and room for one more row. Returns where in it the arithmetic shares start. */
static uint32_t *exp_convert(const exp_rows *rows, uint32_t *t) {
    if (MASKLAB_SHARES == 1)
        return t;
    exp_level(rows, t, MASKLAB_SHARES);
    return t + rows->count;
}

/* A mask of more than half a word costs a whole one, so such a conversion runs modulo 2^32. */
static uint32_t *exp_words(masks *m, uint32_t *t, const uint32_t *x, size_t count, unsigned width,
                           uint32_t modulus) {
    sharing_cut(t, x, count, width);
    return exp_convert(&(exp_rows){m, count, modulus > 1 << 16 ? 0 : modulus, row_psi, row_sum}, t);
}

void btoa_exp(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width, uint32_t modulus) {
    uint32_t t[(MASKLAB_SHARES + 1) * count];
    uint32_t *sum = exp_words(m, t, x, count, width, modulus);
    sharing_cut(out, sum, count, ceil_log2(modulus));
    sharing_clear(sum, count);
}

/* ---- To any modulus ---- */

/* Over the integers, the shares modulo 2^k add up to x + delta * 2^k. */
void btoaq_delta(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width, uint32_t modulus) {
    const uint32_t power = UINT32_C(1) << (width + MASKING_CARRY_BITS);
    btoa_exp(m, out, x, count, width, power);

    uint32_t delta[MASKLAB_SHARES * count];
    sharing_shift(delta, out, count, width);
    row_offset(delta, delta, MASKLAB_SHARES - 1, count, modulus << MASKING_CARRY_BITS);
    shift_mod_by(m, delta, count, MASKING_CARRY_BITS, modulus);
    refresh_arithmetic(m, delta, count, modulus);

    if (power > modulus)
        sharing_times(out, out, count, row_factor_of(1, modulus));
    sharing_times(delta, delta, count, row_factor_of(power % modulus, modulus));
    sharing_sub(out, out, delta, count, modulus);
    sharing_clear(delta, count);
}

/* The low `width` bits of the shares add up to x plus a carry, and the bits above to minus that carry. */
void btoaq_carry(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width, uint32_t modulus) {
    const uint32_t power = UINT32_C(1) << width;
    uint32_t t[(MASKLAB_SHARES + 1) * count];
    uint32_t *sum = exp_words(m, t, x, count, width, power << MASKING_CARRY_BITS);
    sharing_cut(out, sum, count, width);
    if (power > modulus)
        sharing_times(out, out, count, row_factor_of(1, modulus));
    sharing_shift(sum, sum, count, width);
    add_borrow(m, out, sum, count, power % modulus, modulus);
    sharing_clear(sum, count);
}

void btoaq_bitwise(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width,
                   uint32_t modulus) {
    uint32_t bits[MASKLAB_SHARES * count];
    sharing_copy(bits, count, x, count, count);
    sharing_clear(out, count);
    add_boolean(m, out, bits, count, width, modulus);
    sharing_clear(bits, count);
}

/* BtoAExp modulo 2^64, then ModSwitch to a * modulus * 2^extra with a = ceil(2^64 / modulus), and a
 * reduction. It gives x * 2^extra + e modulo modulus * 2^extra. */
static void switch_from_wide(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width,
                             uint32_t modulus, unsigned extra) {
    const size_t words = 2 * count;
    uint32_t t[(MASKLAB_SHARES + 1) * words];
    sharing_cut(out, x, count, width);
    for (size_t i = 0; i < MASKLAB_SHARES; i++)
        row_widen(t + i * words, out + i * count, words);
    sharing_clear(out, count);
    uint32_t *sum = exp_convert(&(exp_rows){m, words, 0, row_psi_wide, row_add_wide}, t);
    for (size_t i = 0; i < MASKLAB_SHARES; i++)
        row_narrow(out + i * count, sum + i * words, words, modulus << extra, UINT64_MAX / modulus + 1);
    sharing_clear(sum, words);
    row_offset(out, out, MASKLAB_SHARES - 1, count, modulus << extra);
}

void btoaq_approx(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width,
                  uint32_t modulus) {
    switch_from_wide(m, out, x, count, width, modulus, 0);
}

void btoaq_exact(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width, uint32_t modulus) {
    switch_from_wide(m, out, x, count, width, modulus, MASKING_CARRY_BITS);
    shift_mod_by(m, out, count, MASKING_CARRY_BITS, modulus);
}

/* The cost of either conversion follows the number of masks that it draws. */
static conversion *cheaper_conversion(unsigned width) {
    enum {
        N = MASKLAB_SHARES,
        EXP_MASKS = (3 << (N - 1)) - N - 2,
        BIT_MASKS = N * (N + 1) / 2 - 1,
    };
    return width * BIT_MASKS < EXP_MASKS + MASKING_CARRY_BITS * BIT_MASKS ? btoaq_bitwise : btoaq_carry;
}

void boolean_to_modq(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width,
                     uint32_t modulus) {
    if (MASKLAB_SHARES == 1) {
        row_mask(out, x, count, low_bits(width));
        if (low_bits(width) >= modulus)
            sharing_times(out, out, count, row_factor_of(1, modulus));
        return;
    }
    for (size_t start = 0; start < count; start += MASKING_BATCH) {
        const size_t size = batch_size(start, count);
        uint32_t batch[MASKLAB_SHARES * size];
        sharing_copy(batch, size, x + start, count, size);
        cheaper_conversion(width)(m, batch, batch, size, width, modulus);
        sharing_copy(out + start, count, batch, size, size);
        sharing_clear(batch, size);
    }
}
