/* BerExp, and ApproxExp beneath it. */
#include "falcon/sampler.h"

#define FIXED_LN2 INT64_C(0x58B90BFBE8E7BCD6) /* times 2^63 */

/* c * 2^63 + 2^63 - 1, since c - floor(xy / 2^63) = floor((that - xy) / 2^63) */
static public128 term_of(uint64_t c) {
    return (public128){{UINT32_MAX, (uint32_t)c << 31 | INT32_MAX, (uint32_t)(c >> 1), (uint32_t)(c >> 33)}};
}

void falcon_approx_exp(masks *m, masked64 *out, const masked64 *x, const masked128 *ccs) {
    static const uint64_t coefficients[] = {
        0x00000004741183A3, 0x00000036548CFC06, 0x0000024FDCBF140A, 0x0000171D939DE045, 0x0000D00CF58F6F84,
        0x000680681CF796E3, 0x002D82D8305B0FEA, 0x011111110E066FD0, 0x0555555555070F00, 0x155555555581FF00,
        0x400000000002B400, 0x7FFFFFFFFFFF4800, 0x8000000000000000,
    };
    struct {
        masked128 minus_x, first;
        masked64 y;
    } v;
    MASKED_CLEAR(v);
    masked128_from(m, &v.minus_x, x);
    masked128_mul_public(&v.minus_x, &v.minus_x, public128_of(-1, 0));
    masked128_mul_public(&v.first, &v.minus_x, public128_of((int64_t)coefficients[0], 0));
    masked128_add_public(&v.first, &v.first, term_of(coefficients[1]));
    masked128_extract(m, &v.y, &v.first, 63);
    for (size_t i = 2; i < sizeof coefficients / sizeof *coefficients; i++)
        masked128_extract_product(m, &v.y, &v.y, &v.minus_x, term_of(coefficients[i]), 63);
    masked128_extract_product(m, out, &v.y, ccs, public128_of(0, 0), 63);
    MASKED_CLEAR(v);
}

/* In these units, the s and r of the specification are the two sides of the point. It compares a byte at a
 * time and stops at the first difference, which comes to the same as comparing all eight. */
void falcon_ber_exp(masks *m, masked64 *accept, const masked64 *x, const masked128 *ccs,
                    const masked64 *coins) {
    struct {
        masked64 s, y, word;
        masked128 r;
    } v;
    MASKED_CLEAR(v);
    /* Minimum63: bit 6 of s is ORed into the six below it. */
    masked64_shift_right(&v.s, x, FALCON_EXPONENT_BITS);
    masked64_xor_public(&v.s, &v.s, UINT64_MAX);
    masked64_spread(&v.word, &v.s, 6);
    masked64_and(m, &v.s, &v.s, &v.word);
    masked64_xor_public(&v.s, &v.s, UINT64_MAX);

    masked64_and_public(&v.y, x, (UINT64_C(1) << FALCON_EXPONENT_BITS) - 1);
    masked128_from(m, &v.r, &v.y);
    masked128_mul_public(&v.r, &v.r, public128_of(FIXED_LN2, 0));
    masked128_extract(m, &v.y, &v.r, FALCON_EXPONENT_BITS);
    falcon_approx_exp(m, &v.y, &v.y, ccs);

    masked64_shift_left(&v.y, &v.y, 1);
    masked64_sub(m, &v.y, &v.y, &MASKED64_PUBLIC(1));
    masked64_shift_right_by(m, &v.y, &v.y, &v.s);
    masked64_less(m, accept, coins, &v.y);
    MASKED_CLEAR(v);
}
