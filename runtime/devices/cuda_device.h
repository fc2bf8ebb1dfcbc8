// A GPU as a device.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_DEVICE_H
#define TILEC_RUNTIME_DEVICES_CUDA_DEVICE_H

#include "runtime/devices/device.h"
#include "runtime/devices/driver_terms.h"

extern const DeviceMethods CUDA_METHODS;
extern const MemoryMethods CUDA_MEMORY;
extern const TimerMethods CUDA_TIMERS;

// Null for the CPU devices.
static inline Gpu *gpu_of(const tilec_device *device) {
    return device->info.kind == TILEC_DEVICE_CUDA ? device->state : NULL;
}

struct tilec_binary {
    Job store;
    GpuKernel *kernel;
    const int *parameter_bytes; // null where the driver cannot tell
    int parameter_count;
};

// Sets `refuses_tensor_maps`.
tilec_error *cuda_try_tensor_map(tilec_device *device);

// Null for success.
tilec_error *error_from_driver(DriverResult result);

#endif
