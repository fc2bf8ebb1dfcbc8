#include "test/host/host.h"

#include <ftw.h>
#include <pthread.h>
#include <unistd.h>

void expect_outcome(tilec_error *error, tilec_status status, const char *words, const char *file, int line) {
    if (tilec_error_status(error) != status || !strstr(tilec_error_message(error), words))
        fail_msg("%s:%d: expected status %d with \"%s\", but got %d: %s", file, line, status, words,
                 tilec_error_status(error), tilec_error_message(error));
    tilec_error_free(error);
}

static void take_log(void *data, tilec_log_level level, const char *message) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Host *host = data;
    if (level != TILEC_LOG_DETAIL)
        return;
    host->compiles += strstr(message, "compiling ") == message;
    pthread_mutex_lock(&lock);
    snprintf(host->last_detail, sizeof host->last_detail, "%s", message);
    pthread_mutex_unlock(&lock);
}

tilec_error *host_open(Host *host, tilec_device_kind kind, tilec_context_options options) {
    *host = (Host){0};
    options.size = sizeof options;
    options.disabled_caches |= options.cache_folder ? 0 : TILEC_CACHE_DISK;
    options.host = host;
    options.log = take_log;
    tilec_error *error = tilec_context_create(&options, &host->context);
    error = error ? error : tilec_device_open(host->context, kind, 0, &host->device);
    return error ? error : tilec_module_load(host->context, "kernels.tile", NULL, &host->module);
}

void host_close(Host *host) {
    tilec_module_release(host->module);
    tilec_context_destroy(host->context);
}

tilec_kernel *host_kernel(const Host *host, const char *name) {
    tilec_kernel *kernel = NULL;
    OK(tilec_module_kernel(host->module, name ? name : "step_plain", &kernel));
    return kernel;
}

tilec_request step_request(const Host *host, Step step, void *buffer, tilec_arg args[3]) {
    uintptr_t start = (uintptr_t)buffer + (size_t)step.skipped * sizeof(int32_t);
    args[0] = tilec_buffer(TILEC_I32, (void *)start, (size_t)step.n * sizeof(int32_t));
    args[1] = tilec_int(step.n);
    args[2] = tilec_int(step.step);
    return (tilec_request){.size = sizeof(tilec_request),
                           .device = host->device,
                           .args = args,
                           .arg_count = 3,
                           .num_warps = step.num_warps,
                           .flags = step.flags};
}

tilec_error *step_compile(const Host *host, Step step, tilec_variant **variant) {
    tilec_arg args[3];
    tilec_request request = step_request(host, step, NULL, args);
    return tilec_compile(host_kernel(host, step.kernel), &request, variant);
}

tilec_grid step_grid(Step step) {
    return (tilec_grid){(step.n + STEP_BLOCK - 1) / STEP_BLOCK, 1, 1};
}

static tilec_error *upload(const Host *host, const void *values, size_t bytes, void **buffer) {
    tilec_error *error = tilec_buffer_allocate(host->device, bytes, buffer);
    return error ? error : tilec_buffer_write(host->device, *buffer, values, bytes);
}

tilec_error *step_prepare(const Host *host, void **buffer) {
    int32_t values[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++)
        values[i] = 3 * i;
    return upload(host, values, sizeof values, buffer);
}

tilec_error *step_verify(const Host *host, Step step, int times, void *buffer) {
    int32_t values[MOST_ELEMENTS];
    tilec_error *error = tilec_buffer_read(host->device, buffer, values, sizeof values);
    for (int i = 0; !error && i < MOST_ELEMENTS; i++)
        if (values[i] != 3 * i + (i >= step.skipped && i < step.skipped + step.n ? times * step.step : 0))
            error = tilec_error_create(TILEC_INTERNAL, "a wrong result");
    return error;
}

tilec_error *step_run(const Host *host, Step step) {
    void *buffer = NULL;
    tilec_error *error = step_prepare(host, &buffer);
    tilec_arg args[3];
    tilec_request request = step_request(host, step, buffer, args);
    if (!error)
        error = step.pinned ? tilec_variant_launch(step.pinned, args, 3, step_grid(step), NULL)
                            : tilec_launch(host_kernel(host, step.kernel), &request, step_grid(step), NULL);
    error = error ? error : step_verify(host, step, 1, buffer);
    tilec_buffer_free(host->device, buffer);
    return error;
}

enum { SIDE = 64, ROOM = 128 * SIDE };

static int small_integer(int index) {
    return index * 7 % 11 % 3;
}

tilec_error *product_run(const Host *host, int depth, int a_row, unsigned flags) {
    static const uint16_t as_fp16[] = {0x0000, 0x3C00, 0x4000};
    uint16_t halves[ROOM];
    float result[SIDE * SIDE] = {0};
    for (int i = 0; i < ROOM; i++)
        halves[i] = as_fp16[small_integer(i)];
    void *operand = NULL, *c = NULL;
    tilec_error *error = upload(host, halves, sizeof halves, &operand);
    error = error ? error : upload(host, result, sizeof result, &c);
    tilec_arg both = tilec_buffer(TILEC_FP16, operand, sizeof halves);
    tilec_arg args[] = {both, both, tilec_buffer(TILEC_FP32, c, sizeof result), tilec_int(depth), tilec_int(a_row)};
    tilec_request request = {
        .size = sizeof request, .device = host->device, .args = args, .arg_count = 5, .flags = flags};
    error = error ? error : tilec_launch(host_kernel(host, "product"), &request, (tilec_grid){1, 1, 1}, NULL);
    error = error ? error : tilec_buffer_read(host->device, c, result, sizeof result);
    for (int i = 0; !error && i < SIDE * SIDE; i++) {
        int sum = 0;
        for (int k = 0; k < depth; k++)
            sum += small_integer(i / SIDE * a_row + k) * small_integer(k * SIDE + i % SIDE);
        if (result[i] != (float)sum)
            error = tilec_error_create(TILEC_INTERNAL, "a wrong product");
    }
    tilec_buffer_free(host->device, operand);
    tilec_buffer_free(host->device, c);
    return error;
}

static char scratch[] = "/tmp/tilec-test-XXXXXX";

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path) {
    nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void) {
    remove_tree(scratch);
}

const char *scratch_path(const char *name) {
    static char paths[8][256];
    static unsigned used;
    if (!used) {
        assert_non_null(mkdtemp(scratch));
        atexit(remove_scratch);
    }
    char *path = paths[used++ % 8];
    snprintf(path, sizeof *paths, "%s/%s", scratch, name);
    return path;
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        fail_msg("cannot write %s", path);
}

int count_from_environment(const char *name, int usual) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}
