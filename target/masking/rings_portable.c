/* The primitives of rings.h for hosts. They compute the same words, and make no claim about leakage. */
#include "masking/integers.h"
#include "masking/rings.h"

/* A word is cut into lanes of this many bits. A modulus other than 0 goes with a single lane. */
typedef struct {
    unsigned bits;
    uint32_t modulus;
} lanes;

static uint32_t lane_ones(lanes of) {
    return UINT32_MAX / low_bits(of.bits);
}

static uint32_t lane_tops(lanes of) {
    return lane_ones(of) << (of.bits - 1);
}

static uint32_t times_parity(lanes of, uint32_t x, uint32_t weight) {
    return (x & lane_ones(of)) * (weight & low_bits(of.bits));
}

static uint32_t difference(lanes of, uint32_t a, uint32_t b) {
    if (of.modulus)
        return sub_mod(a, b, of.modulus);
    uint32_t tops = lane_tops(of);
    return ((a | tops) - (b & ~tops)) ^ (~(a ^ b) & tops);
}

static void lift(lanes of, uint32_t *out, const uint32_t *x, const uint32_t *r, size_t count,
                 uint32_t weight) {
    for (size_t k = 0; k < count; k++)
        out[k] = difference(of, times_parity(of, x[k], weight), r[k]);
}

static void flip(lanes of, uint32_t *v, const uint32_t *x, const uint32_t *r, size_t count) {
    for (size_t k = 0; k < count; k++) {
        uint32_t odd = times_parity(of, x[k], UINT32_MAX);
        v[k] = difference(of, r[k], (v[k] ^ odd) + (odd & of.modulus));
    }
}

static void sub(lanes of, uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = difference(of, a[k], b[k]);
}

static void halve(lanes of, uint32_t *x, uint32_t *y, size_t count) {
    for (size_t k = 0; k < count; k++) {
        uint32_t z = difference(of, x[k], y[k]);
        y[k] = times_parity(of, z, of.bits < 32 ? 1 : of.modulus - 1);
        x[k] = ((z >> 1) & ~lane_tops(of)) + (of.bits < 32 ? y[k] : 0);
    }
}

static void squeeze(unsigned bits, uint32_t *out, const uint32_t *a, size_t count) {
    for (size_t k = 0; k < count; k++) {
        const unsigned at = k * bits % 32;
        uint32_t *word = out + k * bits / 32;
        *word = (*word & ~(low_bits(bits) << at)) | (a[k] & low_bits(bits)) << at;
    }
}

static void stretch(unsigned bits, uint32_t *out, const uint32_t *a, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k * bits / 32] >> k * bits % 32 & low_bits(bits);
}

#define RING(suffix, bits, reduces)                                                                          \
    void row_lift##suffix(uint32_t *out, const uint32_t *x, const uint32_t *r, size_t count,                 \
                          uint32_t modulus, uint32_t weight) {                                               \
        lift((lanes){bits, reduces ? modulus : 0}, out, x, r, count, weight);                                \
    }                                                                                                        \
    void row_flip##suffix(uint32_t *v, const uint32_t *x, const uint32_t *r, size_t count,                   \
                          uint32_t modulus) {                                                                \
        flip((lanes){bits, reduces ? modulus : 0}, v, x, r, count);                                          \
    }                                                                                                        \
    void row_halve##suffix(uint32_t *x, uint32_t *y, size_t count, uint32_t modulus) {                       \
        halve((lanes){bits, reduces ? modulus : 0}, x, y, count);                                            \
    }

#define LANE_RING(bits)                                                                                      \
    RING(_##bits, bits, false)                                                                               \
    void row_sub_##bits(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count,                   \
                        uint32_t modulus) {                                                                  \
        (void)modulus;                                                                                       \
        sub((lanes){bits, 0}, out, a, b, count);                                                             \
    }

#define NARROW_RING(bits)                                                                                    \
    LANE_RING(bits)                                                                                          \
    void row_squeeze_##bits(uint32_t *out, const uint32_t *a, size_t count) {                                \
        squeeze(bits, out, a, count);                                                                        \
    }                                                                                                        \
    void row_stretch_##bits(uint32_t *out, const uint32_t *a, size_t count) {                                \
        stretch(bits, out, a, count);                                                                        \
    }

RING(, 32, true)
LANE_RING(32)
NARROW_RING(16)
NARROW_RING(8)
