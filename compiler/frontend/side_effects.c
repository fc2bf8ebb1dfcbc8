// Finds, from syntax alone, the globals that a top-level statement may change without assigning to them: in a function
// that it calls, through an attribute or a second name, or by `:=`. They become unknown.
#include "compiler/frontend/reader.h"

// Names, each once and in order.
typedef struct NameSet {
    Table seen;
    NameList names;
} NameSet;

// What running a statement, or calling a function, may do.
typedef struct Effects {
    NameSet mutated, rebound, mutated_parameters;
} Effects;

typedef struct Callee {
    const Node *definition; // null if it is imported
    Effects *effects;       // once scanned
} Callee;

typedef struct Scan {
    Reader *r;
    SideEffects *known;
    Effects *effects;
    NameSet locals;
    bool is_top_level; // where a `def` is only defined, and nothing is local
} Scan;

static bool has_name(const NameSet *set, const char *name) {
    return table_get(&set->seen, name, strlen(name));
}

static void add_name(Reader *r, NameSet *set, const char *name) {
    if (!name || has_name(set, name))
        return;
    *table_slot(r->job, &set->seen, name, strlen(name)) = set;
    PUSH(r->job, set->names, name);
}

static void add_names(Reader *r, NameSet *set, const NameSet *others) {
    spend_steps(r, others->names.count);
    for (int i = 0; i < others->names.count; i++)
        add_name(r, set, others->names.items[i]);
}

// The `a` of `a.b[c]`, or null.
static const char *root_name(const Node *node) {
    while (node && (node->kind == NODE_SUBSCRIPT || node->kind == NODE_ATTRIBUTE || node->kind == NODE_KEYWORD))
        node = node->kind == NODE_KEYWORD ? node->value : node->subject;
    return node && node->kind == NODE_NAME ? node->name : NULL;
}

static const Effects *effects_of(Reader *r, SideEffects *known, Callee *callee);

static bool mutates_argument(const Callee *callee, const Node *argument, int position) {
    const NodeList *parameters = &callee->definition->items;
    const char *name = argument->kind == NODE_KEYWORD ? argument->name
                       : position < parameters->count ? parameters->items[position]->name
                                                      : "";
    return has_name(&callee->effects->mutated_parameters, name);
}

static void scan_call(Scan *scan, const Node *function, const NodeList *arguments, bool is_discarded) {
    const char *name = function->kind == NODE_NAME ? function->name : "";
    Callee *callee = table_get(&scan->known->callees, name, strlen(name));
    if (!callee && strcmp(name, "next") == 0 && arguments->count)
        add_name(scan->r, &scan->effects->mutated, root_name(arguments->items[0]));
    if (callee && callee->definition) {
        const Effects *effects = effects_of(scan->r, scan->known, callee);
        add_names(scan->r, &scan->effects->mutated, &effects->mutated);
        add_names(scan->r, &scan->effects->rebound, &effects->rebound);
    }
    // An imported function is not read, but one whose result is dropped is called for its effects.
    for (int i = 0; callee && i < arguments->count; i++)
        if (callee->definition ? mutates_argument(callee, arguments->items[i], i) : is_discarded)
            add_name(scan->r, &scan->effects->mutated, root_name(arguments->items[i]));
}

static void scan_target(Scan *scan, const Node *target) {
    if (target->kind == NODE_SUBSCRIPT || target->kind == NODE_ATTRIBUTE)
        add_name(scan->r, &scan->effects->mutated, root_name(target));
    else if (target->kind == NODE_NAME && !scan->is_top_level)
        add_name(scan->r, &scan->locals, target->name);
    for (int i = 0; (target->kind == NODE_TUPLE || target->kind == NODE_LIST) && i < target->items.count; i++)
        scan_target(scan, target->items.items[i]);
}

static void scan_decorators(Scan *scan, const Node *definition) {
    for (int i = 0; definition->value && i < definition->value->items.count; i++)
        scan_call(scan, definition->value->items.items[i], &(NodeList){0}, false);
}

static void parse_definition(Reader *r, void *definition) {
    body_of(r, *(const Node **)definition);
}

static void scan_node(Scan *scan, const Node *node);

static void scan_body(Scan *scan, const Node *definition) {
    if (!attempt(scan->r, parse_definition, (void *)&definition))
        scan_node(scan, body_of(scan->r, definition));
}

