// What simplify.c shares with its rewrites of elementwise operations.
#ifndef TILEC_COMPILER_PASSES_SIMPLIFIER_H
#define TILEC_COMPILER_PASSES_SIMPLIFIER_H

#include "compiler/analysis/ranges.h"
#include "compiler/ir/builder.h"

typedef struct Replacement {
    Value *from, *to;
} Replacement;

// `map`, `ranges` and `uses` are indexed by the old function's values.
typedef struct Simplifier {
    Builder builder;
    ValueMap map;
    const Range *ranges;
    Use **uses;
    LIST(Replacement) unchanging; // new block arguments that proved to keep their initial value
} Simplifier;

static inline Value *operand(const Simplifier *simplifier, const Op *op, int index) {
    return ir_mapped(&simplifier->map, op->operands[index]);
}

// Whether rebuild_elementwise takes the operation.
bool is_plain_elementwise(const Op *op);
Value *rebuild_elementwise(Simplifier *simplifier, const Op *op);

#endif
