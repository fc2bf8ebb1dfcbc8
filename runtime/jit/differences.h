// How one variant differs from another, in words: why it is compiled, or why no loaded one will do.
#ifndef TILEC_RUNTIME_JIT_DIFFERENCES_H
#define TILEC_RUNTIME_JIT_DIFFERENCES_H

#include "runtime/code.h"

// Such as `n is i32, not i32:16`.
const char *describe_differences(Job *job, const Code *code, const Code *other);

// Fails with STATUS_NOT_READY, and names the kernel's nearest code.
_Noreturn void fail_as_not_ready(Job *job, tilec_kernel *kernel, const Arguments *completed, Settings settings);

#endif
