#include "runtime/devices/cuda/ptx_library.h"

#include <stdlib.h>

#include "runtime/devices/cuda/driver_assembler.h"

enum { LOG_BYTES = 4096, OPTION_COUNT = 5 };

// The driver may use the options whenever it loads the library into another context, so they last as long as it does.
struct PtxLibrary {
    const Driver *driver;
    CUlibrary handle;
    CUjit_option options[OPTION_COUNT];
    void *values[OPTION_COUNT];
    char errors[LOG_BYTES + 1], notes[LOG_BYTES + 1];
};

void ptx_library_unload(PtxLibrary *library) {
    if (library->handle)
        library->driver->LibraryUnload(library->handle);
    free(library);
}

PtxLibrary *ptx_library_load(Job *job, const Driver *driver, Bytes ptx, CUmodule *module) {
    PtxLibrary *failed = NEW(job, PtxLibrary), *library = malloc(sizeof *library);
    if (!library)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    *library =
        (PtxLibrary){.driver = driver,
                     .options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_INFO_LOG_BUFFER,
                                 CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, CU_JIT_LOG_VERBOSE},
                     .values = {library->errors, (void *)LOG_BYTES, library->notes, (void *)LOG_BYTES, (void *)1}};
    DriverResult result = DRIVER(driver, LibraryLoadData, &library->handle, ptx.data, library->options, library->values,
                                 OPTION_COUNT, NULL, NULL, 0);
    if (result.code == CUDA_SUCCESS)
        result = DRIVER(driver, LibraryGetModule, module, library->handle);
    if (result.code == CUDA_SUCCESS)
        return library;

    *failed = *library;
    ptx_library_unload(library);
    if (result.code == CUDA_ERROR_INVALID_PTX)
        fail_as_assembler(job, DRIVER_ASSEMBLER, failed->errors);
    driver_check(job, result);
    return NULL;
}

Assembled ptx_library_report(Job *job, const PtxLibrary *library) {
    return assembled_from_log(job, DRIVER_ASSEMBLER, (Bytes){0}, library->notes);
}
