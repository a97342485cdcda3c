/* The Python face of the kernels. The callers in this package shape the arrays; see _kernels.pyi. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "accumulate.h"
#include "classes.h"
#include "fingerprints.h"
#include "gram.h"
#include "products.h"
#include "reals.h"

/* A buffer that is released when it leaves scope. */
#define BUFFER(name) __attribute__((cleanup(PyBuffer_Release))) Py_buffer name = {0}

#define WITHOUT_GIL(statement)                                                                               \
    do {                                                                                                     \
        PyThreadState *thread = PyEval_SaveThread();                                                         \
        statement;                                                                                           \
        PyEval_RestoreThread(thread);                                                                        \
    } while (0)

static Vectors vectors;

static Vectors best_vectors(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512ifma") &&
                       __builtin_cpu_supports("avx512vnni")
                   ? WITH_AVX512
                   : WITH_AVX2;
#endif
    return PORTABLE;
}

/* An argument converter for arrays of any layout. */
static int strided(PyObject *array, void *view) {
    return PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO) == 0;
}

static Word word_of(const Py_buffer *view) {
    return view->format[0] == 'd' ? REAL : view->itemsize == 4 ? INT32 : view->itemsize == 8 ? INT64 : INT128;
}

static Table table_of(const Py_buffer *view) {
    Word word = word_of(view);
    return (Table){.cells = view->buf,
                   .word = word,
                   .groups = (int)view->shape[0],
                   .powers = (int)view->shape[2] - (word == REAL ? 2 : 1),
                   .columns = view->shape[1],
                   .group_stride = view->strides[0],
                   .cell_size = view->shape[2] * view->itemsize};
}

static Tile tile_of(const Py_buffer *samples, const Py_buffer *labels, PyObject *missing) {
    static const char formats[] = "BbHhfd"; /* in the order of SampleType */
    return (Tile){.samples = samples->buf,
                  .type =
                      (SampleType)(strchr(formats, samples->format[strlen(samples->format) - 1]) - formats),
                  .traces = samples->shape[0],
                  .columns = samples->shape[1],
                  .trace_stride = samples->strides[0],
                  .column_stride = samples->strides[1],
                  .labels = labels ? labels->buf : NULL,
                  .has_missing = missing != Py_None,
                  .missing = missing != Py_None ? PyFloat_AsDouble(missing) : 0};
}

static PyObject *py_accumulate(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(cells);
    BUFFER(samples);
    BUFFER(labels);
    BUFFER(ids);
    PyObject *missing;
    if (!PyArg_ParseTuple(args, "O&O&y*y*O", strided, &cells, strided, &samples, &labels, &ids, &missing))
        return NULL;
    Table table = table_of(&cells);
    Tile tile = tile_of(&samples, &labels, missing);
    tile.ids = ids.buf;
    bool done;
    WITHOUT_GIL(done = accumulate(&table, &tile, vectors));
    return done ? PyLong_FromLongLong(table.largest_count) : PyErr_NoMemory();
}

static PyObject *py_merge(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(target);
    BUFFER(source);
    if (!PyArg_ParseTuple(args, "O&O&", strided, &target, strided, &source))
        return NULL;
    Table into = table_of(&target), from = table_of(&source);
    WITHOUT_GIL(merge_tables(&into, &from));
    return PyLong_FromLongLong(into.largest_count);
}

static PyObject *py_welch(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(cells);
    BUFFER(a);
    BUFFER(b);
    BUFFER(t);
    BUFFER(scores);
    BUFFER(counts);
    if (!PyArg_ParseTuple(args, "O&y*y*w*w*w*", strided, &cells, &a, &b, &t, &scores, &counts))
        return NULL;
    Table table = table_of(&cells);
    const Pool pools[] = {{a.buf, a.len}, {b.buf, b.len}};
    WITHOUT_GIL(welch(&table, pools, t.buf, scores.buf, counts.buf));
    Py_RETURN_NONE;
}

static PyObject *py_describe(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(cells);
    BUFFER(moments);
    if (!PyArg_ParseTuple(args, "O&w*", strided, &cells, &moments))
        return NULL;
    Table table = table_of(&cells);
    WITHOUT_GIL(describe(&table, moments.buf));
    Py_RETURN_NONE;
}

