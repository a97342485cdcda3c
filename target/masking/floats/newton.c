/* Division and the square root. Newton's method finds a reciprocal to half the precision, in fixed point on
 * additive shares. That gives a first result, its residual gives the other half, and the sign of the next
 * residual makes it exact. "At k" means times 2^k. */
#include "masking/floats/additive.h"
#include "masking/floats/encoding.h"

typedef struct {
    masked64 nonzero, significand, head, bits, rest;
    masked128 operand;    /* the dividend or the radicand, at 52 */
    masked128 divisor;    /* at 52 */
    masked128 coarse;     /* the top of what is to be inverted */
    masked128 reciprocal; /* of the divisor, or of the root */
    masked128 result, product, residual;
} workspace;

/* Sets `significand` and the bit `nonzero`. */
static void unpack(masks *m, workspace *w, const masked_float *x) {
    masked64_and_public(&w->nonzero, x, EXPONENT_MASK);
    masked64_nonzero(m, &w->nonzero, &w->nonzero);
    masked64_shift_left(&w->bits, &w->nonzero, FRACTION_BITS);
    masked64_and_public(&w->significand, x, IMPLICIT_BIT - 1);
    masked64_xor(&w->significand, &w->significand, &w->bits);
}

/* Additive shares of `significand`, cut down to the scale given. */
static void convert(masks *m, workspace *w, masked128 *out, unsigned scale) {
    masked64_shift_right(&w->bits, &w->significand, FRACTION_BITS - scale);
    masked128_from(m, out, &w->bits);
}

/* out = floor(product / 2^shift), which `bits` gets too */
static void rescale(masks *m, workspace *w, masked128 *out, unsigned shift) {
    masked128_extract(m, &w->bits, &w->product, shift);
    masked128_from(m, out, &w->bits);
}

enum { GUESS_TERMS = 6 };

/* Sets `reciprocal`, at `scale`, to a polynomial in `significand`. Its coefficients are at 26, the highest
 * first. The ring is wide enough to rescale only once. */
static void guess(masks *m, workspace *w, const int32_t *coefficients, unsigned scale) {
    convert(m, w, &w->coarse, 20);
    masked128_mul_public(&w->product, &w->coarse, public128_of(coefficients[0], 0));
    for (unsigned k = 1; k < GUESS_TERMS; k++) {
        if (k > 1)
            masked128_mul(m, &w->product, &w->product, &w->coarse);
        masked128_add_public(&w->product, &w->product, public128_of(coefficients[k], 20 * k));
    }
    rescale(m, w, &w->reciprocal, 20 * (GUESS_TERMS - 1) + 26 - scale);
}

/* reciprocal = reciprocal * (constant - coarse * factor) / 2^shift */
static void improve(masks *m, workspace *w, public128 constant, const masked128 *factor, unsigned shift) {
    masked128_mul(m, &w->product, &w->coarse, factor);
    masked128_sub_from_public(&w->product, constant, &w->product);
    masked128_mul(m, &w->product, &w->product, &w->reciprocal);
    rescale(m, w, &w->reciprocal, shift);
}

/* result = operand * reciprocal, at the reciprocal's scale */
static void estimate(masks *m, workspace *w) {
    masked128_mul(m, &w->product, &w->operand, &w->reciprocal);
    rescale(m, w, &w->result, FRACTION_BITS);
}

/* residual = operand * 2^shift - result * factor */
static void find_residual(masks *m, workspace *w, const masked128 *factor, unsigned shift) {
    masked128_mul(m, &w->product, &w->result, factor);
    masked128_mul_public(&w->residual, &w->operand, public128_of(1, shift));
    masked128_sub(&w->residual, &w->residual, &w->product);
}

typedef struct {
    unsigned first_residual, correction, rounding, last_residual, magnitude;
} shifts;

/* Corrects the result, whose product with `factor` should be the operand. It is rounded to nearest with a bit
 * more than a float has, so it is the floor or one too large. A quotient or a root is never a tie, so the
 * sticky bit may be set even if it is exact. */
static void finish(masks *m, masked_float *out, workspace *w, const masked128 *factor, const shifts *by) {
    find_residual(m, w, factor, by->first_residual);
    masked128_mul(m, &w->residual, &w->residual, &w->reciprocal);
    masked128_mul_public(&w->product, &w->result, public128_of(1, by->correction));
    masked128_add(&w->product, &w->product, &w->residual);
    masked128_add_public(&w->product, &w->product, public128_of(1, by->rounding - 1));
    rescale(m, w, &w->result, by->rounding);

    find_residual(m, w, factor, by->last_residual);
    masked128_extract(m, &w->rest, &w->residual, 64); /* 0 or -1 */
    masked64_add(m, &w->bits, &w->bits, &w->rest);
    masked64_shift_left(&w->bits, &w->bits, by->magnitude);
    masked64_xor(&w->bits, &w->bits, &w->nonzero);
    float_compose(m, out, &w->bits, &w->head);
    MASKED_CLEAR(*w);
}

