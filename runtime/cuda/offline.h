// Assembling with no GPU, by the CUDA toolkit: its nvJitLink library, else its ptxas program. Both are looked for
// under $CUDA_HOME if that is set, and otherwise on the system's own paths and then under /usr/local/cuda.
#ifndef TILEC_RUNTIME_CUDA_OFFLINE_H
#define TILEC_RUNTIME_CUDA_OFFLINE_H

#include "runtime/cuda/assembled.h"

// Both fail with STATUS_UNAVAILABLE where there is no assembler.
const char *offline_identity(Job *job);
Assembled offline_assemble(Job *job, Bytes ptx, int sm);

#endif
