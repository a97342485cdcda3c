/* Masked polynomials with integer coefficients. Each is a sharing of n words, for a power of two n.
 *
 * Boolean shares hold a signed coefficient of `width` bits in excess form, as x + 2^(width - 1). */
#ifndef FALCON_POLY_H
#define FALCON_POLY_H

#include "falcon/ntt.h"
#include "masking/floats/additive.h"
#include "masking/sharing.h"

/* Where in each word of a Boolean sharing a coefficient lies. */
typedef struct {
    uint8_t shift, width;
} falcon_bits;

/* The widths that hold any residue modulo q, and modulo p. */
enum { FALCON_Q_BITS = 14, FALCON_P_BITS = 27 };

/* Word k of a Boolean sharing of n words, as a masked64. */
void falcon_poly_get(masked64 *out, const uint32_t *x, size_t n, size_t k);

/* Puts the lowest bits of a value at `bits` of word k. */
void falcon_poly_put(uint32_t *x, size_t n, size_t k, falcon_bits bits, const masked64 *value);

/* Fresh arithmetic shares of the coefficients that x holds at `bits`. `out` lies apart from x. SNI. */
void falcon_poly_from_boolean(masks *m, uint32_t *out, const uint32_t *x, size_t n, falcon_bits bits,
                              uint32_t modulus);

/* The reverse, in place, to the lowest bits of each word. Each residue becomes the one of its class from
 * -2^(width - 1) up, and shares are zero above the modulus's own width. NI. */
void falcon_poly_to_boolean(masks *m, uint32_t *x, size_t n, unsigned width, uint32_t modulus);

/* sum += a * b / 2^32, value by value. A refresh must stand between a and b if they share a source. */
void falcon_poly_add_product(masks *m, uint32_t *sum, const uint32_t *a, const uint32_t *b, size_t n,
                             uint32_t modulus);

/* x becomes 2^64 / x, value by value, for a prime modulus. Zero stays zero. */
void falcon_poly_invert(masks *m, uint32_t *x, size_t n, uint32_t modulus);

/* Adds the squared norm of x, which is modulo p, to the sum. It leaves x in Boolean shares of FALCON_P_BITS.
 */
void falcon_poly_add_norm(masks *m, masked128 *sum, uint32_t *x, size_t n);

/* Reveals whether a sum below 2^64 is at most the bound, and nothing else. It wipes the sum. */
bool falcon_reveal_at_most(masks *m, masked128 *sum, uint32_t bound);

#endif
