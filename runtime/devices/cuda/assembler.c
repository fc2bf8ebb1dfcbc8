#include "runtime/devices/cuda/assembler.h"

#include "runtime/devices/cuda/driver_assembler.h"

// Releases of one CUDA version can differ in their assembler, and only the file's name tells them apart.
static Assembler of_driver(Job *job, const Driver *driver, int capability) {
    return (Assembler){
        .identity = job_format(job, "driver %d %s for %d", driver->version, path_last_part(driver->path), capability),
        .ptx_version = ptx_version_of_release(driver->version),
        .capability = capability,
        .driver = driver};
}

static Assembler of_installed_driver(Job *job, int sm) {
    const Driver *driver = driver_find();
    return driver && driver_has_assembler(job, driver) ? of_driver(job, driver, sm) : (Assembler){0};
}

static Assembler of_toolkit(Job *job, int sm) {
    Ptxas ptxas = ptxas_find(job);
    if (!ptxas.command)
        return (Assembler){0};
    return (Assembler){.identity = ptxas.name, .ptx_version = ptxas.ptx_version, .capability = sm, .ptxas = ptxas};
}

Assembler assembler_find(Job *job, AssemblerChoice choice) {
    if (choice.gpu)
        return of_driver(job, choice.gpu->driver, choice.gpu->capability);
    Assembler preferred = (choice.prefers_driver ? of_installed_driver : of_toolkit)(job, choice.sm);
    if (preferred.identity)
        return preferred;
    return (choice.prefers_driver ? of_toolkit : of_installed_driver)(job, choice.sm);
}

Assembler assembler_require(Job *job, AssemblerChoice choice) {
    Assembler assembler = assembler_find(job, choice);
    if (!assembler.identity)
        job_fail(job, STATUS_UNAVAILABLE,
                 "a cubin needs a GPU's driver, or the CUDA toolkit's ptxas: put it on the PATH, or set CUDA_HOME");
    return assembler;
}

Assembled assembler_run(Job *job, const Assembler *assembler, Bytes ptx) {
    if (!assembler->driver)
        return ptxas_assemble(job, &assembler->ptxas, ptx, assembler->capability);
    if (driver_has_assembler(job, assembler->driver))
        return driver_assemble(job, assembler->driver, ptx, assembler->capability);
    return assembled_from_log(job, DRIVER_ASSEMBLER, (Bytes){0}, "");
}
