// Kernel, the base of JITFunction: the path from `kernel[grid](...)` to the launch. Once a variant is compiled, a
// launch on GPU tensors, numbers and strings runs no Python but the grid's function.
#include "core.h"
#include "tuning.h"

enum { PARAMETERS_ON_STACK = 48, DEFAULT_WARPS = 4, DEFAULT_STAGES = 3 };

// What a keyword means: its parameter's position plus one, or zero, times KEYWORD_KINDS; plus one of these.
enum { KEYWORD_PLAIN, KEYWORD_WARPS, KEYWORD_STAGES, KEYWORD_GRID, KEYWORD_WARMUP, KEYWORD_IGNORED, KEYWORD_KINDS };

typedef struct Kernel {
    PyObject ob_base;
    PyObject *name;
    PyObject *names, *defaults; // of the parameters; NotImplemented for no default
    PyObject *keywords;
    PyObject *hooks;       // a list of functions to call before each run
    PyObject *programs[2]; // without and with debugging; null until needed
} Kernel;

typedef struct Call {
    Kernel *kernel;
    PyObject *const *given;
    Py_ssize_t positional, count;
    PyObject *keywords; // the names of the values that follow the positional ones, or null
    PyObject *grid;
    bool is_warmup;
    PyObject *rehearsal; // the tuner's, or null
    unsigned flags;
    PyObject **values; // one for each of `count` parameters
    tilec_arg *args;
    tilec_request request;
    tilec_launch_options options;
    Conversion conversion;
} Call;

static bool read_count(PyObject *value, int least, int *count) {
    if (value == Py_None)
        return true;
    long number = PyLong_AsLong(value);
    *count = number > INT_MAX ? INT_MAX : number < 0 ? -1 : number ? (int)number : least;
    return !PyErr_Occurred();
}

static bool read_other_option(Call *call, PyObject *name, PyObject *value) {
    PyObject *flags = PyObject_CallMethodObjArgs((PyObject *)call->kernel, core.strings._flags_for, name, value, NULL);
    call->flags |= flags ? (unsigned)PyLong_AsLong(flags) : 0;
    Py_XDECREF(flags);
    return flags != NULL;
}

static bool bind_keyword(Call *call, PyObject *name, PyObject *value) {
    PyObject *found = PyDict_GetItem(call->kernel->keywords, name);
    if (!found)
        return read_other_option(call, name, value);
    long meaning = PyLong_AsLong(found), position = meaning / KEYWORD_KINDS - 1;
    if (position >= 0 && call->values[position]) {
        PyErr_Format(PyExc_TypeError, "%U() got multiple values for argument %R", call->kernel->name, name);
        return false;
    }
    if (position >= 0)
        call->values[position] = value;
    switch (meaning % KEYWORD_KINDS) {
    case KEYWORD_WARPS: return read_count(value, -1, &call->request.num_warps);
    case KEYWORD_STAGES: return read_count(value, 1, &call->request.num_stages);
    case KEYWORD_GRID: call->grid = value; return true;
    case KEYWORD_WARMUP:
        call->rehearsal = is_rehearsal(value) ? value : NULL;
        call->is_warmup = PyObject_IsTrue(value) > 0;
        return !PyErr_Occurred();
    default: return true;
    }
}

static bool bind(Call *call) {
    const Kernel *kernel = call->kernel;
    if (call->positional > call->count) {
        PyErr_Format(PyExc_TypeError, "%U() takes %zd arguments, but %zd were given", kernel->name, call->count,
                     call->positional);
        return false;
    }
    for (Py_ssize_t i = 0; i < call->count; i++)
        call->values[i] = i < call->positional ? call->given[i] : NULL;
    for (Py_ssize_t i = 0, count = call->keywords ? PyTuple_Size(call->keywords) : 0; i < count; i++)
        if (!bind_keyword(call, PyTuple_GetItem(call->keywords, i), call->given[call->positional + i]))
            return false;
    for (Py_ssize_t i = call->positional; i < call->count; i++)
        if (!call->values[i] && (call->values[i] = PyTuple_GetItem(kernel->defaults, i)) == Py_NotImplemented) {
            PyErr_Format(PyExc_TypeError, "%U() is missing the argument %R", kernel->name,
                         PyTuple_GetItem(kernel->names, i));
            return false;
        }
    return true;
}

