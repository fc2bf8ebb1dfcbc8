#include "runtime/devices/assembling.h"

#include "runtime/devices/cuda/assembler.h"
#include "runtime/devices/cuda_device.h"
#include "support/room.h"

static AssemblerChoice choice_for(const Settings *settings) {
    const Gpu *gpu = settings->device ? gpu_of(settings->device) : NULL;
    int sm = settings->target.sm;
    return (AssemblerChoice){gpu && gpu_can_run(gpu, sm) ? gpu : NULL, sm, settings->prefers_driver};
}

bool device_assembles(const Settings *settings) {
    return choice_for(settings).gpu != NULL;
}

int assembler_ptx_version(Job *job, const Settings *settings) {
    return assembler_find(job, choice_for(settings)).ptx_version;
}

const char *assembler_identity(Job *job, const Settings *settings) {
    return assembler_require(job, choice_for(settings)).identity;
}

// The driver assembles in this process, where it must not take the room that another thread's LLVM counts on.
Assembled assemble(Job *job, const Settings *settings, Bytes ptx) {
    enum { SPARE_BYTES = 64 << 20, BYTES_A_BYTE_OF_PTX = 256 };
    Assembler assembler = assembler_require(job, choice_for(settings));
    size_t room = assembler.driver ? SPARE_BYTES + BYTES_A_BYTE_OF_PTX * ptx.size : 0;
    if (!room_promise(room))
        job_fail(job, STATUS_NO_MEMORY, "out of memory: the assembler may need %zu MiB more", room >> 20);
    Assembled assembled = assembler_run(job, &assembler, ptx);
    room_promise(0);
    return assembled;
}

Bytes cubin_of(Job *job, const Settings *settings, const Binary *binary) {
    Bytes cubin = binary->cubin;
    if (!cubin.size)
        cubin = assemble(job, settings, binary->ptx).cubin;
    return cubin.size
               ? cubin
               : assemble(job, &(Settings){.target = settings->target}, binary->ptx).cubin; // the driver keeps its own
}

const char *sass_of(Job *job, const Settings *settings, const Binary *binary) {
    return nvdisasm_run(job, cubin_of(job, settings, binary));
}

// A driver that assembles only as it loads tells of its work then.
Assembled assembly_report(Job *job, const Code *code, const Binary *binary) {
    const tilec_device *device = code->settings.device;
    Assembled assembled = assemble(job, &code->settings, binary->ptx);
    if (assembled.cubin.size)
        return assembled;
    GpuImage image = {.ptx = binary->ptx};
    const GpuKernel *kernel = gpu_load(job, gpu_of(device), image, binary->symbol, code_gpu_shape(code, binary));
    assembled = ptx_library_report(job, kernel->library);
    assembled.registers = kernel->registers;
    return assembled;
}
