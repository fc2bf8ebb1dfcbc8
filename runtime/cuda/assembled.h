// What an assembler makes of PTX.
#ifndef TILEC_RUNTIME_CUDA_ASSEMBLED_H
#define TILEC_RUNTIME_CUDA_ASSEMBLED_H

#include "support/files.h"

typedef struct Assembled {
    Bytes cubin;                // in the job's arena
    int registers, spill_bytes; // for each thread; -1 where the assembler does not say
} Assembled;

#endif
