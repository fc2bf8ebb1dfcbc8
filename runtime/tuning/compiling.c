// Compiles the candidates on the context's threads, and reads from each one's IR what the later stages need.
#include "runtime/base/threads.h"
#include "runtime/check/leeway.h"
#include "runtime/jit/request.h"
#include "runtime/tuning/tuning.h"
#include "support/bits.h"

enum { BATCH_GROWTH = 3 };

typedef struct Queue {
    Trial *trials;
    tilec_error **errors; // for each trial
    int count;
    atomic_int next;
} Queue;

static tilec_request request_to_compile(const Trial *trial) {
    tilec_request request = trial->request;
    request.flags |= trial->is_completed ? TILEC_COMPLETED : 0;
    return request;
}

tilec_error *trial_compile(Trial *trial) {
    tilec_request request = request_to_compile(trial);
    return tilec_compile(trial->kernel, &request, &trial->variant);
}

// The second reading is a quiet one, so that the kernel's notes are given once.
static void compile_and_analyse(Trial *trial, Reading *compiling, Reading *analysing) {
    tilec_request request = request_to_compile(trial);
    if (!trial->variant)
        job_require(compiling->job, variant_compile_through(compiling, &request, &trial->variant));
    const Code *code = trial->variant->code;
    Function *function = code_specialise_through(analysing, code);
    find_footprint(code, function, &trial->footprint);
    find_leeways(code, function, trial->leeways);
}

typedef struct Batch {
    Queue *queue;
    int current; // the trial that it has taken from the queue last
} Batch;

// Reading the file evaluates all its configurations, so one reading for each would take quadratic time. A batch shares
// its readings until they are the smaller part of its memory.
static void compile_batch(Job *job, void *data) {
    Batch *batch = data;
    Queue *queue = batch->queue;
    Trial *first = &queue->trials[batch->current];
    Reading *readings = NEW_ARRAY(job, Reading, 2);
    readings[0] = readings[1] = (Reading){.job = job, .kernel = first->kernel};
    compile_and_analyse(first, &readings[0], &readings[1]);
    size_t room = first->is_completed ? BATCH_GROWTH * job->arena.reserved : 0;
    while (job->arena.reserved < room && (batch->current = queue->next++) < queue->count)
        compile_and_analyse(&queue->trials[batch->current], &readings[0], &readings[1]);
}

static void *work(void *data) {
    Batch batch = {.queue = data};
    while ((batch.current = batch.queue->next++) < batch.queue->count) {
        tilec_error *error = call_deep(compile_batch, &batch);
        if (error)
            batch.queue->errors[batch.current] = error;
    }
    return NULL;
}

static void free_errors(void *data) {
    const Queue *queue = data;
    for (int i = 0; i < queue->count; i++)
        tilec_error_free(queue->errors[i]);
}

// The caller's thread is one of them, and so the work is done even if no other starts.
static Queue *compile_in_parallel(Tuning *tuning) {
    Job *job = tuning->job;
    Queue *queue = NEW(job, Queue);
    queue->trials = tuning->trials.items;
    queue->count = tuning->trials.count;
    queue->errors = NEW_ARRAY(job, tilec_error *, queue->count);
    job_defer(job, free_errors, queue);
    int wanted = min_int(queue->count, tuning->kernel->module->context->options.threads) - 1, started = 0;
    pthread_t *threads = NEW_ARRAY(job, pthread_t, wanted);
    while (started < wanted && thread_start(&threads[started], work, queue))
        started++;
    work(queue);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return queue;
}

// The host is shown a configuration's variant as if the decorators had completed its own request.
static tilec_variant_info describe_for_host(const Tuning *tuning, const Trial *trial) {
    tilec_variant_info info = trial->variant->info;
    if (!trial->is_completed)
        return info;
    tilec_arg *args = job_copy(tuning->job, info.args, (size_t)trial->request.arg_count * sizeof *args);
    for (int i = 0; i < trial->request.arg_count; i++)
        if (i >= tuning->request.arg_count || tuning->request.args[i].kind == TILEC_ARG_ABSENT)
            args[i] = trial->request.args[i];
    info.args = args;
    info.configuration = trial->result.description;
    return info;
}

static void ask_for_grid(Tuning *tuning, Trial *trial) {
    tilec_variant_info info = describe_for_host(tuning, trial);
    trial->grid = (tilec_grid){1, 1, 1};
    bench_require(tuning->job, &tuning->bench, tuning->options.grid(tuning->options.host, &info, &trial->grid));
}

void compile_candidates(Tuning *tuning) {
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++) {
        int count = trial->kernel->parameter_count;
        trial->footprint.accesses = NEW_ARRAY(tuning->job, unsigned, count);
        trial->footprint.holds_addresses = NEW_ARRAY(tuning->job, bool, count);
        trial->leeways = NEW_ARRAY(tuning->job, double, count);
    }
    Queue *queue = compile_in_parallel(tuning);
    for (int i = 0; i < queue->count; i++) {
        tilec_error *error = queue->errors[i];
        queue->errors[i] = NULL;
        if (error)
            trial_fail(tuning, &queue->trials[i], error);
        else if (tuning->options.grid)
            ask_for_grid(tuning, &queue->trials[i]);
    }
}
