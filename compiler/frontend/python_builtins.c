// Those of Python's builtins that cannot be written in Python. The rest are in prelude/python.tile.
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "compiler/frontend/tensors.h"

static Object length(Reader *r, const Object *a) {
    if (is_unknown(a[0]))
        return join_unknowns(r, a[0], NONE);
    if (is_tensor(a[0]))
        fail(r, "`len` does not apply to %s; use `.shape[0]` or `.numel`", describe(r, a[0]));
    return make_integer(items_of(r, a[0])->count);
}

static Object range(Reader *r, const Object *a) {
    return make_range(r, a, false);
}

typedef struct Reading {
    const char *text;
    Object number;
} Reading;

static void read_literal(Reader *r, void *data) {
    Reading *reading = data;
    const Node *node = parse_lone_expression(r->job, source_decode(r->job, "", reading->text, strlen(reading->text)));
    if (node->kind == NODE_INTEGER || node->kind == NODE_FLOAT)
        reading->number = evaluate(r, node);
}

static Object read_number(Reader *r, Object string, bool allows_float) {
    const char *text = string.string + strspn(string.string, " \t\n");
    bool is_negative = *text == '-';
    text += *text == '-' || *text == '+';
    while (*text == '0' && isdigit((unsigned char)text[1]))
        text++;
    Reading reading = {text, UNBOUND};
    if (strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0 || strcasecmp(text, "nan") == 0)
        reading.number = make_float(tolower(*text) == 'n' ? NAN : INFINITY);
    else if (!strpbrk(text, "xXoObB(#"))
        attempt(r, read_literal, &reading);
    if (!reading.number.kind || (reading.number.kind == OBJECT_FLOAT && !allows_float))
        fail_in_python(r, "%s is not %s", describe(r, string), allows_float ? "a number" : "an integer");
    return is_negative ? apply_unary(r, OPERATOR_SUB, reading.number) : reading.number;
}

static Object need_number(Reader *r, Object object, bool allows_float) {
    object = is_none(object) ? make_integer(0) : constant_of(object);
    if (is_tensor(object))
        fail(r, "`%s` takes a compile-time value, not %s; convert with `.to(tl.%s32)`", called_title(r),
             describe(r, object), called_title(r));
    if (object.kind == OBJECT_STRING)
        return read_number(r, object, allows_float);
    if (!is_number(object))
        fail_argument(r, "x", "a number or a string", object);
    return object;
}

static Object to_integer(Reader *r, const Object *a) {
    Object number = need_number(r, a[0], false);
    if (is_integer(number))
        return make_integer(number.integer);
    if (!(fabs(number.real) < 0x1p127))
        fail(r, "%s is past the limit of 128 bits for an integer constant", describe(r, number));
    return make_integer((__int128)number.real);
}

static Object to_float(Reader *r, const Object *a) {
    return make_float(real_of(need_number(r, a[0], true)));
}

static Object to_bool(Reader *r, const Object *a) {
    if (is_tensor(constant_of(a[0])) && r->now.frame->is_jit)
        return make_tensor(cast_to(r, a[0].tensor, DTYPE_I1));
    return make_bool(truth_of(r, a[0]));
}

static Object to_string(Reader *r, const Object *a) {
    return make_string(r->now.builtin->variant ? spell_repr(r, constant_of(a[0])) : spell_str(r, constant_of(a[0])));
}

static Object format(Reader *r, const Object *a) {
    return make_string(spell_formatted(r, a[0], is_none(a[1]) ? "" : need_string(r, a[1], "format_spec")));
}

static Object to_sequence(Reader *r, const Object *a) {
    if (is_unknown(a[0]) || (a[0].kind == OBJECT_RANGE && find_within(r, a[0], OBJECT_UNKNOWN).kind))
        return join_unknowns(r, find_within(r, a[0], OBJECT_UNKNOWN), NONE);
    const Sequence *items = is_none(a[0]) ? &(Sequence){0} : items_of(r, a[0]);
    ObjectKind kind = r->now.frame->is_jit ? OBJECT_TUPLE : (ObjectKind)r->now.builtin->variant;
    return make_sequence(r, kind, items->items, items->count);
}

