/* From sums of products to t-tests: moving the sums to other centres, pooling and merging them. */
#include "products.h"

#include <math.h>

typedef unsigned __int128 wrapping;

/* One class of one tuple, about pivots near its means. */
typedef struct {
    double sum[MAX_TERMS], pivot[MAX_VARIATES];
} Class;

/* Sums about p become sums about p - by, one column at a time. */
#define SHIFT(sum, by, variates, terms)                                                                      \
    for (int i = (variates)-1, step = 1; i >= 0; i--, step *= 3)                                             \
        for (int base = 0; base < (terms); base += 3 * step)                                                 \
            for (int at = base; at < base + step; at++) {                                                    \
                (sum)[at + 2 * step] += (by)[i] * (sum)[at + step];                                          \
                (sum)[at + step] += (by)[i] * (sum)[at];                                                     \
                (sum)[at + 2 * step] += (by)[i] * (sum)[at + step];                                          \
            }

INLINE int terms_of(int variates) {
    return variates == 2 ? 9 : variates == 3 ? 27 : 81;
}

/* The index of the plain sum of column i. */
INLINE int linear_term(int variates, int i) {
    int term = 1;
    while (++i < variates)
        term *= 3;
    return term;
}

INLINE double pivot_of(const Products *products, int group, ptrdiff_t tuple, int i) {
    return products->pivots[group * products->columns + products->members[tuple * products->variates + i]];
}

INLINE wide exact_term(const Products *products, int group, ptrdiff_t tuple, int term) {
    const void *sums = sums_at(products, group, tuple);
    return products->word == INT64 ? ((const int64_t *)sums)[term] : ((const wide *)sums)[term];
}

INLINE double real_term(const Products *products, int group, ptrdiff_t tuple, int term) {
    return products->word == REAL ? ((const double *)sums_at(products, group, tuple))[term]
                                  : to_double(exact_term(products, group, tuple, term));
}

/* Each of these adds a group's sums, moved to `pivot`, to `total`. */
INLINE void pool_exactly(wide *total, const double *pivot, const Products *from, int group, ptrdiff_t tuple,
                         int variates) {
    wrapping sum[MAX_TERMS];
    int64_t by[MAX_VARIATES], moved = 0;
    for (int term = 0; term < terms_of(variates); term++)
        sum[term] = (wrapping)exact_term(from, group, tuple, term);
    if (!sum[0])
        return;
    for (int i = 0; i < variates; i++)
        moved |= by[i] = (int64_t)(pivot_of(from, group, tuple, i) - pivot[i]);
    if (moved) {
        SHIFT(sum, by, variates, terms_of(variates))
    }
    for (int term = 0; term < terms_of(variates); term++)
        total[term] += (wide)sum[term];
}

/* For INT64 sums, whose total fits 64 bits about any pivot among the samples. */
INLINE void pool_narrowly(uint64_t *total, const double *pivot, const Products *from, int group,
                          ptrdiff_t tuple, int variates) {
    const uint64_t *own = sums_at(from, group, tuple);
    if (!own[0])
        return;
    uint64_t sum[MAX_TERMS], by[MAX_VARIATES];
    for (int term = 0; term < terms_of(variates); term++)
        sum[term] = own[term];
    for (int i = 0; i < variates; i++)
        by[i] = (uint64_t)(int64_t)(pivot_of(from, group, tuple, i) - pivot[i]);
    SHIFT(sum, by, variates, terms_of(variates))
    for (int term = 0; term < terms_of(variates); term++)
        total[term] += sum[term];
}

INLINE void pool_really(double *total, const double *pivot, const Products *from, int group, ptrdiff_t tuple,
                        int variates) {
    if (real_term(from, group, tuple, 0) == 0)
        return;
    double sum[MAX_TERMS], by[MAX_VARIATES];
    for (int term = 0; term < terms_of(variates); term++)
        sum[term] = real_term(from, group, tuple, term);
    for (int i = 0; i < variates; i++)
        by[i] = pivot_of(from, group, tuple, i) - pivot[i];
    SHIFT(sum, by, variates, terms_of(variates))
    for (int term = 0; term < terms_of(variates); term++)
        total[term] += sum[term];
}

INLINE void merge_tuples(const Products *into, const Products *from, int variates) {
    for (int group = 0; group < into->groups; group++)
        for (ptrdiff_t tuple = 0; tuple < into->tuples; tuple++) {
            if (real_term(from, group, tuple, 0) == 0)
                continue;
            double pivot[MAX_VARIATES];
            for (int i = 0; i < variates; i++)
                pivot[i] = pivot_of(into, group, tuple, i);
            void *sums = sums_at(into, group, tuple);
            if (into->word == REAL) {
                pool_really(sums, pivot, from, group, tuple, variates);
            } else if (into->word == INT128) {
                pool_exactly(sums, pivot, from, group, tuple, variates);
            } else {
                pool_narrowly(sums, pivot, from, group, tuple, variates);
            }
        }
}

