// Run-time loops. A body is built once: every variable that it may assign is carried, and those that turn out not to
// change are dropped afterwards. For `total = 0` and `for i in range(n): total += i`:
//
//     %total = for 0, %n, 1, 0:          the bounds, and then the carried variable's first value
//         block(%i, %before):            `i` and `total` are bound to these while the body is run
//         yield add %before, %i          what `total` holds at its end
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/tensors.h"

typedef struct Loop {
    Op *op;
    const Node *node;
    const Place *place;
    ChangeList carried; // with their values before the loop
    ValueList initial, next;
    const char *counter;
    Value *count; // the counter, if it is the first carried value
    int outer_since;
    bool is_endless; // `while True`
    Trip trip;
} Loop;

// Few kernels read a counter after its loop, so the loop brings it out only when one does.
struct Counter {
    Op *loop;
    Value *start, *last, *result;
};

static void flatten(Reader *r, Object object, ValueList *values) {
    if (is_tensor(object))
        PUSH(r->job, *values, object.tensor);
    descend(r);
    for (int i = 0; is_compound(object) && i < object.sequence->count; i++)
        flatten(r, object.sequence->items[i], values);
    ascend(r);
}

// `object` with its tensors taken in turn from `values`.
static Object rebuild(Reader *r, Object object, Value *const *values, int *taken) {
    if (is_tensor(object)) {
        Value *value = values[(*taken)++];
        return value == object.tensor ? object : make_tensor(value);
    }
    if (!is_compound(object))
        return object;
    object = copy_sequence(r, object);
    for (int i = 0; i < object.sequence->count; i++)
        object.sequence->items[i] = rebuild(r, object.sequence->items[i], values, taken);
    return object;
}

static void bind_carried(Reader *r, const Loop *loop, Value *const *values, int taken) {
    for (int i = 0; i < loop->carried.count; i++)
        if (loop->carried.items[i].value.kind)
            set_variable(r, loop->carried.items[i].variable, rebuild(r, loop->carried.items[i].value, values, &taken));
}

static void carry(Reader *r, const char *name, void *data) {
    Loop *loop = data;
    spend_steps(r, 1);
    Variable *variable = find_variable(r->now.frame, name);
    // What was an earlier loop's counter is not that in a second trip.
    if (variable && variable->value.kind == OBJECT_EXPIRED)
        variable->value.counter = 0;
    if (!variable || variable->stamp == r->stamp || !variable->value.kind || variable->value.kind == OBJECT_EXPIRED ||
        (loop->counter && strcmp(name, loop->counter) == 0))
        return;
    variable->stamp = r->stamp;
    PUSH(r->job, loop->carried, ((Change){variable, variable->value}));
    flatten(r, variable->value, &loop->initial);
}

static void carry_if_updated(Reader *r, Loop *loop, const Node *target) {
    while (target->kind == NODE_SUBSCRIPT)
        target = target->subject;
    Variable *variable = target->kind == NODE_NAME ? find_variable(r->now.frame, target->name) : NULL;
    if (variable && variable->value.kind == OBJECT_EXPIRED && variable->value.counter)
        set_variable(r, variable, counter_after_loop(r, variable->value));
    if (variable && is_only_holder(r, variable))
        carry(r, target->name, loop);
}

// A list whose items are assigned, as by `sums[i] += x`, and an earlier loop's counter that `i += 1` takes further.
static void carry_updated(Reader *r, Loop *loop, const Node *node) {
    for (; node; node = node->otherwise) {
        if (node->kind == NODE_SUBSCRIPT || node->kind == NODE_AUGMENT)
            carry_if_updated(r, loop, node->kind == NODE_AUGMENT ? node->target : node);
        for (int i = 0; i < node->items.count; i++)
            carry_updated(r, loop, node->items.items[i]);
        carry_updated(r, loop, node->body);
    }
}

static void open_loop(Reader *r, Loop *loop, Opcode code, Value *const *bounds, int bound_count) {
    loop->place = r->now.place;
    r->stamp++;
    carry_updated(r, loop, loop->node->body);
    visit_bound_names(r, loop->node->body, carry, loop);
    loop->outer_since = r->loop_since;
    r->loop_since = ++r->time;
    loop->op = build_op(&r->builder, code, bounds, bound_count);
    for (int i = 0; i < loop->initial.count; i++)
        ir_add_operand(r->builder.function, loop->op, loop->initial.items[i]);
}

