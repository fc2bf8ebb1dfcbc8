// The extension module tilec._core: the launch path, and the rest of tilec.h that the package uses.
//
// The library may call back from threads of its own, so every call that can compile is made without the GIL.
#ifndef TILEC_PYTHON_CORE_H
#define TILEC_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "tilec.h"

// Where an array lives, besides a GPU's ordinal.
enum { ON_CPU = -1, NOWHERE = -2 };

// The strings and the parts of the package that the module uses.
// clang-format off
#define CORE_STRINGS(X) X(data_ptr) X(dtype) X(get_device) X(adapt) X(resolve) X(is_current) X(_load) X(_flags_for)
#define CORE_HOOKS(X) X(Buffer) X(Function) X(Module) X(Type) X(tensor_streams) X(tensor_dtypes) X(make_error) \
    X(print_line) X(default_place) X(simulator_settings)
// clang-format on

typedef struct Core {
#define MEMBER(name) PyObject *name;
    struct {
        CORE_STRINGS(MEMBER)
    } strings;
    struct {
        CORE_HOOKS(MEMBER) // python/tilec/_program.py gives them
    } hooks;
#undef MEMBER
    PyObject *program_type;
} Core;

extern Core core;

// ---- module.c

// Sets the exception that stands for `error`, frees that, and gives null.
PyObject *raise_error(tilec_error *error, bool is_from_compile);

// These give null with an exception set. The device for ON_CPU is the simulator.
tilec_context *shared_context(void);
tilec_device *device_at(int place);

void print_line(void *host, const char *line);

// ---- arguments.c

// The state of turning Python values into tilec_args.
typedef struct Conversion {
    PyObject *host;      // whose `adapt` reduces any value to the forms that C knows
    PyObject *kept;      // a list of all that the arguments point into, or null
    PyObject *parameter; // the name of the one being converted
    int place;           // of the arrays so far
    PyObject *placed_by; // the parameter that holds the first of them
    PyObject *stream_of; // gives the current stream of their framework, if any was a tensor
    void *stream;        // else the first stream that an array named
    bool has_stream, has_other_streams;
    PyObject *read_only; // a list of the parameters that hold read-only arrays, or null; `kept` holds it
} Conversion;

bool convert(Conversion *conversion, PyObject *value, bool is_constexpr, tilec_arg *arg);

PyObject *read_dlpack(PyObject *module, PyObject *capsule);

// ---- program.c

// One kernel's source, with the values that its global names had.
typedef struct Program {
    PyObject ob_base;
    tilec_module *module;
    tilec_kernel *kernel;
    PyObject *host;
    PyObject *watched;  // a list of (dict or object, name, value): what the host's answers rest on
    PyObject *variants; // by address, each variant's object in Python
    PyObject *answers;  // by thread, what the latest answer points into
} Program;

extern PyType_Spec PROGRAM_SPEC;

// 1 if every global that the program has used still has its value, else 0, or -1 with an exception set.
int program_is_current(Program *program);

// A new reference to the variant's object. Takes over the caller's hold on the variant.
PyObject *program_wrap(Program *program, tilec_variant *variant, int place);

// ---- kernel.c

// What a kernel's `_flags_for` may give besides a request's flags.
enum { FLAG_DEBUG = 1 << 16, FLAG_COOPERATIVE = 1 << 17 };

extern PyType_Spec KERNEL_SPEC;

#endif
