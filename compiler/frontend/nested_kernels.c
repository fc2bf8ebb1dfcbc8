// Kernels that are defined inside host functions. They are found by their spelling. To make one, the functions around
// it are followed as a top level is, with unknown parameters, so that -D can give whatever it closes over:
//
//     def make(width):
//         BLOCK = 2 * width             unknown, as `width` is
//         @triton.jit
//         def kernel(x): ... BLOCK      "give -D width=VALUE (or -D BLOCK=VALUE)"
#include "compiler/frontend/nested_kernels.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

typedef struct Search {
    NestedKernelList found;
    const Node *start;
} Search;

// Libraries wrap `triton.jit` in decorators of their own, which are named after it.
static bool is_spelt_as_kernel(const Node *node) {
    for (int i = 0; node->kind == NODE_DEF && node->value && i < node->value->items.count; i++) {
        const Node *decorator = node->value->items.items[i];
        const char *name = (decorator->kind == NODE_CALL ? decorator->subject : decorator)->name;
        if (name && strstr(name, "jit"))
            return true;
    }
    return false;
}

// Most bodies need not be parsed to know that they hold none.
static bool may_hold_kernel(const Node *definition) {
    const Suite *suite = definition->suite;
    size_t length = (size_t)(suite->end - suite->start);
    return memchr(suite->start, '@', length) && memmem(suite->start, length, "jit", strlen("jit"));
}

static void add_kernel(Reader *r, Search *search, const Node *node, const Enclosure *enclosure) {
    for (int i = search->found.count - 1; i >= 0 && search->found.items[i].enclosure == enclosure; i--)
        if (strcmp(search->found.items[i].node->name, node->name) == 0)
            return;
    PUSH(r->job, search->found, ((NestedKernel){node->name, node, enclosure}));
}

static void search_in(Reader *r, Search *search, const Node *node, const Enclosure *enclosure) {
    descend_freely(r);
    for (; node && node->kind >= NODE_UNSUPPORTED; node = node->otherwise) {
        if (enclosure && is_spelt_as_kernel(node))
            add_kernel(r, search, node, enclosure);
        if (node->kind == NODE_DEF && may_hold_kernel(node)) {
            search_in(r, search, body_of(r, node), job_copy(r->job, &(Enclosure){node, enclosure}, sizeof(Enclosure)));
        } else if (node->kind == NODE_CLASS && may_hold_kernel(node)) {
            search_in(r, search, body_of(r, node), enclosure);
        } else if (node->kind != NODE_DEF && node->kind != NODE_CLASS) {
            search_in(r, search, node->body, enclosure);
            for (int i = 0; i < node->items.count; i++)
                search_in(r, search, node->items.items[i], enclosure);
        }
    }
    ascend(r);
}

static void search_definition(Reader *r, void *data) {
    Search *search = data;
    search_in(r, search, search->start, NULL);
}

// One whose own name is taken goes by `function.name`, and then by `function.name.2`.
static void choose_names(Reader *r, NestedKernelList *kernels) {
    Table users = {0}, taken = {0};
    for (NestedKernel *kernel = kernels->items; kernel < kernels->items + kernels->count; kernel++) {
        void **user = table_slot(r->job, &users, kernel->name, strlen(kernel->name));
        *user = *user ? (void *)&users : kernel;
    }
    for (NestedKernel *kernel = kernels->items; kernel < kernels->items + kernels->count; kernel++) {
        bool is_only_user = table_get(&users, kernel->name, strlen(kernel->name)) == kernel;
        if (is_only_user && !find_variable(r->main->globals, kernel->name))
            continue;
        const char *name = job_format(r->job, "%s.%s", kernel->enclosure->function->name, kernel->name);
        void **count = table_slot(r->job, &taken, name, strlen(name));
        *count = *count ? *count : NEW(r->job, int);
        kernel->name = ++*(int *)*count == 1 ? name : job_format(r->job, "%s.%d", name, *(int *)*count);
    }
}

