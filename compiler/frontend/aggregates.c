// Aggregates: the classes under @triton.aggregate, whose instances hold tiles. Each is a frozen dataclass, so an
// instance is a record that branches merge and loops carry field by field. Its jit methods take `self`. Its other
// methods are plain Python that may build IR, as are the functions under @tl.core.builtin.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"

bool is_aggregate(Object object) {
    const Class *class = object.kind == OBJECT_CLASS ? object.class : class_of_instance(object);
    return class && class->is_aggregate;
}

Object finish_aggregate(Reader *r, Object instance) {
    const Class *class = instance.sequence->class;
    for (int i = 0; i < instance.sequence->count; i++)
        if (!dict_slot(r, class->fields, make_string(instance.sequence->fields[i])))
            fail(r, "`%s` has no field `%s`; annotate it in the class", class->name, instance.sequence->fields[i]);
    Object ordered = make_record(r, class->name, NULL, NULL, 0);
    ordered.sequence->class = class;
    const Sequence *fields = items_of(r, class->fields);
    for (int i = 0; i < fields->count; i++) {
        const char *name = fields->items[i].string;
        if (!field_slot(instance, name))
            fail(r, "the initialiser of `%s` does not set `%s`", class->name, name);
        add_field(r, ordered, name, record_field(instance, name));
    }
    return ordered;
}

static Object as_builtin(Reader *r, Object function) {
    Routine *routine = job_copy(r->job, function.routine, sizeof *routine);
    routine->kind = ROUTINE_BUILTIN;
    return (Object){.kind = OBJECT_FUNCTION, .routine = routine};
}

static Object builtin(Reader *r, const Call *call) {
    Object function = argument(call, "function");
    if (function.kind != OBJECT_FUNCTION)
        fail_argument(r, "function", "a function", function);
    return as_builtin(r, function);
}

static void mark_as_aggregate(Class *class) {
    class->kind = CLASS_DATA;
    class->is_aggregate = class->is_decorated = class->is_frozen = true;
}

static Object aggregate(Reader *r, const Call *call) {
    Object given = argument(call, "class");
    if (given.kind != OBJECT_CLASS || !given.class->members || !given.class->has_plain_fields)
        fail(r, "%s cannot be made an aggregate", describe(r, given));
    Class *class = (Class *)given.class;
    if (class->base && class->base->members && !class->base->is_aggregate)
        fail(r, "an aggregate can inherit only from another, and `%s` is none", class->base->name);
    mark_as_aggregate(class);
    add_annotated_fields(r, class);
    for (int i = 0; i < class->members->variables.count; i++) {
        Object *member = &class->members->variables.items[i]->value;
        Object *function = is_record(*member, "descriptor") ? field_slot(*member, "function") : member;
        if (function->kind == OBJECT_FUNCTION && !is_jit_function(*function))
            *function = as_builtin(r, *function);
    }
    return given;
}

// A host that has made an aggregate or a named tuple describes it. `identity` is the same each time that it does. A
// field is a name and any default, and a member is a name and a function.
static Object described_class(Reader *r, const Call *call) {
    const char *key = job_format(r->job, "aggregate %s", string_argument(r, call, "identity"));
    void **known = table_slot(r->job, &r->classes, key, strlen(key));
    if (*known)
        return make_class(*known);
    Class *class = *known = NEW(r->job, Class);
    class->name = string_argument(r, call, "name");
    class->fields = make_sequence(r, OBJECT_DICT, NULL, 0);
    class->members = make_frame(r, r->now.frame->module, NULL);
    class->kind = (ClassKind)call->builtin->variant;
    if (class->kind == CLASS_DATA)
        mark_as_aggregate(class);
    const Sequence *fields = items_of(r, argument(call, "fields")), *members = items_of(r, argument(call, "members"));
    for (int i = 0; i < fields->count; i++) {
        const Sequence *field = items_of(r, fields->items[i]);
        dict_store(r, class->fields, field->items[0], field->count > 1 ? field->items[1] : UNBOUND);
    }
    for (int i = 0; i < members->count; i++) {
        const Object *member = items_of(r, members->items[i])->items;
        make_variable(r, class->members, member[0].string)->value = member[1];
    }
    return make_class(class);
}

// From the values of its fields, with no initialiser.
static Object described_instance(Reader *r, const Call *call) {
    Object class = argument(call, "class");
    const Sequence *values = argument(call, "values").sequence;
    const Sequence *names = class.kind == OBJECT_CLASS && is_aggregate(class) ? items_of(r, class.class->fields) : NULL;
    if (!names || names->count != values->count)
        fail_argument(r, "class", "an aggregate with that many fields", class);
    Object instance = make_record(r, class.class->name, NULL, NULL, 0);
    instance.sequence->class = class.class;
    for (int i = 0; i < names->count; i++)
        add_field(r, instance, names->items[i].string, values->items[i]);
    return instance;
}

static Object replaced(Reader *r, const Call *call) {
    Object instance = argument(call, "instance");
    const Sequence *changes = argument(call, "changes").sequence;
    if (instance.kind != OBJECT_RECORD || !is_aggregate(instance))
        fail(r, "`tl.aggregate_replace` needs an instance of an aggregate, not %s", describe(r, instance));
    instance = copy_sequence(r, instance);
    const Sequence *fields = instance.sequence;
    for (int i = 0; i < changes->count; i += 2) {
        Object *field = field_slot(instance, changes->items[i].string);
        if (!field)
            fail(r, "`%s` has no field `%s`", fields->class->name, changes->items[i].string);
        *field = changes->items[i + 1];
    }
    return construct(r, fields->class, (Arguments){fields->items, fields->fields, fields->count});
}

const Builtin AGGREGATE_BUILTINS[] = {
    {"", "as_builtin", "function", builtin, 0, 0},
    {"", "as_aggregate", "class", aggregate, 0, 0},
    {"", "described_class", "name identity fields members", described_class, 0, CLASS_DATA},
    {"", "described_tuple", "name identity fields members", described_class, 0, CLASS_TUPLE},
    {"", "described_instance", "class *values", described_instance, 0, 0},
    {"", "replaced", "instance changes", replaced, 0, 0},
    {0},
};
