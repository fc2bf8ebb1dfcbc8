// Which parameters a pointer may be derived from, and which allocation a buffer is a view of.
#ifndef TILEC_COMPILER_ANALYSIS_ORIGINS_H
#define TILEC_COMPILER_ANALYSIS_ORIGINS_H

#include "compiler/ir/ir.h"

// A set of pointer parameters. Past 64 they share bits, which errs on the safe side; a loaded pointer has none.
typedef uint64_t Origins;

// By value id.
const Origins *find_origins(Function *function, Use *const *uses);

// The `share` or `allocate` behind a buffer.
Op *buffer_origin(const Value *buffer);

// Whether accesses through any two pointers may not be reordered across this operation.
bool orders_all_accesses(const Op *op);

#endif
