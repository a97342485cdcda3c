/* Exact power sums on AVX2 and FMA. */
#include "accumulate.h"

#ifdef __x86_64__
#include "avx2.h"

#include <string.h>

/* Sums of unsigned 32-bit lanes in 64 bits: `both` holds even + 2^32·odd, modulo 2^64. */
typedef struct {
    Vector both, odd;
} Widening;

AVX2 INLINE void widen(Widening *sum, Vector v) {
    sum->both = _mm256_add_epi64(sum->both, v);
    sum->odd = _mm256_add_epi64(sum->odd, _mm256_srli_epi64(v, 32));
}

AVX2 INLINE Vector even_lanes(Widening sum) {
    return _mm256_sub_epi64(sum.both, _mm256_slli_epi64(sum.odd, 32));
}

AVX2 INLINE int64_t total_widened(Widening sum) {
    return (int64_t)total64(_mm256_add_epi64(even_lanes(sum), sum.odd));
}

/* ---- Column by column ---- */

enum { COLUMN_VECTORS = 2 * COLUMN_TRACES / sizeof(Vector) };

/* A column is read as whole vectors, the last of which may overlap the one before it.
 * Each group's mask selects its traces, once. */
typedef struct {
    int groups, vectors, last; /* `last` is the offset of the last vector */
    int label[COLUMN_GROUPS], count[COLUMN_GROUPS];
    Vector mask[COLUMN_GROUPS][COLUMN_VECTORS];
} Masks;

static bool make_masks(Masks *masks, const Tile *tile) {
    int size = (int)tile->trace_stride, bytes = (int)tile->traces * size;
    int count[MAX_GROUPS] = {0};
    for (int trace = 0; trace < tile->traces; trace++)
        count[tile->labels[trace]]++;
    masks->groups = 0;
    masks->vectors = (bytes + 31) / 32;
    masks->last = bytes - 32;
    for (int label = 0; label < MAX_GROUPS; label++) {
        if (!count[label])
            continue;
        if (masks->groups == COLUMN_GROUPS)
            return false;
        masks->label[masks->groups] = label;
        masks->count[masks->groups] = count[label];
        uint8_t *mask = (uint8_t *)masks->mask[masks->groups++];
        for (int byte = 0; byte < bytes; byte++)
            mask[byte] = tile->labels[byte >> (size - 1)] == label ? 0xff : 0;
        int tail = bytes % 32;
        if (tail) {
            memmove(mask + bytes - tail + (32 - tail), mask + bytes - tail, tail);
            memset(mask + bytes - tail, 0, 32 - tail);
        }
    }
    return true;
}

/* Runs `body` with `x` bound to each vector `i` of a column. */
#define EACH_VECTOR(column, masks, body)                                                                     \
    do {                                                                                                     \
        int i = 0;                                                                                           \
        for (; i < (masks)->vectors - 1; i++) {                                                              \
            Vector x = load((column) + 32 * i);                                                              \
            body;                                                                                            \
        }                                                                                                    \
        Vector x = load((column) + (masks)->last);                                                           \
        body;                                                                                                \
    } while (0)

typedef struct {
    Vector first, second, third;
    Widening fourth, fifth, sixth;
} SmallSums;

/* x^3 overflows 16 bits, so powers 5 and 6 go through u = x(x - 48)^2, which is at most 2^14. */
AVX2 INLINE void add_small_words(SmallSums *s, Vector x, int powers) {
    Vector square = _mm256_mullo_epi16(x, x);
    s->third = _mm256_add_epi32(s->third, _mm256_madd_epi16(square, x));
    widen(&s->fourth, _mm256_madd_epi16(square, square));
    if (powers == 6) {
        Vector y = _mm256_sub_epi16(x, _mm256_set1_epi16(48));
        Vector u = _mm256_mullo_epi16(_mm256_mullo_epi16(y, y), x);
        widen(&s->fifth, _mm256_madd_epi16(u, square));
        widen(&s->sixth, _mm256_madd_epi16(u, u));
    }
}

AVX2 INLINE void add_small_bytes(SmallSums *s, Vector x, int powers) {
    Vector zero = _mm256_setzero_si256();
    s->first = _mm256_add_epi64(s->first, _mm256_sad_epu8(x, zero));
    s->second =
        _mm256_add_epi32(s->second, _mm256_madd_epi16(_mm256_maddubs_epi16(x, x), _mm256_set1_epi16(1)));
    if (powers > 2) {
        add_small_words(s, _mm256_unpacklo_epi8(x, zero), powers);
        add_small_words(s, _mm256_unpackhi_epi8(x, zero), powers);
    }
}

