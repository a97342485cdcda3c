#include "table.h"

#include <string.h>

Centred load_centred(const Table *table, int group, ptrdiff_t column) {
    if (table->word != REAL) {
        wide sum[MAX_POWER + 1] = {0};
        pool_exact(table, group, column, sum, table->powers);
        Centred centred = {{0}, 0};
        centre_exact(&centred, sum, table->powers, pivot_of_sums(sum));
        return centred;
    }
    const double *cell = cell_at(table, group, column);
    Centred centred = {{0}, cell[table->powers + 1]};
    memcpy(centred.sum, cell, (table->powers + 1) * sizeof(double));
    return centred;
}

/* Both move to their joint mean. What rounding the pivot loses stays in sum[1]. */
void pool_centred(Centred *into, Centred other, int powers) {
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

void add_centred(Table *table, int group, ptrdiff_t column, Centred other) {
    Centred centred = load_centred(table, group, column);
    pool_centred(&centred, other, table->powers);
    double *cell = cell_at(table, group, column);
    memcpy(cell, centred.sum, (table->powers + 1) * sizeof(double));
    cell[table->powers + 1] = centred.pivot;
}

void merge_tables(Table *into, const Table *from) {
    for (int group = 0; group < from->groups; group++)
        for (ptrdiff_t column = 0; column < from->columns; column++) {
            if (column % CLAIM_STEP == 0 && load_centred(from, group, column).sum[0] > 0)
                claim_page(into, group, column);
            if (into->word == REAL) {
                add_centred(into, group, column, load_centred(from, group, column));
                continue;
            }
            wide sum[MAX_POWER + 1] = {0};
            pool_exact(from, group, column, sum, from->powers);
            if (sum[0])
                add_exact(into, group, column, sum, from->powers);
        }
}
