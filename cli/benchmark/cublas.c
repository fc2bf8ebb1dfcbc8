// The step cublas.gemm(a, b, c, M, N, K[, LAYOUT][, batch=B][, compute=NAME]). The little of cuBLAS's interface that
// it needs is declared here, so that the build needs no more of the toolkit than cuda.h.
#include <stdlib.h>
#include <string.h>

#include "cli/benchmark/provider.h"
#include "support/agreement.h"
#include "support/toolkit.h"

enum { WORKSPACE_BYTES = 32 << 20, DEFAULT_ALGORITHM = -1 }; // cuBLAS asks for that much on Hopper
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32F_FAST_TF32 = 77 };

static const struct {
    const char *name;
    int data_type;
} TYPES[] = {{"fp32", 0}, {"fp64", 1}, {"fp16", 2}, {"bf16", 14}};

typedef struct Cublas {
    int (*create)(void **handle);
    int (*version)(void *handle, int *version);
    int (*set_stream)(void *handle, void *stream);
    int (*set_workspace)(void *handle, void *workspace, size_t bytes);
    const char *(*status_text)(int status);
    int (*gemm)(void *handle, int transposes_a, int transposes_b, int m, int n, int k, const void *alpha, const void *a,
                int a_type, int lda, const void *b, int b_type, int ldb, const void *beta, void *c, int c_type, int ldc,
                int compute_type, int algorithm);
    int (*batched_gemm)(void *handle, int transposes_a, int transposes_b, int m, int n, int k, const void *alpha,
                        const void *a, int a_type, int lda, long long a_step, const void *b, int b_type, int ldb,
                        long long b_step, const void *beta, void *c, int c_type, int ldc, long long c_step, int batch,
                        int compute_type, int algorithm);
    void *handle, *workspace, *stream;
    bool is_missing;
} Cublas;

// One handle serves the process: making one takes a tenth of a second.
static Cublas cublas;

typedef struct Matrix {
    void *address;
    int data_type;
    bool is_transposed;
} Matrix;

typedef struct Gemm {
    Matrix a, b, c;
    int m, n, k, batch, compute_type;
} Gemm;

bool names_cublas(const StepText *text) {
    return strncmp(text->callee, "cublas.", strlen("cublas.")) == 0 && !names_precompiled(text);
}

static tilec_error *error_of(int status) {
    return status ? tilec_error_create(TILEC_UNAVAILABLE, cublas.status_text(status)) : NULL;
}

// Setting the stream also takes the workspace away.
static int use_stream(void *stream) {
    cublas.stream = stream;
    int status = cublas.set_stream(cublas.handle, stream);
    return status ? status : cublas.set_workspace(cublas.handle, cublas.workspace, WORKSPACE_BYTES);
}

// cuBLAS's runtime takes the first GPU's primary context, as the command does.
static void open_cublas(Job *job, tilec_device *device) {
    const ToolkitCall calls[] = {{"cublasCreate_v2", (void *)&cublas.create},
                                 {"cublasGetVersion_v2", (void *)&cublas.version},
                                 {"cublasSetStream_v2", (void *)&cublas.set_stream},
                                 {"cublasSetWorkspace_v2", (void *)&cublas.set_workspace},
                                 {"cublasGetStatusString", (void *)&cublas.status_text},
                                 {"cublasGemmEx", (void *)&cublas.gemm},
                                 {"cublasGemmStridedBatchedEx", (void *)&cublas.batched_gemm}};
    if (tilec_device_describe(device)->kind != TILEC_DEVICE_CUDA)
        job_fail(job, STATUS_UNAVAILABLE, "cuBLAS needs a GPU");
    if (cublas.workspace)
        return;
    int driver_version = tilec_device_describe(device)->driver_version;
    cublas.is_missing = cublas.is_missing || !toolkit_load("cublas", driver_version, calls, COUNT_OF(calls));
    if (cublas.is_missing)
        job_fail(job, STATUS_UNAVAILABLE, TOOLKIT_MISSING("cublas"));
    require(job, error_of(cublas.create(&cublas.handle)));
    require(job, tilec_buffer_allocate(device, WORKSPACE_BYTES, &cublas.workspace));
    require(job, error_of(use_stream(NULL)));
}

// cuBLAS is column-major, and so sees each matrix transposed: it computes c.T = b.T @ a.T.
static tilec_error *queue_gemm(void *data, void *stream) {
    static const float singles[] = {1, 0};
    static const double doubles[] = {1, 0};
    const Gemm *gemm = data;
    const Matrix *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
    int m = gemm->m, n = gemm->n, k = gemm->k, lda = a->is_transposed ? m : k, ldb = b->is_transposed ? k : n;
    bool is_double = gemm->compute_type == COMPUTE_64F;
    const void *one = is_double ? (const void *)doubles : singles;
    const void *zero = is_double ? (const void *)(doubles + 1) : singles + 1;
    int status = stream == cublas.stream ? 0 : use_stream(stream);
    if (status)
        return error_of(status);
    if (gemm->batch == 1)
        return error_of(cublas.gemm(cublas.handle, b->is_transposed, a->is_transposed, n, m, k, one, b->address,
                                    b->data_type, ldb, a->address, a->data_type, lda, zero, c->address, c->data_type, n,
                                    gemm->compute_type, DEFAULT_ALGORITHM));
    return error_of(cublas.batched_gemm(cublas.handle, b->is_transposed, a->is_transposed, n, m, k, one, b->address,
                                        b->data_type, ldb, (long long)k * n, a->address, a->data_type, lda,
                                        (long long)m * k, zero, c->address, c->data_type, n, (long long)m * n,
                                        gemm->batch, gemm->compute_type, DEFAULT_ALGORITHM));
}

