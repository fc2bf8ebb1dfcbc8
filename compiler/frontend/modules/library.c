// The modules that are built in. Each draws on tables of builtins, and on prelude functions that share a prefix.
#include <math.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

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
    bool is_complete;   // but for `lacks`, it has every name of the real module
    const char *lacks;  // may be null
};

static const Library LIBRARIES[] = {
    {" triton.language ", LIBRARY_LANGUAGE, "", true, " semantic str_to_ty tensor_descriptor_type "},
    {" triton.language.core triton.language.standard triton.language.random ", LIBRARY_LANGUAGE, "", true, NULL},
    {" triton.language.math ", LIBRARY_LANGUAGE, "_math_", true, " core "},
    {" triton ", LIBRARY_HOST, "_triton_", true,
     " AsyncCompileMode CompilationError FutureKernel InterpreterError KernelInterface MockTensor OutOfResources "
     "TensorWrapper TritonError backends compile compiler errors knobs reinterpret set_allocator testing tools "
     "_C _utils __file__ __path__ "},
    {" tilec ", LIBRARY_KERNEL, "_tilec_", true, NULL},
    {" builtins ", LIBRARY_PYTHON, "_builtins_", false, NULL},
    {" triton.language.extra ", LIBRARY_KERNEL, "_extra_", true, " hip "},
    {" triton.language.extra.cuda triton.language.extra.cuda.gdc triton.language.extra.cuda.utils ", LIBRARY_KERNEL,
     "_cuda_", true, " convert_custom_float8_sm70 convert_custom_float8_sm80 "},
    {" triton.language.extra.libdevice triton.language.extra.cuda.libdevice ", LIBRARY_LIBDEVICE, "", true, " core "},
    {" triton.language.target_info ", LIBRARY_HOST, "_target_", true, " constexpr_function driver "},
    {" triton.language.PropagateNan triton.language.core.PropagateNan ", LIBRARY_HOST, "_nan_", true, NULL},
    {" triton.runtime triton.runtime.jit triton.runtime.autotuner ", LIBRARY_HOST, "_triton_", false, NULL},
    {" triton.runtime.driver triton.runtime.driver.driver triton.runtime.driver.active "
     "triton.runtime.driver.driver.active ",
     LIBRARY_HOST, "_driver_", false, NULL},
    {" triton.runtime.driver.active.utils triton.runtime.driver.driver.active.utils ", LIBRARY_HOST, "_driver_utils_",
     false, NULL},
#define HOST_LIBRARY(name, prefix) {" " name " ", LIBRARY_HOST, prefix, false, NULL}
    HOST_LIBRARY("torch", "_torch_"),
    HOST_LIBRARY("torch.cuda", "_torch_cuda_"),
    HOST_LIBRARY("torch.version", "_torch_version_"),
    HOST_LIBRARY("torch.utils._triton", "_torch_triton_"),
    HOST_LIBRARY("abc", "_abc_"),
    HOST_LIBRARY("collections", "_collections_"),
    HOST_LIBRARY("copy", "_copy_"),
    HOST_LIBRARY("dataclasses", "_dataclasses_"),
    HOST_LIBRARY("enum", "_enum_"),
    HOST_LIBRARY("functools", "_functools_"),
    HOST_LIBRARY("importlib", "_importlib_"),
    HOST_LIBRARY("importlib.metadata", "_importlib_metadata_"),
    HOST_LIBRARY("importlib.util", "_importlib_util_"),
    HOST_LIBRARY("inspect", "_inspect_"),
    HOST_LIBRARY("itertools", "_itertools_"),
    HOST_LIBRARY("math", "_math_"),
    HOST_LIBRARY("operator", "_operator_"),
    HOST_LIBRARY("os", "_os_"),
    HOST_LIBRARY("packaging.version", "_packaging_"),
    HOST_LIBRARY("sys", "_sys_"),
    HOST_LIBRARY("typing", "_typing_"),
};

static const char STANDARD_MODULES[] =
    " __future__ abc argparse array ast atexit base64 bisect collections concurrent contextlib contextvars copy csv "
    "ctypes dataclasses datetime decimal enum fractions functools gc glob hashlib heapq importlib inspect io itertools "
    "json logging math multiprocessing numbers operator os pathlib pickle pkgutil platform pprint queue random re "
    "shutil signal statistics string struct subprocess sys sysconfig tempfile textwrap threading time traceback types "
    "typing unittest uuid warnings weakref ";

