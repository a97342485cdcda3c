/* The engine as a Python module. _engine.pyi describes the interface. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "machine.h"

static PyObject *Fault;

/* ---- Layout ---- */

typedef struct {
    PyObject base;
    Layout layout;
    PyObject *watching; /* NULL, or the arguments of `watch` */
} LayoutObject;

static PyObject *layout_new(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    LayoutObject *self = (LayoutObject *)type->tp_alloc(type, 0);
    if (self && !layout_init(&self->layout)) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void layout_dealloc(PyObject *self) {
    layout_free(&((LayoutObject *)self)->layout);
    Py_XDECREF(((LayoutObject *)self)->watching);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *layout_columns(PyObject *self, PyObject *Py_UNUSED(args)) {
    Layout *layout = &((LayoutObject *)self)->layout;
    pthread_mutex_lock(&layout->lock);
    uint32_t columns = layout->columns;
    pthread_mutex_unlock(&layout->lock);
    return PyLong_FromUnsignedLong(columns);
}

static PyObject *layout_places(PyObject *self, PyObject *Py_UNUSED(args)) {
    Layout *layout = &((LayoutObject *)self)->layout;
    pthread_mutex_lock(&layout->lock);
    uint32_t count = layout->places, columns = layout->columns;
    PyObject *places = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(Place)));
    for (uint32_t start = 0; places && start < count; start += PAGE_PLACES)
        memcpy(PyBytes_AS_STRING(places) + start * sizeof(Place), place_at(layout, start),
               Py_MIN(count - start, PAGE_PLACES) * sizeof(Place));
    pthread_mutex_unlock(&layout->lock);
    return Py_BuildValue("NI", places, columns);
}

static PyObject *layout_sorted(PyObject *self, PyObject *Py_UNUSED(args)) {
    Layout *layout = &((LayoutObject *)self)->layout;
    pthread_mutex_lock(&layout->lock);
    PyObject *order = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(layout->columns * sizeof(int64_t)));
    bool sorted = order && layout_order(layout, (int64_t *)(void *)PyByteArray_AS_STRING(order));
    pthread_mutex_unlock(&layout->lock);
    if (sorted)
        return order;
    Py_XDECREF(order);
    return PyErr_NoMemory();
}

static PyObject *layout_grafted(PyObject *self, PyObject *args) {
    Layout *layout = &((LayoutObject *)self)->layout;
    Py_buffer places;
    uint32_t columns;
    if (!PyArg_ParseTuple(args, "y*I", &places, &columns))
        return NULL;
    size_t count = (size_t)places.len / sizeof(Place);
    PyObject *result = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(uint32_t)));
    uint32_t *starts = result ? (uint32_t *)(void *)PyByteArray_AS_STRING(result) : NULL;
    bool grafted = starts && count && count <= MAX_PLACES &&
                   layout_graft(layout, places.buf, (uint32_t)count, columns, starts);
    PyBuffer_Release(&places);
    if (!grafted) {
        Py_XDECREF(result);
        return PyErr_Format(PyExc_ValueError, "the traces are too long: the limit is %d samples",
                            MAX_COLUMNS);
    }
    for (size_t i = 0; i < count; i++)
        starts[i] = place_at(layout, starts[i])->first_column;
    return result;
}

static PyObject *layout_watch(PyObject *self, PyObject *watching) {
    Py_XSETREF(((LayoutObject *)self)->watching, watching == Py_None ? NULL : Py_NewRef(watching));
    return Py_NewRef(Py_None);
}

static PyTypeObject LayoutType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "_engine.Layout",
    .tp_basicsize = sizeof(LayoutObject),
    .tp_new = layout_new,
    .tp_dealloc = layout_dealloc,
    .tp_methods = (PyMethodDef[]){{"columns", layout_columns, METH_NOARGS, NULL},
                                  {"places", layout_places, METH_NOARGS, NULL},
                                  {"graft", layout_grafted, METH_VARARGS, NULL},
                                  {"order", layout_sorted, METH_NOARGS, NULL},
                                  {"watch", layout_watch, METH_O, NULL},
                                  {0}},
};

/* ---- The host's side of a machine ---- */

typedef struct {
    PyObject base;
    Machine *machine;
    PyObject *kept; /* a list of what the machine points into */
    bool unusable;  /* running, or stopped by an error */
} MachineObject;

/* One entry into the engine, during which other threads run. */
typedef struct Host {
    MachineObject *owner;
    PyObject *translate, *peripheral, *poll, *deliver, *sight;
    PyThreadState *thread;
} Host;

