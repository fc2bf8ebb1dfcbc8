// One compile, from the front end to loaded code, with the disk cache in the middle.
#ifndef TILEC_RUNTIME_JIT_COMPILE_H
#define TILEC_RUNTIME_JIT_COMPILE_H

#include "runtime/code.h"

// Fills in the binary and the metrics, and loads the code on its device.
void code_compile(Reading *reading, Code *code, unsigned flags);

#endif
