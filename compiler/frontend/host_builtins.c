// The builtins of modules other than the language, and the natives on which the prelude builds.
#include <ctype.h>
#include <math.h>

#include "compiler/frontend/tensors.h"

static const char *const OPTIONS[] = {"options"};

static Object jit(Reader *r, const Object *a) {
    Object decorator = make_record(r, "jit", OPTIONS, &a[1], 1);
    return is_none(a[0]) ? decorator : apply_decorator(r, decorator, a[0]);
}

static Object launch(Reader *r, const Object *a) {
    return make_record(r, "launch", OPTIONS, a, 1);
}

static Object autotune(Reader *r, const Object *a) {
    static const char *const FIELDS[] = {"configs", "key", "prune_configs_by"};
    return make_record(r, "autotune", FIELDS, a, COUNT_OF(FIELDS));
}

static Object heuristics(Reader *r, const Object *a) {
    static const char *const FIELDS[] = {"values"};
    return make_record(r, "heuristics", FIELDS, a, 1);
}

static Object configuration(Reader *r, const Object *a) {
    static const char *const FIELDS[] = {"kwargs", "num_warps", "num_stages", "num_ctas", "maxnreg", "pre_hook"};
    static const int DEFAULTS[] = {0, 4, 3, 1};
    Object record = make_record(r, "Config", FIELDS, a, COUNT_OF(FIELDS));
    for (int i = 1; i < COUNT_OF(DEFAULTS); i++)
        record.sequence->items[i] = is_none(a[i]) ? make_integer(DEFAULTS[i]) : a[i];
    return record;
}

static Object math_function(Reader *r, const Object *a) {
    static double (*const FUNCTIONS[])(double) = {sqrt, exp, log2,  log10, sin,  cos, tan,
                                                  tanh, erf, floor, ceil,  rint, log};
    Object x = constant_of(a[0]);
    if (!is_number(x))
        fail_argument(r, "x", "a compile-time number", x);
    return make_float(FUNCTIONS[r->now.builtin->variant](real_of(x)));
}

static Object import_by_name(Reader *r, const Object *a) {
    const char *name = need_string(r, a[0], "name");
    Object module = strpbrk(name, "/") ? UNBOUND : import_module(r, name);
    if (!import_resolves(module))
        fail_in_python(r, "`%s` cannot be imported", name);
    return module;
}

static Object find_module(Reader *r, const Object *a) {
    const char *name = need_string(r, a[0], "name");
    Object module = import_module(r, strchr(name, '/') ? "" : name);
    return import_resolves(module) ? make_bool(true) : join_unknowns(r, module, NONE);
}

static Object named_tuple(Reader *r, const Object *a) {
    Class *class = NEW(r->job, Class);
    *class = (Class){.kind = CLASS_TUPLE, .name = need_string(r, a[0], "name")};
    class->members = make_frame(r, r->now.frame->module, NULL);
    const Sequence *fields = items_of(r, a[1]);
    for (int i = 0; i < fields->count; i++)
        PUSH(r->job, class->fields, need_string(r, fields->items[i], "field_names"));
    return (Object){.kind = OBJECT_CLASS, .class = class};
}

#define MATH(name, index) {"math", name, "x", math_function, 0, index}
const Builtin HOST_BUILTINS[] = {
    {"triton", "jit", "fn= **options", jit, TAKES_UNKNOWN, 0},
    {"tilec", "jit", "fn= **options", jit, TAKES_UNKNOWN, 0},
    {"tilec", "launch", "**options", launch, TAKES_UNKNOWN, 0},
    {"tilec", "grid_sync", "", plain_effect, BUILDS_IR, OP_GRID_SYNC},
    {"triton", "autotune", "configs key= prune_configs_by= *more **options", autotune, TAKES_UNKNOWN, 0},
    {"triton", "heuristics", "values", heuristics, TAKES_UNKNOWN, 0},
    {"triton", "Config", "kwargs num_warps= num_stages= num_ctas= maxnreg= pre_hook= **options", configuration,
     TAKES_UNKNOWN, 0},
    {"triton", "constexpr_function", "fn", first_argument, TAKES_UNKNOWN, 0},
    {"triton", "must_use_result", "fn", first_argument, TAKES_UNKNOWN, 0},
    {"triton", "JITFunction", "*arguments", only_a_class, 0, 0},
    {"torch", "Tensor", "*arguments", only_a_class, 0, 0},
    {"importlib", "import_module", "name", import_by_name, 0, 0},
    MATH("sqrt", 0),
    MATH("exp", 1),
    MATH("log2", 2),
    MATH("log10", 3),
    MATH("sin", 4),
    MATH("cos", 5),
    MATH("tan", 6),
    MATH("tanh", 7),
    MATH("erf", 8),
    {0},
};

static Object record(Reader *r, const Object *a) {
    const Sequence *entries = a[1].sequence;
    const char **fields = NEW_ARRAY(r->job, const char *, entries->count / 2);
    Object made = make_record(r, a[0].string, fields, NULL, entries->count / 2);
    for (int i = 0; i < entries->count; i += 2) {
        fields[i / 2] = entries->items[i].string;
        made.sequence->items[i / 2] = entries->items[i + 1];
    }
    return made;
}

