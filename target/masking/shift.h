/* 1bitB2A, ShiftMod, and the gadgets that chain them. Each takes at most a batch. */
#ifndef MASKING_SHIFT_H
#define MASKING_SHIFT_H

#include "masking/masks.h"
#include "masking/rings.h"

/* The integers below a modulus of 2 or more, a value to a word. */
ring ring_modulo(uint32_t modulus);

/* 1bitB2A [CGTZ23, Algorithm 2]: v becomes an arithmetic sharing of `weight` times the XOR of the lowest bits
 * of x. It lies apart from x, and holds no shares on entry. Free-SNI. */
void bit_to_arithmetic(masks *m, uint32_t *v, const uint32_t *x, size_t count, uint32_t weight,
                       const ring *in);

/* ShiftMod [CGTZ23, Algorithm 1]: x modulo the ring's even modulus becomes floor(x / 2) modulo half of it.
 * NI. */
void shift_mod(masks *m, uint32_t *x, size_t count, const ring *in);

/* ShiftMod, `bits` times: x modulo 2^bits * modulus, which is below 2^32, becomes floor(x / 2^bits) modulo
 * `modulus`. NI. */
void shift_mod_by(masks *m, uint32_t *x, size_t count, unsigned bits, uint32_t modulus);

/* The same for x modulo 2^width, with bits < width <= 32. Bits above the width are ignored. */
void shift_power_of_two(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width);

/* Arithmetic to Boolean by ShiftMod [CGTZ23, Algorithm 3]: x modulo 2^width becomes Boolean shares of the
 * same value. Bits above the width, which is from 1 to 32, are ignored. NI. */
void arithmetic_to_boolean(masks *m, uint32_t *x, size_t count, unsigned width);

typedef enum { TO_ARITHMETIC, TO_BOOLEAN } shift_result;

/* The two above in one: a shift by `bits`, whose result has the masking asked for. The bits above that result
 * are left as they come. NI. */
void shift_lanes(masks *m, uint32_t *x, size_t count, unsigned bits, unsigned width, shift_result result);

#endif