static Object to_dict(Reader *r, const Object *a) {
    if (is_unknown(a[0]))
        return join_unknowns(r, a[0], NONE);
    Object dict = a[0].kind == OBJECT_DICT ? copy_sequence(r, a[0]) : make_sequence(r, OBJECT_DICT, NULL, 0);
    const Sequence *pairs = is_none(a[0]) || a[0].kind == OBJECT_DICT ? &(Sequence){0} : items_of(r, a[0]);
    for (int i = 0; i < pairs->count; i++)
        dict_store(r, dict, get_item(r, pairs->items[i], make_integer(0)),
                   get_item(r, pairs->items[i], make_integer(1)));
    for (int i = 0; i < a[1].sequence->count; i += 2)
        dict_store(r, dict, a[1].sequence->items[i], a[1].sequence->items[i + 1]);
    return dict;
}

static Object slice(Reader *r, const Object *a) {
    return make_sequence(r, OBJECT_SLICE, is_none(a[1]) ? (Object[]){NONE, a[0], a[2]} : a, 3);
}

// The name of the builtin that stands for an object's class.
static const char *class_name(Object object) {
    static const char *const NAMES[OBJECT_EXPIRED + 1] = {
        [OBJECT_BOOL] = "bool",   [OBJECT_INTEGER] = "int", [OBJECT_FLOAT] = "float",   [OBJECT_STRING] = "str",
        [OBJECT_TYPE] = "dtype",  [OBJECT_TUPLE] = "tuple", [OBJECT_LIST] = "list",     [OBJECT_DICT] = "dict",
        [OBJECT_SLICE] = "slice", [OBJECT_RANGE] = "range", [OBJECT_TENSOR] = "tensor",
    };
    if (object.kind == OBJECT_RECORD)
        return is_record(object, "buffer")          ? "Tensor"
               : is_record(object, "block_pointer") ? "tensor"
                                                    : object.sequence->record;
    return NAMES[object.kind] ? NAMES[object.kind] : "";
}

static bool is_instance(Reader *r, Object object, Object class) {
    if (class.kind == OBJECT_HOST) // the host was not asked, so the object is one that only kernels have
        return false;
    if (class.kind == OBJECT_CLASS)
        return has_sequence(object) && object.sequence->record &&
               strcmp(object.sequence->record, class.class->name) == 0;
    if (class.kind != OBJECT_BUILTIN)
        fail_argument(r, "class", "a class such as `int` or `tl.tensor`", class);
    if (object.kind == OBJECT_TYPE && is_builtin_named(class, "pointer_type"))
        return dtype_is_pointer(object.type.element) && !object.type.shape;
    if (object.kind == OBJECT_TYPE && is_builtin_named(class, "block_type"))
        return object.type.shape != NULL;
    return is_builtin_named(class, class_name(object)) ||
           (object.kind == OBJECT_BOOL && is_builtin_named(class, "int"));
}

static Object instance_test(Reader *r, const Object *a) {
    // A scalar that is known by its type alone is at least no buffer.
    if (is_unknown(a[0]) && a[0].unknown->is_present && is_builtin_named(a[1], "Tensor"))
        return make_bool(false);
    Object unknown = is_unknown(a[0]) ? a[0] : find_within(r, a[1], OBJECT_UNKNOWN);
    if (unknown.kind)
        return join_unknowns(r, unknown, NONE);
    const Sequence *classes = one_or_many(r, a[1]);
    for (int i = 0; i < classes->count; i++)
        if (is_instance(r, a[0], classes->items[i]))
            return make_bool(true);
    return make_bool(false);
}

static Object class_of(Reader *r, const Object *a) {
    Object class = python_builtin(r, class_name(a[0]));
    class = class.kind ? class : language_attribute(r, class_name(a[0]));
    if (!class.kind)
        fail(r, "`type` is not supported on %s", describe(r, a[0]));
    return class;
}

