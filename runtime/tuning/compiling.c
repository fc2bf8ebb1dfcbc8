// Compiles the candidates on the context's threads, and reads from each one's IR what the later stages need.
#include "runtime/threads.h"
#include "runtime/tuning/tuning.h"
#include "support/bits.h"

typedef struct Queue {
    Trial *trials;
    tilec_error **errors; // for each trial
    int count;
    atomic_int next;
} Queue;

tilec_error *trial_compile(Trial *trial) {
    tilec_request request = trial->request;
    request.flags |= trial->is_completed ? TILEC_COMPLETED : 0;
    return trial->variant ? NULL : tilec_compile(trial->kernel, &request, &trial->variant);
}

static tilec_error *compile_and_analyse(Trial *trial) {
    tilec_error *error = trial_compile(trial);
    error = error ? error : variant_footprint(trial->variant, &trial->footprint);
    return error ? error : tilec_variant_leeway(trial->variant, trial->leeways);
}

static void *work(void *data) {
    Queue *queue = data;
    for (int i = queue->next++; i < queue->count; i = queue->next++)
        queue->errors[i] = compile_and_analyse(&queue->trials[i]);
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