static PyObject *dict_of(PyObject *names, PyObject *const *values) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0, count = names ? PyTuple_Size(names) : 0; dict && i < count; i++)
        if (PyDict_SetItem(dict, PyTuple_GetItem(names, i), values[i]) != 0)
            Py_CLEAR(dict);
    return dict;
}

static bool run_hooks(const Call *call) {
    PyObject *hooks = call->kernel->hooks;
    if (!PyList_Size(hooks))
        return true;
    PyObject *args = PyTuple_New(call->positional);
    for (Py_ssize_t i = 0; args && i < call->positional; i++)
        PyTuple_SetItem(args, i, Py_NewRef(call->given[i]));
    PyObject *keywords = args ? dict_of(call->keywords, call->given + call->positional) : NULL;
    static const char *const OF_RUN[] = {"grid", "warmup"};
    for (size_t i = 0; keywords && i < sizeof OF_RUN / sizeof OF_RUN[0]; i++)
        if (PyDict_GetItemString(keywords, OF_RUN[i]))
            PyDict_DelItemString(keywords, OF_RUN[i]);
    for (Py_ssize_t i = 0; !PyErr_Occurred() && i < PyList_Size(hooks); i++) {
        PyObject *hook = Py_NewRef(PyList_GetItem(hooks, i));
        Py_XDECREF(PyObject_Call(hook, args, keywords));
        Py_DECREF(hook);
    }
    Py_XDECREF(args);
    Py_XDECREF(keywords);
    return !PyErr_Occurred();
}

static bool read_extents(PyObject *sizes, tilec_grid *grid) {
    int64_t extents[3] = {1, 1, 1};
    Py_ssize_t rank = PySequence_Check(sizes) ? PySequence_Size(sizes) : 0;
    if (rank < 1 || rank > 3) {
        PyErr_Format(PyExc_TypeError, "a grid is a tuple of one to three integers, not %R", sizes);
        return false;
    }
    for (Py_ssize_t i = 0; i < rank; i++) {
        PyObject *size = PySequence_GetItem(sizes, i);
        extents[i] = size ? PyLong_AsLongLong(size) : -1;
        Py_XDECREF(size);
        if (extents[i] == -1 && PyErr_Occurred())
            return false;
    }
    *grid = (tilec_grid){extents[0], extents[1], extents[2]};
    return true;
}

static bool read_grid(const Call *call, tilec_grid *grid) {
    if (!PyCallable_Check(call->grid))
        return read_extents(call->grid, grid);
    PyObject *named = dict_of(call->kernel->names, call->values);
    PyObject *sizes = named ? PyObject_CallFunctionObjArgs(call->grid, named, NULL) : NULL;
    bool is_read = sizes && read_extents(sizes, grid);
    Py_XDECREF(named);
    Py_XDECREF(sizes);
    return is_read;
}

// A new reference, since another thread may replace the program during the launch.
static Program *current_program(Kernel *kernel, bool is_debug) {
    PyObject *program = Py_XNewRef(kernel->programs[is_debug]);
    int is_current = program ? program_is_current((Program *)program) : 0;
    if (is_current > 0)
        return (Program *)program;
    Py_XDECREF(program);
    if (is_current < 0)
        return NULL;
    program = PyObject_CallMethodObjArgs((PyObject *)kernel, core.strings._load, is_debug ? Py_True : Py_False, NULL);
    if (program && ((PyObject *)Py_TYPE(program) != core.program_type ||
                    tilec_kernel_parameter_count(((Program *)program)->kernel) != PyTuple_Size(kernel->names))) {
        PyErr_Format(PyExc_RuntimeError, "the source of `%U` no longer matches the function", kernel->name);
        Py_CLEAR(program);
    }
    if (program) {
        PyObject *outdated = kernel->programs[is_debug];
        kernel->programs[is_debug] = Py_NewRef(program);
        Py_XDECREF(outdated);
    }
    return (Program *)program;
}

