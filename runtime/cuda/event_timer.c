#include "runtime/cuda/event_timer.h"

typedef struct Span {
    CUevent start, end;
} Span;

typedef struct Rounds {
    const Driver *driver;
    CUstream stream;
    Work prepare, timed;
    Span *spans;
    double *samples;
    int count;
} Rounds;

static void run_rounds(Job *job, void *data) {
    const Rounds *rounds = data;
    const Driver *driver = rounds->driver;
    Span *spans = rounds->spans;
    for (int i = 0; i < rounds->count; i++) {
        driver_check(job, DRIVER(driver, EventCreate, &spans[i].start, CU_EVENT_DEFAULT));
        driver_check(job, DRIVER(driver, EventCreate, &spans[i].end, CU_EVENT_DEFAULT));
    }
    // Nothing waits between rounds, so the host stays ahead and its launch cost falls outside the spans.
    for (int i = 0; i < rounds->count; i++) {
        rounds->prepare.run(job, rounds->prepare.data);
        driver_check(job, DRIVER(driver, EventRecord, spans[i].start, rounds->stream));
        rounds->timed.run(job, rounds->timed.data);
        driver_check(job, DRIVER(driver, EventRecord, spans[i].end, rounds->stream));
    }
    driver_check(job, DRIVER(driver, StreamSynchronize, rounds->stream));
    for (int i = 0; i < rounds->count; i++) {
        float milliseconds = 0;
        driver_check(job, DRIVER(driver, EventElapsedTime, &milliseconds, spans[i].start, spans[i].end));
        rounds->samples[i] = milliseconds;
    }
}

void time_by_events(Job *job, Gpu *gpu, CUstream stream, Work prepare, Work timed, double *samples, int count) {
    Rounds rounds = {gpu->driver, stream, prepare, timed, NEW_ARRAY(job, Span, count), NULL, count};
    rounds.samples = samples;
    Status status = job_run(job, run_rounds, &rounds);
    for (int i = 0; i < count && rounds.spans[i].start; i++) {
        gpu->driver->EventDestroy(rounds.spans[i].start);
        if (rounds.spans[i].end)
            gpu->driver->EventDestroy(rounds.spans[i].end);
    }
    if (status != STATUS_OK)
        job_fail_again(job);
}
