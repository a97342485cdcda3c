/* Bitsliced gadgets on short planes, for ExpandS. All are PINI, so they compose without refreshes.
 *
 * sliced_numbers.h has the same SecAnd and comparison, but its assembly fixes a plane at SLICED_WORDS, a
 * power of two. A block of SHAKE256 fills planes of 9 words, and the word family, which also runs ExpandS,
 * links none of those gates. So these take any count, and are made of row primitives.
 *
 * A plane is a Boolean sharing of `count` words, and holds one bit of 32 * count values. A number is its
 * planes one after another, the least significant first. An output overlaps no input. */
#ifndef MASKING_SLICED_H
#define MASKING_SLICED_H

#include "masking/masks.h"

#define SLICED_MAX_COUNT 9

/* SecAnd of Cassiers and Standaert (2020). */
void sec_and(masks *m, uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

/* The plane x >= bound, for a public bound with 0 < bound < 2^bits. It is the carry chain of SecLeq
 * (Azouaoui et al., 2023). */
void sec_at_least(masks *m, uint32_t *out, const uint32_t *x, unsigned bits, uint32_t bound, size_t count);

/* Subtracts the bound from x wherever x >= bound. */
void sec_cond_sub(masks *m, uint32_t *x, unsigned bits, uint32_t bound, size_t count);

/* Turns four sharings of nibbles into a number of four planes, or back, in place. Nibble p of word i of
 * sharing j corresponds to bit 4p + j of word i of each plane. */
void sliced_transpose(uint32_t *x, size_t count);

#endif
