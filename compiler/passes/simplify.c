// Builds the function again through the builder, which folds and shares across all of it, with the rewrites that
// need more than an operation's operands. Leaves no dead code, and values numbered afresh.
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/simplifier.h"

enum { MAX_SPECULATED_OPS = 8, MAX_UNROLLED_TRIPS = 16 };

static void replace(Simplifier *simplifier, const Value *old, Value *value) {
    simplifier->map.to[old->id] = value;
}

static void rebuild_op(Simplifier *simplifier, const Op *op);

// All of the block but its yield.
static void rebuild_inline(Simplifier *simplifier, const Block *block) {
    for (const Op *op = block->first; op && op->code != OP_YIELD; op = op->next)
        rebuild_op(simplifier, op);
}

static Value *initial_value(const Op *loop, int index) {
    return loop->operands[loop->operand_count - loop->result_count + index];
}

static Value *carried_argument(const Block *block, int index) {
    return block->arguments.items[block->arguments.count - block->owner->result_count + index];
}

static bool never_changes(const Op *loop, int index) {
    const Block *body = loop->blocks[ir_block_count(loop) - 1];
    const Value *next = body->last->operands[index];
    return next == carried_argument(body, index) || next == initial_value(loop, index);
}

static void rebuild_block(Simplifier *simplifier, const Block *from, Block *to) {
    Builder *builder = &simplifier->builder;
    const Op *owner = from->owner;
    for (int i = 0; i < from->arguments.count; i++) {
        const Value *argument = from->arguments.items[i];
        replace(simplifier, argument, ir_add_argument(builder->function, to, argument->type));
    }
    for (int i = 0; is_loop(owner) && i < owner->result_count; i++)
        if (never_changes(owner, i))
            replace(simplifier, carried_argument(from, i), initial_value(to->owner, i));
    builder->block = to;
    rebuild_inline(simplifier, from);
    build_copy(builder, from->last, &simplifier->map);
    builder->block = to->owner->parent;
}

// What an if or a loop passes on untouched; else its result.
static Value *simplest_result(Simplifier *simplifier, const Op *op, int index) {
    if (op->code == OP_IF && op->blocks[0]->last->operands[index] == op->blocks[1]->last->operands[index])
        return op->blocks[0]->last->operands[index];
    if (!is_loop(op) || !never_changes(op, index))
        return op->results[index];
    for (int i = 0; i < ir_block_count(op); i++)
        PUSH(simplifier->builder.function->job, simplifier->unchanging,
             ((Replacement){carried_argument(op->blocks[i], index), initial_value(op, index)}));
    return initial_value(op, index);
}

static void rebuild_with_blocks(Simplifier *simplifier, const Op *op) {
    Op *copy = build_copy(&simplifier->builder, op, &simplifier->map);
    for (int i = 0; i < ir_block_count(op); i++)
        rebuild_block(simplifier, op->blocks[i], copy->blocks[i]);
    for (int i = 0; i < op->result_count; i++)
        replace(simplifier, op->results[i], simplest_result(simplifier, copy, i));
}

static bool is_cheap_scalar_work(const Block *block) {
    int count = 0;
    for (const Op *op = block->first; op != block->last; op = op->next) {
        bool is_cheap = op->code == OP_CONSTANT || (is_plain_elementwise(op) && op->code != OP_DIV &&
                                                    op->code != OP_REM && op->code != OP_MATH && !op->text);
        if (!is_cheap || !type_is_scalar(op->results[0]->type) || ++count > MAX_SPECULATED_OPS)
            return false;
    }
    for (int i = 0; i < block->last->operand_count; i++)
        if (!type_is_scalar(block->last->operands[i]->type))
            return false;
    return true;
}

static bool is_arithmetic(const Block *block) {
    for (const Op *op = block->first; op != block->last; op = op->next)
        if (op->code != OP_CONSTANT && op->code != OP_BROADCAST && !is_plain_elementwise(op))
            return false;
    return true;
}