// The arguments are (object, name), and for getattr any default.
static Object attribute_by_name(Reader *r, const Object *a) {
    if (is_unknown(a[0]) || is_unknown(a[1]))
        return join_unknowns(r, a[0], a[1]);
    const char *name = need_string(r, a[1], "name");
    Object found = find_attribute(r, a[0], name);
    if (r->now.builtin->variant)
        return is_unknown(found) && found.unknown->dotted && a[0].kind == OBJECT_MODULE && !a[0].module->file &&
                       strncmp(found.unknown->dotted, "triton.", 7) != 0
                   ? join_unknowns(r, found, NONE)
                   : make_bool(found.kind);
    return found.kind ? found : a[2].sequence->count ? a[2].sequence->items[0] : get_attribute(r, a[0], name);
}

static Object extreme(Reader *r, const Object *a) {
    Operator op = (Operator)r->now.builtin->variant;
    const Sequence *items = a[0].sequence->count == 1 ? items_of(r, a[0].sequence->items[0]) : a[0].sequence;
    if (!items->count && is_none(a[2]))
        fail_in_python(r, "`%s` needs at least one value", called_title(r));
    Object best = a[2], best_key = NONE;
    for (int i = 0; i < items->count; i++) {
        Object item = items->items[i], key = is_none(a[1]) ? item : call_with(r, a[1], &item, 1);
        if (i && (is_tensor(item) || is_tensor(best))) {
            Object function = language_attribute(r, op == OPERATOR_LT ? "minimum" : "maximum");
            best = call_with(r, function, (Object[]){best, item, a[3]}, 3);
        } else if (!i || truth_of(r, apply_binary(r, op, key, best_key))) {
            best = item;
            best_key = key;
        }
    }
    return best;
}

static Object absolute(Reader *r, const Object *a) {
    if (is_tensor(a[0]))
        return call_with(r, language_attribute(r, "abs"), a, 1);
    if (a[0].kind == OBJECT_FLOAT)
        return make_float(fabs(a[0].real));
    return apply_unary(r, is_integer(a[0]) && a[0].integer >= 0 ? OPERATOR_ADD : OPERATOR_SUB, a[0]);
}

// Host code's printing is dropped.
static Object print(Reader *r, const Object *a) {
    if (!r->now.frame->is_jit)
        return NONE;
    const Sequence *values = a[0].sequence;
    return call_with(r, language_attribute(r, "device_print"), values->items, values->count);
}

const Builtin PYTHON_BUILTINS[] = {
    {"", "len", "object", length, TAKES_UNKNOWN, 0},
    {"", "range", "start stop= step=", range, TAKES_UNKNOWN, 0},
    {"", "int", "x=", to_integer, 0, 0},
    {"", "float", "x=", to_float, 0, 0},
    {"", "bool", "x=", to_bool, 0, 0},
    {"", "str", "object", to_string, 0, false},
    {"", "repr", "object", to_string, 0, true},
    {"", "format", "value format_spec=", format, 0, 0},
    {"", "tuple", "iterable=", to_sequence, TAKES_UNKNOWN, OBJECT_TUPLE},
    {"", "list", "iterable=", to_sequence, TAKES_UNKNOWN, OBJECT_LIST},
    {"", "dict", "_mapping= **entries", to_dict, TAKES_UNKNOWN, 0},
    {"", "slice", "start stop= step=", slice, 0, 0},
    {"", "isinstance", "object class", instance_test, TAKES_UNKNOWN, 0},
    {"", "type", "object", class_of, 0, 0},
    {"", "getattr", "object name *default", attribute_by_name, TAKES_UNKNOWN, false},
    {"", "hasattr", "object name", attribute_by_name, TAKES_UNKNOWN, true},
    {"", "min", "*values key= default= propagate_nan=", extreme, 0, OPERATOR_LT},
    {"", "max", "*values key= default= propagate_nan=", extreme, 0, OPERATOR_GT},
    {"", "abs", "x", absolute, 0, 0},
    {"", "print", "*values **options", print, TAKES_UNKNOWN, 0},
    {0},
};
