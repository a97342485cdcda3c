#include "table.h"

static Centred load_centred(const Table *table, int group, ptrdiff_t column) {
    if (table->word == REAL)
        return load_real(table, group, column, table->powers);
    wide sum[MAX_POWER + 1] = {0};
    pool_exact(table, group, column, sum, table->powers);
    Centred centred = {{0}, 0};
    centre_exact(&centred, sum, table->powers, pivot_of_sums(sum));
    return centred;
}

INLINE void add_up_to(int powers, Table *table, int group, ptrdiff_t column, const Centred *other) {
    Centred centred = load_real(table, group, column, powers);
    pool_centred(&centred, *other, powers);
    double *cell = cell_at(table, group, column);
    for (int p = 0; p <= powers; p++)
        cell[p] = centred.sum[p];
    cell[powers + 1] = centred.pivot;
}

void add_centred(Table *table, int group, ptrdiff_t column, const Centred *other) {
    if (table->powers == 2)
        add_up_to(2, table, group, column, other);
    else if (table->powers == 4)
        add_up_to(4, table, group, column, other);
    else
        add_up_to(6, table, group, column, other);
}

void merge_tables(Table *into, const Table *from) {
    for (int group = 0; group < from->groups; group++)
        for (ptrdiff_t column = 0; column < from->columns; column++) {
            if (column % CLAIM_STEP == 0 && load_centred(from, group, column).sum[0] > 0)
                claim_page(into, group, column);
            if (into->word == REAL) {
                Centred centred = load_centred(from, group, column);
                add_centred(into, group, column, &centred);
                continue;
            }
            wide sum[MAX_POWER + 1] = {0};
            pool_exact(from, group, column, sum, from->powers);
            if (sum[0])
                add_exact(into, group, column, sum, from->powers);
        }
}