// As in Welford's update, which starts from the first values. The branch would keep ptxas from unrolling the loop.
static bool only_sets_up_first_trip(const Op *op) {
    const Op *test = ir_made_by(op->operands[0], OP_COMPARE), *loop = op->parent->owner;
    if (!test || test->attributes.predicate != COMPARE_EQ || !loop || loop->code != OP_FOR ||
        test->operands[0] != op->parent->arguments.items[0] || !ir_made_by(test->operands[1], OP_CONSTANT))
        return false;
    for (const Op *first = op->blocks[0]->first; first != op->blocks[0]->last; first = first->next)
        if (first->code != OP_CONSTANT)
            return false;
    return is_arithmetic(op->blocks[1]);
}

// An if on a constant is one of its blocks. One that does little on scalars, or skips arithmetic in a single trip, is
// both blocks and a select.
static bool inline_if(Simplifier *simplifier, const Op *op) {
    Value *condition = operand(simplifier, op, 0);
    const Block *first = op->blocks[0], *second = op->blocks[1];
    if (ir_made_by(condition, OP_CONSTANT))
        first = second = op->blocks[ir_is_constant(condition, 0)];
    else if (!(is_cheap_scalar_work(first) && is_cheap_scalar_work(second)) && !only_sets_up_first_trip(op))
        return false;
    rebuild_inline(simplifier, first);
    if (second != first)
        rebuild_inline(simplifier, second);
    for (int i = 0; i < op->result_count; i++) {
        Value *a = operand(simplifier, first->last, i), *b = operand(simplifier, second->last, i);
        Builder *builder = &simplifier->builder;
        replace(simplifier, op->results[i],
                a == b ? a : build_select(builder, build_splat(builder, condition, a->type), a, b));
    }
    return true;
}

static bool holds_a_loop(const Block *block) {
    for (const Op *op = block->first; op; op = ir_walk_next(block, op))
        if (is_loop(op))
            return true;
    return false;
}

// Negative if unknown.
static int64_t trip_count(const Simplifier *simplifier, const Op *loop) {
    if (operand(simplifier, loop, FOR_START) == operand(simplifier, loop, FOR_STOP))
        return 0;
    Value *range[FOR_FIRST_CARRIED];
    for (int i = 0; i < FOR_FIRST_CARRIED; i++)
        range[i] = operand(simplifier, loop, i);
    return constant_trips(range);
}

// Loops of at most one trip, and innermost loops whose `unroll` covers all their trips.
static bool inline_for(Simplifier *simplifier, const Op *loop) {
    Builder *builder = &simplifier->builder;
    const Block *body = loop->blocks[0];
    int64_t trips = trip_count(simplifier, loop);
    if (trips < 0 ||
        (trips > 1 && (trips > min_int(loop->attributes.loop.unroll, MAX_UNROLLED_TRIPS) || holds_a_loop(body))))
        return false;
    for (int i = 0; i < loop->result_count; i++)
        replace(simplifier, loop->results[i], operand(simplifier, loop, FOR_FIRST_CARRIED + i));
    Value *counter = operand(simplifier, loop, FOR_START);
    for (int trip = 0; trip < trips; trip++) {
        replace(simplifier, body->arguments.items[0], counter);
        for (int i = 0; i < loop->result_count; i++)
            replace(simplifier, carried_argument(body, i), ir_mapped(&simplifier->map, loop->results[i]));
        rebuild_inline(simplifier, body);
        for (int i = 0; i < loop->result_count; i++)
            replace(simplifier, loop->results[i], operand(simplifier, body->last, i));
        counter = build_binary(builder, OP_ADD, counter, operand(simplifier, loop, FOR_STEP));
    }
    return true;
}

