// The CUDA Driver API, found at run time, so that the library loads on machines without one.
#ifndef TILEC_RUNTIME_CUDA_DRIVER_H
#define TILEC_RUNTIME_CUDA_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <limits.h>

#include "support/job.h"

typedef struct Driver {
#define DRIVER_CALL(name, version) PFN_cu##name##_v##version name;
#include "runtime/cuda/driver.def"
#undef DRIVER_CALL
    // Null before release 550.
    CUresult (*FuncGetParamInfo)(CUfunction function, size_t index, size_t *offset, size_t *size);
    int version;         // 13000 for CUDA 13.0
    char path[PATH_MAX]; // of the library's file, such as /usr/lib/libcuda.so.580.65.06
} Driver;

// Both load and start the driver on first use. Where that fails the first gives null, and the second fails with
// STATUS_UNAVAILABLE and says what is missing.
const Driver *driver_find(void);
const Driver *driver_get(Job *job);

typedef struct DriverResult {
    CUresult code;
    const char *call;
} DriverResult;

#define DRIVER(driver, name, ...) ((DriverResult){(driver)->name(__VA_ARGS__), "cu" #name})

// Unless the call succeeded, fails with the status that its code calls for.
void driver_check(Job *job, DriverResult result);

#endif
