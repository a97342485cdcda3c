/* Exact power sums on the 52-bit multiplies of AVX-512. */
#include "accumulate.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512ifma")))

enum { WIDTH = 8, CUBE_BITS = 45, LIMB_BITS = 52 };

typedef struct {
    __m512i low, high;
} Limbs;

/* Factors are unsigned, so the fifth power is summed as (x^3 + 2^CUBE_BITS)·x^2. */
typedef struct {
    __m512i first, second, third;
    Limbs fourth, fifth, sixth;
} Powers;

AVX512 INLINE void add_limbs(Limbs *sum, __m512i a, __m512i b) {
    sum->low = _mm512_madd52lo_epu64(sum->low, a, b);
    sum->high = _mm512_madd52hi_epu64(sum->high, a, b);
}

AVX512 INLINE void add_row(Powers *sums, const int16_t *row, int powers) {
    __m512i x = _mm512_cvtepi16_epi64(_mm_loadu_si128((const void *)row));
    __m512i square = _mm512_mul_epi32(x, x), cube = _mm512_mul_epi32(square, x);
    sums->first += x;
    sums->second += square;
    sums->third += cube;
    add_limbs(&sums->fourth, square, square);
    if (powers == 6) {
        add_limbs(&sums->fifth, cube + (1LL << CUBE_BITS), square);
        add_limbs(&sums->sixth, _mm512_abs_epi64(cube), _mm512_abs_epi64(cube));
    }
}

AVX512 INLINE wide joined(const Limbs *sum, int lane) {
    return ((wide)(uint64_t)sum->high[lane] << LIMB_BITS) + (uint64_t)sum->low[lane];
}

AVX512 INLINE void commit(Sums *sums, Powers own, int powers) {
    for (int lane = 0; lane < WIDTH; lane++) {
        wide *sum = sums[lane];
        sum[1] += own.first[lane];
        sum[2] += own.second[lane];
        sum[3] += own.third[lane];
        sum[4] += joined(&own.fourth, lane);
        if (powers == 6) {
            sum[5] += joined(&own.fifth, lane) - ((wide)(uint64_t)own.second[lane] << CUBE_BITS);
            sum[6] += joined(&own.sixth, lane);
        }
    }
}

AVX512 INLINE void sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums) {
    for (int c = 0; c < width; c += LANES) {
        Powers left = {0}, right = {0};
        for (int r = 0; r < count; r++) {
            /* Staggered, so that the rows do not all reach a new cache line in one step. */
            __builtin_prefetch((const void *)((uintptr_t)(rows[r] + c) + 64 + (r & 1) * 32));
            add_row(&left, rows[r] + c, powers);
            add_row(&right, rows[r] + c + WIDTH, powers);
        }
        commit(sums + c, left, powers);
        commit(sums + c + WIDTH, right, powers);
    }
}

AVX512 void avx512_sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums) {
    if (powers == 4)
        sum_rows(rows, count, width, 4, sums);
    else
        sum_rows(rows, count, width, 6, sums);
}
#endif
