/* Chooses a kernel for a tile, and holds the portable ones.
 *
 * Tiles whose traces are adjacent go column by column, with a mask for each group. All others are
 * sorted by group and go row by row, through a stage that evens out type, layout and missing samples. */
#include "accumulate.h"
#include "reals.h"

#include <stdlib.h>
#include <string.h>

enum { U16_BIAS = 32768 }; /* unsigned samples are staged as signed ones */

typedef union {
    struct {
        const int16_t *rows[SWEEP_ROWS];
        int32_t sum[SWEEP_WIDTH];
        uint64_t square[SWEEP_WIDTH];
    } sweep;
    struct {
        int16_t stage[STAGE_ROWS * STAGE_PITCH];
        Sums sums[PLAIN_WIDTH];
    } exact;
} Scratch;

/* The traces of a tile, sorted by group: group g has rows start[g] up to start[g + 1]. */
typedef struct {
    Scratch scratch;
    const char *rows[SWEEP_ROWS];
    int start[MAX_GROUPS + 1];
} Work;

/* x has at most 16 bits. */
INLINE void add_powers(wide *sum, int64_t x, int powers) {
    int64_t square = x * x, cube = square * x;
    sum[1] += x;
    sum[2] += square;
    if (powers >= 4) {
        sum[3] += cube;
        sum[4] += (wide)square * square;
    }
    if (powers >= 6) {
        sum[5] += (wide)cube * square;
        sum[6] += (wide)cube * cube;
    }
}

void add_column(Table *table, const Tile *tile, ptrdiff_t column) {
    const char *at = tile->samples + column * tile->column_stride;
    for (ptrdiff_t trace = 0; trace < tile->traces; trace++, at += tile->trace_stride) {
        int32_t x = integer_at(at, tile->type);
        if (tile->has_missing && x == tile->missing)
            continue;
        Sums sum = {1};
        add_powers(sum, x, table->powers);
        add_exact(table, tile->labels[trace], tile->ids[column], sum, table->powers);
    }
}

INLINE void add_repeated_powers(Table *shared, const Tile *tile, int64_t n, int group, int powers) {
    Table table = *shared; /* a copy that the cells cannot alias */
    const Tile t = *tile;
    int64_t missing = t.has_missing ? (int64_t)t.missing : INT64_MAX;
    for (ptrdiff_t c = 0; c < t.columns; c++) {
        int64_t x = integer_at(t.samples + c * t.column_stride, t.type);
        if (x == missing)
            continue;
        Sums sum = {n};
        for (int p = 1; p <= powers; p++)
            sum[p] = sum[p - 1] * x;
        add_exact(&table, group, t.ids[c], sum, powers);
    }
    *shared = table;
}

/* A broadcast tile: every trace is the same. */
static void add_repeated(Table *table, const Tile *tile, const int64_t *count) {
    for (int group = 0; group < table->groups; group++) {
        if (count[group] == 0)
            continue;
        if (table->powers == 2)
            add_repeated_powers(table, tile, count[group], group, 2);
        else if (table->powers == 4)
            add_repeated_powers(table, tile, count[group], group, 4);
        else
            add_repeated_powers(table, tile, count[group], group, 6);
    }
}

INLINE void stage_row(int16_t *to, const char *from, int width, ptrdiff_t stride, SampleType type) {
    for (int c = 0; c < width; c++)
        to[c] = (int16_t)(integer_at(from + c * stride, type) - (type == U16 ? U16_BIAS : 0));
}

INLINE void stage_typed(int16_t *stage, const Tile *tile, Block block, SampleType type) {
    ptrdiff_t size = type == U8 || type == I8 ? 1 : 2, stride = tile->column_stride;
    /* Far-apart columns go a few at a time, so that their cache lines serve every row. */
    int step = stride == size ? block.width : 8;
    for (int c = 0; c < block.width; c += step)
        for (int r = 0; r < block.count; r++) {
            const char *from = block.rows[r] + (block.first + c) * stride;
            int16_t *to = stage + r * STAGE_PITCH + c;
            if (stride == size)
                stage_row(to, from, block.width, size, type);
            else if (c + 8 <= block.width)
                stage_row(to, from, 8, stride, type);
            else
                stage_row(to, from, block.width - c, stride, type);
        }
}

/* Copies a block as int16, with zeros for missing samples, which it takes off the counts in `sums`. */
static void stage_block(int16_t *stage, const Tile *tile, Block block, Sums *sums) {
    if (tile->type == U8)
        stage_typed(stage, tile, block, U8);
    else if (tile->type == I8)
        stage_typed(stage, tile, block, I8);
    else if (tile->type == U16)
        stage_typed(stage, tile, block, U16);
    else
        stage_typed(stage, tile, block, I16);
    int16_t absent[STAGE_WIDTH] = {0};
    int16_t missing = (int16_t)(tile->missing - (tile->type == U16 ? U16_BIAS : 0));
    for (int r = 0; r < block.count; r++) {
        int16_t *row = stage + r * STAGE_PITCH;
        for (int c = 0; tile->has_missing && c < block.width; c++) {
            absent[c] += row[c] == missing;
            row[c] = row[c] == missing ? 0 : row[c];
        }
    }
    for (int c = 0; c < block.width; c++)
        sums[c][0] -= absent[c];
}

