// Benchmarks a host's work on a GPU: estimates its length, warms up, then takes samples with a cold L2 cache.
#include "runtime/cuda/event_timer.h"
#include "runtime/device.h"

enum { FLUSH_BYTES = 256 << 20, ESTIMATE_ROUNDS = 5, MAX_ROUNDS = 100000 };

static const double DEFAULT_WARMUP_MS = 25, DEFAULT_REPEAT_MS = 100;

typedef void Timer(Job *job, Gpu *gpu, CUstream stream, Work prepare, Work timed, double *samples, int count);

static Timer *const TIMERS[] = {[TILEC_TIMER_EVENTS] = time_by_events};

typedef struct Timing {
    Gpu *gpu;
    tilec_timing_options options;
    tilec_error *(*run)(void *host);
    void *host;
    tilec_error *host_error;
    void *flush_buffer; // null where the cache is kept
    double *samples;
    int count;
} Timing;

static void run_host(Job *job, void *data) {
    Timing *timing = data;
    timing->host_error = timing->run(timing->host);
    if (timing->host_error)
        job_fail(job, STATUS_INVALID, "the timed work failed");
}

static void flush_l2(Job *job, void *data) {
    const Timing *timing = data;
    if (timing->flush_buffer)
        driver_check(job, DRIVER(timing->gpu->driver, MemsetD32Async, (uintptr_t)timing->flush_buffer, 0,
                                 FLUSH_BYTES / sizeof(uint32_t), timing->options.stream));
}

static void run_estimate_rounds(Job *job, void *timing) {
    for (int i = 0; i < ESTIMATE_ROUNDS; i++) {
        flush_l2(job, timing);
        run_host(job, timing);
    }
}

static int rounds_within(double milliseconds, double each) {
    double rounds = milliseconds / each;
    return rounds < 1 ? 1 : rounds < MAX_ROUNDS ? (int)rounds : MAX_ROUNDS;
}

static void take_samples(Job *job, void *data) {
    Timing *timing = data;
    const tilec_timing_options *options = &timing->options;
    Timer *timer = TIMERS[options->timer];
    Work flush = {flush_l2, timing}, work = {run_host, timing};
    run_host(job, timing); // which may compile
    double estimate = 0;
    timer(job, timing->gpu, options->stream, flush, (Work){run_estimate_rounds, timing}, &estimate, 1);
    estimate /= ESTIMATE_ROUNDS;

    for (int i = rounds_within(options->warmup_ms > 0 ? options->warmup_ms : DEFAULT_WARMUP_MS, estimate); i > 0; i--)
        run_host(job, timing);
    int count = rounds_within(options->repeat_ms > 0 ? options->repeat_ms : DEFAULT_REPEAT_MS, estimate);
    double *samples = NEW_ARRAY(job, double, count);
    timer(job, timing->gpu, options->stream, flush, work, samples, count);
    timing->samples = (double *)heap_copy(job, samples, (size_t)count * sizeof *samples);
    timing->count = count;
}

static void time_work(Job *job, void *data) {
    Timing *timing = data;
    if (!timing->options.keep_l2)
        driver_check(job, gpu_allocate(timing->gpu, FLUSH_BYTES, &timing->flush_buffer));
    gpu_run(job, timing->gpu, take_samples, timing);
}

tilec_error *tilec_time(tilec_device *device, tilec_error *(*run)(void *host), void *host,
                        const tilec_timing_options *options, double **samples_ms, int *sample_count) {
    *samples_ms = NULL;
    *sample_count = 0;
    Timing timing = {.gpu = device->gpu, .run = run, .host = host};
    tilec_error *error = read_options(&timing.options, sizeof timing.options, options, "tilec_timing_options");
    if (error)
        return error;
    if ((unsigned)timing.options.timer >= COUNT_OF(TIMERS))
        return error_format(TILEC_USAGE, "%d is no tilec_timer", (int)timing.options.timer);
    if (!device->gpu)
        return error_format(TILEC_UNAVAILABLE, "timing needs a GPU, and the device is the %s", device->info.name);
    error = call(time_work, &timing);
    if (timing.flush_buffer)
        gpu_free(timing.gpu, timing.flush_buffer);
    if (timing.host_error)
        tilec_error_free(error);
    *samples_ms = timing.samples;
    *sample_count = timing.count;
    return timing.host_error ? timing.host_error : error;
}
