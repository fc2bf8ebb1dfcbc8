// The CUDA toolkit's optional libraries, found at run time.
#ifndef TILEC_SUPPORT_TOOLKIT_H
#define TILEC_SUPPORT_TOOLKIT_H

#include <stdbool.h>

typedef struct ToolkitCall {
    const char *name;
    void *slot; // the address of a pointer to a function
} ToolkitCall;

#define TOOLKIT_MISSING(name) "lib" name ".so.13 or .12 is not on the library path, in $CUDA_HOME or in /usr/local/cuda"

// Fills the slots from the newest lib`name` that has all the calls. It stays loaded.
bool toolkit_load(const char *name, const ToolkitCall *calls, int count);

#endif
