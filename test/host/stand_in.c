#include "test/host/stand_in.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/devices/cuda/driver.h"
#include "runtime/sim/sim.h"
#include "support/bits.h"

#define CUBIN_MARK "cubin of "

enum { GPUS = 2, MAX_DEPTH = 8, MAX_BUFFERS = 64, MAX_ARGUMENTS = 32, MAX_ARGUMENT_BYTES = 128 };
enum { MAX_LOG_BYTES = 256 };
enum { SHARED_LIMIT = 232448, SHARED_LIMIT_OF_12 = 101376, DEFAULT_SHARED_LIMIT = 49152 };

// The clock counts work: a fill takes 2 ms and a launch 0.5 ms.
static const float FILL_MS = 2, LAUNCH_MS = 0.5F;

struct CUctx_st {
    CUdevice device;
    CUresult fault;
    unsigned long long resets;
};

struct CUfunc_st {
    CUmodule module;
    const SimKernel *kernel;
    int argument_bytes[MAX_ARGUMENTS], argument_count;
    int shared_limit;
};

struct CUmod_st {
    Job job;
    const char *ptx; // null once unloaded
    CUcontext context;
    unsigned long long resets; // of its context, when it was loaded
    struct CUfunc_st function;
};

struct CUlib_st {
    CUmodule module;
    char *ptx, *errors, *notes;
};

// A handle of nvPTXCompiler.h.
typedef struct Compiler {
    const char *ptx;
    char *cubin;
    char errors[MAX_LOG_BYTES], notes[MAX_LOG_BYTES];
} Compiler;

struct CUevent_st {
    CUstream stream;
    float time;
};

typedef struct Memory {
    int type, is_managed, device;
} Memory;

typedef struct Queued {
    CUfunction function;
    SimLaunch launch;
    _Alignas(64) unsigned char arguments[MAX_ARGUMENTS][MAX_ARGUMENT_BYTES];
    struct Queued *next;
} Queued;

struct CUgraph_st {
    Queued *launches;
};

struct CUstream_st {
    CUgraph capture;
    CUcontext context;
};

StreamWait stream_waits[MAX_STREAM_WAITS];
int stream_wait_count;
StandIn stand_in = {.capability = 90, .most_threads = 1024};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[GPUS + 1] = {{.device = 0}, {.device = 1}, {.device = 0}};
static Region buffers[MAX_BUFFERS];
static Memory memories[MAX_BUFFERS]; // of each buffer
static Queued *queue;
static Arena remains; // of modules, so that a use after unloading is noticed
static int captures;
static float clocks_ms[GPUS];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode;

// For tuning: the GPUs are then of one kind, each has its own clock, and a launch's time depends on its shape.
static bool is_fleet(void) {
    return getenv("STAND_IN_IS_FLEET");
}

static float *own_clock(void) {
    return &clocks_ms[is_fleet() ? stack[depth - 1]->device : 0];
}

static CUresult misuse(const char *what) {
    stand_in.misuse = stand_in.misuse ? stand_in.misuse : what;
    return CUDA_ERROR_INVALID_VALUE;
}

enum { MAY_FAIL = 1, NEEDS_CONTEXT = 2, IS_UNSAFE_IN_CAPTURE = 4, WAITS = 8, USUAL = MAY_FAIL | NEEDS_CONTEXT };

static void run(Job *job, void *data) {
    Queued *queued = data;
    void *addresses[MAX_ARGUMENTS];
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        addresses[i] = queued->arguments[i];
    SimLaunch launch = queued->launch;
    launch.common.parameters = addresses;
    launch.common.regions = buffers;
    launch.common.region_count = MAX_BUFFERS;
    launch.allows_races = true; // as a GPU does
    sim_run(job, queued->function->kernel, &launch, &(SimCounts){0}, &(SimFault){0});
}

// The variable names an instruction that this card gets wrong.
static bool suffers_from(const char *variable, CUmodule module) {
    const char *instruction = getenv(variable);
    return instruction && strstr(module->ptx, instruction);
}

