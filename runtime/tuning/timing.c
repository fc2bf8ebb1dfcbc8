// Benchmarks a host's work: estimates its length, warms up, then takes samples under the timer that was chosen.
#include "runtime/tuning/timing.h"

#include <math.h>
#include <stdlib.h>

#include "support/agreement.h"
#include "support/phases.h"

enum { FLUSH_BYTES = 256 << 20, ESTIMATE_ROUNDS = 5, MAX_ROUNDS = 100000 };

static const double DEFAULT_WARMUP_MS = 25, DEFAULT_REPEAT_MS = 100;

// An estimate must include flushes and copies, which not every timer sees.
static const tilec_timer ESTIMATING_TIMERS[] = {[TILEC_TIMER_EVENTS] = TILEC_TIMER_EVENTS,
                                                [TILEC_TIMER_WALL] = TILEC_TIMER_WALL,
                                                [TILEC_TIMER_GRAPH] = TILEC_TIMER_EVENTS,
                                                [TILEC_TIMER_CUPTI] = TILEC_TIMER_WALL};

tilec_error *bench_start(Bench *bench, tilec_device *device, const tilec_timing_options *options, bool takes_times) {
    *bench = (Bench){.device = device};
    tilec_timing_options *own = &bench->options;
    tilec_error *error = read_options(own, sizeof *own, options, "tilec_timing_options");
    if (error)
        return error;
    if ((unsigned)own->timer > TILEC_TIMER_HOST)
        return error_format(TILEC_USAGE, "%d is no tilec_timer", (int)own->timer);
    if ((own->timer == TILEC_TIMER_HOST) != (own->measure != NULL))
        return error_format(TILEC_USAGE, "TILEC_TIMER_HOST and `measure` go together");
    if (!device)
        return error_format(TILEC_USAGE, "timing needs a device");
    if (takes_times && !device->methods->timers && !own->measure)
        return error_format(TILEC_UNAVAILABLE, "cannot time without a GPU: the device is the %s", device->info.name);
    for (int i = 0; i < own->restored_count; i++)
        if (!own->restored || own->restored[i].kind != TILEC_ARG_BUFFER || !own->restored[i].size)
            return error_format(TILEC_USAGE, "member %d of `restored` is no buffer with a size", i);
    own->warmup_ms = own->warmup_ms > 0 ? own->warmup_ms : DEFAULT_WARMUP_MS;
    own->repeat_ms = own->repeat_ms > 0 ? own->repeat_ms : DEFAULT_REPEAT_MS;
    own->keep_l2 |= own->timer == TILEC_TIMER_GRAPH || !device->methods->timers || !takes_times;
    return NULL;
}

void bench_require(Job *job, Bench *bench, tilec_error *error) {
    if (!error)
        return;
    if (bench->failure)
        tilec_error_free(error);
    else
        bench->failure = error;
    job_fail(job, STATUS_INVALID, "the timed work failed");
}

tilec_error *bench_finish(Bench *bench, tilec_error *error) {
    if (!bench->failure)
        return error;
    tilec_error_free(error);
    return bench->failure;
}

static void copy(Job *job, const Bench *bench, void *to, const void *from, size_t bytes) {
    memory_of(bench->device)->queue_copy(job, to, from, bytes, bench->options.stream);
}

static void poison(Job *job, const Bench *bench, const SavedBuffer *buffer) {
    memory_of(bench->device)->queue_fill(job, buffer->address, POISON_BYTE, buffer->bytes, bench->options.stream);
}

static void wait_for_stream(Job *job, const Bench *bench) {
    memory_of(bench->device)->wait_for_stream(job, bench->options.stream);
}

bool bench_is_capturing(Job *job, const Bench *bench) {
    return memory_of(bench->device)->is_capturing(job, bench->options.stream);
}

// A host's hooks may copy the same buffer, and need room besides.
bool bench_has_room(Job *job, const Bench *bench, size_t bytes) {
    return bytes <= memory_of(bench->device)->free_bytes(job) / 3;
}

void bench_save(Job *job, Bench *bench, SavedBuffer buffer) {
    PUSH(job, bench->saved, ((SavedBuffer){.is_on_host = buffer.is_on_host}));
    SavedBuffer *saved = &bench->saved.items[bench->saved.count - 1];
    if (buffer.is_on_host) {
        saved->copy = heap_allocate(job, buffer.bytes);
        wait_for_stream(job, bench);
        bench_require(job, bench, tilec_buffer_read(bench->device, buffer.address, saved->copy, buffer.bytes));
    } else {
        bench_require(job, bench, tilec_buffer_allocate(bench->device, buffer.bytes, &saved->copy));
        copy(job, bench, saved->copy, buffer.address, buffer.bytes);
    }
    buffer.copy = saved->copy;
    *saved = buffer; // only now is there something to put back
}

