// Those of Python's builtins that cannot be written in Python. The rest are in prelude/python.tile.
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

static Object length(Reader *r, const Call *call) {
    Object object = argument(call, "object");
    if (is_unknown(object))
        return join_unknowns(r, object, NONE);
    if (is_tensor(object))
        fail(r, "`len` does not apply to %s; use `.shape[0]` or `.numel`", describe(r, object));
    Object own = call_special(r, object, "__len__", NULL, 0);
    if (!own.kind && object.kind == OBJECT_RECORD)
        fail(r, "`len` does not apply to %s", describe(r, object));
    if (own.kind)
        return own;
    return make_integer(object.kind == OBJECT_DICT ? object.sequence->count / 2 : items_of(r, object)->count);
}

static Object range(Reader *r, const Call *call) {
    return make_range(r, argument(call, "start"), argument(call, "stop"), argument(call, "step"), false);
}

// The builtin's one optional argument, or `absent`.
static Object optional(Reader *r, Object given, Object absent) {
    if (given.sequence->count > 1)
        fail(r, "`%s` takes at most one positional argument", called_title(r));
    return given.sequence->count ? given.sequence->items[0] : absent;
}

static _Noreturn void fail_to_read(Reader *r, Object string) {
    for (const char *at = string.string; *at; at++)
        if (*at & 0x80 || (*at >= 0x1C && *at <= 0x1F))
            fail(r, "only ASCII is supported in a number, not %s", describe(r, string));
    raise_exception(r, "ValueError", "%s is not a number that `%s` reads", describe(r, string), called_title(r));
}

// Without the space around it, and the underscores between its digits.
static char *bare_number(Reader *r, Object string, int (*is_digit)(int)) {
    static const char SPACE[] = " \t\n\r\f\v";
    const char *start = string.string + strspn(string.string, SPACE);
    size_t length = strcspn(start, SPACE);
    if (start[length + strspn(start + length, SPACE)])
        fail_to_read(r, string);
    char *bare = (char *)make_text(r, start, length).string, *end = bare;
    for (size_t i = 0; i < length; i++)
        if (start[i] != '_' || !i || !is_digit((unsigned char)start[i - 1]) || !is_digit((unsigned char)start[i + 1]))
            *end++ = start[i];
    *end = 0;
    return bare;
}

static Object read_integer(Reader *r, Object string, int base) {
    const char *text = bare_number(r, string, isalnum), *at = text + (*text == '-' || *text == '+');
    int letter = base == 16 ? 'x' : base == 8 ? 'o' : base == 2 ? 'b' : -1;
    at += *at == '0' && tolower((unsigned char)at[1]) == letter ? 2 : 0;
    if (!*at)
        fail_to_read(r, string);
    Object value = make_integer(0);
    for (; *at; at++) {
        int digit = isdigit((unsigned char)*at)   ? *at - '0'
                    : isalpha((unsigned char)*at) ? (*at | 0x20) - 'a' + 10
                                                  : base;
        if (digit >= base)
            fail_to_read(r, string);
        value = apply_binary(r, OPERATOR_ADD, apply_binary(r, OPERATOR_MUL, value, make_integer(base)),
                             make_integer(digit));
    }
    return *text == '-' ? apply_unary(r, OPERATOR_SUB, value) : value;
}

// The host's locale must not change what a point means.
static Object read_float(Reader *r, Object string) {
    char *text = bare_number(r, string, isdigit), *end = NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        job_fail(r->job, STATUS_NO_MEMORY, "out of memory");
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    if (*end || !*text || strpbrk(text, "xX("))
        fail_to_read(r, string);
    return make_float(value);
}

static Object need_number(Reader *r, Object object) {
    if (is_tensor(object))
        fail(r, "`%s` takes a compile-time value, not %s; convert with `.to(tl.%s32)`", called_title(r),
             describe(r, object), called_title(r));
    if (is_none(object))
        raise_exception(r, "TypeError", "`%s` needs a number or a string, not None", called_title(r));
    if (!is_number(object))
        fail_argument(r, "x", "a number or a string", object);
    return object;
}