static void misbehave(CUmodule module) {
    while (suffers_from("STAND_IN_HANGS_ON", module))
        pause();
    if (suffers_from("STAND_IN_CRASHES_ON", module))
        _exit(1);
    for (int i = 0; i < MAX_BUFFERS && suffers_from("STAND_IN_MISCOMPUTES", module); i++)
        if (buffers[i].bytes)
            memset(buffers[i].bytes, 0x55, 4);
}

static void drain(void) {
    for (Queued *next = NULL; queue; queue = next) {
        CUmodule module = queue->function->module;
        Job job = {0};
        if (!module->ptx)
            misuse("a launch ran after its module was unloaded");
        else if (job_run(&job, run, queue) != STATUS_OK)
            module->context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        else
            misbehave(module);
        job_release(&job);
        next = queue->next;
        free(queue);
    }
}

static CUresult begin(unsigned traits) {
    if (traits & MAY_FAIL && stand_in.calls_until_failure && --stand_in.calls_until_failure == 0)
        return stand_in.failure;
    if (traits & NEEDS_CONTEXT && depth == 0)
        return misuse("a call needed a current context");
    if (captures &&
        (traits & WAITS || (traits & IS_UNSAFE_IN_CAPTURE && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)))
        return misuse("a call broke a capture");
    if (traits & WAITS) {
        stand_in.waits++;
        drain();
    }
    return traits & NEEDS_CONTEXT ? stack[depth - 1]->fault : CUDA_SUCCESS;
}

// The body of a call: under the lock, and unless it is to fail, runs the statements, which may set `result`.
#define CALL(traits, ...)                                                                                              \
    pthread_mutex_lock(&lock);                                                                                         \
    CUresult result = begin(traits);                                                                                   \
    if (result == CUDA_SUCCESS) {                                                                                      \
        __VA_ARGS__;                                                                                                   \
    }                                                                                                                  \
    pthread_mutex_unlock(&lock);                                                                                       \
    return result

__attribute__((constructor)) static void read_capability(void) {
    const char *capability = getenv("STAND_IN_CAPABILITY");
    if (capability)
        stand_in.capability = (int)strtol(capability, NULL, 10);
}

void stand_in_reset(void) {
    stand_in = (StandIn){.capability = 90, .most_threads = 1024};
    for (int i = 0; i < COUNT_OF(contexts); i++)
        contexts[i].fault = CUDA_SUCCESS;
}

void stand_in_set_capability(int capability) {
    stand_in.capability = capability;
}

CUcontext stand_in_own_context(void) {
    return &contexts[GPUS];
}

// cuda.h fixes the parameters' types, and names them in its own style.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

// The first release that knows the card, unless the test asks for the oldest that tilec takes, or for a future one.
static int release(void) {
    if (getenv("STAND_IN_IS_FUTURE"))
        return 19000;
    bool came_later = stand_in.capability == 103 || stand_in.capability > 120;
    return getenv("STAND_IN_IS_OLDEST") ? 12000 : came_later ? 12090 : 12080;
}

static double newest_ptx(void) {
    return release() == 12000 ? 8.0 : release() == 12080 ? 8.7 : 8.8;
}

CUresult cuInit(unsigned flags) {
    stand_in.starts++;
    return getenv("STAND_IN_HAS_NO_GPU") || flags ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    CALL(0, *version = release());
}

