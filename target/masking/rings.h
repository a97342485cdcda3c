/* The rings in which 1bitB2A and ShiftMod run, each as four primitives under the rules of rows.h.
 *
 * One takes any modulus. The others take 2^32, 2^16 and 2^8, which need no reduction and no rejection, and
 * hold one, two or four values in a word. The values in a word are never shares of the same secret. */
#ifndef MASKING_RINGS_H
#define MASKING_RINGS_H

#include <stddef.h>
#include <stdint.h>

/* out = weight * (x & 1) - r */
typedef void ring_lift(uint32_t *out, const uint32_t *x, const uint32_t *r, size_t count, uint32_t modulus,
                       uint32_t weight);

/* v = r - v where x is even, and r + v + 1 where it is odd */
typedef void ring_flip(uint32_t *v, const uint32_t *x, const uint32_t *r, size_t count, uint32_t modulus);

/* out = a - b */
typedef void ring_sub(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus);

/* With z = x - y, in a ring of even modulus: y = -(z & 1) and x = (z + y) / 2. Lanes of 16 and 8 bits round
 * up instead, with y = z & 1, which saves an instruction. */
typedef void ring_halve(uint32_t *x, uint32_t *y, size_t count, uint32_t modulus);

typedef struct {
    ring_lift *lift;
    ring_flip *flip;
    ring_sub *sub;
    ring_halve *halve;
    uint32_t modulus; /* of a whole word, so 0 for the powers of two */
} ring;

/* Squeezing puts the low bits of `count` words into consecutive lanes, and stretching gives each lane a word
 * again. `out` lies apart from `a`. */
typedef void lane_mover(uint32_t *out, const uint32_t *a, size_t count);

lane_mover row_squeeze_16, row_squeeze_8, row_stretch_16, row_stretch_8;
ring_lift row_lift, row_lift_32, row_lift_16, row_lift_8;
ring_flip row_flip, row_flip_32, row_flip_16, row_flip_8;
ring_sub row_sub_32, row_sub_16, row_sub_8;
ring_halve row_halve, row_halve_32, row_halve_16, row_halve_8;

#endif
