#include "masking/floats/integer.h"

#include "masking/floats/circuit.h"
#include "masking/refresh.h"

enum { WORDS = 2 };

/* ---- Share by share ---- */

void masked64_set(masked64 *out, uint64_t value) {
    MASKED_CLEAR(*out);
    out->share[0][0] = (uint32_t)value;
    out->share[0][1] = (uint32_t)(value >> 32);
}

void masked64_copy(masked64 *out, const masked64 *x) {
    for (size_t i = 0; out != x && i < MASKLAB_SHARES; i++)
        row_copy(out->share[i], x->share[i], WORDS);
}

void masked64_xor(masked64 *out, const masked64 *a, const masked64 *b) {
    for (size_t i = 0; i < MASKLAB_SHARES; i++)
        row_xor(out->share[i], a->share[i], b->share[i], WORDS);
}

void masked64_xor_public(masked64 *out, const masked64 *x, uint64_t value) {
    masked64_copy(out, x);
    row_xor(out->share[0], out->share[0], (const uint32_t[]){(uint32_t)value, (uint32_t)(value >> 32)},
            WORDS);
}

void masked64_rotate(masked64 *out, const masked64 *x, unsigned bits, uint64_t mask) {
    const uint32_t words[] = {(uint32_t)mask, (uint32_t)(mask >> 32)};
    RUN_CIRCUIT(rotate, {out}, {x, words}, bits);
}

void masked64_spread(masked64 *out, const masked64 *x, unsigned bit) {
    RUN_CIRCUIT(spread, {out}, {x}, bit);
}

/* ---- Boolean gadgets ---- */

uint64_t masked64_unmask(masks *m, masked64 *x) {
    uint32_t words[WORDS];
    unmask_boolean(m, words, (uint32_t *)x, WORDS, 32);
    return (uint64_t)words[1] << 32 | words[0];
}

void masked64_and(masks *m, masked64 *out, const masked64 *a, const masked64 *b) {
    RUN_CIRCUIT(and, {out}, {a, b}, 0, m);
}

void masked64_select(masks *m, masked64 *out, const masked64 *bit, const masked64 *a, const masked64 *b) {
    RUN_CIRCUIT(select, {out}, {bit, a, b}, 0, m);
}

void masked64_add(masks *m, masked64 *out, const masked64 *a, const masked64 *b) {
    RUN_CIRCUIT(add, {out}, {a, b}, 0, m);
}

void masked64_sub(masks *m, masked64 *out, const masked64 *a, const masked64 *b) {
    RUN_CIRCUIT(add, {out}, {a, b}, UINT32_MAX, m);
}

void masked64_less(masks *m, masked64 *out, const masked64 *a, const masked64 *b) {
    RUN_CIRCUIT(borrow, {out}, {a, b}, UINT32_MAX, m);
}

void masked64_nonzero(masks *m, masked64 *out, const masked64 *x) {
    RUN_CIRCUIT(nonzero, {out}, {x}, 0, m);
}

void masked64_shift_right_by(masks *m, masked64 *out, const masked64 *x, const masked64 *count) {
    RUN_CIRCUIT(shift, {out}, {x, count}, 0, m);
}

void masked64_shift_right_sticky(masks *m, masked64 *out, const masked64 *x, const masked64 *count) {
    RUN_CIRCUIT(shift_sticky, {out}, {x, count}, 0, m);
}

void masked64_normalise(masks *m, masked64 *out, masked64 *count, const masked64 *x) {
    RUN_CIRCUIT(normalise, {out, count}, {x}, 0, m);
}
