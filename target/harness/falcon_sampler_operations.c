/* Falcon's sampler, as operations for the lab. Each masked argument is one masked64, unless said otherwise.
 */
#include "falcon/fft.h"
#include "falcon/sampler.h"
#include "harness/falcon_coins.h"

HARNESS_OPERATION(op_base_sampler, const masked64 *u_low, const masked64 *u_high, masked64 *z0) {
    falcon_base_sampler(harness_masks(), z0, u_low, u_high);
}

HARNESS_OPERATION(op_approx_exp, const masked64 *x, const masked64 *ccs, masked64 *y) {
    masked128 factor;
    masked128_from(harness_masks(), &factor, ccs);
    falcon_approx_exp(harness_masks(), y, x, &factor);
    MASKED_CLEAR(factor);
}

HARNESS_OPERATION(op_ber_exp, const masked64 *x, const masked64 *ccs, const masked64 *coins,
                  masked64 *accept) {
    masked128 factor;
    masked128_from(harness_masks(), &factor, ccs);
    falcon_ber_exp(harness_masks(), accept, x, &factor, coins);
    MASKED_CLEAR(factor);
}

/* SamplerZ as specified, from sigma itself. `secrets` has mu, sigma, and three coins for each of `attempts`.
 * If that is 0, the coins come from the generator. `unused` is how many were left, or -1 for a failure. */
HARNESS_OPERATION(op_sampler_z, const masked64 *secrets, const uint32_t *attempts, masked64 *z,
                  int32_t *unused) {
    masks m = masks_with_coins(NULL, (const uint32_t *)(secrets + 2), FALCON_COINS * *attempts);
    if (!*attempts)
        m = *harness_masks();
    struct {
        masked_float inverse;
        falcon_width width;
    } v;
    MASKED_CLEAR(v);
    float_inverse(&m, &v.inverse, &secrets[1]);
    falcon_width_of(&m, &v.width, &v.inverse, encoding_of(falcon_params_of(MASKLAB_SET)->sigma_min));
    *unused = falcon_sampler_z(&m, z, &secrets[0], &v.width) ? (int32_t)(supply.end - supply.coins) : -1;
    MASKED_CLEAR(v);
}
