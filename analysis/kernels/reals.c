#include "reals.h"

#include <math.h>

#ifdef __x86_64__
#include "avx2.h"
#endif

enum { ROWS = 8, WIDTH = 4 }; /* rows converted at once, and doubles in a vector */

typedef double Row[REAL_WIDTH];
typedef double Lanes __attribute__((vector_size(WIDTH * 8), aligned(8), may_alias));
typedef int64_t Bits __attribute__((vector_size(WIDTH * 8)));

INLINE void read_typed(Row *to, const Tile *tile, Block block, SampleType type, ptrdiff_t size) {
    ptrdiff_t stride = tile->column_stride;
    if (stride == size)
        for (int r = 0; r < block.count; r++)
            for (int c = 0; c < block.width; c++)
                to[r][c] = real_at(block.rows[r] + (block.first + c) * size, type);
    else
        for (int c = 0; c < block.width; c++)
            for (int r = 0; r < block.count; r++)
                to[r][c] = real_at(block.rows[r] + (block.first + c) * stride, type);
}

INLINE void read_rows(Row *to, const Tile *tile, Block block) {
    switch (tile->type) {
    case U8:
        read_typed(to, tile, block, U8, 1);
        break;
    case I8:
        read_typed(to, tile, block, I8, 1);
        break;
    case U16:
        read_typed(to, tile, block, U16, 2);
        break;
    case I16:
        read_typed(to, tile, block, I16, 2);
        break;
    case F32:
        read_typed(to, tile, block, F32, 4);
        break;
    case F64:
        read_typed(to, tile, block, F64, 8);
    }
}

INLINE double missing_of(const Tile *tile) {
    return tile->has_missing ? tile->missing : NAN;
}

/* The pivot is the first sample of each column, so an offset costs no precision. */
INLINE void sum_powers(Row *sums, double *pivots, const Tile *tile, Block block, int powers) {
    Row rows[ROWS];
    double missing = missing_of(tile);
    for (int c = 0; c < block.width; c++) {
        pivots[c] = missing;
        for (int r = 0; r < block.count && (r == 0 || pivots[c] == missing); r++)
            pivots[c] = real_at(block.rows[r] + (block.first + c) * tile->column_stride, tile->type);
    }
    for (int c = block.width; c % WIDTH; c++)
        for (int r = 0; r < ROWS; r++)
            pivots[c] = rows[r][c] = 0;
    for (int row = 0; row < block.count; row += ROWS) {
        Block part = rows_from(block, row, ROWS);
        read_rows(rows, tile, part);
        for (int c = 0; c < block.width; c += WIDTH) {
            Lanes sum[MAX_POWER + 1];
            for (int p = 0; p <= powers; p++)
                sum[p] = row ? *(Lanes *)&sums[p][c] : (Lanes){0};
            for (int r = 0; r < part.count; r++) {
                Lanes x = *(Lanes *)&rows[r][c];
                Bits present = x != missing;
                Lanes deviation = (Lanes)((Bits)(x - *(Lanes *)&pivots[c]) & present), term = deviation;
                sum[0] += (Lanes)((Bits)(Lanes){1, 1, 1, 1} & present);
                for (int p = 1; p <= powers; p++, term *= deviation)
                    sum[p] += term;
            }
            for (int p = 0; p <= powers; p++)
                *(Lanes *)&sums[p][c] = sum[p];
        }
    }
}

INLINE void add_powers(Table *table, const Tile *tile, Block block) {
    Row sums[MAX_POWER + 1], pivots;
    if (table->powers == 2)
        sum_powers(sums, pivots, tile, block, 2);
    else
        sum_powers(sums, pivots, tile, block, MAX_POWER);
    for (int c = 0; c < block.width; c++) {
        Centred centred = {{0}, pivots[c]};
        for (int p = 0; p <= table->powers; p++)
            centred.sum[p] = sums[p][c];
        add_centred(table, block.group, tile->ids[block.first + c], &centred);
    }
}

#ifdef __x86_64__
AVX2 static void avx2_add_powers(Table *table, const Tile *tile, Block block) {
    add_powers(table, tile, block);
}
#endif

void add_real_powers(Table *table, const Tile *tile, Block block, Vectors vectors) {
#ifdef __x86_64__
    if (vectors)
        avx2_add_powers(table, tile, block);
#endif
    if (!vectors)
        add_powers(table, tile, block);
}

void add_real_class(double *sums, double *squares, const double *origin, const Tile *tile, Block block) {
    Row rows[ROWS], sum = {0}, square = {0};
    for (int row = 0; row < block.count; row += ROWS) {
        Block part = rows_from(block, row, ROWS);
        read_rows(rows, tile, part);
        for (int r = 0; r < part.count; r++)
            for (int c = 0; c < block.width; c++) {
                double deviation = rows[r][c] - origin[c];
                sum[c] += deviation;
                square[c] += deviation * deviation;
            }
    }
    for (int c = 0; c < block.width; c++) {
        sums[c] += sum[c];
        squares[c] += square[c];
    }
}

static void count_row(const Histograms *all, const double *row, Block block, double missing) {
    const double *low = all->low + block.first, *high = all->high + block.first;
    double bins = all->bins;
    Row scaled;
    for (int c = 0; c < block.width; c++)
        scaled[c] = (row[c] - low[c]) * bins / (high[c] - low[c]);
    ptrdiff_t stride = (ptrdiff_t)all->groups * all->bins, last = all->bins - 1;
    int64_t *counts = all->counts + block.first * stride + (ptrdiff_t)block.group * all->bins;
    for (int c = 0; c < block.width; c++) {
        double above = scaled[c] > 0 ? scaled[c] : 0;
        counts[c * stride + (ptrdiff_t)MIN(above, (double)last)] += row[c] != missing;
    }
}

void add_to_histograms(const Histograms *histograms, const Tile *tile) {
    Row rows[ROWS];
    const char *traces[ROWS];
    for (ptrdiff_t first = 0; first < tile->columns; first += REAL_WIDTH)
        for (ptrdiff_t trace = 0; trace < tile->traces; trace += ROWS) {
            Block block = {.rows = traces,
                           .count = (int)MIN(ROWS, tile->traces - trace),
                           .width = (int)MIN(REAL_WIDTH, tile->columns - first),
                           .first = first};
            for (int r = 0; r < block.count; r++)
                traces[r] = tile->samples + (trace + r) * tile->trace_stride;
            read_rows(rows, tile, block);
            for (int r = 0; r < block.count; r++) {
                block.group = tile->labels[trace + r];
                count_row(histograms, rows[r], block, missing_of(tile));
            }
        }
}

void pool_bins(const int64_t *counts, ptrdiff_t bins, double least, double *pooled) {
    int64_t remaining = 0;
    for (ptrdiff_t bin = 0; bin < 2 * bins; bin++)
        remaining += counts[bin];
    for (ptrdiff_t bin = 0; bin < bins; bin++) {
        pooled[0] += (double)counts[bin];
        pooled[bins] += (double)counts[bins + bin];
        remaining -= counts[bin] + counts[bins + bin];
        pooled += pooled[0] + pooled[bins] >= least && (double)remaining >= least;
    }
}
