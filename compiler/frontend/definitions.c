// `def`, `lambda` and `class`, and what decorators make of a function.
#include "compiler/frontend/reader.h"

const Node *body_of(Reader *r, const Node *definition) {
    if (definition->suite->block)
        return definition->suite->block;
    Phase phase = phase_enter(r->options.timer, PHASE_PARSE);
    const Node *block = parse_body(r->job, definition);
    phase_enter(r->options.timer, phase);
    return block;
}

bool is_builtin_named(Object object, const char *name) {
    return object.kind == OBJECT_BUILTIN && strcmp(object.builtin->name, name) == 0;
}

bool is_decorator(Object object) {
    return is_record(object, "jit") || is_record(object, "autotune") || is_record(object, "heuristics") ||
           is_record(object, "launch");
}

static void add_decoration(Reader *r, Routine *routine, const Node *node, Object value) {
    Decoration *decoration = NEW(r->job, Decoration);
    *decoration = (Decoration){node, value, routine->decorations};
    routine->decorations = decoration;
}

Object apply_decorator(Reader *r, Object decorator, Object function) {
    if (is_unknown(function))
        return function;
    if (function.kind != OBJECT_FUNCTION || function.routine->node->kind != NODE_DEF)
        fail(r, "this decorator applies to a `def`, not to %s", describe(r, function));
    Routine *routine = job_copy(r->job, function.routine, sizeof *routine);
    if (is_record(decorator, "jit")) {
        routine->kind = ROUTINE_JIT;
        routine->options = record_field(decorator, "options");
    } else {
        add_decoration(r, routine, NULL, decorator);
    }
    return (Object){.kind = OBJECT_FUNCTION, .routine = routine};
}

static bool is_spelt_as_jit(const Node *node) {
    return node->kind == NODE_ATTRIBUTE && strcmp(node->name, "jit") == 0 && node->subject->kind == NODE_NAME &&
           (strcmp(node->subject->name, "triton") == 0 || strcmp(node->subject->name, "tilec") == 0);
}

// Wording an error takes time that grows with the file, so an undefined name is not left to fail.
static Object find_decorator(Reader *r, const Node *callee) {
    const Node *root = callee;
    while (root->kind == NODE_ATTRIBUTE)
        root = root->subject;
    if (root->kind == NODE_NAME && !look_up(r, root->name).kind)
        return make_unknown(r, "its decorator is not defined");
    return evaluate_gently(r, callee);
}

// Each keyword is evaluated by itself, since some, such as `launch_metadata`, are the host's business.
static Arguments jit_options(Reader *r, const Node *call) {
    Object values = make_sequence(r, OBJECT_LIST, NULL, 0);
    NameList names = {0};
    for (int i = 0; i < call->items.count; i++) {
        const Node *keyword = call->items.items[i];
        if (keyword->kind != NODE_KEYWORD)
            continue;
        PUSH(r->job, names, keyword->name);
        sequence_add(r, values, evaluate_gently(r, keyword->value));
    }
    return (Arguments){values.sequence->items, names.items, names.count};
}

// Only @triton.jit matters yet. What stands above it is kept for later, and anything else is skipped.
static void read_jit_decorator(Reader *r, Routine *routine, const NodeList *decorators) {
    for (int i = decorators->count - 1; i >= 0; i--) {
        const Node *node = decorators->items[i];
        if (routine->kind == ROUTINE_JIT) {
            add_decoration(r, routine, node, UNBOUND);
            continue;
        }
        const Node *callee = node->kind == NODE_CALL ? node->subject : node;
        Object decorator = find_decorator(r, callee);
        // A kernel must not pass for host code because its file lacks an import, or lets the host choose one.
        if (is_unknown(decorator) && is_spelt_as_jit(callee))
            decorator = find_builtin(HOST_BUILTINS, "jit");
        if (is_builtin_named(decorator, "jit") && node != callee)
            decorator = call_object(r, decorator, jit_options(r, node));
        else if (!is_builtin_named(decorator, "jit") && !is_record(decorator, "jit"))
            continue;
        routine->kind = ROUTINE_JIT;
        routine->options = is_record(decorator, "jit") ? record_field(decorator, "options") : UNBOUND;
    }
}

