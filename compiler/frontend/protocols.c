// Special methods, and the rules in which host code differs from a kernel's. An instance finds `__add__` in its class;
// a record of the kind "set" finds it in the prelude, as `_set___add__`.
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

bool follows_python(const Reader *r) {
    const Frame *frame = r->now.frame;
    return !frame->is_jit && !(frame->file->is_prelude && strcmp(frame->module->name, "builtins") != 0);
}

Object find_special(Reader *r, Object self, const char *method) {
    if (class_of_instance(self))
        return class_member(r, self.sequence->class, self, method);
    if (self.kind != OBJECT_RECORD)
        return UNBOUND;
    Object function = prelude_function(r, PRELUDE_HOST, job_format(r->job, "_%s_", self.sequence->record), method);
    return function.kind ? make_pair(r, OBJECT_METHOD, function, self) : UNBOUND;
}

Object call_special(Reader *r, Object self, const char *method, const Object *items, int count) {
    Object function = find_special(r, self, method);
    return function.kind ? call_with(r, function, items, count) : UNBOUND;
}

static const char *method_name(Reader *r, const char *prefix, Operator op) {
    static const char *const NAMES[OPERATOR_NOT + 1] = {
        [OPERATOR_ADD] = "add",       [OPERATOR_SUB] = "sub",     [OPERATOR_MUL] = "mul",
        [OPERATOR_MATMUL] = "matmul", [OPERATOR_DIV] = "truediv", [OPERATOR_FLOOR_DIV] = "floordiv",
        [OPERATOR_MOD] = "mod",       [OPERATOR_POW] = "pow",     [OPERATOR_SHL] = "lshift",
        [OPERATOR_SHR] = "rshift",    [OPERATOR_BIT_AND] = "and", [OPERATOR_BIT_OR] = "or",
        [OPERATOR_BIT_XOR] = "xor",   [OPERATOR_EQ] = "eq",       [OPERATOR_NE] = "ne",
        [OPERATOR_LT] = "lt",         [OPERATOR_LE] = "le",       [OPERATOR_GT] = "gt",
        [OPERATOR_GE] = "ge",
    };
    return job_format(r->job, "__%s%s__", prefix, NAMES[op]);
}

// Whether equal numbers, strings or tuples are one object is up to the interpreter.
static Object is_same_object(Reader *r, Object a, Object b) {
    if (a.is_wrapped || b.is_wrapped)
        return make_unknown(r, "`is` on a tl.constexpr depends on where that was made");
    if (a.kind != b.kind || a.member != b.member)
        return make_bool(false);
    if (has_sequence(a) && a.sequence == b.sequence)
        return make_bool(true);
    if (a.kind == OBJECT_LIST || a.kind == OBJECT_DICT || a.kind == OBJECT_RECORD)
        return make_bool(false);
    bool is_shared =
        a.member || (a.kind == OBJECT_INTEGER ? a.integer >= -5 && a.integer <= 256
                                              : !has_sequence(a) && a.kind != OBJECT_FLOAT && a.kind != OBJECT_STRING);
    bool may_be_same = a.kind == OBJECT_FLOAT ? objects_identical(r, a, b)
                                              : find_within(r, a, OBJECT_UNKNOWN).kind ||
                                                    find_within(r, b, OBJECT_UNKNOWN).kind || objects_equal(r, a, b);
    if (is_shared || !may_be_same)
        return make_bool(may_be_same);
    return make_unknown(r, "whether two equal values are one object depends on the interpreter");
}

static Object membership(Reader *r, Object item, Object container) {
    // A run-time value is compared with each member in turn.
    if (is_tensor(item) && is_record(container, "set"))
        return apply_binary(
            r, OPERATOR_IN, item,
            (Object){.kind = OBJECT_TUPLE, .sequence = (Sequence *)items_of(r, record_field(container, "_keys"))});
    Object found = call_special(r, container, "__contains__", &item, 1);
    return !found.kind || is_unknown(found) ? found : make_bool(truth_of(r, found));
}

static Object by_method(Reader *r, Operator op, Object left, Object right) {
    static const Operator MIRRORED[OPERATOR_NOT + 1] = {[OPERATOR_EQ] = OPERATOR_EQ, [OPERATOR_NE] = OPERATOR_NE,
                                                        [OPERATOR_LT] = OPERATOR_GT, [OPERATOR_LE] = OPERATOR_GE,
                                                        [OPERATOR_GT] = OPERATOR_LT, [OPERATOR_GE] = OPERATOR_LE};
    Object result = call_special(r, left, method_name(r, "", op), &right, 1);
    if (result.kind)
        return result;
    return call_special(r, right, MIRRORED[op] ? method_name(r, "", MIRRORED[op]) : method_name(r, "r", op), &left, 1);
}

static bool has_methods(Object object) {
    return object.kind == OBJECT_RECORD || class_of_instance(object);
}