static Object to_integer(Reader *r, const Call *call) {
    Object positional = argument(call, "x");
    const Sequence *given = positional.sequence;
    Object base = given->count == 2 ? given->items[1] : argument(call, "base");
    Object x = constant_of(given->count == 2 ? given->items[0] : optional(r, positional, make_integer(0)));
    int64_t radix = is_none(base) ? 10 : need_integer(r, base, "base");
    if (radix < 2 || radix > 36 || (!is_none(base) && x.kind != OBJECT_STRING))
        fail_argument(r, "base", "2 to 36, with a string,", base);
    if (x.kind == OBJECT_STRING)
        return read_integer(r, x, (int)radix);
    if (is_integer(need_number(r, x)))
        return make_integer(x.integer);
    if (!(fabs(x.real) < 0x1p127))
        fail(r, "%s is past the limit of 128 bits for an integer constant", describe(r, x));
    return make_integer((__int128)x.real);
}

static Object to_float(Reader *r, const Call *call) {
    Object x = constant_of(optional(r, argument(call, "x"), make_integer(0)));
    return x.kind == OBJECT_STRING ? read_float(r, x) : make_float(real_of(need_number(r, x)));
}

static Object to_bool(Reader *r, const Call *call) {
    Object x = argument(call, "x");
    if (is_tensor(constant_of(x)) && r->now.frame->is_jit)
        return make_tensor(cast_to(r, x.tensor, DTYPE_I1));
    return make_bool(truth_of(r, x));
}

static Object to_string(Reader *r, const Call *call) {
    return make_string(python_text(r, constant_of(argument(call, "object")), false));
}

static Object to_repr(Reader *r, const Call *call) {
    return make_string(python_text(r, constant_of(argument(call, "object")), true));
}

static Object format(Reader *r, const Call *call) {
    return make_string(
        spell_formatted(r, argument(call, "value"),
                        is_none(argument(call, "format_spec")) ? "" : string_argument(r, call, "format_spec")));
}

static Object to_sequence(Reader *r, const Call *call) {
    Object iterable = argument(call, "iterable");
    Object source = optional(r, iterable, iterable);
    if (is_unknown(source) || (source.kind == OBJECT_RANGE && find_within(r, source, OBJECT_UNKNOWN).kind))
        return join_unknowns(r, find_within(r, source, OBJECT_UNKNOWN), NONE);
    ObjectKind kind = r->now.frame->is_jit ? OBJECT_TUPLE : (ObjectKind)call->builtin->variant;
    const Sequence *items = items_of(r, source);
    Object made = make_sequence(r, kind, items->items, items->count);
    return (int)kind == call->builtin->variant ? made : as_kernel_list(made);
}

static Object to_dict(Reader *r, const Call *call) {
    Object mapping = argument(call, "mapping"), entries = argument(call, "entries");
    Object source = optional(r, mapping, mapping);
    if (is_unknown(source))
        return join_unknowns(r, source, NONE);
    const Sequence *pairs = source.kind == OBJECT_DICT ? &(Sequence){0} : items_of(r, source);
    Object dict = source.kind == OBJECT_DICT ? copy_sequence(r, source) : make_sequence(r, OBJECT_DICT, NULL, 0);
    for (int i = 0; i < pairs->count; i++) {
        const Sequence *pair = items_of(r, pairs->items[i]);
        if (pair->count != 2)
            fail(r, "a dict is made from pairs, not from %s", describe(r, pairs->items[i]));
        dict_store(r, dict, pair->items[0], pair->items[1]);
    }
    for (int i = 0; i < entries.sequence->count; i += 2)
        dict_store(r, dict, entries.sequence->items[i], entries.sequence->items[i + 1]);
    return dict;
}

static Object slice(Reader *r, const Call *call) {
    Object start = argument(call, "start");
    const Sequence *rest = argument(call, "rest").sequence;
    if (!rest->count)
        return make_sequence(r, OBJECT_SLICE, (Object[]){NONE, start, NONE}, 3);
    return make_sequence(r, OBJECT_SLICE, (Object[]){start, rest->items[0], rest->count > 1 ? rest->items[1] : NONE},
                         3);
}

