// Which parameters a pointer may be derived from.
#ifndef TILEC_COMPILER_ANALYSIS_ORIGINS_H
#define TILEC_COMPILER_ANALYSIS_ORIGINS_H

#include "compiler/ir/ir.h"

// A set of pointer parameters. Past 64 they share bits, which errs on the safe side; a loaded pointer has none.
typedef uint64_t Origins;

// By value id.
const Origins *find_origins(Function *function, Use *const *uses);

// Whether accesses through any two pointers may not be reordered across this operation.
static inline bool orders_all_accesses(const Op *op) {
    return ir_own_effects(op) & ORDERS_ALL;
}

// The origins of all that a block stores to.
Origins written_origins(const Block *block, const Origins *origins);

#endif
