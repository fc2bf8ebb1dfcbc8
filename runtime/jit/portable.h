// Code that was made with another assembler than this compile's, or with none: on another machine, as a rule.
#ifndef TILEC_RUNTIME_JIT_PORTABLE_H
#define TILEC_RUNTIME_JIT_PORTABLE_H

#include "runtime/jit/disk_key.h"

// Under which a TILEC_PORTABLE compile keeps its cubin.
Maker portable_maker(const Compile *compile);

// A cubin that the compile's device can load.
bool find_portable_cubin(const Compile *compile, Bytes ir, Binary *binary);

// PTX that the compile's assembler can read.
bool find_portable_ptx(const Compile *compile, Bytes ir, Binary *binary);

#endif
