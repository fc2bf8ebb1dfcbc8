// The modules that are built in. Each draws on tables of builtins, and on prelude functions that share a prefix.
#include <math.h>

#include "compiler/frontend/reader.h"

typedef enum LibraryKind {
    LIBRARY_LANGUAGE,
    LIBRARY_LIBDEVICE,
    LIBRARY_PYTHON,
    LIBRARY_KERNEL,
    LIBRARY_HOST
} LibraryKind;

struct Library {
    const char *names; // each between spaces
    LibraryKind kind;
    const char *prefix; // of its functions in the prelude
    bool is_complete;
};

static const Library LIBRARIES[] = {
    {" triton.language triton.language.core triton.language.standard triton.language.math triton.language.random ",
     LIBRARY_LANGUAGE, "", true},
    {" triton ", LIBRARY_HOST, "_triton_", true},
    {" tilec ", LIBRARY_KERNEL, "_tilec_", true},
    {" builtins ", LIBRARY_PYTHON, "_builtins_", true},
    {" triton.language.extra ", LIBRARY_KERNEL, "_extra_", true},
    {" triton.language.extra.cuda triton.language.extra.cuda.gdc triton.language.extra.cuda.utils ", LIBRARY_KERNEL,
     "_cuda_", true},
    {" triton.language.extra.libdevice triton.language.extra.cuda.libdevice ", LIBRARY_LIBDEVICE, "", true},
    {" triton.language.target_info ", LIBRARY_HOST, "_target_", true},
    {" triton.language.PropagateNan triton.language.core.PropagateNan ", LIBRARY_HOST, "_nan_", true},
    {" triton.runtime triton.runtime.jit triton.runtime.autotuner ", LIBRARY_HOST, "_triton_", false},
    {" torch ", LIBRARY_HOST, "_torch_", false},
    {" math ", LIBRARY_HOST, "_math_", false},
    {" os ", LIBRARY_HOST, "_os_", false},
    {" operator ", LIBRARY_HOST, "_operator_", false},
    {" itertools ", LIBRARY_HOST, "_itertools_", false},
    {" functools ", LIBRARY_HOST, "_functools_", false},
    {" collections ", LIBRARY_HOST, "_collections_", false},
    {" importlib ", LIBRARY_HOST, "_importlib_", false},
    {" importlib.util ", LIBRARY_HOST, "_importlib_util_", false},
    {" enum ", LIBRARY_HOST, "_enum_", false},
    {" typing ", LIBRARY_HOST, "_typing_", false},
    {" packaging.version ", LIBRARY_HOST, "_packaging_", false},
};

static const char UNREAD_MODULES[] =
    " __future__ abc argparse array ast atexit base64 bisect collections concurrent contextlib contextvars copy csv "
    "ctypes dataclasses datetime decimal fractions functools gc glob hashlib heapq importlib inspect io itertools json "
    "logging multiprocessing numbers os packaging pathlib pickle platform pprint queue random re shutil signal "
    "statistics string struct subprocess sys sysconfig tempfile textwrap threading time traceback types typing "
    "unittest uuid warnings weakref torch numpy triton._C triton._utils triton.backends triton.compiler triton.errors "
    "triton.experimental triton.knobs triton.profiler triton.runtime triton.testing triton.tools ";

static const Builtin *const LANGUAGE_TABLES[] = {MEMORY_BUILTINS,  SHAPE_BUILTINS,   MATH_BUILTINS,
                                                 CONTROL_BUILTINS, COMBINE_BUILTINS, TYPE_BUILTINS};

