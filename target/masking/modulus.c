#include "masking/modulus.h"

#include "masking/carry.h"
#include "masking/refresh.h"
#include "masking/sharing.h"
#include "masking/shift.h"

void mod_switch(uint32_t *x, size_t count, uint32_t from, uint32_t to) {
    sharing_scale(x, x, count, row_ratio_of(to, from));
    row_offset(x, x, MASKLAB_SHARES - 1, count, to);
}

/* A quotient x * to / from that is not an integer lies at least 1 / from below the next one. The error of
 * ModSwitch cannot bridge that gap once 2^precision / from > shares - 1. */
void mod_switch_exact(masks *m, uint32_t *x, size_t count, uint32_t from, uint32_t to) {
    if (MASKLAB_SHARES == 1) {
        sharing_scale(x, x, count, row_ratio_of(to, from));
        return;
    }
    uint32_t fraction[MASKLAB_SHARES * count];
    const unsigned precision = ceil_log2((MASKLAB_SHARES - 1) * from + 1);
    sharing_scale(fraction, x, count, row_ratio_of((uint64_t)to << precision, from));
    sharing_cut(fraction, fraction, count, precision);
    row_offset(fraction, fraction, MASKLAB_SHARES - 1, count, 0);
    sharing_scale(x, x, count, row_ratio_of(to, from));
    add_carry(m, x, fraction, count, precision, to);
    sharing_clear(fraction, count);
}

/* Over the integers the shares add up to x + lambda * modulus. Scaled by 2^alpha / modulus, x is within a
 * quarter of 2^alpha from zero. The floors lose up to shares - 1, and alpha is the least that keeps this
 * within half of 2^alpha, so a shift by alpha leaves lambda. */
void lm_switch(masks *m, uint32_t *x, size_t count, uint32_t modulus, unsigned bits) {
    uint32_t lambda[MASKLAB_SHARES * count];
    const unsigned alpha = MASKLAB_SHARES > 2 ? ceil_log2(MASKLAB_SHARES - 1) + 1 : 2;
    sharing_scale(lambda, x, count, row_ratio_of(1 << alpha, modulus));
    row_offset(lambda, lambda, MASKLAB_SHARES - 1 + (1 << (alpha - 2)), count, 0);
    shift_power_of_two(m, lambda, count, alpha, alpha + bits);
    refresh_arithmetic(m, lambda, count, UINT32_C(1) << bits);
    for (size_t at = 0; at < MASKLAB_SHARES * count; at += count)
        row_multiply(lambda + at, lambda + at, count, modulus);
    sharing_sub(x, x, lambda, count, modulus << bits);
    sharing_clear(lambda, count);
}
