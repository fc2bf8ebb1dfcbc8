// Program: a tilec_module of one kernel, whose global names a Python object resolves.
#include "core.h"

static const char VARIANT_CAPSULE[] = "tilec.variant";

static bool answer_with(Program *program, const char *module, const char *name, tilec_arg *answer) {
    PyObject *question = Py_BuildValue("ss", module, name);
    PyObject *found = question ? PyObject_CallMethodObjArgs(program->host, core.strings.resolve, question, NULL) : NULL;
    bool is_answered = false;
    if (found && found != Py_NotImplemented) {
        Conversion conversion = {.host = program->host,
                                 .kept = Py_BuildValue("[O]", found),
                                 .parameter = PyTuple_GetItem(question, 1),
                                 .place = NOWHERE};
        PyObject *thread = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
        is_answered = conversion.kept && thread && convert(&conversion, found, true, answer) &&
                      PyDict_SetItem(program->answers, thread, conversion.kept) == 0;
        Py_XDECREF(conversion.kept);
        Py_XDECREF(thread);
    }
    Py_XDECREF(question);
    Py_XDECREF(found);
    return is_answered;
}

static bool resolve(void *host, const char *module, const char *name, tilec_arg *answer) {
    Program *program = host;
    PyGILState_STATE state = PyGILState_Ensure();
    bool is_answered = answer_with(program, module, name, answer);
    if (PyErr_Occurred()) {
        // No exception can cross the compiler. An answer that it refuses stops it, where none might find a builtin.
        PyErr_WriteUnraisable(program->host);
        *answer = tilec_string(NULL);
        is_answered = true;
    }
    PyGILState_Release(state);
    return is_answered;
}

static PyObject *program_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    const char *path = NULL, *text = NULL, *name = NULL;
    Py_ssize_t length = 0;
    PyObject *host = NULL, *watched = NULL;
    tilec_context *context = shared_context();
    if (!context || !PyArg_ParseTuple(args, "ss#sOO!", &path, &text, &length, &name, &host, &PyList_Type, &watched))
        return NULL;
    Program *program = (Program *)PyType_GenericAlloc(type, 0);
    if (!program)
        return NULL;
    program->host = Py_NewRef(host);
    program->watched = Py_NewRef(watched);
    program->variants = PyDict_New();
    program->answers = PyDict_New();
    if (program->variants && program->answers) {
        tilec_module_options options = {.size = sizeof options, .resolve = resolve, .host = program};
        PyThreadState *thread = PyEval_SaveThread();
        tilec_error *error = tilec_module_load_text(context, path, text, (size_t)length, &options, &program->module);
        error = error ? error : tilec_module_kernel(program->module, name, &program->kernel);
        PyEval_RestoreThread(thread);
        if (!error)
            return (PyObject *)program;
        raise_error(error, true);
    }
    Py_DECREF(program);
    return NULL;
}

static int program_traverse(PyObject *self, visitproc visit, void *arg) {
    const Program *program = (Program *)self;
    PyObject *held[] = {(PyObject *)Py_TYPE(self), program->host, program->watched, program->variants,
                        program->answers};
    for (size_t i = 0; i < sizeof held / sizeof held[0]; i++)
        Py_VISIT(held[i]);
    return 0;
}

