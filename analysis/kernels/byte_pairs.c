/* Sums for pairs of small bytes, such as simulated samples, straight from a tile and about the pivot 0.
 *
 * Each pair costs five 16-bit multiplies a trace, whichever other pairs are listed, so a narrow window over
 * very many columns is as fast as a dense block. A column is sorted by group only when a pair needs it. */
#include "products.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include "avx2.h"
#endif

enum {
    STEP = 16,                                      /* traces in a vector */
    LONGEST = BYTE_PAIR_TRACES + STEP * MAX_GROUPS, /* a sorted column, with each group padded to a STEP */
    LARGEST_PRODUCT = 4095,                         /* whose squares fit the 32-bit lanes */
    SLOTS = 2 * BLOCK_LASTS,
    AHEAD = 8,
};

/* The traces of one group, in a sorted column. */
typedef struct {
    int group, start, count;
} Segment;

/* Takes those of STEP adjacent traces that belong to one group. */
typedef struct {
    int8_t picks[STEP];
    int from, to;
} Move;

typedef struct {
    uint32_t sum, squares;
} Margin;

typedef struct {
    _Alignas(32) int16_t values[LONGEST]; /* 0 where missing */
    int16_t present[LONGEST];
    Margin margins[MAX_GROUPS]; /* by segment */
    int id, peak;
    bool gappy;
} Column;

typedef struct {
    Column lasts[SLOTS], first;
    _Alignas(32) int16_t ones[LONGEST];
    uint8_t sorted[LONGEST + STEP];
    Segment segments[MAX_GROUPS];
    Move moves[BYTE_PAIR_TRACES];
    int segment_count, move_count, length;
} Work;

typedef struct {
    int64_t xy, xxy, xyy, xxyy;
} Cross;

static Cross portable_cross(const int16_t *x, const int16_t *y, int count) {
    uint64_t xy = 0, xxy = 0, xyy = 0, xxyy = 0;
    for (int k = 0; k < count; k++) {
        uint32_t product = (uint16_t)(x[k] * y[k]);
        xy += product;
        xxy += product * (uint16_t)x[k];
        xyy += product * (uint16_t)y[k];
        xxyy += product * product;
    }
    return (Cross){(int64_t)xy, (int64_t)xxy, (int64_t)xyy, (int64_t)xxyy};
}

static void portable_sort(Work *work, const char *samples) {
    for (const Move *move = work->moves; move < work->moves + work->move_count; move++)
        for (int k = 0; k < STEP && move->picks[k] >= 0; k++)
            work->sorted[move->to + k] = (uint8_t)samples[move->from + move->picks[k]];
}

#ifdef __x86_64__
AVX2 static inline Cross avx2_cross(const int16_t *x, const int16_t *y, int count) {
    Vector xy = {0}, xxy = {0}, xyy = {0}, xxyy = {0};
#pragma GCC unroll 2
    for (int k = 0; k < count; k += STEP) {
        Vector a = load(x + k), b = load(y + k), product = _mm256_mullo_epi16(a, b);
        xy = _mm256_add_epi32(xy, _mm256_madd_epi16(a, b));
        xxy = _mm256_add_epi32(xxy, _mm256_madd_epi16(product, a));
        xyy = _mm256_add_epi32(xyy, _mm256_madd_epi16(product, b));
        xxyy = _mm256_add_epi32(xxyy, _mm256_madd_epi16(product, product));
    }
    Vector widened = _mm256_srli_epi64(xxyy, 32) + (xxyy & 0xffffffff);
    return (Cross){total32(xy), total32(xxy), total32(xyy), (int64_t)total64(widened)};
}

/* A move writes zeros past its own traces, which the next overwrites. */
AVX2 static void avx2_sort(Work *work, const char *samples) {
    for (const Move *move = work->moves, *end = move + work->move_count; move < end; move++) {
        __m128i traces = _mm_loadu_si128((const void *)(samples + move->from));
        __m128i picks = _mm_loadu_si128((const void *)move->picks);
        _mm_storeu_si128((void *)(work->sorted + move->to), _mm_shuffle_epi8(traces, picks));
    }
}
#endif

typedef struct {
    void (*sort)(Work *, const char *);
    Cross (*cross)(const int16_t *, const int16_t *, int); /* for products up to LARGEST_PRODUCT */
} Kernels;

static void plan_moves(Work *work, const Tile *tile, int groups) {
    int traces = (int)tile->traces, to = 0;
    for (int group = 0; group < groups; group++) {
        int start = to;
        for (int first = 0; first < traces; first += STEP) {
            Move move = {.from = first + STEP <= traces ? first : traces - STEP, .to = to};
            memset(move.picks, -1, STEP);
            for (int trace = first; trace < move.from + STEP; trace++)
                if (tile->labels[trace] == group) {
                    move.picks[to - move.to] = (int8_t)(trace - move.from);
                    work->ones[to++] = 1;
                }
            if (to > move.to)
                work->moves[work->move_count++] = move;
        }
        if (to > start)
            work->segments[work->segment_count++] = (Segment){group, start, to - start};
        work->length = to = (to + STEP - 1) / STEP * STEP;
    }
}

