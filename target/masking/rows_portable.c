/* The primitives of rows.h for hosts. They compute the same words, and make no claim about leakage. */
#include "masking/rows.h"

#include "masking/integers.h"

void row_clear(uint32_t *out, size_t count) {
    volatile uint32_t *words = out; /* a wipe must outlive the optimiser */
    for (size_t k = 0; k < count; k++)
        words[k] = 0;
}

void row_copy(uint32_t *out, const uint32_t *a, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k];
}

void row_xor(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k] ^ b[k];
}

void row_mask(uint32_t *out, const uint32_t *a, size_t count, uint32_t mask) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k] & mask;
}

void row_shift(uint32_t *out, const uint32_t *a, size_t count, unsigned bits) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k] >> bits;
}

void row_insert(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, unsigned shift,
                uint32_t mask) {
    for (size_t k = 0; k < count; k++)
        out[k] = (a[k] & ~mask) | ((b[k] << shift) & mask);
}

void row_multiply(uint32_t *out, const uint32_t *a, size_t count, uint32_t factor) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k] * factor;
}

void row_sum(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k] + b[k];
}

void row_and_xor(uint32_t *sum, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        sum[k] ^= a[k] & b[k];
}

void row_psi(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = (a[k] ^ b[k]) - b[k];
}

void row_lookup(uint32_t *out, const uint32_t *table, const uint32_t *index, size_t count) {
    for (size_t k = 0; k < count; k++)
        out[k] = table[index[k] * count + k];
}

void row_add(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus) {
    for (size_t k = 0; k < count; k++)
        out[k] = add_mod(a[k], b[k], modulus);
}

void row_sub(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus) {
    for (size_t k = 0; k < count; k++)
        out[k] = sub_mod(a[k], b[k], modulus);
}

void row_offset(uint32_t *out, const uint32_t *a, uint32_t constant, size_t count, uint32_t modulus) {
    for (size_t k = 0; k < count; k++)
        out[k] = add_mod(a[k], constant, modulus);
}

void row_negate(uint32_t *out, const uint32_t *a, size_t count, uint32_t modulus) {
    for (size_t k = 0; k < count; k++)
        out[k] = sub_mod(0, a[k], modulus);
}

static uint32_t turn(uint32_t v, uint32_t x, uint32_t r, uint32_t modulus) {
    return sub_mod(r, v + (x & 1) * (modulus - 2 * v), modulus);
}

void row_turn(uint32_t *v, const uint32_t *x, const uint32_t *r, size_t count, uint32_t modulus) {
    for (size_t k = 0; k < count; k++)
        v[k] = turn(v[k], x[k], r[k], modulus);
}

void row_turn_constant(uint32_t *out, const uint32_t *x, const uint32_t *r, size_t count, uint32_t modulus,
                       uint32_t v) {
    for (size_t k = 0; k < count; k++)
        out[k] = turn(v, x[k], r[k], modulus);
}

static uint32_t high_product(uint32_t a, uint32_t b) {
    return (uint32_t)((uint64_t)a * b >> 32);
}

void row_times(uint32_t *out, const uint32_t *a, size_t count, const row_factor *factor) {
    uint32_t modulus = factor->modulus;
    for (size_t k = 0; k < count; k++) {
        uint32_t rest = a[k] * factor->value - high_product(a[k], factor->quotient) * modulus;
        out[k] = sub_mod(rest, modulus, modulus);
    }
}

void row_montgomery_add(uint32_t *sum, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus,
                        uint32_t inverse) {
    for (size_t k = 0; k < count; k++) {
        uint32_t multiple = a[k] * b[k] * inverse;
        uint32_t negated = sub_mod(high_product(multiple, modulus), high_product(a[k], b[k]), modulus);
        sum[k] = sub_mod(sum[k], negated, modulus);
    }
}

/* floor(word * (high * 2^32 + low) / 2^64) */
static uint32_t times_fraction(uint32_t word, uint32_t high, uint32_t low) {
    return (uint32_t)(((uint64_t)word * high + high_product(word, low)) >> 32);
}

void row_scale(uint32_t *out, const uint32_t *a, size_t count, const row_ratio *ratio) {
    for (size_t k = 0; k < count; k++)
        out[k] = a[k] * ratio->whole + times_fraction(a[k], ratio->high, ratio->low);
}

static uint64_t load_wide(const uint32_t *words) {
    return (uint64_t)words[1] << 32 | words[0];
}

static void store_wide(uint32_t *words, uint64_t value) {
    words[0] = (uint32_t)value;
    words[1] = (uint32_t)(value >> 32);
}

void row_add_wide(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k += 2)
        store_wide(out + k, load_wide(a + k) + load_wide(b + k));
}

void row_psi_wide(uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count) {
    for (size_t k = 0; k < count; k += 2)
        store_wide(out + k, (load_wide(a + k) ^ load_wide(b + k)) - load_wide(b + k));
}

void row_widen(uint32_t *out, const uint32_t *a, size_t count) {
    for (size_t k = 0; k < count; k += 2)
        store_wide(out + k, a[k / 2]);
}

void row_narrow(uint32_t *out, const uint32_t *a, size_t count, uint32_t modulus, uint64_t factor) {
    for (size_t k = 0; k < count; k += 2) {
        uint64_t fraction = load_wide(a + k) * factor;
        out[k / 2] = times_fraction(modulus, (uint32_t)(fraction >> 32), (uint32_t)fraction);
    }
}

size_t row_to_residues(uint32_t *words, size_t count, uint32_t modulus, uint32_t threshold) {
    size_t k = 0;
    for (; k < count && words[k] * modulus >= threshold; k++)
        words[k] = high_product(words[k], modulus);
    return k;
}

size_t row_to_fields(uint32_t *out, const uint32_t *words, size_t groups, uint32_t modulus) {
    const unsigned width = ceil_log2(modulus);
    for (size_t group = 0; group < groups; group++, words += 3) {
        uint32_t fields[4] = {0};
        for (size_t k = 0; k < 3; k++) {
            fields[k] = words[k] >> (32 - width);
            fields[3] |= (words[k] & 0xFF) << 8 * k & low_bits(width);
        }
        if (fields[0] >= modulus || fields[1] >= modulus || fields[2] >= modulus || fields[3] >= modulus)
            return group;
        for (size_t k = 0; k < 4; k++)
            *out++ = fields[k];
    }
    return groups;
}

bool row_repeats(const uint32_t *words, size_t count) {
    return count >= 3 && words[count - 3] == words[count - 1] && words[count - 2] == words[count - 1];
}
