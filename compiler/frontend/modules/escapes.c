// What code that is not run may change. Unknown code can change only what it can reach: the objects that it is given,
// and through the functions among them, what their bodies mention. All of that is spoilt. The search reads syntax, and
// resolves each name as it stands now. It errs towards spoiling: `f(sizes)` spoils `sizes`, though `len(sizes)` does
// not, and `sizes[0]` spoils only the items.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

typedef enum Usage {
    USE_READ,
    USE_CALLS, // the functions within it may be called, and nothing changes
    USE_PARTS, // its items may change
    USE_WHOLE,
} Usage;

typedef struct Escape {
    Object object;
    Usage use;
} Escape;

typedef struct EscapedModule {
    Frame *globals;
    int names_tried; // of the search's `used`
} EscapedModule;

typedef struct Search {
    Reader *r;
    Object cause;
    int visit;
    LIST(Escape) pending;
    Table seen; // functions, classes and modules
    // A module that gets a second name can change only in the attributes that some code uses on something, unless
    // attributes are set by their names or it is given to unknown code.
    LIST(EscapedModule) modules;
    NameList used, stored;
    Table is_used;
    bool may_store_any;
} Search;

static bool is_among(const char *name, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

// Once the top levels have run, what they made stays as it is.
static bool is_settled(const Reader *r, Origin origin) {
    return origin.module && !r->now.running;
}

static void forget_variable(Reader *r, Variable *variable, Object cause) {
    if (!is_settled(r, variable->frame->origin))
        set_variable(r, variable, join_unknowns(r, cause, NONE));
}

// An imported module is taken to keep its name.
void spoil_frame(Reader *r, Frame *frame, Object cause) {
    if (is_settled(r, frame->origin))
        return;
    spend_steps(r, frame->variables.count);
    frame->spoilt = join_unknowns(r, cause, NONE);
    for (int i = 0; i < frame->variables.count; i++) {
        Object value = frame->variables.items[i]->value;
        if (value.kind != OBJECT_MODULE && !(is_unknown(value) && value.unknown->dotted))
            forget_variable(r, frame->variables.items[i], cause);
    }
}

static void reach(Search *search, Object object, Usage use) {
    if (is_record(object, "iterator"))
        use = USE_WHOLE;
    if (use != USE_READ && object.kind >= OBJECT_TUPLE)
        PUSH(search->r->job, search->pending, ((Escape){object, use}));
}

static void reach_variables(Search *search, const Frame *frame, Usage use) {
    for (int i = 0; i < frame->variables.count; i++)
        reach(search, frame->variables.items[i]->value, use);
}

static bool is_first_visit(Search *search, const void *thing) {
    void **slot = table_slot(search->r->job, &search->seen, (const void *)&thing, sizeof thing);
    bool is_first = !*slot;
    *slot = search;
    return is_first;
}

// What a dotted name stands for, where finding that runs nothing; else unbound.
static Object resolve(Reader *r, const Node *node) {
    if (node->kind == NODE_NAME)
        return look_up(r, node->name);
    descend(r);
    Object subject = node->kind == NODE_ATTRIBUTE ? resolve(r, node->subject) : UNBOUND;
    ascend(r);
    if (subject.kind == OBJECT_MODULE)
        return module_attribute(r, subject.module, node->name);
    if (is_unknown(subject) && subject.unknown->dotted)
        return subject;
    if (subject.kind == OBJECT_CLASS && subject.class->members) {
        const Variable *member = find_variable(subject.class->members, node->name);
        bool is_data = member && member->value.kind != OBJECT_FUNCTION && member->value.kind != OBJECT_RECORD;
        return is_data ? member->value : UNBOUND;
    }
    return has_sequence(subject) && !subject.sequence->spoilt ? record_field(subject, node->name) : UNBOUND;
}

static void walk(Search *search, const Node *node, Usage use);

static void walk_all(Search *search, const NodeList *nodes, Usage use) {
    for (int i = 0; i < nodes->count; i++)
        walk(search, nodes->items[i], use);
}

static bool only_reads(const char *method) {
    static const char *const READERS[] = {"get", "items", "keys", "values", "index", "count", "copy"};
    return is_among(method, READERS, COUNT_OF(READERS));
}

static Usage use_of_arguments(Object callee) {
    static const char *const READERS[] = {"len", "print", "range", "int", "float", "bool", "str", "repr", "isinstance"};
    static const char *const COPIERS[] = {
        "list", "tuple", "dict", "min", "max", "_builtins_sum", "zip", "_builtins_enumerate", "_builtins_sorted"};
    if (is_unknown(callee))
        return callee.unknown->is_harmless ? USE_CALLS : USE_WHOLE;
    const char *name = callee.kind == OBJECT_BUILTIN    ? callee.builtin->name
                       : callee.kind == OBJECT_FUNCTION ? callee.routine->node->name
                                                        : "";
    if (callee.kind == OBJECT_FUNCTION && !callee.routine->scope->file->is_prelude)
        return USE_WHOLE;
    if (callee.kind == OBJECT_BUILTIN && *callee.builtin->module)
        return USE_CALLS;
    return is_among(name, READERS, COUNT_OF(READERS))   ? USE_READ
           : is_among(name, COPIERS, COUNT_OF(COPIERS)) ? USE_PARTS
                                                        : USE_WHOLE;
}

// `os.environ["NAME"] = ...` and the like change that one variable.
static bool forgets_one_variable(Search *search, const Node *subject, const Node *key) {
    if (!key || key->kind != NODE_STRING || !is_record(resolve(search->r, subject), "environ"))
        return false;
    forget_variable(search->r, environment_variable(search->r, key->name), search->cause);
    return true;
}

bool steers_launches(const char *attribute) {
    static const char *const NAMES[] = {
        "run", "fn", "src", "configs", "values", "pre_hook", "pre_run_hooks", "early_config_prune", "debug"};
    return is_among(attribute, NAMES, COUNT_OF(NAMES));
}

static void spoil_kernel(Search *search, Object kernel) {
    if (is_jit_function(kernel) && search->r->now.running)
        kernel.routine->attributes.sequence->spoilt = search->cause.unknown;
}

static void walk_call(Search *search, const Node *call) {
    Reader *r = search->r;
    const Node *callee = call->subject, *first = call->items.count ? call->items.items[0] : NULL;
    bool is_top_level = binding_frame(r->now.frame)->kind == FRAME_MODULE;
    if (callee->kind == NODE_NAME && !first && is_top_level &&
        (!strcmp(callee->name, "vars") || !strcmp(callee->name, "locals")))
        spoil_frame(r, globals_of(r, r->now.frame->module), search->cause);
    if (callee->kind == NODE_ATTRIBUTE &&
        (!strcmp(callee->name, "add_pre_run_hook") || !strcmp(callee->name, "_unsafe_update_src")))
        spoil_kernel(search, resolve(r, callee->subject));
    bool is_changer = callee->kind == NODE_ATTRIBUTE && !only_reads(callee->name);
    if (!is_changer || !forgets_one_variable(search, callee->subject, first))
        walk(search, callee, USE_WHOLE);
    bool is_launch = callee->kind == NODE_SUBSCRIPT && is_jit_function(resolve(r, callee->subject));
    Object function = resolve(r, callee);
    Usage use = is_launch ? USE_CALLS : use_of_arguments(function);
    for (int i = 0; use == USE_WHOLE && is_unknown(function) && i < call->items.count; i++)
        search->may_store_any |= resolve(r, call->items.items[i]).kind == OBJECT_MODULE;
    walk_all(search, &call->items, use);
}

static void walk_target(Search *search, const Node *target) {
    Reader *r = search->r;
    if (!target || target->kind == NODE_NAME)
        return;
    if (target->kind == NODE_ATTRIBUTE) {
        Object subject = resolve(r, target->subject);
        if (steers_launches(target->name))
            spoil_kernel(search, subject);
        if (subject.kind == OBJECT_MODULE)
            forget_variable(r, make_variable(r, globals_of(r, subject.module), target->name), search->cause);
        else
            walk(search, target->subject, USE_WHOLE);
        if (!subject.kind || is_none(subject))
            PUSH(r->job, search->stored, target->name);
    } else if (target->kind == NODE_SUBSCRIPT) {
        if (!forgets_one_variable(search, target->subject, target->value))
            walk(search, target->subject, USE_WHOLE);
        walk(search, target->value, USE_READ);
    } else {
        walk_target(search, target->value);
        for (int i = 0; i < target->items.count; i++)
            walk_target(search, target->items.items[i]);
    }
}

static void parse_definition(Reader *r, void *definition) {
    body_of(r, *(const Node **)definition);
}

static void shadow(Reader *r, const char *name, void *frame) {
    make_variable(r, frame, name)->value = NONE;
}

typedef struct Rebinding {
    Search *search;
    const Frame *declared;
    Frame *locals;
} Rebinding;

static void rebind_or_shadow(Reader *r, const char *name, void *data) {
    const Rebinding *rebinding = data;
    Variable *declared = find_variable(rebinding->declared, name);
    if (!declared) {
        shadow(r, name, rebinding->locals);
        return;
    }
    reach(rebinding->search, declared->value, USE_WHOLE);
    forget_variable(r, declared, rebinding->search->cause);
}

static void walk_function(Search *search, const Node *definition, Frame *scope) {
    Reader *r = search->r;
    if (definition->kind != NODE_LAMBDA && attempt(r, parse_definition, (void *)&definition))
        return;
    Frame *outer = r->now.frame, *locals = make_frame(r, scope->module, scope);
    r->now.frame = locals;
    for (int i = 0; definition->kind != NODE_CLASS && i < definition->items.count; i++)
        shadow(r, definition->items.items[i]->name, locals);
    if (definition->kind != NODE_LAMBDA) {
        Frame *declared = make_frame(r, scope->module, scope);
        declare_names(r, declared, definition->suite);
        visit_bound_names(r, body_of(r, definition), rebind_or_shadow, &(Rebinding){search, declared, locals});
    }
    walk(search, definition->kind == NODE_LAMBDA ? definition->body : body_of(r, definition), USE_WHOLE);
    r->now.frame = outer;
}

static void run_import_statement(Reader *r, void *statement) {
    execute_import(r, *(const Node **)statement);
}

static void walk_name(Search *search, const Node *node, Usage use) {
    static const char *const OPEN_GLOBALS[] = {"globals", "exec", "eval"};
    Reader *r = search->r;
    Object value = resolve(r, node);
    bool is_pythons = node->kind == NODE_NAME && (!value.kind || value.kind == OBJECT_BUILTIN);
    search->may_store_any |= is_pythons && strcmp(node->name, "setattr") == 0;
    if (is_pythons && is_among(node->name, OPEN_GLOBALS, COUNT_OF(OPEN_GLOBALS)))
        spoil_frame(r, globals_of(r, r->now.frame->module), search->cause);
    if (value.kind)
        reach(search, value, use);
    if (value.kind || node->kind != NODE_ATTRIBUTE)
        return;
    void **listed = table_slot(r->job, &search->is_used, node->name, strlen(node->name));
    if (!*listed)
        PUSH(r->job, search->used, node->name);
    *listed = search;
    search->may_store_any |= strcmp(node->name, "__dict__") == 0;
    walk(search, node->subject, only_reads(node->name) ? USE_PARTS : USE_WHOLE);
}

// A statement or expression whose parts have uses of their own. False for any other.
static bool walk_special(Search *search, const Node *node, Usage use) {
    Reader *r = search->r;
    switch (node->kind) {
    case NODE_NAME:
    case NODE_ATTRIBUTE: walk_name(search, node, use); return true;
    case NODE_CALL: walk_call(search, node); return true;
    case NODE_SUBSCRIPT:
        walk(search, node->subject, use == USE_WHOLE ? USE_PARTS : use);
        walk(search, node->value, USE_READ);
        return true;
    case NODE_IMPORT:
    case NODE_IMPORT_FROM: attempt(r, run_import_statement, (void *)&node); return true;
    case NODE_DEF:
    case NODE_CLASS:
    case NODE_LAMBDA:
        walk(search, node->value, USE_WHOLE);
        walk_all(search, &node->items, USE_WHOLE);
        walk_function(search, node, r->now.frame);
        return true;
    case NODE_PARAMETER: walk(search, node->value, USE_WHOLE); return true;
    case NODE_WALRUS:
        if (r->now.frame->kind == FRAME_COMPREHENSION)
            forget_variable(r, make_variable(r, binding_frame(r->now.frame), node->target->name), search->cause);
        walk(search, node->value, USE_WHOLE);
        return true;
    case NODE_ASSIGN:
        for (int i = 0; i < node->items.count; i++)
            walk_target(search, node->items.items[i]);
        walk(search, node->value, USE_WHOLE);
        return true;
    case NODE_DELETE: walk_target(search, node->target); return true;
    default: return false;
    }
}

static void walk_parts(Search *search, const Node *node, Usage use) {
    bool is_loop = node->kind == NODE_FOR || node->kind == NODE_CLAUSE;
    bool is_test = node->kind == NODE_IF || node->kind == NODE_WHILE || node->kind == NODE_CONDITIONAL;
    if (node->kind == NODE_COMPARE || node->kind == NODE_FORMAT || node->kind == NODE_UNARY ||
        node->kind == NODE_ASSERT || node->kind == NODE_EXPRESSION)
        use = USE_READ;
    else if (node->kind == NODE_BINARY || node->kind == NODE_STAR || node->kind == NODE_DOUBLE_STAR)
        use = use == USE_WHOLE ? USE_PARTS : use;
    else if (use == USE_PARTS || node->kind >= NODE_UNSUPPORTED)
        use = USE_WHOLE;
    if (is_loop || node->kind == NODE_AUGMENT)
        walk_target(search, node->target);
    if (!is_loop)
        walk(search, node->left, is_test ? USE_READ : use);
    walk(search, node->right, is_loop ? USE_PARTS : use);
    walk(search, node->body, use);
    walk_all(search, &node->items, use);
}

static void walk(Search *search, const Node *node, Usage use) {
    for (; node; node = node->otherwise) {
        descend(search->r);
        if (!walk_special(search, node, use))
            walk_parts(search, node, use);
        ascend(search->r);
    }
}

static void escape_function(Search *search, const Routine *routine) {
    if (routine->kind == ROUTINE_JIT || !is_first_visit(search, routine))
        return;
    // What the prelude makes, such as a partial, holds the user's objects in its frames.
    if (routine->scope->file->is_prelude) {
        for (const Frame *frame = routine->scope; frame; frame = frame->outer)
            reach_variables(search, frame, USE_WHOLE);
        return;
    }
    for (int i = 0; routine->defaults && i < routine->node->items.count; i++)
        reach(search, routine->defaults[i], USE_WHOLE);
    reach(search, routine->attributes, USE_CALLS);
    walk_function(search, routine->node, routine->scope);
}

static void escape_class(Search *search, const Class *class, Usage use) {
    for (; class && class->members && is_first_visit(search, class); class = class->base) {
        reach_variables(search, class->members, use);
        for (int i = 0; use == USE_WHOLE && class->kind == CLASS_PLAIN && i < class->members->variables.count; i++) {
            Variable *member = class->members->variables.items[i];
            if (member->value.kind != OBJECT_FUNCTION && !is_record(member->value, "descriptor"))
                forget_variable(search->r, member, search->cause);
        }
    }
}

static void escape_sequence(Search *search, Object object, Usage use) {
    Sequence *sequence = object.sequence;
    if (sequence->visit >= search->visit + (int)use)
        return;
    sequence->visit = search->visit + (int)use;
    spend_steps(search->r, 1 + sequence->count / 8);
    const Class *class = sequence->class;
    bool is_fixed = class ? class->is_frozen || class->kind == CLASS_ENUM
                          : is_record(object, "descriptor") || is_record(object, "environ") ||
                                is_record(object, "modules") || is_record(object, "memo");
    bool is_mutable = object.kind == OBJECT_LIST || object.kind == OBJECT_DICT || object.kind == OBJECT_RECORD;
    if (is_record(object, "environ") && use == USE_WHOLE)
        spoil_frame(search->r, search->r->environment, search->cause);
    else if (use == USE_WHOLE && is_mutable && !is_fixed && !sequence->spoilt &&
             !is_settled(search->r, sequence->origin))
        sequence->spoilt = search->cause.unknown;
    for (int i = 0; is_record(object, "modules") && use != USE_CALLS && i < search->r->files.count; i++)
        reach(search, (Object){.kind = OBJECT_MODULE, .module = search->r->files.items[i]}, USE_WHOLE);
    if (class)
        escape_class(search, class, USE_CALLS);
    for (int i = 0; i < sequence->count; i++)
        reach(search, sequence->items[i], use == USE_CALLS || is_record(object, "memo") ? USE_CALLS : USE_WHOLE);
}

static void follow_objects(Search *search) {
    while (search->pending.count) {
        Escape escape = search->pending.items[--search->pending.count];
        Object object = escape.object;
        if (is_unknown(object))
            reach(search, object.unknown->reach, object.unknown->is_harmless ? USE_CALLS : escape.use);
        else if (has_sequence(object))
            escape_sequence(search, object, escape.use);
        else if (object.kind == OBJECT_FUNCTION)
            escape_function(search, object.routine);
        else if (object.kind == OBJECT_CLASS)
            escape_class(search, object.class, escape.use);
        else if (object.kind == OBJECT_MODULE && object.module->globals && escape.use == USE_WHOLE &&
                 is_first_visit(search, object.module))
            PUSH(search->r->job, search->modules, ((EscapedModule){object.module->globals, 0}));
    }
}

static void reach_attributes(Search *search, EscapedModule *module) {
    Frame *globals = module->globals;
    spend_steps(search->r, (search->used.count - module->names_tried) / 8);
    while (module->names_tried < search->used.count) {
        Variable *variable = find_variable(globals, search->used.items[module->names_tried++]);
        if (variable && is_first_visit(search, variable))
            reach(search, variable->value, USE_WHOLE);
    }
    if (search->may_store_any && is_first_visit(search, globals))
        reach_variables(search, globals, USE_PARTS);
}

static void follow_escapes(Search *search) {
    Reader *r = search->r;
    while (search->pending.count) {
        follow_objects(search);
        for (int i = 0; i < search->modules.count; i++)
            reach_attributes(search, &search->modules.items[i]);
    }
    for (int i = 0; i < search->modules.count; i++) {
        Frame *globals = search->modules.items[i].globals;
        if (search->may_store_any)
            spoil_frame(r, globals, search->cause);
        for (int k = 0; k < search->stored.count; k++)
            if (find_variable(globals, search->stored.items[k]))
                forget_variable(r, find_variable(globals, search->stored.items[k]), search->cause);
    }
}

static Search start_search(Reader *r, Object cause) {
    r->visits += USE_WHOLE + 1;
    return (Search){.r = r, .cause = make_doubt(r, cause, NULL)->cause, .visit = r->visits};
}

static void forget_name(Reader *r, const char *name, void *data) {
    const Search *search = data;
    forget_variable(r, make_variable(r, r->now.frame, name), search->cause);
}

// The walk has a frame of its own, for the code's imports.
void forget_effects(Reader *r, const Node *code, Object cause) {
    Search search = start_search(r, cause);
    Context before = r->now;
    r->now.frame = make_frame(r, before.frame->module, before.frame);
    r->now.frame->kind = FRAME_COMPREHENSION;
    r->now.doubt = make_doubt(r, cause, before.frame);
    r->now.probes = false;
    walk(&search, code, USE_WHOLE);
    r->now = before;
    follow_escapes(&search);
    if (code->kind >= NODE_UNSUPPORTED)
        visit_bound_names(r, code, forget_name, &search);
    set_place(r, before.place);
}

void let_escape(Reader *r, Object object, Object cause) {
    if (object.kind < OBJECT_TUPLE)
        return;
    Search search = start_search(r, cause);
    search.may_store_any = is_unknown(object);
    reach(&search, object, USE_WHOLE);
    follow_escapes(&search);
}

Object call_unknown(Reader *r, Object callee, Arguments arguments) {
    Object operands = make_sequence(r, OBJECT_TUPLE, &callee, 1);
    for (int i = 0; i < arguments.count; i++)
        sequence_add(r, operands, arguments.items[i]);
    const Sequence *all = operands.sequence;
    Object result = result_of_unknown(r, join_unknowns(r, callee, NONE), all->items, all->count);
    // What PyTorch makes of one function, it calls only when it is called itself.
    const char *origin = callee.unknown->origin;
    bool only_wraps = callee.unknown->is_harmless && origin && strncmp(origin, "torch.", strlen("torch.")) == 0 &&
                      arguments.count == 1 && arguments.items[0].kind == OBJECT_FUNCTION;
    if (result.unknown->reach.kind && !only_wraps) {
        Search search = start_search(r, callee);
        for (int i = 0; i < arguments.count; i++)
            search.may_store_any |= arguments.items[i].kind == OBJECT_MODULE;
        reach(&search, operands, callee.unknown->is_harmless ? USE_CALLS : USE_WHOLE);
        follow_escapes(&search);
    }
    return result;
}