CUresult cuGetErrorName(CUresult code, const char **name) {
    CALL(0, *name = code == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_OTHER");
}

CUresult cuGetErrorString(CUresult code, const char **text) {
    CALL(0, *text = code == CUDA_ERROR_NO_DEVICE ? "no device" : "something went wrong");
}

CUresult cuDeviceGetCount(int *count) {
    CALL(MAY_FAIL, *count = GPUS);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    CALL(MAY_FAIL, *device = ordinal);
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    CALL(MAY_FAIL, snprintf(name, (size_t)room, "Stand-in %d", is_fleet() ? 0 : device));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    CALL(MAY_FAIL, *bytes = (size_t)(device + 1) << 30);
}

static int attribute_of(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return stand_in.capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return stand_in.capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return STAND_IN_MULTIPROCESSORS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return stand_in.capability / 10 == 12 ? SHARED_LIMIT_OF_12 : SHARED_LIMIT;
    default: return 1 << 20;
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CALL(MAY_FAIL, *value = device < GPUS ? attribute_of(attribute) : 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CALL(MAY_FAIL, *context = &contexts[device], stand_in.retains++);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    CALL(0, stand_in.retains -= device < GPUS);
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    CALL(0, *context = depth ? stack[depth - 1] : NULL);
}

CUresult cuCtxPushCurrent(CUcontext context) {
    CALL(MAY_FAIL, stack[depth++] = context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    CALL(0, if (depth) *context = stack[--depth]; else result = misuse("no context to pop"));
}

CUresult cuCtxGetDevice(CUdevice *device) {
    CALL(USUAL, *device = stack[depth - 1]->device);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    CALL(0, *id = context->resets * COUNT_OF(contexts) + (unsigned long long)(context - contexts));
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    CALL(WAITS, contexts[device].resets++);
}

// The context that is no primary one is green, with one multiprocessor.
static CUresult get_resource(CUcontext context, DeviceResource *resource, int type) {
    CALL(0, resource->multiprocessors = context == stand_in_own_context() ? 1 : STAND_IN_MULTIPROCESSORS;
         if (type != RESOURCE_MULTIPROCESSORS) result = misuse("the stand-in lacks this resource"));
}

CUresult cuCtxSynchronize(void) {
    CALL(USUAL | WAITS, (void)0);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CALL(0, CUstreamCaptureMode old = capture_mode; capture_mode = *mode; *mode = old);
}

static int registers_of(const char *ptx) {
    enum { FOR_THREE_WARPGROUPS = 168 };
    return strstr(ptx, "setmaxnreg") && !stand_in.gives_few_registers ? FOR_THREE_WARPGROUPS : STAND_IN_REGISTERS;
}

// Writes one of the two logs, in ptxas's words.
static bool assemble(const char *ptx, char *errors, char *notes) {
    stand_in.assemblies_made++;
    const char *version = strstr(ptx, ".version ");
    const char *refusal = strstr(ptx, "no.such.instruction")  ? "unknown instruction"
                          : strstr(ptx, "too.many.registers") ? "Insufficient registers (128) to compile instruction"
                          : version && strtod(version + strlen(".version "), NULL) > newest_ptx()
                              ? "Unsupported .version"
                              : NULL;
    if (refusal)
        snprintf(errors, MAX_LOG_BYTES, "ptxas fatal   : %s\n", refusal);
    else
        snprintf(notes, MAX_LOG_BYTES,
                 "%s    64 bytes stack frame, %d bytes spill stores, 24 bytes spill loads\n"
                 "ptxas info    : Used %d registers\n",
                 strstr(ptx, "serialise.wgmma") ? "ptxas info    : (C7510) Potential Performance Loss\n" : "",
                 STAND_IN_SPILL_BYTES, registers_of(ptx));
    return !refusal;
}

// The build links libnvidia-ptxjitcompiler.so.1 to this library. These calls give 0 for success, and need no context.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)

int nvPTXCompilerCreate(Compiler **compiler, size_t size, const char *ptx) {
    CALL(0, *compiler = calloc(1, sizeof **compiler), (*compiler)->ptx = ptx, stand_in.assemblies++;
         if (size != strlen(ptx)) result = misuse("the size of the PTX is wrong"));
}

int nvPTXCompilerCompile(Compiler *compiler, int count, const char *const *options) {
    enum { REFUSED = 3, OUT_OF_MEMORY = 5 };
    CALL(0, for (int i = 0; i < count; i++) if (!strcmp(options[i], "--compile-only")) misuse("relocatable code");
         if (!assemble(compiler->ptx, compiler->errors, compiler->notes)) result = (CUresult)REFUSED;
         else if (asprintf(&compiler->cubin, CUBIN_MARK "%s", compiler->ptx) < 0) result = (CUresult)OUT_OF_MEMORY);
}

#define OUTPUT(name, member, zero_bytes)                                                                               \
    int nvPTXCompilerGet##name##Size(Compiler *compiler, size_t *size) {                                               \
        CALL(0, *size = strlen(compiler->member) + (zero_bytes));                                                      \
    }                                                                                                                  \
    int nvPTXCompilerGet##name(Compiler *compiler, char *bytes) {                                                      \
        CALL(0, memcpy(bytes, compiler->member, strlen(compiler->member) + 1));                                        \
    }
OUTPUT(CompiledProgram, cubin, 1)
OUTPUT(ErrorLog, errors, 0)
OUTPUT(InfoLog, notes, 0)

int nvPTXCompilerDestroy(Compiler **compiler) {
    CALL(0, free((*compiler)->cubin), free(*compiler), stand_in.assemblies--);
}

// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
#pragma GCC visibility pop

static void load(CUmodule *result, const char *image) {
    const char *ptx = image + (strncmp(image, CUBIN_MARK, strlen(CUBIN_MARK)) == 0 ? strlen(CUBIN_MARK) : 0);
    CUmodule module = *result = arena_allocate(&remains, sizeof *module);
    module->ptx = job_copy(&module->job, ptx, strlen(ptx));
    module->context = stack[depth - 1];
    module->resets = module->context->resets;
    stand_in.modules++;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    CALL(USUAL | IS_UNSAFE_IN_CAPTURE, load(module, image));
}

CUresult cuModuleUnload(CUmodule module) {
    CALL(NEEDS_CONTEXT | IS_UNSAFE_IN_CAPTURE, job_release(&module->job), module->ptx = NULL, stand_in.modules--);
}

static CUlibrary make_library(const char *ptx, const CUjit_option *options, void **values, unsigned count) {
    CUlibrary library = calloc(1, sizeof *library);
    library->ptx = strdup(ptx);
    for (unsigned i = 0; i < count; i++) {
        library->errors = options[i] == CU_JIT_ERROR_LOG_BUFFER ? values[i] : library->errors;
        library->notes = options[i] == CU_JIT_INFO_LOG_BUFFER ? values[i] : library->notes;
    }
    return library;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *ptx, CUjit_option *options, void **values, unsigned count,
                           CUlibraryOption *own_options, void **own_values, unsigned own_count) {
    (void)own_options, (void)own_values, (void)own_count;
    CALL(MAY_FAIL, *library = make_library(ptx, options, values, count), stand_in.assemblies++);
}

// Loading is lazy, so the PTX is assembled only now.
CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    CALL(USUAL | IS_UNSAFE_IN_CAPTURE,
         if (assemble(library->ptx, library->errors, library->notes)) load(&library->module, library->ptx);
         else result = CUDA_ERROR_INVALID_PTX; *module = library->module);
}

