// The values that a `for`, `while` or `if` passes along, seen alike. Slot i is the operation's result i.
#ifndef TILEC_COMPILER_IR_CARRIED_H
#define TILEC_COMPILER_IR_CARRIED_H

#include "compiler/ir/ir.h"

static inline bool is_loop(const Op *op) {
    return op->code == OP_FOR || op->code == OP_WHILE;
}

static inline bool is_control_flow(const Op *op) {
    return is_loop(op) || op->code == OP_IF;
}

// All that is one variable in the source: the result, the initial value, the blocks' arguments and what they yield.
typedef struct Slot {
    Value *values[5];
    int count;
} Slot;

Slot slot_values(const Op *owner, int slot);

// The operation whose slot a use feeds, or null, with that slot.
const Op *slot_of_use(const Op *user, int operand, int *slot);

// The operation whose slot a result or block argument belongs to, or null, with that slot.
const Op *slot_of_value(const Value *value, int *slot);

#endif
