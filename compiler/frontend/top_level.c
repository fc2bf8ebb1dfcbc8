// Reads a file's top level without running it. To find a name's value, only the statements that bind it are evaluated,
// with the conditions above them, and each only once.
#include "compiler/frontend/reader.h"

enum { ARM_BODY, ARM_OTHERWISE, ARM_HANDLER };

typedef struct Statement {
    const Node *node; // null until it is needed, if there is a bookmark
    Bookmark bookmark;
    struct Statement *owner; // the `if` or `try` that holds it
    int position;
    uint8_t arm;
    bool is_busy, may_define_kernel;
    Object outcome; // an `if`'s condition; the position at which a `try` fails; else why evaluation failed
    Frame *frame;   // what it bound, once evaluated
    LIST(struct Statement *) imports; // those directly in a `try`'s body
} Statement;

typedef struct Binding {
    Statement *statement;
    const Node *alias; // of an import; null for `*` and for other statements
    struct Binding *earlier;
    bool is_busy, is_noted;
    bool is_side_effect, only_mutates;
    Object copy; // what the statement with the side effect sees, so that earlier ones keep what they bound
} Binding;

struct TopLevel {
    Table bindings; // each name's last
    Binding *stars;
    NameList names;
    SideEffects side_effects;
    Statement *last;
    int count;
};

typedef struct Indexing {
    TopLevel *top;
    Statement *statement;
    const Node *alias;
} Indexing;

static Binding *make_binding(Reader *r, const Indexing *indexing, Binding *earlier) {
    Binding *binding = NEW(r->job, Binding);
    *binding = (Binding){.statement = indexing->statement, .alias = indexing->alias, .earlier = earlier};
    return binding;
}

static void index_name(Reader *r, const char *name, bool is_mutated, void *data) {
    const Indexing *indexing = data;
    // Changing a list that the file never bound binds nothing.
    if (is_mutated && !table_get(&indexing->top->bindings, name, strlen(name)))
        return;
    void **slot = table_slot(r->job, &indexing->top->bindings, name, strlen(name));
    Binding *earlier = *slot;
    if (!earlier)
        PUSH(r->job, indexing->top->names, job_copy(r->job, name, strlen(name)));
    if (!earlier || earlier->statement != indexing->statement || indexing->alias)
        *slot = make_binding(r, indexing, earlier);
}

static void index_side_effect(Reader *r, const char *name, bool is_mutated, void *data) {
    const Indexing *indexing = data;
    index_name(r, name, is_mutated, data);
    Binding *binding = table_get(&indexing->top->bindings, name, strlen(name));
    if (binding) {
        binding->is_side_effect = true;
        binding->only_mutates = is_mutated;
    }
}

static void index_statement(Reader *r, TopLevel *top, const Node *node, Statement *owner, int arm);

static void index_import(Reader *r, Indexing *indexing) {
    Statement *statement = indexing->statement, *owner = statement->owner;
    const NodeList *aliases = &statement->node->items;
    if (owner && owner->node->kind == NODE_TRY && statement->arm == ARM_BODY)
        PUSH(r->job, owner->imports, statement);
    if (!aliases->count)
        indexing->top->stars = make_binding(r, indexing, indexing->top->stars);
    for (int i = 0; i < aliases->count; i++) {
        indexing->alias = aliases->items[i];
        index_name(r, alias_name(r, indexing->alias), false, indexing);
        note_callee(r, &indexing->top->side_effects, alias_name(r, indexing->alias), NULL);
    }
}

static bool calls_a_decorator(const Node *node) {
    for (; node && node->kind == NODE_CALL; node = node->items.count == 1 ? node->items.items[0] : NULL) {
        const Node *callee = node->subject->kind == NODE_CALL ? node->subject->subject : node->subject;
        const char *name = callee->name ? callee->name : "";
        if (strstr(name, "jit") || strcmp(name, "autotune") == 0 || strcmp(name, "heuristics") == 0)
            return true;
    }
    return false;
}