CUresult cuLibraryUnload(CUlibrary library) {
    if (library->module)
        cuModuleUnload(library->module);
    CALL(0, free(library->ptx), free(library), stand_in.assemblies--);
}

// Each is declared as `.param .u64 name` or `.param .align 64 .b8 name[128]`, on a line of its own.
static void measure_arguments(CUfunction function, const char *entry) {
    const char *end = strchr(entry, ')');
    for (const char *at = strstr(entry, ".param"); at && at < end; at = strstr(at + 1, ".param")) {
        const char *bracket = memchr(at, '[', strcspn(at, ",)"));
        long bytes = bracket ? strtol(bracket + 1, NULL, 10) : strtol(strpbrk(at, "1368"), NULL, 10) / 8;
        function->argument_bytes[function->argument_count++] = (int)bytes;
    }
}

static void decode(Job *job, void *data) {
    CUmodule module = data;
    module->function = (struct CUfunc_st){.module = module, .shared_limit = DEFAULT_SHARED_LIMIT};
    module->function.kernel = sim_decode(job, module->ptx, strlen(module->ptx), NULL);
    measure_arguments(&module->function, strstr(module->ptx, ".entry"));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CALL(USUAL | IS_UNSAFE_IN_CAPTURE, *function = &module->function;
         if (!strstr(module->ptx, name) || job_run(&module->job, decode, module)) result = CUDA_ERROR_NOT_FOUND);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    CALL(NEEDS_CONTEXT, *offset = 0;
         if (index < (size_t)function->argument_count) *size = (size_t)function->argument_bytes[index];
         else result = CUDA_ERROR_INVALID_VALUE);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    CALL(USUAL, if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) function->shared_limit = value);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    CALL(USUAL, *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS                ? registers_of(function->module->ptx)
                         : attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? stand_in.most_threads
                                                                                : 0);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, CUfunction function, int threads, size_t shared) {
    CALL(USUAL, *count = threads > 0 && shared <= (size_t)function->shared_limit ? STAND_IN_RESIDENT_ON_EACH : 0);
}