// Starts a region in `block`, with the carried variables as its last arguments.
static int enter_block(Reader *r, const Loop *loop, Block *block) {
    int mark = start_region(r), first = block->arguments.count;
    for (int i = 0; i < loop->initial.count; i++)
        ir_add_argument(r->builder.function, block, loop->initial.items[i]->type);
    r->builder.block = block;
    bind_carried(r, loop, block->arguments.items, first);
    return mark;
}

static _Noreturn void fail_to_carry(Reader *r, const char *name, Object before, Object after) {
    if (after.kind == OBJECT_EXPIRED)
        fail(r, "`%s` has no value at the end of this loop's body: %s", name, after.string);
    const char *advice = is_number(before) ? job_format(r->job,
                                                        "make it a run-time value before the loop, as with "
                                                        "`%s = %s`",
                                                        name, name)
                                           : "give it its final type and shape before the loop";
    fail(r, "`%s` is %s before this loop, and %s after its body; %s", name, describe(r, before), describe(r, after),
         advice);
}

// A block pointer's shape keeps 32 bits where it can, so it may differ in width from the one that the loop carries.
static Object with_shape_like(Reader *r, Object block, Object model) {
    Object shape = copy_sequence(r, record_field(block, "shape"));
    const Sequence *wanted = record_field(model, "shape").sequence;
    for (int i = 0; i < min_int(shape.sequence->count, wanted->count); i++) {
        Object *extent = &shape.sequence->items[i];
        Object carried = make_tensor(cast_to(r, extent->tensor, element_of(wanted->items[i].tensor)));
        if (dtype_bits(element_of(carried.tensor)) < dtype_bits(element_of(extent->tensor))) {
            Object fits = tensor_binary(r, OPERATOR_EQ, carried, *extent);
            build_assertion(r, fits.tensor,
                            "a block pointer's shape outgrew 32 bits in this loop; make it tl.int64 before the loop");
        }
        *extent = carried;
    }
    block = copy_sequence(r, block);
    for (int i = 0; i < block.sequence->count; i++)
        if (strcmp(block.sequence->fields[i], "shape") == 0)
            block.sequence->items[i] = shape;
    return block;
}

// Adds the tensors of `after` to the next trip's values, and checks that it has the form of `before`.
static void pass_on(Reader *r, Loop *loop, const char *name, Object before, Object after) {
    if (is_record(before, "block_pointer") && is_record(after, "block_pointer"))
        after = with_shape_like(r, after, before);
    if (is_tensor(before)) {
        Value *value = is_number(after) || is_tensor(after) || is_unknown(after) ? to_tensor(r, after) : NULL;
        if (!value || value->type != before.tensor->type)
            fail_to_carry(r, name, before, after);
        PUSH(r->job, loop->next, value);
    } else if (is_compound(before) && is_compound(after) && before.sequence->count == after.sequence->count) {
        for (int i = 0; i < before.sequence->count; i++)
            pass_on(r, loop, name, before.sequence->items[i], after.sequence->items[i]);
    } else if (!objects_equal(r, before, after)) {
        fail_to_carry(r, name, before, after);
    }
}

static void expire(Reader *r, const Loop *loop, Variable *variable) {
    const char *cause = job_format(r->job,
                                   "it is set only inside the run-time loop on line %d; give it a value before "
                                   "that",
                                   loop->place->line);
    set_variable(r, variable, make_expired(cause));
}

// The counter of an inner loop may reuse the name of an earlier unrolled loop's; its old value is not carried.
static bool is_reused_counter(Object before, Object after) {
    return is_integer(before) && (is_integer(after) || after.kind == OBJECT_EXPIRED) &&
           (!is_integer(after) || before.integer != after.integer);
}

static void run_body(Reader *r, Loop *loop) {
    const Node *body = loop->node->body;
    loop->trip = WHOLE_TRIP;
    if (may_leave(body, true) || may_leave(body, false))
        loop->trip = run_trip(r, body);
    else
        execute_statement(r, body);
    set_place(r, loop->place);
    for (int i = 0; i < loop->carried.count; i++) {
        Change *carried = &loop->carried.items[i];
        if (!i && loop->count)
            PUSH(r->job, loop->next, loop->count);
        else if (is_reused_counter(carried->value, carried->variable->value))
            carried->value = UNBOUND;
        else
            pass_on(r, loop, carried->variable->name, carried->value, carried->variable->value);
    }
}

