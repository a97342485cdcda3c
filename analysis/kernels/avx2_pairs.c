/* Sums for pairs of full-range 16-bit samples. Of a pair's four products only x^2·y^2 outgrows a double, so
 * forming x·y first takes half the work of four SPLIT dot products. */
#include "products.h"

#ifdef __x86_64__
#include "avx2.h"

#include <stdlib.h>

#define LARGEST_PEAK 41000.0 /* a lane's sum of cubes fits 53 bits */
#define SQUARES_ANCHOR 0x1.8p72

enum { SQUARES_GRID = 72 - 52 };

typedef struct {
    __m256d xy, xxy, xyy;
    Split xxyy;
} Cross;

typedef struct {
    int64_t sum, squares;
} Margin;

INLINE const double *row_of(const Chunk *chunk, ptrdiff_t column, int power) {
    return (const void *)(chunk->powers + (chunk->rows * column + power) * chunk->row_bytes);
}

AVX2 INLINE int64_t total(__m256d v) {
    return ((int64_t)v[0] + (int64_t)v[1]) + ((int64_t)v[2] + (int64_t)v[3]);
}

/* For lanes whose total fits 53 bits. */
AVX2 INLINE int64_t small_total(__m256d v) {
    __m128d half = _mm256_castpd256_pd128(v) + _mm256_extractf128_pd(v, 1);
    return (int64_t)(half[0] + half[1]);
}

AVX2 INLINE int64_t row_total(const Chunk *chunk, ptrdiff_t column, int power) {
    __m256d sum = {0};
    for (int k = 0; k < chunk->row_bytes / 8; k += 4)
        sum += _mm256_loadu_pd(row_of(chunk, column, power) + k);
    return small_total(sum);
}

AVX2 INLINE void add_cross(Cross *sums, __m256d x, __m256d y) {
    __m256d product = x * y;
    sums->xy += product;
    sums->xxy = _mm256_fmadd_pd(product, x, sums->xxy);
    sums->xyy = _mm256_fmadd_pd(product, y, sums->xyy);
    add_product(&sums->xxyy, product, product);
}

AVX2 INLINE void commit(wide *sums, int64_t count, Margin x, Margin y, Cross cross) {
    int64_t steps = small_total((cross.xxyy.high - SQUARES_ANCHOR) * (1.0 / (1 << SQUARES_GRID)));
    sums[0] += count;
    sums[1] += y.sum;
    sums[2] += y.squares;
    sums[3] += x.sum;
    sums[4] += small_total(cross.xy);
    sums[5] += total(cross.xyy);
    sums[6] += x.squares;
    sums[7] += total(cross.xxy);
    sums[8] += (wide)steps * (1 << SQUARES_GRID) + small_total(cross.xxyy.low);
}

bool avx2_suits_pairs(const Products *products, const Chunk *chunk) {
    bool suits = products->variates == 2 && products->word == INT128 && chunk->arithmetic == SPLIT;
    for (ptrdiff_t c = 0; c < products->columns && suits; c++)
        suits = chunk->complete[c] && chunk->peaks[c] <= LARGEST_PEAK;
    return suits;
}

AVX2 bool avx2_add_pairs(const Products *products, const Chunk *chunk, const int32_t *schedule,
                         ptrdiff_t count) {
    Margin *margins = malloc(products->columns * sizeof *margins);
    if (!margins)
        return false;
    for (ptrdiff_t c = 0; c < products->columns; c++)
        margins[c] = (Margin){row_total(chunk, c, 1), row_total(chunk, c, 2)};
    int64_t traces = row_total(chunk, products->columns, 0);
    for (ptrdiff_t i = 0; i < count; i += 2) { /* two at a time, to hide the latency */
        ptrdiff_t tuple = schedule[i], next = schedule[MIN(i + 1, count - 1)];
        const int32_t *a = products->members + 2 * tuple, *b = products->members + 2 * next;
        wide *sums = sums_at(products, chunk->group, tuple),
             *next_sums = sums_at(products, chunk->group, next);
        for (int term = 0; term < 9; term += 4) {
            __builtin_prefetch(sums + term, 1);
            __builtin_prefetch(next_sums + term, 1);
        }
        const double *rows[] = {row_of(chunk, a[0], 1), row_of(chunk, a[1], 1), row_of(chunk, b[0], 1),
                                row_of(chunk, b[1], 1)};
        Cross first = {.xxyy.high = _mm256_set1_pd(SQUARES_ANCHOR)}, second = first;
#pragma GCC unroll 2
        for (int k = 0; k < chunk->row_bytes / 8; k += 4) {
            add_cross(&first, _mm256_loadu_pd(rows[0] + k), _mm256_loadu_pd(rows[1] + k));
            add_cross(&second, _mm256_loadu_pd(rows[2] + k), _mm256_loadu_pd(rows[3] + k));
        }
        commit(sums, traces, margins[a[0]], margins[a[1]], first);
        if (i + 1 < count)
            commit(next_sums, traces, margins[b[0]], margins[b[1]], second);
    }
    free(margins);
    return true;
}
#endif
