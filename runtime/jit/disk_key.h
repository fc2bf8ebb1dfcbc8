// The key of a compile in the disk cache.
#ifndef TILEC_RUNTIME_JIT_DISK_KEY_H
#define TILEC_RUNTIME_JIT_DISK_KEY_H

#include "runtime/jit/steps.h"

// What decides an entry besides the kernel and its options.
typedef struct Maker {
    const char *assembler; // null for PTX alone
    int ptx_version;
} Maker;

// `ir` is the printed tile IR.
Digest disk_key(const Compile *compile, Bytes ir, Maker maker);

// False, with the binary left alone, unless the key has a sound entry.
bool disk_find(const Compile *compile, const Digest *key, Binary *binary);

#endif
