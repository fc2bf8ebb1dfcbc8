// Executes statements. Run-time branches and loops are passed on to branches.c and loops.c.
#include "compiler/frontend/tensors.h"

static void unpack(Reader *r, const Node *target, Object value) {
    const NodeList *targets = &target->items;
    if (is_unknown(value)) {
        for (int i = 0; i < targets->count; i++)
            assign(r, targets->items[i], join_unknowns(r, value, NONE));
        return;
    }
    move_to(r, target);
    const Sequence *items = items_of(r, value);
    int star = -1, spare = items->count - targets->count;
    for (int i = 0; i < targets->count; i++)
        star = targets->items[i]->kind == NODE_STAR ? i : star;
    if (star < 0 ? spare != 0 : spare < -1)
        fail(r, "%d values cannot be unpacked into %d names", items->count, targets->count);
    for (int i = 0; i < targets->count; i++)
        assign(r, targets->items[i],
               i == star ? make_sequence(r, OBJECT_TUPLE, items->items + i, spare + 1)
                         : items->items[i + (star >= 0 && i > star ? spare : 0)]);
}

void assign(Reader *r, const Node *target, Object value) {
    switch (target->kind) {
    case NODE_NAME: bind_name(r, target->name, value); break;
    case NODE_STAR: assign(r, target->value, value); break;
    case NODE_SUBSCRIPT: {
        Object container = evaluate(r, target->subject), index = evaluate(r, target->value);
        move_to(r, target);
        set_item(r, container, index, value);
        break;
    }
    case NODE_ATTRIBUTE: move_to(r, target); fail(r, "assigning to an attribute is not supported");
    default: unpack(r, target, value);
    }
}

static bool declares_constant(Reader *r, const Node *annotation) {
    Object type = annotation->kind == NODE_STRING ? NONE : evaluate(r, annotation);
    return annotation->kind == NODE_STRING ? strstr(annotation->name, "constexpr") != NULL
                                           : is_builtin_named(type, "constexpr");
}

static void execute_assignment(Reader *r, const Node *node) {
    if (!node->value)
        return;
    Object value = evaluate(r, node->value);
    if (r->now.frame->is_jit && !(node->annotation && declares_constant(r, node->annotation))) {
        move_to(r, node);
        value = materialise(r, value, false);
    }
    for (int i = 0; i < node->items.count; i++)
        assign(r, node->items.items[i], value);
}

static void execute_augment(Reader *r, const Node *node) {
    Object left = evaluate(r, node->target), right = evaluate(r, node->value);
    move_to(r, node);
    Object value = apply_binary(r, node->op, left, right);
    // Lists and dicts change in place. A top-level statement only rebinds, since earlier ones keep what they bound.
    if (r->now.frame->function && !r->now.frame->is_jit && (left.kind == OBJECT_LIST || left.kind == OBJECT_DICT)) {
        if (is_unknown(value))
            left.sequence->spoilt = value.unknown;
        else if (has_sequence(value))
            *left.sequence = *copy_sequence(r, value).sequence;
        value = left;
    }
    assign(r, node->target, r->now.frame->is_jit ? materialise(r, value, false) : value);
}

static void make_name_unknown(Reader *r, const char *name, bool is_mutated, void *unknown) {
    const Variable *variable = is_mutated ? find_variable(r->now.frame, name) : NULL;
    if (variable && (variable->value.kind == OBJECT_LIST || variable->value.kind == OBJECT_DICT))
        variable->value.sequence->spoilt = ((const Object *)unknown)->unknown;
    bind_name(r, name, *(const Object *)unknown);
}

void bind_to_unknown(Reader *r, const Node *statement, Object unknown) {
    visit_bound_names(r, statement, make_name_unknown, &unknown);
}

// Triton's hints mark their operand, so `tl.multiple_of(x, 16)` alone on a line applies to `x`.
static void execute_expression(Reader *r, const Node *statement) {
    const Node *node = statement->value;
    if (node->kind == NODE_UNSUPPORTED && strstr(node->name, "..."))
        return;
    Object value = evaluate(r, node);
    if (is_unknown(value))
        bind_to_unknown(r, statement, value);
    if (node->kind != NODE_CALL || !r->now.frame->is_jit)
        return;
    const char *name = node->subject->name;
    if (is_record(value, "block_pointer") && name && strcmp(name, "advance") == 0)
        fail(r, "`advance` makes a new block pointer and leaves the old one as it is; assign its result");
    const Node *first = node->items.count ? node->items.items[0] : NULL;
    Variable *variable = first && first->kind == NODE_NAME ? find_variable(r->now.frame, first->name) : NULL;
    if (variable && is_tensor(value) && is_tensor(variable->value) &&
        without_hints(value.tensor) == without_hints(variable->value.tensor))
        set_variable(r, variable, value);
}

