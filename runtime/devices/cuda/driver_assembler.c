#include "runtime/devices/cuda/driver_assembler.h"

#include <dlfcn.h>
#include <string.h>

// nvPTXCompiler.h is not among the headers that tilec needs to build, so the little that it uses is declared here.
typedef enum Outcome { SUCCEEDED = 0, REFUSED = 3, OUT_OF_MEMORY = 5, PTX_TOO_NEW = 7 } Outcome;
typedef struct Handle Handle;

typedef struct Output {
    Outcome (*size)(Handle *handle, size_t *size);
    Outcome (*copy)(Handle *handle, void *bytes);
} Output;

typedef struct Library {
    Outcome (*create)(Handle **handle, size_t size, const char *ptx);
    Outcome (*destroy)(Handle **handle);
    Outcome (*compile)(Handle *handle, int option_count, const char *const *options);
    Output cubin, errors, notes;
    Handle *handle;
} Library;

// It must be of the driver's own release, so it is named after libcuda's file and not searched for. It stays loaded.
static void *open_library(Job *job, const Driver *driver) {
    const char *name = path_last_part(driver->path), *release = strstr(name, ".so");
    if (!release)
        return NULL;
    int folder_length = (int)(name - driver->path);
    const char *path = job_format(job, "%.*slibnvidia-ptxjitcompiler%s", folder_length, driver->path, release);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

static bool find_calls(void *opened, Library *library) {
    const struct {
        const char *name;
        void *slot;
    } calls[] = {{"nvPTXCompilerCreate", (void *)&library->create},
                 {"nvPTXCompilerDestroy", (void *)&library->destroy},
                 {"nvPTXCompilerCompile", (void *)&library->compile},
                 {"nvPTXCompilerGetCompiledProgramSize", (void *)&library->cubin.size},
                 {"nvPTXCompilerGetCompiledProgram", (void *)&library->cubin.copy},
                 {"nvPTXCompilerGetErrorLogSize", (void *)&library->errors.size},
                 {"nvPTXCompilerGetErrorLog", (void *)&library->errors.copy},
                 {"nvPTXCompilerGetInfoLogSize", (void *)&library->notes.size},
                 {"nvPTXCompilerGetInfoLog", (void *)&library->notes.copy}};
    void *function = opened;
    for (int i = 0; function && i < COUNT_OF(calls); i++) {
        function = dlsym(opened, calls[i].name);
        memcpy(calls[i].slot, (const void *)&function, sizeof function);
    }
    return function;
}

static void check(Job *job, Outcome outcome, const char *log) {
    if (outcome == REFUSED || outcome == PTX_TOO_NEW)
        fail_as_assembler(job, DRIVER_ASSEMBLER, log);
    if (outcome == OUT_OF_MEMORY)
        job_fail(job, STATUS_NO_MEMORY, DRIVER_ASSEMBLER " is out of memory");
    if (outcome != SUCCEEDED)
        job_fail(job, STATUS_DRIVER, DRIVER_ASSEMBLER " failed with code %d%s%s", outcome, *log ? ":\n" : "", log);
}

// A log's size leaves out the zero byte that is copied with it.
static Bytes read_output(Job *job, Handle *handle, Output output) {
    size_t size = 0;
    check(job, output.size(handle, &size), "");
    char *bytes = NEW_ARRAY(job, char, size + 1);
    if (size)
        check(job, output.copy(handle, bytes), "");
    return (Bytes){bytes, size};
}

static void destroy_handle(void *data) {
    Library *library = data;
    if (library->handle)
        library->destroy(&library->handle);
    library->handle = NULL;
}

// PTX for a target such as sm_90a is assembled only under that very name.
static const char *architecture_option(Job *job, Bytes ptx, int capability) {
    bool is_specific = strstr(ptx.data, job_format(job, "sm_%da", capability));
    return job_format(job, "--gpu-name=sm_%d%s", capability, is_specific ? "a" : "");
}

bool driver_has_assembler(Job *job, const Driver *driver) {
    return find_calls(open_library(job, driver), &(Library){0});
}

Assembled driver_assemble(Job *job, const Driver *driver, Bytes ptx, int capability) {
    Library *library = NEW(job, Library);
    JOB_REQUIRE(job, find_calls(open_library(job, driver), library));
    const char *const options[] = {architecture_option(job, ptx, capability), "--verbose"};
    job_defer(job, destroy_handle, library);
    check(job, library->create(&library->handle, ptx.size, ptx.data), "");
    Outcome outcome = library->compile(library->handle, COUNT_OF(options), options);
    if (outcome != SUCCEEDED)
        check(job, outcome, read_output(job, library->handle, library->errors).data);
    Bytes cubin = read_output(job, library->handle, library->cubin);
    Bytes log = read_output(job, library->handle, library->notes);
    destroy_handle(library);
    return assembled_from_log(job, DRIVER_ASSEMBLER, cubin, log.data);
}
