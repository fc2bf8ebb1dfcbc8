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

// Of a `for` with this start, stop and step. Negative unless they are constants; INT64_MAX stands for any more.
int64_t constant_trips(Value *const *range);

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

// Threads new variables through a function's loops and branches, as if they were assigned in the source.
typedef struct Threading {
    Function *function;
    int count;
    // Whether an operation without blocks reads or assigns them.
    bool (*concerns)(const Op *op, const void *data);
    // Called for each such operation, in order, with the variables' values. It may replace them, and add operations.
    void (*visit)(Function *function, Op *op, Value **variables, const void *data);
    const void *data;
} Threading;

// `variables` has their first values, and gets those at the block's end. The test of a `while` must assign none.
void thread_variables(const Threading *threading, Block *block, Value **variables);

// Adds a slot to a `for`, and returns the body's argument. The caller adds what the body yields for it.
Value *loop_carry(Function *function, Op *loop, Value *initial);

#endif