// The name of the builtin that stands for an object's class.
static const char *class_name(Object object) {
    static const char *const NAMES[OBJECT_EXPIRED + 1] = {
        [OBJECT_BOOL] = "bool",   [OBJECT_INTEGER] = "int", [OBJECT_FLOAT] = "float",   [OBJECT_STRING] = "str",
        [OBJECT_TYPE] = "dtype",  [OBJECT_TUPLE] = "tuple", [OBJECT_LIST] = "list",     [OBJECT_DICT] = "dict",
        [OBJECT_SLICE] = "slice", [OBJECT_RANGE] = "range", [OBJECT_TENSOR] = "tensor", [OBJECT_CLASS] = "type",
    };
    if (object.is_wrapped || object.is_torch)
        return object.is_wrapped ? "constexpr" : "";
    if (is_jit_function(object))
        return object.routine->decorations ? "" : "JITFunction";
    if (object.kind == OBJECT_RECORD)
        return object.sequence->class               ? ""
               : is_record(object, "buffer")        ? "Tensor"
               : is_record(object, "block_pointer") ? "tensor"
                                                    : object.sequence->record;
    return NAMES[object.kind] ? NAMES[object.kind] : "";
}

static const Class *own_class(const Reader *r, Object object) {
    object = object.member ? r->members.items[object.member - 1] : object;
    return has_sequence(object) && !object.is_wrapped ? object.sequence->class : NULL;
}

static bool is_instance(Reader *r, Object object, Object class) {
    if (class.kind == OBJECT_HOST) // the host was not asked, so the object is one that only kernels have
        return false;
    if (class.kind == OBJECT_CLASS)
        return is_subclass(own_class(r, object), class.class) || class.class == base_class("_builtins_object").class;
    // The prelude's functions stand for the classes of sets and iterators, which are not told apart.
    bool is_vague = is_record(object, "set") || is_record(object, "iterator");
    if (class.kind == OBJECT_FUNCTION && class.routine->scope->file->is_prelude && !is_vague &&
        object.kind != OBJECT_FUNCTION)
        return false;
    if (is_vague && is_builtin_named(class, "zip"))
        fail(r, "the class of an iterator is not known");
    if (class.kind != OBJECT_BUILTIN)
        fail_argument(r, "class", "a class such as `int` or `tl.tensor`", class);
    // To Triton, an argument that equals 1 is a constant. In a function that it runs itself, every constant is wrapped.
    if (object.kind == OBJECT_TYPE && is_builtin_named(class, "constexpr_type"))
        return object.is_fixed;
    if (r->now.frame->serves_kernel && is_builtin_named(class, "constexpr"))
        return !is_tensor(object) && !is_compound(object);
    if (object.kind == OBJECT_TYPE && is_builtin_named(class, "pointer_type"))
        return dtype_is_pointer(object.type.element) && !object.type.shape;
    if (object.kind == OBJECT_TYPE && is_builtin_named(class, "block_type"))
        return object.type.shape != NULL;
    return is_builtin_named(class, class_name(object)) ||
           (object.kind == OBJECT_BOOL && !object.is_wrapped && is_builtin_named(class, "int"));
}

static Object instance_test(Reader *r, const Call *call) {
    Object object = argument(call, "object"), class = argument(call, "class");
    // A scalar that is known by its type alone is at least no buffer.
    if (is_unknown(object) && object.unknown->is_present && is_builtin_named(class, "Tensor"))
        return make_bool(false);
    Object unknown = is_unknown(object) ? object : find_within(r, class, OBJECT_UNKNOWN);
    if (unknown.kind)
        return join_unknowns(r, unknown, NONE);
    const Sequence *classes = one_or_many(r, class);
    for (int i = 0; i < classes->count; i++)
        if (is_instance(r, object, classes->items[i]))
            return make_bool(true);
    return make_bool(false);
}

