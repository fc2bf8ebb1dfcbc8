// The assembler that comes with the driver, as a library beside libcuda. It has the functions of nvPTXCompiler.h, which
// NVIDIA documents only for its static library, so a driver may lack them. Threads assemble in parallel, and no cache
// of the driver's is involved.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_DRIVER_ASSEMBLER_H
#define TILEC_RUNTIME_DEVICES_CUDA_DRIVER_ASSEMBLER_H

#include "runtime/devices/cuda/assembled.h"
#include "runtime/devices/cuda/driver.h"

#define DRIVER_ASSEMBLER "the driver's assembler"

bool driver_has_assembler(Job *job, const Driver *driver);

// `capability` is 90 for 9.0.
Assembled driver_assemble(Job *job, const Driver *driver, Bytes ptx, int capability);

#endif
