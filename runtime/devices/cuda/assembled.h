// What an assembler makes of PTX, and what its log says. Every assembler here compiles a whole program. A linker, such
// as cuLinkAddData's or nvJitLink, would compile relocatable code, in which `setmaxnreg` is dropped and a long division
// becomes a call that serialises every wgmma.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_ASSEMBLED_H
#define TILEC_RUNTIME_DEVICES_CUDA_ASSEMBLED_H

#include "support/files.h"

// Its texts live in the job's arena.
typedef struct Assembled {
    const char *assembler; // in words
    Bytes cubin;           // empty where the driver keeps it to itself
    // For each thread; -1 where the log does not say. The spills are the bytes stored, not the size of the stack.
    int registers, spill_bytes;
    const char *notes; // the log's C75xx lines, each with its newline: they tell of wgmma and setmaxnreg made slower
} Assembled;

// `log` is what the assembler says when it is verbose.
Assembled assembled_from_log(Job *job, const char *assembler, Bytes cubin, const char *log);

// Fails with STATUS_DOES_NOT_FIT where the log tells of too few registers or too little memory, else STATUS_INVALID.
_Noreturn void fail_as_assembler(Job *job, const char *assembler, const char *log);

// The newest PTX that the assembler of a CUDA release reads: 87 for the 12080 of CUDA 12.8.
int ptx_version_of_release(int release);

#endif
