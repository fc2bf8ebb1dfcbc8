#include "cli/tracking/throughput.h"

#include <pthread.h>
#include <string.h>

#include "cli/stopwatch.h"
#include "support/phases.h"

typedef struct Worker {
    pthread_t thread;
    const Launch *const *launches;
    int count, first, runs;
    Job *job;
} Worker;

static const char *ptx_of(Job *job, tilec_variant *variant) {
    const char *ptx = NULL;
    require(job, tilec_variant_stage(variant, TILEC_STAGE_PTX, &ptx, NULL));
    return ptx;
}

static void compile_one(Job *job, void *data) {
    const Launch *launch = data;
    tilec_request request = launch->request;
    request.flags &= ~(unsigned)TILEC_EMPTY_LAYOUT_CACHE;
    if (strcmp(ptx_of(job, variant_compile(job, launch->kernel, &request)), ptx_of(job, launch->variant)) != 0)
        job_fail(job, STATUS_INTERNAL, "internal error: the PTX of %s differs between threads",
                 tilec_kernel_name(launch->kernel));
}

static void *work(void *data) {
    Worker *worker = data;
    for (int i = 0; i < worker->count * worker->runs; i++) {
        const Launch *launch = worker->launches[(worker->first + i) % worker->count];
        if (job_run(worker->job, compile_one, (void *)launch) != STATUS_OK)
            break;
        job_release(worker->job);
    }
    return NULL;
}

double measure_throughput(Job *job, const Launch *const *launches, int count, int threads, int runs) {
    Worker *workers = NEW_ARRAY(job, Worker, threads);
    for (int i = 0; i < threads; i++)
        workers[i] =
            (Worker){.launches = launches, .count = count, .first = i, .runs = runs, .job = job_create_child(job)};
    uint64_t start = clock_nanoseconds();
    int started = 0;
    while (started < threads && pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    for (int i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    double seconds = milliseconds_between(start, clock_nanoseconds()) / 1e3;
    if (started < threads)
        job_fail(job, STATUS_UNAVAILABLE, "only %d of %d threads could be started", started, threads);
    for (int i = 0; i < threads; i++)
        if (workers[i].job->status != STATUS_OK)
            job_fail(job, workers[i].job->status, "%s", workers[i].job->message);
    return (double)threads * count * runs / seconds;
}
