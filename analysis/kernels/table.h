/* The accumulator: for each group and column, a count and the sums of the first 2·order powers. */
#ifndef TABLE_H
#define TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* The instructions that the kernels may use. Each set includes those before it. */
typedef enum { PORTABLE, WITH_AVX2, WITH_AVX512 } Vectors;

enum { MAX_ORDER = 3, MAX_POWER = 2 * MAX_ORDER, MAX_GROUPS = 256 };

typedef __int128 wide __attribute__((aligned(8)));

/* An integer cell holds the sums of x^0 .. x^powers, in words that the caller keeps from overflowing.
 * A REAL cell holds the sums of (x - pivot)^0 .. (x - pivot)^powers, then the pivot. */
typedef enum { INT32, INT64, INT128, REAL } Word;

typedef struct {
    char *cells;
    Word word;
    int groups, powers;
    ptrdiff_t columns, group_stride, cell_size;
    int64_t largest_count; /* among the cells that add_exact has touched */
} Table;

/* Power sums about a pivot near the mean, where they are well conditioned. */
typedef struct {
    double sum[MAX_POWER + 1];
    double pivot;
} Centred;

INLINE void *cell_at(const Table *table, int group, ptrdiff_t column) {
    return table->cells + group * table->group_stride + column * table->cell_size;
}

enum { CLAIM_STEP = 1024 };

/* Writes to a cell's page and changes nothing. Tables are allocated lazily, so that unused groups cost no
 * memory; but a fresh page that is read before it is written faults twice, and is never huge. */
INLINE void claim_page(const Table *table, int group, ptrdiff_t column) {
    volatile char *byte = cell_at(table, group, column);
    char old = __atomic_exchange_n(byte, 0, __ATOMIC_RELAXED);
    *byte = old;
}

INLINE void add_exact(Table *table, int group, ptrdiff_t column, const wide *sum, int powers) {
    void *cell = cell_at(table, group, column);
    int64_t count;
    if (table->word == INT32) {
        for (int p = 0; p <= powers; p++)
            ((int32_t *)cell)[p] += (int32_t)sum[p];
        count = *(int32_t *)cell;
    } else if (table->word == INT64) {
        for (int p = 0; p <= powers; p++)
            ((int64_t *)cell)[p] += (int64_t)sum[p];
        count = *(int64_t *)cell;
    } else {
        for (int p = 0; p <= powers; p++)
            ((wide *)cell)[p] += sum[p];
        count = (int64_t)((wide *)cell)[0];
    }
    if (count > table->largest_count)
        table->largest_count = count;
}

/* Adds an integer cell to `sum`. */
INLINE void pool_exact(const Table *table, int group, ptrdiff_t column, wide *sum, int powers) {
    const void *cell = cell_at(table, group, column);
    for (int p = 0; p <= powers; p++)
        sum[p] += table->word == INT32   ? ((const int32_t *)cell)[p]
                  : table->word == INT64 ? ((const int64_t *)cell)[p]
                                         : ((const wide *)cell)[p];
}

/* Sums of x^p become sums of (x + by)^p. Intermediate values may wrap; the results must fit. */
INLINE void shift_exact(wide *sum, int powers, int64_t by) {
#pragma GCC unroll 6
    for (int low = 1; low <= powers; low++)
#pragma GCC unroll 6
        for (int p = powers; p >= low; p--)
            sum[p] = (wide)((unsigned __int128)sum[p] + (unsigned __int128)sum[p - 1] * by);
}

INLINE void shift_real(double *sum, int powers, double by) {
#pragma GCC unroll 6
    for (int low = 1; low <= powers; low++)
#pragma GCC unroll 6
        for (int p = powers; p >= low; p--)
            sum[p] += sum[p - 1] * by;
}

/* Within an ulp or two, and several times faster than the compiler's conversion. */
INLINE double to_double(wide x) {
    int64_t low = (int64_t)x, high = (int64_t)(x >> 64) + (low < 0);
    return (double)high * 0x1p64 + (double)low;
}

INLINE int64_t nearest(double x) {
    return (int64_t)(x + __builtin_copysign(0.5, x));
}

/* The integer nearest the mean. */
INLINE int64_t pivot_of_sums(const wide *sum) {
    return sum[0] ? nearest(to_double(sum[1]) / to_double(sum[0])) : 0;
}

/* Moves `sum` to a pivot, exactly, and only then rounds. */
INLINE void centre_exact(Centred *centred, wide *sum, int powers, int64_t pivot) {
    shift_exact(sum, powers, -pivot);
    for (int p = 0; p <= powers; p++)
        centred->sum[p] = to_double(sum[p]);
    centred->pivot = (double)pivot;
}

/* Both move to their joint mean. What rounding the pivot loses stays in sum[1]. */
INLINE void pool_centred(Centred *into, Centred other, int powers) {
    if (other.sum[0] == 0)
        return;
    if (into->sum[0] == 0)
        into->pivot = other.pivot;
    double excess = into->sum[1] + other.sum[1] + (other.pivot - into->pivot) * other.sum[0];
    double pivot = into->pivot + excess / (into->sum[0] + other.sum[0]);
    shift_real(into->sum, powers, into->pivot - pivot);
    shift_real(other.sum, powers, other.pivot - pivot);
    for (int p = 0; p <= powers; p++)
        into->sum[p] += other.sum[p];
    into->pivot = pivot;
}

INLINE Centred load_real(const Table *table, int group, ptrdiff_t column, int powers) {
    const double *cell = cell_at(table, group, column);
    Centred centred = {{0}, cell[powers + 1]};
    for (int p = 0; p <= powers; p++)
        centred.sum[p] = cell[p];
    return centred;
}

void add_centred(Table *table, int group, ptrdiff_t column, const Centred *other);

/* `into` has at least the columns of `from`, and words at least as wide. */
void merge_tables(Table *into, const Table *from);

#endif