/* Powers 1 and up of one group's bytes, none above SMALL. */
AVX2 INLINE void sum_small(wide *sum, const char *column, const Masks *masks, int g, int powers) {
    SmallSums s = {0};
    EACH_VECTOR(column, masks, add_small_bytes(&s, x & masks->mask[g][i], powers));
    Vector high = _mm256_add_epi32(s.second, _mm256_slli_epi64(s.second, 32));
    uint64_t packed = total64(_mm256_blend_epi32(s.first, high, 0xaa));
    int64_t s2 = (int64_t)(packed >> 32);
    sum[1] = (uint32_t)packed;
    sum[2] = s2;
    if (powers == 2)
        return;
    int64_t s3 = total32(s.third), s4 = total_widened(s.fourth);
    sum[3] = s3;
    sum[4] = s4;
    if (powers == 4)
        return;
    int64_t s5 = total_widened(s.fifth) + 96 * s4 - 2304 * s3;
    sum[5] = s5;
    sum[6] = total_widened(s.sixth) + 192 * s5 - 13824 * s4 + 442368 * s3 - 5308416 * s2;
}

/* How many of a group's samples equal `missing`, which fills a vector. */
AVX2 INLINE int count_missing(const char *column, const Masks *masks, int g, Vector missing, int size) {
    int bytes = 0;
    EACH_VECTOR(column, masks, {
        Vector equal = size == 1 ? _mm256_cmpeq_epi8(x, missing) : _mm256_cmpeq_epi16(x, missing);
        bytes += __builtin_popcount((unsigned)_mm256_movemask_epi8(equal & masks->mask[g][i]));
    });
    return bytes / size;
}

AVX2 INLINE bool all_small(Vector largest) {
    return is_zero(_mm256_subs_epu8(largest, _mm256_set1_epi8(SMALL)));
}

/* A column that may hold missing or large bytes. */
AVX2 static void add_unusual_bytes(Table *table, const Tile *tile, const Masks *masks, ptrdiff_t c) {
    const char *column = tile->samples + c * tile->column_stride;
    Vector missing = _mm256_set1_epi8((char)(int)tile->missing), largest = _mm256_setzero_si256();
    char cleaned[COLUMN_TRACES];
    EACH_VECTOR(column, masks, {
        Vector kept = _mm256_andnot_si256(_mm256_cmpeq_epi8(x, missing), x);
        largest = _mm256_max_epu8(largest, kept);
        memcpy(cleaned + (i < masks->vectors - 1 ? 32 * i : masks->last), &kept, sizeof kept);
    });
    if (!tile->has_missing || !all_small(largest)) {
        add_column(table, tile, c);
        return;
    }
    for (int g = 0; g < masks->groups; g++) {
        Sums sum = {masks->count[g] - count_missing(column, masks, g, missing, 1)};
        sum_small(sum, cleaned, masks, g, table->powers);
        add_exact(table, masks->label[g], tile->ids[c], sum, table->powers);
    }
}

AVX2 INLINE void add_byte_columns(Table *shared, const Tile *tile, const Masks *masks, int powers) {
    Table table = *shared; /* a copy that the cells cannot alias */
    bool small_missing = tile->has_missing && tile->missing <= SMALL;
    for (ptrdiff_t c = 0; c < tile->columns; c++) {
        const char *column = tile->samples + c * tile->column_stride;
        Vector largest = _mm256_setzero_si256(), smallest = _mm256_set1_epi8(-1);
        EACH_VECTOR(column, masks, {
            largest = _mm256_max_epu8(largest, x);
            smallest = _mm256_min_epu8(smallest, x);
        });
        if (small_missing || !all_small(largest)) {
            add_unusual_bytes(shared, tile, masks, c);
            continue;
        }
        Vector first = _mm256_set1_epi8(column[0]);
        bool constant = is_zero((largest ^ first) | (smallest ^ first));
        for (int g = 0; g < masks->groups; g++) {
            Sums sum = {masks->count[g]};
            if (constant)
                for (int p = 1; p <= powers; p++)
                    sum[p] = (int64_t)sum[p - 1] * column[0];
            else
                sum_small(sum, column, masks, g, powers);
            add_exact(&table, masks->label[g], tile->ids[c], sum, powers);
        }
    }
    if (table.largest_count > shared->largest_count)
        shared->largest_count = table.largest_count;
}

/* Missing samples are summed with the rest, then counted and taken out. */
AVX2 static void add_word_columns(Table *table, const Tile *tile, const Masks *masks) {
    int64_t sentinel = (int64_t)tile->missing;
    Vector missing = _mm256_set1_epi16((int16_t)sentinel);
    for (ptrdiff_t c = 0; c < tile->columns; c++) {
        const char *column = tile->samples + c * tile->column_stride;
        Vector found = _mm256_setzero_si256();
        if (tile->has_missing)
            EACH_VECTOR(column, masks, found |= _mm256_cmpeq_epi16(x, missing));
        for (int g = 0; g < masks->groups; g++) {
            Vector negated = _mm256_setzero_si256();
            Widening square = {0};
            EACH_VECTOR(column, masks, {
                negated = _mm256_add_epi32(negated, _mm256_madd_epi16(x, masks->mask[g][i]));
                widen(&square, _mm256_madd_epi16(x, x & masks->mask[g][i]));
            });
            int absent = is_zero(found) ? 0 : count_missing(column, masks, g, missing, 2);
            const wide sum[] = {masks->count[g] - absent, -total32(negated) - absent * sentinel,
                                total_widened(square) - absent * sentinel * sentinel};
            add_exact(table, masks->label[g], tile->ids[c], sum, 2);
        }
    }
}