static Object record_kind(Reader *r, const Object *a) {
    (void)r;
    return a[0].kind == OBJECT_RECORD ? make_string(a[0].sequence->record) : NONE;
}

static Object description(Reader *r, const Object *a) {
    return make_string(describe(r, a[0]));
}

static Object constant(Reader *r, const Object *a) {
    (void)r;
    return constant_of(a[0]);
}

static Object checked_shape(Reader *r, const Object *a) {
    Shape shape = need_shape(r, a[0], a[1].string);
    return shape_object(r, &shape);
}

static Object checked_axis(Reader *r, const Object *a) {
    return make_integer(need_axis(r, a[1], rank_of(need_tile(r, a[0], "input"))));
}

static Object checked_tensor(Reader *r, const Object *a) {
    return make_tensor(need_tensor(r, a[0], "input"));
}

static Object map_elements(Reader *r, const Object *a) {
    return call_elementwise(r, a[0], a[1].sequence->items, a[1].sequence->count);
}

static Object target_fact(Reader *r, const Object *a) {
    (void)a;
    const Function *function = r->builder.function;
    if (!function)
        return make_unknown(r, "the target is known only inside a kernel");
    return make_integer(r->now.builtin->variant ? function->target.num_warps : function->target.sm);
}

static Object list_append(Reader *r, const Object *a) {
    if (is_unknown(a[0]))
        return a[0];
    if (r->now.frame->is_jit)
        fail(r, "a list cannot be changed in a kernel; make a longer tuple with `+`");
    sequence_add(r, a[0], a[1]);
    return NONE;
}

// Gives a list or dict the content of another.
static Object replace_content(Reader *r, const Object *a) {
    if (is_unknown(a[1]))
        fail_for_unknown(r, a[1]);
    bool is_set = a[0].sequence->is_set;
    *a[0].sequence = *copy_sequence(r, a[1]).sequence;
    a[0].sequence->is_set = is_set;
    return NONE;
}

static Object as_set(Reader *r, const Object *a) {
    Object set = copy_sequence(r, a[0]);
    set.sequence->is_set = true;
    return set;
}

static Object string_join(Reader *r, const Object *a) {
    return join_strings(r, a[0].string, items_of(r, a[1]));
}

static Object change_case(Reader *r, const Object *a) {
    char *text = (char *)make_text(r, a[0].string, strlen(a[0].string)).string;
    bool raises = r->now.builtin->variant;
    for (char *at = text; *at; at++)
        if (*at >= (raises ? 'a' : 'A') && *at <= (raises ? 'z' : 'Z'))
            *at ^= 0x20;
    return make_string(text);
}

// Without a separator, splits at runs of white space.
static Object string_split(Reader *r, const Object *a) {
    static const char SPACE[] = " \t\n\r\f\v";
    const char *separator = is_none(a[1]) ? NULL : need_string(r, a[1], "sep"), *at = a[0].string;
    int64_t left = is_none(a[2]) ? -1 : need_integer(r, a[2], "maxsplit");
    if (separator && !*separator)
        fail_argument(r, "sep", "a string that is not empty", a[1]);
    Object parts = make_sequence(r, OBJECT_LIST, NULL, 0);
    while (separator || *(at += strspn(at, SPACE))) {
        const char *end = !left-- ? NULL : separator ? strstr(at, separator) : strpbrk(at, SPACE);
        sequence_add(r, parts, make_text(r, at, end ? (size_t)(end - at) : strlen(at)));
        if (!end)
            break;
        at = end + (separator ? strlen(separator) : 0);
    }
    return parts;
}

const Builtin NATIVE_BUILTINS[] = {
    {"", "record", "kind **fields", record, TAKES_UNKNOWN, 0},
    {"", "record_kind", "object", record_kind, TAKES_UNKNOWN, 0},
    {"", "describe", "object", description, TAKES_UNKNOWN, 0},
    {"", "constant", "object", constant, 0, 0},
    {"", "shape", "extents what", checked_shape, BUILDS_IR, 0},
    {"", "axis", "tile axis", checked_axis, BUILDS_IR, 0},
    {"", "tensor", "object", checked_tensor, BUILDS_IR, 0},
    {"", "map_elements", "function *tiles", map_elements, BUILDS_IR, 0},
    {"", "target_sm", "", target_fact, 0, false},
    {"", "target_warps", "", target_fact, 0, true},
    {"", "find_module", "name", find_module, 0, 0},
    {"", "named_tuple", "name fields", named_tuple, 0, 0},
    {"", "floor", "x", math_function, 0, 9},
    {"", "ceil", "x", math_function, 0, 10},
    {"", "rint", "x", math_function, 0, 11},
    {"", "log", "x", math_function, 0, 12},
    {"", "replace_content", "container content", replace_content, TAKES_UNKNOWN, 0},
    {"", "as_set", "items", as_set, 0, 0},
    {"", "list_append", "self item", list_append, TAKES_UNKNOWN, 0},
    {"", "str_join", "self iterable", string_join, 0, 0},
    {"", "str_split", "self sep= maxsplit=", string_split, 0, 0},
    {"", "str_lower", "self", change_case, 0, false},
    {"", "str_upper", "self", change_case, 0, true},
    {0},
};
