#include "masking/floats/additive.h"

#include "masking/floats/circuit.h"

void masked128_from(masks *m, masked128 *out, const masked64 *x) {
    RUN_CIRCUIT(to_additive, {out}, {x}, 0, m);
}

/* The circuit cuts at bit 64, after a shift left by up to 32. */
void masked128_extract(masks *m, masked64 *out, const masked128 *x, unsigned shift) {
    if (shift < 32) {
        masked128 moved;
        masked128_mul_public(&moved, x, public128_of(1, 64 - shift));
        RUN_CIRCUIT(extract, {out}, {&moved}, 0, m);
        MASKED_CLEAR(moved);
    } else if (shift <= 64) {
        RUN_CIRCUIT(extract, {out}, {x}, 64 - shift, m);
    } else {
        RUN_CIRCUIT(extract, {out}, {x}, 0, m);
        masked64_shift_right(out, out, shift - 64);
    }
}

void masked128_mul(masks *m, masked128 *out, const masked128 *a, const masked128 *b) {
    RUN_CIRCUIT(multiply, {out}, {a, b}, 0, m);
}

void masked128_extract_product(masks *m, masked64 *out, const masked64 *a, const masked128 *b, public128 term,
                               unsigned shift) {
    RUN_CIRCUIT(extract_product, {out}, {a, b, term.word}, 64 - shift, m);
}

public128 public128_of(int64_t value, unsigned shift) {
    uint64_t low = (uint64_t)value, high = value < 0 ? UINT64_MAX : 0;
    if (shift >= 64) {
        high = low << (shift - 64);
        low = 0;
    } else if (shift) {
        high = high << shift | low >> (64 - shift);
        low <<= shift;
    }
    return (public128){{(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)}};
}

void masked128_add(masked128 *out, const masked128 *a, const masked128 *b) {
    RUN_CIRCUIT(add_additive, {out}, {a, b});
}

void masked128_sub(masked128 *out, const masked128 *a, const masked128 *b) {
    RUN_CIRCUIT(sub_additive, {out}, {a, b});
}

void masked128_mul_public(masked128 *out, const masked128 *a, public128 factor) {
    RUN_CIRCUIT(multiply_public, {out}, {a, factor.word});
}

#define MASKED128_PUBLIC(x) ((const masked128){{{x.word[0], x.word[1], x.word[2], x.word[3]}}})

void masked128_add_public(masked128 *out, const masked128 *a, public128 term) {
    masked128_add(out, a, &MASKED128_PUBLIC(term));
}

void masked128_sub_from_public(masked128 *out, public128 term, const masked128 *a) {
    masked128_sub(out, &MASKED128_PUBLIC(term), a);
}
