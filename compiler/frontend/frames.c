// The interpreter's state: places, limits, frames and their variables.
#include "compiler/frontend/reader.h"

enum { FEW_VARIABLES = 16, MAX_LIMITS_FORGIVEN = 3 };

void fail(Reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(r->job, format, arguments);
    va_end(arguments);
    fail_at(r->job, r->now.place, "%s", message);
}

void fail_in_python(Reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Text out = {.job = r->job};
    diagnostic_render(&out, r->now.place, "error", job_vformat(r->job, format, arguments));
    va_end(arguments);
    r->job->status = STATUS_INVALID;
    r->job->message = r->exception = text_string(&out);
    job_fail_again(r->job);
}

void fail_past_limit(Reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(r->job, format, arguments);
    va_end(arguments);
    r->is_past_limit = true;
    fail_at(r->job, r->now.place, "%s", message);
}

void give_note(Reader *r, const Place *place, const char *message) {
    if (!r->options.note)
        return;
    const char *text =
        place ? job_format(r->job, "%s:%d:%d: note: %s", place->file->path, place->line, place->column, message)
              : message;
    r->options.note(r->options.host, text);
}

void set_place(Reader *r, const Place *place) {
    r->now.place = r->builder.place = place;
}

// Within the prelude the place stays that of the user's call.
void move_to(Reader *r, const Node *node) {
    Frame *frame = r->now.frame;
    if (frame->file->is_prelude)
        return;
    Place *place = frame->is_jit ? NEW(r->job, Place) : &frame->here;
    *place = (Place){frame->file, node->line, node->column, frame->function, frame->call};
    set_place(r, place);
}

void spend_steps(Reader *r, int steps) {
    r->steps += steps;
    if (r->steps > MAX_STEPS)
        fail_past_limit(r, "evaluation at compile time is past the limit of %d steps", MAX_STEPS);
}

void spend_bytes(Reader *r, size_t bytes) {
    if (bytes > MAX_CONSTANT_BYTES || (r->bytes += bytes) > MAX_CONSTANT_BYTES)
        fail_past_limit(r, "evaluation at compile time is past the limit of %d MiB", MAX_CONSTANT_BYTES >> 20);
}

void descend(Reader *r) {
    spend_steps(r, 1);
    descend_freely(r);
}

void descend_freely(Reader *r) {
    if (++r->now.depth > MAX_DEPTH)
        fail_past_limit(r, "expressions, blocks, calls and definitions together are nested deeper than the limit of %d",
                        MAX_DEPTH);
}

void ascend(Reader *r) {
    r->now.depth--;
}

typedef struct Attempt {
    Reader *r;
    void (*body)(Reader *r, void *data);
    void *data;
} Attempt;

static void run_attempt(Job *job, void *data) {
    (void)job;
    Attempt *self = data;
    self->body(self->r, self->data);
}

static const char *catch_fault(Reader *r, Attempt *work, bool forgives_limits) {
    Context before = r->now;
    int steps = r->steps;
    size_t bytes = r->bytes;
    Status status = job_run(r->job, run_attempt, work);
    if (r->is_past_limit && forgives_limits && r->limits_forgiven++ < MAX_LIMITS_FORGIVEN) {
        r->is_past_limit = false;
        r->steps = steps;
        r->bytes = bytes;
    }
    if (status != STATUS_OK && (status != STATUS_INVALID || r->is_past_limit))
        job_fail_again(r->job);
    r->now = before;
    set_place(r, before.place);
    r->job->status = STATUS_OK;
    if (status == STATUS_OK)
        return NULL;
    // Rendering the message read the file up to its line.
    spend_steps(r, 200);
    return r->job->message;
}

const char *attempt(Reader *r, void (*body)(Reader *r, void *data), void *data) {
    return catch_fault(r, &(Attempt){r, body, data}, false);
}

const char *attempt_unneeded(Reader *r, void (*body)(Reader *r, void *data), void *data) {
    return catch_fault(r, &(Attempt){r, body, data}, true);
}

Frame *make_frame(Reader *r, Module *module, Frame *outer) {
    spend_bytes(r, sizeof(Frame));
    Frame *frame = NEW(r->job, Frame);
    frame->module = module;
    frame->outer = outer;
    frame->file = outer ? outer->file : module->file;
    frame->has_returned.value = make_bool(false);
    return frame;
}

Variable *find_variable(const Frame *frame, const char *name) {
    if (frame->variables.count > FEW_VARIABLES)
        return table_get(&frame->index, name, strlen(name));
    for (int i = 0; i < frame->variables.count; i++) {
        Variable *variable = frame->variables.items[i];
        if (*variable->name == *name && strcmp(variable->name, name) == 0)
            return variable;
    }
    return NULL;
}

Variable *make_variable(Reader *r, Frame *frame, const char *name) {
    Variable *variable = find_variable(frame, name);
    if (variable)
        return variable;
    spend_bytes(r, sizeof *variable);
    variable = NEW(r->job, Variable);
    variable->name = name;
    PUSH(r->job, frame->variables, variable);
    int count = frame->variables.count;
    for (int i = count == FEW_VARIABLES + 1 ? 0 : count - 1; count > FEW_VARIABLES && i < count; i++) {
        Variable *indexed = frame->variables.items[i];
        *table_slot(r->job, &frame->index, indexed->name, strlen(indexed->name)) = indexed;
    }
    return variable;
}