static void sweep_rows(const int16_t *const *rows, int count, int width, int32_t *restrict sum,
                       uint64_t *restrict square, Vectors vectors) {
    int done = vectors ? width / LANES * LANES : 0;
#ifdef __x86_64__
    if (vectors)
        avx2_sweep_rows(rows, count, done, sum, square);
#endif
    for (int c = done; c < width; c++)
        square[c] = sum[c] = 0;
    for (int r = 0; r < count; r++)
        for (int c = done; c < width; c++) {
            sum[c] += rows[r][c];
            square[c] += (uint32_t)(rows[r][c] * rows[r][c]);
        }
}

static void sum_rows(const int16_t *const *rows, int count, int width, int powers, Sums *sums,
                     Vectors vectors) {
    if (powers == 2) {
        int32_t sum[STAGE_WIDTH];
        uint64_t square[STAGE_WIDTH];
        sweep_rows(rows, count, width, sum, square, vectors);
        for (int c = 0; c < width; c++) {
            sums[c][1] += sum[c];
            sums[c][2] += square[c];
        }
        return;
    }
    int done = vectors == WITH_AVX512 ? width / LANES * LANES : vectors ? width / 4 * 4 : 0;
#ifdef __x86_64__
    if (vectors)
        (vectors == WITH_AVX512 ? avx512_sum_rows : avx2_sum_rows)(rows, count, done, powers, sums);
#endif
    for (int c = done; c < width; c++)
        for (int r = 0; r < count; r++)
            add_powers(sums[c], rows[r][c], powers);
}

/* Whether the kernels can read the rows where they lie. */
static bool is_plain(const Tile *tile) {
    return tile->type == I16 && tile->column_stride == sizeof(int16_t) && !tile->has_missing;
}

static void add_staged(Table *table, const Tile *tile, Block block, Scratch *scratch, Vectors vectors) {
    Sums *sums = scratch->exact.sums;
    memset(sums, 0, block.width * sizeof *sums);
    bool plain = is_plain(tile);
    int most = plain && vectors == WITH_AVX512 ? AVX512_ROWS : STAGE_ROWS;
    for (int row = 0; row < block.count; row += most) {
        Block part = rows_from(block, row, most);
        const int16_t *rows[AVX512_ROWS];
        for (int r = 0; r < part.count; r++)
            rows[r] =
                plain ? (const int16_t *)part.rows[r] + part.first : scratch->exact.stage + r * STAGE_PITCH;
        if (!plain)
            stage_block(scratch->exact.stage, tile, part, sums);
        sum_rows(rows, part.count, part.width, table->powers, sums, vectors);
    }
    for (int c = 0; c < block.width; c++) {
        sums[c][0] += block.count;
        if (tile->type == U16)
            shift_exact(sums[c], table->powers, U16_BIAS);
        add_exact(table, block.group, tile->ids[block.first + c], sums[c], table->powers);
    }
}

/* At order 1, plain rows go at the speed of memory. */
static void sweep_block(Block block, Scratch *scratch, Vectors vectors) {
    for (int r = 0; r < block.count; r++)
        scratch->sweep.rows[r] = (const int16_t *)block.rows[r] + block.first;
    sweep_rows(scratch->sweep.rows, block.count, block.width, scratch->sweep.sum, scratch->sweep.square,
               vectors);
}

static void add_swept(Table *table, const Tile *tile, Block block, Scratch *scratch, Vectors vectors) {
    sweep_block(block, scratch, vectors);
    for (int c = 0; c < block.width; c++) {
        const wide sum[] = {block.count, scratch->sweep.sum[c], scratch->sweep.square[c]};
        add_exact(table, block.group, tile->ids[block.first + c], sum, 2);
    }
}

static Tile traces_from(const Tile *tile, ptrdiff_t first, ptrdiff_t most) {
    Tile part = *tile;
    part.samples += first * tile->trace_stride;
    part.labels += first;
    part.traces = MIN(most, tile->traces - first);
    return part;
}

static void sort_rows(Work *work, const Tile *tile) {
    int *start = memset(work->start, 0, sizeof work->start), next[MAX_GROUPS];
    for (ptrdiff_t trace = 0; trace < tile->traces; trace++)
        start[tile->labels[trace] + 1]++;
    for (int group = 0; group < MAX_GROUPS; group++) {
        next[group] = start[group];
        start[group + 1] += start[group];
    }
    for (ptrdiff_t trace = 0; trace < tile->traces; trace++)
        work->rows[next[tile->labels[trace]]++] = tile->samples + trace * tile->trace_stride;
}

