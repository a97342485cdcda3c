/* The parts that the gadgets are made of, each so short that all its pairs of samples can be tested. */
#include "harness/harness.h"
#include "masking/adder.h"
#include "masking/convert.h"
#include "masking/modulus.h"
#include "masking/refresh.h"
#include "masking/shift.h"
#include "masking/sliced.h"
#include "masking/zero_test.h"
#include "mldsa/params.h"

HARNESS_OPERATION(op_refresh_arithmetic, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    refresh_arithmetic(harness_masks(), y, 1, MLDSA_Q);
}

HARNESS_OPERATION(op_refresh_boolean, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    refresh_boolean(harness_masks(), y, 1, 32);
}

HARNESS_OPERATION(op_sec_mult, const uint32_t *a, const uint32_t *b, uint32_t *product) {
    sec_mult(harness_masks(), product, a, b, 1, MLDSA_Q);
}

HARNESS_OPERATION(op_sec_and, const uint32_t *a, const uint32_t *b, uint32_t *product) {
    sec_and(harness_masks(), product, a, b, 1);
}

HARNESS_OPERATION(op_sec_and_itself, const uint32_t *x, uint32_t *y) {
    sec_and(harness_masks(), y, x, x, 1);
}

HARNESS_OPERATION(op_zero_test_mult, const uint32_t *x, uint32_t *is_zero) {
    uint32_t copy[MASKLAB_SHARES];
    sharing_copy(copy, 1, x, 1, 1);
    *is_zero = zero_test_mult(harness_masks(), copy, MLDSA_Q);
}

/* From modulo q to modulo 2^8 q */
HARNESS_OPERATION(op_lm_switch, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    lm_switch(harness_masks(), y, 1, MLDSA_Q, 8);
}

/* Three 1bitB2A, as for a coefficient of a secret key with eta = 2 */
HARNESS_OPERATION(op_bits_to_arithmetic, const uint32_t *x, uint32_t *y) {
    btoaq_bitwise(harness_masks(), y, x, 1, 3, MLDSA_Q);
}

/* A2B by ShiftMod, modulo 16 */
HARNESS_OPERATION(op_nibble_to_boolean, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    arithmetic_to_boolean(harness_masks(), y, 1, 4);
}

/* SecA2BModq modulo 7, the least width at which its adders have both kinds of stage */
HARNESS_OPERATION(op_adder, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    modq_to_boolean(harness_masks(), y, 1, 7);
}

/* The same on enough values to reach the unrolled loops */
HARNESS_OPERATION(op_adder_vector, const uint32_t *x, uint32_t *y) {
    enum { COUNT = 17 };
    sharing_copy(y, COUNT, x, COUNT, COUNT);
    modq_to_boolean(harness_masks(), y, COUNT, 7);
}

/* Subtracts 5 from each of 32 nibbles that reaches it, as ExpandS does. Word k of a share is its plane k. */
HARNESS_OPERATION(op_sec_cond_sub, const uint32_t *x, uint32_t *y) {
    enum { BITS = 4 };
    uint32_t planes[BITS * MASKLAB_SHARES];
    for (size_t k = 0; k < BITS; k++)
        sharing_copy(planes + k * MASKLAB_SHARES, 1, x + k, BITS, 1);
    sec_cond_sub(harness_masks(), planes, BITS, 5, 1);
    for (size_t k = 0; k < BITS; k++)
        sharing_copy(y + k, BITS, planes + k * MASKLAB_SHARES, 1, 1);
    sharing_clear(planes, BITS);
}
