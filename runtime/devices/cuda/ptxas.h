// Assembling with no GPU, by the CUDA toolkit's ptxas. It is taken from $CUDA_HOME if that is set, and otherwise from
// the PATH or else from /usr/local/cuda.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_PTXAS_H
#define TILEC_RUNTIME_DEVICES_CUDA_PTXAS_H

#include "runtime/devices/cuda/assembled.h"

typedef struct Ptxas {
    const char *command; // null if the machine has none
    const char *name;    // with its release, as `ptxas 13.0.88`
    int ptx_version;     // the newest that it reads
} Ptxas;

// The first call that finds it runs it, to learn its release.
Ptxas ptxas_find(Job *job);

Assembled ptxas_assemble(Job *job, const Ptxas *ptxas, Bytes ptx, int sm);

// Disassembles the code, with its line info. nvdisasm is taken from the toolkit, or else from the PATH; without it this
// fails with STATUS_UNAVAILABLE.
const char *nvdisasm_run(Job *job, Bytes cubin);

#endif
