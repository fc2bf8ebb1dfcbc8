// The CUDA Driver API, found at run time, so that the library loads on machines without one.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_DRIVER_H
#define TILEC_RUNTIME_DEVICES_CUDA_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <limits.h>

#include "support/job.h"

// CUdevResource for CU_DEV_RESOURCE_TYPE_SM, which an older cuda.h lacks.
enum { RESOURCE_MULTIPROCESSORS = 1 };
typedef struct DeviceResource {
    _Alignas(8) unsigned char header[96];
    unsigned multiprocessors;
    unsigned char rest[44];
} DeviceResource;

typedef struct Driver {
#define DRIVER_CALL(name, version) PFN_cu##name##_v##version name;
#include "runtime/devices/cuda/driver.def"
#undef DRIVER_CALL
    // cuCtxGetDevResource, or null before CUDA 12.4, which brought green contexts.
    CUresult (*get_resource)(CUcontext context, DeviceResource *resource, int type);
    // Null before release 550.
    CUresult (*FuncGetParamInfo)(CUfunction function, size_t index, size_t *offset, size_t *size);
    int version;         // 13000 for CUDA 13.0
    char path[PATH_MAX]; // of the library's file, such as /usr/lib/libcuda.so.580.65.06
} Driver;

// Loads the driver but does not start it, so that the process may still fork. Null if there is none.
const Driver *driver_find(void);

// Also starts it. Fails with STATUS_UNAVAILABLE, and says what is missing.
const Driver *driver_get(Job *job);

// As the name of its file gives it: "580.65.06".
const char *driver_release(const Driver *loaded);

typedef struct DriverResult {
    CUresult code;
    const char *call;
} DriverResult;

#define DRIVER(driver, name, ...) ((DriverResult){(driver)->name(__VA_ARGS__), "cu" #name})

// Unless the call succeeded, fails with the status that its code calls for.
void driver_check(Job *job, DriverResult result);

#endif
