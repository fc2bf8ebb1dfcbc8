// Chooses the assembler. Code for a GPU goes through that GPU's driver, so that nothing else need be installed. Code
// for no device goes through ptxas, or where there is none through the driver.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_ASSEMBLER_H
#define TILEC_RUNTIME_DEVICES_CUDA_ASSEMBLER_H

#include "runtime/devices/cuda/gpu.h"
#include "runtime/devices/cuda/ptxas.h"

typedef struct Assembler {
    const char *identity; // tells apart any two that could make different cubins; null if the machine has none
    int ptx_version;      // the newest that it reads
    int capability;       // that it assembles for
    const Driver *driver; // null for ptxas
    Ptxas ptxas;
} Assembler;

typedef struct AssemblerChoice {
    const Gpu *gpu; // that it is for; if there is one, the rest does not count
    int sm;
    bool prefers_driver;
} AssemblerChoice;

Assembler assembler_find(Job *job, AssemblerChoice choice);

// The same, but fails with STATUS_UNAVAILABLE where there is none.
Assembler assembler_require(Job *job, AssemblerChoice choice);

// Gives no cubin for a GPU whose driver assembles only as it loads. Threads assemble in parallel.
Assembled assembler_run(Job *job, const Assembler *assembler, Bytes ptx);

#endif
