// The key of a compile in the disk cache.
#ifndef TILEC_RUNTIME_JIT_DISK_KEY_H
#define TILEC_RUNTIME_JIT_DISK_KEY_H

#include "runtime/jit/steps.h"

// `ir` is the printed tile IR.
Digest disk_key(const Compile *compile, Bytes ir);

#endif
