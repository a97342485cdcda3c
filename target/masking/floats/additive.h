/* Integers modulo 2^128 in additive shares, for products, under the rules of integer.h. */
#ifndef MASKING_FLOATS_ADDITIVE_H
#define MASKING_FLOATS_ADDITIVE_H

#include "masking/floats/integer.h"

/* The sum of the shares modulo 2^128. */
typedef struct {
    uint32_t share[MASKLAB_SHARES][4];
} masked128;

/* A public integer modulo 2^128. */
typedef struct {
    uint32_t word[4];
} public128;

/* value * 2^shift, for a shift below 128 */
public128 public128_of(int64_t value, unsigned shift);

/* B2A of an unsigned x. Its output is as good as refreshed. */
void masked128_from(masks *m, masked128 *out, const masked64 *x);

/* A2B: floor(x / 2^shift) modulo 2^64, exactly, for a shift below 128 */
void masked128_extract(masks *m, masked64 *out, const masked128 *x, unsigned shift);

void masked128_mul(masks *m, masked128 *out, const masked128 *a, const masked128 *b);

/* floor((a * b + term) / 2^shift) modulo 2^64, for a shift from 32 to 64, at less cost than its steps */
void masked128_extract_product(masks *m, masked64 *out, const masked64 *a, const masked128 *b, public128 term,
                               unsigned shift);

/* Share by share: a + b, a - b, a * factor, a + term, and term - a */
void masked128_add(masked128 *out, const masked128 *a, const masked128 *b);
void masked128_sub(masked128 *out, const masked128 *a, const masked128 *b);
void masked128_mul_public(masked128 *out, const masked128 *a, public128 factor);
void masked128_add_public(masked128 *out, const masked128 *a, public128 term);
void masked128_sub_from_public(masked128 *out, public128 term, const masked128 *a);

#endif