static void enqueue(Queued **list, const Queued *model) {
    while (*list)
        list = &(*list)->next;
    *list = aligned_alloc(_Alignof(Queued), sizeof **list);
    **list = *model;
    (*list)->next = NULL;
}

// Three programs of one warp are the fastest.
static float scripted_slowness(const CUlaunchConfig *config) {
    return 1 + (float)abs((int)config->gridDimX - 3) / 4 + (float)config->blockDimX / 2048;
}

// The first process to launch five programs removes the file that STAND_IN_LAST_WISH names, and dies with its parent.
static void die_if_asked(const CUlaunchConfig *config) {
    const char *wish = getenv("STAND_IN_LAST_WISH");
    if (wish && config->gridDimX == 5 && unlink(wish) == 0) {
        kill(getppid(), SIGKILL);
        raise(SIGKILL);
    }
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **arguments) {
    CUlaunchAttributeID mode = config->numAttrs ? config->attrs->id : CU_LAUNCH_ATTRIBUTE_IGNORE;
    if (!function->module->ptx || function->module->context != stack[depth - 1])
        return misuse("a function was launched outside its context, or after it was unloaded");
    if (function->module->resets != stack[depth - 1]->resets)
        return misuse("a function was launched after its context was reset");
    if (config->hStream && config->hStream->context != stack[depth - 1])
        return misuse("a function was launched on a stream of another context");
    if ((int)config->sharedMemBytes > function->shared_limit || !config->gridDimX)
        return misuse("a launch has too much shared memory, or no grid");
    Queued queued = {
        .function = function,
        .launch = {.common = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                              .parameter_count = function->argument_count},
                   .threads = (int)config->blockDimX,
                   .shared_bytes = (int)config->sharedMemBytes,
                   .cooperative = mode == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && config->attrs->value.cooperative}};
    for (int i = 0; i < function->argument_count; i++)
        memcpy(queued.arguments[i], arguments[i], (size_t)function->argument_bytes[i]);
    enqueue(config->hStream && config->hStream->capture ? &config->hStream->capture->launches : &queue, &queued);
    stand_in.launches++;
    stand_in.cooperative_launches += queued.launch.cooperative;
    stand_in.dependent_launches += mode == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    *own_clock() += LAUNCH_MS * (is_fleet() ? scripted_slowness(config) : 1);
    die_if_asked(config);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
    CALL(USUAL, result = extra ? misuse("extra arguments") : launch(config, function, arguments));
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threads_y,
                        unsigned threads_z, unsigned shared, CUstream stream, void **arguments, void **extra) {
    CUlaunchConfig config = {x, y, z, threads, threads_y, threads_z, shared, stream, NULL, 0};
    return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads,
                                   unsigned threads_y, unsigned threads_z, unsigned shared, CUstream stream,
                                   void **arguments) {
    CUlaunchAttribute mode = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {x, y, z, threads, threads_y, threads_z, shared, stream, &mode, 1};
    return cuLaunchKernelEx(&config, function, arguments, NULL);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    (void)stream;
    CALL(USUAL, drain(), function(data), stand_in.host_functions++);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank, void *base,
                                const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    (void)promotion;
    SimTensorMap map = {.base = (uintptr_t)base,
                        .rank = (uint8_t)rank,
                        .element_bytes = type == CU_TENSOR_MAP_DATA_TYPE_UINT64 ? 8 : 1 << type,
                        .swizzle_bytes = 16 << swizzle};
    bool is_plain = !interleave && !fill && (uintptr_t)encoded % 64 == 0;
    for (unsigned i = 0; i < rank; i++) {
        map.extents[i] = extents[i];
        map.box[i] = (uint16_t)box[i];
        is_plain &= steps[i] == 1;
        if (i > 0)
            map.strides[i - 1] = strides[i - 1];
    }
    if (!base && stand_in.refuses_null_maps)
        return CUDA_ERROR_INVALID_VALUE;
    const char *problem = is_plain ? sim_encode_tensor_map(encoded, &map) : "a tensor map is misaligned or not plain";
    if (stand_in.capability >= 100 && rank == 2 && extents[1] * strides[0] < 128 << 10)
        ((unsigned char *)encoded)[85 / 8] |= 1 << 85 % 8; // a launch faults unless the host clears it
    CALL(USUAL, stand_in.maps_made++, result = problem ? misuse(problem) : CUDA_SUCCESS);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    (void)flags;
    CALL(USUAL, *stream = arena_allocate(&remains, sizeof **stream), (*stream)->context = stack[depth - 1]);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    CALL(0, *context = stream  ? stream->context
                       : depth ? stack[depth - 1]
                               : NULL;
         result = *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT);
}

