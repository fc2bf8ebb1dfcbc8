// Executes statements. Run-time branches and loops are passed on to branches.c and loops.c.
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

typedef void Assigner(Reader *r, const Node *target, Object value);

static void unpack(Reader *r, const Node *target, Object value, Assigner *assign_item) {
    const NodeList *targets = &target->items;
    if (is_unknown(value)) {
        note_hazard(r, value, NULL);
        for (int i = 0; i < targets->count; i++)
            assign(r, targets->items[i], join_unknowns(r, value, NONE));
        return;
    }
    move_to(r, target);
    const Sequence *found = items_of(r, value);
    const Sequence *items = make_sequence(r, OBJECT_TUPLE, found->items, found->count).sequence;
    int star = -1, spare = items->count - targets->count;
    for (int i = 0; i < targets->count; i++)
        star = targets->items[i]->kind == NODE_STAR ? i : star;
    if (star < 0 ? spare != 0 : spare < -1)
        raise_exception(r, "ValueError", "%d values cannot be unpacked into %d names", items->count, targets->count);
    for (int i = 0; i < targets->count; i++)
        assign_item(r, targets->items[i],
                    i == star
                        ? make_sequence(r, follows_python(r) ? OBJECT_LIST : OBJECT_TUPLE, items->items + i, spare + 1)
                        : items->items[i + (star >= 0 && i > star ? spare : 0)]);
}

// An unbound value deletes.
void assign(Reader *r, const Node *target, Object value) {
    switch (target->kind) {
    case NODE_NAME: bind_name(r, target->name, value); break;
    case NODE_STAR: assign(r, target->value, value); break;
    case NODE_SUBSCRIPT: {
        Object container = evaluate(r, target->subject), index = evaluate(r, target->value);
        move_to(r, target);
        store_item(r, container, index, value);
        break;
    }
    case NODE_ATTRIBUTE: {
        Object subject = evaluate(r, target->subject);
        move_to(r, target);
        store_attribute(r, subject, target->name, value);
        break;
    }
    default:
        if (value.kind)
            unpack(r, target, value, assign);
        for (int i = 0; !value.kind && i < target->items.count; i++)
            assign(r, target->items.items[i], value);
    }
}

static bool declares_constant(Reader *r, const Node *annotation) {
    Object type = annotation->kind == NODE_STRING ? NONE : evaluate(r, annotation);
    return annotation->kind == NODE_STRING ? strstr(annotation->name, "constexpr") != NULL
                                           : is_builtin_named(type, "constexpr");
}

// Whether the target was declared by `NAME: tl.constexpr` alone, which holds for one assignment.
static bool takes_constant(Reader *r, const Node *target) {
    Variable *variable = target->kind == NODE_NAME ? find_variable(r->now.frame, target->name) : NULL;
    bool is_declared = variable && variable->is_declared_constant;
    if (is_declared)
        variable->is_declared_constant = false;
    return is_declared;
}

static bool is_pattern(const Node *target) {
    return target->kind == NODE_TUPLE || target->kind == NODE_LIST;
}

// No annotation can go on an unpacked name, so its number may still stand for a constant, as in `M, N = x.shape`.
static void assign_unpacked(Reader *r, const Node *target, Object value) {
    if (is_pattern(target))
        unpack(r, target, value, assign_unpacked);
    else
        assign(r, target, takes_constant(r, target) ? value : materialise(r, value, true));
}

void assign_in_kernel(Reader *r, const Node *target, Object value) {
    if (is_pattern(target))
        assign_unpacked(r, target, value);
    else
        assign(r, target, takes_constant(r, target) ? value : materialise(r, value, false));
}

static void execute_assignment(Reader *r, const Node *node) {
    Frame *frame = r->now.frame;
    bool is_constant = frame->is_jit && node->annotation && declares_constant(r, node->annotation);
    if (!node->value) {
        if (is_constant && node->items.items[0]->kind == NODE_NAME)
            make_variable(r, frame, node->items.items[0]->name)->is_declared_constant = true;
        return;
    }
    Object value = evaluate(r, node->value);
    for (int i = 0; i < node->items.count; i++) {
        if (!frame->is_jit || is_constant) {
            assign(r, node->items.items[i], value);
            continue;
        }
        move_to(r, node);
        assign_in_kernel(r, node->items.items[i], value);
    }
}

// The target's container and index are evaluated once.
static void execute_augment(Reader *r, const Node *node) {
    const Node *target = node->target;
    Object subject = target->kind == NODE_NAME ? NONE : evaluate(r, target->subject);
    Object index = target->kind == NODE_SUBSCRIPT ? evaluate(r, target->value) : NONE;
    move_to(r, target);
    Object left = target->kind == NODE_NAME        ? evaluate(r, target)
                  : target->kind == NODE_SUBSCRIPT ? get_item(r, subject, index)
                                                   : get_attribute(r, subject, target->name);
    Object right = evaluate(r, node->value);
    move_to(r, node);
    Object value = apply_in_place(r, node->op, unless_spoilt(r, left), right);
    if (target->kind == NODE_NAME) {
        bind_name(r, target->name, r->now.frame->is_jit ? materialise(r, value, false) : value);
        return;
    }
    move_to(r, target);
    if (target->kind == NODE_SUBSCRIPT)
        store_item(r, subject, index, value);
    else
        store_attribute(r, subject, target->name, value);
}

