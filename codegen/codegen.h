// Layout IR to LLVM IR to PTX.
#ifndef TILEC_CODEGEN_CODEGEN_H
#define TILEC_CODEGEN_CODEGEN_H

#include "compiler/ir/ir.h"
#include "support/phases.h"

typedef struct CodegenOptions {
    bool wants_llvm; // give the LLVM IR's text and stop there
    bool line_info;  // add .file and .loc lines, and change nothing else
    PhaseTimer *timer;
} CodegenOptions;

// The text lives in the function's job. The kernel takes the function's parameters, an i1 as one byte, and then what
// function->plan asks for. It runs on num_warps and the plan's producer warps, with function->shared_bytes of dynamic
// shared memory.
typedef struct Generated {
    const char *text;
    size_t length;
    const char *symbol; // the kernel's name in the PTX
    bool cooperative;   // it holds a grid barrier
} Generated;

// Takes a function after passes_finish. Any thread may call it at any time.
Generated codegen(Function *function, const CodegenOptions *options);

const char *codegen_llvm_version(void);

#endif