static void index_statement(Reader *r, TopLevel *top, const Node *node, Statement *owner, int arm) {
    for (; node; node = node->otherwise, arm = ARM_OTHERWISE) {
        for (int i = 0; node->kind == NODE_BLOCK && i < node->items.count; i++)
            index_statement(r, top, node->items.items[i], owner, arm);
        if (node->kind == NODE_BLOCK)
            return;
        Statement *statement = top->last = NEW(r->job, Statement);
        *statement = (Statement){.node = node, .position = top->count++, .owner = owner, .arm = (uint8_t)arm};
        statement->may_define_kernel =
            node->kind == NODE_DEF ? node->value != NULL : node->kind == NODE_ASSIGN && calls_a_decorator(node->value);
        Indexing indexing = {top, statement, NULL};
        switch (node->kind) {
        case NODE_IF:
            visit_side_effects(r, &top->side_effects, node->test, index_side_effect, &indexing);
            index_statement(r, top, node->body, statement, ARM_BODY);
            break;
        case NODE_TRY:
            index_statement(r, top, node->body, statement, ARM_BODY);
            index_statement(r, top, node->items.count ? node->items.items[0] : NULL, statement, ARM_HANDLER);
            index_statement(r, top, node->otherwise, statement, ARM_OTHERWISE);
            index_statement(r, top, node->value, owner, arm);
            return;
        case NODE_WITH:
            for (int i = 0; i < node->items.count; i++)
                visit_bound_names(r, node->items.items[i], index_side_effect, &indexing);
            index_statement(r, top, node->body, owner, arm);
            return;
        case NODE_IMPORT:
        case NODE_IMPORT_FROM: index_import(r, &indexing); return;
        case NODE_DEF:
        case NODE_CLASS: index_name(r, node->name, false, &indexing); break;
        default: visit_bound_names(r, node, index_name, &indexing); break;
        }
        if (node->kind != NODE_IF) {
            visit_side_effects(r, &top->side_effects, node, index_side_effect, &indexing);
            if (node->kind == NODE_DEF)
                note_callee(r, &top->side_effects, node->name, node);
            return;
        }
        owner = statement;
    }
}

typedef struct FileIndexing {
    Reader *r;
    TopLevel *top;
} FileIndexing;

static void index_outermost(const Node *node, const Bookmark *bookmark, void *data) {
    const FileIndexing *file = data;
    index_statement(file->r, file->top, node, NULL, ARM_BODY);
    if (bookmark) {
        file->top->last->node = NULL;
        file->top->last->bookmark = *bookmark;
    }
}

static TopLevel *read_top_level(Reader *r, Module *module) {
    if (module->top_level)
        return module->top_level;
    Phase phase = phase_enter(r->options.timer, PHASE_PARSE);
    TopLevel *top = NEW(r->job, TopLevel);
    if (!module->file && module->saved.path)
        module->file = source_decode(r->job, module->saved.path, module->saved.text, module->saved.length);
    if (module->file)
        parse_each_statement(r->job, module->file, index_outermost, &(FileIndexing){r, top});
    phase_enter(r->options.timer, phase);
    return module->top_level = top;
}

// Runs `body` as the statement would be run: in a frame of its own, seeing only the bindings above it. Gives the
// message of a fault.
static const char *run_at(Reader *r, Module *module, Statement *statement, void (*body)(Reader *, void *), void *data) {
    Context before = r->now;
    int position = module->position;
    r->now.frame = make_frame(r, module, NULL);
    r->now.top_levels++;
    r->now.calls = 0;
    module->position = statement->position;
    move_to(r, statement->node);
    const char *fault = attempt_unneeded(r, body, data);
    module->position = position;
    r->now = before;
    set_place(r, before.place);
    return fault;
}

typedef struct Import {
    const Node *statement, *alias;
    const char *name; // wanted from a `*`
    Object value;
} Import;

static bool is_exported(Reader *r, Module *module, const char *name) {
    Object listed = module->library ? UNBOUND : module_global(r, module, "__all__", END_OF_MODULE);
    if (!is_list(listed))
        return *name != '_';
    return apply_binary(r, OPERATOR_IN, make_string(name), listed).integer != 0;
}

static void run_import(Reader *r, void *data) {
    Import *import = data;
    Module *importer = r->now.frame->module;
    if (++r->now.imports > MAX_NESTING)
        fail_past_limit(r, "imports are nested deeper than the limit of %d", MAX_NESTING);
    if (import->alias) {
        move_to(r, import->alias);
        import->value = import_alias(r, importer, import->statement, import->alias);
        return;
    }
    Object source = import_source(r, importer, import->statement);
    if (!import->name)
        import->value = source;
    else if (source.kind == OBJECT_MODULE && is_exported(r, source.module, import->name))
        import->value = module_global(r, source.module, import->name, END_OF_MODULE);
}

static Object import_at(Reader *r, Module *module, Statement *statement, const Node *alias, const char *name) {
    Import import = {statement->node, alias, name, UNBOUND};
    const char *fault = run_at(r, module, statement, run_import, &import);
    return fault ? make_unknown(r, fault) : import.value;
}