static void restore(Job *job, const Bench *bench, bool only_read) {
    for (int i = 0; i < bench->saved.count; i++) {
        const SavedBuffer *saved = &bench->saved.items[i];
        if (saved->bytes && !saved->is_on_host && (saved->is_read || !only_read))
            copy(job, bench, saved->address, saved->copy, saved->bytes);
    }
}

static bool repeats_freely(const Bench *bench) {
    for (int i = 0; i < bench->saved.count; i++)
        if (bench->saved.items[i].is_read)
            return false;
    return true;
}

static void restore_all(Job *job, void *data) {
    Bench *bench = data;
    restore(job, bench, false);
    if (bench->saved.count)
        wait_for_stream(job, bench);
    for (int i = 0; i < bench->saved.count; i++) {
        const SavedBuffer *saved = &bench->saved.items[i];
        if (saved->bytes && saved->is_on_host)
            bench_require(job, bench, tilec_buffer_write(bench->device, saved->address, saved->copy, saved->bytes));
    }
}

static void free_copies(const Bench *bench) {
    tilec_buffer_free(bench->device, bench->flush_buffer);
    for (int i = 0; i < bench->saved.count; i++) {
        const SavedBuffer *saved = &bench->saved.items[i];
        if (saved->is_on_host)
            free(saved->copy);
        else
            tilec_buffer_free(bench->device, saved->copy);
    }
}

typedef struct Holding {
    Bench *bench;
    void (*body)(Job *job, void *data);
    void *data;
} Holding;

static void set_up_and_run(Job *job, void *data) {
    const Holding *holding = data;
    Bench *bench = holding->bench;
    bool flushes = !bench->options.keep_l2 && !bench_is_capturing(job, bench);
    if (flushes && (!bench->is_thrifty || bench_has_room(job, bench, FLUSH_BYTES)))
        bench_require(job, bench, tilec_buffer_allocate(bench->device, FLUSH_BYTES, &bench->flush_buffer));
    holding->body(job, holding->data);
}

// Under the device's `run`, since outside that a free spoils any graph that another thread is capturing.
static void run_and_restore(Job *job, void *data) {
    Bench *bench = ((Holding *)data)->bench;
    Status status = job_run(job, set_up_and_run, data);
    if (status == STATUS_OK)
        status = job_run(job, restore_all, bench);
    else
        tilec_error_free(call(restore_all, bench)); // the first failure is the one to tell
    free_copies(bench);
    if (status != STATUS_OK)
        job_fail_again(job);
}

static void run_in_context(Job *job, void *data) {
    tilec_device *device = ((Holding *)data)->bench->device;
    memory_of(device)->run(job, device, run_and_restore, data);
}

void bench_hold(Job *job, Bench *bench, void (*body)(Job *job, void *data), void *data) {
    pthread_mutex_lock(&bench->device->timing_lock);
    Status status = job_run(job, run_in_context, &(Holding){bench, body, data});
    pthread_mutex_unlock(&bench->device->timing_lock);
    if (status != STATUS_OK)
        job_fail_again(job);
}

void bench_reset(Job *job, const Bench *bench, bool poisons) {
    for (int i = 0; poisons && i < bench->saved.count; i++)
        if (!bench->saved.items[i].is_read)
            poison(job, bench, &bench->saved.items[i]);
    restore(job, bench, poisons);
}

tilec_error *bench_run_once(Job *job, const Bench *bench, Subject subject) {
    tilec_error *error = subject.work(subject.data, bench->options.stream);
    if (!error)
        wait_for_stream(job, bench);
    return error;
}

typedef struct Run {
    Bench *bench;
    Subject subject;
} Run;

static void queue_subject(Job *job, void *data, void *stream) {
    const Run *run = data;
    bench_require(job, run->bench, run->subject.work(run->subject.data, stream));
}

// The flush comes last, so that what was put back is not in the cache.
static void prepare_round(Job *job, void *data, void *stream) {
    const Bench *bench = data;
    restore(job, bench, true);
    if (bench->flush_buffer)
        bench->device->methods->timers->queue_flush(job, bench->flush_buffer, FLUSH_BYTES, stream);
}

static void queue_estimate_rounds(Job *job, void *data, void *stream) {
    const Run *run = data;
    uint64_t start = clock_nanoseconds();
    for (int i = 0; i < ESTIMATE_ROUNDS; i++) {
        prepare_round(job, run->bench, stream);
        queue_subject(job, data, stream);
    }
    run->bench->queueing_ms = (double)(clock_nanoseconds() - start) / 1e6 / ESTIMATE_ROUNDS;
}

static double *time_rounds(Job *job, Bench *bench, tilec_timer timer, Work timed, int count) {
    Rounds rounds = {bench->options.stream, {prepare_round, bench},        timed,
                     repeats_freely(bench), NEW_ARRAY(job, double, count), count};
    bench->device->methods->timers->time(job, timer, &rounds);
    return rounds.samples;
}