// No handle is used twice here, so it can serve as the id.
CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    CALL(USUAL, *id = (uintptr_t)stream);
}

static CUresult note_wait(CUstream waiting, CUstream awaited) {
    if ((waiting && waiting->capture) != (awaited && awaited->capture))
        return misuse("a wait crossed the edge of a capture");
    stream_waits[stream_wait_count++ % MAX_STREAM_WAITS] = (StreamWait){waiting, awaited, stand_in.launches};
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    (void)flags;
    CALL(USUAL, result = note_wait(stream, event->stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
    (void)stream;
    CALL(USUAL | WAITS, (void)0);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    CALL(USUAL, *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    (void)mode;
    CALL(USUAL, stream->capture = calloc(1, sizeof *stream->capture), captures++);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    CALL(NEEDS_CONTEXT, *graph = stream->capture, stream->capture = NULL, captures--);
}

CUresult cuStreamDestroy(CUstream stream) {
    CALL(0, if (stream->capture) result = misuse("a stream was destroyed during its capture"));
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    (void)flags;
    CALL(USUAL, *executable = (CUgraphExec)graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    CALL(0, (void)executable);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    (void)stream;
    CALL(USUAL, for (Queued *at = ((CUgraph)executable)->launches; at; at = at->next, *own_clock() += LAUNCH_MS)
                    enqueue(&queue, at));
}

CUresult cuGraphDestroy(CUgraph graph) {
    for (Queued *next = NULL; graph->launches; graph->launches = next) {
        next = graph->launches->next;
        free(graph->launches);
    }
    CALL(0, free(graph));
}

static Region *find_buffer(CUdeviceptr address) {
    for (int i = 0; i < MAX_BUFFERS; i++)
        if ((uintptr_t)buffers[i].bytes == address)
            return &buffers[i];
    abort();
}

static CUdeviceptr allocate(size_t size, CUmemorytype type, bool is_managed) {
    Region *buffer = find_buffer(0);
    memories[buffer - buffers] = (Memory){(int)type, is_managed, stack[depth - 1]->device};
    *buffer = (Region){"a buffer", aligned_alloc(256, (size_t)round_up((int64_t)size, 256)), .size = size};
    stand_in.buffers++;
    return (uintptr_t)buffer->bytes;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total) {
    CALL(USUAL, *total = (size_t)1 << 36, *free_bytes = stand_in.free_bytes ? stand_in.free_bytes : *total);
}

static CUresult describe_pointer(void *answer, CUpointer_attribute attribute, CUdeviceptr address) {
    const Region *buffer = buffers;
    while (buffer < buffers + MAX_BUFFERS && address - (uintptr_t)buffer->bytes >= buffer->size)
        buffer++;
    if (buffer == buffers + MAX_BUFFERS)
        return CUDA_ERROR_INVALID_VALUE;
    const Memory *memory = &memories[buffer - buffers];
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)answer = (uintptr_t)buffer->bytes; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answer = buffer->size; break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(int *)answer = memory->type; break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(int *)answer = memory->is_managed; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)answer = memory->device; break;
    default: return misuse("the stand-in lacks this attribute of a pointer");
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute attribute, CUdeviceptr address) {
    CALL(MAY_FAIL, result = describe_pointer(answer, attribute, address));
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    if (stand_in.free_bytes && size > stand_in.free_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CALL(USUAL | IS_UNSAFE_IN_CAPTURE, if (size) *address = allocate(size, CU_MEMORYTYPE_DEVICE, false);
         else result = misuse("no bytes"));
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    (void)flags;
    CALL(USUAL, *address = allocate(size, CU_MEMORYTYPE_DEVICE, true));
}

CUresult cuMemAllocHost(void **address, size_t size) {
    CALL(USUAL, *address = (void *)allocate(size, CU_MEMORYTYPE_HOST, false));
}

CUresult cuMemFree(CUdeviceptr address) {
    CALL(WAITS, *find_buffer(address) = (Region){0}, free((void *)address), stand_in.buffers--);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    CALL(USUAL | WAITS, memcpy((void *)to, from, size));
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    CALL(USUAL | WAITS, memcpy(to, (const void *)from, size));
}

// Only flushes of the L2 cache fill memory, and no one reads what they write.
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    (void)value, (void)stream;
    CALL(USUAL, stand_in.fills++, *own_clock() += FILL_MS;
         if (4 * count > find_buffer(to)->size) misuse("a fill overruns"));
}

// These two run at once, so what was queued before them runs first.
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    (void)stream;
    CALL(USUAL, drain(), memset((void *)to, value, count), *own_clock() += FILL_MS);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    (void)stream;
    CALL(USUAL, drain(), memcpy((void *)to, (const void *)from, size), *own_clock() += FILL_MS);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    (void)flags;
    CALL(USUAL, *event = calloc(1, sizeof **event), stand_in.events++, stand_in.events_made++);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    CALL(USUAL, event->stream = stream, event->time = *own_clock());
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    CALL(USUAL, *milliseconds = end->time - start->time, result = queue ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS);
}

CUresult cuEventDestroy(CUevent event) {
    CALL(0, free(event), stand_in.events--);
}

// Gives only the signatures that the library was written for, as cuda.h declares them.
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *outcome) {
    static const struct {
        const char *name;
        int version;
        void *function;
    } calls[] = {
#define DRIVER_CALL(name, version) {"cu" #name, version, (void *)cu##name},
#include "runtime/devices/cuda/driver.def"
        {"cuCtxGetDevResource", 12040, (void *)get_resource},
    };
    const char *lacked = getenv("STAND_IN_LACKS");
    *function = NULL;
    for (int i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].name, name) == 0 && calls[i].version == version && !(lacked && strcmp(lacked, name) == 0))
            *function = calls[i].function;
    *outcome = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return flags == CU_GET_PROC_ADDRESS_LEGACY_STREAM ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
