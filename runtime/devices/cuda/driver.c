#include "runtime/devices/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"

// Loading writes the first two, once, and starting writes the third.
static Driver driver;
static char problem[512], starting_problem[512];

static bool find_calls(void *library) {
    static const struct {
        const char *name;
        int version;
        size_t offset;
    } calls[] = {
#define DRIVER_CALL(name, version) {"cu" #name, version, offsetof(Driver, name)},
#include "runtime/devices/cuda/driver.def"
#undef DRIVER_CALL
    };
    PFN_cuGetProcAddress_v12000 find = (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    for (int i = 0; i < COUNT_OF(calls); i++) {
        void **slot = (void **)((char *)&driver + calls[i].offset);
        CUdriverProcAddressQueryResult outcome;
        if (!find ||
            find(calls[i].name, slot, calls[i].version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &outcome) != CUDA_SUCCESS ||
            !*slot) {
            snprintf(problem, sizeof problem, "the NVIDIA driver lacks %s; tilec needs release 525 or later",
                     find ? calls[i].name : "cuGetProcAddress_v2");
            return false;
        }
    }
    CUdriverProcAddressQueryResult outcome;
    if (find("cuCtxGetDevResource", (void **)&driver.get_resource, 12040, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &outcome))
        driver.get_resource = NULL;
    return true;
}

static void find_path(void) {
    Dl_info place;
    if (!dladdr((void *)driver.Init, &place) || !realpath(place.dli_fname, driver.path))
        *driver.path = '\0';
}

static const char *describe(PFN_cuGetErrorName_v6000 get, CUresult code) {
    const char *text = NULL;
    return get(code, &text) == CUDA_SUCCESS && text ? text : "an unknown error";
}

static void load(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(problem, sizeof problem, "no NVIDIA driver: %s", dlerror());
        return;
    }
    if (!find_calls(library))
        return;
    if (driver.DriverGetVersion(&driver.version) != CUDA_SUCCESS)
        snprintf(problem, sizeof problem, "the NVIDIA driver does not tell its version");
    *(void **)&driver.FuncGetParamInfo = dlsym(library, "cuFuncGetParamInfo");
    find_path();
}

const Driver *driver_find(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return *problem ? NULL : &driver;
}

static void start(void) {
    CUresult code = driver.Init(0);
    if (code != CUDA_SUCCESS)
        snprintf(starting_problem, sizeof starting_problem, "the NVIDIA driver did not start: %s (%s)",
                 describe(driver.GetErrorString, code), describe(driver.GetErrorName, code));
}

const Driver *driver_get(Job *job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!driver_find())
        job_fail(job, STATUS_UNAVAILABLE, "%s", problem);
    pthread_once(&once, start);
    if (*starting_problem)
        job_fail(job, STATUS_UNAVAILABLE, "%s", starting_problem);
    return &driver;
}

const char *driver_release(const Driver *loaded) {
    const char *suffix = strstr(path_last_part(loaded->path), ".so.");
    return suffix ? suffix + strlen(".so.") : "";
}

// An older cuda.h lacks these two.
enum { ERROR_CONTAINED = 226, ERROR_TENSOR_MEMORY_LEAK = 721 };

static Status status_of(CUresult code) {
    switch ((int)code) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_ECC_UNCORRECTABLE: return STATUS_DRIVER_STICKY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE: return STATUS_DOES_NOT_FIT;
    case CUDA_ERROR_OUT_OF_MEMORY: return STATUS_NO_MEMORY;
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return STATUS_UNAVAILABLE;
    default: return STATUS_DRIVER;
    }
}

void driver_check(Job *job, DriverResult result) {
    if (result.code == CUDA_SUCCESS)
        return;
    Status status = status_of(result.code);
    if (result.code == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        job_fail(job, status,
                 "the device's CUDA context has been reset or destroyed, and its code with it; open the device again");
    job_fail(job, status, "%s failed: %s (%s)%s", result.call, describe(driver.GetErrorString, result.code),
             describe(driver.GetErrorName, result.code),
             status == STATUS_DRIVER_STICKY ? "; the CUDA context is lost until the process restarts" : "");
}
