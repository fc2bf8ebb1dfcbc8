#include "runtime/devices/cuda/visit.h"

// A reset destroys the context's modules, and the driver may since have given their handles to others.
static DriverResult check_context(const Gpu *gpu) {
    unsigned long long id = 0;
    DriverResult result = DRIVER(gpu->driver, CtxGetId, gpu->context, &id);
    if (result.code == CUDA_SUCCESS && id != gpu->context_id)
        result.code = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return result;
}

Visit visit_begin(const Gpu *gpu) {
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

DriverResult visit_end(Visit visit) {
    CUcontext popped = NULL;
    if (visit.has_pushed)
        visit.driver->CtxPopCurrent(&popped);
    return visit.result;
}

void gpu_run(Job *job, Gpu *gpu, void (*body)(Job *job, void *data), void *data) {
    Visit visit = visit_begin(gpu);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    THEN(visit, ThreadExchangeStreamCaptureMode, &mode);
    Status status = STATUS_OK;
    if (visit.result.code == CUDA_SUCCESS) {
        status = job_run(job, body, data);
        gpu->driver->ThreadExchangeStreamCaptureMode(&mode);
    }
    driver_check(job, visit_end(visit));
    if (status != STATUS_OK)
        job_fail_again(job);
}