static Object class_of(Reader *r, const Call *call) {
    Object object = argument(call, "object");
    if (own_class(r, object))
        return make_class(own_class(r, object));
    Object class =
        object.kind == OBJECT_CLASS || is_record(object, "set") ? UNBOUND : python_builtin(r, class_name(object));
    class = class.kind ? class : language_attribute(r, class_name(object));
    if (!class.kind)
        fail(r, "`type` is not supported on %s", describe(r, object));
    return class;
}

static bool is_bound_in(Object object, const char *name) {
    if (object.kind != OBJECT_MODULE)
        return has_sequence(object) && field_slot(object, name);
    const Frame *globals = object.module->globals;
    return globals && find_variable(globals, name) && !globals->spoilt.kind;
}

typedef struct Probe {
    Object object, found;
    const char *name;
} Probe;

static void run_probe(Reader *r, void *data) {
    Probe *probe = data;
    r->now.probes = true;
    probe->found = find_attribute(r, probe->object, probe->name);
}

// The attribute; unbound if Python would not find it either; and if that is not known, an unknown that is missing.
static Object probe_attribute(Reader *r, Object object, const char *name) {
    Probe probe = {object, UNBOUND, name};
    const char *fault = attempt(r, run_probe, &probe);
    if (fault && fault == r->exception && is_subclass(r->raised, exception_class(r, "AttributeError")))
        return UNBOUND;
    if (fault)
        fail_again(r, fault);
    Object found = probe.found;
    // Any constant stands for its own `value`, since it may be a tl.constexpr.
    bool is_stand_in = strcmp(name, "value") == 0 && !object.is_wrapped && !object.member && follows_python(r) &&
                       objects_identical(r, found, object);
    if (is_stand_in || (!found.kind && surely_lacks(r, object, name)))
        return UNBOUND;
    bool may_lack = !found.kind || (is_unknown(found) && (found.unknown->is_missing ||
                                                          (!found.unknown->is_present && !is_bound_in(object, name))));
    if (!may_lack)
        return found;
    Unknown maybe = *(found.kind ? found
                                 : make_unknown(r, job_format(r->job, "only the host knows whether %s has `%s`",
                                                              describe(r, object), name)))
                         .unknown;
    maybe.is_missing = true;
    return wrap_unknown(r, maybe);
}

static Object has_attribute(Reader *r, const Call *call) {
    Object object = argument(call, "object"), name = argument(call, "name");
    if (is_unknown(object) || is_unknown(name))
        return join_unknowns(r, object, name);
    Object found = probe_attribute(r, object, need_string(r, name, "name"));
    return is_unknown(found) && found.unknown->is_missing ? join_unknowns(r, found, NONE) : make_bool(found.kind);
}

static Object attribute_by_name(Reader *r, const Call *call) {
    Object object = argument(call, "object"), name = argument(call, "name"), defaults = argument(call, "default");
    if (is_unknown(object) || is_unknown(name))
        return join_unknowns(r, object, name);
    if (!defaults.sequence->count)
        return get_attribute(r, object, need_string(r, name, "name"));
    Object found = probe_attribute(r, object, need_string(r, name, "name"));
    if (is_unknown(found) && found.unknown->is_missing)
        return join_unknowns(r, found, defaults);
    return found.kind ? found : defaults.sequence->items[0];
}

static Object set_attribute(Reader *r, const Call *call) {
    Object name = argument(call, "name");
    if (is_unknown(name))
        fail_for_unknown(r, name);
    store_attribute(r, argument(call, "object"), string_argument(r, call, "name"), argument(call, "value"));
    return NONE;
}

static Object is_callable(Reader *r, const Call *call) {
    Object object = argument(call, "object");
    ObjectKind kind = object.kind;
    if (kind == OBJECT_RECORD || object.is_wrapped || object.is_defined)
        fail(r, "only the host knows whether %s can be called", describe(r, object));
    return make_bool(kind == OBJECT_FUNCTION || kind == OBJECT_BUILTIN || kind == OBJECT_METHOD ||
                     kind == OBJECT_CLASS);
}

