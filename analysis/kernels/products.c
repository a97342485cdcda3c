/* Tuples are summed in blocks, each a matrix product: the rows of one factor are the products over a few
 * prefixes (all of a tuple but its last column), those of the other are the powers of a few last columns. */
#include "products.h"

#include <stdlib.h>
#include <string.h>

enum {
    PREFIX_ROWS = 72,
    MAX_PREFIXES = 16,
    NONE = POWER_ROWS * BLOCK_LASTS + DOT_COLUMNS, /* a row and a column of the result that stay zero */
};

/* A row of values, as low + LIMB·high. Only SHORTS have high limbs, where `bound` is above LIMB. */
typedef struct {
    const void *low, *high;
    double bound;
} Row;

/* Where a row's limbs stand in their factor. */
typedef struct {
    uint8_t low, high;
} Place;

/* Row 0 is all ones, and stands for the power 0 of every complete column. */
typedef struct {
    const void *rows[NONE];
    int count;
    bool has_limbs;
} Factor;

typedef struct {
    _Alignas(32) char formed[PREFIX_ROWS][ROW_BYTES];
    int formed_count;
    Factor a, b;
    Place in_a[MAX_PREFIXES][MAX_TERMS / 3], in_b[BLOCK_LASTS][3];
    double high[NONE + 1][NONE + 1], low[NONE][NONE];
} Matrices;

static void portable_dots(const void *const *a, const void *const *b, int bytes, Arithmetic arithmetic,
                          Dots *dots) {
    for (int i = 0; i < DOT_ROWS; i++)
        for (int j = 0; j < DOT_COLUMNS; j++) {
            const double *x = a[i], *y = b[j];
            double high = 0, low = 0;
            if (arithmetic == SHORTS) {
                int64_t sum = 0;
                for (int k = 0; k < bytes / 2; k++)
                    sum += ((const int16_t *)a[i])[k] * ((const int16_t *)b[j])[k];
                high = (double)sum;
            } else if (arithmetic == DOUBLES) {
                double lanes[4] = {0};
                for (int k = 0; k < bytes / 8; k += 4)
                    for (int lane = 0; lane < 4; lane++)
                        lanes[lane] += x[k + lane] * y[k + lane];
                high = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
            } else {
                wide sum = 0;
                for (int k = 0; k < bytes / 8; k++)
                    sum += (wide)(int64_t)x[k] * (int64_t)y[k];
                high = (double)sum;
                low = (double)(sum - (wide)high);
            }
            dots->high[i][j] = high;
            dots->low[i][j] = low;
        }
}

static Row power_row(const Chunk *chunk, ptrdiff_t column, int power) {
    const char *low = chunk->powers + (chunk->rows * column + power) * chunk->row_bytes;
    double peak = chunk->peaks[column], bound = power == 0 ? 1 : power == 1 ? peak : peak * peak;
    bool limbs = chunk->arithmetic == SHORTS && power == 2 && bound > LIMB;
    return (Row){low, limbs ? low + chunk->row_bytes : NULL, bound};
}

/* Written in 16-bit halves, which the compiler turns into vector instructions. */
static void multiply_into_limbs(int16_t *restrict low, int16_t *restrict high, const int16_t *x,
                                const int16_t *y, int count) {
    for (int k = 0; k < count; k++) {
        uint16_t bottom = (uint16_t)(x[k] * y[k]);
        int16_t top = (int16_t)((x[k] * y[k]) >> 16);
        low[k] = (int16_t)(bottom << (16 - LIMB_BITS)) >> (16 - LIMB_BITS);
        high[k] = (int16_t)(top * (1 << (16 - LIMB_BITS)) + (bottom >> LIMB_BITS) + (low[k] < 0));
    }
}

/* Neither row has a high limb. */
static Row product_row(Matrices *block, const Chunk *chunk, Row x, Row y) {
    void *low = block->formed[block->formed_count++], *high = NULL;
    int bytes = chunk->row_bytes;
    if (chunk->arithmetic != SHORTS) {
        for (int k = 0; k < bytes / 8; k++)
            ((double *)low)[k] = ((const double *)x.low)[k] * ((const double *)y.low)[k];
    } else if (x.bound * y.bound <= LIMB) {
        for (int k = 0; k < bytes / 2; k++)
            ((int16_t *)low)[k] = (int16_t)(((const int16_t *)x.low)[k] * ((const int16_t *)y.low)[k]);
    } else {
        high = block->formed[block->formed_count++];
        multiply_into_limbs(low, high, x.low, y.low, bytes / 2);
    }
    return (Row){low, high, x.bound * y.bound};
}