Object special_binary(Reader *r, Operator op, Object left, Object right) {
    if (is_unknown(left) || is_unknown(right))
        return UNBOUND;
    bool is_negated = op == OPERATOR_IS_NOT || op == OPERATOR_NOT_IN;
    Object result = UNBOUND;
    if (op == OPERATOR_IS || op == OPERATOR_IS_NOT)
        result = follows_python(r) ? is_same_object(r, left, right) : UNBOUND;
    else if (op == OPERATOR_IN || op == OPERATOR_NOT_IN)
        result = has_methods(right) ? membership(r, left, right) : UNBOUND;
    else if (has_methods(left) || has_methods(right))
        result = by_method(r, op, left, right);
    bool mixes = is_list(left) && is_list(right) && left.kind != right.kind && op != OPERATOR_EQ && op != OPERATOR_NE;
    if (!result.kind && mixes && op < OPERATOR_IS && follows_python(r))
        raise_exception(r, "TypeError", "`%s` does not apply to a list and a tuple", operator_spelling(op));
    return result.kind && is_negated ? apply_unary(r, OPERATOR_NOT, result) : result;
}

Object special_item(Reader *r, Object object, Object index) {
    bool is_zero = index.kind == OBJECT_INTEGER && !index.integer;
    if (is_unknown(object) && is_zero && object.unknown->first.kind && !object.unknown->first.sequence->spoilt)
        return object.unknown->first.sequence->items[0];
    // A launch changes none of its arguments.
    if (is_jit_function(object) && !r->now.frame->is_jit)
        return make_unread(r, "triton", "only the host can launch a kernel", false);
    if (object.kind == OBJECT_RANGE && index.kind == OBJECT_SLICE && follows_python(r))
        fail(r, "a slice of a range is not supported; make it a list first");
    if (object.kind == OBJECT_CLASS && object.class->kind == CLASS_ENUM && index.kind == OBJECT_STRING)
        return get_item(r, object.class->fields, index);
    return has_methods(object) ? call_special(r, object, "__getitem__", &index, 1) : UNBOUND;
}

Object special_call(Reader *r, Object callee, Arguments arguments) {
    Object method = class_of_instance(callee) ? find_special(r, callee, "__call__") : UNBOUND;
    return method.kind ? call_object(r, method, arguments) : UNBOUND;
}

static Object function_attribute(Reader *r, Object function, const char *name) {
    const Routine *routine = function.routine;
    Object attributes = unless_spoilt(r, routine->attributes);
    if (is_unknown(attributes))
        return attributes;
    Object found = attributes.kind ? dict_find(r, attributes, make_string(name)) : UNBOUND;
    if (found.kind)
        return found;
    if (strcmp(name, "__name__") == 0)
        return routine->scope->file->is_prelude
                   ? UNBOUND
                   : make_string(routine->node->kind == NODE_LAMBDA ? "<lambda>" : routine->node->name);
    if (routine->kind != ROUTINE_JIT || strcmp(name, "arg_names") != 0)
        return UNBOUND;
    Object names = make_sequence(r, OBJECT_LIST, NULL, 0);
    for (int i = 0; i < routine->node->items.count; i++)
        sequence_add(r, names, make_string(routine->node->items.items[i]->name));
    return names;
}

Object special_attribute(Reader *r, Object object, const char *name) {
    if (object.member)
        return find_attribute(r, r->members.items[object.member - 1], name);
    if (object.kind == OBJECT_FUNCTION)
        return function_attribute(r, object, name);
    if (object.kind == OBJECT_CLASS && strcmp(name, "__name__") == 0)
        return make_string(object.class->name);
    static const char *const BOUNDS[] = {"start", "stop", "step"};
    for (int i = 0; (object.kind == OBJECT_SLICE || object.kind == OBJECT_RANGE) && i < COUNT_OF(BOUNDS); i++)
        if (strcmp(name, BOUNDS[i]) == 0)
            return object.sequence->items[i];
    if (is_record(object, "super"))
        return class_member(r, object.sequence->items[0].class, object.sequence->items[1], name);
    const Class *class = object.kind == OBJECT_CLASS ? object.class : class_of_instance(object);
    if (class && class->kind == CLASS_TUPLE && strcmp(name, "_fields") == 0)
        return call_with(r, python_builtin(r, "tuple"), &class->fields, 1);
    if (is_record(object, "properties") && !record_field(object, name).kind)
        return unread_attribute(
            r, make_unread(r, "torch.cuda.get_device_properties", "it is a property of the host's GPU", false), name);
    return UNBOUND;
}

bool surely_lacks(Reader *r, Object object, const char *name) {
    if (object.kind == OBJECT_MODULE || is_none(object) || !follows_python(r))
        return *name != '_' || name[1] != '_' || !follows_python(r);
    const Class *class = object.kind == OBJECT_CLASS ? object.class : class_of_instance(object);
    return class && *name != '_' && (class->kind == CLASS_PLAIN || class->kind == CLASS_DATA) &&
           !class->unknown_base.kind && !class_member(r, class, UNBOUND, "__getattr__").kind;
}