static void enter_python(Machine *m) {
    PyEval_RestoreThread(m->host->thread);
}

static void leave_python(Machine *m, PyObject *result) {
    Py_XDECREF(result);
    bool failed = PyErr_Occurred();
    m->host->thread = PyEval_SaveThread();
    if (failed)
        longjmp(m->escape, 1);
}

static bool is_valid(const Micro *code, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const Micro *micro = &code[i];
        int64_t target = micro->op == OP_IF || micro->op == OP_GOTO ? i + (int32_t)micro->immediate : i;
        if (micro->op > OP_HALT || Py_MAX(Py_MAX(micro->a, micro->b), Py_MAX(micro->c, micro->d)) >= SLOTS ||
            micro->block >= MAX_BLOCKS || micro->native || target < 0 || target >= count)
            return false;
    }
    return count > 0;
}

const Micro *host_translate(Machine *m, uint32_t address, size_t *count) {
    enter_python(m);
    PyObject *bytes =
        PyObject_CallFunction(m->host->translate, "IO", address, m->traced ? Py_True : Py_False);
    const Micro *code = NULL;
    if (bytes && bytes != Py_None && PyList_Append(m->host->owner->kept, bytes) == 0) {
        code = (const Micro *)(void *)PyBytes_AsString(bytes);
        *count = code ? (size_t)PyBytes_GET_SIZE(bytes) / sizeof(Micro) : 0;
        if (code && !is_valid(code, (int64_t)*count))
            PyErr_SetString(PyExc_SystemError, "malformed microcode");
    }
    leave_python(m, bytes);
    if (!code)
        fault(m, "jumps to 0x%08x, where the image has no code", address);
    return code;
}

uint32_t host_peripheral(Machine *m, uint32_t address, const uint32_t *stored, int64_t cycle) {
    enter_python(m);
    PyObject *result =
        stored ? PyObject_CallFunction(m->host->peripheral, "IIL", address, *stored, (long long)cycle)
               : PyObject_CallFunction(m->host->peripheral, "IOL", address, Py_None, (long long)cycle);
    bool mapped = result && result != Py_None;
    uint32_t word = mapped ? (uint32_t)PyLong_AsUnsignedLongMask(result) : 0;
    leave_python(m, result);
    if (!mapped)
        fault(m, "touches unmapped address 0x%08x", address);
    return word;
}

void host_deliver(Machine *m, const Tile *tile) {
    int stride = tile == &m->tracer.uniform ? 0 : m->span.end;
    enter_python(m);
    leave_python(m, PyObject_CallFunction(m->host->deliver, "Kiini", (unsigned long long)m->first_trace,
                                          m->lanes, stride, (Py_ssize_t)tile->used, tile->has_missing));
}

void host_sight(Machine *m, const Sighting *sighting) {
    enter_python(m);
    leave_python(m, PyObject_CallFunction(m->host->sight, "y#", sighting, (Py_ssize_t)sizeof *sighting));
}

void host_poll(Machine *m, uint64_t trace, int64_t instructions) {
    enter_python(m);
    bool asks = PyErr_CheckSignals() == 0 && m->host->poll;
    leave_python(m, asks ? PyObject_CallFunction(m->host->poll, "KL", (unsigned long long)trace,
                                                 (long long)instructions)
                         : NULL);
}

static bool attempt(Machine *m, void (*work)(Machine *, const void *), const void *argument) {
    if (setjmp(m->escape))
        return false;
    work(m, argument);
    return true;
}

static PyObject *call_sites(const Strand *s) {
    PyObject *sites = PyList_New(0);
    for (int level = s->depth - 1; sites && level > 0; level--) {
        const Micro *resume = s->frames[level].resume;
        PyObject *site = resume ? PyLong_FromUnsignedLong(resume[-1].address) : NULL;
        if (resume && (!site || PyList_Append(sites, site)))
            Py_CLEAR(sites);
        Py_XDECREF(site);
    }
    return sites;
}

static PyObject *enter_engine(Host *host, void (*work)(Machine *, const void *), const void *argument) {
    Machine *m = host->owner->machine;
    host->owner->unusable = true;
    m->host = host;
    host->thread = PyEval_SaveThread();
    bool done = attempt(m, work, argument);
    PyEval_RestoreThread(host->thread);
    m->host = NULL;
    if (done) {
        host->owner->unusable = false;
        return Py_NewRef(Py_None);
    }
    if (!PyErr_Occurred()) {
        PyObject *details =
            m->culprit ? Py_BuildValue("sIN", m->complaint, m->culprit->address, call_sites(m->running))
                       : Py_BuildValue("sO", m->complaint, Py_None);
        if (details)
            PyErr_SetObject(Fault, details);
        Py_XDECREF(details);
    }
    return NULL;
}