// Triton's hints mark their operand, so `tl.multiple_of(x, 16)` alone on a line applies to `x`.
static void execute_expression(Reader *r, const Node *statement) {
    const Node *node = statement->value;
    if (node->kind == NODE_ELLIPSIS)
        return;
    Object value = evaluate(r, node);
    if (node->kind != NODE_CALL || !r->now.frame->is_jit)
        return;
    const char *name = node->subject->name;
    if (is_record(value, "block_pointer") && name && strcmp(name, "advance") == 0)
        fail(r, "`advance` makes a new block pointer and leaves the old one as it is; assign its result");
    const Node *first = node->items.count ? node->items.items[0] : NULL;
    while (first && first->kind == NODE_CALL) // one hint within another
        first = first->items.count ? first->items.items[0] : NULL;
    Variable *variable = first && first->kind == NODE_NAME ? find_variable(r->now.frame, first->name) : NULL;
    if (variable && is_tensor(value) && is_tensor(variable->value) &&
        without_hints(value.tensor) == without_hints(variable->value.tensor))
        set_variable(r, variable, value);
}

bool may_leave(const Node *node, bool by_return) {
    for (; node && node->kind >= NODE_UNSUPPORTED; node = node->otherwise) {
        if (by_return ? node->kind == NODE_RETURN : node->kind == NODE_BREAK || node->kind == NODE_CONTINUE)
            return true;
        for (int i = 0; i < node->items.count; i++)
            if (may_leave(node->items.items[i], by_return))
                return true;
        bool is_loop = node->kind == NODE_FOR || node->kind == NODE_WHILE;
        if (((by_return || !is_loop) && may_leave(node->body, by_return)) || may_leave(node->value, by_return))
            return true;
    }
    return false;
}

Flow skip_statement(Reader *r, const Node *statement, Object cause) {
    if (r->now.frame->is_jit || may_leave(statement, false))
        fail_for_unknown(r, cause);
    note_hazard(r, cause, NULL);
    forget_effects(r, statement, cause);
    if (!may_leave(statement, true))
        return FLOW_NEXT;
    const Doubt *doubt = make_doubt(r, cause, r->now.frame);
    Unknown result = *doubt->cause.unknown;
    result.is_harmless = false;
    if (statement->kind != NODE_RETURN) {
        return_in_doubt(r, doubt, wrap_unknown(r, result));
        return FLOW_NEXT;
    }
    set_variable(r, &r->now.frame->result, wrap_unknown(r, result));
    return FLOW_RETURN;
}

