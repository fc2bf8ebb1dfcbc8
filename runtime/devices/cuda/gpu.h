// One GPU through one CUDA context. Every function leaves the thread's current context as it found it.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_GPU_H
#define TILEC_RUNTIME_DEVICES_CUDA_GPU_H

#include <stdatomic.h>

#include "runtime/devices/cuda/ptx_library.h"

typedef struct GpuKernel GpuKernel;

typedef struct Gpu {
    const Driver *driver;
    CUcontext context;
    unsigned long long context_id; // changes when the context is reset, which takes its modules with it
    CUdevice device;
    bool holds_primary_context;
    char name[256];
    int capability; // 90 for 9.0
    int sm;         // the best target that it can run
    int multiprocessors, shared_limit, l2_bytes;
    size_t memory_bytes;
    // Kernels that no one holds, though a queued launch still may. They are unloaded after a wait for all work.
    _Atomic(GpuKernel *) retired;
    atomic_int retired_count;
    atomic_bool has_captured;
} Gpu;

int gpu_count(Job *job);
Gpu *gpu_open(Job *job, int ordinal);
// Null adopts the current context.
Gpu *gpu_adopt(Job *job, CUcontext context);
void gpu_close(Gpu *gpu);
bool gpu_can_run(const Gpu *gpu, int sm);

// Runs `body` with the context current, and so that its calls do not disturb a graph that is being captured.
void gpu_run(Job *job, Gpu *gpu, void (*body)(Job *job, void *data), void *data);

// The PTX is used only if the cubin is empty.
typedef struct GpuImage {
    Bytes cubin, ptx;
} GpuImage;

typedef struct GpuShape {
    int threads, shared_bytes;
    bool is_cooperative, is_dependent;
    int least_registers; // that a thread must start with
} GpuShape;

struct GpuKernel {
    Gpu *gpu;
    CUmodule module;
    PtxLibrary *library; // null if it was loaded from a cubin
    CUfunction function;
    GpuShape shape;
    int registers, resident_programs;
    atomic_bool is_permanent; // a graph or the host has its function, and tilec cannot know for how long
    GpuKernel *next_retired;
};

// The kernel is retired when the job is released.
GpuKernel *gpu_load(Job *job, Gpu *gpu, GpuImage image, const char *symbol, GpuShape shape);
CUfunction gpu_give_out(GpuKernel *kernel);

// Neither allocates nor waits.
DriverResult gpu_launch(GpuKernel *kernel, const uint32_t grid[3], CUstream stream, void **parameters);

// A tiled map of unsigned elements at address zero, which fills with zeros. A swizzle of 16 bytes is none.
DriverResult gpu_encode_map(Gpu *gpu, CUtensorMap *map, int element_bytes, int swizzle_bytes, unsigned rank,
                            const uint64_t *extents, const uint64_t *strides, const uint32_t *box);

// Also unloads the retired kernels.
DriverResult gpu_synchronize(Gpu *gpu);

DriverResult gpu_allocate(Gpu *gpu, size_t bytes, void **address);
void gpu_free(Gpu *gpu, void *address);
DriverResult gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes, bool is_to_device);

#endif
