// Changes to a run-time loop that are found to be needed only once its body has been built: values that it must bring
// out, and a way to stop early. The IR's `for` makes all its trips, so one that may stop becomes a `while`:
//
//     for i in range(start, stop, step):            i, more = start, start < stop
//         ...                                       while more:
//         stops = ...                                   ...
//                                                       i, more = i + step, stop - i > step and not stops
#include "compiler/frontend/control_flow.h"

static Block *body_of_loop(const Op *loop) {
    return loop->blocks[ir_block_count(loop) - 1];
}

static Builder builder_before(Reader *r, Op *op, const Op *loop) {
    Builder builder = builder_at(r->builder.function, op->parent, op);
    builder.place = loop->place;
    return builder;
}

static Value *last_argument(const Block *block) {
    return block->arguments.items[block->arguments.count - 1];
}

Value *carry_out(Reader *r, Op *loop, Value *initial, Value *next) {
    Function *function = r->builder.function;
    Builder before = builder_before(r, loop, loop);
    ir_add_operand(function, loop, initial ? initial : build_constant(&before, next->type, 0));
    for (int i = 0; i < ir_block_count(loop); i++)
        ir_add_argument(function, loop->blocks[i], next->type);
    ir_add_operand(function, body_of_loop(loop)->last, next);
    return ir_add_result(function, loop, next->type);
}

Object carry_object_out(Reader *r, Op *loop, Object object) {
    if (is_tensor(object))
        return make_tensor(carry_out(r, loop, NULL, object.tensor));
    if (!is_compound(object))
        return object;
    object = copy_sequence(r, object);
    descend(r);
    for (int i = 0; i < object.sequence->count; i++)
        object.sequence->items[i] = carry_object_out(r, loop, object.sequence->items[i]);
    ascend(r);
    return object;
}

static Value *build_not(Builder *builder, Value *flag) {
    return build_binary(builder, OP_XOR, flag, build_constant(builder, flag->type, 1));
}

typedef struct Bounds {
    Value *start, *stop, *step;
} Bounds;

// `upward` if the range counts up, else `downward`.
static Value *by_direction(Builder *builder, Bounds bounds, Value *upward, Value *downward) {
    Value *zero = build_constant(builder, bounds.step->type, 0);
    return build_select(builder, build_compare(builder, COMPARE_GT, bounds.step, zero), upward, downward);
}

static Value *has_first_trip(Builder *builder, Bounds bounds) {
    Value *moves = build_compare(builder, COMPARE_NE, bounds.step, build_constant(builder, bounds.step->type, 0));
    Value *is_below = build_compare(builder, COMPARE_LT, bounds.start, bounds.stop);
    Value *is_above = build_compare(builder, COMPARE_GT, bounds.start, bounds.stop);
    return build_binary(builder, OP_AND, moves, by_direction(builder, bounds, is_below, is_above));
}

// How far `to` lies past `from` in the range's direction, which fits an unsigned integer where the sum might wrap.
static Value *distance(Builder *builder, Bounds bounds, Value *from, Value *to) {
    Value *upward = build_binary(builder, OP_SUB, to, from), *downward = build_binary(builder, OP_SUB, from, to);
    DType type = dtype_integer(dtype_bits(from->type->element), false);
    return build_cast(builder, by_direction(builder, bounds, upward, downward), type);
}

static Value *has_next_trip(Builder *builder, Bounds bounds, Value *counter) {
    Value *stride = distance(builder, bounds, build_constant(builder, counter->type, 0), bounds.step);
    return build_compare(builder, COMPARE_GT, distance(builder, bounds, counter, bounds.stop), stride);
}

// The counter becomes the last carried value. The test is left empty.
static void turn_into_while(Reader *r, Op *loop, Value *start, Value *next) {
    Function *function = r->builder.function;
    Block *body = loop->blocks[0], *test = NEW(r->job, Block);
    Value **arguments = body->arguments.items, *counter = arguments[0];
    int count = body->arguments.count;
    test->owner = loop;
    for (int i = 0; i < count; i++) {
        bool is_counter = i == count - 1;
        arguments[i] = is_counter ? counter : arguments[i + 1];
        arguments[i]->index = i;
        loop->operands[i] = is_counter ? start : loop->operands[FOR_FIRST_CARRIED + i];
        ir_add_argument(function, test, arguments[i]->type);
    }
    loop->code = OP_WHILE;
    loop->attributes = NO_ATTRIBUTES;
    loop->operand_count = count;
    loop->blocks[0] = test;
    loop->blocks[1] = body;
    ir_add_operand(function, body->last, next);
    ir_add_result(function, loop, counter->type);
}

static void stop_for(Reader *r, Op *loop, Value *stops) {
    if (loop->attributes.loop.stages || loop->attributes.loop.unroll)
        note_no_effect(r, loop->place,
                       "`num_stages` and `loop_unroll_factor` have no effect on a loop that may stop early");
    Bounds bounds = {loop->operands[FOR_START], loop->operands[FOR_STOP], loop->operands[FOR_STEP]};
    Value *counter = loop->blocks[0]->arguments.items[0];
    Builder before = builder_before(r, loop, loop), end = builder_before(r, loop->blocks[0]->last, loop);
    Value *first = has_first_trip(&before, bounds), *next = has_next_trip(&end, bounds, counter);
    Value *more = build_binary(&end, OP_AND, next, build_not(&end, stops));
    turn_into_while(r, loop, bounds.start, build_binary(&end, OP_ADD, counter, bounds.step));
    carry_out(r, loop, first, more);
    Builder test = builder_at(r->builder.function, loop->blocks[0], NULL);
    build_op(&test, OP_YIELD, (Value *[]){last_argument(loop->blocks[0])}, 1);
}

// The test may touch memory, so it is not run once the loop has stopped.
static void stop_while(Reader *r, Op *loop, Value *stops) {
    carry_out(r, loop, NULL, stops);
    Block *block = loop->blocks[0];
    Value *stopped = last_argument(block);
    Builder builder = builder_before(r, block->first, loop);
    Op *guard = build_op(&builder, OP_IF, &stopped, 1);
    for (Op *op; (op = guard->next);) {
        ir_unlink(op);
        ir_insert(guard->blocks[1], NULL, op);
    }
    builder.before = NULL;
    builder.block = guard->blocks[0];
    build_op(&builder, OP_YIELD, (Value *[]){build_constant(&builder, stopped->type, 0)}, 1);
    builder.block = block;
    build_op(&builder, OP_YIELD, (Value *[]){ir_add_result(builder.function, guard, stopped->type)}, 1);
}

void add_early_stop(Reader *r, Op *loop, Value *stops) {
    if (loop->code == OP_FOR)
        stop_for(r, loop, stops);
    else
        stop_while(r, loop, stops);
}
