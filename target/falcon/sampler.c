#include "falcon/sampler.h"

#include "falcon/fft.h"
#include "masking/sharing.h"

enum {
    MOST_ATTEMPTS = 128,
    SIGN_COIN = 8, /* the place of b, above the high bits of u */
    /* The fraction bits of each number, as many as its largest value leaves. */
    DISTANCE_BITS = 59, /* |z - r| <= 19 */
    WEIGHT_BITS = 62,
    WEIGHTED_BITS = 60, /* their product is below 13 */
};

/* 2^63 / sqrt(2 ln 2), and 2^WEIGHT_BITS / (2 sigma_max^2 ln 2) for sigma_max = 1.8205 */
#define WEIGHT_FACTOR INT64_C(0x6CB693A602294B11)
#define BASE_WEIGHT INT64_C(0x0DEE03BC5915CE09)

/* ccs scales every attempt alike, so sigma_min may lose one unit in its last place. That keeps ccs below 1
 * however the inverse of sigma was rounded. */
void falcon_width_of(masks *m, falcon_width *out, const masked_float *inverse_sigma, uint64_t sigma_min) {
    const int64_t significand = (int64_t)(sigma_min - encoding_of(1)) + (INT64_C(1) << 52) - 1;
    struct {
        masked64 word;
        masked128 inverse, product;
    } v;
    MASKED_CLEAR(v);
    float_to_integer(m, &v.word, inverse_sigma, WEIGHT_BITS, FLOAT_TRUNCATE);
    masked128_from(m, &v.inverse, &v.word);
    masked128_mul_public(&v.product, &v.inverse, public128_of(significand, 0));
    masked128_extract(m, &v.word, &v.product, WEIGHT_BITS + 52 - 63);
    masked128_from(m, &out->ccs, &v.word);
    masked128_mul_public(&v.product, &v.inverse, public128_of(WEIGHT_FACTOR, 0));
    masked128_extract(m, &v.word, &v.product, 63);
    masked128_from(m, &out->weight, &v.word);
    MASKED_CLEAR(v);
}

/* mu = whole + r. For a mu just below an integer r rounds to 1, and so becomes the fraction just below. */
static void cut(masks *m, masked64 *whole, masked64 *r, const masked_float *mu) {
    masked64 is_one;
    MASKED_CLEAR(is_one);
    float_to_integer(m, whole, mu, 0, FLOAT_FLOOR);
    float_from_integer(m, r, whole, 0);
    float_sub(m, r, mu, r);
    float_to_integer(m, r, r, DISTANCE_BITS, FLOAT_TRUNCATE);
    masked64_spread(&is_one, r, DISTANCE_BITS);
    masked64_xor(r, r, &is_one);
    MASKED_CLEAR(is_one);
}

/* x = ((z - r)^2 / (2 sigma^2) - z0^2 / (2 sigma_max^2)) / ln 2. `sign` is b in every place. */
static void exponent(masks *m, masked64 *x, const masked64 *z0, const masked64 *sign, const masked64 *r,
                     const falcon_width *width) {
    struct {
        masked64 word;
        masked128 sum, base;
    } v;
    MASKED_CLEAR(v);
    /* |z - r| is z0 + r if b is 0, and z0 + 1 - r if it is 1. The complement of r is a unit short. */
    masked64_xor(x, r, sign);
    masked64_and_public(x, x, (UINT64_C(1) << DISTANCE_BITS) - 1);
    masked64_shift_left(&v.word, z0, DISTANCE_BITS);
    masked64_xor(x, x, &v.word);
    masked128_extract_product(m, x, x, &width->weight, public128_of(0, 0),
                              DISTANCE_BITS + WEIGHT_BITS - WEIGHTED_BITS);
    masked128_from(m, &v.sum, x);
    masked128_mul(m, &v.sum, &v.sum, &v.sum);

    masked128_from(m, &v.base, z0);
    masked128_mul(m, &v.base, &v.base, &v.base);
    masked128_mul_public(&v.base, &v.base, public128_of(-BASE_WEIGHT, 2 * WEIGHTED_BITS - WEIGHT_BITS));
    masked128_add(&v.sum, &v.sum, &v.base);
    masked128_extract(m, x, &v.sum, 2 * WEIGHTED_BITS - FALCON_EXPONENT_BITS);

    /* With sigma at its largest, rounding can take a zero just below zero. */
    masked64_spread(&v.word, x, 63);
    masked64_and(m, &v.word, &v.word, x);
    masked64_xor(x, x, &v.word);
    MASKED_CLEAR(v);
}

/* An attempt's coins come from one draw, which is long enough to show a stuck generator. Without masks no
 * other draw would, and constant coins give short answers that show the basis. */
static void toss(masks *m, masked64 *coins) {
    enum { WORDS = 2 * FALCON_COINS };
    uint32_t drawn[MASKLAB_SHARES * WORDS];
    sharing_draw_secret(m, drawn, WORDS);
    for (size_t k = 0; k < FALCON_COINS; k++)
        sharing_copy((uint32_t *)&coins[k], 2, drawn + 2 * k, WORDS, 2);
    sharing_clear(drawn, WORDS);
}

bool falcon_sampler_z(masks *m, masked64 *z, const masked_float *mu, const falcon_width *width) {
    struct {
        masked64 whole, r, coins[FALCON_COINS], z0, sign, x, accept;
    } v;
    MASKED_CLEAR(v);
    cut(m, &v.whole, &v.r, mu);
    bool accepted = false;
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS && !accepted && !m->failed; attempt++) {
        toss(m, v.coins);
        falcon_base_sampler(m, &v.z0, &v.coins[FALCON_U_LOW], &v.coins[FALCON_U_HIGH]);
        masked64_spread(&v.sign, &v.coins[FALCON_U_HIGH], SIGN_COIN);
        exponent(m, &v.x, &v.z0, &v.sign, &v.r, width);
        falcon_ber_exp(m, &v.accept, &v.x, &width->ccs, &v.coins[FALCON_BER_EXP_COIN]);
        accepted = masked64_unmask(m, &v.accept);
    }
    /* b + (2b - 1) z0 is the negative of z0, or of its complement. */
    masked64_xor(&v.z0, &v.z0, &v.sign);
    masked64_sub(m, z, &v.whole, &v.z0);
    MASKED_CLEAR(v);
    return accepted && !m->failed;
}
