#include "runtime/devices/assembling.h"

#include "runtime/devices/cuda/assembler.h"
#include "runtime/devices/cuda_device.h"
#include "support/room.h"

// The GPU that the code is assembled for, or null.
static Gpu *assembling_gpu(const tilec_device *device, int sm) {
    Gpu *gpu = device ? gpu_of(device) : NULL;
    return gpu && gpu_can_run(gpu, sm) ? gpu : NULL;
}

bool device_assembles(const tilec_device *device, int sm) {
    return assembling_gpu(device, sm) != NULL;
}

int assembler_ptx_version(Job *job, const tilec_device *device, int sm) {
    return assembler_find(job, assembling_gpu(device, sm), sm).ptx_version;
}

const char *assembler_identity(Job *job, const tilec_device *device, int sm) {
    return assembler_require(job, assembling_gpu(device, sm), sm).identity;
}

// The driver assembles in this process, where it must not take the room that another thread's LLVM counts on.
Assembled assemble(Job *job, const tilec_device *device, Bytes ptx, int sm) {
    enum { SPARE_BYTES = 64 << 20, BYTES_A_BYTE_OF_PTX = 256 };
    const Gpu *gpu = assembling_gpu(device, sm);
    Assembler assembler = assembler_require(job, gpu, sm);
    size_t room = gpu ? SPARE_BYTES + BYTES_A_BYTE_OF_PTX * ptx.size : 0;
    if (!room_promise(room))
        job_fail(job, STATUS_NO_MEMORY, "out of memory: the assembler may need %zu MiB more", room >> 20);
    Assembled assembled = assembler_run(job, &assembler, ptx);
    room_promise(0);
    return assembled;
}

Bytes cubin_of(Job *job, const tilec_device *device, const Binary *binary) {
    Bytes cubin = binary->cubin;
    if (!cubin.size)
        cubin = assemble(job, device, binary->ptx, binary->sm).cubin;
    return cubin.size ? cubin : assemble(job, NULL, binary->ptx, binary->sm).cubin; // the driver keeps its own
}

// A driver that assembles only as it loads tells of its work then.
Assembled assembly_report(Job *job, const Code *code, const Binary *binary) {
    const tilec_device *device = code->settings.device;
    Assembled assembled = assemble(job, device, binary->ptx, binary->sm);
    if (assembled.cubin.size)
        return assembled;
    GpuImage image = {.ptx = binary->ptx};
    const GpuKernel *kernel = gpu_load(job, gpu_of(device), image, binary->symbol, code_gpu_shape(code, binary));
    assembled = ptx_library_report(job, kernel->library);
    assembled.registers = kernel->registers;
    return assembled;
}