static bool is_listed(const char *list, const char *name, size_t length) {
    for (const char *at = list + 1; length && (at = memmem(at, strlen(at), name, length)); at += length)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const Library *find_library(const char *name) {
    for (int i = 0; i < COUNT_OF(LIBRARIES); i++)
        if (is_listed(LIBRARIES[i].names, name, strlen(name)))
            return &LIBRARIES[i];
    return NULL;
}

bool is_unread_module(const char *name) {
    // The kernels that torch.compile writes call jit functions from here.
    if (strncmp(name, "torch._inductor.runtime.triton_", strlen("torch._inductor.runtime.triton_")) == 0)
        return false;
    for (size_t length = 0; name[length];) {
        length += 1 + strcspn(name + length + 1, ".");
        if (is_listed(UNREAD_MODULES, name, length))
            return true;
    }
    return false;
}

bool library_is_complete(const Library *library) {
    return library->is_complete;
}

Object find_builtin(const Builtin *table, const char *name) {
    for (; table->name; table++)
        if (*table->name == *name && strcmp(table->name, name) == 0)
            return (Object){.kind = OBJECT_BUILTIN, .builtin = table};
    return UNBOUND;
}

static Object find_constant(Reader *r, const char *name) {
    const struct {
        const char *name;
        Object value;
    } constants[] = {
        {"TRITON_MAX_TENSOR_NUMEL", make_integer(1 << MAX_TILE_BITS)},
        {"_triton___version__", make_string("3.6.0")},
        {"_nan_NONE", make_integer(0)},
        {"_nan_ALL", make_integer(0xFFFF)},
        {"_math_pi", make_float(M_PI)},
        {"_math_tau", make_float(2 * M_PI)},
        {"_math_e", make_float(M_E)},
        {"_math_inf", make_float(INFINITY)},
        {"_math_nan", make_float(NAN)},
        {"_typing_TYPE_CHECKING", make_bool(false)},
    };
    for (int i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(constants[i].name, name) == 0)
            return constants[i].value;
    // Every environment variable reads as unset.
    return strcmp(name, "_os_environ") == 0 ? make_sequence(r, OBJECT_DICT, NULL, 0) : UNBOUND;
}

// A buffer's `dtype` in a decorator is one of the language's types, so PyTorch's are too.
static Object torch_type(const char *name) {
    static const char *const OTHER_NAMES[][2] = {
        {"float", "float32"}, {"half", "float16"}, {"double", "float64"},           {"int", "int32"},
        {"long", "int64"},    {"bool", "int1"},    {"float8_e4m3fn", "float8e4nv"}, {"float8_e5m2", "float8e5"},
    };
    for (int i = 0; i < COUNT_OF(OTHER_NAMES); i++)
        if (strcmp(name, OTHER_NAMES[i][0]) == 0)
            return named_type(OTHER_NAMES[i][1]);
    return named_type(name);
}

static Object find_in_language(Reader *r, const char *name) {
    Object found = named_type(name);
    for (int i = 0; !found.kind && i < COUNT_OF(LANGUAGE_TABLES); i++)
        found = find_builtin(LANGUAGE_TABLES[i], name);
    if (!found.kind)
        found = prelude_function(r, PRELUDE_LANGUAGE, *name == '_' ? "_private" : "", name);
    if (!found.kind && (strcmp(name, "tuple") == 0 || strcmp(name, "slice") == 0))
        found = find_builtin(PYTHON_BUILTINS, name);
    return found.kind || *name == '_' ? found : find_constant(r, name);
}

Object library_attribute(Reader *r, const Library *library, const char *name) {
    if (library->kind == LIBRARY_LANGUAGE)
        return find_in_language(r, name);
    if (library->kind == LIBRARY_LIBDEVICE)
        return libdevice_function(r, name);
    const char *full = job_format(r->job, "%s%s", library->prefix, name);
    Object found = library->kind == LIBRARY_PYTHON ? find_builtin(PYTHON_BUILTINS, name) : UNBOUND;
    for (const Builtin *builtin = HOST_BUILTINS; !found.kind && builtin->name; builtin++)
        if (strcmp(builtin->name, name) == 0 && is_listed(library->names, builtin->module, strlen(builtin->module)))
            found = (Object){.kind = OBJECT_BUILTIN, .builtin = builtin};
    if (!found.kind)
        found = find_constant(r, full);
    if (!found.kind && strcmp(library->prefix, "_torch_") == 0)
        found = torch_type(name);
    if (!found.kind && !library->is_complete && strcmp(library->prefix, "_triton_") == 0)
        return library_attribute(r, find_library("triton"), name);
    PreludePart part = library->kind == LIBRARY_KERNEL ? PRELUDE_LANGUAGE : PRELUDE_HOST;
    found = found.kind ? found : prelude_function(r, part, library->prefix, name);
    // The Python package has Triton's host interface, so a file may `import tilec as triton`.
    bool is_package = strcmp(library->prefix, "_tilec_") == 0;
    return !found.kind && is_package ? library_attribute(r, find_library("triton"), name) : found;
}

Object language_attribute(Reader *r, const char *name) {
    return module_global(r, r->language, name, END_OF_MODULE);
}

Object python_builtin(Reader *r, const char *name) {
    return module_global(r, r->python, name, END_OF_MODULE);
}

static void suggest_from_table(const Builtin *table, Suggestion *suggestion) {
    for (; table->name; table++)
        suggestion_consider(suggestion, table->name);
}

void suggest_from_library(Reader *r, const Library *library, Suggestion *suggestion) {
    if (library->kind == LIBRARY_LIBDEVICE) {
        suggest_from_libdevice(suggestion);
        return;
    }
    for (int i = 0; library->kind == LIBRARY_LANGUAGE && i < COUNT_OF(LANGUAGE_TABLES); i++)
        suggest_from_table(LANGUAGE_TABLES[i], suggestion);
    if (library->kind == LIBRARY_LANGUAGE)
        suggest_from_types(suggestion, false);
    if (library->kind == LIBRARY_PYTHON)
        suggest_from_table(PYTHON_BUILTINS, suggestion);
    for (const Builtin *builtin = HOST_BUILTINS; builtin->name; builtin++)
        if (is_listed(library->names, builtin->module, strlen(builtin->module)))
            suggestion_consider(suggestion, builtin->name);
    bool is_for_kernels = library->kind == LIBRARY_LANGUAGE || library->kind == LIBRARY_KERNEL;
    suggest_from_prelude(r, is_for_kernels ? PRELUDE_LANGUAGE : PRELUDE_HOST, library->prefix, suggestion);
}
