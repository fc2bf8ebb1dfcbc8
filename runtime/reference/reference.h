// Interprets tile IR as the front end made it, before any pass: the oracle of --check.
#ifndef TILEC_RUNTIME_REFERENCE_REFERENCE_H
#define TILEC_RUNTIME_REFERENCE_REFERENCE_H

#include "compiler/ir/ir.h"
#include "support/cpu_launch.h"

// Evaluates inline assembly, or a libdevice function that libm lacks, on `count` elements. operands[i] and
// results[i] are arrays of zero-extended bits.
typedef struct ForeignHook {
    void (*evaluate)(Job *job, void *data, const Op *op, const uint64_t *const *operands, uint64_t *const *results,
                     int count);
    void *data;
} ForeignHook;

// Does not change the function, and allocates only in `job`, so threads may run one function at once. A fault fails
// the job with STATUS_INVALID at the operation's place. Layout IR runs too, its layouts ignored.
void reference_run(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook);

#endif
