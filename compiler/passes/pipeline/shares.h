// How a producer and its consumers share a multiprocessor's warps and registers.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_SHARES_H
#define TILEC_COMPILER_PASSES_PIPELINE_SHARES_H

#include "compiler/passes/pipeline/schedule.h"

// Sets both roles' shares, for consumers that need so many registers, if shared memory holds so many programs. Returns
// how many programs are then resident; or 0 where the producer would take the place of a second one.
int share_out_registers(const Target *target, Schedule *schedule, int registers, int programs);

#endif
