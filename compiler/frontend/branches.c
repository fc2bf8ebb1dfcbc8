// Run-time `if`. Each arm's assignments are undone at its end, and then merged into the results of one operation.
//
// The IR has no jumps, so an early `return` leaves its branch open as a *guard*: the rest of the function, or of the
// enclosing arm, is built inside the arm that did not return. `break` and `continue` do the same; see trips.c.
//
//     if n < 0:                     %r = if n < 0:
//         return 0                      yield 0
//     y = f(n)                      else:
//     return y                          yield f(n)
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/tensors.h"

struct Branch {
    Branch *enclosing; // in the same frame
    Branch *outer;     // in any
    int arm;           // the one that is being run
    Value *condition;
    Op *op; // null in a function of single elements, where both arms run and a selection merges them
    const Place *place;
    int mark, since;
    ChangeList first_changes;
    Object has_left[2];
    ValueList yields[2];
    const char *mismatch; // why the value that is being merged cannot be
    bool widens;          // within a block pointer, whose shape keeps 32 bits where it can
};

static void enter_arm(Reader *r, const Branch *branch, int arm) {
    if (branch->op)
        r->builder.block = branch->op->blocks[arm];
}

Branch *branch_open(Reader *r, Value *condition) {
    Frame *frame = r->now.frame;
    Branch *branch = NEW(r->job, Branch);
    *branch = (Branch){.enclosing = frame->branch, .outer = r->branch, .condition = condition, .place = r->now.place};
    branch->mark = start_region(r);
    branch->since = ++r->time;
    branch->op = r->is_elementwise ? NULL : build_op(&r->builder, OP_IF, &condition, 1);
    enter_arm(r, branch, 0);
    frame->branch = r->branch = branch;
    return branch;
}

int branch_since(const Reader *r) {
    return r->branch ? r->branch->since : 0;
}

Object selected_elements(Reader *r) {
    Object selected = make_bool(true);
    for (const Branch *branch = r->branch; branch && !branch->op; branch = branch->outer) {
        Object condition = make_tensor(branch->condition);
        selected = tensor_binary(r, OPERATOR_BIT_AND, selected,
                                 branch->arm ? tensor_unary(r, OPERATOR_NOT, condition) : condition);
    }
    return selected;
}

void close_guards(Reader *r, const Branch *branch) {
    while (r->now.frame->branch != branch)
        branch_close(r, r->now.frame->branch);
}

void branch_switch(Reader *r, Branch *branch) {
    close_guards(r, branch);
    branch->has_left[0] = r->now.frame->has_left.value;
    branch->first_changes = end_region(r, branch->mark);
    start_region(r);
    branch->arm = 1;
    enter_arm(r, branch, 1);
}

static Object add_result(Reader *r, Branch *branch, Value *first, Value *second) {
    if (!branch->op)
        return make_tensor(select_between(r, make_tensor(branch->condition), make_tensor(first), make_tensor(second)));
    PUSH(r->job, branch->yields[0], first);
    PUSH(r->job, branch->yields[1], second);
    return make_tensor(ir_add_result(r->builder.function, branch->op, first->type));
}

// Brings out a value that matters only if `arm` ran; the other arm gives zero.
static Object merge_from_one(Reader *r, Branch *branch, int arm, Object object) {
    if (object.kind == OBJECT_EXPIRED)
        return make_expired(object.string);
    if (is_compound(object) && object.sequence->origin.time > branch->since) {
        object = copy_sequence(r, object);
        descend(r);
        for (int i = 0; i < object.sequence->count; i++)
            object.sequence->items[i] = merge_from_one(r, branch, arm, object.sequence->items[i]);
        ascend(r);
    }
    if (!is_tensor(object) || !branch->op || ir_home(object.tensor) != branch->op->blocks[arm])
        return object;
    enter_arm(r, branch, !arm);
    Value *zero = build_constant(&r->builder, object.tensor->type, 0);
    return add_result(r, branch, arm ? zero : object.tensor, arm ? object.tensor : zero);
}

static Object mismatch(Reader *r, Branch *branch, Object a, Object b) {
    branch->mismatch = job_format(
        r->job, "is %s if this run-time condition holds, and %s if not; give it one type and shape on both sides",
        describe(r, a), describe(r, b));
    return NONE;
}

static Object merge_numbers(Reader *r, Branch *branch, Object sides[2]) {
    Value *values[2];
    for (int arm = 0; arm < 2; arm++) {
        enter_arm(r, branch, arm);
        values[arm] = to_tensor(r, sides[arm]);
        if (branch->widens && is_tensor(sides[!arm]) && element_of(sides[!arm].tensor) == DTYPE_I64)
            values[arm] = cast_to(r, values[arm], DTYPE_I64);
    }
    if (without_hints(values[0]) == without_hints(values[1]))
        return make_tensor(without_hints(values[0]));
    if (branch->op ? values[0]->type != values[1]->type : element_of(values[0]) != element_of(values[1]))
        return mismatch(r, branch, sides[0], sides[1]);
    return add_result(r, branch, values[0], values[1]);
}

static bool have_one_form(Object a, Object b) {
    if (!is_compound(a) || !is_compound(b) || is_list(a) != is_list(b) || a.sequence->count != b.sequence->count)
        return false;
    return is_list(a) || a.sequence->class == b.sequence->class;
}