// The position of the first import of a `try` that does not resolve.
static int failing_position(Reader *r, Module *module, const Statement *owner) {
    for (int i = 0; i < owner->imports.count; i++) {
        Statement *statement = owner->imports.items[i];
        const NodeList *aliases = &statement->node->items;
        for (int k = 0; k < max_int(aliases->count, 1); k++)
            if (!import_resolves(import_at(r, module, statement, aliases->count ? aliases->items[k] : NULL, NULL)))
                return statement->position;
    }
    return END_OF_MODULE;
}

static void run_test(Reader *r, void *data) {
    Statement *statement = data;
    statement->outcome = evaluate_condition(r, statement->node->test);
}

// Whether the statement's owner, if it is reached, leads to it.
static Object is_chosen(Reader *r, Module *module, const Statement *statement) {
    Statement *owner = statement->owner;
    if (owner->is_busy)
        return make_bool(false);
    if (!owner->outcome.kind) {
        owner->is_busy = true;
        const char *fault = owner->node->kind == NODE_IF ? run_at(r, module, owner, run_test, owner) : NULL;
        if (owner->node->kind == NODE_TRY)
            owner->outcome = make_integer(failing_position(r, module, owner));
        if (fault)
            owner->outcome = make_unknown(r, fault);
        owner->is_busy = false;
    }
    Object outcome = owner->outcome;
    if (owner->node->kind == NODE_IF)
        return is_unknown(outcome) ? outcome : make_bool(outcome.integer == (statement->arm == ARM_BODY));
    if (statement->arm == ARM_BODY)
        return make_bool(statement->position < outcome.integer);
    return make_bool((outcome.integer == END_OF_MODULE) == (statement->arm == ARM_OTHERWISE));
}

static Object is_reached(Reader *r, Module *module, const Statement *statement) {
    if (!statement->owner)
        return make_bool(true);
    descend(r);
    Object outer = is_reached(r, module, statement->owner);
    ascend(r);
    if (!is_unknown(outer) && !outer.integer)
        return outer;
    Object inner = is_chosen(r, module, statement);
    bool is_ruled_out = !is_unknown(inner) && !inner.integer;
    return is_unknown(outer) && !is_ruled_out ? join_unknowns(r, outer, inner) : inner;
}

static Object copy_containers(Reader *r, Object value) {
    if (!is_list(value) && value.kind != OBJECT_DICT)
        return value;
    value = copy_sequence(r, value);
    descend(r);
    for (int i = 0; i < value.sequence->count; i++)
        value.sequence->items[i] = copy_containers(r, value.sequence->items[i]);
    ascend(r);
    return value;
}

// A statement that changes a list gets a copy, since earlier statements keep what they bound.
static void copy_mutated(Reader *r, const char *name, bool is_mutated, void *data) {
    (void)data;
    if (!is_mutated || find_variable(r->now.frame, name))
        return;
    Module *module = r->now.frame->module;
    Object value = module_global(r, module, name, module->position);
    bind_name(r, name, copy_containers(r, value));
}

static void run_statement(Reader *r, void *data) {
    Statement *statement = data;
    statement->frame = r->now.frame;
    visit_bound_names(r, statement->node, copy_mutated, NULL);
    if (execute_statement(r, statement->node) == FLOW_RETURN)
        statement->outcome = r->now.frame->result.value;
}

static Object missing_name(Reader *r, Module *module, const Binding *binding) {
    const Node *alias = binding->alias;
    Object source = import_source(r, module, binding->statement->node);
    Text out = {.job = r->job};
    const char *message = job_format(r->job, "%s has no name `%s`%s", describe(r, source), alias->name,
                                     advise_on_attribute(r, source, alias->name));
    diagnostic_render(&out, &(Place){module->file, alias->line, alias->column, NULL, NULL}, "error", message);
    return make_unread(r, NULL, text_string(&out), true);
}

static bool is_import(const Node *node) {
    return node->kind == NODE_IMPORT || node->kind == NODE_IMPORT_FROM;
}

static bool is_mutable(Object value) {
    return value.kind == OBJECT_LIST || value.kind == OBJECT_DICT || value.kind == OBJECT_RECORD ||
           value.kind == OBJECT_CLASS;
}

static Object value_before(Reader *r, Module *module, Binding *binding, const char *name) {
    if (!binding->copy.kind) {
        descend(r);
        binding->is_busy = true;
        Object value = top_level_value(r, module, name, binding->statement->position);
        binding->is_busy = false;
        binding->copy = copy_containers(r, value);
        ascend(r);
    }
    return binding->copy;
}

static Object after_side_effect(Reader *r, const Module *module, const Binding *binding, const char *name) {
    const char *cause = job_format(r->job, "line %d of %s may change it in a way that only running the host would show",
                                   binding->statement->node->line, module->file->path);
    return name_unknown(r, make_unknown(r, cause), module, name);
}