void merge_products(const Products *into, const Products *from) {
    if (into->variates == 2)
        merge_tuples(into, from, 2);
    else
        merge_tuples(into, from, into->variates);
}

/* Integers are pooled at the integers nearest their means, which do not depend on how they arrived. */
INLINE void pool_class(Class *class, const Products *products, Pool pool, ptrdiff_t tuple, int variates) {
    bool real = products->word == REAL;
    double n = 0, excess[MAX_VARIATES] = {0}, origin[MAX_VARIATES] = {0};
    for (ptrdiff_t g = 0; g < pool.count; g++) {
        double count = real_term(products, pool.groups[g], tuple, 0);
        for (int i = 0; i < variates && count > 0; i++) {
            double pivot = pivot_of(products, pool.groups[g], tuple, i);
            if (real && n == 0)
                origin[i] = pivot;
            excess[i] += real_term(products, pool.groups[g], tuple, linear_term(variates, i)) +
                         count * (pivot - origin[i]);
        }
        n += count;
    }
    for (int i = 0; i < variates; i++)
        class->pivot[i] = n == 0 ? 0 : real ? origin[i] + excess[i] / n : (double)nearest(excess[i] / n);
    wide total[MAX_TERMS];
    uint64_t narrow[MAX_TERMS];
    for (int term = 0; term < terms_of(variates); term++)
        class->sum[term] = total[term] = narrow[term] = 0;
    for (ptrdiff_t g = 0; g < pool.count; g++)
        if (real)
            pool_really(class->sum, class->pivot, products, pool.groups[g], tuple, variates);
        else if (products->word == INT64)
            pool_narrowly(narrow, class->pivot, products, pool.groups[g], tuple, variates);
        else
            pool_exactly(total, class->pivot, products, pool.groups[g], tuple, variates);
    for (int term = 0; term < terms_of(variates) && !real; term++)
        class->sum[term] = products->word == INT64 ? (double)(int64_t)narrow[term] : to_double(total[term]);
}

/* Compares the products, centred on each class's own means or on those of both. */
INLINE Contrast contrast_of(const Class *classes, bool joint, int variates) {
    Contrast contrast = {.n = {classes[0].sum[0], classes[1].sum[0]}};
    int terms = terms_of(variates);
    double offset[2][MAX_VARIATES], mean[2], square[2];
    for (int c = 0; c < 2; c++)
        for (int i = 0; i < variates; i++)
            offset[c][i] = classes[c].sum[linear_term(variates, i)] / contrast.n[c];
    for (int c = 0; c < 2; c++) {
        double sum[MAX_TERMS], by[MAX_VARIATES];
        double share = joint ? contrast.n[!c] / (contrast.n[0] + contrast.n[1]) : 0;
        for (int i = 0; i < variates; i++)
            by[i] = share * ((classes[c].pivot[i] - classes[!c].pivot[i]) + (offset[c][i] - offset[!c][i])) -
                    offset[c][i];
        for (int term = 0; term < terms; term++)
            sum[term] = classes[c].sum[term];
        SHIFT(sum, by, variates, terms)
        mean[c] = sum[terms / 2] / contrast.n[c];
        square[c] = fabs(sum[terms - 1]) / contrast.n[c];
        double variance = square[c] - mean[c] * mean[c];
        contrast.variance[c] = variance > ROUNDING * square[c] ? variance : joint ? ROUNDING * square[c] : 0;
    }
    contrast.difference = significant_difference(mean[0], mean[1], fabs(mean[0]));
    return contrast;
}

INLINE void welch_tuples(const Products *products, const Pool *pools, double *t, float *scores,
                         int64_t *counts, int variates) {
    for (ptrdiff_t tuple = 0; tuple < products->tuples; tuple++) {
        Class classes[2];
        for (int c = 0; c < 2; c++) {
            pool_class(&classes[c], products, pools[c], tuple, variates);
            counts[c * products->tuples + tuple] = (int64_t)classes[c].sum[0];
        }
        t[tuple] = scores[tuple] = 0;
        if (classes[0].sum[0] == 0 || classes[1].sum[0] == 0)
            continue;
        Contrast own = contrast_of(classes, false, variates);
        t[tuple] = t_value(own);
        if (fabs(t[tuple]) > SCORE_FLOOR)
            scores[tuple] = (float)score(own, contrast_of(classes, true, variates));
    }
}

void welch_products(const Products *products, const Pool pools[2], double *t, float *scores,
                    int64_t *counts) {
    if (products->variates == 2 && products->word == INT64) {
        Products known = *products;
        known.word = INT64; /* as a constant */
        welch_tuples(&known, pools, t, scores, counts, 2);
    } else if (products->variates == 2)
        welch_tuples(products, pools, t, scores, counts, 2);
    else if (products->variates == 3)
        welch_tuples(products, pools, t, scores, counts, 3);
    else
        welch_tuples(products, pools, t, scores, counts, 4);
}
