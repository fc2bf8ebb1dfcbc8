// Classes with one base, their instances, named tuples, dataclasses and enumerations. A class that uses more of
// Python's machinery than that, such as a metaclass, is unknown.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

Object make_class(const Class *class) {
    return (Object){.kind = OBJECT_CLASS, .class = class};
}

bool is_subclass(const Class *class, const Class *base) {
    while (class && class != base)
        class = class->base;
    return class != NULL;
}

Object base_class(const char *name) {
    static const Class OBJECT = {.name = "object"}, TUPLE = {.kind = CLASS_TUPLE, .name = "NamedTuple"};
    static const Class ENUM = {.kind = CLASS_ENUM, .name = "Enum"};
    static const Class INT_ENUM = {.kind = CLASS_ENUM, .mixin = MIXIN_INT, .name = "IntEnum", .base = &ENUM};
    static const Class STR_ENUM = {.kind = CLASS_ENUM, .mixin = MIXIN_STR, .name = "StrEnum", .base = &ENUM};
    static const Class INT_FLAG = {.kind = CLASS_ENUM, .mixin = MIXIN_FLAG, .name = "IntFlag", .base = &ENUM};
    static const struct {
        const char *name;
        const Class *class;
    } BASES[] = {{"_builtins_object", &OBJECT}, {"_abc_ABC", &OBJECT},        {"_typing_NamedTuple", &TUPLE},
                 {"_enum_Enum", &ENUM},         {"_enum_IntEnum", &INT_ENUM}, {"_enum_StrEnum", &STR_ENUM},
                 {"_enum_IntFlag", &INT_FLAG}};
    for (int i = 0; i < COUNT_OF(BASES); i++)
        if (strcmp(BASES[i].name, name) == 0)
            return make_class(BASES[i].class);
    return UNBOUND;
}

static Object own_member(const Class *class, const char *name) {
    const Variable *member = class->members ? find_variable(class->members, name) : NULL;
    return member ? member->value : UNBOUND;
}

static Object inherited_member(const Class *class, const char *name) {
    Object member = UNBOUND;
    for (; class && !member.kind; class = class->base)
        member = own_member(class, name);
    return member;
}

static Object bind_descriptor(Reader *r, const Class *class, Object self, Object descriptor) {
    const char *kind = record_field(descriptor, "binds").string;
    Object function = record_field(descriptor, "function");
    if (strcmp(kind, "static") == 0)
        return function;
    if (strcmp(kind, "class") == 0)
        return make_pair(r, OBJECT_METHOD, function,
                         make_class(self.kind && has_sequence(self) ? self.sequence->class : class));
    return self.kind ? call_with(r, function, &self, 1) : descriptor;
}

Object class_member(Reader *r, const Class *class, Object self, const char *name) {
    Object member = unless_unbound(r, inherited_member(class, name));
    if (!member.kind && class->kind == CLASS_TUPLE && self.kind && *name == '_' && name[1] != '_')
        member = prelude_function(r, PRELUDE_HOST, "_namedtuple", name);
    if (!member.kind && class->unknown_base.kind && (!self.kind || *name != '_'))
        return join_unknowns(r, class->unknown_base, make_class(class));
    if (is_record(member, "descriptor"))
        return bind_descriptor(r, class, self, member);
    if (is_unknown(member) && self.kind)
        return join_unknowns(r, member, self);
    bool is_method = member.kind == OBJECT_FUNCTION && self.kind && (class->is_aggregate || !is_jit_function(member));
    return is_method ? make_pair(r, OBJECT_METHOD, member, self) : member;
}

// Gives what keeps the class from being followed, or unbound.
static Object inherit(Reader *r, Class *class, const NodeList *bases) {
    Object obstacle = UNBOUND;
    for (int i = 0; i < bases->count; i++) {
        const Node *node = bases->items[i];
        Object base = evaluate(r, node->kind == NODE_KEYWORD || node->kind == NODE_STAR ? node->value : node);
        bool is_mixin = !i && bases->count == 2 && (is_builtin_named(base, "int") || is_builtin_named(base, "str"));
        if (is_mixin) {
            class->mixin = is_builtin_named(base, "int") ? MIXIN_INT : MIXIN_STR;
        } else if (base.kind == OBJECT_CLASS && node->kind != NODE_KEYWORD && !class->base &&
                   (!class->mixin || base.class->kind == CLASS_ENUM)) {
            class->base = base.class;
            class->kind = base.class->kind;
            class->mixin = class->mixin ? class->mixin : base.class->mixin;
            class->fields = base.class->fields;
            class->is_frozen = base.class->is_frozen;
            class->unknown_base = base.class->unknown_base;
        } else if (is_unknown(base) && base.unknown->is_harmless && node->kind != NODE_KEYWORD && bases->count == 1) {
            class->unknown_base = base;
        } else {
            obstacle = is_unknown(base) ? base : make_unknown(r, "its class has several bases, or a built-in one");
        }
    }
    return obstacle;
}