static void program_free(PyObject *self) {
    Program *program = (Program *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_XDECREF(program->variants);
    tilec_module_release(program->module);
    Py_XDECREF(program->host);
    Py_XDECREF(program->watched);
    Py_XDECREF(program->answers);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static bool is_unchanged(PyObject *watch) {
    PyObject *holder = PyTuple_GetItem(watch, 0), *name = PyTuple_GetItem(watch, 1), *value = PyTuple_GetItem(watch, 2);
    if (PyDict_CheckExact(holder))
        return PyDict_GetItem(holder, name) == value;
    PyObject *now = PyObject_GetAttr(holder, name);
    Py_XDECREF(now);
    PyErr_Clear();
    return now == value;
}

int program_is_current(Program *program) {
    for (Py_ssize_t i = 0; i < PyList_Size(program->watched); i++) {
        PyObject *watch = Py_NewRef(PyList_GetItem(program->watched, i));
        bool is_same = is_unchanged(watch);
        Py_DECREF(watch);
        if (is_same)
            continue;
        // Another object may yet be an equal value.
        PyObject *verdict = PyObject_CallMethodObjArgs(program->host, core.strings.is_current, NULL);
        Py_XDECREF(verdict);
        return verdict ? verdict == Py_True : -1;
    }
    return 1;
}

static void release_variant(PyObject *capsule) {
    tilec_variant_release(PyCapsule_GetPointer(capsule, VARIANT_CAPSULE));
}

PyObject *program_wrap(Program *program, tilec_variant *variant, int place) {
    PyObject *address = PyLong_FromVoidPtr(variant);
    PyObject *object = address ? Py_XNewRef(PyDict_GetItem(program->variants, address)) : NULL;
    PyObject *capsule = address && !object ? PyCapsule_New(variant, VARIANT_CAPSULE, release_variant) : NULL;
    if (capsule) {
        object = PyObject_CallMethod(program->host, "wrap", "OOi", program, capsule, place);
        if (object && PyDict_SetItem(program->variants, address, object) != 0)
            Py_CLEAR(object);
        Py_DECREF(capsule);
    } else {
        tilec_variant_release(variant);
    }
    Py_XDECREF(address);
    return object;
}

static PyObject *program_describe(PyObject *self, PyObject *capsule) {
    (void)self;
    tilec_variant *variant = PyCapsule_GetPointer(capsule, VARIANT_CAPSULE);
    if (!variant)
        return NULL;
    const tilec_variant_info *info = tilec_variant_describe(variant);
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    return Py_BuildValue("{ss si si si si si si sd sN}", "name", info->symbol, "sm", info->sm, "num_warps",
                         info->num_warps, "num_stages", info->num_stages, "threads", info->threads, "shared",
                         info->shared_bytes, "resident_programs", info->resident_programs, "compile_ms",
                         metrics->total_ms, "is_from_disk", PyBool_FromLong(metrics->disk_cache_hit));
}

static PyObject *program_stage(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule = NULL;
    int stage = 0;
    tilec_variant *variant =
        PyArg_ParseTuple(args, "Oi", &capsule, &stage) ? PyCapsule_GetPointer(capsule, VARIANT_CAPSULE) : NULL;
    if (!variant)
        return NULL;
    const char *bytes = NULL;
    size_t size = 0;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_variant_stage(variant, (tilec_stage)stage, &bytes, &size);
    PyEval_RestoreThread(thread);
    return error ? raise_error(error, true) : PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

static PyObject *registers_of(const tilec_variant *variant) {
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    return Py_BuildValue("ii", metrics->registers, metrics->spill_bytes);
}

// Code for the simulator was never assembled, so it is compiled again as far as a cubin.
static PyObject *program_registers(PyObject *self, PyObject *capsule) {
    tilec_kernel *kernel = ((Program *)self)->kernel;
    tilec_variant *variant = PyCapsule_GetPointer(capsule, VARIANT_CAPSULE), *assembled = NULL;
    if (!variant || tilec_variant_metrics(variant)->registers >= 0)
        return variant ? registers_of(variant) : NULL;
    const tilec_variant_info *info = tilec_variant_describe(variant);
    tilec_request request = {.size = sizeof request,
                             .args = info->args,
                             .arg_count = tilec_kernel_parameter_count(kernel),
                             .num_warps = info->num_warps,
                             .num_stages = info->num_stages,
                             .sm = info->sm,
                             .until = TILEC_STAGE_CUBIN,
                             .flags = info->has_hidden_parameters ? 0 : TILEC_NO_TENSOR_MAPS};
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_compile(kernel, &request, &assembled);
    PyEval_RestoreThread(thread);
    PyObject *result = error ? raise_error(error, true) : registers_of(assembled);
    tilec_variant_release(assembled);
    return result;
}

static PyObject *program_is_valid(PyObject *self, PyObject *unused) {
    (void)unused;
    tilec_request request = {.size = sizeof request, .until = TILEC_STAGE_IR};
    tilec_variant *variant = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_compile(((Program *)self)->kernel, &request, &variant);
    PyEval_RestoreThread(thread);
    tilec_variant_release(variant);
    if (error && tilec_error_status(error) != TILEC_INVALID)
        return raise_error(error, true);
    tilec_error_free(error);
    return PyBool_FromLong(error == NULL);
}

static PyMethodDef PROGRAM_METHODS[] = {
    {"is_valid", program_is_valid, METH_NOARGS, NULL},
    {"describe", program_describe, METH_O, NULL},
    {"stage", program_stage, METH_VARARGS, NULL},
    {"registers", program_registers, METH_O, NULL},
    {0},
};

// Every cycle passes through a dict or a list, which the collector can clear.
static PyType_Slot PROGRAM_SLOTS[] = {
    {Py_tp_new, program_new},
    {Py_tp_traverse, program_traverse},
    {Py_tp_dealloc, program_free},
    {Py_tp_methods, PROGRAM_METHODS},
    {0},
};

PyType_Spec PROGRAM_SPEC = {"tilec._core.Program", sizeof(Program), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                            PROGRAM_SLOTS};