static Flow execute_if(Reader *r, const Node *node) {
    for (; node && node->kind == NODE_IF; node = node->otherwise) {
        Object condition = evaluate_condition(r, node->test);
        if (is_unknown(condition))
            return execute_undecided(r, node, condition);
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
    if (is_range && r->now.frame->is_jit && !iterable.sequence->items[RANGE_IS_STATIC].integer)
        return execute_run_time_for(r, node, iterable.sequence->items);
    Object unknown = is_range ? find_within(r, iterable, OBJECT_UNKNOWN) : iterable;
    if (is_unknown(unknown))
        return skip_statement(r, node, unknown);
    if (r->now.frame->is_jit && may_leave(node->body, false))
        return execute_unrolled_trips(r, node, iterable);
    Object iterator = make_iterator(r, iterable);
    for (Object item; (item = next_own_item(r, iterator, iterable)).kind;) {
        assign(r, node->target, item);
        Flow flow = execute_statement(r, node->body);
        if (flow == FLOW_BREAK || flow == FLOW_RETURN)
            return flow == FLOW_BREAK ? FLOW_NEXT : flow;
    }
    return execute_statement(r, node->otherwise);
}

static Flow execute_while(Reader *r, const Node *node) {
    if (r->now.frame->is_jit) {
        move_to(r, node);
        return execute_run_time_while(r, node);
    }
    for (;;) {
        Object condition = evaluate_condition(r, node->test);
        if (is_unknown(condition))
            return skip_statement(r, node, condition);
        if (!condition.integer)
            return execute_statement(r, node->otherwise);
        Flow flow = execute_statement(r, node->body);
        if (flow == FLOW_BREAK || flow == FLOW_RETURN)
            return flow == FLOW_BREAK ? FLOW_NEXT : flow;
    }
}

static Flow execute_return(Reader *r, const Node *node) {
    Object value = node->value ? evaluate(r, node->value) : NONE;
    move_to(r, node);
    if (r->now.frame->is_jit)
        return leave_function(r, materialise(r, value, true));
    set_variable(r, &r->now.frame->result, value);
    return FLOW_RETURN;
}

static Flow execute_jump(Reader *r, const Node *node) {
    move_to(r, node);
    if (!r->now.frame->is_jit)
        return node->kind == NODE_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
    Trip trip = WHOLE_TRIP;
    trip.stops = make_bool(node->kind == NODE_BREAK);
    return leave_trip(r, trip);
}

// As in Triton, a kernel's `assert` is checked only when debugging.
static void execute_assert(Reader *r, const Node *node) {
    bool is_jit = r->now.frame->is_jit;
    Object test = is_jit ? evaluate(r, node->test) : evaluate_condition(r, node->test);
    if (!is_jit && is_unknown(test))
        note_hazard(r, test, exception_class(r, "AssertionError"));
    if (is_jit ? !r->is_debug : is_unknown(test) || test.integer)
        return;
    Object message = make_string(node->value ? spell_str(r, evaluate(r, node->value)) : "");
    move_to(r, node);
    if (!is_jit)
        raise_exception(r, "AssertionError", "assertion failed%s%s", *message.string ? ": " : "", message.string);
    call_with(r, language_attribute(r, "device_assert"), (Object[]){test, message}, 2);
}

typedef struct Guarded {
    const Node *statement;
    Flow flow;
} Guarded;

static void run_guarded(Reader *r, void *data) {
    Guarded *guarded = data;
    guarded->flow = execute_statement(r, guarded->statement);
}

// An exception that would end the program is no error here, since the kernel may not need what follows from it.
Flow execute_leniently(Reader *r, const Node *statement) {
    Guarded guarded = {statement, FLOW_NEXT};
    const char *fault = attempt(r, run_guarded, &guarded);
    if (!fault)
        return guarded.flow;
    bool is_exception = fault == r->exception;
    if (is_exception ? r->now.frame->kind == FRAME_FUNCTION || exceptions_matter(r) : may_leave(statement, false))
        fail_again(r, fault);
    if (is_exception)
        record_failure(r, r->raised, fault);
    return skip_statement(r, statement, unknown_from_fault(r, fault));
}

static Flow execute_block(Reader *r, const Node *block) {
    Flow flow = FLOW_NEXT;
    bool is_lenient = r->now.running && !r->now.frame->is_jit && !r->now.frame->file->is_prelude;
    for (int i = 0; flow == FLOW_NEXT && i < block->items.count; i++) {
        const Node *statement = block->items.items[i];
        flow = is_lenient ? execute_leniently(r, statement) : execute_statement(r, statement);
        if (r->now.frame->is_jit && r->builder.function->op_count > MAX_OPERATIONS)
            fail_past_limit(r, "after unrolling and inlining, the kernel is past the limit of %d operations",
                            MAX_OPERATIONS);
    }
    return flow;
}

static Flow execute_host_statement(Reader *r, const Node *node) {
    static const char *const SPELLINGS[] = {[NODE_TRY] = "`try` is",    [NODE_WITH] = "`with` is",
                                            [NODE_DEF] = "`def` is",    [NODE_CLASS] = "`class` is",
                                            [NODE_DELETE] = "`del` is", [NODE_DECLARE] = "`global` and `nonlocal` are"};
    move_to(r, node);
    if (node->kind == NODE_UNSUPPORTED)
        fail(r, "%s", node->name);
    if (r->now.frame->is_jit)
        fail(r, "%s not supported in a kernel", SPELLINGS[node->kind]);
    switch (node->kind) {
    case NODE_TRY: return execute_try(r, node);
    case NODE_WITH: return execute_with(r, node);
    case NODE_DELETE: assign(r, node->target, UNBOUND); break;
    case NODE_DECLARE: break;
    default: bind_name(r, node->name, run_definition(r, node));
    }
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
    case NODE_BREAK:
    case NODE_CONTINUE: return execute_jump(r, node);
    default: return execute_host_statement(r, node);
    }
}

Flow execute_statement(Reader *r, const Node *statement) {
    if (!statement)
        return FLOW_NEXT;
    const Doubt *early = r->now.frame->early;
    if (early && (!r->now.doubt || r->now.doubt->since <= early->since))
        r->now.doubt = early;
    descend(r);
    Flow flow = execute_by_kind(r, statement);
    ascend(r);
    return flow;
}

Flow execute_body(Reader *r, const Node *definition) {
    Frame *frame = r->now.frame;
    const Node *body = body_of(r, definition);
    frame->definition = definition;
    if (!frame->is_jit && definition->suite->is_generator)
        fail(r, "`%s` is a generator or a coroutine, which only the host can run", definition->name);
    if (!frame->is_jit)
        declare_names(r, frame, definition->suite);
    Flow flow = execute_statement(r, body);
    if (frame->early) {
        Object last = flow == FLOW_RETURN ? frame->result.value : NONE;
        frame->result.value = merge_values(r, frame->early->cause, NULL, frame->early_result, last);
    }
    return flow;
}