AVX2 bool avx2_add_columns(Table *table, const Tile *tile) {
    Masks masks;
    if (!make_masks(&masks, tile))
        return false;
    if (tile->type == I16)
        add_word_columns(table, tile, &masks);
    else if (table->powers == 2)
        add_byte_columns(table, tile, &masks, 2);
    else if (table->powers == 4)
        add_byte_columns(table, tile, &masks, 4);
    else
        add_byte_columns(table, tile, &masks, 6);
    return true;
}

/* ---- Row by row ---- */

/* Adds `count` rows to running sums that stay in the order in which unpacking leaves them. */
AVX2 INLINE void sweep(const int16_t *const *rows, int count, int width, int32_t *sum, uint64_t *square) {
    Vector ones = _mm256_set1_epi16(1);
    for (int c = 0; c < width; c += LANES) {
        Vector first[2];
        Widening second[2];
        for (int half = 0; half < 2; half++) {
            first[half] = load(sum + c + 8 * half);
            second[half] = (Widening){load(square + c + 8 * half), load(square + c + 8 * half + 4)};
        }
        for (int r = 0; r < count; r += 2) {
            Vector a = load(rows[r] + c), b = r + 1 < count ? load(rows[r + 1] + c) : _mm256_setzero_si256();
            const Vector pairs[] = {_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)};
            for (int half = 0; half < 2; half++) {
                first[half] = _mm256_add_epi32(first[half], _mm256_madd_epi16(pairs[half], ones));
                widen(&second[half], _mm256_madd_epi16(pairs[half], pairs[half]));
            }
        }
        for (int half = 0; half < 2; half++) {
            _mm256_storeu_si256((void *)(sum + c + 8 * half), first[half]);
            _mm256_storeu_si256((void *)(square + c + 8 * half), second[half].both);
            _mm256_storeu_si256((void *)(square + c + 8 * half + 4), second[half].odd);
        }
    }
}

AVX2 void avx2_sweep_rows(const int16_t *const *rows, int count, int width, int32_t *sum, uint64_t *square) {
    memset(sum, 0, width * sizeof *sum);
    memset(square, 0, width * sizeof *square);
    int r = 0;
    for (; r + 8 <= count; r += 8)
        sweep(rows + r, 8, width, sum, square);
    if (r < count)
        sweep(rows + r, count - r, width, sum, square);
    for (int c = 0; c < width; c += LANES) {
        Vector first[] = {load(sum + c), load(sum + c + 8)};
        _mm256_storeu_si256((void *)(sum + c), _mm256_permute2x128_si256(first[0], first[1], 0x20));
        _mm256_storeu_si256((void *)(sum + c + 8), _mm256_permute2x128_si256(first[0], first[1], 0x31));
        const Widening second[] = {{load(square + c), load(square + c + 4)},
                                   {load(square + c + 8), load(square + c + 12)}};
        for (int half = 0; half < 2; half++) {
            Vector even = even_lanes(second[half]), odd = second[half].odd;
            Vector low = _mm256_unpacklo_epi64(even, odd), high = _mm256_unpackhi_epi64(even, odd);
            uint64_t *to = square + c + 4 * half;
            _mm256_storeu_si256((void *)to, _mm256_permute2x128_si256(low, high, 0x20));
            _mm256_storeu_si256((void *)(to + 8), _mm256_permute2x128_si256(low, high, 0x31));
        }
    }
}

AVX2 INLINE void sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums) {
    for (int c = 0; c < width; c += 4) {
        __m256d low[3] = {{0}};
        Split high[3];
        for (int p = 0; p < 3; p++)
            high[p] = (Split){_mm256_set1_pd(ANCHOR), _mm256_setzero_pd()};
#pragma GCC unroll 2
        for (int r = 0; r < count; r++) {
            /* Staggered, so that the rows do not all reach a new cache line in one step. */
            __builtin_prefetch((const void *)((uintptr_t)(rows[r] + c) + 64 + (r & 7) * 8));
            __m128i words = _mm_loadl_epi64((const void *)(rows[r] + c));
            __m256d x = _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(words)), square = x * x, cube = square * x;
            low[0] += x;
            low[1] += square;
            low[2] += cube;
            add_product(&high[0], square, square);
            if (powers == 6) {
                add_product(&high[1], cube, square);
                add_product(&high[2], cube, cube);
            }
        }
        for (int lane = 0; lane < 4; lane++) {
            wide *sum = sums[c + lane];
            for (int p = 0; p < 3; p++)
                sum[1 + p] += (int64_t)low[p][lane];
            for (int p = 0; p < powers - 3; p++) {
                int64_t steps = (int64_t)((high[p].high[lane] - ANCHOR) / (double)(1LL << GRID));
                sum[4 + p] += (wide)steps * (1LL << GRID) + (int64_t)high[p].low[lane];
            }
        }
    }
}

AVX2 void avx2_sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums) {
    if (powers == 4)
        sum_rows(rows, count, width, 4, sums);
    else
        sum_rows(rows, count, width, 6, sums);
}
#endif
