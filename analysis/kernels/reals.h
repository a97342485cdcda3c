/* What is summed or counted in doubles, whatever the samples' type. */
#ifndef REALS_H
#define REALS_H

#include "tile.h"

enum { REAL_WIDTH = 256 }; /* the widest block */

/* Adds a block to REAL cells. Its rows should be few, since they share one pivot. */
void add_real_powers(Table *table, const Tile *tile, Block block, Vectors vectors);

/* Adds a block, about `origin`, to `sums` and `squares`. All three start at its first column. */
void add_real_class(double *sums, double *squares, const double *origin, const Tile *tile, Block block);

typedef struct {
    int64_t *counts; /* (columns, groups, bins) */
    const double *low, *high;
    int groups, bins;
} Histograms;

void add_to_histograms(const Histograms *histograms, const Tile *tile);

/* Pools the neighbouring bins of one table, (2, bins), into zeros of that shape. A pooled bin closes once it
 * holds `least` traces and as many remain. */
void pool_bins(const int64_t *counts, ptrdiff_t bins, double least, double *pooled);

#endif
