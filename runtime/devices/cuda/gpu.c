#include "runtime/devices/cuda/gpu.h"

#include "compiler/target/architectures.h"

#include <stdlib.h>

enum { MAX_RETIRED = 1024 };

// While `result` is a success, the context is current.
typedef struct Visit {
    const Driver *driver;
    DriverResult result;
    bool has_pushed;
} Visit;

// A reset destroys the context's modules, and the driver may since have given their handles to others.
static DriverResult check_context(const Gpu *gpu) {
    unsigned long long id = 0;
    DriverResult result = DRIVER(gpu->driver, CtxGetId, gpu->context, &id);
    if (result.code == CUDA_SUCCESS && id != gpu->context_id)
        result.code = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return result;
}

static Visit enter(const Gpu *gpu) {
    CUcontext current = NULL;
    Visit visit = {gpu->driver, check_context(gpu), false};
    if (visit.result.code == CUDA_SUCCESS)
        visit.result = DRIVER(gpu->driver, CtxGetCurrent, &current);
    if (visit.result.code == CUDA_SUCCESS && current != gpu->context) {
        visit.result = DRIVER(gpu->driver, CtxPushCurrent, gpu->context);
        visit.has_pushed = visit.result.code == CUDA_SUCCESS;
    }
    return visit;
}

// Makes a call, unless an earlier one of the visit failed.
#define THEN(visit, name, ...)                                                                                         \
    ((visit).result.code == CUDA_SUCCESS ? (void)((visit).result = DRIVER((visit).driver, name, __VA_ARGS__)) : (void)0)

static DriverResult leave(Visit visit) {
    CUcontext popped = NULL;
    if (visit.has_pushed)
        visit.driver->CtxPopCurrent(&popped);
    return visit.result;
}

void gpu_run(Job *job, Gpu *gpu, void (*body)(Job *job, void *data), void *data) {
    Visit visit = enter(gpu);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    THEN(visit, ThreadExchangeStreamCaptureMode, &mode);
    Status status = STATUS_OK;
    if (visit.result.code == CUDA_SUCCESS) {
        status = job_run(job, body, data);
        gpu->driver->ThreadExchangeStreamCaptureMode(&mode);
    }
    driver_check(job, leave(visit));
    if (status != STATUS_OK)
        job_fail_again(job);
}

int gpu_count(Job *job) {
    int count = 0;
    driver_check(job, DRIVER(driver_get(job), DeviceGetCount, &count));
    if (count == 0)
        job_fail(job, STATUS_UNAVAILABLE, "the NVIDIA driver finds no GPU");
    return count;
}

bool gpu_can_run(const Gpu *gpu, int sm) {
    return architecture_runs_on(architecture_find(sm), gpu->capability);
}

static int attribute(Job *job, const Gpu *gpu, CUdevice_attribute which) {
    int value = 0;
    driver_check(job, DRIVER(gpu->driver, DeviceGetAttribute, &value, which, gpu->device));
    return value;
}

