#include "compiler/frontend/frames.h"

#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

enum { FEW_VARIABLES = 16 };

Origin current_origin(Reader *r) {
    return (Origin){++r->time, r->now.running, 0};
}

Frame *make_frame(Reader *r, Module *module, Frame *outer) {
    spend_bytes(r, sizeof(Frame));
    Frame *frame = NEW(r->job, Frame);
    frame->origin = current_origin(r);
    frame->module = module;
    frame->outer = outer;
    frame->file = outer ? outer->file : module->file;
    frame->has_left.value = make_bool(false);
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

void add_variable(Reader *r, Frame *frame, Variable *variable) {
    PUSH(r->job, frame->variables, variable);
    int count = frame->variables.count;
    for (int i = count == FEW_VARIABLES + 1 ? 0 : count - 1; count > FEW_VARIABLES && i < count; i++) {
        Variable *indexed = frame->variables.items[i];
        *table_slot(r->job, &frame->index, indexed->name, strlen(indexed->name)) = indexed;
    }
}

Variable *make_variable(Reader *r, Frame *frame, const char *name) {
    Variable *variable = find_variable(frame, name);
    if (variable)
        return variable;
    spend_bytes(r, sizeof *variable);
    variable = NEW(r->job, Variable);
    variable->name = name;
    variable->frame = frame;
    add_variable(r, frame, variable);
    return variable;
}

// What a variable of host code holds after an assignment, which may itself be in doubt.
static Object assigned_value(Reader *r, Variable *variable, const Frame *frame, Object value) {
    Object doubt = doubt_over(r, frame->origin, frame);
    if (doubt.kind)
        value = merge_values(r, doubt, NULL, value, variable->value.kind ? variable->value : frame->spoilt);
    variable->written_before = variable->written;
    variable->written = ++r->time;
    if (frame->origin.module != r->now.running)
        variable->meddled = r->time;
    Object given = frame->encloses_kernel && variable->name ? find_define(r, NULL, variable->name) : UNBOUND;
    if (given.kind)
        return given;
    bool is_global = frame->kind == FRAME_MODULE && frame != r->environment;
    bool is_fact = variable->name && (is_global || frame->encloses_kernel);
    return is_fact && is_unknown(value) ? name_unknown(r, value, frame->module, variable->name) : value;
}

void set_variable(Reader *r, Variable *variable, Object value) {
    Frame *frame = variable->frame ? variable->frame : r->now.frame;
    if (!frame->is_jit)
        value = assigned_value(r, variable, frame, value);
    if (frame->regions) {
        spend_bytes(r, sizeof(Change));
        PUSH(r->job, frame->trail, ((Change){variable, variable->value}));
    }
    variable->value = value;
}

void observe_variable(Reader *r, const char *name, Object value) {
    const Frame *frame = r->now.frame;
    if (!r->options.observes_variables || value.kind != OBJECT_TENSOR || !frame->is_jit || frame->file->is_prelude ||
        r->is_elementwise)
        return;
    Op *op = build_op(&r->builder, OP_OBSERVE, &value.tensor, 1);
    op->text = job_format(r->job, "%s.%s", frame->function ? frame->function : "", name);
}

void bind_name(Reader *r, const char *name, Object value) {
    observe_variable(r, name, value);
    set_variable(r, make_variable(r, r->now.frame, name), value);
}

Frame *binding_frame(Frame *frame) {
    while (frame->kind == FRAME_COMPREHENSION)
        frame = frame->outer;
    return frame;
}

// The variable of an enclosing function, which may not have assigned it yet.
static Variable *enclosing_variable(Reader *r, const Frame *frame, const char *name) {
    Frame *nearest = NULL;
    for (Frame *outer = frame->outer; outer && outer->kind != FRAME_MODULE; outer = outer->outer) {
        if (outer->kind != FRAME_FUNCTION)
            continue;
        nearest = nearest ? nearest : outer;
        if (find_variable(outer, name))
            return find_variable(outer, name);
    }
    return nearest ? make_variable(r, nearest, name) : NULL;
}

void declare_names(Reader *r, Frame *frame, const Suite *suite) {
    for (int i = 0; i < suite->globals.count; i++)
        add_variable(r, frame, make_variable(r, globals_of(r, frame->module), suite->globals.items[i]->name));
    for (int i = 0; i < suite->nonlocals.count; i++) {
        Variable *variable = enclosing_variable(r, frame, suite->nonlocals.items[i]->name);
        if (variable)
            add_variable(r, frame, variable);
    }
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
    NameList globals = top_level_names(r, module);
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
    for (const Frame *frame = r->now.frame; frame && frame->kind != FRAME_MODULE; frame = frame->outer) {
        // A method does not see its class's names.
        const Variable *variable =
            frame->kind == FRAME_CLASS && frame != r->now.frame ? NULL : find_variable(frame, name);
        if (variable && variable->frame->kind == FRAME_MODULE)
            break;
        if (variable && variable->value.kind)
            return unless_unbound(r, variable->value);
    }
    Object value = module_global(r, module, name);
    if (value.kind && !may_be_unbound(value))
        return value;
    Object builtin = python_builtin(r, name);
    if (value.kind)
        return builtin.kind ? merge_values(r, value, NULL, unless_unbound(r, value), builtin)
                            : unless_unbound(r, value);
    if (builtin.kind)
        return builtin;
    return module->globals ? missing_global(r, module->globals, name) : UNBOUND;
}

Object missing_global(Reader *r, const Frame *globals, const char *name) {
    if (!globals->spoilt.kind)
        return UNBOUND;
    Object given = find_define(r, NULL, name);
    return given.kind ? given : name_unknown(r, globals->spoilt, globals->module, name);
}

Object read_name(Reader *r, const Node *node) {
    const Place *place = r->now.place;
    Object value = look_up(r, node->name);
    set_place(r, place);
    if (value.kind && value.kind != OBJECT_EXPIRED)
        return value;
    if (value.counter)
        return counter_after_loop(r, value);
    move_to(r, node);
    if (value.kind)
        fail(r, "`%s` has no value here: %s", node->name, value.string);
    fail_for_name(r, node->name);
}

void visit_bound_names(Reader *r, const Node *node, NameVisitor *visit, void *data) {
    // `otherwise` is followed in a loop, since a chain of `elif` may be long.
    for (; node; node = node->otherwise) {
        switch (node->kind) {
        case NODE_NAME:
        case NODE_DEF:
        case NODE_CLASS: visit(r, node->name, data); continue;
        case NODE_ALIAS: visit(r, alias_name(r, node), data); continue;
        case NODE_STAR:
        case NODE_HANDLER:
        case NODE_TRY: visit_bound_names(r, node->value, visit, data); break;
        case NODE_AUGMENT:
        case NODE_DELETE:
        case NODE_CLAUSE:
        case NODE_FOR: visit_bound_names(r, node->target, visit, data); break;
        case NODE_ASSIGN:
            if (!node->value)
                continue;
            break;
        default: break;
        }
        for (int i = 0; i < node->items.count; i++)
            visit_bound_names(r, node->items.items[i], visit, data);
        visit_bound_names(r, node->body, visit, data);
    }
}

ChangePairs pair_changes(Reader *r, const ChangeList *first, const ChangeList *second) {
    const ChangeList *lists[] = {first, second};
    ChangePairs pairs = {.items = NEW_ARRAY(r->job, ChangePair, first->count + second->count)};
    int is_paired = ++r->stamp;
    for (int side = 0; side < COUNT_OF(lists); side++)
        for (int i = 0; i < lists[side]->count; i++) {
            Variable *variable = lists[side]->items[i].variable;
            if (variable->stamp != is_paired) {
                variable->stamp = is_paired;
                variable->position = pairs.count++;
                pairs.items[variable->position] =
                    (ChangePair){.variable = variable, .sides = {variable->value, variable->value}};
            }
            pairs.items[variable->position].sides[side] = lists[side]->items[i].value;
            pairs.items[variable->position].is_changed[side] = true;
        }
    return pairs;
}
