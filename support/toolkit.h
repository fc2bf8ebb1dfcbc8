// The CUDA toolkit's optional libraries, found at run time.
#ifndef TILEC_SUPPORT_TOOLKIT_H
#define TILEC_SUPPORT_TOOLKIT_H

#include <stdbool.h>

typedef struct ToolkitCall {
    const char *name;
    void *slot; // the address of a pointer to a function
} ToolkitCall;

#define TOOLKIT_MISSING(name)                                                                                          \
    "no lib" name " that this driver can run is on the library path, in $CUDA_HOME or in /usr/local/cuda"

// Fills the slots from the newest lib`name` that has all the calls, and whose major version is not past the driver's
// (13000 for CUDA 13.0). It stays loaded.
bool toolkit_load(const char *name, int driver_version, const ToolkitCall *calls, int count);

#endif