typedef struct Wrapping {
    const Node *decorator;
    Object function;
} Wrapping;

static void run_wrapping(Reader *r, void *data) {
    Wrapping *wrapping = data;
    Object wrapped = call_with(r, evaluate(r, wrapping->decorator), &wrapping->function, 1);
    if (wrapped.kind == OBJECT_FUNCTION)
        wrapping->function = wrapped;
}

// A plain function's decorators are applied where they are the user's own, and give a function.
static Object wrap_function(Reader *r, Object function, const NodeList *decorators) {
    for (int i = decorators->count - 1; i >= 0; i--) {
        Wrapping wrapping = {decorators->items[i], function};
        const Node *node = wrapping.decorator;
        Object callee = find_decorator(r, node->kind == NODE_CALL ? node->subject : node);
        if (callee.kind == OBJECT_FUNCTION && !callee.routine->scope->file->is_prelude)
            attempt(r, run_wrapping, &wrapping);
        function = wrapping.function;
    }
    return function;
}

Object define_function(Reader *r, const Node *node) {
    spend_bytes(r, sizeof(Routine));
    Routine *routine = NEW(r->job, Routine);
    Object *defaults = make_sequence(r, OBJECT_LIST, NULL, node->items.count).sequence->items;
    Frame *scope = r->now.frame;
    *routine = (Routine){.node = node, .scope = scope, .position = scope->module->position, .defaults = defaults};
    for (int i = 0; i < node->items.count; i++)
        if (node->items.items[i]->value)
            defaults[i] = evaluate_gently(r, node->items.items[i]->value);
    routine->kind = scope->is_jit ? ROUTINE_JIT : ROUTINE_PLAIN;
    Object function = {.kind = OBJECT_FUNCTION, .routine = routine};
    if (node->kind != NODE_DEF || !node->value)
        return function;
    read_jit_decorator(r, routine, &node->value->items);
    return routine->kind == ROUTINE_JIT ? function : wrap_function(r, function, &node->value->items);
}

static bool has_decorator(const Node *definition, const char *name) {
    for (int i = 0; definition->value && i < definition->value->items.count; i++) {
        const Node *decorator = definition->value->items.items[i];
        decorator = decorator->kind == NODE_CALL ? decorator->subject : decorator;
        if (decorator->name && strcmp(decorator->name, name) == 0)
            return true;
    }
    return false;
}

static bool has_base(const Node *node, const char *name) {
    for (int i = 0; i < node->items.count; i++)
        if (node->items.items[i]->name && strcmp(node->items.items[i]->name, name) == 0)
            return true;
    return false;
}

static ClassKind class_kind(const Node *node) {
    if (has_base(node, "NamedTuple"))
        return CLASS_TUPLE;
    if (has_base(node, "Enum"))
        return has_base(node, "int") || has_base(node, "str") ? CLASS_VALUE_ENUM : CLASS_ENUM;
    if (has_base(node, "IntEnum") || has_base(node, "StrEnum") || has_base(node, "IntFlag"))
        return CLASS_VALUE_ENUM;
    return has_decorator(node, "dataclass") ? CLASS_DATA : CLASS_PLAIN;
}

static void run_member(Reader *r, void *statement) {
    execute_statement(r, statement);
}

static Object automatic_value(Reader *r, const Node *node, const char *name, __int128 last) {
    if (has_base(node, "StrEnum"))
        return call_with(r, get_attribute(r, make_string(name), "lower"), NULL, 0);
    __int128 next = has_base(node, "IntFlag") ? 1 : last + 1;
    while (next <= last)
        next *= 2;
    return make_integer(next);
}