void set_variable(Reader *r, Variable *variable, Object value) {
    Frame *frame = r->now.frame;
    if (frame->regions) {
        spend_bytes(r, sizeof(Change));
        PUSH(r->job, frame->trail, ((Change){variable, variable->value}));
    }
    variable->value = value;
}

void bind_name(Reader *r, const char *name, Object value) {
    set_variable(r, make_variable(r, r->now.frame, name), value);
}

int start_region(Reader *r) {
    if (++r->regions > MAX_NESTING)
        fail_past_limit(r, "run-time loops and branches are nested deeper than the limit of %d", MAX_NESTING);
    r->now.frame->regions++;
    return r->now.frame->trail.count;
}

ChangeList end_region(Reader *r, int mark) {
    Frame *frame = r->now.frame;
    ChangeList changes = {0};
    r->stamp++;
    for (int i = mark; i < frame->trail.count; i++) {
        Variable *variable = frame->trail.items[i].variable;
        if (variable->stamp != r->stamp) {
            PUSH(r->job, changes, ((Change){variable, variable->value}));
            variable->value = frame->trail.items[i].value;
        }
        variable->stamp = r->stamp;
    }
    frame->trail.count = mark;
    frame->regions--;
    r->regions--;
    return changes;
}

static _Noreturn void fail_for_name(Reader *r, const char *name) {
    Suggestion suggestion = {.misspelt = name};
    Module *module = r->now.frame->module;
    for (const Frame *frame = r->now.frame; frame; frame = frame->outer)
        for (int i = 0; i < frame->variables.count; i++)
            suggestion_consider(&suggestion, frame->variables.items[i]->name);
    NameList globals = top_level_names(r, module, false);
    for (int i = 0; i < globals.count; i++)
        suggestion_consider(&suggestion, globals.items[i]);
    suggest_from_library(r, find_library("builtins"), &suggestion);
    const char *advice = suggestion_text(r->job, &suggestion);
    if (strcmp(name, "tl") == 0)
        advice = "; add `import triton.language as tl`";
    else if (strcmp(name, "triton") == 0 || strcmp(name, "tilec") == 0 || strcmp(name, "math") == 0)
        advice = job_format(r->job, "; add `import %s`", name);
    else if (language_attribute(r, name).kind)
        advice = job_format(r->job, "; did you mean `tl.%s`?", name);
    fail(r, "`%s` is not defined%s", name, advice);
}

Object look_up(Reader *r, const char *name) {
    Module *module = r->now.frame->module;
    for (const Frame *frame = r->now.frame; frame; frame = frame->outer) {
        const Variable *variable = find_variable(frame, name);
        if (variable && variable->value.kind)
            return variable->value;
    }
    Object value = module_global(r, module, name, module->position);
    if (!value.kind)
        value = python_builtin(r, name);
    if (!value.kind && strcmp(name, "__name__") == 0)
        value = make_string(module->name);
    return value;
}

Object read_name(Reader *r, const Node *node) {
    const Place *place = r->now.place;
    Object value = look_up(r, node->name);
    set_place(r, place);
    if (has_sequence(value) && value.sequence->spoilt)
        return (Object){.kind = OBJECT_UNKNOWN, .unknown = value.sequence->spoilt};
    if (value.kind && value.kind != OBJECT_EXPIRED)
        return value;
    move_to(r, node);
    if (value.kind)
        fail(r, "`%s` has no value here: %s", node->name, value.string);
    fail_for_name(r, node->name);
}

bool is_mutating_call(const Node *node) {
    static const char *const METHODS[] = {"append", "extend", "insert", "add",     "update", "setdefault",
                                          "pop",    "remove", "clear",  "reverse", "sort",   "discard"};
    if (!node || node->kind != NODE_CALL || node->subject->kind != NODE_ATTRIBUTE)
        return false;
    for (int i = 0; i < COUNT_OF(METHODS); i++)
        if (strcmp(node->subject->name, METHODS[i]) == 0)
            return true;
    return false;
}

static void visit_mutated(Reader *r, const Node *container, NameVisitor *visit, void *data) {
    while (container->kind == NODE_SUBSCRIPT)
        container = container->subject;
    if (container->kind == NODE_NAME)
        visit(r, container->name, true, data);
}

void visit_bound_names(Reader *r, const Node *node, NameVisitor *visit, void *data) {
    // `otherwise` is followed in a loop, since a chain of `elif` may be long.
    for (; node; node = node->otherwise) {
        switch (node->kind) {
        case NODE_NAME:
        case NODE_DEF:
        case NODE_CLASS: visit(r, node->name, false, data); continue;
        case NODE_ALIAS: visit(r, alias_name(r, node), false, data); continue;
        case NODE_SUBSCRIPT: visit_mutated(r, node, visit, data); continue;
        case NODE_STAR:
        case NODE_TRY: visit_bound_names(r, node->value, visit, data); break;
        case NODE_AUGMENT:
        case NODE_FOR: visit_bound_names(r, node->target, visit, data); break;
        case NODE_ASSIGN:
        case NODE_EXPRESSION:
            if (!node->value)
                continue;
            if (is_mutating_call(node->value))
                visit_mutated(r, node->value->subject->subject, visit, data);
            break;
        default: break;
        }
        for (int i = 0; i < node->items.count; i++)
            visit_bound_names(r, node->items.items[i], visit, data);
        visit_bound_names(r, node->body, visit, data);
    }
}
