// Serves requests on several threads, none of which ever waits for a compile. Variants warm up in the background; until
// the best one for a request is ready it takes a more general one, or is told "not ready" and works on the CPU.
// Usage: server examples/add.tile
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilec.h>

enum { WORKERS = 4, REQUESTS = 100, MOST = 1024, BLOCK = 256, PARAMETERS = 5 };

typedef struct Worker {
    pthread_t thread;
    tilec_device *device;
    tilec_kernel *kernel;
    void *buffer;
    int launched, wrong;
} Worker;

static void check(tilec_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", tilec_error_message(error));
        exit(1);
    }
}

// Doubles the values, and says whether a variant was ready to.
static bool double_on_device(const Worker *worker, float *values, int n) {
    size_t bytes = (size_t)n * sizeof *values;
    tilec_arg x = tilec_buffer(TILEC_FP32, worker->buffer, bytes);
    tilec_arg args[PARAMETERS] = {x, x, x, tilec_int(n), tilec_int(BLOCK)};
    tilec_request request = {.size = sizeof request,
                             .device = worker->device,
                             .args = args,
                             .arg_count = PARAMETERS,
                             .flags = TILEC_NO_COMPILE};
    check(tilec_buffer_write(worker->device, worker->buffer, values, bytes));
    tilec_error *error = tilec_launch(worker->kernel, &request, (tilec_grid){(n + BLOCK - 1) / BLOCK, 1, 1}, NULL);
    if (tilec_error_status(error) == TILEC_NOT_READY) {
        tilec_error_free(error);
        return false;
    }
    check(error);
    check(tilec_buffer_read(worker->device, worker->buffer, values, bytes));
    return true;
}

static void *serve(void *data) {
    Worker *worker = data;
    for (int number = 0; number < REQUESTS; number++) {
        int n = 1 + number * 37 % MOST;
        float values[MOST];
        for (int i = 0; i < n; i++)
            values[i] = (float)i;
        bool was_ready = double_on_device(worker, values, n);
        worker->launched += was_ready;
        for (int i = 0; i < n; i++) {
            values[i] *= was_ready ? 1.0F : 2.0F;
            worker->wrong += values[i] != 2.0F * (float)i;
        }
    }
    return NULL;
}

// The variant for any n comes first, then the faster one for multiples of 16.
static tilec_warmup *start_warmup(tilec_context *context, tilec_device *device, tilec_kernel *kernel) {
    tilec_arg pointer = tilec_typed(TILEC_FP32 + TILEC_POINTER, 16);
    tilec_arg any[PARAMETERS] = {pointer, pointer, pointer, tilec_typed(TILEC_I32, 1), tilec_int(BLOCK)};
    tilec_arg aligned[PARAMETERS] = {pointer, pointer, pointer, tilec_typed(TILEC_I32, 16), tilec_int(BLOCK)};
    tilec_request first = {.size = sizeof first, .device = device, .args = any, .arg_count = PARAMETERS};
    tilec_request second = first;
    second.args = aligned;
    tilec_warmup *warmup;
    check(tilec_warmup_start(context, (tilec_warmup_item[]){{kernel, &first}, {kernel, &second}}, 2, &warmup));
    return warmup;
}

static int serve_on_threads(tilec_device *device, tilec_kernel *kernel, const char *when) {
    Worker workers[WORKERS];
    int launched = 0, wrong = 0;
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (Worker){.device = device, .kernel = kernel};
        check(tilec_buffer_allocate(device, MOST * sizeof(float), &workers[i].buffer));
        if (pthread_create(&workers[i].thread, NULL, serve, &workers[i]) != 0)
            check(tilec_error_create(TILEC_NO_MEMORY, "cannot start a thread"));
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        tilec_buffer_free(device, workers[i].buffer);
        launched += workers[i].launched;
        wrong += workers[i].wrong;
    }
    printf("%s: %d of %d requests ran on the device, with %d wrong values\n", when, launched, WORKERS * REQUESTS,
           wrong);
    return wrong;
}

int main(int count, char **words) {
    if (count != 2)
        check(tilec_error_create(TILEC_USAGE, "usage: server examples/add.tile"));
    tilec_context *context;
    tilec_device *device;
    tilec_module *module;
    tilec_kernel *kernel;
    check(tilec_context_create(NULL, &context));
    check(tilec_device_open(context, TILEC_DEVICE_AUTO, 0, &device));
    check(tilec_module_load(context, words[1], NULL, &module));
    check(tilec_module_kernel(module, "add", &kernel));

    tilec_warmup *warmup = start_warmup(context, device, kernel);
    int wrong = serve_on_threads(device, kernel, "while warming up");
    check(tilec_warmup_finish(warmup));
    wrong += serve_on_threads(device, kernel, "once warm");

    // Saved to a file, this is what the next start would give to tilec_warmup_start_suite.
    char *suite;
    check(tilec_suite_export(context, &suite));
    fputs(suite, stdout);
    tilec_free(suite);
    tilec_module_release(module);
    tilec_context_destroy(context);
    return wrong != 0;
}