// The modules of Triton 3.6 that are not built in. Those of the second list have more within them.
static const char TRITON_MODULES[] =
    " _filecheck _internal_testing _utils compiler compiler.code_generator compiler.compiler compiler.errors "
    "compiler.make_launcher errors knobs language.extra.hip language.extra.hip.libdevice language.extra.hip.utils "
    "language.semantic runtime._allocation runtime._async_compile runtime.build runtime.cache runtime.errors "
    "runtime.interpreter testing tools tools.build_extern tools.compile tools.disasm tools.link tools.mxfp "
    "tools.ragged_tma tools.tensor_descriptor ";
static const char TRITON_PACKAGES[] = " _C backends experimental profiler tools.extra ";

// These read the Python objects that they are given, and may call them, but change none.
static const char HARMLESS_MODULES[] =
    " argparse json logging math numpy packaging pathlib platform pprint pytest re time torch triton typing warnings ";

static const char LANGUAGE_MATH[] =
    " abs ceil cos div_rn erf exp exp2 fdiv floor fma log log2 rsqrt sin sqrt sqrt_rn umulhi ";

static const struct {
    const Builtin *rows;
    const char *group;
} LANGUAGE_TABLES[] = {{MEMORY_BUILTINS, "memory"},   {SHAPE_BUILTINS, "shape"},     {MATH_BUILTINS, "math"},
                       {CONTROL_BUILTINS, "control"}, {COMBINE_BUILTINS, "combine"}, {TYPE_BUILTINS, "types"},
                       {EXTERN_BUILTINS, "extern"}};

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

static bool is_within(const char *list, const char *name) {
    for (size_t length = 0; name[length];) {
        length += 1 + strcspn(name + length + 1, ".");
        if (is_listed(list, name, length))
            return true;
    }
    return false;
}

static const char *within_triton(const char *name) {
    return strncmp(name, "triton.", strlen("triton.")) == 0 ? name + strlen("triton.") : NULL;
}

Presence unread_module_presence(const char *name) {
    const char *part = within_triton(name);
    if (part)
        return is_listed(TRITON_MODULES, part, strlen(part)) ? PRESENCE_CERTAIN
               : is_within(TRITON_PACKAGES, part)            ? PRESENCE_POSSIBLE
                                                             : PRESENCE_ABSENT;
    // The kernels that torch.compile writes call jit functions from here.
    if (strncmp(name, "torch._inductor.runtime.triton_", strlen("torch._inductor.runtime.triton_")) == 0)
        return PRESENCE_ABSENT;
    if (is_within(STANDARD_MODULES, name))
        return strchr(name, '.') && !find_library(name) ? PRESENCE_POSSIBLE : PRESENCE_CERTAIN;
    return is_within(" torch numpy packaging ", name) ? PRESENCE_POSSIBLE : PRESENCE_ABSENT;
}

bool triton_lacks_module(const char *name) {
    return within_triton(name) && !find_library(name) && !unread_module_presence(name);
}

bool is_harmless_module(const char *name) {
    return is_within(HARMLESS_MODULES, name) || is_within(" os.path importlib.metadata inspect ", name);
}

Presence library_presence(const Library *library, const char *name) {
    if (!library->is_complete || !library->lacks)
        return library->kind == LIBRARY_HOST && library->is_complete ? PRESENCE_ABSENT : PRESENCE_POSSIBLE;
    if (is_listed(library->lacks, name, strlen(name)))
        return PRESENCE_CERTAIN;
    return name[0] == '_' && name[1] == '_' ? PRESENCE_POSSIBLE : PRESENCE_ABSENT;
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
        {"_torch_version_hip", NONE},
        {"_torch_version_xpu", NONE},
        {"_sys_maxsize", make_integer(INT64_MAX)},
    };
    for (int i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(constants[i].name, name) == 0)
            return constants[i].value;
    if (strcmp(name, "_os_environ") == 0 || strcmp(name, "_sys_modules") == 0)
        return make_record(r, strrchr(name, '_') + 1, NULL, NULL, 0);
    return base_class(name);
}

