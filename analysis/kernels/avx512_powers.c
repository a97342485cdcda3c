/* Exact power sums on the 52-bit multiplies of AVX-512. */
#include "accumulate.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512bw,avx512ifma")))

enum { WIDTH = 8, CUBE_BITS = 45, LIMB_BITS = 52 };

typedef struct {
    __m512i low, high;
} Limbs;

/* Of the even columns, or of the odd ones. Factors are unsigned, so u = x^3 + 2^CUBE_BITS stands for the
 * cube: `third` sums u, `fifth` u·x^2 and `sixth` u^2. */
typedef struct {
    __m512i second, third;
    Limbs fourth, fifth, sixth;
} Powers;

AVX512 INLINE void add_limbs(Limbs *sum, __m512i a, __m512i b) {
    sum->low = _mm512_madd52lo_epu64(sum->low, a, b);
    sum->high = _mm512_madd52hi_epu64(sum->high, a, b);
}

/* Only the low half of each lane of x counts. */
AVX512 INLINE void add_powers(Powers *sums, __m512i x, __m512i square, int powers) {
    __m512i u = _mm512_mul_epi32(square, x) + (1LL << CUBE_BITS);
    sums->second += square;
    sums->third += u;
    add_limbs(&sums->fourth, square, square);
    if (powers == 6) {
        add_limbs(&sums->fifth, u, square);
        add_limbs(&sums->sixth, u, u);
    }
}

AVX512 INLINE wide joined(const Limbs *sum, int lane) {
    return ((wide)(uint64_t)sum->high[lane] << LIMB_BITS) + (uint64_t)sum->low[lane];
}

AVX512 INLINE void commit(Sums *sums, Powers own, int count, int powers) {
    int64_t bias = (int64_t)count << CUBE_BITS;
    for (int lane = 0; lane < WIDTH; lane++) {
        wide *sum = sums[2 * lane];
        int64_t cubes = own.third[lane] - bias;
        sum[2] += own.second[lane];
        sum[3] += cubes;
        sum[4] += joined(&own.fourth, lane);
        if (powers == 6) {
            sum[5] += joined(&own.fifth, lane) - (wide)own.second[lane] * (1LL << CUBE_BITS);
            sum[6] += joined(&own.sixth, lane) - (wide)(2 * cubes + bias) * (1LL << CUBE_BITS);
        }
    }
}

AVX512 INLINE void sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums) {
    typedef int32_t Words __attribute__((vector_size(64)));
    for (int c = 0; c < width; c += LANES) {
        Words first = {0};
        Powers even = {0}, odd = {0};
        for (int r = 0; r < count; r++) {
            /* Staggered, so that the rows do not all reach a new cache line in one step. */
            __builtin_prefetch((const void *)((uintptr_t)(rows[r] + c) + 64 + (r & 1) * 32));
            __m512i x = _mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)(rows[r] + c)));
            __m512i size = _mm512_abs_epi32(x), square = _mm512_madd_epi16(size, size);
            first += (Words)x;
            add_powers(&even, x, square & 0xffffffff, powers);
            add_powers(&odd, _mm512_srli_epi64(x, 32), _mm512_srli_epi64(square, 32), powers);
        }
        for (int lane = 0; lane < LANES; lane++)
            sums[c + lane][1] += first[lane];
        commit(sums + c, even, count, powers);
        commit(sums + c + 1, odd, count, powers);
    }
}

AVX512 void avx512_sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums) {
    if (powers == 4)
        sum_rows(rows, count, width, 4, sums);
    else
        sum_rows(rows, count, width, 6, sums);
}
#endif