static bool mentions(const Node *annotation, const char *word) {
    while (annotation->kind == NODE_SUBSCRIPT)
        annotation = annotation->subject;
    return annotation->name && strstr(annotation->name, word);
}

// False if an annotation has a meaning that is not followed.
static bool read_annotations(Reader *r, Class *class, const NodeList *body) {
    bool is_plain = true;
    for (int i = 0; i < body->count; i++) {
        const Node *statement = body->items[i];
        is_plain &= statement->kind != NODE_IF && statement->kind != NODE_TRY;
        if (statement->kind != NODE_ASSIGN || !statement->annotation || statement->items.items[0]->kind != NODE_NAME)
            continue;
        is_plain &= !mentions(statement->annotation, "InitVar") && !mentions(statement->annotation, "KW_ONLY");
        if (!mentions(statement->annotation, "ClassVar"))
            PUSH(r->job, class->annotated, statement->items.items[0]->name);
    }
    return is_plain;
}

void add_annotated_fields(Reader *r, Class *class) {
    class->fields = class->fields.kind ? copy_sequence(r, class->fields) : make_sequence(r, OBJECT_DICT, NULL, 0);
    for (int i = 0; i < class->annotated.count; i++) {
        const char *name = class->annotated.items[i];
        Object value = inherited_member(class, name);
        dict_store(r, class->fields, make_string(name), value);
        if (is_record(value, "field"))
            make_variable(r, class->members, name)->value = record_field(value, "default");
    }
}

// From 3.11 on, `auto` follows the largest value so far; before that, the last.
static Object automatic_value(Reader *r, const Class *class, const char *name) {
    if (is_subclass(class, base_class("_enum_StrEnum").class))
        return call_with(r, get_attribute(r, make_string(name), "lower"), NULL, 0);
    const Sequence *members = class->fields.sequence;
    __int128 last = 0;
    for (int i = 1; i < members->count; i += 2) {
        Object value = get_attribute(r, members->items[i], "value");
        if (!is_integer(value) || value.integer > INT64_MAX || (i > 1 && value.integer < last))
            fail(r, "after these values, what `auto` gives depends on the version of Python");
        last = value.integer;
    }
    __int128 next = class->mixin == MIXIN_FLAG ? 1 : last + 1;
    while (next <= last)
        next *= 2;
    return make_integer(next);
}

// A member of an enumeration of integers or strings is its value, with a number that leads to its record. A repeated
// value names the earlier member.
static Object make_member(Reader *r, const Class *class, const char *name, Object value) {
    static const char *const FIELDS[] = {"name", "value"};
    Object unknown = find_within(r, value, OBJECT_UNKNOWN);
    if (unknown.kind)
        fail_for_unknown(r, unknown);
    const Sequence *members = class->fields.sequence;
    for (int i = 1; i < members->count; i += 2)
        if (objects_equal(r, get_attribute(r, members->items[i], "value"), value))
            return members->items[i];
    Object record = make_record(r, class->name, FIELDS, (Object[]){make_string(name), value}, 2);
    record.sequence->class = class;
    if (!class->mixin)
        return record;
    if (value.kind != (class->mixin == MIXIN_STR ? OBJECT_STRING : OBJECT_INTEGER))
        fail(r, "converting %s for the enumeration `%s` is not supported", describe(r, value), class->name);
    PUSH(r->job, r->members, record);
    value.member = r->members.count;
    return value;
}

static void make_members(Reader *r, Class *class) {
    class->fields = make_sequence(r, OBJECT_DICT, NULL, 0);
    for (int i = 0; i < class->members->variables.count; i++) {
        Variable *variable = class->members->variables.items[i];
        Object value = variable->value;
        bool is_special = *variable->name == '_' && variable->name[strlen(variable->name) - 1] == '_';
        if (is_special && strcmp(variable->name, "__str__") != 0 && strcmp(variable->name, "__repr__") != 0)
            fail(r, "an enumeration with `%s` is not supported", variable->name);
        if (!value.kind || value.kind == OBJECT_FUNCTION || is_record(value, "descriptor"))
            continue;
        if (is_record(value, "auto") && is_none(value.sequence->items[0]))
            value.sequence->items[0] = automatic_value(r, class, variable->name);
        variable->value =
            make_member(r, class, variable->name, is_record(value, "auto") ? value.sequence->items[0] : value);
        dict_store(r, class->fields, make_string(variable->name), variable->value);
    }
}