// Removes the carried values that the body passes on unchanged. Gives what each carried value is after the loop.
static Value **drop_invariants(Reader *r, Loop *loop) {
    Op *op = loop->op;
    int count = loop->initial.count, kept = 0, first_operand = op->operand_count - count;
    int blocks = ir_block_count(op), first = op->blocks[0]->arguments.count - count;
    Value **results = NEW_ARRAY(r->job, Value *, count);
    for (int i = 0; i < count; i++) {
        Value *initial = loop->initial.items[i], *next = loop->next.items[i];
        bool is_invariant =
            next == initial || without_hints(next) == op->blocks[blocks - 1]->arguments.items[first + i];
        for (int b = 0; b < blocks; b++) {
            Value **arguments = op->blocks[b]->arguments.items + first;
            if (is_invariant) {
                PUSH(r->job, r->replaced, arguments[i]);
                PUSH(r->job, r->replaced, initial);
            } else {
                arguments[kept] = arguments[i];
                arguments[kept]->index = first + kept;
            }
        }
        results[i] = is_invariant ? initial : ir_add_result(r->builder.function, op, initial->type);
        if (!is_invariant) {
            op->operands[first_operand + kept] = initial;
            loop->next.items[kept++] = next;
        }
    }
    op->operand_count = first_operand + kept;
    loop->next.count = kept;
    for (int b = 0; b < blocks; b++)
        op->blocks[b]->arguments.count = first + kept;
    return results;
}

static void close_loop(Reader *r, Loop *loop, int mark) {
    Value **results = drop_invariants(r, loop);
    build_op(&r->builder, OP_YIELD, loop->next.items, loop->next.count);
    r->builder.block = loop->op->parent;
    ChangeList changes = end_region(r, mark);
    for (int i = 0; i < changes.count; i++) {
        const Change *change = &changes.items[i];
        Object before = change->variable->value;
        bool is_only_hinted = is_tensor(before) && is_tensor(change->value) &&
                              without_hints(before.tensor) == without_hints(change->value.tensor);
        bool is_new = !before.kind || before.kind == OBJECT_EXPIRED;
        // `while True` makes at least one trip, so what it sets has a value afterwards.
        if (loop->is_endless && is_new && change->value.kind != OBJECT_EXPIRED)
            set_variable(r, change->variable, carry_object_out(r, loop->op, change->value));
        else if (!is_only_hinted)
            expire(r, loop, change->variable);
    }
    bind_carried(r, loop, results, 0);
    r->loop_since = loop->outer_since;
}

static Value *flag_in_body(Reader *r, const Loop *loop, Object flag) {
    if (is_tensor(flag) && rank_of(flag.tensor))
        fail(r, "a loop whose length differs between elements is not supported");
    Builder before = builder_at(r->builder.function, loop->op->parent, loop->op);
    return is_tensor(flag) ? flag.tensor : build_constant(&before, ir_scalar_type(before.function, DTYPE_I1), 1);
}

static Object flag_after_loop(Reader *r, const Loop *loop, Object flag) {
    return is_surely(flag, false) ? flag : make_tensor(carry_out(r, loop->op, NULL, flag_in_body(r, loop, flag)));
}

static Flow leave_loop(Reader *r, const Loop *loop) {
    Trip last = WHOLE_TRIP;
    if (!is_surely(loop->trip.stops, false)) {
        add_early_stop(r, loop->op, flag_in_body(r, loop, loop->trip.stops));
        last.returns = flag_after_loop(r, loop, loop->trip.returns);
        last.result = carry_object_out(r, loop->op, loop->trip.result);
        if (loop->node->otherwise)
            last.stops = flag_after_loop(r, loop, loop->trip.stops);
    }
    return finish_loop(r, loop->node, last);
}

Object counter_after_loop(Reader *r, Object expired) {
    Counter *counter = r->counters.items[expired.counter - 1];
    if (!counter->result)
        counter->result = carry_out(r, counter->loop, counter->start, counter->last);
    return make_tensor(counter->result);
}

