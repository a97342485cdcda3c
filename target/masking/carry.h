/* Adding bits and carries to a sharing with any modulus, by a 1bitB2A for each bit. Each takes at most a
 * batch. */
#ifndef MASKING_CARRY_H
#define MASKING_CARRY_H

#include "masking/masks.h"

/* The conversion of [SPOG19]: adds the low `width` bits of the Boolean sharing x
 * to the arithmetic sharing `sum`. It consumes x. SNI in x. */
void add_boolean(masks *m, uint32_t *sum, uint32_t *x, size_t count, unsigned width, uint32_t modulus);

/* Adds `weight` times x to `sum`, where x is shared modulo 2^MASKING_CARRY_BITS and lies from
 * 1 - MASKLAB_SHARES to 0. Its bits come from A2B by ShiftMod. It consumes x. SNI in x. */
void add_borrow(masks *m, uint32_t *sum, uint32_t *x, size_t count, uint32_t weight, uint32_t modulus);

/* The function of shift_mod_by, on shares cut in two as high * 2^bits + low: adds the carry out of the low
 * parts to the sharing `high`. Only the few bits of the carry are converted to the modulus, so long shifts
 * cost far less. It consumes `low`, whose shares add up, as integers, to less than MASKLAB_SHARES * 2^bits.
 * That bound, and 2^bits * modulus if the modulus is a power of two, must not pass 2^32. NI. */
void add_carry(masks *m, uint32_t *high, uint32_t *low, size_t count, unsigned bits, uint32_t modulus);

#endif