/* Replaces the sign of `head` by that of `sign`. */
static void set_sign(workspace *w, const masked64 *sign) {
    masked64_xor(&w->bits, sign, &w->head);
    masked64_and_public(&w->bits, &w->bits, FLOAT_SIGN);
    masked64_xor(&w->head, &w->head, &w->bits);
}

/* ---- Division ---- */

/* A quotient is at 36, 124, 54 and 61 in turn. Its relative error before the rounding is below 2^-56. */
static const shifts quotient = {36, 88, 70, 54, 7};

/* Sets the divisor, and its reciprocal at 36. That has a relative error below 2^-14.2, and then 2^-28.3. */
static void invert(masks *m, workspace *w, const masked_float *x) {
    /* The polynomial with the least relative error on [1, 2] */
    static const int32_t fit[GUESS_TERMS] = {-7012316,  63110075,   -234030367,
                                             457537117, -497220817, 284721750};
    masked64_and_public(&w->significand, x, IMPLICIT_BIT - 1);
    masked64_xor_public(&w->significand, &w->significand, IMPLICIT_BIT);
    masked128_from(m, &w->divisor, &w->significand);
    guess(m, w, fit, 36);
    convert(m, w, &w->coarse, 36);
    improve(m, w, public128_of(2, 72), &w->reciprocal, 72);
}

void float_div(masks *m, masked_float *out, const masked_float *a, const masked_float *b) {
    workspace w;
    masked64_and_public(&w.bits, b, EXPONENT_MASK);
    masked64_sub(m, &w.head, a, &w.bits);
    masked64_xor_public(&w.head, &w.head, exponent_field(COMPOSE_BIAS - 61));
    masked64_xor(&w.bits, a, b);
    set_sign(&w, &w.bits);

    invert(m, &w, b);
    unpack(m, &w, a);
    masked128_from(m, &w.operand, &w.significand);
    estimate(m, &w);
    finish(m, out, &w, &w.divisor, &quotient);
}

/* The exponent FLOAT_BIAS - e + COMPOSE_BIAS - 61 is the complement of e. */
void float_inverse(masks *m, masked_float *out, const masked_float *x) {
    workspace w;
    MASKED_CLEAR(w);
    masked64_xor_public(&w.head, x, EXPONENT_MASK);
    masked64_set(&w.nonzero, 1);
    masked128_add_public(&w.operand, &w.operand, public128_of(1, FRACTION_BITS));
    invert(m, &w, x);
    masked128_add(&w.result, &w.result, &w.reciprocal);
    finish(m, out, &w, &w.divisor, &quotient);
}

/* ---- The square root ---- */

/* An odd power of two goes into the radicand, which then lies in [1, 4). The reciprocal of its root is at 31,
 * with a relative error below 2^-10.5, 2^-20 and then 2^-29. The root is at 31, 94, 53 and 54 in turn, and
 * its error before the rounding is below 2^-55. */
void float_sqrt(masks *m, masked_float *out, const masked_float *x) {
    /* The polynomial with the least relative error on [1, 4] */
    static const int32_t fit[GUESS_TERMS] = {-199887, 3001421, -18251002, 57909782, -104414839, 129019881};
    workspace w;
    masked64_and_public(&w.head, x, EXPONENT_MASK);
    masked64_add(m, &w.head, &w.head, &MASKED64_PUBLIC(exponent_field(2 * (COMPOSE_BIAS - 54) - FLOAT_BIAS)));
    masked64_shift_right(&w.head, &w.head, 1);
    set_sign(&w, x);

    unpack(m, &w, x);
    masked64_shift_right(&w.rest, x, FRACTION_BITS);
    masked64_shift_left(&w.bits, &w.significand, 1);
    masked64_select(m, &w.significand, &w.rest, &w.significand, &w.bits);
    masked128_from(m, &w.operand, &w.significand);
    guess(m, &w, fit, 31);
    convert(m, &w, &w.coarse, 32);
    for (int step = 0; step < 2; step++) {
        masked128_mul(m, &w.residual, &w.reciprocal, &w.reciprocal);
        improve(m, &w, public128_of(3, 94), &w.residual, 95);
    }
    estimate(m, &w);
    finish(m, out, &w, &w.result, &(const shifts){10, 63, 41, 54, 1});
}