void replace_invariants(Reader *r) {
    ValueMap map = ir_value_map(r->builder.function);
    for (int i = 0; i < r->replaced.count; i += 2)
        map.to[r->replaced.items[i]->id] = r->replaced.items[i + 1];
    if (r->replaced.count)
        ir_apply_map(&r->builder.function->body, &map);
}

static void read_bounds(Reader *r, const Object *range, Value *bounds[3]) {
    DType type = DTYPE_I1;
    for (int i = 0; i < 3; i++) {
        bounds[i] = is_number(range[i]) || is_tensor(range[i]) || is_unknown(range[i]) ? to_tensor(r, range[i]) : NULL;
        if (!bounds[i] || !dtype_is_integer(element_of(bounds[i])) || shape_elements(shape_of(bounds[i])) > 1)
            fail(r, "the bounds of a range must be integer scalars, not %s", describe(r, range[i]));
        type = promote_integers(type, element_of(bounds[i]));
    }
    if (is_integer(range[RANGE_STEP]) && !range[RANGE_STEP].integer)
        fail(r, "the step of a range cannot be zero");
    // Counting down needs a sign.
    if (is_integer(range[RANGE_STEP]) && range[RANGE_STEP].integer < 0 && !dtype_is_signed(type))
        type = DTYPE_I64;
    for (int i = 0; i < 3; i++)
        bounds[i] = cast_to(r, reshape_to(r, bounds[i], &(Shape){0}), dtype_bits(type) < 32 ? DTYPE_I32 : type);
}

Flow execute_run_time_for(Reader *r, const Node *node, const Object *range) {
    if (node->target->kind != NODE_NAME)
        fail(r, "the counter of a range must be one name");
    Value *bounds[3];
    read_bounds(r, range, bounds);
    // A variable of the counter's name and type keeps its last value, as in Python.
    Variable *counter = make_variable(r, r->now.frame, node->target->name);
    bool keeps_counter = is_tensor(counter->value) && counter->value.tensor->type == bounds[0]->type;
    Loop loop = {.node = node, .counter = counter->name};
    if (keeps_counter) {
        PUSH(r->job, loop.carried, ((Change){counter, counter->value}));
        PUSH(r->job, loop.initial, counter->value.tensor);
    }
    open_loop(r, &loop, OP_FOR, bounds, 3);
    loop.op->attributes.loop.stages = (int32_t)range[RANGE_STAGES].integer;
    loop.op->attributes.loop.unroll = (int32_t)range[RANGE_UNROLL].integer;
    loop.op->attributes.loop.flatten = (int32_t)range[RANGE_FLATTEN].integer;
    Value *count = ir_add_argument(r->builder.function, loop.op->blocks[0], bounds[0]->type);
    int mark = enter_block(r, &loop, loop.op->blocks[0]);
    set_variable(r, counter, make_tensor(count));
    observe_variable(r, counter->name, make_tensor(count));
    if (keeps_counter)
        loop.count = count;
    run_body(r, &loop);
    Object last = counter->value;
    close_loop(r, &loop, mark);
    if (counter->value.kind == OBJECT_EXPIRED && is_tensor(last) && last.tensor->type == count->type) {
        Counter ended = {loop.op, bounds[RANGE_START], last.tensor, NULL};
        PUSH(r->job, r->counters, job_copy(r->job, &ended, sizeof ended));
        counter->value.counter = r->counters.count;
    }
    return leave_loop(r, &loop);
}

Flow execute_run_time_while(Reader *r, const Node *node) {
    Loop loop = {.node = node};
    open_loop(r, &loop, OP_WHILE, NULL, 0);
    int mark = enter_block(r, &loop, loop.op->blocks[0]);
    Object condition = evaluate_condition(r, node->test);
    loop.is_endless = is_surely(condition, true);
    Value *test = to_tensor(r, condition);
    if (rank_of(test))
        fail(r, "a loop whose length differs between elements is not supported");
    build_op(&r->builder, OP_YIELD, &test, 1);
    if (end_region(r, mark).count > loop.carried.count)
        fail(r, "`:=` in the condition of a run-time loop is not supported");
    mark = enter_block(r, &loop, loop.op->blocks[1]);
    run_body(r, &loop);
    if (loop.is_endless && is_surely(loop.trip.stops, false))
        fail(r, "this loop would never end: its condition is always true, and it has no `break` or `return`");
    close_loop(r, &loop, mark);
    return leave_loop(r, &loop);
}
