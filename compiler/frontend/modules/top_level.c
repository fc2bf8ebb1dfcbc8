// Follows a module's top level, statement by statement as Python would, with unknown values for all that only the host
// could give. A statement that cannot be followed makes what it may change unknown, and the next one goes on. So host
// code is no error until a kernel needs one of its results.
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

// Each statement has the usual limits, and all of them together have this much.
enum { MAX_TOP_LEVEL_WORK = 6 * MAX_STEPS, BYTES_IN_A_STEP = 24 };

typedef struct Run {
    Reader *r;
    Module *module;
    const Node *statement;
    const Bookmark *bookmark;
    Object abandoned; // why the rest is only parsed
} Run;

// Copies the names out of a tree that lasts only for its visit. False if a value would hold the tree itself.
static bool keep_names(Reader *r, Node *node) {
    bool is_enough = true;
    for (; node && is_enough; node = node->left) {
        if (node->name)
            node->name = job_copy(r->job, node->name, strlen(node->name));
        is_enough = node->kind != NODE_LAMBDA && node->kind != NODE_COMPREHENSION && keep_names(r, node->right) &&
                    keep_names(r, node->body) && keep_names(r, node->otherwise);
        for (int i = 0; is_enough && i < node->items.count; i++)
            is_enough = keep_names(r, node->items.items[i]);
    }
    return is_enough;
}

static void run_statement(Reader *r, void *data) {
    const Run *run = data;
    execute_leniently(r, run->statement);
}

static void forget_statement(Reader *r, void *data) {
    const Run *run = data;
    skip_statement(r, run->statement, run->abandoned);
}

static const char *run_within_limits(Run *run, void (*body)(Reader *r, void *data)) {
    Reader *r = run->r;
    Frame *globals = run->module->globals;
    r->steps = 0;
    r->bytes = 0;
    const char *fault = attempt_past_limits(r, body, run);
    r->top_level_work += (size_t)r->steps + r->bytes / BYTES_IN_A_STEP;
    // Recording that a limit was passed must not pass it again.
    r->steps = 0;
    r->bytes = 0;
    if (fault && globals->regions) {
        globals->regions = 0;
        globals->trail.count = 0;
    }
    return fault;
}

static bool is_exhausted(const Reader *r) {
    return r->top_level_work > MAX_TOP_LEVEL_WORK;
}

static void abandon(Reader *r, void *data) {
    const Run *run = data;
    spoil_frame(r, run->module->globals, run->abandoned);
}

static void visit_statement(const Node *statement, const Bookmark *bookmark, void *data) {
    Run *run = data;
    Reader *r = run->r;
    bool is_docstring = statement->kind == NODE_EXPRESSION && statement->value->kind == NODE_STRING;
    if (run->abandoned.kind || is_docstring)
        return;
    if (bookmark && !keep_names(r, (Node *)statement)) {
        statement = parse_statement_at(r->job, run->module->file, *bookmark);
        r->top_level_work += 100;
    }
    run->statement = statement;
    move_to(r, statement);
    const char *fault = run_within_limits(run, run_statement);
    if (fault) {
        run->abandoned = make_unknown(r, fault);
        fault = is_exhausted(r) ? NULL : run_within_limits(run, forget_statement);
    }
    if (!fault && is_exhausted(r))
        fault = job_format(r->job, "the top levels together are past the limit of %d steps", MAX_TOP_LEVEL_WORK);
    run->abandoned = fault ? make_unknown(r, fault) : UNBOUND;
    if (fault)
        run_within_limits(run, abandon);
}

static void run_file(Reader *r, void *data) {
    Run *run = data;
    Module *module = run->module;
    if (!module->file)
        module->file = source_decode(r->job, module->saved.path, module->saved.text, module->saved.length);
    module->globals->file = module->file;
    parse_each_statement(r->job, module->file, visit_statement, run);
}

static void run_top_level(Reader *r, Module *module) {
    if (module != r->main && ++r->now.imports > MAX_NESTING)
        fail_past_limit(r, "imports are nested deeper than the limit of %d", MAX_NESTING);
    r->now.trial = open_top_level(r, module);
    r->now.frame = module->globals;
    r->now.running = module;
    r->now.as_of = module->deferred_at ? module->deferred_at : r->now.as_of;
    r->imported_bytes += module->saved.length;
    r->now.calls = 0;
    r->now.probes = false;
    Run run = {.r = r, .module = module};
    const char *fault = attempt(r, run_file, &run);
    module->is_finished = true;
    if (fault && module == r->main)
        r->main_fault = fault;
    if (fault) {
        run.abandoned = module->hazard = make_unknown(r, fault);
        run_within_limits(&run, abandon);
    }
}

static bool is_skipped(const Reader *r, const Module *module) {
    size_t length = strlen(module->name);
    bool is_around_main = strncmp(r->main->name, module->name, length) == 0 && r->main->name[length] == '.';
    return r->skipped_packages.entries && (is_around_main || table_get(&r->skipped_packages, module->name, length));
}

static void run_or_skip(Reader *r, Module *module) {
    size_t work = r->top_level_work;
    if (is_skipped(r, module)) {
        module->globals->spoilt =
            make_unknown(r, job_format(r->job, "the __init__.py of `%s` was left out", module->name));
        module->is_finished = true;
        return;
    }
    run_top_level(r, module);
    bool is_package = module != r->main && strcmp(module->name, module->package) == 0;
    if (is_package && r->top_level_work - work > MAX_STEPS)
        *table_slot(r->job, &r->costly_packages, module->name, strlen(module->name)) = module;
}

Frame *globals_of(Reader *r, Module *module) {
    if (module->globals)
        return module->globals;
    module->globals = make_frame(r, module, NULL);
    module->globals->kind = FRAME_MODULE;
    module->globals->origin.module = module;
    if (!module->file && !module->saved.path)
        return module->globals;
    Context before = r->now;
    int steps = r->steps;
    size_t bytes = r->bytes;
    Phase phase = phase_enter(r->options.timer, PHASE_PARSE);
    run_or_skip(r, module);
    phase_enter(r->options.timer, phase);
    // The statement that imports it would be the last of its top level anyway.
    r->steps = before.running && is_exhausted(r) ? MAX_STEPS : steps;
    r->bytes = bytes;
    r->now = before;
    set_place(r, before.place);
    return module->globals;
}

NameList top_level_names(Reader *r, Module *module) {
    const Frame *globals = globals_of(r, module);
    NameList names = {0};
    for (int i = 0; i < globals->variables.count; i++)
        if (globals->variables.items[i]->value.kind)
            PUSH(r->job, names, globals->variables.items[i]->name);
    return names;
}
