// Threads that want the same code share one compile.
#ifndef TILEC_RUNTIME_JIT_OBTAIN_H
#define TILEC_RUNTIME_JIT_OBTAIN_H

#include "runtime/code.h"

// Finds the code, waits for the thread that is compiling it, or compiles it. Gives a reference that lasts until the job
// is released, to code that is ready or has failed.
Code *code_obtain(Reading *reading, const Arguments *completed, Settings settings, unsigned flags);

#endif