static bool has_machinery(const Class *class) {
    static const char *const HOOKS[] = {"__new__",           "__getattribute__", "__setattr__", "__get__", "__del__",
                                        "__init_subclass__", "__set_name__",     "__index__",   "__next__"};
    for (int i = 0; i < COUNT_OF(HOOKS); i++)
        if (own_member(class, HOOKS[i]).kind)
            return true;
    return false;
}

Object define_class(Reader *r, const Node *node) {
    Class *class = NEW(r->job, Class);
    class->name = node->name;
    Object obstacle = inherit(r, class, &node->items);
    Frame *outer = r->now.frame;
    class->members = make_frame(r, outer->module, outer);
    class->members->kind = FRAME_CLASS;
    class->members->class = class;
    const NodeList *body = &body_of(r, node)->items;
    r->now.frame = class->members;
    declare_names(r, class->members, node->suite);
    for (int i = 0; i < body->count; i++)
        execute_leniently(r, body->items[i]);
    r->now.frame = outer;
    class->has_plain_fields = read_annotations(r, class, body);
    if (!obstacle.kind && (has_machinery(class) || (class->kind == CLASS_TUPLE && !class->has_plain_fields)))
        obstacle = make_unknown(r, job_format(r->job, "the class `%s` changes how Python makes objects", class->name));
    if (obstacle.kind)
        return join_unknowns(r, obstacle, make_class(class));
    if (class->kind == CLASS_TUPLE && !class->fields.kind)
        add_annotated_fields(r, class);
    if (class->kind == CLASS_ENUM)
        make_members(r, class);
    return make_class(class);
}

Object enum_members(Reader *r, const Class *class) {
    Object list = make_sequence(r, OBJECT_LIST, NULL, 0);
    if (class->kind != CLASS_ENUM || class->mixin == MIXIN_FLAG || !class->fields.kind)
        fail(r, "the class `%s` cannot be iterated over", class->name);
    const Sequence *members = class->fields.sequence;
    for (int i = 0; i < members->count; i += 2)
        if (objects_equal(r, get_attribute(r, members->items[i + 1], "name"), members->items[i]))
            sequence_add(r, list, members->items[i + 1]);
    return list;
}

static Object member_by_value(Reader *r, const Class *class, Arguments arguments) {
    if (arguments.count != 1 || !class->fields.kind)
        fail(r, "making an enumeration by a call is not supported");
    Object wanted = arguments.items[0], unknown = find_within(r, wanted, OBJECT_UNKNOWN);
    if (unknown.kind)
        return join_unknowns(r, unknown, NONE);
    const Sequence *members = class->fields.sequence;
    for (int i = 1; i < members->count; i += 2)
        if (objects_identical(r, members->items[i], wanted) ||
            objects_equal(r, get_attribute(r, members->items[i], "value"), wanted))
            return members->items[i];
    if (class->mixin == MIXIN_FLAG)
        fail(r, "combining flags by their value is not supported");
    raise_exception(r, "ValueError", "`%s` has no member for %s", class->name, describe(r, wanted));
}

static Object default_of(Reader *r, const Class *class, const char *name, Object value) {
    if (is_record(value, "field")) {
        Object factory = record_field(value, "factory");
        value = factory.kind ? call_with(r, factory, NULL, 0) : record_field(value, "default");
    }
    if (!value.kind)
        fail(r, "`%s` needs an argument for `%s`", class->name, name);
    return value;
}