static bool convert_values(Call *call, const Program *program) {
    for (int i = 0; i < call->count; i++) {
        call->conversion.parameter = PyTuple_GetItem(call->kernel->names, i);
        bool is_constexpr = tilec_kernel_parameter(program->kernel, i)->is_constexpr;
        if (!convert(&call->conversion, call->values[i], is_constexpr, &call->args[i]))
            return false;
    }
    return true;
}

// The host refuses the simulator where it was not asked for beside a GPU.
static bool prepare_simulator(Call *call, PyObject **settings) {
    Conversion *conversion = &call->conversion;
    unsigned long long seed = 0, step_limit = 0;
    int sanitize = 0;
    PyObject *arrays = NULL, *unwritten = NULL;
    tilec_arg reachable, uninitialised;
    *settings = PyObject_CallFunctionObjArgs(core.hooks.simulator_settings, conversion->placed_by, NULL);
    if (!*settings ||
        !PyArg_ParseTuple(*settings, "KKO!pO!", &seed, &step_limit, &PyTuple_Type, &arrays, &sanitize, &PyTuple_Type,
                          &unwritten) ||
        !convert(conversion, arrays, false, &reachable) || !convert(conversion, unwritten, false, &uninitialised))
        return false;
    call->options.seed = seed;
    call->options.step_limit = step_limit;
    call->options.print = print_line;
    call->options.reachable = reachable.as.members;
    call->options.reachable_count = (int)reachable.size;
    call->options.sanitize = sanitize;
    call->options.uninitialised = uninitialised.as.members;
    call->options.uninitialised_count = (int)uninitialised.size;
    return true;
}

static bool choose_place(Conversion *conversion) {
    if (conversion->place == ON_CPU)
        return true;
    if (conversion->stream_of) {
        PyObject *stream = PyObject_CallFunction(conversion->stream_of, "i", conversion->place);
        void *named = conversion->stream;
        conversion->stream = stream ? PyLong_AsVoidPtr(stream) : NULL;
        conversion->has_other_streams |= conversion->has_stream && named != conversion->stream;
        Py_XDECREF(stream);
    } else if (!conversion->has_stream) {
        unsigned long long stream = 0;
        PyObject *chosen = PyObject_CallFunction(core.hooks.default_place, "i", conversion->place);
        if (chosen && PyArg_ParseTuple(chosen, "iK", &conversion->place, &stream))
            conversion->stream = (void *)(uintptr_t)stream;
        Py_XDECREF(chosen);
    }
    return !PyErr_Occurred();
}

static tilec_error *launch(const Call *call, tilec_variant *variant, tilec_grid grid) {
    double programs = (double)grid.x * (double)grid.y * (double)grid.z;
    if (call->flags & FLAG_COOPERATIVE && programs > tilec_variant_describe(variant)->resident_programs)
        return tilec_error_create(TILEC_DOES_NOT_FIT, "the programs of this cooperative grid cannot all be resident");
    tilec_error *error = call->conversion.has_other_streams ? tilec_device_synchronize(call->request.device) : NULL;
    return error ? error : tilec_variant_launch(variant, call->args, (int)call->count, grid, &call->options);
}

// Such memory may be mapped so that a write would end the process.
static bool spares_read_only_arrays(const Call *call, const Program *program) {
    unsigned *accesses = PyMem_Calloc((size_t)call->count, sizeof *accesses);
    if (!accesses)
        return PyErr_NoMemory();
    tilec_variant *variant = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_compile(program->kernel, &call->request, &variant);
    error = error ? error : tilec_variant_accesses(variant, accesses);
    tilec_variant_release(variant);
    PyEval_RestoreThread(thread);
    if (error)
        raise_error(error, true);
    for (Py_ssize_t i = 0; i < call->count && !PyErr_Occurred(); i++) {
        PyObject *name = PyTuple_GetItem(call->kernel->names, i);
        if (accesses[i] & TILEC_MAY_WRITE && PySequence_Contains(call->conversion.read_only, name) > 0)
            PyErr_Format(PyExc_ValueError, "the kernel may write to `%U`, which is read-only", name);
    }
    PyMem_Free(accesses);
    return !PyErr_Occurred();
}