double *bench_sample(Job *job, Bench *bench, Subject subject, int count) {
    const tilec_timing_options *options = &bench->options;
    if (!options->measure)
        return time_rounds(job, bench, options->timer, (Work){queue_subject, &(Run){bench, subject}}, count);
    double *samples = NEW_ARRAY(job, double, count);
    for (int i = 0; i < count; i++) {
        prepare_round(job, bench, options->stream);
        bench_require(
            job, bench,
            options->measure(options->host, subject.name, subject.work, subject.data, options->stream, &samples[i]));
        if (!isfinite(samples[i]) || samples[i] < 0)
            job_fail(job, STATUS_USAGE, "the host's timer gave %g ms", samples[i]);
    }
    return samples;
}

double bench_estimate(Job *job, Bench *bench, Subject subject) {
    tilec_timer timer = bench->options.timer;
    if (timer == TILEC_TIMER_HOST) {
        uint64_t start = clock_nanoseconds();
        double measured = *bench_sample(job, bench, subject, 1);
        wait_for_stream(job, bench);
        return fmax(measured, (double)(clock_nanoseconds() - start) / 1e6);
    }
    Work rounds = {queue_estimate_rounds, &(Run){bench, subject}};
    double each = *time_rounds(job, bench, ESTIMATING_TIMERS[timer], rounds, 1) / ESTIMATE_ROUNDS;
    return timer == TILEC_TIMER_GRAPH && repeats_freely(bench) ? each * GRAPH_REPETITIONS : each;
}

int rounds_within(double milliseconds, double estimate) {
    double rounds = milliseconds / estimate;
    return rounds < 1 ? 1 : rounds < MAX_ROUNDS ? (int)rounds : MAX_ROUNDS;
}

static void run_unmeasured(Job *job, Bench *bench, Subject subject, int count) {
    for (int i = 0; i < count; i++) {
        restore(job, bench, true);
        queue_subject(job, &(Run){bench, subject}, bench->options.stream);
    }
}

void bench_warm_up(Job *job, Bench *bench, Subject subject, double estimate) {
    bool is_batched = bench->options.timer == TILEC_TIMER_GRAPH && repeats_freely(bench);
    run_unmeasured(job, bench, subject,
                   rounds_within(bench->options.warmup_ms, is_batched ? estimate / GRAPH_REPETITIONS : estimate));
}

typedef struct Timing {
    Bench bench;
    Subject subject;
    const double *samples;
    int count;
    double **result;
} Timing;

static void save_restored(Job *job, Bench *bench) {
    for (int i = 0; i < bench->options.restored_count; i++) {
        const tilec_arg *buffer = &bench->options.restored[i];
        bench_save(job, bench, (SavedBuffer){(void *)buffer->as.address, .bytes = buffer->size, .is_read = true});
    }
}

// A host that queues a round in under half the time that it runs for stays ahead by itself.
static void give_head_start(Job *job, const Bench *bench, double estimate, int rounds) {
    const double events_ms = 0.02; // that the host spends on each round's events
    double each = bench->queueing_ms + events_ms;
    if (bench->options.timer == TILEC_TIMER_EVENTS && 2 * each > estimate)
        bench->device->methods->timers->queue_pause(job, each * rounds, bench->options.stream);
}

static void take_samples(Job *job, void *data) {
    Timing *timing = data;
    Bench *bench = &timing->bench;
    if (bench_is_capturing(job, bench))
        job_fail(job, STATUS_USAGE, "nothing can be timed on a stream that is capturing a graph");
    save_restored(job, bench);
    run_unmeasured(job, bench, timing->subject, 1); // which may compile
    double estimate = bench_estimate(job, bench, timing->subject);
    bench_warm_up(job, bench, timing->subject, estimate);
    timing->count = rounds_within(bench->options.repeat_ms, estimate);
    if (bench->options.gives_head_start)
        give_head_start(job, bench, estimate, timing->count);
    timing->samples = bench_sample(job, bench, timing->subject, timing->count);
}

static void time_work(Job *job, void *data) {
    Timing *timing = data;
    bench_hold(job, &timing->bench, take_samples, timing);
    *timing->result = (double *)heap_copy(job, timing->samples, (size_t)timing->count * sizeof *timing->samples);
}

tilec_error *tilec_time(tilec_device *device, tilec_work *work, void *data, const tilec_timing_options *options,
                        double **samples_ms, int *sample_count) {
    *samples_ms = NULL;
    Timing timing = {.subject = {work, data, NULL}, .result = samples_ms};
    tilec_error *error = bench_start(&timing.bench, device, options, true);
    error = error ? error : bench_finish(&timing.bench, call(time_work, &timing));
    *sample_count = error ? 0 : timing.count;
    return error;
}