// A buffer's `dtype` in a decorator is one of the language's types, so PyTorch's are too, with a mark.
static Object torch_type(const char *name) {
    static const char *const OTHER_NAMES[][2] = {
        {"float", "float32"}, {"half", "float16"}, {"double", "float64"},           {"int", "int32"},
        {"long", "int64"},    {"bool", "int1"},    {"float8_e4m3fn", "float8e4nv"}, {"float8_e5m2", "float8e5"},
    };
    bool is_tritons_only = strcmp(name, "int1") == 0 || strcmp(name, "void") == 0 || strncmp(name, "float8e", 7) == 0;
    Object type = is_tritons_only ? UNBOUND : named_type(name);
    for (int i = 0; i < COUNT_OF(OTHER_NAMES); i++)
        if (strcmp(name, OTHER_NAMES[i][0]) == 0)
            type = named_type(OTHER_NAMES[i][1]);
    type.is_torch = true;
    return type;
}

static Object find_in_builtins(Reader *r, const char *name) {
    Object found = find_builtin(PYTHON_BUILTINS, name);
    if (!found.kind && strcmp(name, "count") != 0)
        found = find_builtin(ITERATOR_BUILTINS, name);
    if (!found.kind && strcmp(name, "super") == 0)
        found = find_builtin(CLASS_BUILTINS, name);
    const Class *exception = found.kind ? NULL : exception_class(r, name);
    return exception ? make_class(exception) : found;
}

static Object find_in_language(Reader *r, const char *name) {
    Object found = named_type(name);
    for (int i = 0; !found.kind && i < COUNT_OF(LANGUAGE_TABLES); i++)
        found = find_builtin(LANGUAGE_TABLES[i].rows, name);
    if (!found.kind)
        found = prelude_function(r, PRELUDE_LANGUAGE, *name == '_' ? "_private" : "", name);
    if (!found.kind && (strcmp(name, "tuple") == 0 || strcmp(name, "slice") == 0))
        found = find_builtin(PYTHON_BUILTINS, name);
    return found.kind || *name == '_' ? found : find_constant(r, name);
}

Object library_attribute(Reader *r, const Library *library, const char *name) {
    if (library->kind == LIBRARY_LANGUAGE)
        return *library->prefix && !is_listed(LANGUAGE_MATH, name, strlen(name)) ? UNBOUND : find_in_language(r, name);
    if (library->kind == LIBRARY_LIBDEVICE)
        return libdevice_function(r, name);
    const char *full = job_format(r->job, "%s%s", library->prefix, name);
    Object found = library->kind == LIBRARY_PYTHON ? find_in_builtins(r, name) : UNBOUND;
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
    return module_global(r, r->language, name);
}

Object python_builtin(Reader *r, const char *name) {
    return module_global(r, r->python, name);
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
    if (library->kind == LIBRARY_LANGUAGE && *library->prefix) {
        for (const char *name = LANGUAGE_MATH + 1; *name; name = strchr(name, ' ') + 1)
            suggestion_consider(suggestion, job_format(r->job, "%.*s", (int)strcspn(name, " "), name));
        return;
    }
    for (int i = 0; library->kind == LIBRARY_LANGUAGE && i < COUNT_OF(LANGUAGE_TABLES); i++)
        suggest_from_table(LANGUAGE_TABLES[i].rows, suggestion);
    if (library->kind == LIBRARY_LANGUAGE)
        suggest_from_types(suggestion, false);
    if (library->kind == LIBRARY_PYTHON)
        suggest_from_table(PYTHON_BUILTINS, suggestion);
    for (const Builtin *builtin = HOST_BUILTINS; builtin->name; builtin++)
        if (is_listed(library->names, builtin->module, strlen(builtin->module)))
            suggestion_consider(suggestion, builtin->name);
    bool is_for_kernels = library->kind == LIBRARY_LANGUAGE || library->kind == LIBRARY_KERNEL;
    suggest_from_prelude(r, is_for_kernels ? PRELUDE_LANGUAGE : PRELUDE_HOST,
                         library->kind == LIBRARY_LANGUAGE ? "" : library->prefix, suggestion);
}

void catalogue_language_tables(Catalogue *catalogue) {
    for (int i = 0; i < COUNT_OF(LANGUAGE_TABLES); i++)
        for (const Builtin *row = LANGUAGE_TABLES[i].rows; row->name; row++)
            catalogue_add_row(catalogue, row, LANGUAGE_TABLES[i].group);
}