static PyObject *rehearse(const Call *call, Program *program, PyObject *settings) {
    PyObject *converted = call->conversion.kept;
    PyObject *kept = Py_BuildValue("ONOO", program, dict_of(call->kernel->names, call->values),
                                   converted ? converted : Py_None, settings ? settings : Py_None);
    PyObject *result =
        kept ? rehearsal_take(call->rehearsal, program->kernel, &call->request, &call->options, kept) : NULL;
    Py_XDECREF(kept);
    return result;
}

static PyObject *compile_and_launch(Call *call, Program *program, tilec_grid grid, PyObject *settings) {
    call->request.device = device_at(call->conversion.place);
    if (!call->request.device)
        return NULL;
    call->request.args = call->args;
    call->request.arg_count = (int)call->count;
    call->request.flags = call->flags & (FLAG_DEBUG - 1);
    call->options.stream = call->conversion.stream;
    if (call->rehearsal)
        return rehearse(call, program, settings);
    if (call->conversion.read_only && !call->is_warmup && !spares_read_only_arrays(call, program))
        return NULL;
    tilec_variant *variant = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_compile(program->kernel, &call->request, &variant);
    if (!error && !call->is_warmup)
        error = launch(call, variant, grid);
    PyEval_RestoreThread(thread);
    if (!error)
        return program_wrap(program, variant, call->conversion.place);
    tilec_variant_release(variant);
    return raise_error(error, variant == NULL);
}

static PyObject *run_bound(Call *call) {
    tilec_grid grid = {0};
    if (!call->is_warmup && !read_grid(call, &grid))
        return NULL;
    Program *program = current_program(call->kernel, call->flags & FLAG_DEBUG);
    if (!program)
        return NULL;
    call->conversion = (Conversion){.host = program->host, .place = NOWHERE};
    PyObject *settings = NULL, *compiled = NULL;
    if (convert_values(call, program) && choose_place(&call->conversion) &&
        (call->conversion.place != ON_CPU || prepare_simulator(call, &settings)))
        compiled = compile_and_launch(call, program, grid, settings);
    Py_XDECREF(settings);
    Py_XDECREF(call->conversion.kept);
    Py_DECREF(program);
    return compiled;
}

static PyObject *run(PyObject *self, PyObject *grid, PyObject *const *given, Py_ssize_t positional, PyObject *names) {
    Kernel *kernel = (Kernel *)self;
    if (!kernel->names)
        return PyErr_Format(PyExc_TypeError, "the kernel was never initialised");
    PyObject *values[PARAMETERS_ON_STACK] = {0};
    tilec_arg args[PARAMETERS_ON_STACK];
    Py_ssize_t count = PyTuple_Size(kernel->names);
    bool fits = count <= PARAMETERS_ON_STACK;
    Call call = {.kernel = kernel,
                 .given = given,
                 .positional = positional,
                 .count = count,
                 .keywords = names,
                 .grid = grid,
                 .values = fits ? values : (PyObject **)PyMem_Calloc((size_t)count, sizeof(PyObject *)),
                 .args = fits ? args : PyMem_Calloc((size_t)count, sizeof(tilec_arg)),
                 .request = {.size = sizeof call.request, .num_warps = DEFAULT_WARPS, .num_stages = DEFAULT_STAGES},
                 .options = {.size = sizeof call.options}};
    PyObject *compiled = !call.values || !call.args        ? PyErr_NoMemory()
                         : run_hooks(&call) && bind(&call) ? run_bound(&call)
                                                           : NULL;
    if (!fits) {
        PyMem_Free((void *)call.values);
        PyMem_Free(call.args);
    }
    return compiled;
}

static PyObject *kernel_run(PyObject *self, PyObject *const *given, Py_ssize_t positional, PyObject *names) {
    return run(self, Py_None, given, positional, names);
}

static PyObject *run_on_grid(PyObject *pair, PyObject *const *given, Py_ssize_t positional, PyObject *names) {
    return run(PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1), given, positional, names);
}

