// Streams that come from the host: the CUDA context that each belongs to, and order between them.
#include "runtime/devices/cuda/visit.h"
#include "runtime/devices/cuda_device.h"

static void start_driver(Job *job, void *driver) {
    *(const Driver **)driver = driver_get(job);
}

// Without the cost of a job, once any GPU is open.
static tilec_error *find_driver(tilec_context *context, const Driver **driver) {
    *driver = NULL;
    pthread_mutex_lock(&context->lock);
    for (const tilec_device *device = context->devices; device && !*driver; device = device->next)
        *driver = gpu_of(device) ? gpu_of(device)->driver : NULL;
    pthread_mutex_unlock(&context->lock);
    return *driver ? NULL : call(start_driver, (void *)driver);
}

// A context that is reset keeps its handle, and a new one may get the handle of one that was destroyed. Their ids
// differ.
static tilec_device *find_device(tilec_context *context, CUcontext cuda_context, unsigned long long id) {
    pthread_mutex_lock(&context->lock);
    tilec_device *device = context->devices;
    while (device && !(gpu_of(device) && gpu_of(device)->context == cuda_context && gpu_of(device)->context_id == id))
        device = device->next;
    pthread_mutex_unlock(&context->lock);
    return device;
}

static tilec_error *open_primary(tilec_context *context, const Driver *driver, int ordinal, CUdevice gpu,
                                 tilec_device **device) {
    CUcontext primary = NULL;
    unsigned long long id = 0;
    DriverResult result = DRIVER(driver, DevicePrimaryCtxRetain, &primary, gpu); // revives one that was reset
    if (result.code != CUDA_SUCCESS)
        return error_from_driver(result);
    *device = driver->CtxGetId(primary, &id) == CUDA_SUCCESS ? find_device(context, primary, id) : NULL;
    tilec_error *error = *device ? NULL : tilec_device_open(context, TILEC_DEVICE_CUDA, ordinal, device);
    driver->DevicePrimaryCtxRelease(gpu);
    return error;
}

static bool is_on_gpu(const Driver *driver, CUcontext cuda_context, CUdevice gpu) {
    CUdevice own = 0;
    if (driver->CtxPushCurrent(cuda_context) != CUDA_SUCCESS)
        return false;
    bool is_on = driver->CtxGetDevice(&own) == CUDA_SUCCESS && own == gpu;
    driver->CtxPopCurrent(&cuda_context);
    return is_on;
}

tilec_error *tilec_device_of_stream(tilec_context *context, int ordinal, void *stream, tilec_device **device) {
    *device = NULL;
    const Driver *driver = NULL;
    tilec_error *error = find_driver(context, &driver);
    if (error)
        return error;
    CUdevice gpu = 0;
    if (driver->DeviceGet(&gpu, ordinal) != CUDA_SUCCESS)
        return tilec_device_open(context, TILEC_DEVICE_CUDA, ordinal, device); // which says what there is
    CUcontext own = NULL;
    unsigned long long id = 0;
    // For a default stream these fail where the thread has no context, or one that has been destroyed.
    if (driver->StreamGetCtx(stream, &own) == CUDA_SUCCESS && driver->CtxGetId(own, &id) == CUDA_SUCCESS) {
        tilec_device *known = find_device(context, own, id);
        if (known && gpu_of(known)->device == gpu) {
            *device = known;
            return NULL;
        }
        if (!known && is_on_gpu(driver, own, gpu))
            return tilec_device_adopt(context, own, device);
    }
    return open_primary(context, driver, ordinal, gpu, device);
}

typedef struct Ordering {
    const Driver *driver;
    CUstream waiting, awaited;
} Ordering;

// An event must belong to the context of the stream that records it. Any stream may then wait for it.
static DriverResult record_event(const Driver *driver, CUstream stream, CUevent *event) {
    CUcontext own = NULL;
    DriverResult result = DRIVER(driver, StreamGetCtx, stream, &own);
    if (result.code == CUDA_SUCCESS)
        result = DRIVER(driver, CtxPushCurrent, own);
    if (result.code != CUDA_SUCCESS)
        return result;
    result = DRIVER(driver, EventCreate, event, CU_EVENT_DISABLE_TIMING);
    if (result.code == CUDA_SUCCESS)
        result = DRIVER(driver, EventRecord, *event, stream);
    driver->CtxPopCurrent(&own);
    return result;
}

static void order(Job *job, void *data) {
    const Ordering *ordering = data;
    const Driver *driver = ordering->driver;
    if (CUDA_MEMORY.is_capturing(job, ordering->waiting) != CUDA_MEMORY.is_capturing(job, ordering->awaited))
        return;
    CUevent event = NULL;
    DriverResult result = record_event(driver, ordering->awaited, &event);
    if (result.code == CUDA_SUCCESS)
        result = DRIVER(driver, StreamWaitEvent, ordering->waiting, event, 0);
    if (event)
        driver->EventDestroy(event); // the driver keeps it until the wait is over
    driver_check(job, result);
}

typedef struct Waiting {
    Gpu *gpu;
    Ordering ordering;
} Waiting;

static void order_on_gpu(Job *job, void *data) {
    Waiting *waiting = data;
    gpu_run(job, waiting->gpu, order, &waiting->ordering);
}

tilec_error *tilec_stream_wait(tilec_device *device, void *waiting, void *awaited) {
    if (!gpu_of(device) || waiting == awaited)
        return NULL;
    return call(order_on_gpu, &(Waiting){gpu_of(device), {gpu_of(device)->driver, waiting, awaited}});
}
