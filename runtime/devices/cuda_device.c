#include "runtime/devices/cuda_device.h"

#include "runtime/devices/cuda/workspaces.h"

GpuShape code_gpu_shape(const Code *code, const Binary *binary) {
    const Target *target = &code->settings.target;
    return (GpuShape){.threads = WARP_SIZE * (target->num_warps + binary->plan.extra_warps),
                      .shared_bytes = binary->shared_bytes,
                      .is_cooperative = binary->is_cooperative,
                      .is_dependent = target->is_dependent,
                      .roomy_bytes = binary->plan.roomy_bytes,
                      .least_registers = binary->plan.least_registers};
}

static void load(Job *store, void *data) {
    Code *code = data;
    Binary *binary = &code->binary;
    GpuKernel *kernel = gpu_load(store, gpu_of(code->settings.device), (GpuImage){binary->cubin, binary->ptx},
                                 binary->symbol, code_gpu_shape(code, binary));
    binary->registers = kernel->registers;
    if (kernel->library)
        binary->spill_bytes = ptx_library_report(store, kernel->library).spill_bytes;
    code->resident_programs = code->persistent_programs = kernel->resident_programs;
    code->loaded = kernel;
}

static tilec_error *launch(const Launch *work) {
    const tilec_binary *substitute = work->options->substitute;
    if (work->workspace && can_share_last_wave(&work->code->binary.plan, work->programs, work->grid[0]))
        *work->workspace = gpu_workspace(gpu_of(work->code->settings.device), work->options->stream,
                                         (int64_t)work->grid[0] * work->code->binary.plan.parked_bytes);
    return error_from_driver(gpu_launch(substitute ? substitute->kernel : work->code->loaded, work->grid,
                                        work->options->stream, work->packed->addresses));
}

static DriverResult encode(Gpu *gpu, const MapGeometry *geometry, void *bytes) {
    return gpu_encode_map(gpu, bytes, geometry->element_bytes, geometry->swizzle_bytes, (unsigned)geometry->rank,
                          geometry->base, geometry->extents, geometry->strides, geometry->box);
}

// On Blackwell, a map whose tensor spans under 128 KiB can make TMA fault. NVIDIA's release
// notes for driver 595.71.05 give the remedy, which is to clear bit 85 of the map.
static void mend_small_map(const MapGeometry *geometry, unsigned char *bytes) {
    enum { SMALL_BYTES = 128 << 10, FAULTY_BIT = 85 };
    unsigned __int128 span = (unsigned __int128)geometry->extents[0] * (uint64_t)geometry->element_bytes;
    for (int i = 1; i < geometry->rank; i++)
        span += (unsigned __int128)(geometry->extents[i] - 1) * geometry->strides[i - 1];
    if (span < SMALL_BYTES + (unsigned)geometry->element_bytes) // so the last element starts within that
        bytes[FAULTY_BIT / 8] &= ~(1U << FAULTY_BIT % 8);
}

static tilec_error *encode_map(tilec_device *device, const MapGeometry *geometry, void *bytes) {
    tilec_error *error = error_from_driver(encode(gpu_of(device), geometry, bytes));
    if (!error && architecture_find(device->info.sm)->faults_on_small_maps)
        mend_small_map(geometry, bytes);
    return error;
}

// A null-based map also has overlapping dimensions. Drivers take that, but cuda.h does not promise it.
tilec_error *cuda_try_tensor_map(tilec_device *device) {
    if (!(architecture_find(device->info.sm)->features & FEATURE_NULL_BASED_MAPS))
        return NULL;
    const uint64_t digit = UINT64_C(1) << ADDRESS_DIGIT_BITS;
    const MapGeometry geometry = {.extents = {64, 64, digit, digit},
                                  .strides = {MAP_ALIGNMENT, MAP_ALIGNMENT, MAP_ALIGNMENT * digit},
                                  .box = {32, 64, 1, 1},
                                  .rank = NULL_BASED_RANK,
                                  .element_bytes = 4,
                                  .swizzle_bytes = 128};
    CUtensorMap encoded;
    DriverResult result = encode(gpu_of(device), &geometry, &encoded);
    device->refuses_tensor_maps = result.code == CUDA_ERROR_INVALID_VALUE;
    return device->refuses_tensor_maps ? NULL : error_from_driver(result);
}

static tilec_error *check_target(const tilec_device *device, int sm) {
    if (gpu_can_run(gpu_of(device), sm))
        return NULL;
    return error_format(TILEC_UNAVAILABLE, "%s cannot run code for %s", device->info.name, architecture_find(sm)->name);
}

static void *give_out(const Code *code) {
    return gpu_give_out(code->loaded);
}

static tilec_error *check_options(const tilec_device *device, const tilec_launch_options *options) {
    if (options->sanitize)
        return error_format(TILEC_USAGE, "only the simulator can sanitize a launch");
    if (options->traps_nan || options->program || options->dumped_count)
        return error_format(TILEC_USAGE, "only the CPU devices can trap NaNs, run one program or dump variables");
    if (options->seed || options->step_limit || options->print || options->counts)
        context_say_once(device->context, SAID_CPU_OPTIONS,
                         "a launch's `seed`, `step_limit`, `print` and `counts` have no effect on a GPU, where the "
                         "driver prints to standard output");
    return NULL;
}

static void close_gpu(tilec_device *device) {
    gpu_close(gpu_of(device));
}

const DeviceMethods CUDA_METHODS = {.runs = TILEC_STAGE_CUBIN,
                                    .memory = &CUDA_MEMORY,
                                    .timers = &CUDA_TIMERS,
                                    .check_target = check_target,
                                    .load = load,
                                    .give_out = give_out,
                                    .check_options = check_options,
                                    .encode_map = encode_map,
                                    .launch = launch,
                                    .close = close_gpu};