static PyObject *py_add_class_sums(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(sums);
    BUFFER(squares);
    BUFFER(origin);
    BUFFER(samples);
    BUFFER(labels);
    if (!PyArg_ParseTuple(args, "O&w*y*O&y*", strided, &sums, &squares, &origin, strided, &samples, &labels))
        return NULL;
    Tile tile = tile_of(&samples, &labels, Py_None);
    bool done;
    WITHOUT_GIL(done = add_class_sums(sums.buf, word_of(&sums), squares.buf, origin.buf, &tile, vectors));
    return done ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *py_centre_classes(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(sums);
    BUFFER(counts);
    BUFFER(total);
    BUFFER(deviations);
    BUFFER(between);
    if (!PyArg_ParseTuple(args, "O&y*w*w*w*", strided, &sums, &counts, &total, &deviations, &between))
        return NULL;
    ClassSums from = {sums.buf, counts.buf, word_of(&sums), sums.shape[0], sums.shape[1], sums.strides[0]};
    centre_classes(&from, total.buf, deviations.buf, between.buf);
    Py_RETURN_NONE;
}

static PyObject *py_add_to_histograms(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(counts);
    BUFFER(low);
    BUFFER(high);
    BUFFER(samples);
    BUFFER(labels);
    PyObject *missing;
    if (!PyArg_ParseTuple(args, "O&y*y*O&y*O", strided, &counts, &low, &high, strided, &samples, &labels,
                          &missing))
        return NULL;
    Histograms histograms = {counts.buf, low.buf, high.buf, (int)counts.shape[1], (int)counts.shape[2]};
    Tile tile = tile_of(&samples, &labels, missing);
    WITHOUT_GIL(add_to_histograms(&histograms, &tile));
    Py_RETURN_NONE;
}

static PyObject *py_pool_bins(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(counts);
    BUFFER(least);
    BUFFER(pooled);
    if (!PyArg_ParseTuple(args, "O&y*w*", strided, &counts, &least, &pooled))
        return NULL;
    ptrdiff_t bins = counts.shape[2];
    for (ptrdiff_t c = 0; c < counts.shape[0]; c++)
        pool_bins((const int64_t *)counts.buf + 2 * bins * c, bins, ((const double *)least.buf)[c],
                  (double *)pooled.buf + 2 * bins * c);
    Py_RETURN_NONE;
}

static Products products_of(const Py_buffer *sums, const Py_buffer *pivots, const Py_buffer *members) {
    return (Products){.sums = sums->buf,
                      .word = word_of(sums),
                      .groups = (int)sums->shape[0],
                      .variates = (int)members->shape[1],
                      .terms = (int)sums->shape[2],
                      .tuples = sums->shape[1],
                      .columns = pivots->shape[1],
                      .members = members->buf,
                      .pivots = pivots->buf};
}

static PyObject *py_add_products(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(sums);
    BUFFER(pivots);
    BUFFER(members);
    BUFFER(powers);
    BUFFER(complete);
    BUFFER(peaks);
    BUFFER(schedule);
    int group, split;
    if (!PyArg_ParseTuple(args, "(O&O&O&)iO&y*y*py*", strided, &sums, strided, &pivots, strided, &members,
                          &group, strided, &powers, &complete, &peaks, &split, &schedule))
        return NULL;
    Products products = products_of(&sums, &pivots, &members);
    Chunk chunk = {.powers = powers.buf,
                   .complete = complete.buf,
                   .peaks = peaks.buf,
                   .arithmetic = powers.itemsize == 2 ? SHORTS
                                 : split              ? SPLIT
                                                      : DOUBLES,
                   .group = group,
                   .rows = (int)powers.shape[1],
                   .row_bytes = (int)(powers.shape[2] * powers.itemsize)};
    bool done;
    WITHOUT_GIL(done =
                    add_products(&products, &chunk, schedule.buf, schedule.len / sizeof(int32_t), vectors));
    return done ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *py_add_byte_pairs(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(sums);
    BUFFER(pivots);
    BUFFER(members);
    BUFFER(samples);
    BUFFER(labels);
    BUFFER(schedule);
    PyObject *missing;
    if (!PyArg_ParseTuple(args, "(O&O&O&)O&y*Oy*", strided, &sums, strided, &pivots, strided, &members,
                          strided, &samples, &labels, &missing, &schedule))
        return NULL;
    Products products = products_of(&sums, &pivots, &members);
    Tile tile = tile_of(&samples, &labels, missing);
    bool done;
    WITHOUT_GIL(done =
                    add_byte_pairs(&products, &tile, schedule.buf, schedule.len / sizeof(int32_t), vectors));
    return done ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *py_merge_products(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(sums);
    BUFFER(pivots);
    BUFFER(members);
    BUFFER(other_sums);
    BUFFER(other_pivots);
    if (!PyArg_ParseTuple(args, "(O&O&O&)O&O&", strided, &sums, strided, &pivots, strided, &members, strided,
                          &other_sums, strided, &other_pivots))
        return NULL;
    Products into = products_of(&sums, &pivots, &members),
             from = products_of(&other_sums, &other_pivots, &members);
    WITHOUT_GIL(merge_products(&into, &from));
    Py_RETURN_NONE;
}

static PyObject *py_welch_products(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(sums);
    BUFFER(pivots);
    BUFFER(members);
    BUFFER(a);
    BUFFER(b);
    BUFFER(t);
    BUFFER(scores);
    BUFFER(counts);
    if (!PyArg_ParseTuple(args, "(O&O&O&)y*y*w*w*w*", strided, &sums, strided, &pivots, strided, &members, &a,
                          &b, &t, &scores, &counts))
        return NULL;
    Products products = products_of(&sums, &pivots, &members);
    const Pool pools[] = {{a.buf, a.len}, {b.buf, b.len}};
    WITHOUT_GIL(welch_products(&products, pools, t.buf, scores.buf, counts.buf));
    Py_RETURN_NONE;
}

static PyObject *py_add_gram(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(a);
    BUFFER(b);
    BUFFER(dots);
    if (!PyArg_ParseTuple(args, "O&O&w*", strided, &a, strided, &b, &dots))
        return NULL;
    WITHOUT_GIL(add_gram(a.buf, a.shape[0], b.buf, b.shape[0], a.shape[1], dots.buf, vectors));
    Py_RETURN_NONE;
}

static PyObject *py_add_fingerprints(PyObject *Py_UNUSED(module), PyObject *args) {
    BUFFER(prints);
    BUFFER(samples);
    BUFFER(keys);
    BUFFER(ids);
    PyObject *missing;
    if (!PyArg_ParseTuple(args, "w*O&y*y*O", &prints, strided, &samples, &keys, &ids, &missing))
        return NULL;
    Tile tile = tile_of(&samples, NULL, missing);
    tile.ids = ids.buf;
    WITHOUT_GIL(add_fingerprints(prints.buf, &tile, keys.buf));
    Py_RETURN_NONE;
}

static PyObject *py_score(PyObject *Py_UNUSED(module), PyObject *args) {
    Contrast c;
    if (!PyArg_ParseTuple(args, "ddddd", &c.n[0], &c.n[1], &c.variance[0], &c.variance[1], &c.difference))
        return NULL;
    return PyFloat_FromDouble(score(c, c));
}

static PyObject *py_use_vectors(PyObject *Py_UNUSED(module), PyObject *wanted) {
    vectors = (Vectors)MIN(PyLong_AsLong(wanted), (long)best_vectors());
    return PyErr_Occurred() ? NULL : PyLong_FromLong(vectors);
}

static PyMethodDef methods[] = {
    {"accumulate", py_accumulate, METH_VARARGS, NULL},
    {"merge", py_merge, METH_VARARGS, NULL},
    {"welch", py_welch, METH_VARARGS, NULL},
    {"describe", py_describe, METH_VARARGS, NULL},
    {"add_class_sums", py_add_class_sums, METH_VARARGS, NULL},
    {"centre_classes", py_centre_classes, METH_VARARGS, NULL},
    {"add_to_histograms", py_add_to_histograms, METH_VARARGS, NULL},
    {"pool_bins", py_pool_bins, METH_VARARGS, NULL},
    {"add_products", py_add_products, METH_VARARGS, NULL},
    {"add_byte_pairs", py_add_byte_pairs, METH_VARARGS, NULL},
    {"merge_products", py_merge_products, METH_VARARGS, NULL},
    {"welch_products", py_welch_products, METH_VARARGS, NULL},
    {"add_gram", py_add_gram, METH_VARARGS, NULL},
    {"add_fingerprints", py_add_fingerprints, METH_VARARGS, NULL},
    {"score", py_score, METH_VARARGS, NULL},
    {"use_vectors", py_use_vectors, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernels", .m_methods = methods};

PyMODINIT_FUNC PyInit__kernels(void) {
    vectors = best_vectors();
    return PyModule_Create(&definition);
}
