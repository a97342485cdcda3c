/* Sums of products for multivariate t-tests.
 *
 * A tuple of d columns keeps 3^d sums a group: those of the products of (x - pivot)^e, with each exponent
 * from 0 to 2, as the digits of the index (last column lowest). Only traces that have all d samples count.
 * From these follow the mean and variance of the product about any centre. */
#ifndef PRODUCTS_H
#define PRODUCTS_H

#include "tile.h"
#include "welch.h"

enum {
    MAX_VARIATES = 4,
    MAX_TERMS = 81,
    LIMB_BITS = 12,
    LIMB = 1 << LIMB_BITS,
    POWER_ROWS = 4,
    BYTE_PAIR_TRACES = 2048,
    BLOCK_LASTS = 32, /* a block's last columns share column / BLOCK_LASTS */
    ROW_BYTES = 4032, /* the longest row: seven fit the first-level cache, and they do not alias */
};

typedef struct {
    char *sums; /* (groups, tuples, terms) */
    Word word;
    int groups, variates, terms;
    ptrdiff_t tuples, columns;
    const int32_t *members; /* (tuples, variates) */
    const double *pivots;   /* (groups, columns) */
} Products;

INLINE void *sums_at(const Products *products, int group, ptrdiff_t tuple) {
    ptrdiff_t size = products->word == INT128 ? 16 : 8;
    return products->sums + (group * products->tuples + tuple) * products->terms * size;
}

typedef enum {
    SHORTS,  /* int16, in rows so short that an eighth of a dot product fits 32 bits */
    DOUBLES, /* exact for integers while the sums fit 53 bits */
    SPLIT,   /* doubles, exact for integer products of up to 88 bits */
} Arithmetic;

/* Some traces of one group: for each column, rows of (x - pivot)^0, ^1 and ^2, all 0 where x is missing.
 * Under SHORTS, a square that may exceed LIMB is in two rows: a signed low limb, then the high one.
 * One more column, which misses nothing, follows the others. */
typedef struct {
    const char *powers;
    const bool *complete; /* whether a column misses no sample */
    const double *peaks;  /* bounds on |x - pivot| */
    Arithmetic arithmetic;
    int group, rows; /* for each column */
    int row_bytes;   /* a multiple of 32 */
} Chunk;

/* Adds a chunk to the tuples listed in `schedule`. False if memory ran out. */
bool add_products(const Products *products, const Chunk *chunk, const int32_t *schedule, ptrdiff_t count,
                  Vectors vectors);

/* The same for pairs, with INT64 sums about 0, from 16 to BYTE_PAIR_TRACES adjacent traces of U8. */
bool add_byte_pairs(const Products *products, const Tile *tile, const int32_t *schedule, ptrdiff_t count,
                    Vectors vectors);

/* The same tuples; `into` has words at least as wide, and keeps its pivots. */
void merge_products(const Products *into, const Products *from);

/* t and scores are (tuples); counts is (2, tuples). */
void welch_products(const Products *products, const Pool pools[2], double *t, float *scores, int64_t *counts);

/* The micro-kernels: the dot products of 3 rows with 4. Under SPLIT a sum is high + low. */
enum { DOT_ROWS = 3, DOT_COLUMNS = 4 };

typedef struct {
    double high[DOT_ROWS][DOT_COLUMNS], low[DOT_ROWS][DOT_COLUMNS];
} Dots;

#ifdef __x86_64__
void avx2_dots(const void *const *a, const void *const *b, int bytes, Arithmetic arithmetic, Dots *dots);

/* A faster add_products, for the chunks that suit it. */
bool avx2_suits_pairs(const Products *products, const Chunk *chunk);
bool avx2_add_pairs(const Products *products, const Chunk *chunk, const int32_t *schedule, ptrdiff_t count);
#endif

#endif