static Object merge(Reader *r, Branch *branch, Object a, Object b) {
    if (objects_identical(r, a, b))
        return a;
    if (is_unknown(a) || is_unknown(b))
        return join_unknowns(r, a, b);
    if (have_one_form(a, b)) {
        Object merged = copy_sequence(r, a);
        bool widened = branch->widens;
        branch->widens |= is_record(a, "block_pointer");
        descend(r);
        for (int i = 0; i < a.sequence->count; i++)
            merged.sequence->items[i] = merge(r, branch, a.sequence->items[i], b.sequence->items[i]);
        ascend(r);
        branch->widens = widened;
        return merged;
    }
    if (a.kind == b.kind && objects_equal(r, a, b))
        return a;
    if ((!is_tensor(a) && !is_number(a)) || (!is_tensor(b) && !is_number(b)))
        return mismatch(r, branch, a, b);
    return merge_numbers(r, branch, (Object[]){a, b});
}

static Object merge_or_fail(Reader *r, Branch *branch, const char *subject, Object a, Object b) {
    Object merged = merge(r, branch, a, b);
    if (branch->mismatch)
        fail(r, "%s %s", subject, branch->mismatch);
    return merged;
}

// Where a side has no value, the variable has none afterwards. Otherwise this gives unbound.
static Object merge_missing(Reader *r, const Branch *branch, const Object sides[2]) {
    for (int arm = 0; arm < 2; arm++) {
        if (sides[arm].kind == OBJECT_EXPIRED)
            return make_expired(sides[arm].string);
        if (!sides[arm].kind)
            return make_expired(
                job_format(r->job, "only one side of the run-time `if` on line %d sets it; give it a value before that",
                           branch->place->line));
    }
    return UNBOUND;
}

// Most variables are dead at the end of a trip, so one that cannot be merged is an error only when it is read.
static Object merge_or_expire(Reader *r, Branch *branch, const Object sides[2]) {
    Object missing = objects_identical(r, sides[0], sides[1]) ? UNBOUND : merge_missing(r, branch, sides);
    if (missing.kind)
        return missing;
    Object merged = merge(r, branch, sides[0], sides[1]);
    if (branch->mismatch)
        merged = make_expired(job_format(r->job, "on line %d it %s", branch->place->line, branch->mismatch));
    branch->mismatch = NULL;
    return merged;
}

static Object merge_trips(Reader *r, Branch *branch, const Sequence *a, const Sequence *b) {
    Object merged = make_record(r, "trip", NULL, NULL, max_int(a->count, b->count));
    for (int i = 0; i < merged.sequence->count; i++) {
        Object sides[] = {i < a->count ? a->items[i] : UNBOUND, i < b->count ? b->items[i] : UNBOUND};
        Object *item = &merged.sequence->items[i];
        if (i != TRIP_RESULT)
            *item = merge_or_expire(r, branch, sides);
        else if (sides[0].kind && sides[1].kind)
            *item = merge_or_fail(r, branch, "the returned value", sides[0], sides[1]);
        else
            *item = sides[0].kind ? merge_from_one(r, branch, 0, sides[0]) : merge_from_one(r, branch, 1, sides[1]);
    }
    return merged;
}

static Object merge_variable(Reader *r, Branch *branch, const Variable *variable, Object sides[2]) {
    const Frame *frame = r->now.frame;
    // The result counts only where the function has returned, and all else only where it has not.
    bool is_result = variable == &frame->result;
    for (int arm = 0; arm < 2 && variable != &frame->has_left; arm++)
        if (is_surely(branch->has_left[!arm], !is_result))
            return is_surely(branch->has_left[arm], !is_result) ? variable->value
                                                                : merge_from_one(r, branch, arm, sides[arm]);
    Object missing = merge_missing(r, branch, sides);
    if (missing.kind)
        return missing;
    if (is_result && frame->trips)
        return merge_trips(r, branch, sides[0].sequence, sides[1].sequence);
    const char *subject = is_result ? "the returned value" : "the result";
    if (variable->name)
        subject = job_format(r->job, "`%s`", variable->name);
    return merge_or_fail(r, branch, subject, sides[0], sides[1]);
}

// Each variable that either arm changed, with its merged value.
static ChangeList merge_changes(Reader *r, Branch *branch, const ChangeList *second) {
    ChangePairs pairs = pair_changes(r, &branch->first_changes, second);
    ChangeList merged = {0};
    for (int i = 0; i < pairs.count; i++) {
        ChangePair *pair = &pairs.items[i];
        Change change = {pair->variable, merge_variable(r, branch, pair->variable, pair->sides)};
        PUSH(r->job, merged, change);
    }
    return merged;
}

void branch_close(Reader *r, Branch *branch) {
    Frame *frame = r->now.frame;
    close_guards(r, branch);
    branch->has_left[1] = frame->has_left.value;
    ChangeList second = end_region(r, branch->mark);
    set_place(r, branch->place);
    ChangeList merged = merge_changes(r, branch, &second);
    for (int arm = 0; branch->op && arm < 2; arm++) {
        enter_arm(r, branch, arm);
        build_op(&r->builder, OP_YIELD, branch->yields[arm].items, branch->yields[arm].count);
        r->builder.block = branch->op->parent;
    }
    frame->branch = branch->enclosing;
    r->branch = branch->outer;
    for (int i = 0; i < merged.count; i++)
        set_variable(r, merged.items[i].variable, merged.items[i].value);
}

Flow execute_branches(Reader *r, const Node *node, Value *condition) {
    Variable *has_left = &r->now.frame->has_left;
    Branch *branch = branch_open(r, condition);
    execute_statement(r, node->body);
    branch_switch(r, branch);
    if (is_surely(branch->has_left[0], true))
        return execute_statement(r, node->otherwise);
    execute_statement(r, node->otherwise);
    branch_close(r, branch);
    if (!is_tensor(has_left->value))
        return has_left->value.integer ? FLOW_RETURN : FLOW_NEXT;
    Branch *guard = branch_open(r, has_left->value.tensor);
    set_variable(r, has_left, make_bool(true));
    branch_switch(r, guard);
    set_variable(r, has_left, make_bool(false));
    return FLOW_NEXT;
}
