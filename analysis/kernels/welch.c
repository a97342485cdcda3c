#include "welch.h"

#include <math.h>

enum { BATCH = 32 };

/* One class in one column. */
typedef struct {
    double n, pivot, offset;                          /* the mean is pivot + offset */
    double moment[MAX_POWER + 1];                     /* central */
    double square_base, square_rest, square_variance; /* (x - mean)^2 has mean base + rest */
} Shape;

INLINE double positive(double x) {
    return x > 0 ? x : 0;
}

INLINE void set_shape(Shape *shape, const Centred *centred, int powers) {
    double weight = centred->sum[0] > 0 ? 1 / centred->sum[0] : 0, moment[MAX_POWER + 1] = {1};
    for (int p = 1; p <= powers; p++)
        moment[p] = centred->sum[p] * weight;
    shape->n = centred->sum[0];
    shape->pivot = centred->pivot;
    shape->offset = moment[1];
    shift_real(moment, powers, -moment[1]);
    shape->square_base = 0;
    shape->square_rest = moment[2] = positive(moment[2]);
    double excess = moment[4] - moment[2] * moment[2];
    shape->square_variance = excess > ROUNDING * moment[4] ? excess : 0;
    for (int p = 0; p <= MAX_POWER; p++)
        shape->moment[p] = moment[p];
}

/* m4 - m2^2 cancels when two values are about equally likely. With z = 2x - c centred between them,
 * w = z^2 - k is all but zero, and var (z - mean)^2 = var w - 4·mean·cov(w, z) + 4·mean^2·var z. */
static void refine_square(Shape *shape, const wide *sum) {
    wide z[] = {sum[0], 2 * sum[1], 4 * sum[2], 8 * sum[3], 16 * sum[4]};
    double n = to_double(z[0]);
    shift_exact(z, 4, -nearest(to_double(z[1]) / n));
    wide k = nearest(to_double(z[2]) / n);
    double mean = to_double(z[1]) / n, w = to_double(z[2] - k * z[0]) / n;
    double variance_w = to_double(z[4] - 2 * k * z[2] + k * k * z[0]) / n - w * w;
    double covariance = to_double(z[3] - k * z[1]) / n - w * mean;
    double variance_z = to_double(z[2]) / n - mean * mean;
    shape->square_base = to_double(k) / 4;
    shape->square_rest = (w - mean * mean) / 4;
    shape->square_variance = positive(variance_w - 4 * mean * covariance + 4 * mean * mean * variance_z) / 16;
}

/* The shapes of up to BATCH columns. Each step is a long chain, so it is taken for all before the next. */
INLINE void pool_shapes(Shape *shapes, const Table *table, Pool pool, ptrdiff_t first, int count,
                        int powers) {
    Centred centred[BATCH];
    wide sums[BATCH][MAX_POWER + 1];
    if (table->word == REAL) {
        for (int c = 0; c < count; c++) {
            centred[c] = (Centred){{0}, 0};
            for (ptrdiff_t i = 0; i < pool.count; i++)
                pool_centred(&centred[c], load_real(table, pool.groups[i], first + c, powers), powers);
        }
    } else {
        int64_t pivots[BATCH];
        for (int c = 0; c < count; c++) {
            for (int p = 0; p <= powers; p++)
                sums[c][p] = 0;
            for (ptrdiff_t i = 0; i < pool.count; i++)
                pool_exact(table, pool.groups[i], first + c, sums[c], powers);
        }
        for (int c = 0; c < count; c++)
            pivots[c] = pivot_of_sums(sums[c]);
        for (int c = 0; c < count; c++)
            centre_exact(&centred[c], sums[c], powers, pivots[c]);
    }
    for (int c = 0; c < count; c++)
        set_shape(&shapes[c], &centred[c], powers);
    for (int c = 0; c < count && powers >= 4 && table->word != REAL; c++)
        if (shapes[c].square_variance < 1e-3 * shapes[c].moment[4])
            refine_square(&shapes[c], sums[c]);
}

