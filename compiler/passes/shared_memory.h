// How much shared memory an operation holds, as the planner and the barrier pass both see it.
#ifndef TILEC_COMPILER_PASSES_SHARED_MEMORY_H
#define TILEC_COMPILER_PASSES_SHARED_MEMORY_H

#include "compiler/passes/scratch.h"

static inline bool makes_buffer(const Op *op) {
    return op->code == OP_SHARE || op->code == OP_ALLOCATE;
}

static inline int64_t shared_bytes_of(Function *function, const Op *op, Use *const *uses) {
    if (!makes_buffer(op))
        return scratch_bytes(function, op, uses);
    return (int64_t)op->results[0]->type->stages * type_tile_bytes(op->results[0]->type);
}

#endif
