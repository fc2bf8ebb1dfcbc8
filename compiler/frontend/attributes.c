// `object.name`.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

static Object bound_to(Reader *r, Object function, Object self) {
    return function.kind ? make_pair(r, OBJECT_METHOD, function, self) : UNBOUND;
}

Object shape_object(Reader *r, const Shape *shape) {
    Object tuple = make_sequence(r, OBJECT_TUPLE, NULL, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        tuple.sequence->items[axis] = make_integer(shape_extent(shape, axis));
    return tuple;
}

// Any function of the language serves as a method of its first argument.
static Object tensor_attribute(Reader *r, Object object, const char *name) {
    const Value *value = object.tensor;
    Object type = make_type(element_of(value));
    if (strcmp(name, "dtype") == 0)
        return type;
    if (strcmp(name, "type") == 0) {
        type.is_fixed = object.is_fixed;
        type.type.shape = rank_of(value) ? shape_of(value) : NULL;
        return type;
    }
    if (strcmp(name, "shape") == 0)
        return shape_object(r, shape_of(value));
    if (strcmp(name, "numel") == 0)
        return make_integer(shape_elements(shape_of(value)));
    if (strcmp(name, "T") == 0)
        return call_with(r, language_attribute(r, "trans"), &object, 1);
    if (strcmp(name, "value") == 0 && object.is_fixed)
        return object;
    Object function = language_attribute(r, strcmp(name, "to") == 0 ? "cast" : name);
    bool is_method =
        function.kind == OBJECT_FUNCTION || (function.kind == OBJECT_BUILTIN && (function.builtin->flags & BUILDS_IR));
    return is_method ? bound_to(r, function, object) : UNBOUND;
}

// What the methods of an object start with in the prelude.
static const char *method_prefix(Reader *r, Object object) {
    switch (object.kind) {
    case OBJECT_BOOL:
    case OBJECT_INTEGER: return "_int_";
    case OBJECT_STRING: return "_str_";
    case OBJECT_TUPLE: return "_tuple_";
    case OBJECT_LIST: return "_list_";
    case OBJECT_DICT: return "_dict_";
    case OBJECT_FLOAT: return "_float_";
    case OBJECT_RECORD: return object.sequence->class ? NULL : job_format(r->job, "_%s_", object.sequence->record);
    default: return NULL;
    }
}

static bool lives_in_kernels(Object object) {
    return is_record(object, "block_pointer") || is_record(object, "tensor_descriptor") ||
           is_record(object, "semantic");
}

static Object find_method(Reader *r, Object object, const char *name) {
    if (is_kernel_list(object) && changes_a_list(name))
        object = (Object){.kind = OBJECT_LIST, .sequence = list_to_change(r, object).sequence};
    const char *prefix = method_prefix(r, object);
    if (!prefix)
        return UNBOUND;
    Object function = find_builtin(NATIVE_BUILTINS, job_format(r->job, "%s%s", prefix + 1, name));
    if (!function.kind)
        function = prelude_function(r, lives_in_kernels(object) ? PRELUDE_LANGUAGE : PRELUDE_HOST, prefix, name);
    if (!function.kind && object.kind == OBJECT_LIST)
        function = prelude_function(r, PRELUDE_HOST, "_tuple_", name);
    return bound_to(r, function, object);
}

static Object own_attribute(Reader *r, Object object, const char *name) {
    switch (object.kind) {
    case OBJECT_MODULE: return module_attribute(r, object.module, name);
    case OBJECT_TENSOR: return tensor_attribute(r, object, name);
    case OBJECT_TYPE:
        return object.is_torch && strcmp(name, "itemsize") != 0 ? UNBOUND : type_attribute(r, object.type, name);
    case OBJECT_CLASS: return class_member(r, object.class, UNBOUND, name);
    case OBJECT_UNKNOWN:
        if (object.unknown->path)
            return parameter_attribute(r, object, name);
        return object.unknown->dotted ? unread_attribute(r, object, name) : join_unknowns(r, object, NONE);
    default: break;
    }
    Object found = has_sequence(object) ? record_field(object, name) : UNBOUND;
    if (!found.kind && has_sequence(object) && object.sequence->class)
        found = class_member(r, object.sequence->class, object, name);
    return found.kind ? found : find_method(r, object, name);
}

Object find_attribute(Reader *r, Object object, const char *name) {
    const Place *place = r->now.place;
    Object found = host_attribute(r, object, name);
    if (!found.kind)
        found = special_attribute(r, object, name);
    if (!found.kind)
        found = own_attribute(r, object, name);
    set_place(r, place);
    if (!found.kind && strcmp(name, "type") == 0 && builds_ir(r->now.frame))
        return type_of_value(r, object);
    // tl.constexpr(x) is x itself here.
    bool has_fields =
        (object.kind == OBJECT_RECORD || object.kind == OBJECT_CLASS) && !object.is_wrapped && follows_python(r);
    if (!found.kind && strcmp(name, "value") == 0 && !is_tensor(object) && object.kind != OBJECT_MODULE &&
        !has_fields) {
        object.is_wrapped = false;
        return object;
    }
    return found;
}

static void suggest_attribute(Reader *r, Object object, Suggestion *suggestion) {
    static const char *const OF_TENSORS[] = {"dtype", "type", "shape", "numel", "to"};
    if (object.kind == OBJECT_MODULE && object.module->library) {
        suggest_from_library(r, object.module->library, suggestion);
    } else if (object.kind == OBJECT_MODULE) {
        NameList names = top_level_names(r, object.module);
        for (int i = 0; i < names.count; i++)
            suggestion_consider(suggestion, names.items[i]);
    } else if (is_tensor(object)) {
        for (int i = 0; i < COUNT_OF(OF_TENSORS); i++)
            suggestion_consider(suggestion, OF_TENSORS[i]);
        suggest_from_library(r, find_library("triton.language"), suggestion);
    } else if (object.kind == OBJECT_TYPE) {
        suggest_from_types(suggestion, true);
    } else if (method_prefix(r, object)) {
        suggest_from_prelude(r, lives_in_kernels(object) ? PRELUDE_LANGUAGE : PRELUDE_HOST, method_prefix(r, object),
                             suggestion);
    }
    for (int i = 0; has_sequence(object) && object.sequence->fields && i < object.sequence->count; i++)
        suggestion_consider(suggestion, object.sequence->fields[i]);
}

const char *advise_on_attribute(Reader *r, Object object, const char *name) {
    static const char *const UNSUPPORTED[] = {
        "str_to_ty", "hip", "int_signedness", "convert_custom_float8_sm70", "convert_custom_float8_sm80",
    };
    for (int i = 0; i < COUNT_OF(UNSUPPORTED); i++)
        if (strcmp(name, UNSUPPORTED[i]) == 0)
            return "; Triton has it, but it is not supported";
    bool is_language = object.kind == OBJECT_MODULE && object.module->library == find_library("triton.language");
    if ((is_language || is_tensor(object)) && libdevice_function(r, name).kind)
        return job_format(r->job, "; use `libdevice.%s`, after `from triton.language.extra import libdevice`", name);
    if (is_number(object) && language_attribute(r, strcmp(name, "to") == 0 ? "cast" : name).kind)
        return "; make it a run-time value with `tl.cast(value, TYPE)`";
    Suggestion suggestion = {.misspelt = name};
    suggest_attribute(r, object, &suggestion);
    return suggestion_text(r->job, &suggestion);
}

Object get_attribute(Reader *r, Object object, const char *name) {
    Object found = find_attribute(r, object, name);
    if (found.kind)
        return found;
    const char *advice = r->now.running && is_trying(r) ? "" : advise_on_attribute(r, object, name);
    if (surely_lacks(r, object, name))
        raise_exception(r, "AttributeError", "%s has no attribute `%s`%s", describe(r, object), name, advice);
    fail(r, "%s has no attribute `%s`%s", describe(r, object), name, advice);
}