INLINE uint8_t widen(int16_t *restrict values, const uint8_t *restrict bytes, int count) {
    uint8_t peak = 0;
    for (int k = 0; k < count; k++) {
        values[k] = bytes[k];
        peak = bytes[k] > peak ? bytes[k] : peak;
    }
    return peak;
}

INLINE const Column *fetch(Column *column, int id, Work *work, const Tile *tile, Kernels kernels) {
    if (column->id == id)
        return column;
    column->id = id;
    kernels.sort(work, tile->samples + id * tile->column_stride);
    int length = work->length;
    column->peak = widen(column->values, work->sorted, length);
    column->gappy = tile->has_missing && tile->missing <= column->peak;
    if (column->gappy) {
        int16_t missing = (int16_t)tile->missing, peak = 0;
        for (int k = 0; k < length; k++) {
            column->present[k] = work->ones[k] & (column->values[k] != missing);
            column->values[k] *= column->present[k];
            peak = column->values[k] > peak ? column->values[k] : peak;
        }
        column->peak = peak;
    }
    for (int s = 0; s < work->segment_count; s++) {
        Segment own = work->segments[s];
        Cross sums = kernels.cross(column->values + own.start, work->ones + own.start, own.count);
        column->margins[s] = (Margin){(uint32_t)sums.xy, (uint32_t)sums.xxy};
    }
    return column;
}

/* The sums of `x` over the traces that have `other`. */
INLINE Margin margin_of(const Column *x, const Column *other, int s, Segment own, Kernels kernels) {
    if (!other->gappy)
        return x->margins[s];
    Cross sums = kernels.cross(x->values + own.start, other->present + own.start, own.count);
    return (Margin){(uint32_t)sums.xy, (uint32_t)sums.xxy};
}

INLINE void add_pair(int64_t *sums, const Column *x, const Column *y, const Work *work, int s,
                     Kernels kernels) {
    Segment own = work->segments[s];
    int at = own.start;
    Cross cross = x->peak * y->peak <= LARGEST_PRODUCT
                      ? kernels.cross(x->values + at, y->values + at, own.count)
                      : portable_cross(x->values + at, y->values + at, own.count);
    Margin of_x = margin_of(x, y, s, own, kernels), of_y = margin_of(y, x, s, own, kernels);
    int64_t count = own.count;
    if (x->gappy || y->gappy) {
        const int16_t *has_x = x->gappy ? x->present : work->ones,
                      *has_y = y->gappy ? y->present : work->ones;
        count = kernels.cross(has_x + at, has_y + at, own.count).xy;
    }
    const int64_t terms[] = {count,     of_y.sum,     of_y.squares, of_x.sum,  cross.xy,
                             cross.xyy, of_x.squares, cross.xxy,    cross.xxyy};
    for (int term = 0; term < 9; term++)
        sums[term] += terms[term];
}

INLINE void add_pairs(const Products *products, const Tile *tile, const int32_t *schedule, ptrdiff_t count,
                      Work *work, Kernels kernels) {
    for (ptrdiff_t i = 0; i < count; i++) {
        const int32_t *pair = products->members + 2 * (ptrdiff_t)schedule[i];
        const Column *y = fetch(&work->lasts[pair[1] % SLOTS], pair[1], work, tile, kernels);
        const Column *x = &work->lasts[pair[0] % SLOTS];
        if (x->id != pair[0])
            x = fetch(&work->first, pair[0], work, tile, kernels);
        for (int s = 0; s < work->segment_count; s++) {
            int group = work->segments[s].group;
            const char *later = sums_at(products, group, schedule[i + AHEAD < count ? i + AHEAD : i]);
            __builtin_prefetch(later, 1);
            __builtin_prefetch(later + 64, 1);
            add_pair(sums_at(products, group, schedule[i]), x, y, work, s, kernels);
        }
    }
}

#ifdef __x86_64__
AVX2 static void avx2_add_byte_pairs(const Products *products, const Tile *tile, const int32_t *schedule,
                                     ptrdiff_t count, Work *work) {
    add_pairs(products, tile, schedule, count, work, (Kernels){avx2_sort, avx2_cross});
}
#endif

bool add_byte_pairs(const Products *products, const Tile *tile, const int32_t *schedule, ptrdiff_t count,
                    Vectors vectors) {
    Work *work = aligned_alloc(_Alignof(Work), sizeof *work);
    if (!work)
        return false;
    memset(work->ones, 0, sizeof *work - offsetof(Work, ones));
    work->first.id = -1;
    for (int slot = 0; slot < SLOTS; slot++)
        work->lasts[slot].id = -1;
    plan_moves(work, tile, products->groups);
#ifdef __x86_64__
    if (vectors)
        avx2_add_byte_pairs(products, tile, schedule, count, work);
#endif
    if (!vectors)
        add_pairs(products, tile, schedule, count, work, (Kernels){portable_sort, portable_cross});
    free(work);
    return true;
}
