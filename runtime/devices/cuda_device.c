// A GPU as a device.
#include "runtime/devices/device.h"

static void report(Job *job, void *result) {
    driver_check(job, *(const DriverResult *)result);
}

tilec_error *error_from_driver(DriverResult result) {
    return result.code == CUDA_SUCCESS ? NULL : call(report, &result);
}

GpuShape code_gpu_shape(const Code *code, const Binary *binary) {
    const Target *target = &code->settings.target;
    bool trades_registers = binary->plan.producer_warps == REGISTER_TRADING_WARPS;
    return (GpuShape){.threads = WARP_SIZE * (target->num_warps + binary->plan.producer_warps),
                      .shared_bytes = binary->shared_bytes,
                      .is_cooperative = binary->is_cooperative,
                      .is_dependent = target->is_dependent,
                      .least_registers = trades_registers ? STARTING_REGISTERS : 0};
}

static void load(Job *store, void *data) {
    Code *code = data;
    Binary *binary = &code->binary;
    GpuKernel *kernel = gpu_load(store, code->settings.device->gpu, (GpuImage){binary->cubin, binary->ptx},
                                 binary->symbol, code_gpu_shape(code, binary));
    binary->registers = kernel->registers;
    if (kernel->library)
        binary->spill_bytes = ptx_library_report(store, kernel->library).spill_bytes;
    code->resident_programs = code->persistent_programs = kernel->resident_programs;
    code->loaded = kernel;
}

static tilec_error *launch(const Launch *work) {
    const tilec_binary *substitute = work->options->substitute;
    return error_from_driver(gpu_launch(substitute ? substitute->kernel : work->code->loaded, work->grid,
                                        work->options->stream, work->packed->addresses));
}

static DriverResult encode(Gpu *gpu, const MapGeometry *geometry, void *bytes) {
    return gpu_encode_map(gpu, bytes, geometry->element_bytes, geometry->swizzle_bytes, TENSOR_MAP_RANK,
                          geometry->extents, geometry->strides, geometry->box);
}

static tilec_error *encode_map(tilec_device *device, const MapGeometry *geometry, void *bytes) {
    return error_from_driver(encode(device->gpu, geometry, bytes));
}

// Our maps have a null base and overlapping dimensions. Drivers take that, but cuda.h does not promise it.
tilec_error *cuda_try_tensor_map(tilec_device *device) {
    if (!(architecture_find(device->info.sm)->features & FEATURE_NULL_BASED_MAPS))
        return NULL;
    const TensorMap map = {4, 128, .box_columns = 32, .box_rows = 64, .columns = 64, .rows = 64};
    MapGeometry geometry = plan_geometry(&map, 16);
    CUtensorMap encoded;
    DriverResult result = encode(device->gpu, &geometry, &encoded);
    device->refuses_tensor_maps = result.code == CUDA_ERROR_INVALID_VALUE;
    return device->refuses_tensor_maps ? NULL : error_from_driver(result);
}

static tilec_error *synchronize(tilec_device *device) {
    return error_from_driver(gpu_synchronize(device->gpu));
}

static tilec_error *allocate(tilec_device *device, size_t bytes, void **address) {
    return error_from_driver(gpu_allocate(device->gpu, bytes, address));
}

static void free_buffer(tilec_device *device, void *address) {
    gpu_free(device->gpu, address);
}

static tilec_error *copy(tilec_device *device, void *to, const void *from, size_t bytes, bool is_to_device) {
    return error_from_driver(gpu_copy(device->gpu, to, from, bytes, is_to_device));
}

const DeviceMethods CUDA_METHODS = {load, launch, encode_map, synchronize, allocate, free_buffer, copy};
