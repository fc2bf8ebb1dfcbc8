// The three devices behind one interface.
#ifndef TILEC_RUNTIME_DEVICES_DEVICE_H
#define TILEC_RUNTIME_DEVICES_DEVICE_H

#include "runtime/code.h"
#include "runtime/devices/cuda/gpu.h"

// Checked, and with no zero in its grid.
struct Launch {
    Code *code;
    uint32_t grid[3];
    Packed *packed;
    const Arguments *given;
    const tilec_launch_options *options;
};

typedef struct DeviceMethods {
    // Sets the Code's `loaded` and its counts of programs. The job is the code's own store, whose release unloads it.
    void (*load)(Job *store, void *code);
    tilec_error *(*launch)(const Launch *launch);
    tilec_error *(*encode_map)(tilec_device *device, const MapGeometry *geometry, void *bytes);
    tilec_error *(*synchronize)(tilec_device *device);
    tilec_error *(*allocate)(tilec_device *device, size_t bytes, void **address);
    void (*free)(tilec_device *device, void *address);
    tilec_error *(*copy)(tilec_device *device, void *to, const void *from, size_t bytes, bool is_to_device);
} DeviceMethods;

extern const DeviceMethods CUDA_METHODS, SIM_METHODS, REF_METHODS;

struct tilec_device {
    tilec_context *context;
    const DeviceMethods *methods;
    tilec_device_info info;
    Gpu *gpu; // null for the CPU devices
    bool refuses_tensor_maps;
    tilec_device *next;
    pthread_mutex_t timing_lock; // recursive; held while work is timed, since any other would disturb it
};

struct tilec_binary {
    Job store;
    GpuKernel *kernel;
    const int *parameter_bytes; // null where the driver cannot tell
    int parameter_count;
};

void devices_close(tilec_context *context);

GpuShape code_gpu_shape(const Code *code, const Binary *binary);

// Sets `refuses_tensor_maps`.
tilec_error *cuda_try_tensor_map(tilec_device *device);

// Null for success.
tilec_error *error_from_driver(DriverResult result);

#endif
