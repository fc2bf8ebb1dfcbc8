// The builtins of modules other than the language, and the natives on which the prelude builds.
#include <ctype.h>
#include <math.h>

#include "compiler/frontend/tensors.h"
#include "compiler/passes/passes.h"

static const char *const OPTIONS[] = {"options"};

static Object jit(Reader *r, const Object *a) {
    Object decorator = make_record(r, "jit", OPTIONS, &a[1], 1);
    return is_none(a[0]) ? decorator : apply_decorator(r, decorator, a[0]);
}

static Object launch(Reader *r, const Object *a) {
    return make_record(r, "launch", OPTIONS, a, 1);
}

static Object autotune(Reader *r, const Object *a) {
    static const char *const FIELDS[] = {"configs",       "key",      "prune_configs_by", "reset_to_zero",
                                         "restore_value", "pre_hook", "post_hook",        "options"};
    return make_record(r, "autotune", FIELDS, a, COUNT_OF(FIELDS));
}

static Object heuristics(Reader *r, const Object *a) {
    static const char *const FIELDS[] = {"values"};
    return make_record(r, "heuristics", FIELDS, a, 1);
}

static Object configuration(Reader *r, const Object *a) {
    static const char *const FIELDS[] = {"kwargs",  "num_warps", "num_stages", "num_ctas",
                                         "maxnreg", "pre_hook",  "ir_override"};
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
    double result = FUNCTIONS[r->now.builtin->variant](real_of(x));
    if ((isnan(result) && !isnan(real_of(x))) || (isinf(result) && isfinite(real_of(x))))
        raise_exception(r, result > 0 ? "OverflowError" : "ValueError", "`%s` has no float for %s", called_title(r),
                        describe(r, x));
    return make_float(result);
}

static const char *need_module_name(Reader *r, Object name) {
    const char *text = need_string(r, name, "name");
    if (*text == '.' || strchr(text, '/'))
        fail_argument(r, "name", "a module's full name", name);
    return text;
}

static Object import_by_name(Reader *r, const Object *a) {
    return run_import(r, need_module_name(r, a[0]));
}

// The host may have modules that are not found here.
static Object has_module(Reader *r, const Object *a) {
    const char *name = need_module_name(r, a[0]);
    Presence presence = unread_module_presence(name);
    Object module = import_module(r, name);
    if (presence == PRESENCE_CERTAIN || (module.kind == OBJECT_MODULE && presence != PRESENCE_POSSIBLE))
        return make_bool(true);
    return make_unknown(r, job_format(r->job, "only the host knows whether it has `%s`", name));
}

static Object loaded_module(Reader *r, const Object *a) {
    Object module = import_module(r, need_module_name(r, a[0]));
    if (module.kind == OBJECT_MODULE && module.module->globals && !module.module->library)
        return module;
    return join_unknowns(r, make_unknown(r, "only the host knows which modules it has imported"), module);
}

