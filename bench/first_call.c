// The C side of first_call.py: each mode is one fresh process on a GPU, and prints its figures as `name value` lines.
// The work is examples/matmul.tile on square fp16 matrices of ones, and the CUDA context is made before any clock
// starts.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/devices/cuda_device.h"

enum { BM = 128, BN = 128, BK = 64, WARPS = 8, STAGES = 3, MATMUL_ARGS = 13, MOST_PARAMETERS = 32, FP16_ONE = 0x3C00 };

static int side; // of the matrices, a power of two from 128 to 2048
static CUdeviceptr matrices[3];

static _Noreturn void die(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void check(tilec_error *error) {
    if (error)
        die(tilec_error_message(error));
}

#define CU(call) ((call) == CUDA_SUCCESS ? (void)0 : die(#call " failed"))

static double now_ms(void) {
    return (double)clock_nanoseconds() / 1e6;
}

static size_t matrix_bytes(void) {
    return (size_t)side * (size_t)side * sizeof(uint16_t);
}

static void make_context_and_matrices(void) {
    CUcontext context = NULL;
    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    CU(cuCtxPushCurrent(context));
    uint16_t *ones = malloc(matrix_bytes());
    for (int i = 0; ones && i < side * side; i++)
        ones[i] = FP16_ONE;
    for (int i = 0; i < 3; i++) {
        CU(cuMemAlloc(&matrices[i], matrix_bytes()));
        CU(cuMemcpyHtoD(matrices[i], ones, matrix_bytes()));
    }
    free(ones);
    CU(cuCtxSynchronize());
}

static void verify_product(void) {
    uint16_t *product = malloc(matrix_bytes());
    CU(cuCtxSynchronize());
    CU(cuMemcpyDtoH(product, matrices[2], matrix_bytes()));
    for (int i = 0; i < side * side; i++)
        if (!product || float_decode(FLOAT_FP16, product[i]) != side)
            die("the product is wrong");
    free(product);
}

typedef struct Matmul {
    tilec_context *context;
    tilec_module *module;
    tilec_kernel *kernel;
    tilec_arg args[MATMUL_ARGS];
    tilec_request request;
    tilec_grid grid;
} Matmul;

static void open_matmul(Matmul *matmul, int threads) {
    tilec_device *device = NULL;
    check(tilec_context_create(&(tilec_context_options){.size = sizeof(tilec_context_options), .threads = threads},
                               &matmul->context));
    check(tilec_device_open(matmul->context, TILEC_DEVICE_CUDA, 0, &device));
    check(tilec_module_load(matmul->context, "examples/matmul.tile", NULL, &matmul->module));
    check(tilec_module_kernel(matmul->module, "matmul", &matmul->kernel));
    const int integers[] = {side, side, side, side, 1, side, 1, BM, BN, BK};
    for (int i = 0; i < MATMUL_ARGS; i++)
        matmul->args[i] = i < 3 ? tilec_buffer(TILEC_FP16, (void *)matrices[i], 0) : tilec_int(integers[i - 3]);
    matmul->request = (tilec_request){.size = sizeof(tilec_request),
                                      .device = device,
                                      .args = matmul->args,
                                      .arg_count = MATMUL_ARGS,
                                      .num_warps = WARPS,
                                      .num_stages = STAGES,
                                      .flags = getenv("NO_TENSOR_MAPS") ? TILEC_NO_TENSOR_MAPS : 0};
    matmul->grid = (tilec_grid){(side / BM) * (side / BN), 1, 1};
}

// What the library hands to the driver, hidden parameters included, so that the bare driver can be given the same.
typedef struct RawLaunch {
    _Alignas(TENSOR_MAP_BYTES) unsigned char values[MOST_PARAMETERS][TENSOR_MAP_BYTES];
    char symbol[64], ptx[1 << 20];
    unsigned grid[3], threads, shared_bytes;
} RawLaunch;

static RawLaunch raw;
static void *raw_parameters[MOST_PARAMETERS];

static tilec_error *record_launch(const Launch *launch) {
    const Binary *binary = &launch->code->binary;
    int end_of_maps = launch->packed->count - (binary->plan.is_persistent ? 3 : 0);
    for (int i = 0; i < launch->packed->count; i++)
        memcpy(raw.values[i], launch->packed->addresses[i],
               i >= end_of_maps                                   ? sizeof(uint32_t)
               : i >= end_of_maps - binary->plan.tensor_map_count ? TENSOR_MAP_BYTES
                                                                  : sizeof(uint64_t));
    snprintf(raw.symbol, sizeof raw.symbol, "%s", binary->symbol);
    snprintf(raw.ptx, sizeof raw.ptx, "%s", binary->ptx.data);
    memcpy(raw.grid, launch->grid, sizeof raw.grid);
    raw.threads = (unsigned)code_threads(launch->code);
    raw.shared_bytes = (unsigned)binary->shared_bytes;
    return NULL;
}

static void record(const Matmul *matmul) {
    DeviceMethods recorder = CUDA_METHODS;
    recorder.launch = record_launch;
    matmul->request.device->methods = &recorder;
    check(tilec_launch(matmul->kernel, &matmul->request, matmul->grid, NULL));
    matmul->request.device->methods = &CUDA_METHODS;
}

static void launch_raw(CUfunction function, CUstream stream) {
    CU(cuLaunchKernel(function, raw.grid[0], raw.grid[1], raw.grid[2], raw.threads, 1, 1, raw.shared_bytes, stream,
                      raw_parameters, NULL));
}

static void transfer_raw(const char *path, bool is_writing) {
    FILE *file = fopen(path, is_writing ? "w" : "r");
    if (!file || (is_writing ? fwrite(&raw, sizeof raw, 1, file) : fread(&raw, sizeof raw, 1, file)) != 1)
        die("cannot use the file of the recorded launch");
    fclose(file);
}

// From nothing of tilec's to the finished result.
static void first_call(const char *recording) {
    Matmul matmul;
    double start = now_ms();
    open_matmul(&matmul, 0);
    check(tilec_launch(matmul.kernel, &matmul.request, matmul.grid, NULL));
    CU(cuCtxSynchronize());
    printf("ms %.3f\n", now_ms() - start);
    verify_product();
    tilec_variant *variant = NULL;
    check(tilec_compile(matmul.kernel, &matmul.request, &variant));
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    printf("hit %d\nto_ptx_ms %.3f\nassemble_ms %.3f\nload_ms %.3f\n", metrics->disk_cache_hit, metrics->to_ptx_ms,
           metrics->phases[PHASE_ASSEMBLE].ms, metrics->phases[PHASE_LOAD].ms);
    record(&matmul);
    transfer_raw(recording, true);
}

static void driver_alone(const char *recording) {
    transfer_raw(recording, false);
    for (int i = 0; i < 3; i++)
        memcpy(raw.values[i], &matrices[i], sizeof *matrices);
    CUmodule module = NULL;
    CUfunction function = NULL;
    double start = now_ms();
    CU(cuModuleLoadData(&module, raw.ptx));
    CU(cuModuleGetFunction(&function, module, raw.symbol));
    CU(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)raw.shared_bytes));
    launch_raw(function, NULL);
    CU(cuCtxSynchronize());
    printf("ms %.3f\n", now_ms() - start);
    verify_product();
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Bursts are short enough never to fill the driver's queue, and the three ways take turns.
static void launch_cost(const char *rounds_text) {
    enum { WAYS = 3, BURST = 100, MOST_ROUNDS = 1000 };
    static const char *const names[WAYS] = {"raw_us", "launch_us", "pinned_us"};
    static double samples[WAYS][MOST_ROUNDS];
    int rounds = min_int((int)strtol(rounds_text, NULL, 10), MOST_ROUNDS);
    Matmul matmul;
    tilec_variant *variant = NULL, *twin = NULL;
    CUstream stream = NULL;
    open_matmul(&matmul, 0);
    record(&matmul);
    check(tilec_compile(matmul.kernel, &matmul.request, &variant));
    // A function that has been given out launches a little faster, so the raw launches get a copy of their own.
    tilec_request apart = matmul.request;
    apart.flags |= TILEC_SKIP_MEMORY_CACHE;
    check(tilec_compile(matmul.kernel, &apart, &twin));
    CUfunction function = tilec_variant_function(twin);
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    tilec_launch_options options = {.size = sizeof options, .stream = stream};
    for (int turn = 0; turn < rounds * WAYS; turn++) {
        double start = now_ms();
        for (int i = 0; i < BURST; i++)
            if (turn % WAYS == 0)
                launch_raw(function, stream);
            else if (turn % WAYS == 1)
                check(tilec_launch(matmul.kernel, &matmul.request, matmul.grid, &options));
            else
                check(tilec_variant_launch(variant, matmul.args, MATMUL_ARGS, matmul.grid, &options));
        samples[turn % WAYS][turn / WAYS] = (now_ms() - start) * 1000 / BURST;
        CU(cuStreamSynchronize(stream));
    }
    verify_product();
    for (int way = 0; way < WAYS; way++) {
        qsort(samples[way], (size_t)rounds, sizeof(double), ascending);
        printf("%s %.3f\n", names[way], samples[way][rounds / 2]);
    }
}

