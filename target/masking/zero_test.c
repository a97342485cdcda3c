#include "masking/zero_test.h"

#include "masking/carry.h"
#include "masking/modulus.h"
#include "masking/refresh.h"

/* An odd number is its own inverse modulo 8, and each of Newton's steps doubles the bits that are right. */
static uint32_t inverse_of(uint32_t odd) {
    uint32_t inverse = odd;
    for (unsigned bits = 3; bits < 32; bits *= 2)
        inverse *= 2 - odd * inverse;
    return inverse;
}

void sec_mult(masks *m, uint32_t *out, const uint32_t *a, const uint32_t *b, size_t count, uint32_t modulus) {
    uint32_t r[count];
    const uint32_t inverse = inverse_of(modulus);
    const size_t end = MASKLAB_SHARES * count;
    sharing_clear(out, count);
    for (size_t i = 0; i < end; i += count)
        row_montgomery_add(out + i, a + i, b + i, count, modulus, inverse);
    for (size_t i = 0; i < end; i += count) {
        for (size_t j = i + count; j < end; j += count) {
            m->draw(m, r, count, modulus);
            row_sub(out + i, out + i, r, count, modulus);
            row_montgomery_add(r, a + i, b + j, count, modulus, inverse);
            row_montgomery_add(r, a + j, b + i, count, modulus, inverse);
            row_add(out + j, out + j, r, count, modulus);
            row_clear(r, count);
        }
    }
}

/* The last of the refreshes is the one that unmasking starts with. */
bool zero_test_mult(masks *m, uint32_t x[MASKLAB_SHARES], uint32_t modulus) {
    uint32_t factor, product, result;
    const uint32_t inverse = inverse_of(modulus);
    row_clear(&product, 1);
    for (size_t round = 0; MASKLAB_SHARES > 1 && round < MASKLAB_SHARES; round++) {
        if (round > 0)
            refresh_arithmetic(m, x, 1, modulus);
        m->draw(m, &factor, 1, modulus - 1);
        row_offset(&factor, &factor, 1, 1, modulus);
        for (size_t i = 0; i < MASKLAB_SHARES; i++) {
            row_montgomery_add(&product, x + i, &factor, 1, modulus, inverse);
            row_copy(x + i, &product, 1);
            row_clear(&product, 1);
        }
        row_clear(&factor, 1);
    }
    unmask_arithmetic(m, &result, x, 1, modulus);
    sharing_clear(x, 1);
    return result == 0;
}

/* out = floor((x - bound) / 2^rho) modulo `modulus`, for x modulo 2^rho * modulus. It consumes x. */
static void excess(masks *m, uint32_t *out, uint32_t *x, size_t count, uint32_t bound, unsigned rho,
                   uint32_t modulus) {
    row_offset(x, x, (modulus << rho) - bound, count, modulus << rho);
    sharing_shift(out, x, count, rho);
    sharing_cut(x, x, count, rho);
    add_carry(m, out, x, count, rho, modulus);
}

/* x becomes a value that is zero exactly if |x| >= bound. */
static void reduce_to_zero_test(masks *m, uint32_t *x, size_t count, uint32_t bound, unsigned rho,
                                uint32_t modulus) {
    lm_switch(m, x, count, modulus, rho);
    uint32_t a[MASKLAB_SHARES * count], b[MASKLAB_SHARES * count];
    sharing_negate(a, x, count, modulus << rho);
    refresh_arithmetic(m, a, count, modulus << rho);
    excess(m, b, a, count, bound, rho, modulus);
    sharing_clear(a, count);
    excess(m, a, x, count, bound, rho, modulus);
    sec_mult(m, x, a, b, count, modulus);
    sharing_clear(a, count);
    sharing_clear(b, count);
}

/* Turns `count` values into their product, half by half. A 1 makes up for an odd count. */
static void multiply_together(masks *m, uint32_t *x, size_t count, uint32_t modulus) {
    while (count > 1) {
        const size_t half = (count + 1) / 2;
        uint32_t a[MASKLAB_SHARES * half], b[MASKLAB_SHARES * half];
        if (count % 2) {
            sharing_clear(b, half);
            b[half - 1] = 1;
        }
        sharing_copy(a, half, x, count, half);
        sharing_copy(b, half, x + half, count, count - half);
        sharing_clear(x, count);
        sec_mult(m, x, a, b, half, modulus);
        sharing_clear(a, half);
        sharing_clear(b, half);
        count = half;
    }
}

void bound_check_start(bound_check *check, uint32_t modulus) {
    check->modulus = modulus;
    check->count = 0;
}

/* Takes `count` more factors into the partial products, and consumes them. */
static void absorb(masks *m, bound_check *check, uint32_t *factors, size_t count) {
    if (check->count == 0) {
        check->count = count;
        sharing_copy(check->products, count, factors, count, count);
        sharing_clear(factors, count);
        return;
    }
    if (check->count != count) {
        multiply_together(m, check->products, check->count, check->modulus);
        multiply_together(m, factors, count, check->modulus);
        check->count = 1;
    }
    uint32_t earlier[MASKLAB_SHARES * check->count];
    sharing_copy(earlier, check->count, check->products, check->count, check->count);
    sec_mult(m, check->products, earlier, factors, check->count, check->modulus);
    sharing_clear(earlier, check->count);
    sharing_clear(factors, check->count);
}

/* With one share nothing is masked, and the one product is 1 or 0. Sign bits stand in for comparisons. */
static void add_unmasked(bound_check *check, const uint32_t *x, size_t count, uint32_t bound) {
    const uint32_t top = check->modulus - bound;
    uint32_t inside = check->count ? check->products[0] << 31 : UINT32_MAX;
    for (size_t k = 0; k < count; k++)
        inside &= (x[k] - bound) | (top - x[k]);
    check->products[0] = inside >> 31;
    check->count = 1;
}

void bound_check_add(masks *m, bound_check *check, const uint32_t *x, size_t count, uint32_t bound,
                     uint32_t limit) {
    if (MASKLAB_SHARES == 1) {
        add_unmasked(check, x, count, bound);
        return;
    }
    const unsigned rho = limit > bound ? ceil_log2(limit - bound + 1) : 1;
    for (size_t start = 0; start < count; start += MASKING_BATCH) {
        const size_t size = batch_size(start, count);
        uint32_t batch[MASKLAB_SHARES * size];
        sharing_copy(batch, size, x + start, count, size);
        reduce_to_zero_test(m, batch, size, bound, rho, check->modulus);
        absorb(m, check, batch, size);
    }
}

bool bound_check_passed(masks *m, bound_check *check) {
    const size_t count = check->count;
    check->count = 0;
    if (count == 0)
        return true;
    multiply_together(m, check->products, count, check->modulus);
    return !zero_test_mult(m, check->products, check->modulus);
}
