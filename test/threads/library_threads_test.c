// Eight threads on one context: compiling, launching, warming up and clearing caches.
#include "test/host/host.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 12 };

typedef struct Worker {
    Host *shared;
    pthread_barrier_t *start;
    int number;
    tilec_error *error;
} Worker;

static void run_workers(Host *host, void *(*body)(void *)) {
    pthread_barrier_t start;
    pthread_t threads[THREADS];
    Worker workers[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){host, &start, i, NULL};
        assert_int_equal(pthread_create(&threads[i], NULL, body, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        OK(workers[i].error);
    pthread_barrier_destroy(&start);
}

static void *ask_for_one_variant(void *data) {
    Worker *worker = data;
    pthread_barrier_wait(worker->start);
    worker->error = product_run(worker->shared, 16 * (1 + worker->number), 128, 0);
    return NULL;
}

static void threads_share_one_compile(void **state) {
    (void)state;
    Host host;
    OK(host_open(&host, TILEC_DEVICE_CUDA, (tilec_context_options){0}));
    run_workers(&host, ask_for_one_variant);
    assert_int_equal(host.compiles, 2); // of the configuration that is too large, and of the one that fits
    host_close(&host);
}

static tilec_error *inspect(const Host *host, Step step) {
    const char *text = NULL;
    char *suite = NULL;
    tilec_error *error = step_compile(host, step, &step.pinned);
    error = error ? error : tilec_variant_stage(step.pinned, TILEC_STAGE_LAYOUTS, &text, NULL);
    error = error ? error : tilec_cache_clear(host->context, TILEC_CACHE_MEMORY);
    error = error ? error : step_run(host, step);
    error = error ? error : tilec_suite_export(host->context, &suite);
    tilec_warmup *warmup = NULL;
    error = error ? error : tilec_warmup_start_suite(host->context, host->device, suite, &host->module, 1, &warmup);
    error = error ? error : tilec_warmup_finish(warmup);
    tilec_free(suite);
    tilec_variant_release(step.pinned);
    return error;
}

static tilec_error *run_if_ready(const Host *host, Step step) {
    step.flags = TILEC_NO_COMPILE;
    tilec_error *error = step_run(host, step);
    if (tilec_error_status(error) != TILEC_NOT_READY)
        return error;
    tilec_error_free(error);
    return tilec_kernel_specialise_on(host_kernel(host, step.kernel), "step", (unsigned)step.n % 4);
}

static void *do_a_bit_of_everything(void *data) {
    Worker *worker = data;
    Host host = {.context = worker->shared->context, .module = worker->shared->module};
    pthread_barrier_wait(worker->start);
    tilec_error *error = tilec_device_open(host.context, TILEC_DEVICE_CUDA + worker->number % 3, 0, &host.device);
    for (int i = worker->number; !error && i < worker->number + ROUNDS; i++) {
        Step step = {i % 2 ? "step_guessed" : NULL, .n = 63 + i % 3, .step = 2 + i};
        error = step_run(&host, step);
        if (!error)
            error = i % 4 == 0   ? tilec_cache_clear(host.context, 1U << i % 3)
                    : i % 4 == 1 ? inspect(&host, step)
                    : i % 4 == 2 ? run_if_ready(&host, step)
                                 : tilec_device_synchronize(host.device);
    }
    worker->error = error;
    return NULL;
}

static void every_call_is_safe_beside_every_other(void **state) {
    (void)state;
    Host host;
    OK(host_open(&host, TILEC_DEVICE_SIM,
                 (tilec_context_options){.cache_folder = scratch_path("cache"), .memory_cache_bytes = 200 << 10}));
    run_workers(&host, do_a_bit_of_everything);
    host_close(&host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_one_compile),
        cmocka_unit_test(every_call_is_safe_beside_every_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