static void describe(Job *job, Gpu *gpu) {
    driver_check(job, DRIVER(gpu->driver, DeviceGetName, gpu->name, sizeof gpu->name - 1, gpu->device));
    driver_check(job, DRIVER(gpu->driver, DeviceTotalMem, &gpu->memory_bytes, gpu->device));
    gpu->capability = 10 * attribute(job, gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(job, gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    const Architecture *best = architecture_best_for(gpu->capability);
    if (!best)
        job_fail(job, STATUS_UNAVAILABLE, "%s has compute capability %d.%d, and tilec needs %d.%d or later", gpu->name,
                 gpu->capability / 10, gpu->capability % 10, architecture_at(0)->sm / 10, architecture_at(0)->sm % 10);
    gpu->sm = best->sm;
    gpu->multiprocessors = attribute(job, gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    gpu->shared_limit = attribute(job, gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    gpu->l2_bytes = attribute(job, gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
}

static Gpu *finish_opening(Job *job, Gpu *gpu) {
    DriverResult result = DRIVER(gpu->driver, CtxGetId, gpu->context, &gpu->context_id);
    Gpu *moved = result.code == CUDA_SUCCESS ? malloc(sizeof *moved) : NULL;
    if (!moved) {
        if (gpu->holds_primary_context)
            gpu->driver->DevicePrimaryCtxRelease(gpu->device);
        driver_check(job, result);
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    }
    *moved = *gpu;
    return moved;
}

Gpu *gpu_open(Job *job, int ordinal) {
    Gpu gpu = {.driver = driver_get(job), .holds_primary_context = true};
    int count = gpu_count(job);
    if (ordinal < 0 || ordinal >= count)
        job_fail(job, STATUS_UNAVAILABLE, "there is no GPU %d: the driver finds %d", ordinal, count);
    driver_check(job, DRIVER(gpu.driver, DeviceGet, &gpu.device, ordinal));
    describe(job, &gpu);
    driver_check(job, DRIVER(gpu.driver, DevicePrimaryCtxRetain, &gpu.context, gpu.device));
    return finish_opening(job, &gpu);
}

Gpu *gpu_adopt(Job *job, CUcontext context) {
    Gpu gpu = {.driver = driver_get(job), .context = context};
    if (!context)
        driver_check(job, DRIVER(gpu.driver, CtxGetCurrent, &gpu.context));
    if (!gpu.context)
        job_fail(job, STATUS_USAGE, "this thread has no current CUDA context to adopt");
    driver_check(job, DRIVER(gpu.driver, CtxGetId, gpu.context, &gpu.context_id));
    Visit visit = enter(&gpu);
    THEN(visit, CtxGetDevice, &gpu.device);
    driver_check(job, leave(visit));
    describe(job, &gpu);
    // A green context has only some of the GPU's multiprocessors.
    DeviceResource own = {0};
    if (gpu.driver->get_resource && !gpu.driver->get_resource(gpu.context, &own, RESOURCE_MULTIPROCESSORS))
        gpu.multiprocessors = own.multiprocessors ? (int)own.multiprocessors : gpu.multiprocessors;
    return finish_opening(job, &gpu);
}

static void push_retired(GpuKernel *kernel) {
    Gpu *gpu = kernel->gpu;
    kernel->next_retired = gpu->retired;
    while (!atomic_compare_exchange_weak(&gpu->retired, &kernel->next_retired, kernel))
        continue;
    gpu->retired_count++;
}

DriverResult gpu_synchronize(Gpu *gpu) {
    // Taken before the wait, which then covers every launch of them.
    GpuKernel *next = atomic_exchange(&gpu->retired, NULL);
    Visit visit = enter(gpu);
    THEN(visit, CtxSynchronize, );
    while (next) {
        GpuKernel *kernel = next;
        next = kernel->next_retired;
        gpu->retired_count--;
        if (visit.result.code != CUDA_SUCCESS) {
            push_retired(kernel);
            continue;
        }
        if (kernel->library)
            ptx_library_unload(kernel->library);
        else
            gpu->driver->ModuleUnload(kernel->module);
        free(kernel);
    }
    return leave(visit);
}

void gpu_close(Gpu *gpu) {
    if (gpu->retired)
        gpu_synchronize(gpu);
    // Any that are left could not be waited for, and go with the CUDA context.
    for (GpuKernel *kernel = gpu->retired, *next = NULL; kernel; kernel = next) {
        next = kernel->next_retired;
        free(kernel);
    }
    if (gpu->holds_primary_context)
        gpu->driver->DevicePrimaryCtxRelease(gpu->device);
    free(gpu);
}

static void retire(void *data) {
    GpuKernel *kernel = data;
    if (kernel->module && !kernel->is_permanent)
        push_retired(kernel);
    else
        free(kernel);
}

typedef struct Loading {
    GpuKernel *kernel;
    GpuImage image;
    const char *symbol;
} Loading;

static void load_module(Job *job, void *data) {
    const Loading *loading = data;
    GpuKernel *kernel = loading->kernel;
    const GpuShape *shape = &kernel->shape;
    Visit visit = {.driver = kernel->gpu->driver};
    int most_threads = 0, resident_on_each = 0;
    if (loading->image.cubin.size)
        THEN(visit, ModuleLoadData, &kernel->module, loading->image.cubin.data);
    else
        kernel->library = ptx_library_load(job, visit.driver, loading->image.ptx, &kernel->module);
    THEN(visit, ModuleGetFunction, &kernel->function, kernel->module, loading->symbol);
    THEN(visit, FuncSetAttribute, kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
         shape->shared_bytes);
    THEN(visit, FuncGetAttribute, &kernel->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel->function);
    THEN(visit, FuncGetAttribute, &most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->function);
    if (most_threads >= shape->threads)
        THEN(visit, OccupancyMaxActiveBlocksPerMultiprocessor, &resident_on_each, kernel->function, shape->threads,
             (size_t)shape->shared_bytes);
    driver_check(job, visit.result);
    if (resident_on_each == 0)
        job_fail(job, STATUS_DOES_NOT_FIT, "%s has no room for %d threads of %d registers; use fewer warps",
                 kernel->gpu->name, shape->threads, kernel->registers);
    if (kernel->registers < shape->least_registers)
        job_fail(job, STATUS_DOES_NOT_FIT,
                 "the kernel's warps trade registers, and would wait for ever unless each thread starts with %d; but "
                 "the assembler gave it %d. Without tensor maps it trades none",
                 shape->least_registers, kernel->registers);
    kernel->resident_programs = resident_on_each * kernel->gpu->multiprocessors;
}

GpuKernel *gpu_load(Job *job, Gpu *gpu, GpuImage image, const char *symbol, GpuShape shape) {
    if (shape.shared_bytes > gpu->shared_limit)
        job_fail(job, STATUS_DOES_NOT_FIT, "the kernel needs %d bytes of shared memory, but %s has %d",
                 shape.shared_bytes, gpu->name, gpu->shared_limit);
    // Waiting would break a capture under way, so a host that captures graphs is left to choose the moment.
    if (gpu->retired_count >= MAX_RETIRED && !gpu->has_captured)
        driver_check(job, gpu_synchronize(gpu));
    GpuKernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    kernel->gpu = gpu;
    kernel->shape = shape;
    job_defer(job, retire, kernel);
    gpu_run(job, gpu, load_module, &(Loading){kernel, image, symbol});
    return kernel;
}

CUfunction gpu_give_out(GpuKernel *kernel) {
    kernel->is_permanent = true;
    return kernel->function;
}

DriverResult gpu_launch(GpuKernel *kernel, const uint32_t grid[3], CUstream stream, void **parameters) {
    Visit visit = enter(kernel->gpu);
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream && !kernel->is_permanent) // the default stream cannot capture
        THEN(visit, StreamIsCapturing, stream, &capture);
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        kernel->is_permanent = kernel->gpu->has_captured = true;
    unsigned threads = (unsigned)kernel->shape.threads, shared_bytes = (unsigned)kernel->shape.shared_bytes;
    if (!kernel->shape.is_cooperative && !kernel->shape.is_dependent) {
        THEN(visit, LaunchKernel, kernel->function, grid[0], grid[1], grid[2], threads, 1, 1, shared_bytes, stream,
             parameters, NULL);
        return leave(visit);
    }
    CUlaunchAttribute mode = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (!kernel->shape.is_cooperative)
        mode = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {grid[0], grid[1], grid[2], threads, 1, 1, shared_bytes, stream, &mode, 1};
    THEN(visit, LaunchKernelEx, &config, kernel->function, parameters, NULL);
    return leave(visit);
}

DriverResult gpu_encode_map(Gpu *gpu, CUtensorMap *map, int element_bytes, int swizzle_bytes, unsigned rank,
                            const uint64_t *extents, const uint64_t *strides, const uint32_t *box) {
    CUtensorMapDataType type = element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                               : element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                               : element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                    : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    CUtensorMapSwizzle swizzle = swizzle_bytes == 32    ? CU_TENSOR_MAP_SWIZZLE_32B
                                 : swizzle_bytes == 64  ? CU_TENSOR_MAP_SWIZZLE_64B
                                 : swizzle_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B
                                                        : CU_TENSOR_MAP_SWIZZLE_NONE;
    static const cuuint32_t steps[] = {1, 1, 1, 1, 1};
    Visit visit = enter(gpu);
    THEN(visit, TensorMapEncodeTiled, map, type, rank, NULL, extents, strides, box, steps,
         CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return leave(visit);
}

DriverResult gpu_allocate(Gpu *gpu, size_t bytes, void **address) {
    CUdeviceptr pointer = 0;
    Visit visit = enter(gpu);
    THEN(visit, MemAlloc, &pointer, bytes);
    *address = (void *)(uintptr_t)pointer;
    return leave(visit);
}

void gpu_free(Gpu *gpu, void *address) {
    Visit visit = enter(gpu);
    THEN(visit, MemFree, (uintptr_t)address);
    leave(visit);
}

DriverResult gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes, bool is_to_device) {
    Visit visit = enter(gpu);
    if (is_to_device) {
        THEN(visit, MemcpyHtoD, (uintptr_t)to, from, bytes);
        // From pageable memory the copy returns once it is staged, and a non-blocking stream could overtake it.
        THEN(visit, StreamSynchronize, NULL);
    } else {
        THEN(visit, MemcpyDtoH, to, (uintptr_t)from, bytes);
    }
    return leave(visit);
}
