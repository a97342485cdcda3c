/* Falcon's Gaussian sampler over the integers, masked. All these gadgets are PINI, under the rules of
 * masking/floats/integer.h. Between its binary64 inputs and its result, SamplerZ works in fixed point. */
#ifndef FALCON_SAMPLER_H
#define FALCON_SAMPLER_H

#include "masking/floats/additive.h"
#include "masking/floats/float.h"

/* BaseSampler: how many entries of the RCDT exceed the 72 bits u. Bits 8 and up of `u_high` are ignored. */
void falcon_base_sampler(masks *m, masked64 *z0, const masked64 *u_low, const masked64 *u_high);

/* ApproxExp, bit for bit: about ccs * exp(-x), for x up to ln 2 and ccs up to 1, all in units of 2^-63. */
void falcon_approx_exp(masks *m, masked64 *out, const masked64 *x, const masked128 *ccs);

/* BerExp: a masked bit that is 1 with probability ccs * 2^-x, if the 64 bits of `coins` are uniform. x is
 * below 128, in units of 2^-FALCON_EXPONENT_BITS, and ccs is as for ApproxExp. */
enum { FALCON_EXPONENT_BITS = 56 };
void falcon_ber_exp(masks *m, masked64 *accept, const masked64 *x, const masked128 *ccs,
                    const masked64 *coins);

/* What SamplerZ needs to know of its standard deviation. */
typedef struct {
    masked128 ccs;    /* sigma_min / sigma */
    masked128 weight; /* 1 / (sigma sqrt(2 ln 2)) */
} falcon_width;

/* For a sigma from sigma_min, which is at least 1 and given as its encoding, to 1.8205. */
void falcon_width_of(masks *m, falcon_width *out, const masked_float *inverse_sigma, uint64_t sigma_min);

/* The secrets of 64 bits that an attempt of SamplerZ draws. b lies above the high bits of u. */
enum { FALCON_U_LOW, FALCON_U_HIGH, FALCON_BER_EXP_COIN, FALCON_COINS };

/* SamplerZ: z, in two's complement, from the discrete Gaussian around mu, for |mu| < 2^53.
 *
 * It reveals whether each attempt was accepted, the chance of which depends on neither mu nor sigma.
 * Returns false if the generator failed, or after 128 rejections, which a sigma in range makes less likely
 * than 2^-150. */
bool falcon_sampler_z(masks *m, masked64 *z, const masked_float *mu, const falcon_width *width);

#endif