// Where the change is in doubt, an item that exists becomes one of its two values, and the others stay known.
static bool replace_item(Reader *r, Object container, Object *item, Object value) {
    if (!item || !value.kind)
        return false;
    Object doubt = doubt_over_change(r, container.sequence);
    *item = doubt.kind ? merge_values(r, doubt, NULL, value, *item) : value;
    return true;
}

static void store_in_unknown(Reader *r, Object object, Object value) {
    note_hazard(r, object, NULL);
    let_escape(r, object, object);
    if (!object.unknown->is_harmless)
        let_escape(r, value, object);
}

static void store_in_dict(Reader *r, Object dict, Object key, Object value) {
    Object *slot = dict_slot(r, dict, key);
    if (!slot && !value.kind)
        raise_exception(r, "KeyError", "the dict has no key %s", spell_repr(r, key));
    if (replace_item(r, dict, slot, value))
        return;
    may_change(r, dict);
    if (value.kind)
        dict_store(r, dict, key, value);
    else
        dict_remove(r, dict, key);
}

void store_item(Reader *r, Object object, Object index, Object value) {
    if (is_kernel_list(object) && value.kind) {
        int position = checked_position(r, object, object.sequence->count, index);
        list_to_change(r, object).sequence->items[position] = materialise(r, value, true);
        return;
    }
    if (r->now.frame->is_jit)
        fail(r, "assigning to an item of %s is not supported%s", describe(r, object),
             is_tensor(object) ? "; make a new tile with `tl.where`, or write to memory with `tl.store`" : "");
    if (is_unknown(object)) {
        store_in_unknown(r, object, value);
        return;
    }
    Object unknown = find_within(r, index, OBJECT_UNKNOWN), operands[] = {object, index, value};
    if (unknown.kind)
        fail_for_unknown(r, unknown);
    const char *method = value.kind ? "__setitem__" : "__delitem__";
    if (object.kind == OBJECT_DICT)
        store_in_dict(r, object, index, value);
    else if (object.kind == OBJECT_LIST && value.kind && index.kind != OBJECT_SLICE)
        replace_item(r, object, &object.sequence->items[checked_position(r, object, object.sequence->count, index)],
                     value);
    else if (object.kind == OBJECT_LIST)
        call_with(r, prelude_function(r, PRELUDE_HOST, "_list_", method), operands, value.kind ? 3 : 2);
    else if (!call_special(r, object, method, operands + 1, value.kind ? 2 : 1).kind)
        fail(r, "assigning to an item of %s is not supported", describe(r, object));
}

static void store_in_record(Reader *r, Object record, const char *name, Object value) {
    const Class *class = record.sequence->class;
    bool is_plain = class ? (!class->is_frozen || record.sequence == r->now.unfinished) && class->kind != CLASS_ENUM &&
                                class->kind != CLASS_TUPLE
                          : is_record(record, "Config");
    if (!is_plain || !value.kind || (class && is_record(class_member(r, class, UNBOUND, name), "descriptor")))
        fail(r, "changing `%s` of %s is not supported", name, describe(r, record));
    if (replace_item(r, record, field_slot(record, name), value))
        return;
    may_change(r, record);
    add_field(r, record, name, value);
}

void store_attribute(Reader *r, Object object, const char *name, Object value) {
    bool is_knob = is_unknown(object) && object.unknown->dotted &&
                   strcmp(object.unknown->dotted, "triton.knobs.language") == 0 && strcmp(name, "fp32_default") == 0;
    if (r->now.frame->is_jit)
        fail(r, "assigning to an attribute is not supported");
    else if (is_knob)
        set_variable(r, environment_variable(r, "TRITON_F32_DEFAULT"), value.kind ? value : NONE);
    else if (is_unknown(object))
        store_in_unknown(r, object, value);
    else if (object.kind == OBJECT_MODULE)
        set_variable(r, make_variable(r, globals_of(r, object.module), name), value);
    else if (object.kind == OBJECT_CLASS && object.class->members && object.class->kind != CLASS_ENUM)
        set_variable(r, make_variable(r, object.class->members, name), value);
    else if (object.kind == OBJECT_FUNCTION && object.routine->attributes.kind &&
             !(is_jit_function(object) && steers_launches(name)))
        store_in_dict(r, object.routine->attributes, make_string(name), value);
    else if (object.kind == OBJECT_RECORD)
        store_in_record(r, object, name, value);
    else
        fail(r, "changing `%s` of %s is not supported", name, describe(r, object));
}

Object apply_in_place(Reader *r, Operator op, Object left, Object right) {
    if (r->now.frame->is_jit)
        return apply_binary(r, op, left, right);
    if (is_unknown(left))
        store_in_unknown(r, left, NONE);
    const char *method = method_name(r, "i", op), *prefix = left.kind == OBJECT_LIST ? "_list_" : "_dict_";
    Object result = call_special(r, left, method, &right, 1);
    if (left.kind == OBJECT_LIST || left.kind == OBJECT_DICT) {
        Object function = prelude_function(r, PRELUDE_HOST, prefix, method);
        result = function.kind ? call_with(r, function, (Object[]){left, right}, 2) : UNBOUND;
    }
    return result.kind ? result : operate(r, op, left, right);
}
