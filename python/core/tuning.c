// Each configuration is first rehearsed through its heuristics, on the caller's thread, which gives its request. The
// library compiles, checks and times those, and calls back for each launch, so that the user's hooks run with it.
#include "tuning.h"

// Candidates that trail leave after a fiftieth of REPEAT_MS, and none takes more than half.
static const double WARMUP_MS = 2, REPEAT_MS = 25;

typedef struct Rehearsal {
    PyObject ob_base;
    PyObject *kept; // null until a launch has come this far
    tilec_kernel *kernel;
    tilec_request request; // its list of arguments is ours
    tilec_launch_options options;
} Rehearsal;

static PyObject *rehearsal_type;

bool is_rehearsal(PyObject *warmup) {
    return (PyObject *)Py_TYPE(warmup) == rehearsal_type;
}

PyObject *rehearsal_new(void) {
    return PyObject_CallNoArgs(rehearsal_type);
}

static void rehearsal_clear(Rehearsal *rehearsal) {
    PyMem_Free((void *)rehearsal->request.args);
    rehearsal->request.args = NULL;
    Py_CLEAR(rehearsal->kept);
}

PyObject *rehearsal_take(PyObject *rehearsal, tilec_kernel *kernel, const tilec_request *request,
                         const tilec_launch_options *options, PyObject *kept) {
    Rehearsal *own = (Rehearsal *)rehearsal;
    tilec_arg *args = PyMem_Calloc((size_t)request->arg_count, sizeof *args);
    if (!args)
        return PyErr_NoMemory();
    for (int i = 0; i < request->arg_count; i++)
        args[i] = request->args[i];
    rehearsal_clear(own);
    own->kept = Py_NewRef(kept);
    own->kernel = kernel;
    own->request = *request;
    own->request.args = args;
    own->options = *options;
    Py_RETURN_NONE;
}

static void rehearsal_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    rehearsal_clear((Rehearsal *)self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *rehearsal_device(PyObject *self, void *unused) {
    (void)unused;
    const Rehearsal *rehearsal = (Rehearsal *)self;
    if (!rehearsal->kept)
        Py_RETURN_NONE;
    return PyUnicode_FromString(tilec_device_describe(rehearsal->request.device)->kind_name);
}

// The members of `kept`.
enum { KEPT_PROGRAM, KEPT_ARGUMENTS };

// Null, with an exception set, unless a launch has reached the rehearsal.
static const Rehearsal *taken(PyObject *rehearsal) {
    if (((Rehearsal *)rehearsal)->kept)
        return (Rehearsal *)rehearsal;
    PyErr_SetString(PyExc_ValueError, "a rehearsal reached no launch");
    return NULL;
}

static PyObject *rehearsal_arguments(PyObject *self, void *unused) {
    (void)unused;
    const Rehearsal *rehearsal = taken(self);
    return rehearsal ? PyDict_Copy(PyTuple_GetItem(rehearsal->kept, KEPT_ARGUMENTS)) : NULL;
}

// Takes over the text.
static PyObject *text_or_none(char *text) {
    PyObject *object = Py_BuildValue("s", text);
    tilec_free(text);
    return object;
}

static PyObject *rehearsal_describe(PyObject *self, PyObject *args) {
    long long x = 0, y = 0, z = 0;
    int keeps_data = 0;
    const Rehearsal *rehearsal = PyArg_ParseTuple(args, "(LLL)p", &x, &y, &z, &keeps_data) ? taken(self) : NULL;
    if (!rehearsal)
        return NULL;
    char *suite = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_suite_describe(rehearsal->kernel, &rehearsal->request, (tilec_grid){x, y, z},
                                              &rehearsal->options, keeps_data, &suite);
    PyEval_RestoreThread(thread);
    Program *program = (Program *)PyTuple_GetItem(rehearsal->kept, KEPT_PROGRAM);
    if (error)
        return program_raise(program, error);
    Py_CLEAR(program->interrupted); // by something that the kernel turned out not to need
    return text_or_none(suite);
}

static PyObject *rehearsal_choice(PyObject *self, PyObject *args) {
    const char *key = NULL;
    const Rehearsal *rehearsal = PyArg_ParseTuple(args, "s", &key) ? taken(self) : NULL;
    if (!rehearsal)
        return NULL;
    char *candidate = NULL;
    const char *card = tilec_device_describe(rehearsal->request.device)->name;
    tilec_error *error = tilec_choice_find(shared_context(), card, key, &candidate);
    return error ? raise_error(error, false) : text_or_none(candidate);
}

// An exception that one of these raises stays set on this thread until the tuning has unwound.
typedef struct Hooks {
    PyObject *launch;    // of an index; gives None, or why that candidate does not fit
    PyObject *benchmark; // of an index; gives milliseconds
    PyObject *trials;    // a list
} Hooks;

static tilec_error *error_for_exception(void) {
    return PyErr_Occurred() ? tilec_error_create(TILEC_CANCELLED, "a hook raised an exception") : NULL;
}

static tilec_error *call_launch(void *host, int index, void *stream) {
    (void)stream; // the launch finds it again
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *misfit = PyErr_Occurred() ? NULL : PyObject_CallFunction(((Hooks *)host)->launch, "i", index);
    const char *reason = misfit && misfit != Py_None ? PyUnicode_AsUTF8AndSize(misfit, NULL) : NULL;
    tilec_error *error = reason ? tilec_error_create(TILEC_DOES_NOT_FIT, reason) : error_for_exception();
    Py_XDECREF(misfit);
    PyGILState_Release(state);
    return error;
}

static tilec_error *call_benchmark(void *host, int index, double *ms) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *time = PyErr_Occurred() ? NULL : PyObject_CallFunction(((Hooks *)host)->benchmark, "i", index);
    *ms = time ? PyFloat_AsDouble(time) : 0;
    Py_XDECREF(time);
    tilec_error *error = error_for_exception();
    PyGILState_Release(state);
    return error;
}