static void warm_up(const char *threads_text) {
    enum { VARIANTS = 32 };
    static tilec_arg args[VARIANTS][MATMUL_ARGS];
    tilec_request requests[VARIANTS];
    tilec_warmup_item items[VARIANTS];
    Matmul matmul;
    open_matmul(&matmul, (int)strtol(threads_text, NULL, 10));
    matmul.request.flags |= TILEC_SKIP_DISK_CACHE;
    // The assembler and LLVM start once in a process, on one thread; first_call counts that.
    check(tilec_launch(matmul.kernel, &matmul.request, matmul.grid, NULL));
    check(tilec_cache_clear(matmul.context, TILEC_CACHE_MEMORY | TILEC_CACHE_LAYOUTS));
    for (int i = 0; i < VARIANTS; i++) {
        memcpy(args[i], matmul.args, sizeof matmul.args);
        args[i][10] = tilec_int(i & 1 ? 64 : 128);
        args[i][11] = tilec_int(i & 2 ? 64 : 128);
        args[i][12] = tilec_int(i & 4 ? 32 : 64);
        requests[i] = matmul.request;
        requests[i].args = args[i];
        requests[i].num_warps = i & 8 ? 8 : 4;
        requests[i].num_stages = i & 16 ? 3 : 4;
        items[i] = (tilec_warmup_item){matmul.kernel, &requests[i]};
    }
    tilec_warmup *warmup = NULL;
    double start = now_ms();
    check(tilec_warmup_start(matmul.context, items, VARIANTS, &warmup));
    check(tilec_warmup_finish(warmup));
    printf("ms %.3f\n", now_ms() - start);
}