static bool may_leave(const Node *node) {
    for (; node; node = node->otherwise) {
        if (node->kind == NODE_RETURN || node->kind == NODE_BREAK || node->kind == NODE_CONTINUE)
            return true;
        bool holds_blocks = node->kind == NODE_BLOCK || node->kind == NODE_TRY;
        for (int i = 0; holds_blocks && i < node->items.count; i++)
            if (may_leave(node->items.items[i]))
                return true;
        if (may_leave(node->body))
            return true;
    }
    return false;
}

// What a statement does depends on an unknown: so does all that it binds, and the function's result if it may jump.
static Flow execute_unknown(Reader *r, const Node *node, Object unknown) {
    if (r->now.frame->is_jit)
        fail_for_unknown(r, unknown);
    unknown = join_unknowns(r, unknown, NONE);
    bind_to_unknown(r, node, unknown);
    if (!may_leave(node))
        return FLOW_NEXT;
    r->now.frame->result.value = unknown;
    return FLOW_RETURN;
}

static Flow execute_if(Reader *r, const Node *node) {
    for (; node && node->kind == NODE_IF; node = node->otherwise) {
        Object condition = evaluate_condition(r, node->test);
        if (is_unknown(condition))
            return execute_unknown(r, node, condition);
        if (is_tensor(condition)) {
            move_to(r, node);
            return execute_branches(r, node, condition.tensor);
        }
        if (condition.integer)
            return execute_statement(r, node->body);
    }
    return execute_statement(r, node);
}

static Flow execute_for(Reader *r, const Node *node) {
    Object iterable = evaluate(r, node->value);
    move_to(r, node);
    bool is_range = iterable.kind == OBJECT_RANGE;
    if (is_range && r->now.frame->is_jit && !iterable.sequence->items[RANGE_IS_STATIC].integer) {
        build_for(r, node, iterable.sequence->items);
        return execute_statement(r, node->otherwise);
    }
    Object unknown = is_range ? find_within(r, iterable, OBJECT_UNKNOWN) : iterable;
    if (is_unknown(unknown))
        return execute_unknown(r, node, unknown);
    const Sequence *items = items_of(r, iterable);
    for (int i = 0; i < items->count; i++) {
        assign(r, node->target, items->items[i]);
        Flow flow = execute_statement(r, node->body);
        if (flow == FLOW_BREAK || flow == FLOW_RETURN)
            return flow == FLOW_BREAK ? FLOW_NEXT : flow;
    }
    return execute_statement(r, node->otherwise);
}

static Flow execute_while(Reader *r, const Node *node) {
    if (r->now.frame->is_jit) {
        move_to(r, node);
        build_while(r, node);
        return execute_statement(r, node->otherwise);
    }
    for (;;) {
        Object condition = evaluate_condition(r, node->test);
        if (is_unknown(condition))
            return execute_unknown(r, node, condition);
        if (!condition.integer)
            return execute_statement(r, node->otherwise);
        Flow flow = execute_statement(r, node->body);
        if (flow == FLOW_BREAK || flow == FLOW_RETURN)
            return flow == FLOW_BREAK ? FLOW_NEXT : flow;
    }
}

typedef struct Trial {
    const Node *block;
    Flow flow;
} Trial;

static void run_trial(Reader *r, void *data) {
    Trial *trial = data;
    trial->flow = execute_statement(r, trial->block);
}

// Exceptions have no classes here, so nobody can tell which of several handlers would run. Nor is a fault that may be
// tilec's own lack taken for an exception.
static Flow execute_try(Reader *r, const Node *node) {
    Trial trial = {.block = node->body};
    const char *fault = attempt(r, run_trial, &trial);
    if (fault && (node->items.count != 1 || r->exception != fault))
        trial.flow = execute_unknown(r, node, make_unknown(r, fault));
    else if (fault || trial.flow == FLOW_NEXT)
        trial.flow = execute_statement(r, fault ? node->items.items[0] : node->otherwise);
    Flow last = execute_statement(r, node->value);
    return last == FLOW_NEXT ? trial.flow : last;
}

static Flow execute_return(Reader *r, const Node *node) {
    Frame *frame = r->now.frame;
    Object value = node->value ? evaluate(r, node->value) : NONE;
    move_to(r, node);
    if (frame->loops)
        fail(r, "`return` inside a run-time loop is not supported; keep a flag, and guard the rest with `if`");
    set_variable(r, &frame->result, frame->is_jit ? materialise(r, value, true) : value);
    set_variable(r, &frame->has_returned, make_bool(true));
    return FLOW_RETURN;
}

