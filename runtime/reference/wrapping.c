// Finds accesses whose offset wrapped 32 bits. The frame is doubled: beside each integer and pointer lies its loss,
// which is what it would gain if no signed 32-bit operation had wrapped. A loss passes through sums, products and
// moves, and ends at anything else, so a hash that is then masked or reduced is no fault.
#include <inttypes.h>

#include "compiler/ir/evaluate.h"
#include "runtime/reference/machine.h"

static uint64_t unwrapped(const Machine *machine, const Value *value, size_t index) {
    return (uint64_t)integer_value(value->type->element, words_of(machine, value)[index]) +
           shadow_of(machine, value)[index];
}

static uint64_t arithmetic_loss(const Machine *machine, const Op *op, size_t index) {
    const Value *result = op->results[0];
    uint64_t a = unwrapped(machine, op->operands[0], index), b = unwrapped(machine, op->operands[1], index);
    uint64_t whole = op->code == OP_ADD   ? a + b
                     : op->code == OP_SUB ? a - b
                     : op->code == OP_MUL ? a * b
                     : b < 64             ? a << b
                                          : 0;
    return whole - (uint64_t)integer_value(result->type->element, words_of(machine, result)[index]);
}

static uint64_t loss_of(const Machine *machine, const Op *op, size_t index) {
    DType element = op->results[0]->type->element;
    bool is_followed = element == DTYPE_I32 || element == DTYPE_I64 || element == DTYPE_U64;
    switch (op->code) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_SHL: return is_followed ? arithmetic_loss(machine, op, index) : 0;
    case OP_CAST: return is_followed ? shadow_of(machine, op->operands[0])[index] : 0;
    case OP_BITCAST: return dtype_bytes(element) == 8 ? shadow_of(machine, op->operands[0])[index] : 0;
    case OP_HINT: return shadow_of(machine, op->operands[0])[index];
    case OP_SELECT: return shadow_of(machine, op->operands[words_of(machine, op->operands[0])[index] ? 1 : 2])[index];
    case OP_ADDPTR:
        return shadow_of(machine, op->operands[0])[index] +
               shadow_of(machine, op->operands[1])[index] * (uint64_t)dtype_bytes(dtype_pointee(element));
    default: return 0;
    }
}

static void check_access(Machine *machine, const Op *op) {
    const Value *pointers = op->operands[ACCESS_POINTERS];
    for (size_t i = 0, count = word_count(pointers); i < count; i++) {
        uint64_t address = words_of(machine, pointers)[i], loss = shadow_of(machine, pointers)[i];
        if (!loss || !words_of(machine, op->operands[ACCESS_MASK])[i])
            continue;
        const Region *region = blamed_region(machine, pointers, address + loss);
        uint64_t offset = region ? (uint64_t)region_offset(region, address) : address;
        int size = dtype_bytes(dtype_pointee(pointers->type->element));
        machine->has_wrapped = true;
        machine_fail(machine, op,
                     "an offset wrapped 32 bits: the %s%s goes to element %" PRId64 " of '%s', not %" PRId64
                     "; compute the offset in int64",
                     OP_INFO[op->code].name, element_place(machine, pointers->type, i), (int64_t)offset / size,
                     region ? region->name : "memory", (int64_t)(offset + loss) / size);
    }
}

void execute_with_losses(Machine *machine, const Op *op) {
    if (op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC)
        check_access(machine, op);
    execute(machine, op);
    if (move_shadows(machine, op))
        return;
    for (int r = 0; r < op->result_count; r++)
        for (size_t i = 0, count = word_count(op->results[r]); i < count; i++)
            shadow_of(machine, op->results[r])[i] = loss_of(machine, op, i);
}