// The launch is compiled inside the capture. Before the replay it is evicted, and other code is loaded in its wake.
static void graph_after_eviction(const char *unused) {
    (void)unused;
    Matmul matmul;
    CUstream stream = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    tilec_variant *other = NULL;
    open_matmul(&matmul, 0);
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    check(tilec_launch(matmul.kernel, &matmul.request, matmul.grid,
                       &(tilec_launch_options){.size = sizeof(tilec_launch_options), .stream = stream}));
    CU(cuStreamEndCapture(stream, &graph));
    check(tilec_cache_clear(matmul.context, TILEC_CACHE_MEMORY));
    check(tilec_device_synchronize(matmul.request.device));
    matmul.request.num_stages = 2;
    check(tilec_compile(matmul.kernel, &matmul.request, &other));
    CU(cuGraphInstantiate(&executable, graph, 0));
    CU(cuGraphLaunch(executable, stream));
    verify_product();
    puts("passed 1");
}

// In each launch every program reads its neighbour's count, passes the barrier, and writes that plus one.
static const char ROTATE[] = "import tilec, triton, triton.language as tl\n"
                             "@triton.jit\n"
                             "def rotate(x):\n"
                             "    seen = tl.load(x + (tl.program_id(0) + 1) % tl.num_programs(0), volatile=True)\n"
                             "    tilec.grid_sync()\n"
                             "    tl.store(x + tl.program_id(0), seen + 1)\n";

static void grid_sync_on_two_streams(const char *launches_text) {
    enum { MOST_PROGRAMS = 4096, SPACING = 100000 };
    static int32_t values[MOST_PROGRAMS];
    int launches = (int)strtol(launches_text, NULL, 10);
    Matmul matmul;
    tilec_module *module = NULL;
    tilec_variant *variant = NULL;
    CUstream streams[2];
    open_matmul(&matmul, 0);
    check(tilec_module_load_text(matmul.context, "rotate.py", ROTATE, strlen(ROTATE), NULL, &module));
    tilec_arg args[2] = {tilec_buffer(TILEC_I32, (void *)matrices[0], 0),
                         tilec_buffer(TILEC_I32, (void *)matrices[1], 0)};
    tilec_request request = {.size = sizeof request, .device = matmul.request.device, .args = args, .arg_count = 1};
    check(tilec_compile(tilec_module_kernel_at(module, 0), &request, &variant));
    int programs = min_int(tilec_variant_describe(variant)->resident_programs / 2, MOST_PROGRAMS); // both fit at once
    for (int i = 0; i < programs; i++)
        values[i] = i * SPACING;
    for (int i = 0; i < 2; i++) {
        CU(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
        check(tilec_buffer_write(request.device, (void *)matrices[i], values, sizeof values));
    }
    for (int i = 0; i < 2 * launches; i++)
        check(tilec_variant_launch(
            variant, &args[i % 2], 1, (tilec_grid){programs, 1, 1},
            &(tilec_launch_options){.size = sizeof(tilec_launch_options), .stream = streams[i % 2]}));
    check(tilec_device_synchronize(request.device));
    for (int stream = 0; stream < 2; stream++) {
        check(tilec_buffer_read(request.device, (void *)matrices[stream], values, sizeof values));
        for (int i = 0; i < programs; i++)
            if (values[i] != (i + launches) % programs * SPACING + launches)
                die("a program passed the grid barrier early");
    }
    printf("programs %d\n", programs);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(const char *operand);
    } modes[] = {{"first", first_call}, {"driver", driver_alone},        {"launch", launch_cost},
                 {"warmup", warm_up},   {"graph", graph_after_eviction}, {"grid_sync", grid_sync_on_two_streams}};
    for (int i = 0; i < MOST_PARAMETERS; i++)
        raw_parameters[i] = raw.values[i];
    for (int i = 0; count == 4 && i < COUNT_OF(modes); i++)
        if (strcmp(words[1], modes[i].name) == 0) {
            side = (int)strtol(words[2], NULL, 10);
            make_context_and_matrices();
            modes[i].run(words[3]);
            return 0;
        }
    die("usage: first_call MODE SIDE OPERAND, from the top of the checkout; first_call.py runs every mode");
}