static Matrix read_matrix(Contest *contest, Step *step, const StepText *text, int position, __int128 elements) {
    Job *job = contest->job;
    Setting setting = text->settings.items[position];
    Value value = step_value(contest, text, setting);
    if (value.kind != VALUE_BUFFER || (__int128)value.buffer->count < elements)
        job_fail(job, STATUS_USAGE, "in %s: %s must be a buffer of at least %.0f elements", text->callee, setting.text,
                 (double)elements);
    PUSH(job, step->touches, ((Touch){value.buffer, position == 2 ? TILEC_MAY_WRITE : TILEC_MAY_READ, 0}));
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, value.buffer->type->name) == 0)
            return (Matrix){execution_place(contest->subject, setting.text, value.buffer), TYPES[i].data_type, false};
    job_fail(job, STATUS_UNAVAILABLE, "%s takes fp16, bf16, fp32 and fp64, and %s is %s", text->callee, setting.text,
             value.buffer->type->name);
}

// Gives the number of arguments that have no name.
static int check_form(Job *job, const StepText *text) {
    static const char *const keywords[] = {"batch", "compute", NULL};
    int positional = 0;
    while (positional < text->settings.count && !text->settings.items[positional].name)
        positional++;
    if (strcmp(text->callee, "cublas.gemm") != 0 || positional < 6 || positional > 7)
        job_fail(job, STATUS_USAGE, "write cublas.gemm(a,b,c,M,N,K[,NN|NT|TN|TT][,batch=B][,compute=tf32|fp32])");
    for (const Setting *at = text->settings.items + positional; at < text->settings.items + text->settings.count; at++)
        word_choice(job, "a keyword of cublas.gemm", at->name ? at->name : at->text, keywords);
    return positional;
}

// As in the kernel language, fp32 products are tf32 unless the user says otherwise. cuBLAS obeys the variable whatever
// it is asked for.
static const char *choose_compute_type(Contest *contest, Gemm *gemm, const StepText *text) {
    static const char *const precisions[] = {"tf32", "fp32", NULL};
    const char *given = settings_find(&text->settings, "compute"), *override = getenv("NVIDIA_TF32_OVERRIDE");
    bool allows_tf32 = !given || word_choice(contest->job, "compute", given, precisions) == 0;
    bool is_single = gemm->a.data_type == TYPES[0].data_type, is_double = gemm->a.data_type == TYPES[1].data_type;
    if (given && !is_single)
        say_once(contest->session, "note: compute= of cublas.gemm has no effect, since the matrices are not fp32");
    gemm->compute_type = is_double ? COMPUTE_64F : COMPUTE_32F;
    if (!is_single || !allows_tf32)
        return is_double ? "CUBLAS_COMPUTE_64F" : "CUBLAS_COMPUTE_32F";
    if (override && strcmp(override, "0") == 0)
        return "CUBLAS_COMPUTE_32F, since NVIDIA_TF32_OVERRIDE=0 turns tf32 off";
    gemm->compute_type = COMPUTE_32F_FAST_TF32;
    return "CUBLAS_COMPUTE_32F_FAST_TF32";
}

Step cublas_step(Contest *contest, const StepText *text) {
    static const char *const layouts[] = {"NN", "NT", "TN", "TT", NULL};
    Job *job = contest->job;
    const Setting *settings = text->settings.items;
    int layout = check_form(job, text) == 7 ? word_choice(job, "cublas.gemm's layout", settings[6].text, layouts) : 0;
    const char *batch = settings_find(&text->settings, "batch");
    Gemm *gemm = NEW(job, Gemm);
    gemm->m = (int)step_integer(contest, text, settings[3], 1, INT32_MAX);
    gemm->n = (int)step_integer(contest, text, settings[4], 1, INT32_MAX);
    gemm->k = (int)step_integer(contest, text, settings[5], 1, INT32_MAX);
    gemm->batch = batch ? (int)step_integer(contest, text, (Setting){"batch", batch}, 1, INT32_MAX) : 1;
    Step step = {.queue = queue_gemm, .data = gemm, .is_opaque = true};
    gemm->a = read_matrix(contest, &step, text, 0, (__int128)gemm->batch * gemm->m * gemm->k);
    gemm->b = read_matrix(contest, &step, text, 1, (__int128)gemm->batch * gemm->k * gemm->n);
    gemm->c = read_matrix(contest, &step, text, 2, (__int128)gemm->batch * gemm->m * gemm->n);
    gemm->a.is_transposed = layouts[layout][0] == 'T';
    gemm->b.is_transposed = layouts[layout][1] == 'T';
    const char *compute_type = choose_compute_type(contest, gemm, text);
    if (gemm->compute_type == COMPUTE_32F_FAST_TF32)
        step.touches.items[2].leeway = leeway_of_format(FLOAT_TF32);
    open_cublas(job, contest->subject->device);
    int version = 0;
    require(job, error_of(cublas.version(cublas.handle, &version)));
    step.note =
        job_format(job, "cuBLAS %d.%d.%d, %s", version / 10000, version / 100 % 100, version % 100, compute_type);
    return step;
}