static Block block_of(const Work *work, const Tile *tile, int group, ptrdiff_t first, int width) {
    return (Block){work->rows + work->start[group], group, work->start[group + 1] - work->start[group],
                   (int)MIN(width, tile->columns - first), first};
}

static void add_rows(Table *table, const Tile *tile, Work *work, Vectors vectors) {
    Scratch *scratch = &work->scratch;
    sort_rows(work, tile);
    bool plain = table->word != REAL && is_plain(tile), swept = plain && table->powers == 2;
    int width = swept ? SWEEP_WIDTH : plain ? PLAIN_WIDTH : table->word == REAL ? REAL_WIDTH : STAGE_WIDTH;
    for (ptrdiff_t first = 0; first < tile->columns; first += width)
        for (int group = 0; group < table->groups; group++) {
            Block block = block_of(work, tile, group, first, width);
            if (block.count == 0)
                continue;
            if (swept)
                add_swept(table, tile, block, scratch, vectors);
            else if (table->word != REAL)
                add_staged(table, tile, block, scratch, vectors);
            else
                for (int row = 0; row < block.count; row += STAGE_ROWS)
                    add_real_powers(table, tile, rows_from(block, row, STAGE_ROWS), vectors);
        }
}

/* The column kernel takes bytes above SMALL one by one. A few of the first trace's stand for all. */
static bool has_small_bytes(const Tile *tile) {
    int seen = 0, large = 0;
    for (ptrdiff_t c = 0; c < tile->columns && tile->traces; c += 1 + tile->columns / 16, seen++) {
        int32_t x = integer_at(tile->samples + c * tile->column_stride, U8);
        large += x > SMALL && !(tile->has_missing && x == tile->missing);
    }
    return 8 * large <= seen;
}

bool accumulate(Table *table, const Tile *tile, Vectors vectors) {
    int64_t count[MAX_GROUPS] = {0};
    for (ptrdiff_t trace = 0; trace < tile->traces; trace++)
        count[tile->labels[trace]]++;
    for (int group = 0; group < table->groups; group++)
        for (ptrdiff_t c = 0; c < tile->columns && count[group]; c += CLAIM_STEP)
            claim_page(table, group, tile->ids[c]);
    if (tile->trace_stride == 0 && table->word != REAL) {
        add_repeated(table, tile, count);
        return true;
    }
    bool by_column = vectors && table->word != REAL &&
                     ((tile->type == U8 && tile->trace_stride == 1 && has_small_bytes(tile)) ||
                      (tile->type == I16 && tile->trace_stride == 2 && table->powers == 2));
    Work *work = malloc(sizeof *work);
    if (!work)
        return false;
    ptrdiff_t step = by_column ? COLUMN_TRACES : SWEEP_ROWS;
    for (ptrdiff_t first = 0; first < tile->traces; first += step) {
        Tile part = traces_from(tile, first, step);
#ifdef __x86_64__
        if (by_column && part.traces >= 32 && avx2_add_columns(table, &part))
            continue;
#endif
        add_rows(table, &part, work, vectors);
    }
    free(work);
    return true;
}

static void add_class_block(void *sums, Word word, uint64_t *restrict squares, const Scratch *scratch,
                            int width) {
    for (int c = 0; c < width; c++)
        squares[c] += scratch->sweep.square[c];
    if (word == INT32)
        for (int c = 0; c < width; c++)
            ((int32_t *)sums)[c] += scratch->sweep.sum[c];
    else
        for (int c = 0; c < width; c++)
            ((int64_t *)sums)[c] += scratch->sweep.sum[c];
}

bool add_class_sums(void *sums, Word word, void *squares, const double *origin, const Tile *tile,
                    Vectors vectors) {
    Work *work = malloc(sizeof *work);
    if (!work)
        return false;
    int width = word == REAL ? REAL_WIDTH : SWEEP_WIDTH;
    for (ptrdiff_t trace = 0; trace < tile->traces; trace += SWEEP_ROWS) {
        Tile part = traces_from(tile, trace, SWEEP_ROWS);
        sort_rows(work, &part);
        for (ptrdiff_t first = 0; first < tile->columns; first += width)
            for (int group = 0; group < MAX_GROUPS; group++) {
                Block block = block_of(work, tile, group, first, width);
                if (block.count == 0)
                    continue;
                void *own = (char *)sums + (group * tile->columns + first) * (word == INT32 ? 4 : 8);
                if (word == REAL) {
                    add_real_class(own, (double *)squares + first, origin + first, tile, block);
                } else {
                    sweep_block(block, &work->scratch, vectors);
                    add_class_block(own, word, (uint64_t *)squares + first, &work->scratch, block.width);
                }
            }
    }
    free(work);
    return true;
}