static Place place_row(Factor *factor, Row row) {
    Place place = {0, NONE};
    if (row.low != factor->rows[0])
        factor->rows[place.low = (uint8_t)factor->count++] = row.low;
    if (row.high) {
        factor->rows[place.high = (uint8_t)factor->count++] = row.high;
        factor->has_limbs = true;
    }
    return place;
}

/* `sibling`, unless null, has the places of the terms without the prefix's last column. */
static void add_prefix(Matrices *block, const Chunk *chunk, const int32_t *members, int length, Place *places,
                       const Place *sibling) {
    Row rows[MAX_TERMS / 3] = {{block->a.rows[0], NULL, 1}};
    int terms = 1;
    for (int i = 0; i < length; i++, terms *= 3)
        for (int term = terms - 1; term >= 0; term--)
            for (int power = 2; power >= 0; power--) {
                Row x = rows[term], y = power_row(chunk, members[i], power);
                rows[3 * term + power] = power == 0 && chunk->complete[members[i]] ? x
                                         : x.low == block->a.rows[0]               ? y
                                                                     : product_row(block, chunk, x, y);
            }
    for (int term = 0; term < terms; term++)
        places[term] = sibling && term % 3 == 0 ? sibling[term] : place_row(&block->a, rows[term]);
}

static void add_last(Matrices *block, const Chunk *chunk, int32_t column) {
    Place *places = block->in_b[column % BLOCK_LASTS];
    places[0] = (Place){0, NONE};
    for (int power = chunk->complete[column]; power <= 2; power++)
        places[power] = place_row(&block->b, power_row(chunk, column, power));
}

static void multiply(Matrices *block, const Chunk *chunk, Vectors vectors) {
    void (*kernel)(const void *const *, const void *const *, int, Arithmetic, Dots *) = portable_dots;
#ifdef __x86_64__
    if (vectors)
        kernel = avx2_dots;
#else
    (void)vectors;
#endif
    for (int pad = 0; pad < DOT_ROWS; pad++)
        block->a.rows[block->a.count + pad] = block->b.rows[block->b.count + pad] = block->a.rows[0];
    for (int i = 0; i < block->a.count; i += DOT_ROWS)
        for (int j = 0; j < block->b.count; j += DOT_COLUMNS) {
            Dots dots;
            kernel(block->a.rows + i, block->b.rows + j, chunk->row_bytes, chunk->arithmetic, &dots);
            for (int row = 0; row < DOT_ROWS; row++) {
                memcpy(&block->high[i + row][j], dots.high[row], sizeof dots.high[row]);
                if (chunk->arithmetic == SPLIT)
                    memcpy(&block->low[i + row][j], dots.low[row], sizeof dots.low[row]);
            }
        }
}

/* x is a whole number below 2^100. */
INLINE wide to_wide(double x) {
    int64_t upper = (int64_t)(x * 0x1p-46);
    return (wide)upper * (1LL << 46) + (int64_t)(x - (double)upper * 0x1p46);
}

typedef enum { WHOLE, LIMBS, HIGH_AND_LOW } Parts; /* how a block's result holds a sum */

INLINE wide exact_sum(const Matrices *block, Place a, Place b, Parts parts) {
    double sum = block->high[a.low][b.low];
    if (parts == HIGH_AND_LOW)
        return to_wide(sum) + (int64_t)block->low[a.low][b.low];
    if (parts == WHOLE)
        return (int64_t)sum;
    double upper =
        block->high[a.high][b.high] * LIMB + block->high[a.high][b.low] + block->high[a.low][b.high];
    return (int64_t)upper * LIMB + (int64_t)sum;
}

