/* The word gadgets. Each argument is a sharing, or is public, and holds one coefficient or a vector. */
#include "harness/harness.h"
#include "masking/convert.h"
#include "masking/modulus.h"
#include "masking/shift.h"
#include "masking/table.h"
#include "mldsa/gadgets.h"

#define PARAMS_OF(set) mldsa_params_##set
#define PARAMS(set) PARAMS_OF(set)

static const mldsa_params *const params = &PARAMS(MASKLAB_SET);

/* y = x modulo 2^y_bits, from Boolean shares to shares modulo q */
HARNESS_OPERATION(op_btoaq_delta, const uint32_t *x, uint32_t *y) {
    btoaq_delta(harness_masks(), y, x, 1, params->y_bits, MLDSA_Q);
}

HARNESS_OPERATION(op_decompose, const uint32_t *w, uint32_t *w1, uint32_t *w0) {
    sharing_copy(w0, 1, w, 1, 1);
    mldsa_decompose(harness_masks(), params, w1, w0, 1);
}

/* Whether every |z| < gamma1 - beta and every |r| < gamma2 - beta */
static bool within_bounds(const uint32_t *z, size_t z_count, const uint32_t *r, size_t r_count) {
    masks *m = harness_masks();
    mldsa_bound_check check;
    mldsa_check_start(&check);
    mldsa_check_add(m, params, &check, z, z_count, params->gamma1);
    mldsa_check_add(m, params, &check, r, r_count, params->gamma2);
    return mldsa_check_passed(m, &check);
}

HARNESS_OPERATION(op_zero_test, const uint32_t *z, const uint32_t *r, uint32_t *accept) {
    *accept = within_bounds(z, 1, r, 1);
}

HARNESS_OPERATION(op_bound_check, const uint32_t *z, uint32_t *accept) {
    *accept = within_bounds(z, 1, NULL, 0);
}

/* y = floor(x / 2), from modulo 2q to modulo q */
HARNESS_OPERATION(op_shift_mod, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    shift_mod_by(harness_masks(), y, 1, 1, MLDSA_Q);
}

/* From modulo q to modulo 2^24 */
HARNESS_OPERATION(op_mod_switch, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    mod_switch(y, 1, MLDSA_Q, 1 << 24);
}

HARNESS_OPERATION(op_btoaq_approx, const uint32_t *x, uint32_t *y) {
    btoaq_approx(harness_masks(), y, x, 1, params->y_bits, MLDSA_Q);
}

HARNESS_OPERATION(op_btoaq_exact, const uint32_t *x, uint32_t *y) {
    btoaq_exact(harness_masks(), y, x, 1, params->y_bits, MLDSA_Q);
}

HARNESS_OPERATION(op_btoaq_carry, const uint32_t *x, uint32_t *y) {
    btoaq_carry(harness_masks(), y, x, 1, params->y_bits, MLDSA_Q);
}

HARNESS_OPERATION(op_btoaq_bitwise, const uint32_t *x, uint32_t *y) {
    btoaq_bitwise(harness_masks(), y, x, 1, params->y_bits, MLDSA_Q);
}

/* From shares modulo 2^32 to Boolean shares */
HARNESS_OPERATION(op_arithmetic_to_boolean, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, 1, x, 1, 1);
    arithmetic_to_boolean(harness_masks(), y, 1, 32);
}

HARNESS_OPERATION(op_decompose_mod, const uint32_t *w, uint32_t *w1, uint32_t *w0) {
    sharing_copy(w0, 1, w, 1, 1);
    mldsa_decompose_mod(harness_masks(), params, w1, w0, 1);
}

/* s = x - 2, from modulo 5 to modulo q: a coefficient of a secret key with eta = 2 */
HARNESS_OPERATION(op_table_conversion, const uint32_t *x, uint32_t *s) {
    sharing_copy(s, 1, x, 1, 1);
    table_convert(harness_masks(), s, 1, 5, MLDSA_Q, MLDSA_Q - 2);
}

/* ---- Vectors ----
 *
 * The primitives unroll their loops from 16 words, and a word holds up to four coefficients. So many reach
 * both loops of each, and leave an odd one over where values are paired. */
enum { VECTOR = 67 };

HARNESS_OPERATION(op_y_vector, const uint32_t *x, uint32_t *y) {
    sharing_copy(y, VECTOR, x, VECTOR, VECTOR);
    mldsa_y_from_bits(harness_masks(), params, y, VECTOR);
}

HARNESS_OPERATION(op_decompose_vector, const uint32_t *w, uint32_t *w1, uint32_t *w0) {
    sharing_copy(w0, VECTOR, w, VECTOR, VECTOR);
    mldsa_decompose(harness_masks(), params, w1, w0, VECTOR);
}

HARNESS_OPERATION(op_zero_test_vector, const uint32_t *z, const uint32_t *r, uint32_t *accept) {
    *accept = within_bounds(z, VECTOR, r, VECTOR);
}
