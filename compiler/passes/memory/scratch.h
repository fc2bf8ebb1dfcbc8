// Shared memory that an operation needs only while it runs. Such an operation first writes its scratch, has its own
// barriers inside, at least one, and ends by reading; place_barriers guards what comes before and after.
#ifndef TILEC_COMPILER_PASSES_MEMORY_SCRATCH_H
#define TILEC_COMPILER_PASSES_MEMORY_SCRATCH_H

#include "compiler/ir/ir.h"
#include "layouts/conversion.h"

enum { SCRATCH_ALIGNMENT = 128 };

// Zero for most operations. `uses` tells whether an atomic's result must reach the threads that hold copies.
int scratch_bytes(Function *function, const Op *op, Use *const *uses);

static inline Direction store_direction(const Target *target) {
    return target_has(target, FEATURE_STMATRIX) ? DIRECTION_STORE_MATRICES : DIRECTION_STORE;
}

Conversion plan_conversion(Function *function, const Layout *from, const Layout *to, DType element);

// An operation that makes several conversions lays their scratch end to end, each taking this much.
int scratch_part_bytes(const Conversion *conversion);

#endif
