/* Masked binary64 arithmetic, and the integers beneath it. Each argument is one value of 64 bits. */
#include "harness/harness.h"
#include "masking/floats/additive.h"
#include "masking/floats/float.h"

/* What the operations that take a public power of two are given. */
enum { POWER = -7 };

HARNESS_OPERATION(op_float_add, const masked64 *a, const masked64 *b, masked64 *y) {
    float_add(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_float_sub, const masked64 *a, const masked64 *b, masked64 *y) {
    float_sub(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_float_butterfly, const masked64 *a, const masked64 *b, masked64 *y, masked64 *z) {
    masked64_copy(y, a);
    masked64_copy(z, b);
    float_butterfly(harness_masks(), y, z);
}

/* x times -1 / ln 2 */
HARNESS_OPERATION(op_float_mul_public, const masked64 *x, masked64 *y) {
    float_mul_public(harness_masks(), y, x, 0xBFF71547652B82FE);
}

HARNESS_OPERATION(op_float_mul, const masked64 *a, const masked64 *b, masked64 *y) {
    float_mul(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_float_div, const masked64 *a, const masked64 *b, masked64 *y) {
    float_div(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_float_less, const masked64 *a, const masked64 *b, masked64 *y) {
    float_less(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_float_inverse, const masked64 *x, masked64 *y) {
    float_inverse(harness_masks(), y, x);
}

HARNESS_OPERATION(op_float_sqrt, const masked64 *x, masked64 *y) {
    float_sqrt(harness_masks(), y, x);
}

HARNESS_OPERATION(op_float_scale, const masked64 *x, masked64 *y) {
    float_scale(harness_masks(), y, x, POWER);
}

HARNESS_OPERATION(op_float_minimum63, const masked64 *x, masked64 *y) {
    float_minimum63(harness_masks(), y, x);
}

HARNESS_OPERATION(op_float_floor, const masked64 *x, masked64 *y) {
    float_round(harness_masks(), y, x, FLOAT_FLOOR);
}

HARNESS_OPERATION(op_float_truncate, const masked64 *x, masked64 *y) {
    float_round(harness_masks(), y, x, FLOAT_TRUNCATE);
}

HARNESS_OPERATION(op_float_round, const masked64 *x, masked64 *y) {
    float_round(harness_masks(), y, x, FLOAT_NEAREST);
}

HARNESS_OPERATION(op_float_from_integer, const masked64 *x, masked64 *y) {
    float_from_integer(harness_masks(), y, x, POWER);
}

HARNESS_OPERATION(op_float_to_integer, const masked64 *x, masked64 *y) {
    float_to_integer(harness_masks(), y, x, POWER, FLOAT_FLOOR);
}

HARNESS_OPERATION(op_masked64_add, const masked64 *a, const masked64 *b, masked64 *y) {
    masked64_add(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_masked64_less, const masked64 *a, const masked64 *b, masked64 *y) {
    masked64_less(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_masked64_shift_right_by, const masked64 *a, const masked64 *b, masked64 *y) {
    masked64_shift_right_by(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_masked64_shift_right_sticky, const masked64 *a, const masked64 *b, masked64 *y) {
    masked64_shift_right_sticky(harness_masks(), y, a, b);
}

HARNESS_OPERATION(op_masked64_nonzero, const masked64 *x, masked64 *y) {
    masked64_nonzero(harness_masks(), y, x);
}

HARNESS_OPERATION(op_masked64_normalise, const masked64 *x, masked64 *y, masked64 *z) {
    masked64_normalise(harness_masks(), y, z, x);
}

/* floor(a * b / 2^63), as in ApproxExp */
HARNESS_OPERATION(op_masked64_product, const masked64 *a, const masked64 *b, masked64 *y) {
    masked128 factor;
    masked128_from(harness_masks(), &factor, b);
    masked128_extract_product(harness_masks(), y, a, &factor, public128_of(0, 0), 63);
    MASKED_CLEAR(factor);
}

/* ---- One sharing as both operands. Only then does a meeting of a_i and b_j show at the first order ---- */

HARNESS_OPERATION(op_masked64_and_itself, const masked64 *x, masked64 *y) {
    masked64_and(harness_masks(), y, x, x);
}

/* floor(x^2 / 2^20), modulo 2^64 */
HARNESS_OPERATION(op_masked64_square, const masked64 *x, masked64 *y) {
    masked128 factor;
    masked128_from(harness_masks(), &factor, x);
    masked128_mul(harness_masks(), &factor, &factor, &factor);
    masked128_extract(harness_masks(), y, &factor, 20);
    MASKED_CLEAR(factor);
}

HARNESS_OPERATION(op_float_square_and_double, const masked64 *x, masked64 *y, masked64 *z) {
    float_mul(harness_masks(), y, x, x);
    float_add(harness_masks(), z, x, x);
}