static void note_trial(void *host, const tilec_trial *trial) {
    PyGILState_STATE state = PyGILState_Ensure();
    const char *remark = trial->reason ? trial->reason : trial->doubt;
    PyObject *row = PyErr_Occurred()
                        ? NULL
                        : Py_BuildValue("i[ddd]iyN", (int)trial->outcome, trial->ms, trial->p20_ms, trial->p80_ms,
                                        (int)trial->failure, remark ? remark : "", PyBool_FromLong(trial->is_recalled));
    if (row)
        PyList_Append(((Hooks *)host)->trials, row);
    Py_XDECREF(row);
    PyGILState_Release(state);
}

// `candidates` is a tuple of pairs: a Rehearsal that was taken, and its description.
static bool read_candidates(PyObject *candidates, tilec_prepared_candidate *prepared) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(candidates); i++) {
        Rehearsal *rehearsal = NULL;
        if (!PyArg_Parse(PyTuple_GetItem(candidates, i), "(O!s)", rehearsal_type, &rehearsal, &prepared[i].description))
            return false;
        if (!taken((PyObject *)rehearsal))
            return false;
        prepared[i].kernel = rehearsal->kernel;
        prepared[i].request = &rehearsal->request;
    }
    return true;
}

static void tune_prepared(const Rehearsal *first, tilec_tuning_options options) {
    tilec_timing_options timing = {.size = sizeof timing,
                                   .stream = first->options.stream,
                                   .warmup_ms = WARMUP_MS,
                                   .repeat_ms = REPEAT_MS,
                                   .restored = first->options.reachable,
                                   .restored_count = first->options.reachable_count};
    options.timing = &timing;
    tilec_variant *best = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_tune(first->kernel, &first->request, &options, &best);
    PyEval_RestoreThread(thread);
    tilec_variant_release(best);
    if (error && !PyErr_Occurred())
        raise_error(error, true);
    else
        tilec_error_free(error);
}

static PyObject *tune(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *candidates = NULL, *first = NULL;
    const char *key = NULL;
    Hooks hooks = {0};
    if (!PyArg_ParseTuple(args, "O!zOO", &PyTuple_Type, &candidates, &key, &hooks.launch, &hooks.benchmark) ||
        !(first = PyTuple_GetItem(candidates, 0)))
        return NULL;
    int count = (int)PyTuple_Size(candidates);
    tilec_prepared_candidate *prepared = PyMem_Calloc((size_t)count, sizeof *prepared);
    if (!prepared)
        return PyErr_NoMemory();
    hooks.trials = PyList_New(0);
    if (hooks.trials && read_candidates(candidates, prepared)) {
        unsigned records = key ? TILEC_TUNE_RECORD_CHOICE : TILEC_TUNE_WITHOUT_RECORDS;
        tilec_tuning_options options = {.size = sizeof options,
                                        .flags = TILEC_TUNE_LENIENTLY | records,
                                        .prepared = prepared,
                                        .candidate_count = count,
                                        .key = key,
                                        .host = &hooks,
                                        .launch = call_launch,
                                        .benchmark = hooks.benchmark == Py_None ? NULL : call_benchmark,
                                        .report = note_trial};
        tune_prepared((Rehearsal *)PyTuple_GetItem(first, 0), options);
    }
    PyMem_Free(prepared);
    if (PyErr_Occurred())
        Py_CLEAR(hooks.trials);
    return hooks.trials;
}

bool add_tuning(PyObject *module) {
    static PyGetSetDef members[] = {
        {"device", rehearsal_device, NULL, "`cuda` or `sim`; None until a launch has reached the library.", NULL},
        {"arguments", rehearsal_arguments, NULL, "By name.", NULL},
        {0}};
    static PyMethodDef methods[] = {
        {"describe", rehearsal_describe, METH_VARARGS, "The launch on a grid, as a suite."},
        {"choice", rehearsal_choice, METH_VARARGS, "The candidate that was chosen for a key on its card, or None."},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_new, PyType_GenericNew},
                                  {Py_tp_dealloc, rehearsal_free},
                                  {Py_tp_getset, members},
                                  {Py_tp_methods, methods},
                                  {0}};
    static PyType_Spec spec = {"tilec._core.Rehearsal", sizeof(Rehearsal), 0, Py_TPFLAGS_DEFAULT, slots};
    static PyMethodDef functions[] = {{"tune", tune, METH_VARARGS, NULL}, {0}};
    rehearsal_type = PyType_FromSpec(&spec);
    return rehearsal_type && PyModule_AddObjectRef(module, "Rehearsal", rehearsal_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddIntConstant(module, "TRIAL_BEST", TILEC_TRIAL_BEST) == 0 &&
           PyModule_AddIntConstant(module, "TRIAL_REJECTED", TILEC_TRIAL_REJECTED) == 0 &&
           PyModule_AddIntConstant(module, "TRIAL_SKIPPED", TILEC_TRIAL_SKIPPED) == 0;
}