static Object globals(Reader *r, const Call *call) {
    static const char *const FIELDS[] = {"module"};
    (void)call;
    return make_record(r, "namespace", FIELDS, &(Object){.kind = OBJECT_MODULE, .module = r->now.frame->module}, 1);
}

static Object extreme(Reader *r, const Call *call) {
    Object values = argument(call, "values"), key_function = argument(call, "key"),
           fallback = argument(call, "default");
    Operator op = (Operator)call->builtin->variant;
    Object source = values.sequence->count == 1 ? values.sequence->items[0] : values;
    // With no key, no two members of a set tie.
    const Sequence *items =
        items_of(r, is_record(source, "set") && is_none(key_function) ? record_field(source, "_keys") : source);
    if (!items->count && is_none(fallback))
        fail(r, "`%s` needs at least one value", called_title(r));
    Object best = fallback, best_key = NONE;
    for (int i = 0; i < items->count; i++) {
        Object item = items->items[i], key = is_none(key_function) ? item : call_with(r, key_function, &item, 1);
        if (i && (is_tensor(item) || is_tensor(best))) {
            Object function = language_attribute(r, op == OPERATOR_LT ? "minimum" : "maximum");
            best = call_with(r, function, (Object[]){best, item, argument(call, "propagate_nan")}, 3);
        } else if (!i || truth_of(r, apply_binary(r, op, key, best_key))) {
            best = item;
            best_key = key;
        }
    }
    return best;
}

static Object absolute(Reader *r, const Call *call) {
    Object x = argument(call, "x");
    if (is_tensor(x))
        return call_with(r, language_attribute(r, "abs"), &x, 1);
    if (x.kind == OBJECT_FLOAT)
        return make_float(fabs(x.real));
    return apply_unary(r, is_integer(x) && x.integer >= 0 ? OPERATOR_ADD : OPERATOR_SUB, x);
}

// Host code's printing is dropped.
static Object print(Reader *r, const Call *call) {
    if (!r->now.frame->is_jit)
        return NONE;
    const Sequence *values = argument(call, "values").sequence;
    return call_with(r, language_attribute(r, "device_print"), values->items, values->count);
}

const Builtin PYTHON_BUILTINS[] = {
    {"", "len", "object", length, TAKES_UNKNOWN, 0},
    {"", "range", "start stop= step=", range, TAKES_UNKNOWN, 0},
    {"", "int", "*x base=", to_integer, 0, 0},
    {"", "float", "*x", to_float, 0, 0},
    {"", "bool", "x=", to_bool, 0, 0},
    {"", "str", "object", to_string, 0, 0},
    {"", "repr", "object", to_repr, 0, 0},
    {"", "format", "value format_spec=", format, 0, 0},
    {"", "tuple", "*iterable", to_sequence, TAKES_UNKNOWN, OBJECT_TUPLE},
    {"", "list", "*iterable", to_sequence, TAKES_UNKNOWN, OBJECT_LIST},
    {"", "dict", "*mapping **entries", to_dict, TAKES_UNKNOWN, 0},
    {"", "slice", "start *rest", slice, 0, 0},
    {"", "isinstance", "object class", instance_test, TAKES_UNKNOWN, 0},
    {"", "type", "object", class_of, 0, 0},
    {"", "getattr", "object name *default", attribute_by_name, TAKES_UNKNOWN, 0},
    {"", "hasattr", "object name", has_attribute, TAKES_UNKNOWN, 0},
    {"", "setattr", "object name value", set_attribute, TAKES_UNKNOWN, 0},
    {"", "callable", "object", is_callable, 0, 0},
    {"", "globals", "", globals, 0, 0},
    {"", "min", "*values key= default= propagate_nan=", extreme, 0, OPERATOR_LT},
    {"", "max", "*values key= default= propagate_nan=", extreme, 0, OPERATOR_GT},
    {"", "abs", "x", absolute, 0, 0},
    {"", "print", "*values **options", print, TAKES_UNKNOWN, 0},
    {0},
};
