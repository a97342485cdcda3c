/* From Boolean to arithmetic shares. Each conversion reads the low `width` bits of the shares of x, and
 * ignores the rest. `out` may be x. */
#ifndef MASKING_CONVERT_H
#define MASKING_CONVERT_H

#include "masking/masks.h"

/* Takes at most a batch, and gives shares modulo `modulus`, which is 2 or more. */
typedef void conversion(masks *m, uint32_t *out, const uint32_t *x, size_t count, unsigned width,
                        uint32_t modulus);

/* BtoAExp [BCZ18], for a modulus that is a power of two and no less than 2^width. SNI. */
conversion btoa_exp;

/* BtoAqDelta [CGLTZ24, Algorithm 1]. With L = ceil(log2(shares)), it needs width + L < 32 and
 * modulus * 2^L <= 2^31. NI. */
conversion btoaq_delta;

/* BtoAqDelta with its carry converted bit by bit, as add_borrow does, within the same limits. NI. */
conversion btoaq_carry;

/* The conversion of [SPOG19], bit by bit, for any width and modulus. SNI. */
conversion btoaq_bitwise;

/* BtoAqApprox [CGTZ23, Algorithm 5]: shares of x + e, for some e from 0 to shares - 1. It needs a width below
 * 32 and a modulus of at least the number of shares. SNI. */
conversion btoaq_approx;

/* BtoAqExact [CGTZ23, Algorithm 6], within the limits of BtoAqDelta. NI. */
conversion btoaq_exact;

/* The cheaper of btoaq_carry and btoaq_bitwise, within the limits of the first, on any count. NI. */
conversion boolean_to_modq;

#endif
