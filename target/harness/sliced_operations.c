/* The sliced gadgets, each on so few planes that all its pairs of samples can be tested. The signer's own are
 * in gadget_operations.c, for either family. */
#include "harness/harness.h"
#include "masking/sliced_check.h"
#include "masking/sliced_convert.h"
#include "masking/sliced_numbers.h"
#include "mldsa/gadgets.h"

/* ---- Gates ----
 *
 * A share of an argument holds ROW words of each plane in turn. Builds with shorter planes take them in
 * parts. */
enum { ROW = 8, W = SLICED_WORDS, PLANE = SLICED_PLANE };

static void to_planes(uint32_t *number, const uint32_t *x, unsigned width) {
    for (unsigned k = 0; k < width; k++)
        sharing_copy(number + k * PLANE, W, x + k * ROW, width * ROW, W);
}

static void from_planes(uint32_t *out, uint32_t *number, unsigned width) {
    for (unsigned k = 0; k < width; k++)
        sharing_copy(out + k * ROW, width * ROW, number + k * PLANE, W, W);
    row_clear(number, width * PLANE);
}

HARNESS_OPERATION(op_sliced_and, const uint32_t *a, const uint32_t *b, uint32_t *product) {
    uint32_t x[PLANE], y[PLANE];
    for (size_t part = 0; part < ROW; part += W) {
        to_planes(x, a + part, 1);
        to_planes(y, b + part, 1);
        sliced_and(harness_masks(), x, x, y);
        from_planes(product + part, x, 1);
        row_clear(y, PLANE);
    }
}

HARNESS_OPERATION(op_sliced_and_itself, const uint32_t *x, uint32_t *y) {
    op_sliced_and(x, x, y);
}

/* x <= 4 on three planes, which takes an OR and an AND */
HARNESS_OPERATION(op_sliced_leq, const uint32_t *x, uint32_t *within) {
    uint32_t number[3 * PLANE], result[PLANE];
    for (size_t part = 0; part < ROW; part += W) {
        to_planes(number, x + part, 3);
        sliced_leq(harness_masks(), result, number, 3, 4);
        from_planes(within + part, result, 1);
        row_clear(number, 3 * PLANE);
    }
}

/* a + b modulo 4, which takes one full adder */
HARNESS_OPERATION(op_sliced_add, const uint32_t *a, const uint32_t *b, uint32_t *sum) {
    uint32_t x[2 * PLANE], y[2 * PLANE];
    for (size_t part = 0; part < ROW; part += W) {
        to_planes(x, a + part, 2);
        to_planes(y, b + part, 2);
        sliced_add(harness_masks(), x, y, 2, 2);
        from_planes(sum + part, x, 2);
        row_clear(y, 2 * PLANE);
    }
}

/* The sum of the shares themselves, modulo 4 */
HARNESS_OPERATION(op_sliced_sum, const uint32_t *x, uint32_t *sum) {
    uint32_t number[2 * PLANE];
    for (size_t part = 0; part < ROW; part += W) {
        to_planes(number, x + part, 2);
        sliced_sum(harness_masks(), number, 2, 2, MASKLAB_SHARES, true);
        from_planes(sum + part, number, 2);
    }
}

HARNESS_OPERATION(op_sliced_refresh, const uint32_t *x, uint32_t *y) {
    uint32_t plane[PLANE];
    for (size_t part = 0; part < ROW; part += W) {
        to_planes(plane, x + part, 1);
        sliced_refresh(harness_masks(), plane, 1);
        from_planes(y + part, plane, 1);
    }
}

/* ---- Conversions and checks, with a toy modulus ----
 *
 * So many values fill a word of each plane, and leave the loops over eight values a tail. */
enum { COUNT = 33, MODULUS = 7 };

HARNESS_OPERATION(op_sliced_a2b_modq, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, COUNT, x, COUNT, COUNT);
    sliced_a2b_modq(harness_masks(), y, COUNT, MODULUS);
}

HARNESS_OPERATION(op_sliced_b2a_modq, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, COUNT, x, COUNT, COUNT);
    sliced_b2a_modq(harness_masks(), y, COUNT, MODULUS);
}

/* y = 3 - x, for two bits */
HARNESS_OPERATION(op_sliced_carry_b2a, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, COUNT, x, COUNT, COUNT);
    sliced_carry_b2a(harness_masks(), y, COUNT, 2, 3, MODULUS);
}

/* From modulo 4 */
HARNESS_OPERATION(op_sliced_widen, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, COUNT, x, COUNT, COUNT);
    sliced_widen(harness_masks(), y, COUNT, 2, MODULUS);
}

/* The third of the range in which x lies */
HARNESS_OPERATION(op_sliced_compress, const uint32_t *x, uint32_t *third) {
    sliced_compress(harness_masks(), third, x, COUNT, 0, MODULUS, 3);
}

/* Whether every |x| < 2 */
HARNESS_OPERATION(op_sliced_bound_check, const uint32_t *x, uint32_t *accept) {
    sliced_check check;
    sliced_check_start(&check);
    sliced_check_add(harness_masks(), &check, x, COUNT, 2, MODULUS);
    *accept = sliced_check_passed(harness_masks(), &check);
}

/* The same, given that every |x| <= 3 */
HARNESS_OPERATION(op_sliced_narrow_check, const uint32_t *x, uint32_t *accept) {
    sliced_check check;
    sliced_check_start(&check);
    sliced_check_add_narrow(harness_masks(), &check, x, COUNT, 2, 3, MODULUS);
    *accept = sliced_check_passed(harness_masks(), &check);
}

/* As for a random y of ML-DSA-44: from modulo 2^18 to modulo q */
HARNESS_OPERATION(op_sliced_uniform_y, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, COUNT, x, COUNT, COUNT);
    sliced_widen(harness_masks(), y, COUNT, 18, MLDSA_Q);
}

/* Coefficients of a secret key with eta = 2, by the family that the image was built with */
HARNESS_OPERATION(op_s_vector, const uint32_t *x, uint32_t *s) {
    sharing_copy(s, COUNT, x, COUNT, COUNT);
    mldsa_s_from_bits(harness_masks(), &mldsa_params_44, s, COUNT);
}