/* The usual variables: x, (x - mean)^2 and ((x - mean) / deviation)^3. */
INLINE Contrast own_contrast(const Shape *const shape[2], int order) {
    Contrast contrast = {.n = {shape[0]->n, shape[1]->n}};
    double mean[2] = {0};
    for (int i = 0; i < 2; i++) {
        const double *m = shape[i]->moment;
        if (order == 1) {
            contrast.variance[i] = m[2];
        } else if (order == 2) {
            mean[i] = shape[i]->square_base - shape[0]->square_base + shape[i]->square_rest;
            contrast.variance[i] = shape[i]->square_variance;
        } else if (m[2] * m[2] * m[2] > 0) {
            double scale = 1 / (m[2] * m[2] * m[2]);
            mean[i] = m[3] * sqrt(scale);
            contrast.variance[i] = positive(m[6] - m[3] * m[3]) * scale;
        }
    }
    contrast.difference = order == 1
                              ? (shape[0]->pivot - shape[1]->pivot) + (shape[0]->offset - shape[1]->offset)
                              : significant_difference(mean[0], mean[1], fabs(mean[0]));
    return contrast;
}

/* (x - joint mean)^order: the same function of a sample in both classes. */
static Contrast joint_contrast(const Shape *const shape[2], int order) {
    Contrast contrast = own_contrast(shape, 1);
    double mean[2], gap = contrast.difference / (shape[0]->n + shape[1]->n);
    for (int i = 0; i < 2; i++) {
        Shape moved = *shape[i];
        shift_real(moved.moment, 2 * order, i ? -gap * shape[0]->n : gap * shape[1]->n);
        mean[i] = moved.moment[order];
        contrast.variance[i] =
            fmax(moved.moment[2 * order] - mean[i] * mean[i], ROUNDING * mean[i] * mean[i]);
    }
    contrast.difference = mean[0] - mean[1];
    return contrast;
}

/* The normal deviate as likely as t under Student's law with Satterthwaite's degrees of freedom,
 * by Wallace's approximation. */
static double student_deviate(Contrast c) {
    double a = c.variance[0] / (c.n[0] - 1), b = c.variance[1] / (c.n[1] - 1);
    if (a + b == 0)
        return c.difference == 0 ? 0 : INFINITY;
    double share = a / (a + b);
    double freedom = 1 / (share * share / (c.n[0] - 1) + (1 - share) * (1 - share) / (c.n[1] - 1));
    double squared = c.difference * c.difference / (a + b);
    return sqrt(freedom * log1p(squared / freedom)) * (8 * freedom + 1) / (8 * freedom + 3);
}

static double deviance(double expected, double excess) {
    return expected + excess > 0 ? 2 * (expected + excess) * log1p(excess / expected) : 0;
}

/* One pair of values gives both classes their means and variances. This is the root of the G statistic
 * of that 2x2 table, with Yates's correction. */
static double two_value_deviate(Contrast c) {
    double gap = fabs(c.difference), total = c.n[0] + c.n[1];
    if (gap == 0)
        return 0;
    double off_centre = ((c.variance[1] - c.variance[0]) / gap + gap) / 2;
    double radius = sqrt(c.variance[0] + off_centre * off_centre);
    double excess = gap / (2 * radius) * c.n[0] * c.n[1] / total - 0.5;
    if (!(excess > 0))
        return 0;
    double upper = (1 + (off_centre - gap * c.n[1] / total) / radius) / 2, lower = 1 - upper;
    return sqrt(positive(deviance(c.n[0] * upper, excess) + deviance(c.n[0] * lower, -excess) +
                         deviance(c.n[1] * upper, -excess) + deviance(c.n[1] * lower, excess)));
}

double score(Contrast own, Contrast joint) {
    if (own.n[0] < 2 || own.n[1] < 2)
        return 0;
    return fmin(student_deviate(own), two_value_deviate(joint));
}

