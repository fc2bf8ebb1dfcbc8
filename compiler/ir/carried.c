#include "compiler/ir/carried.h"

Slot slot_values(const Op *owner, int slot) {
    Value *result = owner->results[slot];
    Block *const *blocks = owner->blocks;
    if (owner->code == OP_IF)
        return (Slot){{result, blocks[0]->last->operands[slot], blocks[1]->last->operands[slot]}, 3};
    if (owner->code == OP_FOR)
        return (Slot){{result, owner->operands[FOR_FIRST_CARRIED + slot], blocks[0]->arguments.items[1 + slot],
                       blocks[0]->last->operands[slot]},
                      4};
    return (Slot){{result, owner->operands[slot], blocks[0]->arguments.items[slot], blocks[1]->arguments.items[slot],
                   blocks[1]->last->operands[slot]},
                  5};
}

const Op *slot_of_use(const Op *user, int operand, int *slot) {
    *slot = operand - (user->code == OP_FOR ? FOR_FIRST_CARRIED : 0);
    if (user->code != OP_YIELD)
        return is_loop(user) && *slot >= 0 ? user : NULL;
    const Op *owner = user->parent->owner;
    bool is_test = owner->code == OP_WHILE && user->parent == owner->blocks[0];
    return is_control_flow(owner) && !is_test ? owner : NULL;
}

const Op *slot_of_value(const Value *value, int *slot) {
    const Op *owner = value->op ? value->op : value->block->owner;
    if (!owner || !is_control_flow(owner))
        return NULL;
    *slot = value->index - (!value->op && owner->code == OP_FOR);
    return *slot >= 0 ? owner : NULL;
}

static bool is_concerned(const Threading *threading, const Op *op) {
    for (int i = 0; i < ir_block_count(op); i++)
        FOR_EACH_OP (inner, op->blocks[i])
            if (is_concerned(threading, inner))
                return true;
    return threading->concerns(op, threading->data);
}

static void thread_through_block(const Threading *threading, Op *owner, int index, Value *const *before) {
    Function *function = threading->function;
    Block *block = owner->blocks[index];
    Value **inside = NEW_ARRAY(function->job, Value *, threading->count);
    for (int i = 0; i < threading->count; i++)
        inside[i] = is_loop(owner) ? ir_add_argument(function, block, before[i]->type) : before[i];
    thread_variables(threading, block, inside);
    bool is_test = owner->code == OP_WHILE && index == 0;
    for (int i = 0; is_control_flow(owner) && !is_test && i < threading->count; i++)
        ir_add_operand(function, block->last, inside[i]);
}

void thread_variables(const Threading *threading, Block *block, Value **variables) {
    Function *function = threading->function;
    FOR_EACH_OP (op, block) {
        if (!is_concerned(threading, op))
            continue;
        if (!ir_block_count(op))
            threading->visit(function, op, variables, threading->data);
        for (int i = 0; i < ir_block_count(op); i++)
            thread_through_block(threading, op, i, variables);
        for (int i = 0; is_control_flow(op) && i < threading->count; i++) {
            if (is_loop(op))
                ir_add_operand(function, op, variables[i]);
            variables[i] = ir_add_result(function, op, variables[i]->type);
        }
    }
}

Value *loop_carry(Function *function, Op *loop, Value *initial) {
    ir_add_operand(function, loop, initial);
    ir_add_result(function, loop, initial->type);
    return ir_add_argument(function, loop->blocks[0], initial->type);
}

int64_t constant_trips(Value *const *range) {
    __extension__ typedef __int128 Wide;
    Wide bounds[FOR_FIRST_CARRIED];
    for (int i = 0; i < FOR_FIRST_CARRIED; i++) {
        if (!ir_made_by(range[i], OP_CONSTANT))
            return -1;
        DType type = range[i]->type->element;
        uint64_t bits = range[i]->op->attributes.bits;
        bounds[i] = dtype_is_signed(type) ? (Wide)sign_extend(bits, dtype_bits(type)) : (Wide)bits;
    }
    Wide sign = bounds[FOR_STEP] < 0 ? -1 : 1;
    Wide distance = sign * (bounds[FOR_STOP] - bounds[FOR_START]), step = sign * bounds[FOR_STEP];
    Wide trips = step == 0 || distance <= 0 ? 0 : (distance + step - 1) / step;
    return trips < INT64_MAX ? (int64_t)trips : INT64_MAX;
}
