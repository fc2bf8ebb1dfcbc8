// A kernel, and what stands above its @triton.jit.
#ifndef TILEC_COMPILER_FRONTEND_DECORATORS_DECORATORS_H
#define TILEC_COMPILER_FRONTEND_DECORATORS_DECORATORS_H

#include "compiler/frontend/reader.h"

typedef struct Kernel {
    KernelInfo info;
    const Routine *routine;
    Object choice; // what the name holds, which is unknown if the host chooses between two definitions
} Kernel;

// Has evaluation take place where the kernel was defined.
void enter_definition(Reader *r, const Routine *routine);
void read_decorators(Reader *r, Kernel *kernel, const Routine *routine);

// Fails if one of the function's decorators could not be followed.
void check_decorators(Reader *r, const Routine *routine);

#endif
