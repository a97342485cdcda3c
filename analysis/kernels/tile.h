/* Some traces by some columns of samples, as the callers hold them. */
#ifndef TILE_H
#define TILE_H

#include "table.h"

typedef enum { U8, I8, U16, I16, F32, F64 } SampleType;

typedef struct {
    const char *samples;
    SampleType type;
    ptrdiff_t traces, columns, trace_stride, column_stride;
    const uint8_t *labels;
    const int64_t *ids; /* each column's place in the table */
    bool has_missing;
    double missing; /* a value of the samples' type */
} Tile;

/* Some traces of one group, by some columns. */
typedef struct {
    const char *const *rows;
    int group, count, width;
    ptrdiff_t first;
} Block;

INLINE Block rows_from(Block block, int row, int most) {
    block.rows += row;
    block.count = MIN(most, block.count - row);
    return block;
}

INLINE int32_t integer_at(const void *at, SampleType type) {
    return type == U8    ? *(const uint8_t *)at
           : type == I8  ? *(const int8_t *)at
           : type == U16 ? *(const uint16_t *)at
                         : *(const int16_t *)at;
}

INLINE double real_at(const void *at, SampleType type) {
    return type == F32 ? *(const float *)at : type == F64 ? *(const double *)at : integer_at(at, type);
}

#endif