static Object bound_value(Reader *r, Module *module, Binding *binding, const char *name) {
    Statement *statement = binding->statement;
    if (binding->is_side_effect)
        return after_side_effect(r, module, binding, name);
    if (is_import(statement->node)) {
        binding->is_busy = true;
        Object value = import_at(r, module, statement, binding->alias, name);
        value = value.kind || !binding->alias ? value : missing_name(r, module, binding);
        binding->is_busy = false;
        return value;
    }
    if (!statement->frame) {
        statement->is_busy = true;
        const char *fault = run_at(r, module, statement, run_statement, statement);
        statement->outcome = fault ? make_unknown(r, fault) : statement->outcome;
        statement->is_busy = false;
    }
    const Variable *variable = find_variable(statement->frame, name);
    Object value = is_unknown(statement->outcome) ? statement->outcome : variable ? variable->value : UNBOUND;
    return is_unknown(value) ? name_unknown(r, value, module, name) : value;
}

typedef LIST(Binding *) BindingList;

// Several bindings may be the last, and the host decides which.
static Object choose(Reader *r, Module *module, const char *name, const BindingList *candidates, Object doubt) {
    for (int i = 0; i < candidates->count; i++)
        if (!is_import(candidates->items[i]->statement->node))
            return blame_unknown(r, doubt, module, name);
    for (int i = candidates->count - 1; i >= 0; i--) {
        Binding *binding = candidates->items[i];
        Object value = bound_value(r, module, binding, name);
        if (!import_resolves(value))
            continue;
        const Node *node = binding->alias ? binding->alias : binding->statement->node;
        if (!binding->is_noted)
            give_note(r, &(Place){module->file, node->line, node->column, NULL, NULL},
                      job_format(r->job,
                                 "the host chooses where `%s` comes from; taking this import, the first that "
                                 "resolves",
                                 name));
        binding->is_noted = true;
        return value;
    }
    return blame_unknown(r, doubt, module, name);
}

// The later of a name's own bindings and the `*` imports.
static Binding *take_latest(Binding **own, Binding **star) {
    Binding **latest = !*own || (*star && (*star)->statement->position > (*own)->statement->position) ? star : own;
    Binding *binding = *latest;
    *latest = binding ? binding->earlier : NULL;
    return binding;
}

Object top_level_value(Reader *r, Module *module, const char *name, int position) {
    TopLevel *top = read_top_level(r, module);
    Binding *own = table_get(&top->bindings, name, strlen(name)), *star = top->stars;
    Object doubt = own ? find_define(r, NULL, name) : UNBOUND;
    if (doubt.kind)
        return doubt;
    BindingList candidates = {0};
    for (Binding *binding; (binding = take_latest(&own, &star));) {
        spend_steps(r, 1);
        Statement *statement = binding->statement;
        if (binding->is_side_effect && statement->position == position && !binding->is_busy)
            return value_before(r, module, binding, name);
        if (statement->position >= position || statement->is_busy || binding->is_busy)
            continue;
        if (!statement->node)
            statement->node = parse_statement_at(r->job, module->file, statement->bookmark);
        Object reached = is_reached(r, module, statement);
        if (!is_unknown(reached) && !reached.integer)
            continue;
        if (binding->only_mutates && !is_mutable(value_before(r, module, binding, name)))
            continue;
        // A `*` or a loop may turn out to bind nothing.
        bool is_star = statement->node->kind == NODE_IMPORT_FROM && !binding->alias;
        Object value = is_star || (!is_unknown(reached) && !doubt.kind) ? bound_value(r, module, binding, name) : NONE;
        if (!value.kind)
            continue;
        if (!is_unknown(reached) && !doubt.kind)
            return value;
        PUSH(r->job, candidates, binding);
        if (!is_unknown(reached))
            break;
        doubt = join_unknowns(r, reached, doubt);
    }
    // With one candidate, the program either takes it or fails, unless Python has the name too.
    if (candidates.count == 1 && !python_builtin(r, name).kind)
        return bound_value(r, module, candidates.items[0], name);
    return candidates.count ? choose(r, module, name, &candidates, doubt) : UNBOUND;
}

static bool may_be_kernel(const Binding *binding) {
    while (binding && !binding->statement->may_define_kernel)
        binding = binding->earlier;
    return binding != NULL;
}

NameList top_level_names(Reader *r, Module *module, bool of_kernels) {
    const TopLevel *top = read_top_level(r, module);
    NameList names = {0};
    for (int i = 0; of_kernels && i < top->names.count; i++)
        if (may_be_kernel(table_get(&top->bindings, top->names.items[i], strlen(top->names.items[i]))))
            PUSH(r->job, names, top->names.items[i]);
    return of_kernels ? names : top->names;
}