/* ---- Machine ---- */

static bool refuse(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return false;
}

static bool is_usable(const MachineObject *self) {
    return !self->unusable || refuse("the machine is running or has stopped with an error");
}

/* The memory of a contiguous array of at least `size` bytes, which lives as long as the list `kept`. */
static void *borrow(PyObject *kept, PyObject *array, size_t size, bool writable) {
    PyObject *view = PyMemoryView_FromObject(array);
    if (!view)
        return NULL;
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(view);
    bool fits =
        PyBuffer_IsContiguous(buffer, 'C') && (size_t)buffer->len >= size && !(writable && buffer->readonly);
    void *memory =
        (fits || refuse("an array does not fit")) && PyList_Append(kept, view) == 0 ? buffer->buf : NULL;
    Py_DECREF(view);
    return memory;
}

static bool add_region(MachineObject *self, PyObject *description) {
    Machine *m = self->machine;
    if (m->region_count == MAX_REGIONS)
        return refuse("too many regions of memory");
    Region *region = &m->regions[m->region_count++];
    PyObject *initial;
    int writable;
    if (!PyArg_ParseTuple(description, "IIOp", &region->base, &region->size, &initial, &writable))
        return false;
    if ((region->base | region->size) % 4)
        return refuse("a region of memory is misaligned");
    size_t words = region->size / 4;
    region->initial = region->words = borrow(self->kept, initial, words * sizeof(Value), false);
    if (!region->initial || !writable)
        return region->initial;
    region->words = malloc(words * sizeof(Value));
    region->dirty = calloc(words / PAGE_WORDS + 1, sizeof(bool));
    if (!region->words || !region->dirty)
        return PyErr_NoMemory();
    memcpy(region->words, region->initial, words * sizeof(Value));
    return true;
}

static const Kernels *fastest_kernels(void) {
#ifdef WITH_AVX
    if (!getenv("MASKLAB_NO_AVX512") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vpopcntdq"))
        return &avx512_kernels;
    if (__builtin_cpu_supports("avx2"))
        return &avx2_kernels;
#endif
    return &portable_kernels;
}

static PyObject *machine_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *regions;
    uint32_t stack_top, stack_limit;
    int portable;
    if (!PyArg_ParseTuple(args, "O!IIp", &PyList_Type, &regions, &stack_top, &stack_limit, &portable))
        return NULL;
    MachineObject *self = (MachineObject *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    Machine *m = self->machine = calloc(1, sizeof *m);
    bool built = (m || PyErr_NoMemory()) && (self->kept = PyList_New(0));
    for (Py_ssize_t i = 0; built && i < PyList_GET_SIZE(regions); i++)
        built = add_region(self, PyList_GET_ITEM(regions, i));
    if (!built) {
        Py_DECREF(self);
        return NULL;
    }
    m->portable = portable;
    m->kernels = portable ? &portable_kernels : fastest_kernels();
    m->stack_top = stack_top;
    m->stack_limit = stack_limit;
    m->tracer.delivered = 1;
    return (PyObject *)self;
}

static void machine_dealloc(PyObject *object) {
    MachineObject *self = (MachineObject *)object;
    if (self->machine)
        machine_free(self->machine);
    free(self->machine);
    Py_XDECREF(self->kept);
    Py_TYPE(object)->tp_free(object);
}

static bool parse_calls(Job *job, PyObject *list) {
    job->call_count = (size_t)PyList_GET_SIZE(list);
    if (!(job->calls = calloc(job->call_count + 1, sizeof(Call))))
        return PyErr_NoMemory();
    for (size_t i = 0; i < job->call_count; i++) {
        Call *call = &job->calls[i];
        PyObject *arguments;
        int measured;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(list, i), "IpO!K", &call->address, &measured, &PyList_Type,
                              &arguments, &call->fetched))
            return false;
        if (PyList_GET_SIZE(arguments) > MAX_ARGUMENTS)
            return refuse("a call has more than 64 arguments");
        call->measured = measured;
        call->argument_count = (int)PyList_GET_SIZE(arguments);
        for (int k = 0; k < call->argument_count; k++)
            call->arguments[k] = (uint32_t)PyLong_AsUnsignedLongMask(PyList_GET_ITEM(arguments, k));
    }
    return !PyErr_Occurred();
}

