// PTX that the driver assembles as it loads it, for a driver whose assembler cannot be called. The driver keeps the
// cubin to itself, and caches it on its own. cuModuleLoadData would do too, but takes one lock for the whole process.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_PTX_LIBRARY_H
#define TILEC_RUNTIME_DEVICES_CUDA_PTX_LIBRARY_H

#include "runtime/devices/cuda/assembled.h"
#include "runtime/devices/cuda/driver.h"

typedef struct PtxLibrary PtxLibrary;

// Gives the module of the current context too. It goes with the library, and is not unloaded by itself.
PtxLibrary *ptx_library_load(Job *job, const Driver *driver, Bytes ptx, CUmodule *module);
void ptx_library_unload(PtxLibrary *library);

// The log is empty, and so the counts are unknown, where the driver found the cubin in its cache.
Assembled ptx_library_report(Job *job, const PtxLibrary *library);

#endif