#define MATH(name, index) {"math", name, "x", math_function, 0, index}
const Builtin HOST_BUILTINS[] = {
    {"triton", "jit", "fn= **options", jit, TAKES_UNKNOWN, 0},
    {"tilec", "jit", "fn= **options", jit, TAKES_UNKNOWN, 0},
    {"tilec", "launch", "**options", launch, TAKES_UNKNOWN, 0},
    {"tilec", "grid_sync", "", plain_effect, BUILDS_IR, OP_GRID_SYNC},
    {"triton", "autotune",
     "configs key= prune_configs_by= reset_to_zero= restore_value= pre_hook= post_hook= **options", autotune,
     TAKES_UNKNOWN, 0},
    {"triton", "heuristics", "values", heuristics, TAKES_UNKNOWN, 0},
    {"triton", "Config", "kwargs num_warps= num_stages= num_ctas= maxnreg= pre_hook= ir_override=", configuration,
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
    return a[0].kind == OBJECT_RECORD && !a[0].sequence->class ? make_string(a[0].sequence->record) : NONE;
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

static Object target_warps(Reader *r, const Object *a) {
    (void)a;
    const Function *function = r->builder.function;
    return function ? make_integer(function->target.num_warps) : make_unknown(r, "only a kernel has warps");
}

static Object target_fact(Reader *r, const Object *a) {
    (void)a;
    Target target = {.sm = r->options.sm};
    if (!target.sm)
        return make_unknown(r, "it depends on the target, which is not chosen until a kernel is compiled");
    return make_integer(r->now.builtin->variant ? target_shared_limit(&target) : target.sm);
}

// `name` is what -D calls it.
static Object host_fact(Reader *r, const Object *a) {
    Object given = find_define(r, NULL, a[0].string);
    Unknown fact =
        *make_unread(r, a[0].string, job_format(r->job, "only the host knows `%s`", a[0].string), false).unknown;
    fact.dotted = NULL;
    fact.is_positive = truth_of(r, a[1]);
    return given.kind ? given : wrap_unknown(r, fact);
}

static Object is_known(Reader *r, const Object *a) {
    return make_bool(!find_within(r, a[0], OBJECT_UNKNOWN).kind);
}

static Object get_variable(Reader *r, const Object *a) {
    const Variable *variable = environment_variable(r, need_string(r, a[0], "key"));
    return as_it_was(r, variable->value, variable->meddled);
}

static Object put_variable(Reader *r, const Object *a) {
    if (is_unknown(a[0]))
        fail_for_unknown(r, a[0]);
    set_variable(r, environment_variable(r, need_string(r, a[0], "key")), a[1]);
    return NONE;
}

// Keeps a cached function's result under `key`, which is None if it is not known. A call that the host may not have
// made is kept apart, and so is one that an earlier entry may have answered: a later result must agree with those.
static Object remember(Reader *r, const Object *a) {
    Object sure = record_field(a[0], "sure"), doubtful = record_field(a[0], "doubtful"), key = a[1], value = a[3];
    Object cause = make_unknown(r, "only the host knows which call filled the cache");
    if (is_none(key))
        return is_unknown(value) || (!sure.sequence->count && !has_sequence(value)) ? value
                                                                                    : join_unknowns(r, cause, value);
    Object earlier[] = {dict_find(r, doubtful, key), dict_find(r, sure, key)};
    for (int i = 0; i < COUNT_OF(earlier); i++)
        value = earlier[i].kind ? merge_values(r, is_unknown(value) ? value : cause, NULL, earlier[i], value) : value;
    if (!r->now.running)
        return value;
    dict_store(r, doubt_over(r, sure.sequence->origin, NULL).kind ? doubtful : sure, key, value);
    dict_store(r, record_field(a[0], "types"), key, a[2]);
    return value;
}

static Object plain_type(Reader *r, const Object *a) {
    (void)r;
    return (Object){.kind = OBJECT_TYPE, .type = a[0].type};
}

static Object list_append(Reader *r, const Object *a) {
    if (is_unknown(a[0]))
        return call_unknown(r, a[0], (Arguments){a + 1, NULL, 1});
    if (r->now.frame->is_jit)
        fail(r, "a list cannot be changed in a kernel; make a longer tuple with `+`");
    may_change(r, a[0]);
    sequence_add(r, a[0], a[1]);
    return NONE;
}

// Gives a list or dict the content of another.
static Object replace_content(Reader *r, const Object *a) {
    if (is_unknown(a[0]) || is_unknown(a[1]))
        fail_for_unknown(r, is_unknown(a[0]) ? a[0] : a[1]);
    may_change(r, a[0]);
    Sequence *sequence = a[0].sequence, *content = copy_sequence(r, a[1]).sequence;
    sequence->items = content->items;
    sequence->count = content->count;
    sequence->capacity = content->capacity;
    sequence->index = content->index;
    return NONE;
}

// Which other characters are letters, digits or space is a matter of Unicode's tables.
static Object only_ascii(Reader *r, const Object *a) {
    for (const char *at = need_string(r, a[0], "self"); *at; at++)
        if (*at & 0x80 || (*at >= 0x1C && *at <= 0x1F))
            fail(r, "this method is supported only on ASCII text, not on %s", describe(r, a[0]));
    return a[0];
}

static Object string_join(Reader *r, const Object *a) {
    return join_strings(r, a[0].string, items_of(r, a[1]));
}

static Object change_case(Reader *r, const Object *a) {
    char *text = (char *)make_text(r, only_ascii(r, a).string, strlen(a[0].string)).string;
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
    if (!separator)
        only_ascii(r, a);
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
    {"", "await_prerequisites", "", plain_effect, BUILDS_IR, OP_AWAIT_PREREQUISITES},
    {"", "launch_dependents", "", plain_effect, BUILDS_IR, OP_LAUNCH_DEPENDENTS},
    {"", "target_sm", "", target_fact, 0, false},
    {"", "target_shared_bytes", "", target_fact, 0, true},
    {"", "target_warps", "", target_warps, 0, 0},
    {"", "host_fact", "name is_positive=", host_fact, 0, 0},
    {"", "is_known", "object", is_known, TAKES_UNKNOWN, 0},
    {"", "get_variable", "key", get_variable, 0, 0},
    {"", "put_variable", "key value", put_variable, TAKES_UNKNOWN, 0},
    {"", "remember", "memo key types value", remember, TAKES_UNKNOWN, 0},
    {"", "plain_type", "type", plain_type, 0, 0},
    {"", "has_module", "name", has_module, 0, 0},
    {"", "loaded_module", "name", loaded_module, 0, 0},
    {"", "only_ascii", "text", only_ascii, 0, 0},
    {"", "floor", "x", math_function, 0, 9},
    {"", "ceil", "x", math_function, 0, 10},
    {"", "rint", "x", math_function, 0, 11},
    {"", "log", "x", math_function, 0, 12},
    {"", "replace_content", "container content", replace_content, TAKES_UNKNOWN, 0},
    {"", "list_append", "self item", list_append, TAKES_UNKNOWN, 0},
    {"", "str_join", "self iterable", string_join, 0, 0},
    {"", "str_split", "self sep= maxsplit=", string_split, 0, 0},
    {"", "str_lower", "self", change_case, 0, false},
    {"", "str_upper", "self", change_case, 0, true},
    {0},
};
