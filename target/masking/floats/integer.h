/* Integers of 64 bits in Boolean shares.
 *
 * Every gadget is PINI, so they compose without refreshes, and an output may be any of the inputs. As in
 * rows.h, an output must hold zeros, public data or a sharing of its own type, and a variable on the stack is
 * cleared before its function returns. A masked bit is a masked64 that holds 0 or 1. */
#ifndef MASKING_FLOATS_INTEGER_H
#define MASKING_FLOATS_INTEGER_H

#include "masking/masks.h"
#include "masking/rows.h"

/* The XOR of the shares, each with its low word first. */
typedef struct {
    uint32_t share[MASKLAB_SHARES][2];
} masked64;

/* A constant sharing of a public value. */
#define MASKED64_PUBLIC(value) ((const masked64){{{(uint32_t)(value), (uint32_t)((uint64_t)(value) >> 32)}}})

/* Wipes a variable, an array or a structure of sharings. */
#define MASKED_CLEAR(variable) row_clear((uint32_t *)&(variable), sizeof(variable) / (sizeof(uint32_t)))

/* ---- Share by share ---- */

void masked64_set(masked64 *out, uint64_t value);
void masked64_copy(masked64 *out, const masked64 *x);
void masked64_xor(masked64 *out, const masked64 *a, const masked64 *b);
void masked64_xor_public(masked64 *out, const masked64 *x, uint64_t value);

/* x rotated left by 0 to 63 bits, and then ANDed with the mask */
void masked64_rotate(masked64 *out, const masked64 *x, unsigned bits, uint64_t mask);

static inline void masked64_and_public(masked64 *out, const masked64 *x, uint64_t mask) {
    masked64_rotate(out, x, 0, mask);
}

static inline void masked64_shift_left(masked64 *out, const masked64 *x, unsigned bits) {
    masked64_rotate(out, x, bits, UINT64_MAX << bits);
}

static inline void masked64_shift_right(masked64 *out, const masked64 *x, unsigned bits) {
    masked64_rotate(out, x, -bits % 64, UINT64_MAX >> bits);
}

/* Bit number `bit` of x, in all 64 places */
void masked64_spread(masked64 *out, const masked64 *x, unsigned bit);

/* ---- Boolean gadgets ---- */

/* Refreshes x and makes it public. */
uint64_t masked64_unmask(masks *m, masked64 *x);

void masked64_and(masks *m, masked64 *out, const masked64 *a, const masked64 *b);

/* Bit 0 of `bit` ? a : b */
void masked64_select(masks *m, masked64 *out, const masked64 *bit, const masked64 *a, const masked64 *b);

/* SecAdd, modulo 2^64 */
void masked64_add(masks *m, masked64 *out, const masked64 *a, const masked64 *b);
void masked64_sub(masks *m, masked64 *out, const masked64 *a, const masked64 *b);

/* The bit a < b, for unsigned values */
void masked64_less(masks *m, masked64 *out, const masked64 *a, const masked64 *b);

/* SecNonZero: the bit x != 0 */
void masked64_nonzero(masks *m, masked64 *out, const masked64 *x);

/* x >> (count mod 64). The sticky one is SecFprUrsh: it also sets bit 0 if any dropped bit was set. */
void masked64_shift_right_by(masks *m, masked64 *out, const masked64 *x, const masked64 *count);
void masked64_shift_right_sticky(masks *m, masked64 *out, const masked64 *x, const masked64 *count);

/* SecFprNorm64: shifts x left until bit 63 is set, and gives the count. That of zero is 63. */
void masked64_normalise(masks *m, masked64 *out, masked64 *count, const masked64 *x);

#endif