// The exception's class is never evaluated: it only names the fault.
static _Noreturn void execute_raise(Reader *r, const Node *node) {
    const Node *exception = node->value;
    bool is_call = exception && exception->kind == NODE_CALL;
    const char *name = !exception ? NULL : is_call ? exception->subject->name : exception->name;
    const char *message = is_call && exception->items.count ? spell_str(r, evaluate(r, exception->items.items[0])) : "";
    move_to(r, node);
    if (r->now.frame->file->is_prelude)
        fail_in_python(r, "%s", message);
    if (r->now.frame->regions)
        fail(r, "`raise` cannot depend on a run-time value; use `tl.device_assert`");
    fail_in_python(r, "%s is raised here%s%s", name ? name : "an exception", *message ? ": " : "", message);
}

// As in Triton, a kernel's `assert` is checked only when debugging.
static void execute_assert(Reader *r, const Node *node) {
    Object test = evaluate(r, node->test);
    bool is_jit = r->now.frame->is_jit;
    if (is_jit ? !r->is_debug : is_unknown(test) || truth_of(r, test))
        return;
    Object message = make_string(node->value ? spell_str(r, evaluate(r, node->value)) : "");
    move_to(r, node);
    if (!is_jit)
        fail_in_python(r, "assertion failed%s%s", *message.string ? ": " : "", message.string);
    call_with(r, language_attribute(r, "device_assert"), (Object[]){test, message}, 2);
}

static void execute_import(Reader *r, const Node *node) {
    move_to(r, node);
    for (int i = 0; i < node->items.count; i++) {
        const Node *alias = node->items.items[i];
        Object value = import_alias(r, r->now.frame->module, node, alias);
        if (!import_resolves(value))
            fail_in_python(r, "`%s` cannot be imported", alias->name);
        bind_name(r, alias_name(r, alias), value);
    }
}

static Flow execute_block(Reader *r, const Node *block) {
    Flow flow = FLOW_NEXT;
    for (int i = 0; flow == FLOW_NEXT && i < block->items.count; i++) {
        const Node *statement = block->items.items[i];
        flow = execute_statement(r, statement);
        if (r->now.frame->is_jit && r->builder.function->op_count > MAX_OPERATIONS)
            fail_past_limit(r, "after unrolling and inlining, the kernel is past the limit of %d operations",
                            MAX_OPERATIONS);
    }
    return flow;
}

static Flow execute_host_statement(Reader *r, const Node *node) {
    move_to(r, node);
    if (node->kind == NODE_UNSUPPORTED)
        fail(r, "%s", node->name);
    if (r->now.frame->is_jit)
        fail(r, "`%s` is not supported in a kernel",
             node->kind == NODE_TRY     ? "try"
             : node->kind == NODE_WITH  ? "with"
             : node->kind == NODE_CLASS ? "class"
                                        : "def");
    if (node->kind == NODE_TRY)
        return execute_try(r, node);
    if (node->kind == NODE_WITH) {
        for (int i = 0; i < node->items.count; i++)
            assign(r, node->items.items[i], make_unknown(r, "`with` is not evaluated"));
        return execute_statement(r, node->body);
    }
    bind_name(r, node->name, node->kind == NODE_DEF ? define_function(r, node) : define_class(r, node));
    return FLOW_NEXT;
}

static Flow execute_by_kind(Reader *r, const Node *node) {
    switch (node->kind) {
    case NODE_BLOCK: return execute_block(r, node);
    case NODE_EXPRESSION: execute_expression(r, node); return FLOW_NEXT;
    case NODE_ASSIGN: execute_assignment(r, node); return FLOW_NEXT;
    case NODE_AUGMENT: execute_augment(r, node); return FLOW_NEXT;
    case NODE_IF: return execute_if(r, node);
    case NODE_FOR: return execute_for(r, node);
    case NODE_WHILE: return execute_while(r, node);
    case NODE_RETURN: return execute_return(r, node);
    case NODE_RAISE: execute_raise(r, node);
    case NODE_ASSERT: execute_assert(r, node); return FLOW_NEXT;
    case NODE_IMPORT:
    case NODE_IMPORT_FROM: execute_import(r, node); return FLOW_NEXT;
    case NODE_PASS: return FLOW_NEXT;
    case NODE_BREAK: move_to(r, node); return FLOW_BREAK;
    case NODE_CONTINUE: move_to(r, node); return FLOW_CONTINUE;
    default: return execute_host_statement(r, node);
    }
}

Flow execute_statement(Reader *r, const Node *statement) {
    if (!statement)
        return FLOW_NEXT;
    descend(r);
    Flow flow = execute_by_kind(r, statement);
    ascend(r);
    return flow;
}
