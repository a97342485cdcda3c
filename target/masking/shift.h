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

/* The conversion of [SPOG19], by one 1bitB2A for each bit: adds the low `width` bits of the Boolean sharing x
 * to the arithmetic sharing `sum`. It consumes x. SNI in x. */
void add_boolean(masks *m, uint32_t *sum, uint32_t *x, size_t count, unsigned width, uint32_t modulus);

/* The function of shift_mod_by, on shares cut in two as high * 2^bits + low: adds the carry out of the low
 * parts to the sharing `high`. Only the few bits of the carry are converted to the modulus, so long shifts
 * cost far less. It consumes `low`, whose shares add up, as integers, to less than MASKLAB_SHARES * 2^bits.
 * That bound, and 2^bits * modulus if the modulus is a power of two, must not pass 2^32. NI. */
void add_carry(masks *m, uint32_t *high, uint32_t *low, size_t count, unsigned bits, uint32_t modulus);

#endif