static PyObject *kernel_with_grid(PyObject *self, PyObject *grid) {
    static PyMethodDef method = {"launch", (PyCFunction)(void (*)(void))run_on_grid, METH_FASTCALL | METH_KEYWORDS,
                                 NULL};
    PyObject *pair = PyTuple_Pack(2, self, grid);
    PyObject *launcher = pair ? PyCFunction_NewEx(&method, pair, NULL) : NULL;
    Py_XDECREF(pair);
    return launcher;
}

static bool add_keyword(PyObject *keywords, PyObject *name, long meaning) {
    PyObject *earlier = name ? PyDict_GetItem(keywords, name) : NULL;
    PyObject *sum = name ? PyLong_FromLong(meaning + (earlier ? PyLong_AsLong(earlier) : 0)) : NULL;
    bool is_added = sum && PyDict_SetItem(keywords, name, sum) == 0;
    Py_XDECREF(sum);
    Py_XDECREF(name);
    return is_added;
}

// As in Triton, a parameter that is named like an option gets its value too.
static PyObject *make_keywords(PyObject *names) {
    static const char *const OPTIONS[KEYWORD_KINDS] = {NULL, "num_warps", "num_stages", "grid", "warmup", "num_ctas"};
    PyObject *keywords = PyDict_New();
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(names); i++)
        if (!add_keyword(keywords, Py_NewRef(PyTuple_GetItem(names, i)), (i + 1) * KEYWORD_KINDS))
            Py_CLEAR(keywords);
    for (int kind = KEYWORD_WARPS; keywords && kind < KEYWORD_KINDS; kind++)
        if (!add_keyword(keywords, PyUnicode_InternFromString(OPTIONS[kind]), kind))
            Py_CLEAR(keywords);
    return keywords;
}

static int kernel_initialise(PyObject *self, PyObject *args, PyObject *unused) {
    (void)unused;
    Kernel *kernel = (Kernel *)self;
    PyObject *name = NULL, *names = NULL, *defaults = NULL, *hooks = NULL;
    if (!PyArg_ParseTuple(args, "UO!O!O!", &name, &PyTuple_Type, &names, &PyTuple_Type, &defaults, &PyList_Type,
                          &hooks))
        return -1;
    if (kernel->names || PyTuple_Size(names) != PyTuple_Size(defaults)) {
        PyErr_SetString(PyExc_TypeError, "a kernel is initialised once, with a default for each name");
        return -1;
    }
    kernel->keywords = make_keywords(names);
    if (!kernel->keywords)
        return -1;
    kernel->name = Py_NewRef(name);
    kernel->names = Py_NewRef(names);
    kernel->defaults = Py_NewRef(defaults);
    kernel->hooks = Py_NewRef(hooks);
    return 0;
}

static int kernel_traverse(PyObject *self, visitproc visit, void *arg) {
    const Kernel *kernel = (Kernel *)self;
    PyObject *held[] = {(PyObject *)Py_TYPE(self), kernel->defaults, kernel->hooks, kernel->programs[0],
                        kernel->programs[1]};
    for (size_t i = 0; i < sizeof held / sizeof held[0]; i++)
        Py_VISIT(held[i]);
    return 0;
}

static void kernel_free(PyObject *self) {
    const Kernel *kernel = (Kernel *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    PyObject *held[] = {kernel->name,  kernel->names,       kernel->defaults,   kernel->keywords,
                        kernel->hooks, kernel->programs[0], kernel->programs[1]};
    for (size_t i = 0; i < sizeof held / sizeof held[0]; i++)
        Py_XDECREF(held[i]);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef KERNEL_METHODS[] = {
    {"run", (PyCFunction)(void (*)(void))kernel_run, METH_FASTCALL | METH_KEYWORDS,
     "Launches on `grid`, or with `warmup` only compiles. Gives the compiled kernel."},
    {0},
};

static PyType_Slot KERNEL_SLOTS[] = {
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_init, kernel_initialise},
    {Py_tp_traverse, kernel_traverse},
    {Py_tp_dealloc, kernel_free},
    {Py_tp_methods, KERNEL_METHODS},
    {Py_mp_subscript, kernel_with_grid},
    {0},
};

PyType_Spec KERNEL_SPEC = {"tilec._core.Kernel", sizeof(Kernel), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, KERNEL_SLOTS};
