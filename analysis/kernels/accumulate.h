/* Adds a tile of samples to a table. */
#ifndef ACCUMULATE_H
#define ACCUMULATE_H

#include "tile.h"

enum {
    LANES = 16,        /* int16 samples in a vector */
    STAGE_ROWS = 128,  /* the most rows that a staged kernel sums exactly */
    AVX512_ROWS = 320, /* rows read in place at once: their lines fit the first-level cache */
    STAGE_WIDTH = 512, /* columns staged at once */
    STAGE_PITCH = STAGE_WIDTH + 2 * LANES, /* not a power of two, to spread rows over the cache */
    SWEEP_ROWS = 32768,                    /* the most rows whose plain sum fits 32 bits */
    SWEEP_WIDTH = 8192,                    /* columns read in place at once, at order 1 */
    PLAIN_WIDTH = 2048,                    /* and at higher orders */
    COLUMN_TRACES = 4096,                  /* the most traces, and groups, that a column kernel takes */
    COLUMN_GROUPS = 4,
    SMALL = 64, /* the largest byte that it sums in vectors */
};

typedef wide Sums[MAX_POWER + 1];

/* Adds one column, sample by sample: for the columns that a vector kernel declines. */
void add_column(Table *table, const Tile *tile, ptrdiff_t column);

/* False if memory ran out, in which case the table is unchanged. */
bool accumulate(Table *table, const Tile *tile, Vectors vectors);

/* Adds rows, none missing, to sums (groups, columns) and to squares (columns). Integer words take adjacent
 * I16; REAL ones take any samples, about `origin`. */
bool add_class_sums(void *sums, Word word, void *squares, const double *origin, const Tile *tile,
                    Vectors vectors);

#ifdef __x86_64__
/* U8 at any order or I16 at order 1, with 32 or more traces adjacent in memory.
 * False, with nothing done, if the tile holds too many groups. */
bool avx2_add_columns(Table *table, const Tile *tile);

/* Sets each column's sum and sum of squares. `width` is a multiple of LANES. */
void avx2_sweep_rows(const int16_t *const *rows, int count, int width, int32_t *sum, uint64_t *square);

/* Orders 2 and 3: adds powers 1 and up of at most STAGE_ROWS rows to `sums`. `width` is a multiple of 4. */
void avx2_sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums);

/* The same for at most AVX512_ROWS, where `width` is a multiple of LANES. */
void avx512_sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums);
#endif

#endif
