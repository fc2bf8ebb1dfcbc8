// The steps from a signature to PTX, of which both a compile and a look at its stages are made.
#ifndef TILEC_RUNTIME_JIT_STEPS_H
#define TILEC_RUNTIME_JIT_STEPS_H

#include "runtime/code.h"

typedef struct Compile {
    Job *job;
    Reading *reading;
    tilec_context *context;
    const Code *code;
    tilec_stage until; // never TILEC_STAGE_DEFAULT
    bool has_line_info;
    LayoutSource layouts;
    Function *function;
    Binary binary;
    tilec_metrics metrics;
    uint64_t uncounted_nanoseconds;
} Compile;

// Reads the source as far as tile IR. `flags` are the request's.
Compile *compile_start(Reading *reading, const Code *code, Target target, tilec_stage until, unsigned flags);

// The same, for code that has been compiled before.
Compile *compile_start_again(Job *job, const Code *code, Target target, tilec_stage until);

Bytes compile_print_ir(const Compile *compile);

// Has the form of a job's body, so that its failure can be caught.
void compile_run_passes(Job *job, void *data);

// Runs the passes, and gives the PTX, or where the compile stops there the LLVM IR.
Bytes compile_generate(Compile *compile);

// The code for this target with the PTX that users are shown, which has line info only if they asked for it.
Binary code_plain_binary(Job *job, const Code *code, Target target);

#endif