INLINE void welch_up_to(int orders, const Table *table, const Pool *pools, double *t, float *scores,
                        int64_t *counts) {
    for (ptrdiff_t first = 0; first < table->columns; first += BATCH) {
        int count = (int)MIN(BATCH, table->columns - first);
        Shape shapes[2][BATCH];
        for (int i = 0; i < 2; i++) {
            pool_shapes(shapes[i], table, pools[i], first, count, 2 * orders);
            for (int c = 0; c < count; c++)
                counts[i * table->columns + first + c] = (int64_t)shapes[i][c].n;
        }
#pragma GCC unroll 3
        for (int order = 1; order <= orders; order++) {
            ptrdiff_t at = (order - 1) * table->columns + first;
            for (int c = 0; c < count; c++) {
                t[at + c] = t_value(own_contrast((const Shape *[]){&shapes[0][c], &shapes[1][c]}, order));
                scores[at + c] = 0;
            }
            for (int c = 0; c < count; c++)
                if (fabs(t[at + c]) > SCORE_FLOOR) {
                    const Shape *pair[] = {&shapes[0][c], &shapes[1][c]};
                    Contrast own = own_contrast(pair, order);
                    scores[at + c] = (float)score(own, order == 1 ? own : joint_contrast(pair, order));
                }
        }
    }
}

/* Order 1 on integers needs no centring, and most simulated columns end at the test for equal means. */
INLINE void welch_of_sums(Table table, Word word, const Pool *pools, double *t, float *scores,
                          int64_t *counts) {
    table.word = word; /* as a constant */
    for (ptrdiff_t column = 0; column < table.columns; column++) {
        int64_t n[2], total[2];
        wide squares[2];
        for (int i = 0; i < 2; i++) {
            wide sum[3] = {0};
            for (ptrdiff_t g = 0; g < pools[i].count; g++)
                pool_exact(&table, pools[i].groups[g], column, sum, 2);
            counts[i * table.columns + column] = n[i] = (int64_t)sum[0];
            total[i] = (int64_t)sum[1];
            squares[i] = sum[2];
        }
        t[column] = scores[column] = 0;
        wide gap = (wide)total[0] * n[1] - (wide)total[1] * n[0];
        if (gap == 0)
            continue;
        Contrast c = {.n = {(double)n[0], (double)n[1]}};
        double scale = 1 / (c.n[0] * c.n[1]);
        c.difference = to_double(gap) * scale;
        for (int i = 0; i < 2; i++) {
            wide scaled_variance = squares[i] * n[i] - (wide)total[i] * total[i];
            c.variance[i] = to_double(scaled_variance) * (scale * c.n[!i]) * (scale * c.n[!i]);
        }
        t[column] = t_value(c);
        if (fabs(t[column]) > SCORE_FLOOR)
            scores[column] = (float)score(c, c);
    }
}

void welch(const Table *table, const Pool pools[2], double *t, float *scores, int64_t *counts) {
    if (table->powers == 2 && table->word == INT32)
        welch_of_sums(*table, INT32, pools, t, scores, counts);
    else if (table->powers == 2 && table->word == INT64)
        welch_of_sums(*table, INT64, pools, t, scores, counts);
    else if (table->powers == 2)
        welch_up_to(1, table, pools, t, scores, counts);
    else if (table->powers == 4)
        welch_up_to(2, table, pools, t, scores, counts);
    else
        welch_up_to(3, table, pools, t, scores, counts);
}

INLINE void describe_up_to(int powers, const Table *table, double *moments) {
    for (int group = 0; group < table->groups; group++)
        for (ptrdiff_t first = 0; first < table->columns; first += BATCH) {
            int count = (int)MIN(BATCH, table->columns - first);
            Shape shapes[BATCH];
            pool_shapes(shapes, table, (Pool){&(uint8_t){(uint8_t)group}, 1}, first, count, powers);
            for (const Shape *shape = shapes; shape < shapes + count; shape++) {
                *moments++ = shape->n;
                *moments++ = shape->pivot + shape->offset;
                for (int p = 2; p <= powers; p++)
                    *moments++ = shape->moment[p];
            }
        }
}

void describe(const Table *table, double *moments) {
    if (table->powers == 2)
        describe_up_to(2, table, moments);
    else
        describe_up_to(table->powers, table, moments);
}