static Object fill_fields(Reader *r, const Class *class, Arguments arguments) {
    const Sequence *fields = class->fields.sequence;
    int count = fields->count / 2;
    const char **names = NEW_ARRAY(r->job, const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = fields->items[2 * (size_t)i].string;
    Object *values = match_arguments(r, &(Signature){class->name, names, count, count, -1, -1}, arguments);
    for (int i = 0; i < count; i++)
        values[i] = values[i].kind ? values[i] : default_of(r, class, names[i], fields->items[2 * (size_t)i + 1]);
    Object instance = make_record(r, class->name, names, values, count);
    instance.kind = class->kind == CLASS_TUPLE ? OBJECT_TUPLE : OBJECT_RECORD;
    instance.sequence->class = class;
    return instance;
}

// The nearest initialiser decides: a class's own, or the one that `dataclass` writes.
static Object initialiser_of(const Class *class) {
    for (; class; class = class->base)
        if (own_member(class, "__init__").kind || class->is_decorated)
            return own_member(class, "__init__");
    return UNBOUND;
}

Object construct(Reader *r, const Class *class, Arguments arguments) {
    if (class->unknown_base.kind)
        return call_unknown(r, class->unknown_base, arguments);
    if (class->kind == CLASS_ENUM)
        return member_by_value(r, class, arguments);
    if (class->kind == CLASS_EXCEPTION || (class->kind == CLASS_TUPLE && !class->fields.kind))
        fail(r, "`%s` cannot be made at compile time", class->name);
    Object initialiser = initialiser_of(class);
    if (class->kind != CLASS_PLAIN && !initialiser.kind) {
        Object instance = fill_fields(r, class, arguments);
        if (class->kind == CLASS_DATA && !class->is_aggregate)
            call_special(r, instance, "__post_init__", NULL, 0);
        return instance;
    }
    Object instance = make_record(r, class->name, NULL, NULL, 0);
    instance.sequence->class = class;
    const Sequence *outer = r->now.unfinished;
    r->now.unfinished = class->is_aggregate ? instance.sequence : outer;
    if (initialiser.kind)
        call_object(r, make_pair(r, OBJECT_METHOD, initialiser, instance), arguments);
    else if (arguments.count)
        fail(r, "`%s` takes no arguments", class->name);
    r->now.unfinished = outer;
    return class->is_aggregate ? finish_aggregate(r, instance) : instance;
}

static Object make_dataclass(Reader *r, const Call *call) {
    Object given_class = argument(call, "class");
    if (given_class.kind != OBJECT_CLASS || !given_class.class->members || !given_class.class->has_plain_fields ||
        (given_class.class->kind != CLASS_PLAIN && given_class.class->kind != CLASS_DATA))
        fail(r, "`dataclass` is not supported on %s", describe(r, given_class));
    Class *class = (Class *)given_class.class;
    class->kind = CLASS_DATA;
    class->is_decorated = true;
    class->is_frozen = truth_of(r, argument(call, "frozen"));
    add_annotated_fields(r, class);
    return given_class;
}

static Object named_tuple(Reader *r, const Call *call) {
    Class *class = NEW(r->job, Class);
    *class = (Class){.kind = CLASS_TUPLE, .name = string_argument(r, call, "name")};
    class->members = make_frame(r, r->now.frame->module, NULL);
    class->fields = make_sequence(r, OBJECT_DICT, NULL, 0);
    const Sequence *names = items_of(r, argument(call, "fields")), *defaults = items_of(r, argument(call, "defaults"));
    for (int i = 0; i < names->count; i++) {
        int position = i - (names->count - defaults->count);
        dict_store(r, class->fields, make_string(need_string(r, names->items[i], "field_names")),
                   position >= 0 ? defaults->items[position] : UNBOUND);
    }
    return make_class(class);
}

static Object field_names(Reader *r, const Call *call) {
    Object object = argument(call, "object");
    const Class *class = object.kind == OBJECT_CLASS ? object.class
                         : has_sequence(object)      ? object.sequence->class
                                                     : NULL;
    if (!class || class->kind != CLASS_DATA)
        fail_argument(r, "object", "a dataclass", object);
    return make_sequence(r, OBJECT_TUPLE, items_of(r, class->fields)->items, class->fields.sequence->count / 2);
}

static Object super(Reader *r, const Call *call) {
    (void)call;
    const Frame *method = r->now.frame;
    const Class *class = method->outer ? method->outer->class : NULL;
    const Node *first =
        method->definition && method->definition->items.count ? method->definition->items.items[0] : NULL;
    if (!class || !class->base || !first)
        fail(r, "`super` is supported only in a method of a class with a base");
    return make_record(r, "super", NULL, (Object[]){make_class(class->base), look_up(r, first->name)}, 2);
}

const Builtin CLASS_BUILTINS[] = {
    {"", "dataclass", "class frozen", make_dataclass, 0, 0},
    {"", "named_tuple", "name fields defaults", named_tuple, 0, 0},
    {"", "field_names", "object", field_names, TAKES_UNKNOWN, 0},
    {"", "super", "", super, 0, 0},
    {0},
};
