#include "library.h"

static const char DEVICE_CAPSULE[] = "tilec.device";

// The library may call back into Python, from threads of its own too.
#define WITHOUT_GIL(statement)                                                                                         \
    do {                                                                                                               \
        PyThreadState *thread = PyEval_SaveThread();                                                                   \
        statement;                                                                                                     \
        PyEval_RestoreThread(thread);                                                                                  \
    } while (0)

// ---- Converters for PyArg_ParseTuple's `O&`

static int to_device(PyObject *capsule, tilec_device **device) {
    *device = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
    return *device != NULL;
}

static int to_variant(PyObject *capsule, tilec_variant **variant) {
    *variant = variant_in(capsule);
    return *variant != NULL;
}

static int to_address(PyObject *number, void **address) {
    *address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static int to_grid(PyObject *sizes, tilec_grid *grid) {
    return PyArg_Parse(sizes, "(LLL)", &grid->x, &grid->y, &grid->z);
}

typedef struct ArgumentList {
    PyObject *kept; // what they point into
    const tilec_arg *items;
    int count;
} ArgumentList;

// The tuple holds only numbers, strings, tuples and the records of _values.py. The caller releases `kept`.
static bool read_arguments(PyObject *tuple, ArgumentList *list) {
    Conversion conversion = {.parameter = core.strings.adapt, .place = NOWHERE, .spare_place = NOWHERE};
    tilec_arg all = tilec_tuple(NULL, 0);
    bool is_read = convert(&conversion, tuple, false, &all);
    *list = (ArgumentList){conversion.kept, all.as.members, (int)all.size};
    if (!is_read)
        Py_CLEAR(list->kept);
    return is_read;
}

static PyObject *none_unless(tilec_error *error) {
    return error ? raise_error(error, false) : Py_NewRef(Py_None);
}

// ---- Devices and their memory

static PyObject *open_device(PyObject *module, PyObject *kind) {
    (void)module;
    int number = 0;
    tilec_context *context = PyArg_Parse(kind, "i", &number) ? shared_context() : NULL;
    if (!context)
        return NULL;
    tilec_device *device = NULL;
    tilec_error *error = NULL;
    WITHOUT_GIL(error = tilec_device_open(context, (tilec_device_kind)number, 0, &device));
    if (error)
        return raise_error(error, false);
    const tilec_device_info *info = tilec_device_describe(device);
    return Py_BuildValue("Nssi", PyCapsule_New(device, DEVICE_CAPSULE, NULL), info->kind_name, info->name, info->sm);
}

static PyObject *allocate(PyObject *module, PyObject *args) {
    (void)module;
    tilec_device *device = NULL;
    Py_ssize_t bytes = 0;
    if (!PyArg_ParseTuple(args, "O&n", to_device, &device, &bytes))
        return NULL;
    void *address = NULL;
    tilec_error *error = tilec_buffer_allocate(device, (size_t)bytes, &address);
    return error ? raise_error(error, false) : PyLong_FromVoidPtr(address);
}

static PyObject *free_buffer(PyObject *module, PyObject *args) {
    (void)module;
    tilec_device *device = NULL;
    void *address = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_device, &device, to_address, &address))
        return NULL;
    WITHOUT_GIL(tilec_buffer_free(device, address));
    Py_RETURN_NONE;
}

static PyObject *copy(PyObject *module, PyObject *args) {
    (void)module;
    tilec_device *device = NULL;
    void *on_device = NULL, *on_host = NULL;
    Py_ssize_t bytes = 0;
    int is_to_device = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&np", to_device, &device, to_address, &on_device, to_address, &on_host, &bytes,
                          &is_to_device))
        return NULL;
    tilec_error *error = NULL;
    WITHOUT_GIL(error = is_to_device ? tilec_buffer_write(device, on_device, on_host, (size_t)bytes)
                                     : tilec_buffer_read(device, on_device, on_host, (size_t)bytes));
    return none_unless(error);
}

// ---- Compiling and launching

static PyObject *describe_variant(tilec_variant *variant) {
    const tilec_variant_info *info = tilec_variant_describe(variant);
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    return Py_BuildValue("N(ziiii)", variant_capsule(variant), info->configuration, metrics->registers,
                         metrics->spill_bytes, info->shared_bytes, info->resident_programs);
}

static PyObject *compile(PyObject *module, PyObject *args) {
    (void)module;
    Program *program = NULL;
    PyObject *values = NULL;
    tilec_request request = {.size = sizeof request};
    ArgumentList list;
    if (!PyArg_ParseTuple(args, "O!O&O!iiiIi", core.program_type, &program, to_device, &request.device, &PyTuple_Type,
                          &values, &request.num_warps, &request.num_stages, &request.sm, &request.flags,
                          &request.configuration) ||
        !read_arguments(values, &list))
        return NULL;
    request.args = list.items;
    request.arg_count = list.count;
    tilec_variant *variant = NULL;
    tilec_error *error = NULL;
    WITHOUT_GIL(error = tilec_compile(program->kernel, &request, &variant));
    Py_XDECREF(list.kept);
    return error ? raise_error(error, true) : describe_variant(variant);
}

static PyObject *launch(PyObject *module, PyObject *args) {
    (void)module;
    tilec_variant *variant = NULL;
    PyObject *values = NULL;
    tilec_grid grid;
    tilec_launch_options options = {.size = sizeof options};
    int sanitize = 0;
    ArgumentList list;
    if (!PyArg_ParseTuple(args, "O&O!O&O&p", to_variant, &variant, &PyTuple_Type, &values, to_grid, &grid, to_address,
                          &options.stream, &sanitize) ||
        !read_arguments(values, &list))
        return NULL;
    options.sanitize = sanitize;
    tilec_error *error = NULL;
    WITHOUT_GIL(error = tilec_variant_launch(variant, list.items, list.count, grid, &options));
    Py_XDECREF(list.kept);
    return none_unless(error);
}

