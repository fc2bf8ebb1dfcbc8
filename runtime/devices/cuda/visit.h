// A run of driver calls with a GPU's context current.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_VISIT_H
#define TILEC_RUNTIME_DEVICES_CUDA_VISIT_H

#include "runtime/devices/cuda/gpu.h"

// While `result` is a success, the context is current.
typedef struct Visit {
    const Driver *driver;
    DriverResult result;
    bool has_pushed;
} Visit;

Visit visit_begin(const Gpu *gpu);

// Makes a call, unless an earlier one of the visit failed.
#define THEN(visit, name, ...)                                                                                         \
    ((visit).result.code == CUDA_SUCCESS ? (void)((visit).result = DRIVER((visit).driver, name, __VA_ARGS__)) : (void)0)

// Gives the first failure.
DriverResult visit_end(Visit visit);

// Runs `body` with the context current, and so that its calls do not disturb a graph that is being captured.
void gpu_run(Job *job, Gpu *gpu, void (*body)(Job *job, void *data), void *data);

#endif