// Members of an enumeration of ints or strings are just their values. A repeated value names the earlier member.
static void make_enum_members(Reader *r, const Class *class, const Node *node) {
    static const char *const FIELDS[] = {"name", "value"};
    __int128 last = 0;
    for (int i = 0; i < class->members->variables.count; i++) {
        Variable *member = class->members->variables.items[i];
        if (member->value.kind == OBJECT_FUNCTION)
            continue;
        if (is_record(member->value, "auto"))
            member->value = automatic_value(r, node, member->name, last);
        last = is_integer(member->value) && member->value.integer < INT64_MAX ? member->value.integer : last;
        if (class->kind != CLASS_ENUM)
            continue;
        Object value = member->value;
        member->value = make_record(r, class->name, FIELDS, (Object[]){make_string(member->name), value}, 2);
        for (int k = 0; k < i && !is_unknown(value); k++) {
            Object earlier = class->members->variables.items[k]->value;
            if (earlier.kind == OBJECT_RECORD && objects_equal(r, record_field(earlier, "value"), value))
                member->value = earlier;
        }
    }
}

Object define_class(Reader *r, const Node *node) {
    Frame *outer = r->now.frame;
    Class *class = NEW(r->job, Class);
    *class = (Class){.kind = class_kind(node), .name = node->name, .members = make_frame(r, outer->module, outer)};
    const NodeList *body = &body_of(r, node)->items;
    r->now.frame = class->members;
    for (int i = 0; i < body->count; i++) {
        Node *statement = body->items[i];
        if (statement->kind == NODE_ASSIGN && statement->annotation && statement->items.items[0]->kind == NODE_NAME)
            PUSH(r->job, class->fields, statement->items.items[0]->name);
        const char *fault = attempt(r, run_member, statement);
        if (fault)
            bind_to_unknown(r, statement, make_unknown(r, fault));
    }
    r->now.frame = outer;
    if (class->kind == CLASS_ENUM || class->kind == CLASS_VALUE_ENUM)
        make_enum_members(r, class, node);
    class->is_customised =
        class->kind == CLASS_DATA && (node->items.count || find_variable(class->members, "__post_init__") ||
                                      find_variable(class->members, "__init__"));
    return (Object){.kind = OBJECT_CLASS, .class = class};
}

Object class_member(Reader *r, const Class *class, Object self, const char *name) {
    const Variable *member = find_variable(class->members, name);
    if (!member || member->value.kind != OBJECT_FUNCTION)
        return member ? member->value : UNBOUND;
    const Node *node = member->value.routine->node;
    if (node->kind == NODE_DEF && has_decorator(node, "classmethod"))
        self = (Object){.kind = OBJECT_CLASS, .class = class};
    else if (!self.kind || (node->kind == NODE_DEF && has_decorator(node, "staticmethod")))
        return member->value;
    if (node->kind == NODE_DEF && has_decorator(node, "property"))
        return call_with(r, member->value, &self, 1);
    return make_pair(r, OBJECT_METHOD, member->value, self);
}

Object construct(Reader *r, const Class *class, Arguments arguments) {
    if (class->kind != CLASS_TUPLE && class->kind != CLASS_DATA)
        fail(r, "`%s` cannot be made at compile time; of classes, only named tuples and dataclasses can", class->name);
    if (class->is_customised)
        fail(r, "`%s` cannot be made at compile time, since it has a base class or an initialiser", class->name);
    int count = class->fields.count;
    Object *values =
        match_arguments(r, &(Signature){class->name, class->fields.items, count, count, -1, -1}, arguments);
    for (int i = 0; i < count; i++)
        if (!values[i].kind && !(values[i] = class_member(r, class, UNBOUND, class->fields.items[i])).kind)
            fail(r, "`%s` needs an argument for `%s`", class->name, class->fields.items[i]);
    Object instance = make_record(r, class->name, class->fields.items, values, count);
    instance.kind = class->kind == CLASS_TUPLE ? OBJECT_TUPLE : OBJECT_RECORD;
    instance.sequence->class = class;
    return instance;
}
