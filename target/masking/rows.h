/* Share-safe primitives. A row is one share of each of `count` independent values.
 *
 * Compiled code handles pointers and counts, and leaves the words of a row to these routines, which scrub the
 * core on entry and on exit. Leakage can therefore join what one call reads and writes, but never two calls.
 * That leaves one duty to the caller: `out` must hold zeros, public data or the same share as it receives.
 *
 * `out` may be an input row. Residues lie in [0, modulus), and a modulus of 0 stands for 2^32. */
#ifndef MASKING_ROWS_H
#define MASKING_ROWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Words ---- */

void row_clear(uint32_t *out, size_t count);

void row_copy(uint32_t *out, const uint32_t *a, size_t count);

/* Every transition in it equals one of a, b and a ^ b, so it counts as a single gate. */
void row_xor(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

/* a & mask */
void row_mask(uint32_t *out, const uint32_t *a, size_t count, uint32_t mask);

/* a >> bits */
void row_shift(uint32_t *out, const uint32_t *a, size_t count, unsigned bits);

/* (a & ~mask) | ((b << shift) & mask) */
void row_insert(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, unsigned shift,
                uint32_t mask);

/* a * factor modulo 2^32 */
void row_multiply(uint32_t *out, const uint32_t *a, size_t count, uint32_t factor);

/* a + b modulo 2^32 */
void row_sum(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

/* sum ^= a & b */
void row_and_xor(uint32_t *sum, const uint32_t *a, const uint32_t *b, size_t count);

/* (a ^ b) - b, which is affine in b over GF(2) */
void row_psi(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

/* out[k] = table[index[k] * count + k]. The addresses depend on the index. */
void row_lookup(uint32_t *out, const uint32_t *table, const uint32_t *index, size_t count);

/* ---- Residues ---- */

void row_add(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus);

void row_sub(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus);

/* a + constant, for a constant up to the modulus */
void row_offset(uint32_t *out, const uint32_t *a, uint32_t constant, size_t count, uint32_t modulus);

void row_negate(uint32_t *out, const uint32_t *a, size_t count, uint32_t modulus);

/* v = r - v where x is even, and r + v where it is odd */
void row_turn(uint32_t *v, const uint32_t *x, const uint32_t *r, size_t count, uint32_t modulus);

/* The same for a public v */
void row_turn_constant(uint32_t *out, const uint32_t *x, const uint32_t *r, size_t count, uint32_t modulus,
                       uint32_t v);

/* A public factor below a modulus of at most 2^31. */
typedef struct {
    uint32_t value, modulus;
    uint32_t quotient; /* floor(value * 2^32 / modulus) */
} row_factor;

static inline row_factor row_factor_of(uint32_t value, uint32_t modulus) {
    return (row_factor){value, modulus, (uint32_t)(((uint64_t)value << 32) / modulus)};
}

/* a * factor, reduced; a is any word */
void row_times(uint32_t *out, const uint32_t *a, size_t count, const row_factor *factor);

/* sum += a * b / 2^32, for an odd modulus below 2^31 and its inverse modulo 2^32 */
void row_montgomery_add(uint32_t *sum, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus,
                        uint32_t inverse);

/* A public ratio in 32.64 fixed point, rounded up. The excess times a word stays below 1 / denominator. */
typedef struct {
    uint32_t low, high, whole;
} row_ratio;

static inline row_ratio row_ratio_of(uint64_t numerator, uint32_t denominator) {
    uint64_t rest = numerator % denominator << 32;
    uint64_t low = ((rest % denominator << 32) + denominator - 1) / denominator;
    return (row_ratio){(uint32_t)low, (uint32_t)(rest / denominator), (uint32_t)(numerator / denominator)};
}

/* floor(a * ratio) modulo 2^32, exactly */
void row_scale(uint32_t *out, const uint32_t *a, size_t count, const row_ratio *ratio);

/* ---- Values of 64 bits: `count` counts words, two a value, the low one first ---- */

void row_add_wide(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

void row_psi_wide(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count);

/* Makes a value of each word of a, so `out` is twice as long and apart from it. */
void row_widen(uint32_t *out, const uint32_t *a, size_t count);

/* floor((a * factor mod 2^64) * modulus / 2^64), a word for each value, so `out` is half as long */
void row_narrow(uint32_t *out, const uint32_t *a, size_t count, uint32_t modulus, uint64_t factor);

/* ---- Random words ---- */

/* Replaces each word by floor(word * modulus / 2^32), but stops at the first whose product has a low half
 * below the threshold. Returns how many it replaced. */
size_t row_to_residues(uint32_t *words, size_t count, uint32_t modulus, uint32_t threshold);

/* Cuts each group of three words into four fields as wide as a residue, which has at most 24 bits, but stops
 * at the first group with a field that is no residue. Returns how many groups it took. The words may be the
 * last three quarters of `out`. */
size_t row_to_fields(uint32_t *out, const uint32_t *words, size_t groups, uint32_t modulus);

/* Whether the row ends on three equal words. */
bool row_repeats(const uint32_t *words, size_t count);

#endif
