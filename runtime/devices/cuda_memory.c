// A GPU's memory and streams, behind the interface.
#include "runtime/devices/cuda/memory.h"
#include "runtime/devices/cuda/visit.h"
#include "runtime/devices/cuda_device.h"

static void report(Job *job, void *result) {
    driver_check(job, *(const DriverResult *)result);
}

tilec_error *error_from_driver(DriverResult result) {
    return result.code == CUDA_SUCCESS ? NULL : call(report, &result);
}

static tilec_error *synchronize(tilec_device *device) {
    return error_from_driver(gpu_synchronize(gpu_of(device)));
}

static tilec_error *allocate(tilec_device *device, size_t bytes, void **address) {
    return error_from_driver(gpu_allocate(gpu_of(device), bytes, address));
}

static void free_buffer(tilec_device *device, void *address) {
    gpu_free(gpu_of(device), address);
}

static tilec_error *copy(tilec_device *device, void *to, const void *from, size_t bytes, bool is_to_device) {
    return error_from_driver(gpu_copy(gpu_of(device), to, from, bytes, is_to_device));
}

static void run(Job *job, tilec_device *device, void (*body)(Job *job, void *data), void *data) {
    gpu_run(job, gpu_of(device), body, data);
}

static void queue_copy(Job *job, void *to, const void *from, size_t bytes, void *stream) {
    driver_check(job, DRIVER(driver_get(job), MemcpyDtoDAsync, (uintptr_t)to, (uintptr_t)from, bytes, stream));
}

static void queue_fill(Job *job, void *address, unsigned char value, size_t bytes, void *stream) {
    driver_check(job, DRIVER(driver_get(job), MemsetD8Async, (uintptr_t)address, value, bytes, stream));
}

static void wait_for_stream(Job *job, void *stream) {
    driver_check(job, DRIVER(driver_get(job), StreamSynchronize, stream));
}

static void wait_for_all_streams(Job *job) {
    driver_check(job, DRIVER(driver_get(job), CtxSynchronize, ));
}

static bool is_capturing(Job *job, void *stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream && stream != CU_STREAM_LEGACY) // the default stream cannot capture
        driver_check(job, DRIVER(driver_get(job), StreamIsCapturing, stream, &status));
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static size_t free_bytes(Job *job) {
    size_t unused = 0, total = 0;
    driver_check(job, DRIVER(driver_get(job), MemGetInfo, &unused, &total));
    return unused;
}

static Allocation find_allocation(Job *job, uint64_t address) {
    const Driver *driver = driver_get(job);
    CUdeviceptr start = 0;
    size_t bytes = 0;
    if (driver->PointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) != CUDA_SUCCESS ||
        driver->PointerGetAttribute(&bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address) != CUDA_SUCCESS)
        return (Allocation){0};
    return (Allocation){(void *)(uintptr_t)start, bytes};
}

const MemoryMethods CUDA_MEMORY = {.allocate = allocate,
                                   .free = free_buffer,
                                   .copy = copy,
                                   .synchronize = synchronize,
                                   .run = run,
                                   .queue_copy = queue_copy,
                                   .queue_fill = queue_fill,
                                   .wait_for_stream = wait_for_stream,
                                   .wait_for_all_streams = wait_for_all_streams,
                                   .is_capturing = is_capturing,
                                   .free_bytes = free_bytes,
                                   .find_allocation = find_allocation};