static void scan_itself(Scan *scan, const Node *node) {
    bool declares = node->kind == NODE_UNSUPPORTED && strstr(node->name, "`global`");
    for (int i = 0; (node->kind == NODE_ASSIGN || node->kind == NODE_UNSUPPORTED) && i < node->items.count; i++) {
        Scan declared = {.r = scan->r, .effects = scan->effects};
        scan_target(declares ? &declared : scan, node->items.items[i]);
        add_names(scan->r, &scan->effects->rebound, &declared.locals);
    }
    if (node->kind == NODE_AUGMENT)
        add_name(scan->r, &scan->effects->mutated, root_name(node->target));
    if (node->kind == NODE_AUGMENT || node->kind == NODE_FOR)
        scan_target(scan, node->target);
    else if (node->kind == NODE_DEF || node->kind == NODE_CLASS)
        scan_decorators(scan, node);
    else if (is_mutating_call(node))
        add_name(scan->r, &scan->effects->mutated, root_name(node->subject));
    else if (node->kind == NODE_CALL)
        scan_call(scan, node->subject, &node->items, false);
    else if (node->kind == NODE_EXPRESSION && node->value->kind == NODE_CALL)
        scan_call(scan, node->value->subject, &node->value->items, true);
}

static void scan_node(Scan *scan, const Node *node) {
    if (!node)
        return;
    descend_freely(scan->r);
    for (; node; node = node->otherwise) {
        scan_itself(scan, node);
        if (node->kind == NODE_WALRUS && scan->is_top_level)
            add_name(scan->r, &scan->effects->rebound, root_name(node->target));
        if (node->kind == NODE_DEF && !scan->is_top_level)
            scan_body(scan, node);
        scan_node(scan, node->left);
        scan_node(scan, node->right);
        scan_node(scan, node->body);
        for (int i = 0; i < node->items.count; i++)
            scan_node(scan, node->items.items[i]);
    }
    ascend(scan->r);
}

static const Effects *effects_of(Reader *r, SideEffects *known, Callee *callee) {
    if (callee->effects)
        return callee->effects;
    Effects *effects = callee->effects = NEW(r->job, Effects), found = {0};
    Scan scan = {.r = r, .known = known, .effects = &found};
    scan_body(&scan, callee->definition);
    for (int i = 0; i < callee->definition->items.count; i++) {
        const char *parameter = callee->definition->items.items[i]->name;
        if (has_name(&found.mutated, parameter))
            add_name(r, &effects->mutated_parameters, parameter);
        add_name(r, &scan.locals, parameter);
    }
    for (int i = 0; i < found.mutated.names.count; i++)
        if (!has_name(&scan.locals, found.mutated.names.items[i]))
            add_name(r, &effects->mutated, found.mutated.names.items[i]);
    add_names(r, &effects->rebound, &found.rebound);
    return effects;
}

// A change to `name` may be one to `other`.
static void share(Reader *r, SideEffects *known, const char *name, const char *other) {
    void **slot = table_slot(r->job, &known->sharers, name, strlen(name));
    *slot = *slot ? *slot : NEW(r->job, NameSet);
    if (!has_name(*slot, other)) // the statement that holds the name may not last
        add_name(r, *slot, job_copy(r->job, other, strlen(other)));
}

static void note_sharing(Reader *r, SideEffects *known, const Node *target, const Node *value) {
    const char *source = root_name(value);
    if (!source || target->kind != NODE_NAME)
        return;
    share(r, known, target->name, source);
    share(r, known, source, target->name);
}

void note_callee(Reader *r, SideEffects *known, const char *name, const Node *definition) {
    Callee *callee = NEW(r->job, Callee);
    callee->definition = definition;
    *table_slot(r->job, &known->callees, name, strlen(name)) = callee;
}

static void add_named(Reader *r, const char *name, bool is_mutated, void *named) {
    (void)is_mutated;
    add_name(r, named, name);
}

void visit_side_effects(Reader *r, SideEffects *known, const Node *statement, NameVisitor *visit, void *data) {
    Effects effects = {0};
    scan_node(&(Scan){.r = r, .known = known, .effects = &effects, .is_top_level = true}, statement);
    for (int i = 0; statement->kind == NODE_ASSIGN && i < statement->items.count; i++)
        note_sharing(r, known, statement->items.items[i], i ? statement->items.items[0] : statement->value);
    if (statement->kind == NODE_FOR)
        note_sharing(r, known, statement->target, statement->value);
    if (!effects.mutated.names.count && !effects.rebound.names.count)
        return;

    NameSet named = {0};
    if (statement->kind >= NODE_UNSUPPORTED)
        visit_bound_names(r, statement, add_named, &named);
    for (int i = 0; i < effects.mutated.names.count; i++) {
        const char *name = effects.mutated.names.items[i];
        const NameSet *sharers = table_get(&known->sharers, name, strlen(name));
        if (sharers)
            add_names(r, &effects.mutated, sharers);
        if (!has_name(&named, name) && !has_name(&effects.rebound, name))
            visit(r, name, true, data);
    }
    for (int i = 0; i < effects.rebound.names.count; i++)
        visit(r, effects.rebound.names.items[i], false, data);
}
