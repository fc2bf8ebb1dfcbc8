#include "runtime/devices/device.h"

#include <stdlib.h>

#include "runtime/devices/cpu_devices.h"
#include "runtime/devices/cuda_device.h"
#include "runtime/devices/selftest/trust.h"
#include "support/cpu_launch.h"

static void close_device(tilec_device *device) {
    device->methods->close(device);
    pthread_mutex_destroy(&device->timing_lock);
    pthread_mutex_destroy(&device->trust_lock);
    free(device);
}

void devices_close(tilec_context *context) {
    while (context->devices) {
        tilec_device *device = context->devices;
        context->devices = device->next;
        close_device(device);
    }
}

static bool is_same_device(const tilec_device *a, const tilec_device *b) {
    const Gpu *first = gpu_of(a), *second = gpu_of(b);
    if (first && second)
        return first->context == second->context && first->context_id == second->context_id;
    return a->info.kind == b->info.kind;
}

// Opening one device twice gives one handle, so that both share its variants.
static tilec_error *add_device(tilec_device description, tilec_device **result) {
    tilec_device *device = malloc(sizeof *device);
    if (!device) {
        description.methods->close(&description);
        return error_no_memory();
    }
    *device = description;
    device->timing_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_init(&device->trust_lock, NULL);
    tilec_context *context = device->context;
    pthread_mutex_lock(&context->lock);
    tilec_device **link = &context->devices;
    while (*link && !is_same_device(*link, device))
        link = &(*link)->next;
    *result = *link ? *link : (*link = device);
    pthread_mutex_unlock(&context->lock);
    if (*result != device)
        close_device(device);
    return NULL;
}

static tilec_error *open_cpu(tilec_context *context, tilec_device_kind kind, tilec_device **device) {
    bool is_sim = kind == TILEC_DEVICE_SIM;
    tilec_device_info info = {.kind = kind,
                              .driver_release = "",
                              .kind_name = is_sim ? "sim" : "ref",
                              .name = is_sim ? "PTX simulator" : "reference interpreter",
                              .sm = architecture_default()->sm,
                              .shared_bytes = architecture_default()->shared_bytes,
                              .multiprocessors = CPU_MULTIPROCESSORS};
    return add_device((tilec_device){context, is_sim ? &SIM_METHODS : &REF_METHODS, info, .state = NULL}, device);
}

typedef struct Opening {
    bool adopts;
    int ordinal;
    void *cuda_context;
    Gpu *gpu;
} Opening;

static void reach_gpu(Job *job, void *data) {
    Opening *opening = data;
    opening->gpu = opening->adopts ? gpu_adopt(job, opening->cuda_context) : gpu_open(job, opening->ordinal);
}

static tilec_error *open_gpu(tilec_context *context, Opening opening, tilec_device **device) {
    tilec_error *error = call(reach_gpu, &opening);
    if (error)
        return error;
    Gpu *gpu = opening.gpu;
    tilec_device_info info = {.kind = TILEC_DEVICE_CUDA,
                              .kind_name = "cuda",
                              .name = gpu->name,
                              .sm = gpu->sm,
                              .shared_bytes = gpu->shared_limit,
                              .multiprocessors = gpu->multiprocessors,
                              .compute_capability = gpu->capability,
                              .driver_version = gpu->driver->version,
                              .driver_release = driver_release(gpu->driver),
                              .memory_bytes = gpu->memory_bytes,
                              .l2_bytes = (uint64_t)gpu->l2_bytes};
    tilec_device description = {context, &CUDA_METHODS, info, .state = gpu, .trust = trust_at_first(&info)};
    error = cuda_try_tensor_map(&description);
    if (error)
        gpu_close(gpu);
    return error ? error : add_device(description, device);
}

tilec_error *tilec_device_open(tilec_context *context, tilec_device_kind kind, int ordinal, tilec_device **device) {
    *device = NULL;
    if (kind == TILEC_DEVICE_SIM || kind == TILEC_DEVICE_REF)
        return open_cpu(context, kind, device);
    if (kind != TILEC_DEVICE_AUTO && kind != TILEC_DEVICE_CUDA)
        return error_format(TILEC_USAGE, "%d is no tilec_device_kind", (int)kind);
    tilec_error *error = open_gpu(context, (Opening){.ordinal = ordinal}, device);
    if (kind == TILEC_DEVICE_CUDA || tilec_error_status(error) != TILEC_UNAVAILABLE)
        return error;
    context_log(context, TILEC_LOG_DETAIL, tilec_error_message(error));
    tilec_error_free(error);
    return open_cpu(context, TILEC_DEVICE_SIM, device);
}

tilec_error *tilec_device_adopt(tilec_context *context, void *cuda_context, tilec_device **device) {
    *device = NULL;
    return open_gpu(context, (Opening){.adopts = true, .cuda_context = cuda_context}, device);
}

static void count_gpus(Job *job, void *count) {
    *(int *)count = gpu_count(job);
}

tilec_error *tilec_gpu_count(int *count) {
    *count = 0;
    return call(count_gpus, count);
}

const tilec_device_info *tilec_device_describe(const tilec_device *device) {
    return &device->info;
}

tilec_error *tilec_device_synchronize(tilec_device *device) {
    return memory_of(device)->synchronize(device);
}

tilec_error *tilec_buffer_allocate(tilec_device *device, size_t bytes, void **address) {
    *address = NULL;
    return memory_of(device)->allocate(device, bytes ? bytes : 1, address);
}

void tilec_buffer_free(tilec_device *device, void *address) {
    if (address)
        memory_of(device)->free(device, address);
}

tilec_error *tilec_buffer_write(tilec_device *device, void *address, const void *from, size_t bytes) {
    return bytes ? memory_of(device)->copy(device, address, from, bytes, true) : NULL;
}

tilec_error *tilec_buffer_read(tilec_device *device, const void *address, void *to, size_t bytes) {
    return bytes ? memory_of(device)->copy(device, to, address, bytes, false) : NULL;
}