static bool parse_buffers(Buffers *buffers, PyObject *list, PyObject *kept, size_t traces, bool writable) {
    buffers->count = (size_t)PyList_GET_SIZE(list);
    if (!(buffers->each = calloc(buffers->count + 1, sizeof(Buffer))))
        return PyErr_NoMemory();
    for (size_t i = 0; i < buffers->count; i++) {
        Buffer *buffer = &buffers->each[i];
        PyObject *rows;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(list, i), "IIO", &buffer->address, &buffer->bytes, &rows))
            return false;
        buffer->words = (uint32_t)(((uint64_t)buffer->bytes + 3) / 4);
        if (!(buffer->rows = borrow(kept, rows, traces * buffer->words * sizeof(uint32_t), writable)))
            return false;
    }
    return true;
}

static bool parse_tile(Tile *tile, PyObject *arrays, PyObject *kept, size_t bytes) {
    PyObject *columns, *samples;
    return PyArg_ParseTuple(arrays, "OO", &columns, &samples) &&
           (tile->columns = borrow(kept, columns, TILE_COLUMNS * sizeof(int64_t), true)) &&
           (tile->samples = borrow(kept, samples, bytes, true));
}

static bool parse_watch(Machine *m, Host *host, const Job *job, PyObject *watching, PyObject *kept) {
    PyObject *columns, *sources;
    Py_ssize_t count;
    size_t words = 0;
    for (size_t i = 0; i < job->inputs.count; i++)
        words += job->inputs.each[i].words;
    if (PyList_Append(kept, watching) ||
        !PyArg_ParseTuple(watching, "OnOO", &columns, &count, &sources, &host->sight))
        return false;
    if (!(m->watch = calloc(1, sizeof(Watch))))
        return PyErr_NoMemory();
    m->watch->count = (size_t)count;
    return (m->watch->columns = borrow(kept, columns, (m->watch->count + 1) * sizeof(int64_t), false)) &&
           (m->watch->sources = borrow(kept, sources, words * sizeof(uint64_t), false));
}

static bool parse_tracing(Machine *m, Host *host, const Job *job, PyObject *tracing, PyObject *kept) {
    Tracer *tracer = &m->tracer;
    tracer->layout = NULL;
    tracer->noise = NULL;
    if (tracing == Py_None)
        return true;
    PyObject *layout, *varied, *uniform, *noisy, *quantiles;
    if (!PyArg_ParseTuple(tracing, "O!OOOOOi", &LayoutType, &layout, &host->deliver, &varied, &uniform,
                          &noisy, &quantiles, &tracer->scale))
        return false;
    tracer->layout = &((LayoutObject *)layout)->layout;
    PyObject *watching = ((LayoutObject *)layout)->watching;
    if (watching)
        return parse_watch(m, host, job, watching, kept);
    return parse_tile(&tracer->varied, varied, kept, TILE_BYTES) &&
           parse_tile(&tracer->uniform, uniform, kept, TILE_COLUMNS) &&
           (tracer->noisy = borrow(kept, noisy, TILE_BYTES, true)) &&
           (quantiles == Py_None || (tracer->noise = borrow(kept, quantiles, sizeof(Noise), false)));
}

static void work_on_job(Machine *m, const void *job) {
    run_job(m, job);
}

static PyObject *machine_run(PyObject *object, PyObject *args) {
    Host host = {.owner = (MachineObject *)object};
    Machine *m = host.owner->machine;
    PyObject *calls, *inputs, *outputs, *counters, *registers, *tracing, *profile, *result = NULL;
    unsigned long long seed, first;
    long long max_instructions;
    uint32_t traces;
    if (!is_usable(host.owner) ||
        !PyArg_ParseTuple(args, "OOOILKKILO!O!O!OOOO", &host.translate, &host.peripheral, &host.poll,
                          &m->rng_word_cycles, &m->constant_random, &seed, &first, &traces, &max_instructions,
                          &PyList_Type, &calls, &PyList_Type, &inputs, &PyList_Type, &outputs, &counters,
                          &registers, &tracing, &profile))
        return NULL;
    Job job = {.seed = seed, .first = first, .traces = traces};
    m->booted = false;
    m->max_instructions = max_instructions;
    m->profile = NULL;
    PyObject *kept = PyList_New(0);
    if (kept && parse_calls(&job, calls) && parse_buffers(&job.inputs, inputs, kept, traces, false) &&
        parse_buffers(&job.outputs, outputs, kept, traces, true) &&
        parse_tracing(m, &host, &job, tracing, kept) &&
        (job.counters = borrow(kept, counters, job.traces * COUNTERS * sizeof(int64_t), true)) &&
        (job.registers = borrow(kept, registers, job.traces * (LR + 1) * sizeof(uint32_t), true)) &&
        (profile == Py_None ||
         (m->profile = borrow(kept, profile, PROFILE_NODES * sizeof(ProfileNode), true))))
        result = enter_engine(&host, work_on_job, &job);
    m->profile = NULL;
    free(m->watch);
    m->watch = NULL;
    free(job.calls);
    free(job.inputs.each);
    free(job.outputs.each);
    Py_XDECREF(kept);
    return result;
}