typedef struct ForeignLaunch {
    tilec_device *device;
    const char *image;
    Py_ssize_t image_bytes;
    tilec_binary_options options;
    void **parameters;
    tilec_grid grid;
} ForeignLaunch;

static tilec_error *load_and_run(const ForeignLaunch *foreign) {
    tilec_binary *binary = NULL;
    tilec_error *error =
        tilec_binary_load(foreign->device, foreign->image, (size_t)foreign->image_bytes, &foreign->options, &binary);
    error = error ? error : tilec_binary_launch(binary, foreign->parameters, foreign->grid, NULL);
    tilec_binary_release(binary);
    return error ? error : tilec_device_synchronize(foreign->device);
}

static PyObject *run_binary(PyObject *module, PyObject *args) {
    (void)module;
    ForeignLaunch foreign = {.options = {.size = sizeof foreign.options}};
    PyObject *values = NULL;
    if (!PyArg_ParseTuple(args, "O&y#siiO!O&", to_device, &foreign.device, &foreign.image, &foreign.image_bytes,
                          &foreign.options.symbol, &foreign.options.threads, &foreign.options.shared_bytes,
                          &PyTuple_Type, &values, to_grid, &foreign.grid))
        return NULL;
    foreign.parameters = (void **)PyMem_Calloc((size_t)PyTuple_Size(values) + 1, sizeof(void *));
    if (!foreign.parameters)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_Size(values); i++)
        foreign.parameters[i] = PyBytes_AsString(PyTuple_GetItem(values, i));
    tilec_error *error = NULL;
    if (!PyErr_Occurred())
        WITHOUT_GIL(error = load_and_run(&foreign));
    PyMem_Free((void *)foreign.parameters);
    return PyErr_Occurred() ? NULL : none_unless(error);
}

// ---- Timing

// An exception stays set on this thread until the timing has unwound.
static tilec_error *queue_work(void *function, void *stream) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyErr_Occurred() ? NULL : PyObject_CallFunction(function, "N", PyLong_FromVoidPtr(stream));
    Py_XDECREF(result);
    PyGILState_Release(state);
    return result ? NULL : tilec_error_create(TILEC_CANCELLED, "the timed function raised an exception");
}

PyObject *take_samples(tilec_device *device, PyObject *function, const tilec_timing_options *options) {
    double *samples = NULL;
    int count = 0;
    tilec_error *error = NULL;
    WITHOUT_GIL(error = tilec_time(device, queue_work, function, options, &samples, &count));
    if (error && !PyErr_Occurred())
        return raise_error(error, false);
    PyObject *list = error ? NULL : PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *sample = PyFloat_FromDouble(samples[i]);
        if (!sample || PyList_SetItem(list, i, sample) != 0)
            Py_CLEAR(list);
    }
    tilec_error_free(error);
    tilec_free(samples);
    return list;
}

static PyObject *time_on(PyObject *module, PyObject *args) {
    (void)module;
    tilec_device *device = NULL;
    PyObject *function = NULL, *restored = NULL;
    int timer = 0, keep_l2 = 0;
    tilec_timing_options options = {.size = sizeof options, .gives_head_start = true};
    ArgumentList list;
    if (!PyArg_ParseTuple(args, "O&OiddpO!", to_device, &device, &function, &timer, &options.warmup_ms,
                          &options.repeat_ms, &keep_l2, &PyTuple_Type, &restored) ||
        !read_arguments(restored, &list))
        return NULL;
    options.timer = (tilec_timer)timer;
    options.keep_l2 = keep_l2;
    options.restored = list.items;
    options.restored_count = list.count;
    PyObject *samples = take_samples(device, function, &options);
    Py_XDECREF(list.kept);
    return samples;
}

// ---- The module's part

// For each type: its name, its name in the language, and its name in array libraries.
static bool add_type_names(PyObject *module) {
    static const char *const NAMES[][3] = {
#define NUMBER_TYPE(id, public, name, language_name, array_name, ...) {name, language_name, array_name},
#include "support/types.def"
#undef NUMBER_TYPE
    };
    const Py_ssize_t count = sizeof NAMES / sizeof NAMES[0];
    PyObject *rows = PyTuple_New(count);
    for (Py_ssize_t i = 0; rows && i < count; i++) {
        PyObject *row = Py_BuildValue("sss", NAMES[i][0], NAMES[i][1], NAMES[i][2]);
        if (!row || PyTuple_SetItem(rows, i, row) != 0)
            Py_CLEAR(rows);
    }
    bool is_added = rows && PyModule_AddObjectRef(module, "TYPE_NAMES", rows) == 0;
    Py_XDECREF(rows);
    return is_added;
}

bool add_library(PyObject *module) {
    static PyMethodDef functions[] = {
        {"open_device", open_device, METH_O, NULL},
        {"allocate", allocate, METH_VARARGS, NULL},
        {"free", free_buffer, METH_VARARGS, NULL},
        {"copy", copy, METH_VARARGS, NULL},
        {"compile_variant", compile, METH_VARARGS, NULL},
        {"launch_variant", launch, METH_VARARGS, NULL},
        {"run_binary", run_binary, METH_VARARGS, NULL},
        {"time_on", time_on, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0 && add_type_names(module) &&
           PyModule_AddIntConstant(module, "SKIP_KERNEL_CACHES", TILEC_SKIP_MEMORY_CACHE | TILEC_SKIP_DISK_CACHE) == 0;
}
