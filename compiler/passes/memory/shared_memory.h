// How much shared memory an operation holds, as the planner and the barrier pass both see it.
#ifndef TILEC_COMPILER_PASSES_MEMORY_SHARED_MEMORY_H
#define TILEC_COMPILER_PASSES_MEMORY_SHARED_MEMORY_H

#include "compiler/passes/memory/scratch.h"

// Each stage of a ring has two barriers of 8 bytes, in the memory of the `specialise`.
enum { STAGE_BARRIER_BYTES = 16, EMPTY_BARRIER_OFFSET = STAGE_BARRIER_BYTES / 2 };

static inline bool makes_buffer(const Op *op) {
    return op->code == OP_SHARE || op->code == OP_ALLOCATE;
}

static inline int64_t shared_bytes_of(Function *function, const Op *op, Use *const *uses) {
    if (op->code == OP_SPECIALISE) {
        int64_t stages = 0;
        for (int i = 0; i < op->operand_count; i++)
            stages += op->operands[i]->type->stages;
        return stages * STAGE_BARRIER_BYTES;
    }
    if (!makes_buffer(op))
        return scratch_bytes(function, op, uses);
    return (int64_t)op->results[0]->type->stages * type_tile_bytes(op->results[0]->type);
}

// An operation's memory, and when it is held. Times number the operations in program order, from 1.
typedef struct SharedLease {
    const Op *op;
    int64_t bytes;
    int start, end;
} SharedLease;

typedef LIST(SharedLease) SharedLeases;

SharedLeases shared_leases(Function *function);

#endif