typedef struct {
    uint32_t entry;
    long long cycles;
} Stint;

static void work_for_cycles(Machine *m, const void *argument) {
    const Stint *stint = argument;
    if (!m->booted)
        boot(m, stint->entry);
    m->deadline = m->whole->cycles + stint->cycles;
    execute(m, m->whole);
    m->culprit = NULL;
    if (m->whole->depth == 0)
        fault(m, "returns from its reset handler");
}

static PyObject *machine_advance(PyObject *object, PyObject *args) {
    Host host = {.owner = (MachineObject *)object};
    Stint stint;
    if (!is_usable(host.owner) ||
        !PyArg_ParseTuple(args, "OOIL", &host.translate, &host.peripheral, &stint.entry, &stint.cycles))
        return NULL;
    PyObject *result = enter_engine(&host, work_for_cycles, &stint);
    if (!result)
        return NULL;
    Py_DECREF(result);
    return PyLong_FromLongLong(host.owner->machine->whole->cycles);
}

static PyObject *machine_pause(PyObject *self, PyObject *Py_UNUSED(args)) {
    ((MachineObject *)self)->machine->deadline = 0;
    return Py_NewRef(Py_None);
}

static PyObject *machine_start_recording(PyObject *self, PyObject *cycle) {
    Scope *scope = &((MachineObject *)self)->machine->scope;
    free(scope->cycles);
    *scope = (Scope){.recording = true, .start = PyLong_AsLongLong(cycle)};
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *machine_stop_recording(PyObject *self, PyObject *Py_UNUSED(args)) {
    Scope *scope = &((MachineObject *)self)->machine->scope;
    scope->recording = false;
    return PyBytes_FromStringAndSize((const char *)scope->cycles,
                                     (Py_ssize_t)(scope->capacity * sizeof(Cycle)));
}

static PyTypeObject MachineType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "_engine.Machine",
    .tp_basicsize = sizeof(MachineObject),
    .tp_new = machine_new,
    .tp_dealloc = machine_dealloc,
    .tp_methods = (PyMethodDef[]){{"run", machine_run, METH_VARARGS, NULL},
                                  {"advance", machine_advance, METH_VARARGS, NULL},
                                  {"pause", machine_pause, METH_NOARGS, NULL},
                                  {"start_recording", machine_start_recording, METH_O, NULL},
                                  {"stop_recording", machine_stop_recording, METH_NOARGS, NULL},
                                  {0}},
};

/* ---- The module ---- */

static const struct {
    const char *name;
    long number;
} constants[] = {
#define X(name, ...) {"OP_" #name, OP_##name},
    FUNCTIONS(X) ACTIONS(X)
#undef X
#define X(name, ...) {#name, name},
        SLOT_NAMES(X) ACCESS_FLAGS(X) FIXED_POINT_FLAGS(X) REFUSALS(X) X(LANES, 0) X(MISSING, 0)
            X(TILE_BYTES, 0) X(TILE_COLUMNS, 0) X(MAX_BLOCKS, 0) X(MAX_COLUMNS, 0) X(PROFILE_NODES, 0)
                X(MAX_REGIONS, 0) X(NOISE_WORDS, 0) X(QUANTILES, 0) X(FORMULA_TERMS, 0) X(CONSTANT_TERM, 0)
                    X(INPUT_TERM, 0) X(RANDOM_TERM, 0) X(RANDOM_SOURCE, 0)
#undef X
};

PyMODINIT_FUNC PyInit__engine(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_engine", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    bool built = module && (Fault = PyErr_NewException("_engine.Fault", NULL, NULL)) &&
                 PyModule_AddObjectRef(module, "Fault", Fault) == 0 &&
                 PyModule_AddType(module, &LayoutType) == 0 && PyModule_AddType(module, &MachineType) == 0;
    for (size_t i = 0; built && i < Py_ARRAY_LENGTH(constants); i++)
        built = PyModule_AddIntConstant(module, constants[i].name, constants[i].number) == 0;
    if (!built)
        Py_CLEAR(module);
    return module;
}