// Along an axis of extent 1 there is nothing to combine.
static bool skip_combining(Simplifier *simplifier, const Op *op) {
    if (op->operands[0]->type->shape.bits[op->attributes.axis] > 0)
        return false;
    for (int i = 0; i < op->result_count; i++) {
        Value *tile = operand(simplifier, op, i);
        replace(simplifier, op->results[i],
                build(&simplifier->builder, OP_RESHAPE, op->results[i]->type, &tile, 1, NO_ATTRIBUTES));
    }
    return true;
}

static bool skip_masked_access(Simplifier *simplifier, const Op *op) {
    if (!ir_is_constant(operand(simplifier, op, ACCESS_MASK), 0))
        return false;
    if (op->code == OP_LOAD)
        replace(simplifier, op->results[0], operand(simplifier, op, ACCESS_VALUES));
    return true;
}

// Adding zero is how a kernel polls a flag. Loads of one word are served together, and updates one by one.
static bool poll_by_load(Simplifier *simplifier, const Op *op) {
    const Type *type = op->results[0]->type;
    MemoryOrder order = op->attributes.atomic.order;
    if (op->attributes.atomic.update != UPDATE_ADD || !type_is_scalar(type) || !dtype_is_integer(type->element) ||
        (order != ORDER_RELAXED && order != ORDER_ACQUIRE) ||
        !ir_is_constant(operand(simplifier, op, ACCESS_VALUES), 0))
        return false;
    Op *load = build_copy(&simplifier->builder, op, &simplifier->map);
    load->attributes.atomic.update = UPDATE_LOAD;
    replace(simplifier, op->results[0], load->results[0]);
    return true;
}

// Says whether it has dealt with the operation.
static bool rewrite(Simplifier *simplifier, const Op *op) {
    switch (op->code) {
    case OP_IF: return inline_if(simplifier, op);
    case OP_FOR: return inline_for(simplifier, op);
    case OP_REDUCE:
    case OP_SCAN: return skip_combining(simplifier, op);
    case OP_LOAD:
    case OP_STORE: return skip_masked_access(simplifier, op);
    case OP_ATOMIC: return poll_by_load(simplifier, op);
    case OP_ASSERT: return ir_is_constant(operand(simplifier, op, 0), 1);
    default:
        if (is_plain_elementwise(op))
            replace(simplifier, op->results[0], rebuild_elementwise(simplifier, op));
        return is_plain_elementwise(op);
    }
}

static void rebuild_op(Simplifier *simplifier, const Op *op) {
    simplifier->builder.place = op->place;
    if (rewrite(simplifier, op))
        return;
    if (ir_block_count(op))
        rebuild_with_blocks(simplifier, op);
    else
        build_clone(&simplifier->builder, op, &simplifier->map);
}

static void number_values(Function *function, Value *const *values, int count) {
    for (int i = 0; i < count; i++)
        values[i]->id = function->value_count++;
}

// Keeps later passes' side arrays small.
static void renumber(Function *function) {
    function->op_count = function->value_count = 0;
    number_values(function, function->body.arguments.items, function->body.arguments.count);
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        op->id = function->op_count++;
        number_values(function, op->results, op->result_count);
        for (int i = 0; i < ir_block_count(op); i++)
            number_values(function, op->blocks[i]->arguments.items, op->blocks[i]->arguments.count);
    }
}

void simplify(Function *function) {
    remove_dead_code(function);
    Simplifier simplifier = {.builder = builder_at(function, &function->body, NULL), .map = ir_value_map(function)};
    simplifier.ranges = analyse_ranges(function, COUNTERS_BOUNDED);
    simplifier.uses = ir_find_uses(function);
    Block old = function->body;
    function->body.first = function->body.last = NULL;
    rebuild_inline(&simplifier, &old);
    if (simplifier.unchanging.count) {
        ValueMap map = ir_value_map(function);
        for (int i = 0; i < simplifier.unchanging.count; i++)
            map.to[simplifier.unchanging.items[i].from->id] = simplifier.unchanging.items[i].to;
        ir_apply_map(&function->body, &map);
    }
    remove_dead_code(function);
    renumber(function);
}