INLINE void commit(void *sums, Word word, int terms, const Matrices *block, const Place *a, const Place *b,
                   Parts parts) {
    for (int term = 0; term < terms / 3; term++)
        for (int power = 0; power < 3; power++) {
            int at = 3 * term + power;
            if (word == REAL)
                ((double *)sums)[at] += block->high[a[term].low][b[power].low];
            else if (word == INT64)
                ((int64_t *)sums)[at] += (int64_t)exact_sum(block, a[term], b[power], parts);
            else
                ((wide *)sums)[at] += exact_sum(block, a[term], b[power], parts);
        }
}

INLINE bool same_prefix(const int32_t *a, const int32_t *b, int length) {
    for (int i = 0; i < length; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

/* Sums as many of the scheduled tuples as make one block, and returns how many. */
INLINE ptrdiff_t add_block(const Products *products, const Chunk *chunk, const int32_t *schedule,
                           ptrdiff_t count, Matrices *block, Vectors vectors, int variates, int terms) {
    uint8_t prefix_of[MAX_PREFIXES * BLOCK_LASTS];
    int length = variates - 1, prefixes = 0, taken = 0;
    const int32_t *previous = NULL;
    int most_rows = variates == 2 ? 4 : variates == 3 ? 18 : 36; /* that a prefix can form or place */
    block->a.count = block->b.count = 1;
    block->a.has_limbs = block->b.has_limbs = false;
    block->formed_count = 0;
    memset(block->in_b, 0, sizeof block->in_b);
    for (; taken < count && taken < (int)sizeof prefix_of; taken++) {
        const int32_t *members = products->members + (ptrdiff_t)schedule[taken] * variates;
        if (previous && members[length] / BLOCK_LASTS != previous[length] / BLOCK_LASTS)
            break;
        if (!previous || !same_prefix(members, previous, length)) {
            if (prefixes == MAX_PREFIXES || block->a.count + most_rows > PREFIX_ROWS ||
                block->formed_count + most_rows > PREFIX_ROWS)
                break;
            bool sibling = previous && same_prefix(members, previous, length - 1) &&
                           chunk->complete[members[length - 1]] && chunk->complete[previous[length - 1]];
            add_prefix(block, chunk, members, length, block->in_a[prefixes],
                       sibling ? block->in_a[prefixes - 1] : NULL);
            prefixes++;
        }
        if (!block->in_b[members[length] % BLOCK_LASTS][1].low)
            add_last(block, chunk, members[length]);
        prefix_of[taken] = (uint8_t)(prefixes - 1);
        previous = members;
        const char *sums = sums_at(products, chunk->group, schedule[taken]);
        for (int at = 0; at < terms * 8 * (products->word == INT128 ? 2 : 1); at += 64)
            __builtin_prefetch(sums + at, 1, 2);
    }
    multiply(block, chunk, vectors);
    for (int i = 0; i < taken; i++) {
        void *sums = sums_at(products, chunk->group, schedule[i]);
        const Place *a = block->in_a[prefix_of[i]];
        const Place *b =
            block->in_b[products->members[(ptrdiff_t)schedule[i] * variates + length] % BLOCK_LASTS];
        if (chunk->arithmetic == SPLIT)
            commit(sums, products->word, terms, block, a, b, HIGH_AND_LOW);
        else if (block->a.has_limbs || block->b.has_limbs)
            commit(sums, products->word, terms, block, a, b, LIMBS);
        else
            commit(sums, products->word, terms, block, a, b, WHOLE);
    }
    return taken;
}

bool add_products(const Products *products, const Chunk *chunk, const int32_t *schedule, ptrdiff_t count,
                  Vectors vectors) {
#ifdef __x86_64__
    if (vectors && avx2_suits_pairs(products, chunk))
        return avx2_add_pairs(products, chunk, schedule, count);
#endif
    Matrices *block = aligned_alloc(_Alignof(Matrices), sizeof *block);
    if (!block)
        return false;
    block->a.rows[0] = block->b.rows[0] = chunk->powers + chunk->rows * products->columns * chunk->row_bytes;
    for (int i = 0; i <= NONE; i++)
        block->high[i][NONE] = block->high[NONE][i] = 0;
    for (ptrdiff_t done = 0; done < count;)
        done += products->variates == 2
                    ? add_block(products, chunk, schedule + done, count - done, block, vectors, 2, 9)
                    : add_block(products, chunk, schedule + done, count - done, block, vectors,
                                products->variates, products->terms);
    free(block);
    return true;
}