NestedKernelList find_nested_kernels(Reader *r) {
    Search search = {0};
    // A syntax error in host code is no reason to refuse the file.
    for (int i = 0; i < r->main_definitions.count; i++) {
        search.start = r->main_definitions.items[i];
        if (may_hold_kernel(search.start))
            attempt_past_limits(r, search_definition, &search);
    }
    choose_names(r, &search.found);
    return search.found;
}

static void run_statement(Reader *r, void *data) {
    execute_leniently(r, data);
}

static void forget_statement(Reader *r, void *data) {
    forget_effects(r, data, make_unknown(r, "the statement that sets it cannot be followed"));
}

static void make_ambiguous(Reader *r, const char *name, void *data) {
    (void)data;
    const Variable *variable = find_variable(r->now.frame, name);
    if (variable && variable->value.kind && !is_jit_function(variable->value))
        bind_name(r, name, make_unknown(r, "it has several values while the kernel exists"));
}

static void note_if_bound(Reader *r, const char *name, void *data) {
    NameList *names = data;
    const Variable *variable = find_variable(r->now.frame, name);
    if (variable && variable->value.kind)
        PUSH(r->job, *names, name);
}

// A closure sees a name as it is at each launch. So one that is bound again from the kernel's line on has no one value.
static void follow_statement(Reader *r, const Node *statement, const Node *next, const Node *inner) {
    Frame *frame = r->now.frame;
    bool holds_inner = statement->line <= inner->line && (!next || next->line > inner->line);
    NameList rebound = {0};
    if (statement->line > inner->line)
        visit_bound_names(r, statement, note_if_bound, &rebound);
    r->steps = 0;
    r->bytes = 0;
    if (attempt_past_limits(r, run_statement, (void *)statement)) {
        frame->regions = frame->trail.count = 0;
        attempt_past_limits(r, forget_statement, (void *)statement);
    }
    frame->early = NULL; // the kernel was defined, so no `return` before it was taken
    if (holds_inner && (statement->kind == NODE_FOR || statement->kind == NODE_WHILE))
        visit_bound_names(r, statement, make_ambiguous, NULL);
    for (int i = 0; i < rebound.count; i++)
        make_ambiguous(r, rebound.items[i], NULL);
}

// Leaves the function's frame current. `inner` is the definition within it that is wanted.
static void follow_function(Reader *r, const Enclosure *enclosure, const Node *inner) {
    const Node *function = enclosure->function;
    if (enclosure->outer)
        follow_function(r, enclosure->outer, function);
    Frame *frame = r->now.frame = make_frame(r, r->main, r->now.frame);
    frame->function = function->name;
    frame->definition = function;
    frame->encloses_kernel = true;
    declare_names(r, frame, function->suite);
    move_to(r, function);
    const char *cause = job_format(r->job, "it comes from a parameter of `%s`", function->name);
    for (int i = 0; i < function->items.count; i++) {
        const char *name = function->items.items[i]->name;
        bind_name(r, name, wrap_unknown(r, (Unknown){.cause = cause, .path = name}));
    }
    const NodeList *body = &body_of(r, function)->items;
    for (int i = 0; i < body->count; i++)
        follow_statement(r, body->items[i], i + 1 < body->count ? body->items[i + 1] : NULL, inner);
}

Object define_nested_kernel(Reader *r, const NestedKernel *kernel) {
    start_afresh(r);
    r->now.frame = r->main->globals;
    r->now.running = r->main;
    r->now.trial = open_top_level(r, r->main);
    follow_function(r, kernel->enclosure, kernel->node);
    const Variable *variable = find_variable(r->now.frame, kernel->node->name);
    Object value = variable ? variable->value : UNBOUND;
    // Its `def` may lie in a statement that was not followed.
    if (!is_jit_function(value) && !(is_unknown(value) && value.unknown->sides))
        value = run_definition(r, kernel->node);
    start_afresh(r);
    return value;
}
